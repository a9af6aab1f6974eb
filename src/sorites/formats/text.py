"""The text format: a formula on each line."""

import re
from functools import partial

from sorites.base.errors import excerpt
from sorites.formats import formulas, limits, paths
from sorites.formats.reading import Options, Pair, Reading, counted, named_pairs
from sorites.formats.source import Source
from sorites.logic.implication.syntax import quote
from sorites.logic.kb import KnowledgeBase
from sorites.logic.registry import DEFAULT_LOGIC
from sorites.logic.syntax import Statement, get_syntax, logic_shown_by

_ARROW = re.compile("->|→|=>")
_SENTENCE = re.compile(r"(?:all|no|some)\s.*\sare\s", re.IGNORECASE)
_TRAILER = re.compile(r"\s#|[;,]$")


def read(source: Source, options: Options) -> Reading:
    if _holds_paths(source):
        for number, line in source.lines():
            if _ARROW.search(line):
                raise source.error(
                    number,
                    f"{excerpt(line)} has an arrow, but earlier lines are category paths. Write "
                    "every line one way, or give --format paths if the arrow is part of a name.",
                )
        return paths.read(source, options)
    logic = options.logic or formulas.declared_logic(source)
    return formulas.in_any_logic(partial(_read_formulas, source), logic)


def _read_formulas(source: Source, logic: str | None) -> Reading:
    parse = formulas.parser(source, logic, _hint)
    last = get_syntax(logic or DEFAULT_LOGIC).slots - 1
    trailers: list[tuple[int, str]] = []

    def statement(number: int, line: str) -> Statement:
        found = parse(number, line)
        if not line.endswith('"') and _TRAILER.search(found[last]):
            trailers.append((number, found[last]))
        return found

    def scanned_pair(number: int, raw: bytes) -> Pair | None:
        line = raw.decode().strip()
        return statement(number, line)[:2] if line and line[0] != "#" else None

    if len(source.data) < limits.SCANNED_BYTES or logic not in (None, DEFAULT_LOGIC):
        reading = formulas.collect(source, source.lines(), statement, logic)
    else:
        from sorites.formats.bulk import read_formulas

        reading = read_formulas(source.data, scanned_pair)
    if trailers:
        number, name = trailers[0]
        source.notices.append(
            f"Read a final comment or punctuation mark as part of the name on "
            f"{counted(len(trailers), 'line')}, such as {excerpt(name)} on line {number}. "
            "A comment needs a line of its own; quote the name if it is meant."
        )
    return reading


def write(kb: KnowledgeBase) -> str:
    if kb.logic != DEFAULT_LOGIC:
        lines = [f"{premise}\n" for premise in kb]
        is_evident = kb.logic in map(logic_shown_by, lines)
        return "".join(lines if is_evident else [f"# logic: {kb.logic}\n", *lines])
    quoted = [quote(name) for name in kb.constants]
    return "".join(f"{a} -> {b}\n" for a, b in named_pairs(quoted, kb.rows))


def _holds_paths(source: Source) -> bool:
    """The first line that is a formula or a path decides for the whole file."""
    for _, line in source.lines():
        if _ARROW.search(line):
            return False
        if _SENTENCE.match(line) and (" > " not in line or '"' in line):
            return False
        if ">" in line:
            return not line.startswith("<") and "- >" not in line and "= >" not in line
    return False


def _hint(line: str) -> str:
    if _ARROW.search(line):
        return ""
    if " > " in line:
        return " A file holds formulas or category paths, not both."
    if re.search("[\t,;|]", line):
        return " If the file is a table, give --format csv."
    return ""

"""The text format: a formula on each line."""

import re

from sorites.base.errors import InputError, excerpt
from sorites.formats import limits, paths
from sorites.formats.reading import Options, Pair, Reading, counted, named_pairs
from sorites.formats.source import Source
from sorites.logic.implication.formula import parse_implication, quote
from sorites.logic.kb import KnowledgeBase

_ARROW = re.compile("->|→|=>")
_SENTENCE = re.compile(r"all\s.*\sare\s", re.IGNORECASE)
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

    trailers: list[tuple[int, str]] = []

    def pair(number: int, line: str) -> Pair:
        try:
            formula = parse_implication(line)
        except InputError as error:
            raise source.error(number, f"{error}{_hint(line)}") from None
        if not line.endswith('"') and _TRAILER.search(formula.consequent):
            trailers.append((number, formula.consequent))
        return formula.antecedent, formula.consequent

    def scanned_pair(number: int, raw: bytes) -> Pair | None:
        line = raw.decode().strip()
        return pair(number, line) if line and line[0] != "#" else None

    if len(source.data) < limits.SCANNED_BYTES:
        reading = Reading.of(pair(number, line) for number, line in source.lines())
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

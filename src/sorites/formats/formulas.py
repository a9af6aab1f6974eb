"""Formulas as text, in whichever logic they are written: the .kb format, and lists of them."""

import re
from array import array
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import starmap

import numpy as np

from sorites.base.errors import InputError, excerpt
from sorites.base.migrations import are_marks_in_saved_names
from sorites.formats import limits, paths
from sorites.formats.interface import InputFile, RawPremises, named_pairs
from sorites.logic.implication.syntax import COMMENT, quote, split
from sorites.logic.interface import KnowledgeBase
from sorites.logic.syntax import DEFAULT_LOGIC, NO_NAME, Statement, get_syntax, logic_shown_by

_ARROW = re.compile("->|→|=>")
_SENTENCE = re.compile(r"(?:all|no|some)\s.*\sare\s", re.IGNORECASE)
_AND = re.compile("[&∧]")
# A Prolog statement or directive, which is no implication.
_STATEMENT = re.compile(
    r"(?![^>→]*+[>→])(?::-|\.(?:decl|type) |/\*"
    r"|-?(?:[a-z]\w*+|\w++\(.*?\))(?:\s*+:-|\.(?:\s.*[.,-])?\Z))"
)
_SAMPLE_BYTES = 1 << 16


def read(file: InputFile) -> RawPremises:
    from sorites.formats import sentences

    logic = file.options.logic or declared_logic(file)
    if sentences.holds_english(file, logic):
        return sentences.read(file)
    if logic in ("horn", "datalog") or (logic is None and holds_statements(file)):
        from sorites.formats import rule_files

        return rule_files.read(file)
    if _holds_paths(file):
        for number, line in file.lines():
            if _ARROW.search(line):
                raise file.error(
                    f"{excerpt(line)} has an arrow, but earlier lines are category paths. Write "
                    "every line one way, or give --format paths if the arrow is part of a name.",
                    number,
                )
        return paths.read(file)
    return _in_any_logic(partial(_read_lines, file), logic)


def holds_statements(file: InputFile) -> bool:
    """Whether the first line that is no comment is Prolog."""
    lines = (_uncommented(line.strip()) for line in file.head(_SAMPLE_BYTES).split("\n"))
    first = next(filter(None, lines), "")
    return _STATEMENT.match(first[:1000]) is not None


def _uncommented(line: str) -> str:
    return split(line, COMMENT)[0].rstrip() if "#" in line or "%" in line or "//" in line else line


def _read_lines(file: InputFile, logic: str | None) -> RawPremises:
    parse = parser(file, logic, partial(_hint, logic))
    last = get_syntax(logic or DEFAULT_LOGIC).slots - 1
    trailers: dict[int, str] = {}
    has_saved_marks = cache(lambda: are_marks_in_saved_names(file.text, _names_in, COMMENT))

    def statement(number: int, line: str) -> Statement | None:
        stated = _uncommented(line := line.strip())
        if stated != line and line[0] != "#" and has_saved_marks():
            stated = line
        found = parse(number, stated) if stated else None
        if found and stated.endswith((",", ";")):
            trailers[number] = found[last]
        return found

    if len(file.data) < limits.SCANNED_BYTES or logic not in (None, DEFAULT_LOGIC):
        raw = collect(file, filter(None, starmap(statement, file.lines())), logic)
    else:
        from sorites.formats.scanner import scan

        raw = replace(scan(file.data, statement), are_formulas=True)
    notice = (
        "Read a final punctuation mark as part of the name on {}, such as {first} on line {line}. "
        "Quote the name if it is meant."
    )
    file.report(trailers.values(), "line", notice, line=min(trailers, default=0))
    if has_saved_marks.cache_info().currsize and has_saved_marks() is not None:
        file.notices.append(
            "Kept % and // within names, as an earlier release saved them. `sorites kb convert` "
            "quotes such names. If they are comments, put a blank line first."
            if has_saved_marks()
            else "Read % and // as comments. If one is part of a name, quote the name."
        )
    # The first byte of a sign is ruled out far sooner than the whole sign.
    has_sign = any(sign[0] in file.data and sign in file.data for sign in (b"&", "∧".encode()))
    if logic is None and has_sign and (joined := conjunctions(raw.names)):
        file.notices.append(
            f"Read {excerpt(joined[0])} as one name, though its parts are names too. If they are "
            "the conditions of a rule, give --logic horn."
        )
    return raw


def _names_in(line: str) -> Statement:
    return get_syntax("syllogistic").parse(line)[:2]


def conjunctions(names: Sequence[str]) -> list[str]:
    """`Food & Drink` is one name, so Horn rules are declared, and otherwise only suspected."""
    known = set(names)
    parts = ((name, _AND.split(name)) for name in names if "&" in name or "∧" in name)
    return [name for name, each in parts if known.issuperset(p.strip(" ()") for p in each)]


def write(kb: KnowledgeBase) -> str:
    if kb.logic != DEFAULT_LOGIC:
        lines = [f"{premise}\n" for premise in kb]
        is_evident = kb.logic in map(logic_shown_by, lines)
        return "".join(lines if is_evident else [f"# logic: {kb.logic}\n", *lines])
    quoted = [quote(name) for name in kb.constants]
    return "".join(f"{a} -> {b}\n" for a, b in named_pairs(quoted, kb.rows))


def _holds_paths(file: InputFile) -> bool:
    """The first line that is a formula or a path decides for the whole file."""
    for _, line in file.lines():
        if line.startswith(("%", "//")):
            continue
        if _ARROW.search(line):
            return False
        if _SENTENCE.match(line) and (" > " not in line or '"' in line):
            return False
        if ">" in line:
            return not line.startswith("<") and "- >" not in line and "= >" not in line
    return False


def _hint(logic: str | None, line: str) -> str:
    if _ARROW.search(line):
        return ""
    if " > " in line:
        return " A file holds formulas or category paths, not both."
    if re.search("[\t,;|]", line):
        return " If the file is a table, give --format csv."
    return "" if logic else " If it is a fact among Horn rules, give --logic horn."


class _OtherLogic(Exception):
    """A formula shows that the source is not in the default logic. The argument names its own."""


def _in_any_logic(read: Callable[[str | None], RawPremises], logic: str | None) -> RawPremises:
    """Read in the given logic. Without one, read in the default until a formula shows another.

    Files in the default logic can be huge, and this way they pay nothing for the choice.
    """
    try:
        return read(logic)
    except _OtherLogic as shown:
        return read(shown.args[0])


def parser(
    file: InputFile, logic: str | None, hint: Callable[[str], str] = lambda text: ""
) -> Callable[[int | None, str], Statement]:
    """From a line's number and its text to its statement. No logic means in `_in_any_logic`."""
    parse = get_syntax(logic or DEFAULT_LOGIC).parse

    def statement(line: int | None, text: str) -> Statement:
        try:
            return parse(text)
        except InputError as error:
            shown = logic_shown_by(text)
            if shown in (logic, DEFAULT_LOGIC):
                raise file.error(f"{error}{hint(text)}", line) from None
            if logic is None:
                raise _OtherLogic(shown) from None
            raise file.error(
                f"{excerpt(text)} is {shown}, but the logic is {logic}. Give --logic {shown}.", line
            ) from None

    return statement


class _Numbers(dict[str | int | None, int]):
    """The number in a row of each part of a statement. Names are numbered as they come."""

    def __init__(self) -> None:
        self[None] = NO_NAME
        self.names: list[str] = []

    def __missing__(self, part: str | int) -> int:
        if isinstance(part, int):
            return part
        self[part] = number = len(self.names)
        self.names.append(part)
        return number


def collect(file: InputFile, statements: Iterable[Statement], logic: str | None) -> RawPremises:
    syntax = get_syntax(logic := logic or DEFAULT_LOGIC)
    numbers = _Numbers()
    flat = array("i")
    for count, statement in enumerate(statements):
        if count == syntax.most_premises:
            cause = f"is past the limit of {count:,} premises for a {logic} KB"
            raise file.error(f"{cause}. Use a part of it.")
        flat.fromlist([*map(numbers.__getitem__, statement)])
    rows = np.asarray(flat, np.int32).reshape(-1, syntax.width)
    return RawPremises(numbers.names, rows, logic=logic, are_formulas=True)


def read_list(file: InputFile, texts: list[str]) -> RawPremises:
    def read_in(logic: str | None) -> RawPremises:
        return collect(file, map(partial(parser(file, logic), None), texts), logic)

    file.refuse_options("a list of formulas")
    is_prolog = any(_STATEMENT.match(text[:1000]) for text in texts[:1])
    return _in_any_logic(read_in, file.options.logic or ("datalog" if is_prolog else None))


def declared_logic(file: InputFile) -> str | None:
    """The logic that a first line such as `# logic: syllogistic` names."""
    match = re.match(rb"(?i)[ \t]*[#%][ \t]*logic:[ \t]*(\w+)[ \t]*\n", file.data)
    if match is None:
        return None
    logic = match[1].decode().lower()
    try:
        get_syntax(logic)
    except InputError as error:
        raise file.error(str(error), 1) from None
    return logic

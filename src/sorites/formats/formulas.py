"""Formulas as text, in whichever logic they are written: the .kb format, and lists of them."""

import re
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import starmap

import numpy as np

from sorites.base.errors import InputError, excerpt
from sorites.base.migrations import SAVED_FORMULA, saved_names
from sorites.formats import limits, paths
from sorites.formats.interface import InputFile, RawPremises, named_pairs
from sorites.logic.implication.syntax import COMMENT, quote, split
from sorites.logic.interface import KnowledgeBase
from sorites.logic.syntax import DEFAULT_LOGIC, NO_NAME, Statement, get_syntax, logic_shown_by

_ARROW = re.compile("->|→|=>")
_SENTENCE = re.compile(r"(?:all|no|some)\s.*\sare\s", re.IGNORECASE)
# A Prolog statement or directive, which is no implication.
_STATEMENT = re.compile(
    r"(?![^>→]*+[>→])(?::-|\.(?:decl|type) |/\*"
    r"|-?(?:[a-z]\w*+|\w++\(.*?\))(?:\s*+:-|\.(?:\s.*[.,-])?\Z))"
)
# Apart, since a pattern that begins with fixed bytes is found many times as fast.
_MARKS = (rb"%(?<!\S%)", rb"//(?<!\S//)")
_ATOM = r"(?:\w++\([\w, ]*+\)|[a-z]\w*+|[A-Z]\d*+(?![\w&]))"
# Conditions are in brackets, or are spelled as atoms are. `Food & Drink` and `R&D` are names.
_CONDITIONS = re.compile(
    r"^[ \t]*+(?:\d++[.)] ++)?(?=[^∧>→#%/\n]*+∧|\( *+[^\W\d][\w ]*?(?:[&,]| (?i:and) )"
    rf"|{_ATOM}(?:[\w -]*+&|(?:(?:, *+| (?i:and) | \^ ){_ATOM})++\s*+[-=→]))"
    r"""([^"\n]*?[^"\s])[ \t]*+(?:->|→|=>)""",
    re.MULTILINE,
)
_WHICH = "could be one name or a rule's conditions. Give --logic implication or --logic horn."
_MOST_COMPARED = 10_000


def read(file: InputFile, logic: str | None) -> RawPremises:
    if not _holds_paths(file):
        return read_lines(file, logic, _uncommented)
    for number, line in file.lines():
        if _ARROW.search(line):
            cause = f"{excerpt(line)} has an arrow, but earlier lines are category paths"
            fix = "Write every line one way, or give --format paths if the arrow is part of a name."
            raise file.error(f"{cause}. {fix}", number)
    return paths.read(file)


def holds_statements(file: InputFile) -> bool:
    """Whether the first line that is no comment is Prolog."""
    lines = (_uncommented(line.strip()) for line in file.head().split("\n"))
    first = next(filter(None, lines), "")
    return _STATEMENT.match(first[:1000]) is not None


def _uncommented(line: str) -> str:
    return split(line, COMMENT)[0].rstrip() if "#" in line or "%" in line or "//" in line else line


def has_saved_marks(file: InputFile) -> bool:
    """Text that an earlier release could have saved keeps % and //, which then began no comment.

    It is refused where it reads as well with a comment, which would leave another of its names.
    """
    names = saved_names(file.text) if any(re.search(mark, file.data) for mark in _MARKS) else []
    stems = {n: next(filter(None, map(str.strip, COMMENT.split(n))), "") for n in names}
    if not (marked := [name for name in names if stems[name] != name and name[0] != '"']):
        return False
    uses = Counter(name[1:-1] if name[0] == '"' else stems[name] for name in names)
    fix = "If it is a comment, put a blank line first. If not, put the name in double quotes."
    rests = filter(None, (_uncommented(line) for _, line in file.lines()))
    doubtful = [name for name in marked if uses[stems[name]] > 1]
    if doubtful and all(map(SAVED_FORMULA.fullmatch, rests)):
        cause = f"{excerpt(doubtful[0])} could hold a comment, or be a name that was saved whole"
        raise file.error(f"{cause}. {fix}", next(n for n, t in file.lines() if doubtful[0] in t))
    file.report(marked, "name", f"Kept % or // in {{}}, such as {{first}}. {fix}")
    return True


def read_lines(file: InputFile, given: str | None, clean: Callable[[str], str]) -> RawPremises:
    # Files of implications can be huge, so only the lines that may show another logic are read.
    later = re.findall(rb"\n[ \t]*+(?i:no|some)\s.*", file.data) if given is None else []
    logic = given or logic_shown_by(file.head().partition("\n")[0], *map(bytes.decode, later))
    parse = get_syntax(logic).parse

    def statement(number: int, line: str) -> Statement | None:
        if (stated := clean(line.strip())).endswith((",", ";")):
            fix = "Delete that, or put the name in double quotes."
            raise file.error(f"{excerpt(stated)} ends in a punctuation mark. {fix}", number)
        try:
            return parse(stated) if stated else None
        except InputError as error:
            raise file.error(f"{error}{_hint(given, stated)}", number) from None

    if len(file.data) < limits.SCANNED_BYTES or logic != DEFAULT_LOGIC:
        raw = collect(file, filter(None, starmap(statement, file.lines())), logic)
    else:
        from sorites.formats.scanner import scan

        raw = replace(scan(file.data, statement), are_formulas=True)
    if given is None and logic == DEFAULT_LOGIC:
        joined = conjunctions(raw.names[:_MOST_COMPARED])
        if found := _conditions_in(head := file.head()):
            is_text = file.name.lower().endswith((".txt", ".txt.gz"))
            # "salt and pepper" is a likely name, and a file of rules has facts, which are refused.
            if re.search("[&∧^(]", found[1]) and (is_text or not saved_names(file.text)):
                line = head.count("\n", 0, found.start()) + 1
                raise file.error(f"{excerpt(found[1])} {_WHICH}", line)
            joined = [found[1]]
        file.report(joined, "name", f"Kept {{}} whole, though {{first}} {_WHICH}")
    return raw


def _conditions_in(text: str) -> re.Match[str] | None:
    """What is also a consequent is a name."""
    return next((each for each in _CONDITIONS.finditer(text) if f"> {each[1]}\n" not in text), None)


def conjunctions(names: Sequence[str]) -> list[str]:
    """`Food & Drink` is one name, so Horn rules are declared, and otherwise only suspected."""
    known = set(names)
    parts = ((name, re.split("[&∧]", name)) for name in names if "&" in name or "∧" in name)
    return [name for name, each in parts if known.issuperset(p.strip(" ()") for p in each)]


def write(kb: KnowledgeBase) -> str:
    if kb.logic == DEFAULT_LOGIC:
        pairs = named_pairs([quote(name) for name in kb.constants], kb.rows)
        lines = [f"{a} -> {b}\n" for a, b in pairs]
        is_evident = not _CONDITIONS.search("".join(lines[:_MOST_COMPARED]))
    else:
        lines = [f"{premise}\n" for premise in kb]
        is_evident = kb.logic == logic_shown_by(*lines)
    return "".join(lines if is_evident else [f"# logic: {kb.logic}\n", *lines])


def _holds_paths(file: InputFile) -> bool:
    """The first line that is a formula or a path decides for the whole file."""
    for _, line in file.lines():
        if line.startswith(("%", "//")):
            continue
        if _ARROW.search(line) or (_SENTENCE.match(line) and (" > " not in line or '"' in line)):
            return False
        if ">" in line:
            return not line.startswith("<") and "- >" not in line and "= >" not in line
    return False


def _hint(logic: str | None, line: str) -> str:
    if _ARROW.search(line) or _SENTENCE.match(line):
        return ""
    if " > " in line:
        return " A file holds formulas or category paths, not both."
    if re.search("[\t,;|]", line):
        return " If the file is a table, give --format csv."
    return "" if logic else " If it is a fact among Horn rules, give --logic horn."


def parsed(file: InputFile, logic: str, texts: list[str]) -> list[Statement]:
    parse = get_syntax(logic).parse
    try:
        return list(map(parse, texts))
    except InputError as error:
        raise file.error(str(error)) from None


class _Numbers(dict[str | int | None, int]):
    """The number in a row of each part of a statement. After None, names come in their order."""

    def __missing__(self, part: str | int) -> int:
        return part if isinstance(part, int) else self.setdefault(part, len(self) - 1)


def collect(file: InputFile, statements: Iterable[Statement], logic: str) -> RawPremises:
    syntax, numbers, flat = get_syntax(logic), _Numbers({None: NO_NAME}), array("i")
    for count, statement in enumerate(statements):
        if count == syntax.most_premises:
            cause = f"is past the limit of {count:,} premises for a {logic} KB"
            raise file.error(f"{cause}. Use a part of it.")
        flat.fromlist([*map(numbers.__getitem__, statement)])
    rows = np.asarray(flat, np.int32).reshape(-1, syntax.width)
    names = [name for name in numbers if isinstance(name, str)]
    return RawPremises(names, rows, logic=logic, are_formulas=True)


def read_list(file: InputFile, texts: list[str]) -> RawPremises:
    file.refuse_options("a list of formulas")
    is_prolog, head = texts and _STATEMENT.match(texts[0][:1000]), "\n".join([*texts[:100], ""])
    logic = file.options.logic or ("datalog" if is_prolog else logic_shown_by(*texts))
    if not file.options.logic and not is_prolog and (found := _conditions_in(head)):
        raise file.error(f"{excerpt(found[1])} {_WHICH}")
    return collect(file, parsed(file, logic, texts), logic)


def declared_logic(file: InputFile) -> str | None:
    """The logic that a first line such as `# logic: syllogistic` names."""
    match = re.match(rb"(?i)[ \t]*[#%][ \t]*logic:[ \t]*(\w+)[ \t]*\n", file.data)
    if logic := match[1].decode().lower() if match else None:
        try:
            get_syntax(logic)
        except InputError as error:
            raise file.error(str(error), 1) from None
    return logic

"""Facts and rules in English, as a file. A prompt's numbered premises are such a file too."""

import re
from collections.abc import Iterator

from sorites.base.errors import InputError, excerpt
from sorites.formats.formulas import collect, declared_logic
from sorites.formats.interface import InputFile, RawPremises
from sorites.logic.datalog import syntax as datalog
from sorites.logic.english.reading import STRING, English, looks_english, sentences
from sorites.logic.horn import syntax as horn
from sorites.logic.interface import KnowledgeBase
from sorites.logic.rules import Rule
from sorites.logic.syntax import ENGLISH, Statement

_ASIDE = re.compile(
    rf"({STRING.pattern})|(?<!\S)(?:#|%|//).*|^[ \t]*+(?:[0-9]++[.)]|[-*])[ \t]", re.MULTILINE
)
_SYLLOGISM = re.compile(r"(?:all|no|some)\s.*\sare\s", re.IGNORECASE)
_WORDS = re.compile(r"[A-Z]\w*+(?: [\w'’-]++)++\.")


def holds_english(file: InputFile, logic: str | None) -> bool:
    """`All cats are mammals.` is an implication too, and stays one unless the logic is Datalog."""
    first, *_ = sentences(_stated(file.head())) or [""]
    if logic not in (None, "horn", "datalog") or not (looks_english(first) or _WORDS.match(first)):
        return False
    if logic == "horn" and " hold" not in first:  # "it is cold" is then one name
        return False
    text = STRING.sub("", _stated(file.text)).strip()
    lines = list(filter(None, map(str.strip, text.split("\n"))))
    has_stops = text.endswith(".") or 2 * sum(line[-1] == "." for line in lines) >= len(lines)
    is_prose = has_stops and not re.search("[>→]", text)
    return logic == "datalog" or (is_prose and not all(map(_SYLLOGISM.match, lines)))


def read(file: InputFile) -> RawPremises:
    """Unless it is told, the logic is the simplest that can hold the text."""
    logic = file.options.logic or declared_logic(file)
    if logic not in (None, "horn", "datalog"):
        raise file.error(f"English is read as horn or datalog, not {logic}. Leave out --logic.")
    placed = list(placed_sentences(file.text))
    english = English(*(sentence for _, sentence in placed))
    statements, rules = [], []
    try:
        for line, sentence in placed:
            rules += [(line, rule) for rule in english.rules(sentence)]
        logic = logic or ("horn" if all(_is_horn(rule) for _, rule in rules) else "datalog")
        for line, rule in rules:  # noqa: B007  (an error names the line)
            statements.append(statement_in(logic, rule))
    except InputError as error:
        raise file.error(str(error), line) from None
    for doubt in filter(None, (english.doubt, english.overreach)):
        file.notices.append(f"Note that {doubt}. To see how it was read, convert the file to .pl.")
    return collect(file, statements, logic)


def write(kb: KnowledgeBase) -> str:
    if ENGLISH not in kb.syntax.forms:
        raise InputError("The english format holds only Horn clauses and Datalog.")
    stated = (kb.syntax.sentence(r, kb.constants.__getitem__, ENGLISH) for r in kb.rows.tolist())
    return "".join([f"# logic: {kb.logic}\n", *(f"{sentence}.\n" for sentence in stated)])


def _stated(text: str) -> str:
    """Without comments, line numbers and bullets."""
    return _ASIDE.sub(lambda found: found[1] or "", text)


def placed_sentences(text: str) -> Iterator[tuple[int, str]]:
    """Each sentence with its line. In a text that has no full stops, each line is one."""
    has_stops = "." in STRING.sub("", text := _stated(text))
    line, start, end = 1, 0, 0
    for sentence in sentences(text) if has_stops else filter(str.strip, text.split("\n")):
        start, earlier = text.index(sentence, end), start
        line, end = line + text.count("\n", earlier, start), start + len(sentence)
        yield line, sentence


def _is_horn(rule: Rule) -> bool:
    return not any(a.arguments or a.is_negated for a in (rule.conclusion, *rule.conditions))


def statement_in(logic: str, rule: Rule) -> Statement:
    if logic == "datalog":
        return datalog.statement_of(rule)
    if not _is_horn(rule):
        raise InputError(f"{excerpt(str(rule))} is no Horn clause. Give --logic datalog.")
    return horn.statement_of([a.predicate for a in rule.conditions], rule.conclusion.predicate)

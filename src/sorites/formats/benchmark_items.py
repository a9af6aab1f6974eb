"""A benchmark's file as problems for the prover, beside the labels that the file gives.

A record is recognised by its keys, and each benchmark has a function that makes its question. One
that cannot be read is set aside with the cause, and never guessed at.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from sorites.base.arrays import Ints, Ragged
from sorites.base.errors import InputError, counted, excerpt
from sorites.base.progress import Progress
from sorites.formats.assembly import are_repeats
from sorites.formats.documents import JsonObject, json_value
from sorites.formats.interface import InputFile, listed, take
from sorites.formats.sentences import holds_english, placed_sentences, statement_in
from sorites.logic.english.reading import English, looks_english, sentences, unreadable
from sorites.logic.horn.syntax import statement_of as horn_statement
from sorites.logic.interface import Problems, kb_class
from sorites.logic.rules import Atom, Rule
from sorites.logic.syntax import DEFAULT_LOGIC, Statement, get_syntax, json_string, logic_shown_by

FORMULAS = "formulas"
"""The form of a file that gives its own formulas, in one of our logics."""

_TRUTHS = {"true": "true", "1": "true", "false": "false", "0": "false"}
_ANSWERS = _TRUTHS | {"unknown": "unknown", "uncertain": "unknown"}
# RuleTaker's sets have ProofWriter's names, with no mark of a world.
_CLOSED_WORLD = re.compile(r"\bCWA\b|(?:Att|Rel)(?:Neg|Noneg)(?:NatLang)?-D?\d")
_OPEN_WORLD = re.compile(r"\bOWA\b|(?i:unknown|uncertain)")
_RULETAKER = ({"context", "questions"}, {"context", "question", "label", "config"})
_MEMBERSHIP = re.compile(r"(?:(?:Every|Each) )?([\w-]+) is an? ([\w-]+)\.")
_CHOICE = re.compile(r"Is ([\w-]+) an? ([\w-]+) or (?:an? )?([\w-]+)\?")
# Implications may have any names, so a richer formula would pass for two of them.
_CONNECTIVE = re.compile(r"[∀∃¬∨↔⊕|]|\\/|^[~!]|^[^(]*\)|\([^)]*$")
_MAYBE_A_CONNECTIVE = re.compile(
    r"[&∧^~,+*=]|/\\|\w\(|^[-(\[]|\s(?:and|or|xor|v|iff)\s|^(?:not|if|forall|exists|all)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class BenchmarkItem:
    """One of a benchmark's own questions, which may stand for several hypotheses."""

    logic: str
    premises: Sequence[Statement]
    candidates: dict[str, Statement]
    """For each answer, the hypothesis that must follow for it to be right."""
    otherwise: str
    """The right answer where no candidate follows."""
    label: str
    """The file's answer."""
    depth: int | None = None
    """The file's depth of the proof."""
    doubt: str = ""
    """Why its author may mean something else than was read."""
    overreach: str = ""
    """Why more may follow than its author means."""
    has_unknown: bool = False
    """Whether it shows that "unknown" is an answer, so that "false" does not mean "unproved"."""
    id: str = ""


@dataclass(frozen=True)
class Unjudged:
    id: str
    cause: str


class Benchmark:
    """A file's questions as rows over one vocabulary. Those with the same premises share a KB."""

    def __init__(self, form: str, logic: str, unread: list[Unjudged]) -> None:
        self.form = form
        """The name of the benchmark whose keys the file has."""
        self.logic, self._syntax = logic, get_syntax(logic)
        self.questions: list[BenchmarkItem] = []
        """Without their premises, which `problems` holds."""
        self.unread = unread
        self._numbers: dict[str, int] = {}
        self._kbs: dict[bytes, tuple[int, Ints]] = {}
        self._kb_index: list[int] = []
        self._hypotheses: list[Ints] = []

    @property
    def vocabulary(self) -> tuple[str, ...]:
        return tuple(self._numbers)

    @property
    def problems(self) -> Problems:
        """The candidates of each question in turn."""
        premises = [rows for _, rows in self._kbs.values()]
        kbs = Ragged.from_sizes(list(map(len, premises)), np.concatenate(premises))
        return Problems(kbs, np.array(self._kb_index, np.int32), np.concatenate(self._hypotheses))

    @property
    def starts(self) -> Ints:
        """Where each question's candidates begin in `problems`, and where the last ones end."""
        return np.cumsum([0, *map(len, self._hypotheses)])

    def add(self, question: BenchmarkItem) -> None:
        if question.logic != self.logic:
            raise InputError(
                f"it is in the {question.logic} logic, but the file is being read in the "
                f"{self.logic} logic. Keep to one logic in a file, and in --logic."
            )
        for hypothesis in question.candidates.values():
            self._syntax.require_hypothesis(hypothesis)
        rows, hypotheses = self._rows(question.premises), self._rows(question.candidates.values())
        if (key := rows.tobytes()) not in self._kbs:
            self._kbs[key] = len(self._kbs), self._cleaned(rows)
        self._kb_index += [self._kbs[key][0]] * len(question.candidates)
        self._hypotheses.append(hypotheses)
        self.questions.append(replace(question, premises=()))

    def _rows(self, statements: Iterable[Statement]) -> Ints:
        rows = [self._syntax.row(statement, self._number) for statement in statements]
        return np.array(rows, np.int32).reshape(-1, self._syntax.width)

    def _number(self, name: str) -> int:
        if name not in self._numbers and not name.isprintable():
            raise InputError(f"the name {excerpt(name)} has a character that cannot be printed.")
        return self._numbers.setdefault(name, len(self._numbers))

    def _cleaned(self, rows: Ints) -> Ints:
        """Repeated premises and those that say nothing are dropped, as from any KB."""
        rows = rows[~(self._syntax.is_trivial(rows) | are_repeats(self._syntax, rows))]
        if len(rows) and self._syntax.kinds > 1:  # such premises can contradict each other
            used, compact = self._syntax.compacted(rows)
            kb_class(self.logic)(take(self.vocabulary, used), compact)
        return rows


def read_benchmark(path: Path, logic: str | None = None) -> Benchmark:
    """`logic` is that of the records which do not name theirs."""
    file = InputFile.open(path.expanduser())
    records = list(_records(json_value(file)))
    benchmark, unread = None, list[Unjudged]()
    with Progress("Reading the items", len(records)) as progress:
        for done, (name, record) in enumerate(records):
            progress.show(done)
            try:
                form, importer = _importer(record)
                question = importer({"logic": logic} | record)
                growing = benchmark or Benchmark(form, logic or question.logic, unread)
                growing.add(replace(question, id=name))
                benchmark = growing
            except InputError as error:
                unread.append(Unjudged(name, str(error)))
    if benchmark is not None:
        return benchmark
    if not unread:
        raise file.error("holds no questions. It needs at least one.")
    first = unread[0]
    raise file.error(
        f"has {counted(len(unread), 'item')}, and none can be read. In {excerpt(first.id)}, "
        f"{first.cause}"
    )


def _records(document: Any) -> Iterator[tuple[str, Any]]:
    """One for each question, with its name. Tables fill their unused places with null."""
    for place, record in _placed(document):
        if not isinstance(record, dict):
            yield place, record
            continue
        record = {key: value for key, value in record.items() if value is not None}
        name, asked = str(record.get("id", place)), record.get("questions")
        if "theory" in record and isinstance(asked, dict) and any(asked.values()):
            for key, part in asked.items():
                if part:
                    yield f"{name} {key}", record | part if isinstance(part, dict) else part
        else:
            yield name, record


def _placed(document: Any) -> Iterator[tuple[str, Any]]:
    """PrOntoQA keeps its records under names, in groups."""
    if isinstance(document, list):
        yield from ((f"item {number}", record) for number, record in enumerate(document, 1))
    elif _is_group(document):
        for name, group in document.items():
            members = group.items() if _is_group(group) else [("", group)]
            yield from ((f"{name} {member}".strip(), record) for member, record in members)
    else:
        yield "item 1", document


def _is_group(value: Any) -> bool:
    return isinstance(value, dict) and all(isinstance(member, dict) for member in value.values())


def _importer(record: Any) -> tuple[str, Callable[[JsonObject], BenchmarkItem]]:
    """The name of the record's form, and the function that makes its question."""
    if not isinstance(record, dict):
        raise InputError(f"{excerpt(str(record))} is not an object. {_FORMS}")
    is_ruletaker = any(record.keys() >= keys for keys in _RULETAKER)
    if is_ruletaker or _CLOSED_WORLD.search(str(record.get("id", ""))):
        raise InputError(
            "it is from a closed-world set (RuleTaker, or ProofWriter's CWA), whose labels rest on "
            "negation as failure, for which a proof could cite nothing. Use ProofWriter's "
            "open-world (OWA) files."
        )
    for keys, form in _IMPORTERS.items():
        if record.keys() >= set(keys.split()):
            return form
    raise InputError(f"its keys ({listed(record)}) are those of no known benchmark. {_FORMS}")


def _own(record: JsonObject) -> BenchmarkItem:
    premises = _texts(record, "premises")
    if "hypothesis" in record:
        asked, otherwise = {"valid": _text(record, "hypothesis")}, "invalid"
        label = _choice(record, "valid", {"true": "valid", "false": "invalid"})
    else:
        asked, otherwise = {text: text for text in _texts(record, "candidates")}, "none"
        if not asked or (label := _text(record, "answer")) not in (*asked, otherwise):
            raise InputError('"answer" should repeat one of the candidates, or be "none".')
    declared = (_field(record, "logic", str | None, "text") or "").strip().lower() or None
    as_file = InputFile("its premises", "\n".join(premises).encode(errors="replace"))
    has_sentences = declared == "datalog" and any(map(looks_english, premises))
    if is_english := has_sentences or holds_english(as_file, declared):
        logic = declared or "datalog"
        english, stated = _theory(premises, *asked.values(), logic=logic)
    else:
        shown = map(logic_shown_by, [*premises, *asked.values()])
        logic = declared or next((each for each in shown if each != DEFAULT_LOGIC), DEFAULT_LOGIC)
        english, stated = English(), [_formula(text, logic, declared) for text in premises]
    candidates = {
        answer: _statement(logic, english.rule(text))
        if is_english and looks_english(text)
        else _formula(text, logic, declared)
        for answer, text in asked.items()
    }
    answers = otherwise, label, _depth(record, "depth")
    return BenchmarkItem(logic, stated, candidates, *answers, english.doubt, english.overreach)


def _formula(text: str, logic: str, declared: str | None) -> Statement:
    """Refuses a name without quotes that is likely to be a formula."""
    hint = 'For facts and rules, add "logic": "horn" or "datalog".'
    try:
        statement = get_syntax(logic).parse(text)
    except InputError as error:
        raise InputError(f"{error} {hint}" if logic == DEFAULT_LOGIC else str(error)) from None
    for name in (part for part in statement if isinstance(part, str) and not part.isidentifier()):
        is_formula = _CONNECTIVE.search(name) or (not declared and _MAYBE_A_CONNECTIVE.search(name))
        if is_formula and json_string(name) not in text:
            raise InputError(
                f"{excerpt(name)} could be one name or a formula. Put a name in double quotes. "
                f"{hint} Disjunctions and quantifiers are not read."
            )
    return statement


def _simplelogic(record: JsonObject) -> BenchmarkItem:
    premises = [horn_statement((), fact) for fact in _texts(record, "facts")]
    for rule in _field(record, "rules", list, "a list"):
        match rule:
            case [[*body], str(head)] if all(isinstance(atom, str) for atom in body):
                premises.append(horn_statement(body, head))
            case _:
                raise InputError(f'{excerpt(str(rule))} should be a rule, as [["a", "b"], "c"].')
    goal, label = horn_statement((), _text(record, "query")), _choice(record, "label", _TRUTHS)
    return BenchmarkItem("horn", premises, {"true": goal}, "false", label, _depth(record, "depth"))


def _prontoqa(record: JsonObject) -> BenchmarkItem:
    if not (query := _text(record, "query")).startswith("Prove: "):
        return _true_or_false("question", "query", record)
    claim = query.removeprefix("Prove: ")
    english, premises = _theory([_text(record, "question")], claim)
    ways = english.alternatives(claim)
    goal = ways[0][0]
    if len(ways) > 1 or len(ways[0]) > 1:  # rules conclude the claim from its parts
        goal = Atom(claim.removesuffix("."))
        premises += [_statement("datalog", Rule(goal, way)) for way in ways]
    asked = {"provable": _statement("datalog", Rule(goal))}
    return BenchmarkItem("datalog", premises, asked, "unprovable", "provable", None, english.doubt)


def _prosqa(record: JsonObject) -> BenchmarkItem:
    """An entity is a constant like any other, so "Tom is a terpus" is `Tom -> terpus`."""
    *stated, asked = sentences(_text(record, "question")) or [""]
    entity, *kinds = _names(_CHOICE, asked)
    candidates: dict[str, Statement] = {kind: (entity, kind) for kind in kinds}
    premises = [_names(_MEMBERSHIP, sentence) for sentence in stated]
    label = _names(_MEMBERSHIP, _text(record, "answer"))[1]
    return BenchmarkItem(DEFAULT_LOGIC, premises, candidates, "neither", label)


def _names(pattern: re.Pattern[str], sentence: str) -> tuple[str, ...]:
    if (match := pattern.fullmatch(" ".join(sentence.split()))) is None:
        raise unreadable(sentence)
    return match.groups()


def _true_or_false(theory: str, key: str, record: JsonObject) -> BenchmarkItem:
    """ProofWriter's facts and rules keep to the templates even where its theory is a paraphrase."""
    parts = [part for key in ("triples", "rules") if key in record for part in _parts(record, key)]
    texts = [_text(part, "text") for part in parts] or [_text(record, theory)]
    options = _texts(record, "options") if "options" in record else []
    for option in options:  # Logic-LLM answers with their letters
        if option[:1] == record.get("answer"):
            record = record | {"answer": option[2:].strip()}
    claim = re.split(r"[?:]\s+", _text(record, key).strip())[-1]
    english, premises = _theory(texts, claim)
    true = english.rule(claim)
    false = replace(true, conclusion=true.conclusion.opposite)
    candidates = {"true": _statement("datalog", true), "false": _statement("datalog", false)}
    label, depth = _choice(record, "answer", _ANSWERS), _depth(record, "QDep")
    has_unknown = bool(_OPEN_WORLD.search(f"{record.get('id')} {record[key]} {options} {label}"))
    answers = "unknown", label, depth, english.doubt
    return BenchmarkItem("datalog", premises, candidates, *answers, has_unknown=has_unknown)


def _theory(
    texts: list[str], *claims: str, logic: str = "datalog"
) -> tuple[English, list[Statement]]:
    """An item's premises, read as a file of their own, and the reader for its claims."""
    stated = [sentence for text in texts for _, sentence in placed_sentences(text)]
    english = English(*stated, *claims)
    return english, [_statement(logic, rule) for each in stated for rule in english.rules(each)]


_statement = lru_cache(maxsize=1 << 12)(statement_in)


def _field(record: JsonObject, key: str, kind: Any, described: str) -> Any:
    if not isinstance(value := record.get(key), kind):
        found = f"is {excerpt(str(value))}" if key in record else "is missing"
        raise InputError(f'"{key}" {found}, and should be {described}.')
    return value


def _text(record: JsonObject, key: str) -> str:
    return _field(record, key, str, "text")


def _texts(record: JsonObject, key: str) -> list[str]:
    return [_text({key: text}, key) for text in _field(record, key, list, "a list of texts")]


def _parts(record: JsonObject, key: str) -> list[JsonObject]:
    parts = _field(record, key, dict, "an object")
    return [_field(parts, name, dict, "an object") for name in parts if parts[name]]


def _choice(record: JsonObject, key: str, meanings: dict[str, str]) -> str:
    value = str(_field(record, key, str | bool, f"one of {listed(meanings)}"))
    word = _whole(value).strip().lower()
    if (word := _TRUTHS.get(word, word)) not in meanings:
        raise InputError(f'"{key}" is {excerpt(value)}, and should be one of {listed(meanings)}.')
    return meanings[word]


def _depth(record: JsonObject, key: str) -> int | None:
    if record.get(key) in (None, ""):
        return None
    if not re.fullmatch(r"[0-9]{1,9}", depth := _whole(str(record[key]))):
        raise InputError(f'"{key}" is {excerpt(depth)}, and should be a whole number.')
    return int(depth)


def _whole(number: str) -> str:
    """pandas writes 1.0 for 1 and for true, in a column that has gaps."""
    return re.sub(r"(?<=[0-9])\.0+$", "", number)


_EITHER = "ProofWriter or PrOntoQA"
_IMPORTERS: dict[str, tuple[str, Callable[[JsonObject], BenchmarkItem]]] = {
    "premises hypothesis": (FORMULAS, _own),
    "premises candidates": (FORMULAS, _own),
    "rules facts query": ("SimpleLogic", _simplelogic),
    "theory question": ("ProofWriter", partial(_true_or_false, "theory", "question")),
    "context question answer": (_EITHER, partial(_true_or_false, "context", "question")),
    "question query": ("PrOntoQA", _prontoqa),
    "question answer steps": ("ProsQA", _prosqa),
}
_FORMS = (
    "sorites reads SimpleLogic, ProofWriter, PrOntoQA, ProsQA, and lines such as "
    '{"premises": ["a -> b", "b -> c"], "hypothesis": "a -> c", "valid": true}.'
)

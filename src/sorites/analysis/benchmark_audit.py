"""Someone else's benchmark: its labels proved again, and what answers it without reasoning.

Benchmarks differ in what a rule means. Some use it only forwards, as our prover does, and others
classically, so also backwards. A label is disputed only if it is wrong under both readings.
"""

import re
from collections import Counter
from dataclasses import dataclass
from unicodedata import normalize

import numpy as np

from sorites.analysis import audit
from sorites.analysis.audit import Leaks, is_above_chance
from sorites.base.arrays import Ints
from sorites.base.errors import counted, excerpt
from sorites.base.progress import Progress
from sorites.base.seeds import rng_for
from sorites.data.dataset import Dataset
from sorites.formats.benchmark_items import FORMULAS, Benchmark, BenchmarkItem, Unjudged
from sorites.logic.datalog.classical import has_model
from sorites.logic.datalog.prover import Closure
from sorites.logic.datalog.syntax import SIGNS, SYNTAX
from sorites.logic.english.words import singulars
from sorites.logic.rules import Rule
from sorites.suite.given import kb_identities

_FOLDS = 4
_LEAST_OF_EACH_SIDE = 20
_RIGHT, _WRONG = "right", "wrong"
_READINGS = {
    "forwards": "only if rules are never used backwards",
    "classical": "only in classical logic, where rules also work backwards",
}
_CONTRADICTION = "the premises contradict each other, so that either answer follows"
_CLOSED_WORLD = (
    'neither answer follows, and the file has no answer "unknown". The label may assume a closed '
    "world, where what cannot be proved is false"
)
_TOO_HARD = "the label is wrong if rules work only forwards, and too costly to decide classically"
_WORD = re.compile(r"[^\W_](?:(?!(?<=[a-z])[A-Z])[^\W_])*+")
_FILLERS = {"a", "an", "the", "is", "are", "it"}
_SIGN = re.compile(r"[^\w '’.:/#-]|^-|n['’]t\b|\sv\s")
_WORD_OF_LOGIC = re.compile(
    "no[nt]?|none|never|neither|cannot|and|[nx]?or|iff?|unless|implies|only|true|false|forall|"
    "exists|all|each|every|any|some|(?:every|any|some|no)(?:one|body|thing)|things?"
)
_SMALL_VARIABLE = re.compile(r"[(,]([xyz]\d?)[,)]|:-.*[(,]([a-z])[,)]")


@dataclass(frozen=True)
class Disagreement:
    id: str
    label: str
    """The file's answer."""
    proved: str
    """The prover's answer."""
    depth: int | None
    """The file's depth, if it gives one."""
    proved_depth: int | None
    proof: list[str]
    """A shallowest proof of the prover's answer, if that has one."""


@dataclass(frozen=True)
class BenchmarkAudit(Leaks):
    form: str
    logic: str
    items: int
    """The file's own questions. Each is confirmed, a disagreement, undecided or unread."""
    labels_confirmed: int
    needs: dict[str, list[str]]
    """For "forwards" and "classical", the confirmed questions that the other reading refutes."""
    undecided: list[Unjudged]
    unread: list[Unjudged]
    depths_given: int
    """Confirmed questions that have a proof, and whose depth the file gives."""
    depths_confirmed: int
    disagreements: list[Disagreement]
    depth_disagreements: list[Disagreement]
    answers: dict[str, int]
    """How often the file gives each answer."""
    kbs: int
    contradictory: int
    """Questions whose premises give some atom with both signs."""
    repeats: int
    """Questions that repeat an earlier one, with the premises in any order."""
    valid: int
    invalid: int
    """With `valid`, the hypotheses that the questions stand for."""
    pairs: int
    """Questions with two candidates, of which one follows."""
    comparisons: dict[str, float]
    """How often each way of choosing one of those two is right. A tie counts half."""

    @property
    def exit_status(self) -> int:
        """It is no pass if no label is confirmed, or if a suspect one is past the limit."""
        is_past_limit = any(item.cause == f"{_TOO_HARD}." for item in self.undecided)
        return 1 if self.disagreements else 2 if is_past_limit or not self.labels_confirmed else 0

    @property
    def sizes(self) -> tuple[int, int]:
        return self.valid, self.invalid

    @property
    def findings(self) -> list[str]:
        found = [
            f"{counted(len(ids), 'label is', 'labels are')} right {_READINGS[reading]}."
            for reading, ids in self.needs.items()
            if ids
        ]
        if len(found) > 1:
            found.append("So no one reading of the rules gives every label.")
        if self.contradictory:
            some = counted(self.contradictory, "question")
            found.append(f"The premises of {some} give an atom and its negation.")
        if self.repeats:
            some = counted(self.repeats, "question repeats", "questions repeat")
            found.append(f"{some} an earlier one, in some order or wording.")
        answer, count = Counter(self.answers).most_common(1)[0]
        read = self.items - len(self.unread)
        if is_above_chance(count / read, 1 / read):
            found.append(f'Always answering "{answer}" scores {count / read:.1%}.')
        found += [
            f"Choosing the candidate with {name} is right on {share:.1%} of the {self.pairs:,} "
            "questions in which one of two follows, where chance is 50%."
            for name, share in self.comparisons.items()
            if is_above_chance(share, 1 / self.pairs)
        ]
        return found + super().findings


def audit_benchmark(benchmark: Benchmark, seed: int = 0) -> BenchmarkAudit:
    """Shortcuts are judged against the prover's labels."""
    data = Dataset.labelled(benchmark.logic, benchmark.vocabulary, benchmark.problems)
    starts, questions = benchmark.starts, benchmark.questions
    wrong: list[Disagreement] = []
    wrong_depths: list[Disagreement] = []
    undecided: list[Unjudged] = []
    needs: dict[str, list[str]] = {reading: [] for reading in _READINGS}
    depths_given, has_unknown = 0, any(question.has_unknown for question in questions)
    with Progress("Judging the labels", len(questions)) as progress:
        for done, (question, start) in enumerate(zip(questions, starts.tolist(), strict=False)):
            progress.show(done)
            items = {answer: item for item, answer in enumerate(question.candidates, start)}
            outcome = _judge(question, data, items, benchmark.form, has_unknown)
            found = _as_proved(question, data, items)
            if outcome == _WRONG:
                wrong.append(found)
            elif outcome in needs:
                needs[outcome].append(question.id)
            elif outcome != _RIGHT:
                undecided.append(Unjudged(question.id, f"{outcome}."))
            elif None not in (found.depth, found.proved_depth):
                depths_given += 1
                wrong_depths += [found] * (found.depth != found.proved_depth)

    firsts = starts[:-1][np.diff(starts) == 2]
    firsts = firsts[data.valid[firsts] != data.valid[firsts + 1]]
    predictors, combined = _predictors(data, rng_for(seed, "audit folds"))
    asked = {tuple(hashes.tolist()) for hashes in np.split(data.item_hashes, starts[1:-1])}
    clashes = [data.logic == "datalog" and Closure(kb).contradiction is not None for kb in data.kbs]
    return BenchmarkAudit(
        form=benchmark.form,
        logic=benchmark.logic,
        items=len(questions) + len(benchmark.unread),
        labels_confirmed=len(questions) - len(wrong) - len(undecided),
        needs=needs,
        undecided=undecided,
        unread=benchmark.unread,
        depths_given=depths_given,
        depths_confirmed=depths_given - len(wrong_depths),
        disagreements=wrong,
        depth_disagreements=wrong_depths,
        answers=dict(Counter(question.label for question in questions)),
        kbs=len(np.unique(kb_identities(data))),
        contradictory=int(np.array(clashes)[data.kb_index[starts[:-1]]].sum()),
        repeats=len(questions) - len(asked),
        valid=int(data.valid.sum()),
        invalid=int((~data.valid).sum()),
        predictors=predictors,
        combined=combined,
        pairs=len(firsts),
        comparisons=_comparisons(data, firsts) if len(firsts) >= _LEAST_OF_EACH_SIDE else {},
    )


def _as_proved(question: BenchmarkItem, data: Dataset, items: dict[str, int]) -> Disagreement:
    """The file's answer beside the prover's. Only a proof that will be shown is written out."""
    proved = {answer: item for answer, item in items.items() if data.valid[item]}
    answer, item = " and ".join(proved) or question.otherwise, next(iter(proved.values()), None)
    depth, proof = None if item is None else int(data.lengths[item]), []
    if item is not None and (answer != question.label or question.depth not in (None, depth)):
        steps = data.proofs[item]
        steps = steps if data.syntax.has_derivations else data.kbs[data.kb_index[item]][steps]
        proof = list(map(data.text_of, steps))
    return Disagreement(question.id, question.label, answer, question.depth, depth, proof)


def _judge(
    question: BenchmarkItem, data: Dataset, items: dict[str, int], form: str, has_unknown: bool
) -> str:
    """Right, wrong, the one reading that the label needs, or else why it is undecided."""
    label, otherwise, asked = question.label, question.otherwise, list(items.values())
    proved = [answer for answer, item in items.items() if data.valid[item]]
    rows, is_true_or_false = data.kbs[data.kb_index[asked[0]]], otherwise == "unknown"
    if (proved or [otherwise]) == [label]:
        # What follows forwards follows classically. A file of formulas has chosen its reading.
        may_differ = not proved and form != FORMULAS
        return "forwards" if may_differ and _classical(data, rows, items) else _RIGHT
    if is_true_or_false and len(proved) > 1:
        return _CONTRADICTION
    # More may follow classically, and never less, so only a label that lacks a proof can gain.
    if label in items and label not in proved:
        if (answers := _classical(data, rows, items)) is None:
            return _TOO_HARD
        if label in answers and not (is_consistent := has_model(_rules(rows))):
            return _TOO_HARD if is_consistent is None else _CONTRADICTION
        if answers == [label]:
            return "classical"
        # A closed world gives any negation that is not refuted, and what follows from that.
        may_be_closed = is_true_or_false and not proved and not has_unknown
        if may_be_closed and (data.hypotheses[items[label], SIGNS] or (rows[:, SIGNS] > 1).any()):
            return _CLOSED_WORLD
    # However a doubtful phrase is read, that cannot turn "true" into "false".
    if question.doubt and {label, *proved} != {"true", "false"}:
        return question.doubt
    if proved or form != FORMULAS:  # a proof holds whatever its names mean
        return question.overreach or _WRONG
    return _unclear_name(data, np.vstack([rows, data.hypotheses[asked]])) or _WRONG


def _unclear_name(data: Dataset, rows: Ints) -> str:
    """The lack of a proof is sure only if each name is just a name, and plainly unlike the rest."""
    for text in map(data.text_of, rows if data.logic == "datalog" else ()):
        if found := _SMALL_VARIABLE.search(text):
            return f"{excerpt(found[1] or found[2])} is an entity, as a variable needs a capital"
    names = [data.vocabulary[constant] for constant in data.syntax.constants(rows)]
    parts = {n: [w.casefold() for w in _WORD.findall(normalize("NFKC", n))] for n in names}
    singular, first = singulars([w for words in parts.values() for w in words]), dict[str, str]()
    for name, words in parts.items():
        if _SIGN.search(name) or any(map(_WORD_OF_LOGIC.fullmatch, words)):
            return f"{excerpt(name)} is read as one name, but has a word or sign of logic"
        key = "".join([singular.get(w, w) for w in words if w not in _FILLERS] or words)
        if (other := first.setdefault(key, name)) != name:
            return f"{excerpt(other)} and {excerpt(name)} are two names, but may mean one"
    return ""


def _classical(data: Dataset, rows: Ints, items: dict[str, int]) -> list[str] | None:
    """The answers that follow classically from these rows, or None if that is too costly."""
    if data.logic != "datalog" or not rows[:, SIGNS].any():  # only negation parts the two
        return [answer for answer, item in items.items() if data.valid[item]]
    # What follows forwards spares the search that many rounds.
    rules = _rules(np.vstack([rows, Closure(rows).atoms]))
    claims = zip(items, _rules(data.hypotheses[list(items.values())]), strict=True)
    can_fail = {a: has_model([*rules, Rule(claim.conclusion.opposite)]) for a, claim in claims}
    return None if None in can_fail.values() else [a for a in items if not can_fail[a]]


def _rules(rows: Ints) -> list[Rule]:
    return [SYNTAX.premise(SYNTAX.statement(row, str)) for row in rows.tolist()]


def _comparisons(data: Dataset, firsts: Ints) -> dict[str, float]:
    right, wrong = firsts + data.valid[firsts + 1], firsts + data.valid[firsts]
    shares = {}
    for name, counts in audit.candidate_counts(data).items():
        more = float(np.sign(counts[right] - counts[wrong]).mean() + 1) / 2
        shares[f"{'more' if more > 0.5 else 'fewer'} {name}"] = max(more, 1 - more)
    return shares


def _predictors(data: Dataset, rng: np.random.Generator) -> tuple[dict[str, float], float | None]:
    """Each item is guessed from the folds that lack its KB. Too few items give no figures."""
    data = data.take(data.kbs.sizes[data.kb_index] > 0)
    kbs, owners = np.unique(kb_identities(data), return_inverse=True)
    folds = rng.permutation(len(kbs))[owners] % _FOLDS
    known = [
        rng.permutation(np.flatnonzero(folds != f))[: audit.MOST_FITTED] for f in range(_FOLDS)
    ]
    if min(np.bincount(data.valid[k], minlength=2).min() for k in known) < _LEAST_OF_EACH_SIDE:
        return {}, None
    parts = [(items, folds == fold) for fold, items in enumerate(known)]
    return audit.predictability(data, data, parts, parts)

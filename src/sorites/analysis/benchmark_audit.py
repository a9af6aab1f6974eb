"""Someone else's benchmark: its labels proved again, and what answers it without reasoning.

Benchmarks differ in what a rule means. Some use it only forwards, as our prover does, and others
classically, so also backwards. A label is disputed only if it is wrong under both readings.
"""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sorites.analysis import audit
from sorites.analysis.audit import Leaks, is_above_chance
from sorites.base.arrays import Ints
from sorites.base.errors import counted
from sorites.base.progress import Progress
from sorites.base.seeds import rng_for
from sorites.data.dataset import Dataset
from sorites.formats.benchmark_items import FORMULAS, Benchmark, BenchmarkItem, Unjudged
from sorites.logic.datalog.classical import has_model
from sorites.logic.datalog.prover import Closure
from sorites.logic.datalog.syntax import SIGNS, SYNTAX
from sorites.logic.rules import Rule
from sorites.suite.given import kb_identities

_FOLDS = 4
_LEAST_OF_EACH_SIDE = 20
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
            found.append(
                f"{self.repeats:,} questions repeat an earlier one, in some order or wording."
            )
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
            judged = _judge(question, data, start, benchmark.form, has_unknown)
            found = _as_proved(question, data, start)
            if judged.obstacle:
                undecided.append(Unjudged(question.id, f"{judged.obstacle}."))
            elif judged.is_wrong:
                wrong.append(found)
            elif judged.needs:
                needs[judged.needs].append(question.id)
            elif None not in (found.depth, found.proved_depth):
                depths_given += 1
                wrong_depths += [found] * (found.depth != found.proved_depth)

    firsts = starts[:-1][np.diff(starts) == 2]
    firsts = firsts[data.valid[firsts] != data.valid[firsts + 1]]
    predictors, combined = _predictors(data, rng_for(seed, "audit folds"))
    asked = {tuple(hashes.tolist()) for hashes in np.split(data.item_hashes, starts[1:-1])}
    has_signs = data.logic == "datalog"
    clashes = [has_signs and Closure(rows).contradiction is not None for rows in data.kbs]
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


def _as_proved(question: BenchmarkItem, data: Dataset, start: int) -> Disagreement:
    """The file's answer beside the prover's. Only a proof that will be shown is written out."""
    proved = {a: item for item, a in enumerate(question.candidates, start) if data.valid[item]}
    answer, item = " and ".join(proved) or question.otherwise, next(iter(proved.values()), None)
    depth, proof = None if item is None else int(data.lengths[item]), []
    if item is not None and (answer != question.label or question.depth not in (None, depth)):
        steps = data.proofs[item]
        steps = steps if data.syntax.has_derivations else data.kbs[data.kb_index[item]][steps]
        proof = list(map(data.text_of, steps))
    return Disagreement(question.id, question.label, answer, question.depth, depth, proof)


class _Judgement(NamedTuple):
    is_wrong: bool = False
    needs: str = ""
    """The one reading under which the label is right, where the other is known to refute it."""
    obstacle: str = ""
    """Why the label can be neither confirmed nor disputed."""


def _judge(
    question: BenchmarkItem, data: Dataset, start: int, form: str, has_unknown: bool
) -> _Judgement:
    """The question's candidates are the items from `start` on."""
    label, otherwise = question.label, question.otherwise
    items = {answer: item for item, answer in enumerate(question.candidates, start)}
    proved = [answer for answer, item in items.items() if data.valid[item]]
    rows, is_true_or_false = data.kbs[data.kb_index[start]], otherwise == "unknown"
    if (proved or [otherwise]) == [label]:
        # What follows forwards follows classically. A file of formulas has chosen its reading.
        may_differ = not proved and form != FORMULAS
        return _Judgement(needs="forwards" if may_differ and _classical(data, rows, items) else "")
    if is_true_or_false and len(proved) > 1:
        return _Judgement(obstacle=_CONTRADICTION)
    # More may follow classically, and never less, so only a label that lacks a proof can gain.
    if label in items and label not in proved:
        if (answers := _classical(data, rows, items)) is None:
            return _Judgement(obstacle=_TOO_HARD)
        if label in answers and not (is_consistent := has_model(_rules(rows))):
            return _Judgement(obstacle=_TOO_HARD if is_consistent is None else _CONTRADICTION)
        if answers == [label]:
            return _Judgement(needs="classical")
        # A closed world gives any negation that is not refuted, and what follows from that.
        may_be_closed = is_true_or_false and not proved and not has_unknown
        if may_be_closed and (data.hypotheses[items[label], SIGNS] or (rows[:, SIGNS] > 1).any()):
            return _Judgement(obstacle=_CLOSED_WORLD)
    # However a doubtful phrase is read, that cannot turn "true" into "false".
    if question.doubt and {label, *proved} != {"true", "false"}:
        return _Judgement(obstacle=question.doubt)
    return _Judgement(is_wrong=True)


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

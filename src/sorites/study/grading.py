"""A study's results, graded afresh from the raw answers in its folder."""

import csv
import io
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sorites.analysis import audit, scores, silent
from sorites.analysis.items import Answered, Cell, ItemTable
from sorites.analysis.reach import why_not_silent
from sorites.analysis.scores import Measure
from sorites.base.arrays import Floats, Ragged
from sorites.base.progress import note
from sorites.families.twins import USUAL_DIALS
from sorites.logic.interface import Verdict, get_logic
from sorites.models.answers import sample_name
from sorites.study.folder import Failure, Folder, Outcome
from sorites.study.manifest import ConditionEntry, Manifest, RunEntry, TrialEntry
from sorites.suite.registry import TESTS

FAILURES = "failures.log"
NAMES = Cell._fields[:6]
"""The columns with which every table begins."""
_DIALS = ("forks", "distractors", "order", "conditions", "arity", "negation")
_COUNTS = ("type", "length", "valid", "n", *map(str, Verdict), "hamming", "reader")
RESULT_COLUMNS, MEASURE_COLUMNS = (*NAMES, *_COUNTS, *_DIALS), (*NAMES, *Measure._fields, *_DIALS)

_FORMULA = tuple("=+-@\t\r")  # a spreadsheet would run a name that starts so
_MOST_MARKED = 16
_DRAWABLE = (Verdict.INCOMPLETE, Verdict.SPURIOUS, Verdict.MISSED, Verdict.REDUNDANT)


class StoredAnswers(NamedTuple):
    """One sample of one run's answers to one set."""

    run: RunEntry
    cell: Cell
    sample: int
    is_companion: bool
    """Whether the test asked it only to compare other answers with, so that no score counts it."""
    answered: Answered


class Mistake(NamedTuple):
    """One real wrong answer, small enough to show."""

    cell: Cell
    item: int
    cited: list[Any]


@dataclass
class Graded:
    """Everything that a report says, so that it need not open a run."""

    folder: Folder
    manifest: Manifest
    table: ItemTable = field(default_factory=ItemTable.blank)
    """Of each test set's first sample."""
    measures: list[tuple[Cell, Measure]] = field(default_factory=list)
    """Those of the data alone have no model."""
    audits: dict[tuple[str, str], audit.Audit] = field(default_factory=dict)
    """By KB and way of training: the audit of the first seed's random split."""
    failures: list[tuple[RunEntry, Failure]] = field(default_factory=list)
    unfinished: list[RunEntry] = field(default_factory=list)
    """Runs that have not failed, but whose answers are missing or damaged."""
    untrained: set[str] = field(default_factory=set)
    """The models that saw no example, for want of a `fit` method or of examples in the prompt."""
    mistakes: dict[tuple[str, str, str], dict[Verdict, Mistake]] = field(default_factory=dict)
    """By model, way of training and family: one of each kind, from the first set that has it."""
    replied: list[StoredAnswers] = field(default_factory=list)
    """The answers that were given in words."""

    @property
    def logic(self) -> str:
        return self.folder.set(self.manifest.trials[0].train).logic

    @property
    def is_in_words(self) -> bool:
        """Whether some model was prompted, or replied in words."""
        return bool(self.replied) or any(model.asking for model in self.manifest.models)

    @cached_property
    def families(self) -> dict[str, str]:
        """By the KB's name."""
        return {kb.name: kb.family for kb in self.manifest.kbs}

    def result_rows(self) -> Iterator[tuple[Any, ...]]:
        """The table of items, counted by cell, type, length and validity."""
        table = self.table
        columns = table.cell, table.type, table.length, table.valid
        keys = np.ravel_multi_index(columns, [int(column.max(initial=0)) + 1 for column in columns])
        _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
        counts = np.zeros((len(firsts), len(Verdict)), int)
        np.add.at(counts, (groups, table.verdict), 1)
        read = counts[:, : Verdict.UNREADABLE.code].sum(axis=1)
        hamming = np.bincount(groups, np.nan_to_num(table.hamming)) / np.where(read, read, np.nan)
        parts = (part.tolist() for part in (*(c[firsts] for c in columns), counts, hamming))
        for number, kind, length, valid, own, mean in zip(*parts, strict=True):
            cell = table.cells[number]
            name = get_logic(cell.data.logic).types[kind] if cell.data else ""
            yield *cell[:6], name, length, valid, sum(own), *own, mean, cell.reader, *cell.dials

    def measure_rows(self) -> Iterator[tuple[Any, ...]]:
        return ((*cell[:6], *measure, *cell.dials) for cell, measure in self.measures)

    def save_tables(self) -> None:
        self._keep_lost_results()
        self.folder.write("results.csv", as_csv([RESULT_COLUMNS, *self.result_rows()]))
        self.folder.write("measures.csv", as_csv([MEASURE_COLUMNS, *self.measure_rows()]))
        log = "".join(
            f"{self.manifest.title_of(run)}\n{failure.traceback or failure.message}\n\n"
            for run, failure in self.failures
        )
        if log:
            self.folder.write(FAILURES, log.encode(errors="backslashreplace"))
        else:
            (self.folder.path / FAILURES).unlink(missing_ok=True)

    def _keep_lost_results(self) -> None:
        """The tables may be the last trace of runs that have since been deleted or damaged."""
        path, manifest = self.folder.path / "results.csv", self.manifest
        if not self.unfinished or not path.is_file():
            return
        lost = {cell[:6] for run in self.unfinished for cell in cells_of(manifest, run)}
        gone = csv.reader(io.StringIO(as_csv(lost - {cell[:6] for cell in self.table.cells})))
        earlier = csv.reader(io.StringIO(path.read_text("utf-8", "replace")))
        if {tuple(row[:6]) for row in earlier}.isdisjoint(map(tuple, gone)):
            return
        if not len(self.table):
            raise self.folder.refuse(
                "the answers in runs/ are missing or damaged, so the results and the report were "
                "left as they are. Restore runs/, or run the study's command again."
            )
        note(f"Some runs are missing or damaged.{self.folder.keep_results()}")


def as_csv(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_csv_value, row) for row in rows)
    return text.getvalue()


def _csv_value(value: Any) -> Any:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.8g}"
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA) else value


def cells_of(manifest: Manifest, run: RunEntry) -> list[Cell]:
    """One for each of the run's conditions."""
    trial, own = manifest.trials[run.trial], manifest.conditions_of(run)
    return [Cell(run.model, trial.training, trial.kb, c.test, c.name, trial.seed) for c in own]


def grade_answers(
    folder: Folder, manifest: Manifest, run: RunEntry, record: Outcome
) -> dict[str, Answered]:
    """By the names in `Manifest.answers_of`. A run that failed may lack some."""
    names = manifest.answers_of(run).items()
    answers, grade = record.answers, silent.judged if manifest.is_silent else Answered.of
    return {n: grade(folder.set(key), answers[n]) for n, key in names if n in answers}


def stored_answers(
    manifest: Manifest, run: RunEntry, answered: Mapping[str, Answered]
) -> Iterator[StoredAnswers]:
    """A companion that several conditions share comes once."""
    conditions = manifest.conditions_of(run)
    shown = {condition.data for condition in conditions}
    for c, cell in zip(conditions, cells_of(manifest, run), strict=True):
        own = [(c.data, sample) for sample in range(run.samples)]
        companions = [(key, 0) for key in dict.fromkeys(c.companions) if key not in shown]
        shown.update(c.companions)
        for key, sample in (*own, *companions):
            if found := answered.get(sample_name(key, sample)):
                yield StoredAnswers(run, cell, sample, key != c.data, found)


def grade_study(folder: Folder) -> Graded:
    manifest = folder.study()
    graded, tables = Graded(folder, manifest), list[ItemTable]()
    overlaps = {
        index: _describe_split(graded, trial, condition)
        for index, trial in enumerate(manifest.trials)
        for condition in trial.conditions
        if TESTS[condition.test].is_control
    }
    # The overlap is with the whole training set, which these did not get.
    cut = {m.label for m in manifest.models if m.train_size or m.cuts_lengths}
    for run in manifest.runs:
        record = folder.run(run.key)
        if record is not None and record.failure is not None:
            graded.failures.append((run, record.failure))
        elif record is None or not record.answers.keys() >= manifest.answers_of(run).keys():
            graded.unfinished.append(run)
        if record is not None:
            overlap = None if run.model in cut else overlaps.get(run.trial)
            tables += _grade_run(graded, run, record, overlap)
            if not _saw_examples(manifest, run, record):
                graded.untrained.add(run.model)
    graded.table = ItemTable.join(tables)
    return graded


def _saw_examples(manifest: Manifest, run: RunEntry, record: Outcome) -> bool:
    """Every fitted model has its fit measured. Whoever sent a file of answers had the examples."""
    shots = manifest.settings.get("shots")
    if shots == 0 or record.figures or record.failure:  # a failure may come before the measuring
        return shots != 0
    is_prompted = shots and not all(isinstance(a, Ragged) for a in record.answers.values())
    return bool(is_prompted) or any(
        m.label == run.model and not m.fingerprint for m in manifest.models
    )


def _describe_split(graded: Graded, trial: TrialEntry, condition: ConditionEntry) -> Floats | None:
    """Add the measures of the data alone, and return each test proof's overlap with training."""
    seen = graded.folder.set(trial.train) + graded.folder.set(trial.validation)
    test, where = graded.folder.set(condition.data), (trial.kb, trial.training)
    is_countable = audit.is_countable(seen, test)
    if where not in graded.audits:
        given = graded.manifest.kbs[0].has_given_items
        graded.audits[where] = audit.audit(seen, test, quick=True, has_given_items=given)
        if is_countable and trial.training == "one":
            names = "", trial.training, trial.kb, condition.test, condition.name, trial.seed
            cell = Cell(*names, dials=(None,) * len(_DIALS))
            graded.measures += [(cell, measure) for measure in audit.training_overlap(seen)]
    return audit.overlap_shares(seen.original, test.original) if is_countable else None


def _grade_run(
    graded: Graded, run: RunEntry, record: Outcome, overlaps: Floats | None
) -> Iterator[ItemTable]:
    manifest = graded.manifest
    answered = grade_answers(graded.folder, manifest, run, record)
    graded.replied += [s for s in stored_answers(manifest, run, answered) if s.answered.replies]
    # A training's curves stand once, with its first condition; how well it fits stands with each.
    curves = [measure for measure in record.figures if measure.at is not None]
    fit = [measure for measure in record.figures if measure.at is None]
    may_think = manifest.is_silent and bool(manifest.model_of(run).thinking)
    is_spoilt = manifest.is_silent and why_not_silent(answered.values(), may_think)
    for condition, cell in zip(manifest.conditions_of(run), cells_of(manifest, run), strict=True):
        if not answered.keys() >= set(condition.sets):
            continue
        test = TESTS[condition.test]
        main, *others = (answered[key] for key in condition.sets)
        hits = scores.compared(test.comparison, main, others) if test.comparison and others else {}
        cell = cell._replace(dials=_dials(manifest, cell, condition, main.data.logic))
        table = ItemTable.of(main, cell, hits.get(scores.SCORES.get(test.comparison or "", "")))

        measures = [*fit, *curves, *scores.answer_measures(main)]
        measures += [m for name, hit in hits.items() for m in scores.shares(name, hit, table.valid)]
        if manifest.is_silent:
            measures += [] if is_spoilt else silent.score_measures(table)
        elif table.has_pairs:
            measures += scores.pair_measures(table, "pairs_right", "pairs_cut_off")
        if test.diagnostic:
            measures += scores.exception_measures(main)
        else:
            _keep_mistakes(graded, table.cells[0], main)
        if test.is_control and overlaps is not None:
            counted = table.valid & ~main.failed
            measures += audit.accuracy_by_overlap(overlaps, main.correct, counted)
        names = (sample_name(condition.data, n) for n in range(run.samples))
        if len(samples := [answered[name] for name in names if name in answered]) > 1:
            measures += scores.pass_measures(samples)
        graded.measures += [(cell, measure) for measure in measures]
        curves = []
        yield table


def _dials(manifest: Manifest, cell: Cell, condition: ConditionEntry, logic: str) -> Sequence[Any]:
    trained = next(kb.dials for kb in manifest.kbs if kb.name == cell.kb) or {}
    dials: dict[str, Any] = condition.dials or {}
    if not TESTS[cell.test].takes_targets:
        # Twins of a given KB have no dial but their order.
        dials = trained | dials
        dials = dials if "distractors" in trained else {"order": dials.get("order")}
    if "distractors" in dials:  # which all fresh twins have
        dials = USUAL_DIALS.get(logic, {}) | dials
    return tuple(map(dials.get, _DIALS))


def _keep_mistakes(graded: Graded, cell: Cell, answered: Answered) -> None:
    found = graded.mistakes.setdefault((cell.model, cell.training, graded.families[cell.kb]), {})
    data, answers = answered.data, answered.answers
    is_small = answers.sizes + data.proofs.sizes <= _MOST_MARKED
    for kind in (kind for kind in _DRAWABLE if kind not in found):
        # Where there are several proofs, the one to be drawn must be the nearest to the answer.
        items = [
            item
            for item in np.flatnonzero((answered.verdicts == kind.code) & is_small).tolist()
            if data.syntax.has_derivations
            or len({*answers[item].tolist()} ^ {*data.proofs[item].tolist()})
            == answered.hamming[item]
        ]
        if items:
            item = sorted(items, key=lambda item: data.lengths[item])[len(items) // 2]
            found[kind] = Mistake(cell, item, answers[item].tolist())

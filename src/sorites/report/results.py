"""A study's rows and measures, indexed, and turned into estimates over seeds and KBs."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from statistics import fmean
from typing import TypeVar

from sorites.analysis.intervals import Estimate, estimate
from sorites.analysis.scores import accuracy, asked
from sorites.analysis.tables import Measure, Row
from sorites.models.registry import BASELINES, SHORTCUTS
from sorites.report.wording import TRAININGS, counted
from sorites.study.grading import Graded
from sorites.suite.registry import TESTS

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)
Run = tuple[str, int]
"""A KB and a seed."""

INVALID = -1
MOST_SERIES = 8
"""In a chart, which has a colour and a marker for each."""
_MOST_POINTS = 25


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


class Results:
    """The part of a study that was trained in one way."""

    def __init__(self, graded: Graded, training: str) -> None:
        self.graded, self.training = graded, training
        rows = (row for row in graded.rows if row.training == training)
        measures = (m for m in graded.measures if m.training == training)
        self._rows = grouped(rows, lambda row: (row.model, row.test))
        self._measures = grouped(measures, lambda m: (m.model, m.test))
        models, tests = ({key[part] for key in self._rows} for part in (0, 1))
        entries = [entry for entry in graded.manifest.models if entry.label in models]
        self.baselines = [e.label for e in entries if e.label == e.name and e.name in BASELINES]
        self.shortcuts = [label for label in self.baselines if label in SHORTCUTS]
        own = [entry.label for entry in entries if entry.label not in self.baselines]
        self.models = own or self.baselines
        """Those that the study is about, which are the baselines only if there is no other."""
        self.detailed = self.models[:MOST_SERIES]
        """Those that get charts and tables of their own."""
        self.is_untrained = graded.untrained.issuperset(self.models)
        self.shots = graded.manifest.settings.get("shots")
        self.is_fitted = not self.is_untrained and self.shots is None
        """Whether the models learned from the whole training set, and not from a prompt's few."""
        self._is_cut = any(e.cuts_lengths for e in entries if e.label in self.detailed)
        self.tests = TESTS.in_order(tests)
        self.scored_tests = [name for name in self.tests if not TESTS[name].diagnostic]
        self.from_files = {entry.label for entry in entries if not entry.fingerprint}

    @cached_property
    def unfinished(self) -> set[tuple[str, str]]:
        """Each model and test with a test set that a failed or missing run left unanswered."""
        manifest, gaps = self.graded.manifest, set()
        for run in [*(run for run, _ in self.graded.failures), *self.graded.unfinished]:
            trial = manifest.trials[run.trial]
            for condition in manifest.conditions_of(run) if trial.training == self.training else ():
                rows = self.rows(run.model, condition.test)
                cells = {(row.kb, row.seed, row.condition) for row in rows if row.n > row.failed}
                if (trial.kb, trial.seed, condition.name) not in cells:
                    gaps.add((run.model, condition.test))
        return gaps

    @property
    def title(self) -> str:
        if self.is_fitted:
            return TRAININGS[self.training]
        examples = "no training" if self.is_untrained else counted(self.shots or 0, "example")
        return f"with {examples}, on {'one KB' if self.training == 'one' else 'many KBs'}"

    def trained_lengths(self, test: str, condition: str) -> set[int]:
        """Empty where the models were not trained, or not all on the same lengths."""
        known = {} if self.is_untrained or self._is_cut else self.graded.trained_lengths
        return known.get((self.training, test, condition), set())

    def rows(self, model: str, test: str) -> list[Row]:
        return self._rows.get((model, test), [])

    def measures(self, model: str, test: str, *names: str) -> list[Measure]:
        return [m for m in self._measures.get((model, test), []) if m.measure in names]


def by_training(graded: Graded) -> list[Results]:
    trainings = {row.training for row in graded.rows}
    return [Results(graded, training) for training in ("one", "many") if training in trainings]


def run_accuracies(rows: Iterable[Row]) -> dict[Run, float]:
    """Each run's accuracy, as the mean over the conditions among the rows."""
    cells = grouped(rows, lambda row: (row.kb, row.seed, row.condition))
    values: dict[Run, list[float]] = defaultdict(list)
    for (kb, seed, _), cell in cells.items():
        if (value := accuracy(cell)) is not None:
            values[kb, seed].append(value)
    return {run: fmean(shares) for run, shares in values.items()}


def accuracy_of(rows: Iterable[Row]) -> Estimate | None:
    listed = list(rows)
    values = list(run_accuracies(listed).values())
    return estimate(values, questions=asked(listed)) if values else None


def hamming_of(rows: Iterable[Row]) -> Estimate | None:
    """Over the answers that could be read."""
    runs = grouped(filter(_read, rows), lambda row: (row.kb, row.seed)).values()
    values = [sum(r.hamming * _read(r) for r in run) / sum(map(_read, run)) for run in runs]
    read = sum(_read(row) for run in runs for row in run)
    return estimate(values, most=math.inf, questions=read) if values else None


def _read(row: Row) -> int:
    return row.n - row.unreadable - row.truncated - row.failed


def mean_of(measures: Iterable[Measure], most: float = 1) -> Estimate | None:
    """A diverged loss is no number, and is left out."""
    finite = (m for m in measures if math.isfinite(m.value))
    runs = grouped(finite, lambda m: (m.kb, m.seed)).values()
    values = [fmean([m.value for m in run]) for run in runs]
    counts = [m.n for run in runs for m in run if m.n is not None]
    return (
        estimate(values, most=most, questions=sum(counts) if counts else None) if values else None
    )


def difference(first: dict[Run, float], second: dict[Run, float]) -> Estimate | None:
    """First minus second, paired on the runs that both have, and so on the same items."""
    # An estimate is cut at 0, so the differences are moved up by 1 and then back.
    shifted = [1 + value - second[run] for run, value in first.items() if run in second]
    if not shifted:
        return None
    moved = estimate(shifted, most=2)
    interval = moved.interval and (moved.interval[0] - 1, moved.interval[1] - 1)
    return Estimate(moved.mean - 1, interval, moved.runs)


def side(rows: Iterable[Row], valid: bool) -> list[Row]:
    return [row for row in rows if row.valid == valid]


def length_of(row: Row) -> int:
    """In some logics a valid hypothesis can have length 0, so invalid ones get another."""
    return row.length if row.valid else INVALID


def length_groups(lengths: Iterable[int], most: int) -> dict[int, range]:
    """Each length's group. `INVALID` and 0 stand alone, and the others make up to `most` groups."""
    present = sorted(set(lengths))
    longest = max(present, default=0)
    width = 1 if sum(length > 0 for length in present) <= most else math.ceil(longest / most)
    groups = {}
    for length in present:
        start = length - (length - 1) % width
        is_alone = length <= 0
        groups[length] = (
            range(length, length + 1) if is_alone else range(start, min(start + width, longest + 1))
        )
    return groups


def group_name(group: range) -> str:
    if group.start == INVALID:
        return "invalid"
    return str(group.start) if len(group) == 1 else f"{group.start}–{group[-1]}"


def by_length(
    rows: Iterable[Row], figure: Callable[[list[Row]], Estimate | None]
) -> dict[float, Estimate | None]:
    """The points of a chart. Where lengths are many, a group stands at its middle."""
    listed = list(rows)
    groups = length_groups(map(length_of, listed), _MOST_POINTS)
    by_group = grouped(listed, lambda row: groups[length_of(row)])
    return {(group.start + group[-1]) / 2: figure(own) for group, own in by_group.items()}

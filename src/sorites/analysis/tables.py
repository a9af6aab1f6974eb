"""The rows of results.csv and measures.csv."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from sorites.corpus.dataset import Dataset
from sorites.logic.interface import Grades
from sorites.logic.verdict import Verdict


class Cell(NamedTuple):
    """One model's answers to one test set."""

    model: str
    training: str
    kb: str
    test: str
    condition: str
    seed: int


class Row(NamedTuple):
    model: str
    training: str
    kb: str
    test: str
    condition: str
    seed: int
    type: str
    length: int
    valid: bool
    n: int
    correct: int
    redundant: int
    incomplete: int
    missed: int
    spurious: int
    invented: int
    unreadable: int
    truncated: int
    failed: int
    hamming: float


class Figure(NamedTuple):
    """A value that is no count of verdicts. Fields that do not apply to it are None."""

    measure: str
    value: float
    n: int | None = None
    valid: bool | None = None
    length: int | None = None
    at: float | None = None
    """The epoch of a point on a curve, or the overlap of a group of proofs."""


class Measure(NamedTuple):
    """A `Figure` of a `Cell`. Figures of the data alone have no model."""

    model: str
    training: str
    kb: str
    test: str
    condition: str
    seed: int
    measure: str
    value: float
    n: int | None
    valid: bool | None
    length: int | None
    at: float | None


def tally(cell: Cell, data: Dataset, grades: Grades) -> Iterator[Row]:
    strata, groups = np.unique(data.strata, return_inverse=True)
    counts = np.bincount(
        groups * len(Verdict) + grades.verdicts, minlength=len(strata) * len(Verdict)
    ).reshape(len(strata), len(Verdict))
    distances = np.bincount(groups, grades.hamming)
    for stratum, verdicts, distance in zip(
        strata.tolist(), counts.tolist(), distances, strict=True
    ):
        n = sum(verdicts)
        yield Row._make(
            (*cell, "", stratum // 2, bool(stratum % 2), n, *verdicts, float(distance / n))
        )


def shares(
    measure: str, hits: np.ndarray, valid: np.ndarray, at: float | None = None
) -> list[Figure]:
    """The share of hits among the valid items and among the invalid ones."""
    sides = ((side, hits[valid == side]) for side in (True, False))
    return [Figure(measure, float(h.mean()), len(h), side, at=at) for side, h in sides if len(h)]


def as_csv(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_cell_text(value) for value in row] for row in rows)
    return text.getvalue()


def _cell_text(value: Any) -> Any:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return f"{value:.8g}"
    # A spreadsheet would run a name that starts like a formula.
    return f"'{value}" if isinstance(value, str) and re.match(r"[=+\-@\t\r]", value) else value

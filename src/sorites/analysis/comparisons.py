"""Figures that compare a model's answer with its other answers, or with what it was taught."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sorites.analysis.tables import Figure, shares
from sorites.base.hashing import Hashes, scramble, sum_by
from sorites.base.ragged import Bools, Ragged
from sorites.corpus.dataset import Dataset
from sorites.suite.registry import Comparison


class Answered(NamedTuple):
    data: Dataset
    answers: Ragged
    correct: Bools


# Where a test has one of these measures, that is its score, and not plain accuracy.
SCORES = {"union of parts": "consistent_and_correct", "both right": "both_right"}


def compare(comparison: Comparison, main: Answered, others: Sequence[Answered]) -> list[Figure]:
    valid = main.data.valid
    if comparison == "both right":
        return shares(SCORES[comparison], main.correct & others[0].correct, valid)
    if comparison == "union of parts":
        triples = zip(main.answers, *(other.answers for other in others), strict=True)
        consistent = np.array([set(whole) == {*a, *b} for whole, a, b in triples])
        return [
            *shares("consistency", consistent, valid),
            *shares(SCORES[comparison], consistent & main.correct, valid),
        ]
    cited = _premises_cited if comparison == "same premises" else _positions_cited
    return [
        *shares("agreement", cited(main) == cited(others[0]), valid),
        *shares("untransformed_accuracy", others[0].correct, valid),
    ]


def exception_figures(answered: Answered, epoch: int | None = None) -> list[Figure]:
    return [
        *shares("follows_rule", answered.correct, answered.data.valid, epoch),
        *shares("follows_exception", answered.answers.sizes == 0, answered.data.valid, epoch),
    ]


def _positions_cited(answered: Answered) -> Hashes:
    answers = answered.answers
    return sum_by(answers.owners, scramble(answers.values), len(answers))


def _premises_cited(answered: Answered) -> Hashes:
    data, answers, _ = answered
    kbs = data.kb_index[answers.owners]
    real = (answers.values >= 0) & (answers.values < data.kbs.sizes[kbs])
    rows = data.kbs.values[data.kbs.offsets[kbs] + np.where(real, answers.values, 0)]
    hashes = np.where(real, scramble(*rows.T), scramble(answers.values))
    return sum_by(answers.owners, hashes, len(answers))

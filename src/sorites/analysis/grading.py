"""The verdicts on one set of answers, and their accuracy by class, by length and by pair."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sorites.analysis.answered import Answered
from sorites.base.ragged import Bools, Ints
from sorites.logic.verdict import Verdict, WrongStep


@dataclass(frozen=True, repr=False)
class Grading:
    """What `sorites.grade` found. Accuracies are from 0 to 1, or NaN with nothing to count.

    They leave out questions to which no reply came.
    """

    _answered: Answered

    @cached_property
    def verdicts(self) -> list[Verdict]:
        """One for each answer, in order."""
        return np.array(list(Verdict), object)[self._answered.verdicts].tolist()

    @cached_property
    def first_wrong_steps(self) -> list[WrongStep | None]:
        """For each answer, what is wrong with its first wrong step.

        None for a correct answer, for "no proof", and for a set or a mask, which has no order.
        """
        return np.array([*WrongStep, None], object)[self._answered.wrong_steps.kinds].tolist()

    @cached_property
    def wrong_at(self) -> list[int | None]:
        """For each answer, the number of its first wrong step, from 1."""
        return [place + 1 or None for place in self._answered.wrong_steps.places.tolist()]

    @property
    def correct(self) -> Bools:
        return self._answered.correct

    @property
    def accuracy(self) -> float:
        return _mean(self.correct[~self._answered.failed])

    @property
    def by_class(self) -> dict[str, float]:
        """The accuracy on `"valid"` and on `"invalid"` hypotheses."""
        valid, counted = self._answered.data.valid, ~self._answered.failed
        classes = {"valid": valid, "invalid": ~valid}
        return {name: _mean(self.correct[members & counted]) for name, members in classes.items()}

    @property
    def by_length(self) -> dict[int, float]:
        """The accuracy at each length. An invalid hypothesis has its twin's length, or else 0."""
        counted = ~self._answered.failed
        return _means(self.correct[counted], self._answered.data.lengths[counted])

    @property
    def pair_accuracy(self) -> float:
        """The share of twin pairs with both answers correct. A constant answer scores 0."""
        tallies = self._answered.pairs.values()
        asked = sum(map(sum, tallies))
        return sum(tally.right for tally in tallies) / asked if asked else float("nan")

    @property
    def pairs_by_length(self) -> dict[int, float]:
        """`pair_accuracy` at each length."""
        return {length: t.right / sum(t) for length, t in self._answered.pairs.items()}

    def __repr__(self) -> str:
        shares = {"correct": self.accuracy, "of pairs": self.pair_accuracy}
        shown = (f", {share:.1%} {name}" for name, share in shares.items() if not np.isnan(share))
        return f"<grading: {len(self.correct):,} answers{''.join(shown)}>"


def _mean(correct: Bools) -> float:
    return float(correct.mean()) if len(correct) else float("nan")


def _means(correct: Bools, lengths: Ints) -> dict[int, float]:
    distinct, groups, counts = np.unique(lengths, return_inverse=True, return_counts=True)
    means = np.bincount(groups, correct) / counts
    return dict(zip(distinct.tolist(), means.tolist(), strict=True))

"""What a test builds: trials, each a training set with the test sets that go with it."""

from dataclasses import dataclass

import numpy as np

from sorites.data.dataset import Dataset
from sorites.logic.dials import Dials


@dataclass(frozen=True, eq=False)
class Condition:
    """One named test set."""

    name: str
    data: Dataset
    companions: tuple[Dataset, ...] = ()
    """Further questions, item by item, whose answers the test compares with those to `data`."""
    dials: Dials | None = None
    """Of twins that were made with other dials than the training set."""


@dataclass(frozen=True, eq=False)
class Trial:
    train: Dataset
    validation: Dataset
    conditions: tuple[Condition, ...]

    @property
    def seen(self) -> Dataset:
        """Every item whose label a model gets."""
        return self.train + self.validation


@dataclass(frozen=True)
class Skip:
    """A test, or one condition of it, that the KB cannot support."""

    reason: str
    condition: str = ""


class BrokenPromiseError(RuntimeError):
    """A test built sets that do not keep its promise. This is a bug in sorites."""


def promise(kept: object, what: str) -> None:
    if not kept:
        raise BrokenPromiseError(f"a test broke its promise that {what}")


def promise_unseen(trial: Trial, held_out: Dataset) -> None:
    """Checked both as the items are shown and on their original constants."""
    for seen in (trial.train, trial.validation):
        for ours, theirs in ((held_out, seen), (held_out.original, seen.original)):
            repeats = np.isin(ours.item_hashes, theirs.item_hashes)
            promise(not repeats.any(), "no test item is a training item")

"""What a test works with: a source of labelled items, and the trials that it builds from them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from itertools import product

import numpy as np

from sorites.base.arrays import Bools
from sorites.base.errors import InputError
from sorites.base.seeds import rng_for
from sorites.data.dataset import Dataset
from sorites.data.names import extended, names_of
from sorites.data.sampling import choose_at_most, choose_share, distinct
from sorites.families.family import USUAL_CONVERSES, Family, Split
from sorites.families.lifts import Lifts
from sorites.logic.interface import KnowledgeBase, Logic, Recipe, UnsupportedError, get_logic
from sorites.settings import Sampling

TRAINING_SHARE = 0.75
VALIDATION_SHARE = 0.1
# Among all hypotheses the invalid ones far outnumber the valid, so the paper trains on a fifth.
_INVALID_SHARE_OF_ALL = 0.2
# Fresh KBs give as many items as one likes, so their test sets need a bound of their own.
FRESH_PER_LENGTH = 200
DRAWN_FROM_MANY_KBS = 20_000
# Of all the KBs of one set of pairs: by default, and at most.
_USUAL_PREMISES, _MOST_PREMISES = 2_000_000, 50_000_000

Target = KnowledgeBase | Recipe | Family
"""New KBs to test on."""


@dataclass(frozen=True, eq=False)
class Condition:
    """One named test set."""

    name: str
    data: Dataset
    companions: tuple[Dataset, ...] = ()
    """Further questions, item by item, whose answers the test compares with those to `data`."""
    family: Family | None = None
    """Of pairs that were made with other settings than the training set."""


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


NOTHING_HELD_OUT = Skip("the KB has too few valid hypotheses to hold any out")


def skip_unless(applies: object, reason: str) -> None:
    """End a test here, with a `Skip`."""
    if not applies:
        raise UnsupportedError(reason)


class BrokenPromiseError(RuntimeError):
    """A test built sets that do not keep its promise. This is a bug in sorites."""


def promise(kept: object, what: str) -> None:
    if not kept:
        raise BrokenPromiseError(f"a test broke its promise that {what}")


def promise_unseen(trial: Trial, *held_out: Dataset) -> None:
    """Checked both as the items are shown and on their original constants."""
    for data, seen in product(held_out, (trial.train, trial.validation)):
        for ours, theirs in ((data, seen), (data.original, seen.original)):
            repeats = np.isin(ours.item_hashes, theirs.item_hashes)
            promise(not repeats.any(), "no test item is a training item")


@dataclass(frozen=True, kw_only=True)
class Design(Sampling):
    """The choices that shape a study's data."""

    transfer_to: tuple[tuple[str, Target], ...] = ()
    """Further named conditions of `transfer`."""
    paper: bool = False
    """Keep to the paper's own conditions."""
    is_zero_shot: bool = False
    """No model gets an example, so a benchmark's items may all be test items."""


class Source(ABC):
    """A pool of labelled items for one seed. Tests split the pool, and only then present it.

    Every trial that a source builds is checked to test on no training item.
    """

    has_fixed_kb = False
    lists_all_hypotheses = False
    has_own_split = False
    """Whether the user made its split, so that other tests run only if they are named."""
    family: Family | None = None
    """Of a source of pairs, in which every valid item comes with its invalid twin."""

    def __init__(self, logic: Logic, design: Design, seed: int) -> None:
        self.logic, self.design, self.seed = logic, design, seed
        self.per_length = design.per_length
        self.shapes = logic.shapes
        """The generators to try, in order, for new KBs like those of the pool."""

    @property
    @abstractmethod
    def pool(self) -> Dataset: ...

    def scaled(self, scale: int) -> list[Target]:
        """Ways to make KBs that are `scale` times as large and as deep, the best first."""
        rows = self.pool.kbs[0]
        constants = len(self.logic.syntax.constants(rows))
        depth = scale * int(self.pool.lengths.max())
        return [
            Recipe(shape, scale * constants, scale * len(rows), depth)
            if shape in self.logic.shapes
            # The other shapes are trees, with one premise fewer than constants.
            else Recipe(shape, scale * (constants - 1) + 1, None, depth)
            for shape in self.shapes
        ]

    def rng(self, purpose: str) -> np.random.Generator:
        return rng_for(self.seed, purpose)

    def present(self, data: Dataset, purpose: str, *, for_training: bool = False) -> Dataset:
        """Items of the pool as a model meets them."""
        return data

    def proved_again(self, data: Dataset) -> Dataset:
        """Presented items with the prover's own validity, lengths and types, to check a promise."""
        return data.relabelled()

    def within_limit(self, data: Dataset, purpose: str) -> Bools:
        def at_most(count: int) -> Bools:
            return choose_at_most(data.strata, count, self.rng(f"{purpose} limit"))

        most = self.per_length or len(data)
        chosen = at_most(most)
        if not (self.design.hard and self.design.per_length):
            return chosen
        # As many invalid items as valid ones, where the limit would count them as one length.
        return np.where(data.valid, chosen, at_most(max(most, int(chosen[data.valid].sum()))))

    def limit(self, data: Dataset, purpose: str) -> Dataset:
        return data.take(self.within_limit(data, purpose))

    def more_names(self, vocabulary: tuple[str, ...], size: int) -> tuple[str, ...]:
        syntax = self.logic.syntax  # In Datalog, a name such as X1 would look like a variable.
        usual = syntax.naming if syntax.has_derivations else None
        return extended(vocabulary, size, self.design.names or usual, self.seed)

    def room_for_larger(self, vocabulary: tuple[str, ...], constants: int) -> tuple[str, ...]:
        """Twice the names that one KB needs, so that the larger KBs of `transfer` bring none."""
        return self.more_names(vocabulary, 2 * constants)

    def trained_invalid(self, purpose: str) -> Bools:
        """The invalid items of the pool to train on, where a test splits the valid by rule."""
        usual = _INVALID_SHARE_OF_ALL if self.lists_all_hypotheses else TRAINING_SHARE
        valid = self.pool.valid
        return ~valid & choose_share(valid, self.design.invalid_share or usual, self.rng(purpose))

    def test_set(self, data: Dataset, purpose: str) -> Dataset:
        return self.present(self.limit(data, purpose), f"{purpose} test")

    def hold_out_validation(
        self, data: Dataset, purpose: str, seen: Bools | None = None, protected: Bools | None = None
    ) -> tuple[Dataset, Dataset]:
        """Training and validation items among those `seen`. Protected ones are trained on."""
        seen = np.ones(len(data), dtype=bool) if seen is None else seen
        order = self.rng(f"{purpose} validation").permutation(np.flatnonzero(seen))
        if protected is not None:
            order = order[~protected[order]]
        held = np.zeros(len(data), dtype=bool)
        held[order[: round(VALIDATION_SHARE * int(seen.sum()))]] = True
        return data.take(seen & ~held), data.take(held)

    def trial(
        self, train: Dataset, validation: Dataset, purpose: str, *conditions: Condition
    ) -> Trial:
        train = self.present(train, f"{purpose} train", for_training=True)
        trial = Trial(train, self.present(validation, f"{purpose} validation"), conditions)
        promise_unseen(trial, *(condition.data for condition in conditions))
        return trial

    def split_pool(self, seen: Bools, purpose: str, name: str) -> Trial:
        """Train on the items of the pool that are `seen`. The rest are the condition `name`."""
        test = Condition(name, self.test_set(self.pool.take(~seen), purpose))
        return self.trial(*self.hold_out_validation(self.pool, purpose, seen), purpose, test)

    @property
    def initial_split(self) -> tuple[Dataset, Dataset]:
        """The items to learn from and the held-out ones, before they are presented."""
        seen = choose_share(self.pool.strata, TRAINING_SHARE, self.rng("initial split"))
        if self.design.invalid_share is not None:
            seen = (seen & self.pool.valid) | self.trained_invalid("initial invalid")
        return self.pool.take(seen), self.pool.take(~seen)

    @cached_property
    def initial(self) -> Trial:
        """The training set that most tests share, with its held-out items."""
        seen, held_out = self.initial_split
        condition = Condition("held-out", self.test_set(held_out, "initial"))
        return self.trial(*self.hold_out_validation(seen, "initial"), "initial", condition)

    @property
    def held_out(self) -> Dataset:
        return self.initial.conditions[0].data

    def like_initial(self, *conditions: Condition) -> Trial:
        promise_unseen(self.initial, *(condition.data for condition in conditions))
        return replace(self.initial, conditions=conditions)


class FamilySource(Source):
    """The pool holds the valid item of each pair alone, so no split parts a pair.

    `present` adds the twins, and for training puts converses in the place of some.
    """

    family: Family
    per_length: int

    def __init__(self, family: Family, design: Design, seed: int, kb_seed: int = 0) -> None:
        super().__init__(get_logic(family.logic), design, seed)
        if isinstance(family, Lifts):
            named = self.logic.kb(names_of(family.kb, design.names, seed), family.kb.rows)
            family = replace(family, kb=named)
        self.family, self.kb_seed = family, kb_seed
        self.per_length = design.per_length or FRESH_PER_LENGTH

    def rng(self, purpose: str) -> np.random.Generator:
        return super().rng(f"{purpose} of twins {self.kb_seed}")

    @cached_property
    def vocabulary(self) -> tuple[str, ...]:
        """Enough names for every test, so that a harder question brings no new one."""
        if isinstance(self.family, Lifts):
            return self.family.vocabulary
        asked = [self.family, self.family.longer(2)]
        asked += [each for test in self.family.harder().values() for each in test.values()]
        asked += [to for _, to in self.design.transfer_to if isinstance(to, Family)]
        needed = max(family.least_constants for family in asked)
        return self.more_names((), self.family.constants or needed)

    @cached_property
    def initial_split(self) -> tuple[Dataset, Dataset]:
        rng = self.rng("pool")
        seen, held_out = (pairs.take(pairs.valid) for pairs in self._pairs)
        return distinct(seen, seen.item_hashes, rng), distinct(held_out, held_out.item_hashes, rng)

    @cached_property
    def pool(self) -> Dataset:
        return reduce(Dataset.__add__, self.initial_split)

    def present(self, data: Dataset, purpose: str, *, for_training: bool = False) -> Dataset:
        hashes = self._all_pairs.item_hashes[0::2]
        order = np.argsort(hashes, kind="stable")
        numbers = order[np.searchsorted(hashes, data.item_hashes, sorter=order)]
        pairs = self._with_converses if for_training else self._all_pairs
        return pairs.take((2 * numbers[:, None] + np.arange(2)).ravel())

    def within_limit(self, data: Dataset, purpose: str) -> Bools:
        """Whole KBs are kept or dropped, and so whole pairs."""
        _, firsts, kbs = np.unique(data.kb_index, return_index=True, return_inverse=True)
        rng = self.rng(f"{purpose} limit")
        return choose_at_most(data.strata[firsts], self.per_length, rng)[kbs]

    def scaled(self, scale: int) -> list[Target]:
        """None of the same size, since the control is on new KBs already."""
        return [] if scale == 1 or isinstance(self.family, Lifts) else [self.family.longer(scale)]

    def _draw(self, converses: float) -> tuple[Dataset, Dataset]:
        usual = min(DRAWN_FROM_MANY_KBS // 2, _USUAL_PREMISES // self.family.largest_kb)
        count = usual if self.design.examples is None else self.design.examples // 2
        draw = partial(draw_pairs, self, self.family, self.vocabulary, converses=converses)
        return draw("training", "train", count), draw("held out")

    @cached_property
    def _pairs(self) -> tuple[Dataset, Dataset]:
        return self._draw(0.0)

    @cached_property
    def _all_pairs(self) -> Dataset:
        return reduce(Dataset.__add__, self._pairs)

    @cached_property
    def _with_converses(self) -> Dataset:
        """The same pairs as `_all_pairs`, but for some of their invalid items."""
        if not self.family.has_converses:
            return self._all_pairs
        return reduce(Dataset.__add__, self._draw(USUAL_CONVERSES))


def draw_pairs(
    source: Source,
    family: Family,
    vocabulary: tuple[str, ...],
    purpose: str,
    split: Split = "test",
    count: int | None = None,
    converses: float = 0.0,
) -> Dataset:
    """`count` pairs, or else a test set's worth. The vocabulary grows if they need more names."""
    size = family.largest_kb
    lengths = len(family.length)
    if count is None:
        usual = min(FRESH_PER_LENGTH, _USUAL_PREMISES // (size * lengths))
        count = (source.design.per_length or max(usual, 1)) * lengths
    if count * size > _MOST_PREMISES:
        raise InputError(
            f"{count:,} pairs of twins with up to {size:,} premises each are past the limit of "
            f"{_MOST_PREMISES:,} premises in one set. Lower examples or per_length."
        )
    if not isinstance(family, Lifts):
        vocabulary = source.more_names(vocabulary, family.least_constants)
        family = replace(family, constants=len(vocabulary))
    seed = int(source.rng(purpose).integers(2**63))
    return replace(family.pairs(np.arange(count), seed, split, converses), vocabulary=vocabulary)

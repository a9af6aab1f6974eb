"""Sources from what a study is given: a KB, a recipe for KBs, a benchmark, or a user's own sets."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, reduce
from typing import Any

import numpy as np

from sorites.base.arrays import Bools, Ints
from sorites.base.errors import InputError, excerpt
from sorites.base.seeds import Hashes
from sorites.data.dataset import Dataset, copies
from sorites.data.isomorphism import item_shapes
from sorites.data.names import names_of
from sorites.data.questions import NO_PAIR, Examples
from sorites.data.sampling import balanced_items, choose_share, distinct, fresh_items, generated_kb
from sorites.logic.interface import KnowledgeBase, Logic, Recipe, get_logic
from sorites.logic.syntax import DEFAULT_LOGIC
from sorites.suite.sources import (
    DRAWN_FROM_MANY_KBS,
    FRESH_PER_LENGTH,
    TRAINING_SHARE,
    VALIDATION_SHARE,
    Condition,
    Design,
    Source,
    Target,
    Trial,
)

# Up to this many constants, a KB's pool is every hypothesis, as in the paper.
MOST_CONSTANTS_IN_FULL = 250
_DRAWN_FROM_ONE_KB = 5_000
_LEAST_ITEMS_PER_COPY = 8
_MOST_COPIED_PREMISES = 1_000_000


class OneKB(Source):
    """Every item is about the same KB, as in the paper."""

    has_fixed_kb = True

    def __init__(
        self, kb: KnowledgeBase, design: Design, seed: int, split: Ints | None = None
    ) -> None:
        super().__init__(get_logic(kb.logic), design, seed)
        self.kb, self.split = kb, split
        is_small = len(kb.constants) <= MOST_CONSTANTS_IN_FULL
        self.lists_all_hypotheses = is_small and self.logic.lists_hypotheses and not design.hard

    @cached_property
    def pool(self) -> Dataset:
        rng = self.rng("pool")
        if self.lists_all_hypotheses:
            pool = Dataset.about(self.kb)
        else:
            pool = balanced_items(self.kb, self.design.examples or _DRAWN_FROM_ONE_KB, rng)
        return replace(distinct(pool, self.identities(pool), rng), vocabulary=self.vocabulary)

    @property
    def vocabulary(self) -> tuple[str, ...]:
        return names_of(self.kb, self.design.names, self.seed)

    def identities(self, data: Dataset) -> Hashes:
        """Equal for items that a model could meet as the same question."""
        return data.item_hashes

    def proved_again(self, data: Dataset) -> Dataset:
        if not self.has_fixed_kb:
            return super().proved_again(data)
        proved = self._proved_pool
        return proved.take(proved.item_hashes.searchsorted(data.item_hashes))

    @cached_property
    def _proved_pool(self) -> Dataset:
        """Proved once, though many trials split it. It is in order of hash."""
        parts = self.pool.in_parts(self.pool.problems.grouped())
        proved = reduce(Dataset.__add__, (part.relabelled().without_proofs() for part in parts))
        return proved.take(proved.item_hashes.argsort())

    @property
    def initial_split(self) -> tuple[Dataset, Dataset]:
        if self.split is None:
            return super().initial_split
        seen = Dataset.about(self.kb, np.unique(self.split, axis=0))
        seen = distinct(seen, self.identities(seen), self.rng("split"))
        seen = replace(seen, vocabulary=self.pool.vocabulary)
        held_out = self.pool.take(~np.isin(self.identities(self.pool), self.identities(seen)))
        if not len(held_out):
            raise InputError(
                "The split covers every hypothesis, which leaves none to test on. "
                "Give --split the training hypotheses alone."
            )
        return seen, held_out


class CopiesOfKB(OneKB):
    """Items are split on the KB itself, then spread over renamed and shuffled copies of it."""

    has_fixed_kb = False

    @property
    def vocabulary(self) -> tuple[str, ...]:
        return self.room_for_larger(super().vocabulary, len(self.kb.constants))

    def identities(self, data: Dataset) -> Hashes:
        """Under random names, `cat -> animal` is `dog -> animal` where the two are siblings."""
        return item_shapes(data)

    def present(self, data: Dataset, purpose: str, *, for_training: bool = False) -> Dataset:
        rng = self.rng(f"{purpose} copies")
        if for_training:
            size = self.design.examples or DRAWN_FROM_MANY_KBS
            data = data.take(_balanced_draw(data.valid, size, rng))
        per_copy = max(_LEAST_ITEMS_PER_COPY, len(data) * len(self.kb) // _MOST_COPIED_PREMISES)
        return copies(data, per_copy, rng)


def _balanced_draw(valid: Bools, size: int, rng: np.random.Generator) -> Ints:
    """As many valid items as invalid ones, each used as evenly as possible."""
    sides = [side for side in (np.flatnonzero(valid), np.flatnonzero(~valid)) if len(side)]
    return np.concatenate([np.resize(rng.permutation(s), size // len(sides)) for s in sides])


class FreshKBs(Source):
    """A few items from each of many generated KBs of one size."""

    def __init__(
        self, logic: Logic, recipe: Recipe, design: Design, seed: int, kb_seed: int = 0
    ) -> None:
        super().__init__(logic, design, seed)
        self.recipe, self.kb_seed = recipe, kb_seed
        self.per_length = design.per_length or FRESH_PER_LENGTH
        self.shapes = (recipe.shape,)

    def rng(self, purpose: str) -> np.random.Generator:
        """KBs that differ only in their own seed count as separate runs, so their data must."""
        return super().rng(f"{purpose} of KB {self.kb_seed}" if self.kb_seed else purpose)

    @cached_property
    def pool(self) -> Dataset:
        first = generated_kb(self.recipe, self.rng("size"), self.logic.name)
        vocabulary = self.room_for_larger((), len(first.constants))
        size = round((self.design.examples or DRAWN_FROM_MANY_KBS) / TRAINING_SHARE)
        return fresh_items(self.logic, self.recipe, vocabulary, 1, size, self.rng("pool"))


def kb_identities(data: Dataset) -> Hashes:
    """For each item, a number that is equal for KBs with the same premises in any order."""
    return replace(data, hypotheses=np.zeros_like(data.hypotheses)).item_hashes


class BenchmarkItems(Source):
    """Each KB is set aside for learning or for testing once, whatever a test holds out."""

    def __init__(self, items: Dataset, design: Design, seed: int) -> None:
        super().__init__(get_logic(items.logic), design, seed)
        self.items = items

    @cached_property
    def pool(self) -> Dataset:
        pool = distinct(self.items, self.items.item_hashes, self.rng("pool"))
        return replace(pool, vocabulary=names_of(pool.kb_of(0), self.design.names, self.seed))

    def scaled(self, scale: int) -> list[Target]:
        """None, since only the benchmark's own generator could make more KBs like its own."""
        return []

    @property
    def initial_split(self) -> tuple[Dataset, Dataset]:
        seen = self._is_for_learning(self.pool)
        return self.pool.take(seen), self.pool.take(~seen)

    def trained_invalid(self, purpose: str) -> Bools:
        return ~self.pool.valid & self._is_for_learning(self.pool)

    def test_set(self, data: Dataset, purpose: str) -> Dataset:
        return super().test_set(data.take(~self._is_for_learning(data)), purpose)

    def hold_out_validation(
        self, data: Dataset, purpose: str, seen: Bools | None = None, protected: Bools | None = None
    ) -> tuple[Dataset, Dataset]:
        data = data.take(self._is_for_learning(data) & (True if seen is None else seen))
        held = np.isin(kb_identities(data), self._kbs(data, VALIDATION_SHARE, purpose))
        return data.take(~held), data.take(held)

    def _is_for_learning(self, data: Dataset) -> Bools:
        return np.isin(kb_identities(data), self._kbs_for_learning)

    @cached_property
    def _kbs_for_learning(self) -> Hashes:
        return self._kbs(self.pool, 0 if self.design.is_zero_shot else TRAINING_SHARE, "split")

    def _kbs(self, data: Dataset, share: float, purpose: str) -> Hashes:
        """A random share of the KBs, stratified by the deepest proof that is asked of each."""
        kbs, owners = np.unique(kb_identities(data), return_inverse=True)
        strata = np.zeros(len(kbs), np.int64)
        np.maximum.at(strata, owners, data.strata)
        return kbs[choose_share(strata, share, self.rng(f"{purpose} KBs"))]


class GivenSets(Source):
    """Its control has a condition for each given test set."""

    has_own_split = True

    def __init__(self, train: Any, tests: Mapping[str, Any], design: Design, seed: int) -> None:
        super().__init__(get_logic(getattr(train, "logic", DEFAULT_LOGIC)), design, seed)
        self._train, self._tests = _labelled(train, tests, self.logic, ())

    @cached_property
    def pool(self) -> Dataset:
        return reduce(Dataset.__add__, self._tests.values(), self._train)

    @cached_property
    def initial(self) -> Trial:
        return _trial(self, self._train, self._tests)


def own_trials(split: Callable[[Examples, int], Any], source: Source) -> Iterator[Trial]:
    """A user's own test, which makes a training set and test sets of the items and the seed."""
    made = split(source.pool.examples(), source.seed)
    if not isinstance(made, tuple) or len(made) != 2:
        raise InputError(
            f"It returned a {type(made).__name__}. Return (train, test), where test is Examples "
            "or a dict from names to Examples."
        )
    train, tests = _labelled(*made, source.logic, source.pool.vocabulary)
    known = source.pool.item_hashes
    if all(np.isin(data.item_hashes, known).all() for data in (train, *tests.values())):
        # The source then adds what it adds in every test: twins, or renamed copies.
        conditions = (Condition(name, source.test_set(data, name)) for name, data in tests.items())
        yield source.trial(*source.hold_out_validation(train, "own"), "own", *conditions)
    else:
        yield _trial(source, train, tests)


def _labelled(
    train: Any, tests: Any, logic: Logic, vocabulary: tuple[str, ...]
) -> tuple[Dataset, dict[str, Dataset]]:
    """The sets, proved again and under one vocabulary. They are refused if they overlap."""
    named = tests if isinstance(tests, Mapping) else {"held-out": tests}
    if not named:
        raise InputError("There is no test set. Give at least one.")
    for name, data in [("training", train), *named.items()]:
        if not isinstance(data, Examples) or not len(data) or data.logic != logic.name:
            raise InputError(
                f"The set {excerpt(str(name))} must be Examples of the {logic.name} logic, with at "
                f"least one item, and is {excerpt(repr(data))}."
            )
        vocabulary = tuple(dict.fromkeys(vocabulary + data.vocabulary))
    seen = Dataset.proved(train).under(vocabulary)
    held_out = {str(name): Dataset.proved(data).under(vocabulary) for name, data in named.items()}
    for name, data in held_out.items():
        # Where training has one twin of a pair, the other's label follows.
        has_twins = (np.append(data.pair, seen.pair) != NO_PAIR).any()
        same_kb = np.isin(data.kb_hashes, seen.kb_hashes)[data.kb_index] & has_twins
        if repeats := int((np.isin(data.item_hashes, seen.item_hashes) | same_kb).sum()):
            raise InputError(
                f"{repeats:,} items of the test set {excerpt(name)} are in the training set, or "
                "their twins are. Leave them out of one of the two."
            )
    return seen, held_out


def _trial(source: Source, seen: Dataset, tests: Mapping[str, Dataset]) -> Trial:
    """The validation set takes whole KBs, where there are enough of them."""
    if len(seen.kbs) * VALIDATION_SHARE < 1:
        train, validation = source.hold_out_validation(seen, "given")
    else:
        kbs = np.zeros(len(seen.kbs), bool)
        held = choose_share(kbs, VALIDATION_SHARE, source.rng("given"))[seen.kb_index]
        train, validation = seen.take(~held), seen.take(held)
    return Trial(train, validation, tuple(Condition(name, data) for name, data in tests.items()))

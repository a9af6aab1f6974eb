"""Tests that a user supplies: a function that splits the items, or given sets."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, reduce
from typing import Any

import numpy as np

from sorites.base.errors import InputError, excerpt
from sorites.data.dataset import Dataset
from sorites.data.questions import Examples
from sorites.data.splits import choose_share
from sorites.logic.interface import Logic
from sorites.suite.source import VALIDATION_SHARE, Design, Source
from sorites.suite.trial import Condition, Skip, Trial

Split = Callable[[Examples, int], Any]
"""From the study's items and its seed, to a training set and one or more test sets."""

_HELD_OUT = "held-out"


def own_trials(split: Split, source: Source) -> Iterator[Trial | Skip]:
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


class GivenSets(Source):
    """Its control has a condition for each given test set."""

    has_own_split = True

    def __init__(
        self,
        logic: Logic,
        train: Examples,
        tests: Mapping[str, Examples],
        design: Design,
        seed: int,
    ) -> None:
        super().__init__(logic, design, seed)
        self._train, self._tests = _labelled(train, tests, logic, ())

    @cached_property
    def pool(self) -> Dataset:
        return reduce(Dataset.__add__, self._tests.values(), self._train)

    @cached_property
    def initial(self) -> Trial:
        return _trial(self, self._train, self._tests)


def _labelled(
    train: Any, tests: Any, logic: Logic, vocabulary: tuple[str, ...]
) -> tuple[Dataset, dict[str, Dataset]]:
    """The sets, proved again and under one vocabulary. They are refused if they overlap."""
    named = tests if isinstance(tests, Mapping) else {_HELD_OUT: tests}
    sets = [("training", train), *((str(name), data) for name, data in named.items())]
    if not named:
        raise InputError("There is no test set. Give at least one.")
    for name, data in sets:
        if not isinstance(data, Examples) or not len(data) or data.logic != logic.name:
            raise InputError(
                f"The set {excerpt(name)} must be Examples of the {logic.name} logic, with at "
                f"least one item, and is {excerpt(repr(data))}."
            )
        vocabulary = tuple(dict.fromkeys(vocabulary + data.vocabulary))
    seen, *held_out = (Dataset.proved(data).under(vocabulary) for _, data in sets)
    for (name, _), data in zip(sets[1:], held_out, strict=True):
        # Where training has one twin of a pair, the other's label follows.
        twins = ~data.valid & (data.lengths > 0)
        has_twins = twins.any() or seen.lengths[~seen.valid].any()
        same_kb = np.isin(data.kb_hashes, seen.kb_hashes)[data.kb_index] & has_twins
        if repeats := int((np.isin(data.item_hashes, seen.item_hashes) | same_kb).sum()):
            raise InputError(
                f"{repeats:,} items of the test set {excerpt(name)} are in the training set, or "
                "their twins are. Leave them out of one of the two."
            )
    return seen, dict(zip((name for name, _ in sets[1:]), held_out, strict=True))


def _trial(source: Source, seen: Dataset, tests: Mapping[str, Dataset]) -> Trial:
    """The validation set takes whole KBs, where there are enough of them."""
    if len(seen.kbs) * VALIDATION_SHARE < 1:
        train, validation = source.hold_out_validation(seen, "given")
    else:
        kbs = np.zeros(len(seen.kbs), bool)
        held = choose_share(kbs, VALIDATION_SHARE, source.stream("given"))[seen.kb_index]
        train, validation = seen.take(~held), seen.take(held)
    return Trial(train, validation, tuple(Condition(name, data) for name, data in tests.items()))

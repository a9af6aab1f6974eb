"""Twins: two hypotheses that look the same at any radius, of which exactly one follows.

This module holds their settings and sizes. `skeletons`, `drafts` and `datalog_drafts` draw them.
"""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from math import isqrt
from typing import Any, Self, get_args

import numpy as np

from sorites.base.arrays import Ints, Ragged
from sorites.base.declaring import whole
from sorites.base.errors import InputError, excerpt, unknown_choice
from sorites.families.family import MOST_LENGTH, SPLITS, Family, Split, kernels, key_of, paired
from sorites.logic.datalog.syntax import MOST_ARGUMENTS, MOST_CONDITIONS
from sorites.logic.interface import Problems
from sorites.logic.syntax import NO_NAME
from sorites.settings import Order, TwinDials

ORDERS: tuple[Order, ...] = get_args(Order)
USUAL_DIALS: dict[str, dict[str, int | str]] = {
    "horn": {"conditions": 2},
    "datalog": {"arity": 2, "negation": "true"},
}
"""For each logic of rules, its own dials' defaults, but for those that depend on the length."""
SHORTEST_DISTRACTOR = 4
SHORT = 3
"""Up to this length, small models are asked, so Datalog twins keep their KBs small."""
PREDICATE_NAMES = 56
"""As many as the rules of a pair in Datalog may take."""
_LEAST_CONDITIONS = 2  # Rules of one condition are implications.
_LEAST_ARITY = 2
_DATALOG_CONSTANTS = 1_600
_MOST_PREMISES = 2_000_000


@dataclass(frozen=True, kw_only=True)
class Twins(TwinDials, Family):
    logics = ("implication", "horn", "datalog")

    length: Any = (1,)
    premises: int | None = None
    """Add distractors until every KB has this many premises."""

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Self:
        """Checked by hand, so that a training loop need not wait for pydantic."""
        return cls(**settings)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.conditions is not None and self.logic not in USUAL_DIALS:
            raise InputError("An implication has one condition. Leave out conditions, or use horn.")
        for name in ("arity", "negation"):
            if getattr(self, name) is not None and not self._is_datalog:
                raise InputError(
                    f"The {self.logic} logic has no {name}. Leave out {name}, or use datalog."
                )
        if self.negation is not None and not isinstance(self.negation, bool):
            raise InputError(f"negation must be true or false, not {excerpt(repr(self.negation))}.")
        for name, least, most in (
            ("forks", 0, MOST_LENGTH),
            ("distractors", 0, _MOST_PREMISES),
            ("premises", 0, _MOST_PREMISES),
            ("conditions", _LEAST_CONDITIONS, self._most_conditions),
            ("arity", _LEAST_ARITY, MOST_ARGUMENTS),
        ):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, whole(name, getattr(self, name), least, most))
        if self.order not in ORDERS:
            raise unknown_choice("order", str(self.order), ORDERS)

    @property
    def dials(self) -> dict[str, int | str]:
        return {n: str(v).lower() if type(v) is bool else v for n, v in self.settings.items()}

    @property
    def key(self) -> dict[str, Any]:
        values = {each.name: getattr(self, each.name) for each in fields(Twins)}
        return {name: v for name, v in values.items() if v is not None and name != "logic"}

    @property
    def has_converses(self) -> bool:
        return True

    @property
    def usual_constants(self) -> int:
        return _DATALOG_CONSTANTS if self._is_datalog else super().usual_constants

    def forks_at(self, length: int) -> int:
        usual = _usual_forks(length) + self._has_more_forks(length)
        return usual if self.forks is None else min(self.forks, length)

    def most_premises(self, length: int) -> int:
        room, conditions = self._room(length), self._conditions_at(length)
        spare_facts = max(conditions - _LEAST_CONDITIONS, 0)
        size = self.distractors + (room * conditions if self._is_datalog else room + spare_facts)
        if size > (most := _MOST_PREMISES if self.premises is None else self.premises):
            fix = "raise premises" if size <= _MOST_PREMISES else "shorten the proof"
            raise InputError(
                f"Twins of length {length:,} with these dials need up to {size:,} premises, but a "
                f"KB may have only {most:,}. Ask for fewer forks or distractors, or {fix}."
            )
        return self.premises or size

    def most_names(self, length: int) -> int:
        """Each premise brings at most one name, and each chain of distractors one more."""
        size, distractors = self.most_premises(length), self.premises or self.distractors
        chains = -(-distractors // max(length, SHORTEST_DISTRACTOR))
        if self._is_datalog:  # where a quarter more entities leaves room for the near misses
            size = PREDICATE_NAMES + self._room(length) * 5 // 4 + distractors
        return size + chains

    def harder(self) -> Mapping[str, Mapping[str, Self]]:
        roomy = functools.partial(replace, self, premises=None, constants=None)
        # A proof has at most one fork for each step, so the short ones would stay as they are.
        lengths = [length for length in self.length if length > self.forks_at(length)]
        forks = max(2 * self.forks_at(max(lengths, default=1)), 2)
        more = self.distractors + self.largest_kb
        size = self.premises and self.premises + self.largest_kb
        found: dict[str, dict[str, Self]] = {
            "forks": {f"{forks}-forks": roomy(length=lengths, forks=forks)} if lengths else {},
            "distractors": {f"{more}-distractors": roomy(distractors=more, premises=size)},
            "order": {o: replace(self, order=o) for o in ORDERS if o != self.order},
        }
        if trained := self._conditions_at(max(self.length)):
            wider = min(2 * trained, self._most_conditions)
            conditions = {f"{wider}-conditions": roomy(conditions=wider)}
            found["wider"] = conditions if wider > trained else {}
        return found

    def longer(self, scale: int) -> Self:
        return replace(super().longer(scale), premises=self.premises and scale * self.premises)

    def at_one_size(self) -> Self:
        return Family.at_one_size(replace(self, premises=self.largest_kb))

    def problems(self, indices: Ints, seed: int, split: Split, converses: float) -> Problems:
        is_horn = self.logic == "horn"
        is_ordered = self.order != "shuffled"
        asked = self.table, np.uint64(key_of(seed, split)), indices, SPLITS.index(split), converses
        if self._is_datalog:
            dials = self.arity or _LEAST_ARITY, int(self.negation is not False), self.forks is None
            batch = kernels("datalog_drafts").pairs(*asked, dials)
        else:
            draw = kernels().horn_pairs if is_horn else kernels().implication_pairs
            batch = draw(*asked, is_ordered)
        size = batch.offsets[-1]
        kbs, hypotheses = Ragged(batch.offsets, batch.rows[:size]), batch.hypotheses
        if is_ordered:
            levels = batch.levels[:size] * (1 if self.order == "forward" else -1)
            kbs = Ragged(kbs.offsets, kbs.values[np.lexsort((levels, kbs.owners))])
        if is_horn:
            return paired(Ragged(kbs.offsets, self._widened(kbs.values)), self._widened(hypotheses))
        return paired(kbs, hypotheses)

    @functools.cached_property
    def table(self) -> Ints:
        """The settings for the compiled code, with a row for each length."""
        return np.array([self._row(length) for length in self.length])

    def _row(self, length: int) -> tuple[int, ...]:
        depths = _usual_forks(length) + 2 * self._has_more_forks(length)
        skeleton = length, self.forks_at(length), depths, self._room(length)
        sizes = self.distractors, self.premises or 0, self.most_premises(length)
        return *skeleton, *sizes, self.names_at(length), self._conditions_at(length)

    @property
    def _is_datalog(self) -> bool:
        return self.logic == "datalog"

    @property
    def _most_conditions(self) -> int:
        return MOST_CONDITIONS if self._is_datalog else self.syntax.slots - 1

    def _conditions_at(self, length: int) -> int:
        """Of the longest rule, or 0 in a logic that has none."""
        if self.logic not in USUAL_DIALS:
            return 0
        return self.conditions or _LEAST_CONDITIONS + (self._is_datalog and length > SHORT)

    def _room(self, length: int) -> int:
        """The most premises that a proof and its dead ends may take. Most take fewer."""
        more = max(self.forks_at(length) - _usual_forks(length), self._has_more_forks(length))
        return 12 * max(length, 4) + 24 * more

    def _has_more_forks(self, length: int) -> bool:
        """And deeper ones. Otherwise a walk would find a sixth of Datalog's proofs of 10 steps."""
        return self._is_datalog and length >= 8

    def _widened(self, rows: Ints) -> Ints:
        wide = np.full((len(rows), self.syntax.width), NO_NAME, np.int32)
        wide[:, : rows.shape[1] - 1], wide[:, -1] = rows[:, :-1], rows[:, -1]
        return wide


def _usual_forks(length: int) -> int:
    """The length to the power of 3/4. Deep dead ends take the premises that more would need."""
    return isqrt(isqrt(length**3))

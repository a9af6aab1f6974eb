"""What a logic supplies beside its syntax, so that no other code need know which one it has.

Its `KnowledgeBase` proves and checks one hypothesis, and that is all that it must do. Its `Logic`
does the same in bulk, and has the optional operations that some tests need.

Many KBs are one `Ragged` of rows. A proof or an answer is a list of positions in its KB, or in a
logic of derivations a list of rows.
"""

import functools
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple

import numpy as np

from sorites.base.arrays import Bools, Ints, Ragged
from sorites.base.errors import InputError, excerpt, suggestion
from sorites.logic.syntax import NO_NAME, UNKNOWN, Formula, Row, Syntax, get_syntax, module_of

Arrays = tuple[Ints, Ints, Ints, Ints, int]
"""For a kernel: KB offsets, premises, KB index, hypotheses and a bound on the constants."""


class UnsupportedError(InputError):
    """The logic lacks an optional operation. A test that meets this is skipped."""


class Verdict(StrEnum):
    CORRECT = "correct"
    """Proves the hypothesis with no spare premise, or is empty for an invalid one."""
    REDUNDANT = "redundant"
    """Proves it, with spare premises."""
    INCOMPLETE = "incomplete"
    """Names premises that do not prove a valid hypothesis."""
    MISSED = "missed"
    """Is empty for a valid hypothesis."""
    SPURIOUS = "spurious"
    """Names premises for an invalid hypothesis."""
    INVENTED = "invented"
    """Cites a premise that is not in the knowledge base."""
    UNREADABLE = "unreadable"
    """A reply in words that holds no answer."""
    TRUNCATED = "truncated"
    """A reply in words that was cut off."""
    FAILED = "failed"
    """No reply came. Left out of accuracy."""

    @property
    def code(self) -> int:
        """The verdict's number in arrays."""
        return list(Verdict).index(self)


class WrongStep(StrEnum):
    """What is wrong with the first wrong step of a wrong answer."""

    WRONG_BRANCH = "wrong branch"
    """The premise is on no proof of the hypothesis, or the answer proves it without that one."""
    SKIPPED_STEP = "skipped step"
    """The answer lacks a step that would connect the premise to those before it."""
    READ_BACKWARDS = "read backwards"
    """The premise is followed against its direction, or a reply writes the reverse of one."""
    INVENTED_PREMISE = "invented premise"
    """The premise is not in the knowledge base."""
    REPEAT = "repeat"
    """The premise was already cited, or its conclusion was already derived."""
    EARLY_STOP = "early stop"
    """Every step follows, but the answer ends before the proof does."""
    WRONG_SIGN = "wrong sign"
    """The step would follow if negation were ignored."""
    SWAPPED_ARGUMENTS = "swapped arguments"
    """The step would follow if the order of arguments were ignored."""
    UNMET_CONDITION = "unmet condition"
    """No rule gives the step, even if negation or the order of arguments is ignored."""


REVERSED = -2
"""In an answer's written order, the position of a formula that is the reverse of a premise."""


class Inference(NamedTuple):
    """One step of a derivation. A condition that no earlier step concludes is a fact."""

    conclusion: Formula
    rule: Formula
    position: int
    """Of the rule in the KB. A hypothesis that is a fact is its own rule, with no conditions."""
    conditions: tuple[Formula, ...]
    """Those of the rule, in its order, with entities in place of the variables."""


@dataclass(frozen=True)
class Proof:
    """A shortest proof: its premises in proof order, and their positions in the KB."""

    premises: tuple[Formula, ...]
    positions: tuple[int, ...]
    type: str = ""
    """The type of inference, in a logic that has several."""
    steps: tuple[str, ...] = ()
    """The argument in words, in a logic where the premises alone do not show it."""
    derived: tuple[Formula, ...] = ()
    """The derived formulas in order, in a logic whose answers are derivations."""
    inferences: tuple[Inference, ...] = ()
    """For each derived formula, its rule and its conditions."""
    length: int = field(kw_only=True)
    """As the logic measures it: the premises of a chain, or the depth of the shallowest proof."""


@dataclass(frozen=True)
class Stats:
    """Counts of a KB. Those of hypotheses are estimates where `exact` is false."""

    constants: int
    premises: int
    valid: int
    invalid: int
    lengths: dict[int, int]
    """From the length of the shortest proof to the number of valid hypotheses."""
    several_proofs: int | None
    """Valid hypotheses with more than one proof; None where that is too costly to tell."""
    cyclic: bool
    exact: bool
    types: dict[str, int] = field(default_factory=dict)
    """From a type of inference to the number of valid hypotheses, in a logic that has several."""


class KnowledgeBase(ABC):
    """A sequence of premises over named constants. Get one from `sorites.load` or `parse`."""

    logic: ClassVar[str]
    """The name of its logic."""
    _nouns = ("constant", "constant")  # for the first name of a hypothesis, and for the others

    def __init__(
        self,
        constants: Sequence[str],
        rows: Ints,
        labels: Mapping[str, str] = MappingProxyType({}),
        notices: Iterable[str] = (),
    ) -> None:
        self.constants = constants
        """The names. A constant's number is its position here."""
        self.rows: Ints = np.ascontiguousarray(rows, dtype=np.int32)
        """A row for each premise: the numbers of its constants, then any kind."""
        self.labels = labels
        """From a name to the text to show for it, where the source gave one."""
        self.notices = tuple(notices)
        """What a reader should know of how the source was read."""

    @abstractmethod
    def prove(self, hypothesis: str | Formula) -> Proof | None:
        """A shortest proof of the hypothesis, or None if it is invalid."""

    @abstractmethod
    def verdict(self, goal: Row, answer: Ints) -> Verdict:
        """The logic's checker, which shares no code with its prover.

        The answer is ascending positions in the KB, or else a derivation's rows over its names.
        """

    def require_consistent(self) -> None:  # noqa: B027
        """Raise InputError if the premises contradict each other, which may take a proof."""

    def stats(self) -> Stats:
        """Count the hypotheses by validity and length."""
        raise UnsupportedError(f"The {self.logic} logic cannot count its hypotheses.")

    def check(self, hypothesis: str | Formula, premises: Iterable[str | Formula]) -> Verdict:
        """Grade `premises` as an answer to the hypothesis. No premises means "no proof".

        In a logic whose answers are derivations, give the derived formulas in order instead.
        """
        goal, syntax = self._goal(hypothesis), self.syntax
        listed = [premises] if isinstance(premises, str) else premises
        rows = [syntax.row(syntax.parse(str(premise)), self._find) for premise in listed]
        return self.grade(goal, rows if syntax.has_derivations else self.positions(rows))

    def grade(self, goal: Row, answer: Ints | Sequence[Any]) -> Verdict:
        """As `check`, for positions or rows. Every reply and every reward is graded here."""
        if self.syntax.has_derivations:
            given = np.array(answer, np.int32).reshape(-1, self.syntax.width)
            is_invented = UNKNOWN in self.syntax.names(given)
        else:
            given = np.array(sorted(set(answer)), np.int32)
            is_invented = len(given) > 0 and (given[0] < 0 or given[-1] >= len(self))
        return Verdict.INVENTED if is_invented else self.verdict(goal, given)

    def refutes(self, goal: Row, reached: Ints) -> bool:
        """Whether the goal is false, and every premise true, when just these names hold.

        So they include the facts and the goal's conditions, and no rule leads out of them. In a
        logic of derivations they are rows, and the facts may go unsaid.
        """
        if self.syntax.proof_kind != "rules":
            raise UnsupportedError(f"The {self.logic} logic has no refutations.")
        holds = np.zeros(len(self.constants) + 1, bool)
        holds[reached] = holds[NO_NAME] = True  # an empty slot asks for nothing
        names = holds[self.syntax.names(np.vstack([self.rows, goal]))]
        is_false = names[:, :-1].all(axis=1) & ~names[:, -1]
        return bool(is_false[-1] and not is_false[:-1].any())

    def positions(self, rows: Sequence[Row]) -> list[int]:
        """Where each formula is among the premises, or -1."""
        return [self._positions.get(key, -1) for key in self._keys(np.array(rows, np.int32))]

    def formula(self, row: Ints | Sequence[int]) -> Formula:
        """The formula that a row of numbers stands for."""
        return self.syntax.formula(self.syntax.statement(list(row), self.constants.__getitem__))

    def hypothesis_row(self, hypothesis: str | Formula) -> Ints:
        """The row of numbers that stands for a hypothesis."""
        return np.array(self._goal(hypothesis), np.int32)

    @property
    def syntax(self) -> Syntax:
        return get_syntax(self.logic)

    @cached_property
    def premises(self) -> tuple[Formula, ...]:
        statements = (
            self.syntax.statement(r, self.constants.__getitem__) for r in self.rows.tolist()
        )
        return tuple(map(self.syntax.premise, statements))

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Formula]:
        return iter(self.premises)

    def __repr__(self) -> str:
        return f"<knowledge base: {len(self.constants):,} constants, {len(self):,} premises>"

    def _goal(self, hypothesis: str | Formula) -> Row:
        parts = self.syntax.parse(str(hypothesis))
        row = self.syntax.row(parts, lambda name: self._number(name, self._nouns[name != parts[0]]))
        # On the constants' own names, since two nicknames may mean one of them.
        self.syntax.require_hypothesis(self.syntax.statement(row, self.constants.__getitem__))
        return row

    def _keys(self, rows: Ints) -> list[Any]:
        whole = np.dtype((np.void, rows.itemsize * self.syntax.width))
        return self.syntax.canonical(rows).ravel().view(whole).tolist()

    @cached_property
    def _positions(self) -> dict[bytes, int]:
        return {key: position for position, key in enumerate(self._keys(self.rows))}

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.constants)}

    @cached_property
    def _nicknames(self) -> dict[str, list[str]]:
        names_of: dict[str, list[str]] = {}
        for name in self.constants:
            for nickname in filter(None, {self.labels.get(name), short_name(name)}):
                names_of.setdefault(nickname, []).append(name)
        return names_of

    def _find(self, name: str) -> int:
        """The constant with this name, or else with this label or short name; or `UNKNOWN`."""
        names = [name] if name in self._numbers else self._nicknames.get(name, [])
        if len(names) > 1:
            raise InputError(
                f"{excerpt(name)} could mean any of {len(names)} constants, such as "
                f"{excerpt(names[0])} and {excerpt(names[1])}. Give the full name."
            )
        return self._numbers[names[0]] if names else UNKNOWN

    def _number(self, name: str, noun: str) -> int:
        if (number := self._find(name)) == UNKNOWN:
            hint = suggestion(name, self._nicknames) or suggestion(name, self.constants)
            hint = hint or f" Its names look like {excerpt(self.constants[0])}."
            raise InputError(f"The knowledge base has no {noun} {excerpt(name)}.{hint}")
        return number


@dataclass(frozen=True, eq=False)
class Problems:
    """Hypothesis `i` is asked of the KB `kbs[kb_index[i]]`."""

    kbs: Ragged
    kb_index: Ints
    hypotheses: Ints

    @classmethod
    def about(cls, rows: Ints, hypotheses: Ints) -> "Problems":
        """Hypotheses that are all asked of one KB."""
        kbs = Ragged(np.array([0, len(rows)], dtype=np.int64), rows)
        return cls(kbs, np.zeros(len(hypotheses), np.int32), hypotheses.astype(np.int32))

    def arrays(self) -> Arrays:
        premises, kb_index, hypotheses = (
            array if array.dtype == np.int32 and array.flags.carray else array.astype(np.int32, "C")
            for array in (self.kbs.values, self.kb_index, self.hypotheses)
        )
        constants = 1 + int(max(premises.max(initial=0), hypotheses.max(initial=0)))
        return self.kbs.offsets, premises, kb_index, hypotheses, constants

    def grouped(self) -> Ints:
        """An order that brings together the hypotheses with one KB and one first constant."""
        firsts = self.hypotheses[:, 0].astype(np.int64) - NO_NAME
        keys = self.kb_index.astype(np.int64) * (firsts.max(initial=0) + 1) + firsts
        # NumPy sorts keys of up to 16 bits by radix, which is several times as fast.
        return keys.astype(np.min_scalar_type(keys.max(initial=0))).argsort(kind="stable")


@dataclass(frozen=True, eq=False)
class Labels:
    valid: Bools
    lengths: Ints
    """Of the shortest proof; 0 for an invalid hypothesis. In some logics a valid one has 0 too."""
    proofs: Ragged
    """One shortest proof for each hypothesis, in proof order."""
    types: Ints | None = None
    """Positions in `Logic.types`; 0 for an invalid hypothesis. None in a logic with no types."""


@dataclass(frozen=True, eq=False)
class Grades:
    verdicts: Ints
    """`Verdict.code` of each answer."""
    hamming: Ints
    """The distance to the nearest correct answer; an upper bound in a KB with cycles."""


class WrongSteps(NamedTuple):
    """The first wrong step of each answer. Both are -1 where none is named."""

    kinds: Ints
    """Positions in `WrongStep`."""
    places: Ints
    """Among the answer's steps, from 0. An early stop is at the step that is missing."""

    @classmethod
    def none(cls, answers: int) -> "WrongSteps":
        return cls(np.full(answers, -1, np.int32), np.full(answers, -1, np.int32))


class Joints(NamedTuple):
    """Every place where a premise of a proof supplies another, as positions in the item's KB."""

    item: Ints
    supplier: Ints
    consumer: Ints


class Subproofs(NamedTuple):
    """Every part of a proof that is a proof itself, whole proofs included, as runs of `steps`."""

    start: Ints
    size: Ints
    steps: Ints
    """Positions in the values of the proofs."""


@dataclass(frozen=True)
class Recipe:
    """What to generate. A size left out is chosen to suit the others."""

    shape: str = "layered"
    constants: int | None = None
    premises: int | None = None
    depth: int | None = None


class Logic:
    """Every method is optional. `label` and `grade` fall back on the KB, one item at a time."""

    name: str
    types: tuple[str, ...] = ("",)
    """The names of its types of inference, after the empty one."""
    shapes: tuple[str, ...] = ()
    """The shapes that can be generated with any number of premises, the usual one first."""
    small = Recipe()
    """KBs that a Transformer can learn to read in minutes of one core."""
    rests_on_facts = False
    """Whether every proof goes back to facts of the KB. Then no hypothesis asks for the upper part
    of a proof alone, so the second of the `halves` is asked `assuming` the first."""
    lists_hypotheses = True
    """Whether a small KB has few enough `hypotheses` to ask them all. If not, tests `sample`."""

    @property
    def syntax(self) -> Syntax:
        return get_syntax(self.name)

    def kb(self, constants: Sequence[str], rows: Ints) -> KnowledgeBase:
        return kb_class(self.name)(constants, rows)

    def label(self, problems: Problems) -> Labels:
        """Prove each hypothesis."""
        found: list[Sequence[Any]] = []
        lengths = np.zeros(len(problems.hypotheses), np.int32)
        for item, (kb, goal) in enumerate(self._each(problems)):
            proof = kb.prove(kb.formula(goal)) or Proof((), (), length=0)
            lengths[item] = proof.length
            found.append(list(map(kb.hypothesis_row, proof.derived)) or proof.positions)
        proofs = self.syntax.answers(found)
        return Labels(proofs.sizes > 0, lengths, proofs)

    def grade(self, problems: Problems, answers: Ragged) -> Grades:
        """Verify each answer. No verdict may rest on the prover or on a stored proof."""
        verdicts, distances = np.zeros((2, len(answers)), np.int32)
        items = zip(self._each(problems), answers, self.label(problems).proofs, strict=True)
        for item, ((kb, goal), answer, proof) in enumerate(items):
            verdicts[item] = kb.grade(goal, answer).code
            distances[item] = len({a.tobytes() for a in answer} ^ {p.tobytes() for p in proof})
        return Grades(verdicts, distances * (verdicts != Verdict.CORRECT.code))

    def wrong_steps(self, problems: Problems, written: Ragged, items: Ints) -> WrongSteps:
        """Of these items, whose answers are wrong and are given in their written order."""
        return WrongSteps.none(len(written))

    def hypotheses(self, rows: Ints) -> Ints:
        """Every hypothesis over the constants that the premises mention."""
        raise self._cannot("list its hypotheses")

    def sample(
        self,
        rows: Ints,
        per_length: int,
        invalid: int | None,
        hard: bool,
        rng: np.random.Generator,
        lengths: Sequence[int] | None = None,
    ) -> tuple[Ints, Labels]:
        """Distinct hypotheses with their labels. A logic with large KBs must not list them all.

        Up to `per_length` valid ones of each length, and up to `invalid` others (None: as many
        as there are valid ones). `hard` makes those resemble the valid ones, where the logic
        can. `lengths` keeps the valid ones to those lengths.
        """
        goals = rng.permutation(self.hypotheses(rows))
        labels = self.label(Problems.about(rows, goals))
        wanted = np.unique(labels.lengths) if lengths is None else lengths
        valid = [goals[labels.valid & (labels.lengths == n)][:per_length] for n in wanted]
        count = sum(map(len, valid)) if invalid is None else invalid
        drawn = np.vstack([*valid, goals[~labels.valid][:count]])
        return drawn, self.label(Problems.about(rows, drawn))

    def sample_few(
        self, rows: Ints, per_length: int, rng: np.random.Generator
    ) -> tuple[Ints, Labels]:
        """A balanced, hard sample of one of many small KBs. It may leave out a length."""
        return self.sample(rows, per_length, None, True, rng)

    def generate(self, recipe: Recipe, rng: np.random.Generator) -> Ints:
        """The premises of a new KB, with constants and premises in shuffled order."""
        raise self._cannot("generate KBs")

    def cut(self, rows: Ints, constants: int, size: int, rng: np.random.Generator) -> Ints:
        """The positions of premises over at most `size` constants that keep the deep proofs."""
        raise UnsupportedError(f"A {self.name} KB cannot be cut. Use a smaller one.")

    def has_one_proof(self, problems: Problems, proofs: Ragged) -> Bools:
        """Whether each hypothesis is valid and has no proof but the given one."""
        raise self._cannot("tell whether a proof is the only one")

    def joints(self, problems: Problems, proofs: Ragged) -> Joints:
        raise self._cannot("tell which premise supplies which")

    def subproofs(self, problems: Problems, proofs: Ragged) -> Subproofs:
        raise self._cannot("list the parts of a proof")

    def halves(self, premises: Ints, hypothesis: Ints, rng: np.random.Generator) -> Ints | None:
        """Two hypotheses whose proofs together are `premises`, or None if there are none."""
        raise self._cannot("cut a proof in two")

    def assuming(self, rows: Ints, proof: Ints, lemma: Ints) -> Ints:
        """The KB with `lemma` stated in place of the premise of `proof` that concludes it."""
        raise self._cannot("assume a lemma")

    def rewire(
        self, rows: Ints, hypothesis: Ints, proof: Ints, rng: np.random.Generator
    ) -> Ints | None:
        """The KB with one premise replaced so that the hypothesis changes validity, or None."""
        raise self._cannot("rewire a KB")

    def depths(self, rows: Ints, constants: int) -> Ints:
        """Each constant's level in the hierarchy, if the logic has one."""
        return np.zeros(constants, np.int32)

    def _cannot(self, operation: str) -> UnsupportedError:
        return UnsupportedError(f"The {self.name} logic cannot {operation}.")

    def _each(self, problems: Problems) -> Iterator[tuple[KnowledgeBase, Row]]:
        names = [f"c{number}" for number in range(problems.arrays()[-1])]
        kb_at = functools.lru_cache(1)(lambda number: self.kb(names, problems.kbs[number]))
        kbs, goals = problems.kb_index.tolist(), problems.hypotheses.tolist()
        return zip(map(kb_at, kbs), map(tuple, goals), strict=True)


class ChainLogic(Logic):
    """A logic in which each premise of a proof supplies the next."""

    def joints(self, problems: Problems, proofs: Ragged) -> Joints:
        owners, steps = proofs.owners, proofs.values
        inside = owners[1:] == owners[:-1]
        return Joints(owners[1:][inside], steps[:-1][inside], steps[1:][inside])

    def subproofs(self, problems: Problems, proofs: Ragged) -> Subproofs:
        left = proofs.sizes[proofs.owners] - proofs.ranks
        start = np.repeat(np.arange(len(left)), left)
        size = np.arange(len(start)) - np.repeat(np.cumsum(left) - left, left) + 1
        return Subproofs(start, size, np.arange(len(left)))


@functools.cache
def get_logic(name: str) -> Logic:
    return module_of(name, "logic").LOGIC


@functools.cache
def kb_class(logic: str) -> type[KnowledgeBase]:
    return module_of(logic, "logic").KB


def short_name(name: str) -> str | None:
    """The last part of an IRI."""
    return re.split("[/#]", name.rstrip("/#"))[-1] if "://" in name else None

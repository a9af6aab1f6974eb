"""A family of questions is an endless list of pairs: a KB, a valid hypothesis and an invalid one.

A family only draws a pair. This frame splits, names and shuffles the pairs, adds converses, makes
batches, and has the prover confirm every label and length.
"""

import functools
import pkgutil
import runpy
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields, replace
from itertools import compress, islice
from numbers import Real
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike

from sorites.base.arrays import Bools, Ints, Ragged
from sorites.base.declaring import checked, given, label_of, listed, parse_label, whole
from sorites.base.errors import InputError, excerpt, suggestion, unknown_choice
from sorites.base.seeds import Hashes, rng_for, scramble, sum_by
from sorites.data.dataset import Dataset
from sorites.data.isomorphism import kb_shapes
from sorites.data.names import extended
from sorites.data.questions import Examples, Questions
from sorites.families import DEFAULT_FAMILY, FAMILIES
from sorites.formats.formulas import conjunctions
from sorites.logic.interface import Labels, Problems, get_logic
from sorites.logic.syntax import DEFAULT_LOGIC, Syntax, get_syntax

Split = Literal["train", "validation", "test"]
SPLITS: tuple[Split, ...] = get_args(Split)

MOST_LENGTH = 100_000
MOST_CONSTANTS = 4_000_000
MOST_SEED = 2**64 - 1
USUAL_CONSTANTS = 1_200
"""Enough for twins of 100 steps, so that a long test question brings no name that is new."""
USUAL_CONVERSES = 0.25
"""The share of the invalid training questions that are converses."""
_MOST_SLOTS = 400_000_000
_MOST_DRAWS = 1_000

_names = functools.lru_cache(maxsize=8)(extended)


@dataclass(frozen=True, kw_only=True)
class Family:
    """Subclass it as a frozen dataclass whose fields are its settings, each with a default, and
    write `draw` and `most_premises`."""

    logics: ClassVar[tuple[str, ...]] = (DEFAULT_LOGIC,)
    """Those that it can ask in, the usual one first."""
    splits_by_shape: ClassVar[bool] = True
    """Whether no KB is in two splits even under other names. That takes some fifty shapes of KB at
    each length. Otherwise the splits may differ only in their names."""
    needs_search: ClassVar[bool] = True
    """If not, its proofs have no dead ends. It measures execution, and a walk is no shortcut."""
    reply_tokens: ClassVar[int | None] = None
    """The default `max_tokens` of a served model in reach, where the usual one is far too low."""

    logic: str = DEFAULT_LOGIC
    length: Any = (1,)
    """One number, or several that the pairs take in turn."""
    constants: int | None = None
    """The size of the vocabulary; None for the usual one, or more if the KBs need it."""

    def draw(self, length: int, rng: np.random.Generator) -> tuple[Iterable[str], str, str]:
        """Premises, a hypothesis whose shortest proof has `length` steps, and an invalid one.

        They are formulas as a KB's file has them, with any names and in any order.
        """
        raise InputError(f"The family {self.name} needs a method draw(self, length, rng).")

    def most_premises(self, length: int) -> int:
        """A bound on the size of a KB."""
        raise InputError(f"The family {self.name} needs a method most_premises(self, length).")

    def most_names(self, length: int) -> int:
        """A bound on the constants of a pair."""
        return 2 * self.most_premises(length)

    def shapes(self, asked: Questions) -> Hashes:
        """For each KB, a hash of what must not be in two splits, under any names."""
        return kb_shapes(asked)

    def harder(self) -> Mapping[str, Mapping[str, Self]]:
        """By test (forks, distractors, wider or order) and condition, the family to test on."""
        return {}

    def longer(self, scale: int) -> Self:
        """The family at the lengths beyond its own, up to `scale` times the longest."""
        longest = max(self.length)
        return replace(self, length=range(longest + 1, scale * longest + 1), constants=None)

    def at_one_size(self) -> Self:
        """For a model whose input grows with the names, and that takes KBs of one size only."""
        return replace(self, constants=self.constants or self.least_constants)

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Self:
        """From a user's values."""
        return checked(cls, settings)

    def __post_init__(self) -> None:
        object.__setattr__(self, "length", checked_lengths(self.length, least=1))
        if self.constants is not None:
            size = whole("constants", self.constants, 0, MOST_CONSTANTS)
            object.__setattr__(self, "constants", size)

    @property
    def name(self) -> str:
        path = f"{type(self).__module__}:{type(self).__name__}"
        return next((name for name in FAMILIES if FAMILIES[name] == path), type(self).__name__)

    @property
    def settings(self) -> dict[str, Any]:
        """Its own, which set how hard a pair of a given length is."""
        own = [each.name for each in fields(self)][len(fields(Family)) :]
        return {name: getattr(self, name) for name in own if getattr(self, name) is not None}

    @property
    def dials(self) -> dict[str, int | str]:
        """As a study's folder records them."""
        values = {"family": self.name} | self.settings
        return {name: v if type(v) is int else str(v) for name, v in values.items()}

    @property
    def label(self) -> str:
        """Such as `ladder(width=3)`, with the settings that are not at their default."""
        return label_of(self.name, given(self, (type(self), " ".join(self.settings))))

    @property
    def key(self) -> dict[str, Any]:
        """What decides its questions but for their logic. A sample of them stands for its code."""
        sample = self.pairs(range(16), 0, "train").key
        return self.dials | {"length": self.length, "constants": self.constants, "sample": sample}

    @property
    def syntax(self) -> Syntax:
        return get_syntax(self.logic)

    @property
    def has_converses(self) -> bool:
        return self.syntax.slots == 2

    @property
    def usual_constants(self) -> int:
        return USUAL_CONSTANTS

    @functools.cached_property
    def largest_kb(self) -> int:
        """A bound on its premises."""
        return max(map(self.most_premises, sorted(self.length, reverse=True)))

    @functools.cached_property
    def least_constants(self) -> int:
        """The vocabulary that its pairs need."""
        needed = max(map(self.most_names, sorted(self.length, reverse=True)))
        if self.constants is not None and self.constants < needed:
            raise InputError(
                f"Pairs of length {max(self.length):,} with these settings need {needed:,} "
                f"constants, but the vocabulary has {self.constants:,}. Raise constants."
            )
        return needed

    @functools.cached_property
    def vocabulary(self) -> tuple[str, ...]:
        size = max(self.least_constants, self.constants or self.usual_constants)
        return _names((), size, self.syntax.naming)

    def require_possible(self) -> None:
        """Refuse settings that cannot be met, as working out the vocabulary does."""
        _ = self.vocabulary

    def names_at(self, length: int) -> int:
        """How many names, from the start of the vocabulary, pairs of this length draw from."""
        return self.constants or max(self.most_names(length), self.usual_constants)

    def pairs(self, indices: ArrayLike, seed: int, split: Split, converses: float = 0.0) -> Dataset:
        """Item `2 * j` is the valid hypothesis of pair `indices[j]`, and the next is its twin.

        In the share `converses` of the pairs, it is its converse instead. Pair `i` depends on no
        other pair, and both of its items have the length `length[i % len(length)]`.
        """
        indices = np.asarray(indices, np.int64)
        problems = self._within_memory(indices, seed, split, float(converses))
        valid = np.arange(len(problems.hypotheses)) % 2 == 0
        lengths = self._lengths[indices % len(self._lengths)].repeat(2)
        labels = self._confirmed(problems, valid, lengths)
        data = Dataset.labelled(self.logic, self.vocabulary, problems, labels)
        return replace(data, lengths=lengths, pair=data.kb_index)

    def batch(
        self, size: int, number: int, seed: int, split: Split, invalid: float, converses: float
    ) -> Examples:
        """Batch `number` of the pairs, in random order, with a share `invalid` of invalid items.

        With any share but a half, each pair gives one question, since a question whose twin is
        missing would be known to belong to the larger class.
        """
        indices, pair, places, valid, lengths = kernels().arrange(
            key_of(seed, split) >> 1, size, number, invalid, self._lengths
        )
        both = self._within_memory(indices, seed, split, converses)
        problems = Problems(both.kbs, pair, both.hypotheses.take(places, axis=0))
        return Examples(
            self.vocabulary,
            problems.kbs,
            problems.kb_index,
            problems.hypotheses,
            f"{split}-{seed}-{number}",
            self.logic,
            proofs=self._confirmed(problems, valid, lengths).proofs,
            lengths=lengths,
            pair=pair,
        )

    def problems(self, indices: Ints, seed: int, split: Split, converses: float) -> Problems:
        """The pairs as `pairs` describes them, unproved. A family that makes whole batches itself
        overrides this in place of `draw`, and then names, shuffles and splits them itself."""
        once, again = (self._drawn(self.length[-1], rng_for(seed, "repeat")) for _ in range(2))
        if not np.array_equal(once, again):
            raise self._fault("drew two pairs from one seed. Take all its randomness from rng")
        # A pair of each length goes first, so that a family with too few shapes is soon refused.
        parts = filter(len, np.split(indices, [len(self.length)]))
        found = [pair for part in parts for pair in self._in_split(part.tolist(), seed, split)]
        drawn = self._as_problems([rows for rows, _ in found])
        logic = get_logic(self.logic)
        for rows in drawn.kbs:
            logic.kb(self.vocabulary, rows)  # which refuses what is no KB, such as a contradiction
        if not (converses and self.has_converses):
            return drawn
        backwards = drawn.hypotheses[0::2].copy()
        self.syntax.names(backwards)[:] = self.syntax.names(backwards)[:, ::-1]
        # Where the converse holds too, the twin stays.
        holds = logic.label(Problems(drawn.kbs, drawn.kb_index[0::2], backwards))
        is_asked = np.array([rng.random() < converses for _, rng in found], bool) & ~holds.valid
        drawn.hypotheses[1::2][is_asked] = backwards[is_asked]
        return drawn

    def _in_split(
        self, indices: list[int], seed: int, split: Split
    ) -> list[tuple[Ints, np.random.Generator]]:
        """Draw each pair until its KB belongs to the split, and keep its random generator."""
        lengths = [self.length[index % len(self.length)] for index in indices]
        purposes = (f"pairs of length {length} for {split}" for length in lengths)
        rngs = [rng_for(seed, purpose, i) for purpose, i in zip(purposes, indices, strict=True)]
        found: dict[int, Ints] = {}
        pending = list(range(len(indices)))
        for _ in range(_MOST_DRAWS):
            found |= {place: self._drawn(lengths[place], rngs[place]) for place in pending}
            drawn = self._as_problems([found[place] for place in pending])
            if self.splits_by_shape:
                asked = Questions((), drawn.kbs, drawn.kb_index, drawn.hypotheses, "", self.logic)
                hashes = self.shapes(asked)
            else:
                hashes = sum_by(drawn.kbs.owners, scramble(*drawn.kbs.values.T), len(pending))
            is_elsewhere = split_of_hash(scramble(hashes)) != SPLITS.index(split)
            pending = list(compress(pending, is_elsewhere))
            if not pending:
                return [(found[place], rng) for place, rng in enumerate(rngs)]
        raise self._fault(
            f"has too few shapes of KB at length {lengths[pending[0]]:,} to keep some for the "
            f"{split} split. Let draw vary the KB more, as with dead ends of random depth. To let "
            "the splits differ only in names, set splits_by_shape = False"
        )

    def _drawn(self, length: int, rng: np.random.Generator) -> Ints:
        """A pair under random names: its premises in random order, and then its hypotheses."""
        if not isinstance(drawn := self.draw(length, rng), tuple | list) or len(drawn) != 3:
            raise self._fault("must draw its premises, a valid hypothesis and an invalid one")
        premises, valid, invalid = drawn
        syntax = self.syntax
        numbers = dict[str, int]()
        # Sorted, since a set of strings has another order in each process.
        statements = [_parsed(syntax, text) for text in (*sorted(set(premises)), valid, invalid)]
        for hypothesis in statements[-2:]:
            syntax.require_hypothesis(hypothesis)
        rows = [syntax.row(s, lambda n: numbers.setdefault(n, len(numbers))) for s in statements]
        # Names are numbered as they come, so any that only a hypothesis has is the last.
        if len(syntax.constants(np.array(rows, np.int32)[:-2])) < len(numbers):
            stranger = excerpt(list(numbers)[-1])
            raise self._fault(
                f"asks about {stranger}, which gives the label away. Use it in a premise"
            )
        if self.logic == DEFAULT_LOGIC and (joined := conjunctions(list(numbers))):
            raise self._fault(
                f'has the name {excerpt(joined[0])}. For rules, set logics = ("horn",)'
            )
        for what, count in (("premises", len(rows) - 2), ("names", len(numbers))):
            if count > (most := getattr(self, f"most_{what}")(length)):
                raise self._fault(
                    f"drew {count:,} {what} at length {length:,}, and its method "
                    f"most_{what}(length) allows {most:,}. Raise that bound"
                )
        names = rng.choice(self.names_at(length), len(numbers), replace=False)
        order = [*rng.permutation(len(rows) - 2), -2, -1]
        # In the order of their random names, a rule's conditions tell nothing by their place.
        return syntax.canonical(syntax.renamed(np.array(rows, np.int32)[order], names))

    def _as_problems(self, pairs: list[Ints]) -> Problems:
        nothing = np.empty((0, self.syntax.width), np.int32)
        premises = np.vstack([nothing, *(rows[:-2] for rows in pairs)])
        kbs = Ragged(np.cumsum([0, *(len(rows) - 2 for rows in pairs)]), premises)
        return paired(kbs, np.vstack([nothing, *(rows[-2:] for rows in pairs)]))

    @functools.cached_property
    def _lengths(self) -> Ints:
        return np.array(self.length, np.int32)

    @functools.cached_property
    def _mean_premises(self) -> int:
        self.require_possible()
        return sum(map(self.most_premises, self.length)) // len(self.length)

    def _within_memory(self, indices: Ints, seed: int, split: Split, converses: float) -> Problems:
        premises = len(indices) * self._mean_premises
        most = _MOST_SLOTS // self.syntax.width
        if premises > most:
            raise InputError(
                f"These pairs would have {premises:,} premises in all, and the limit is "
                f"{most:,}. Ask for fewer at a time, or for smaller KBs."
            )
        return self.problems(indices, seed, split, converses)

    def _confirmed(self, problems: Problems, valid: Bools, lengths: Ints) -> Labels:
        """The prover's labels, which must be those that the family meant."""
        labels = get_logic(self.logic).label(problems)
        is_wrong = (labels.valid != valid) | (labels.lengths != lengths * valid)
        if np.count_nonzero(is_wrong):
            item = is_wrong.argmax()
            proof = f"a proof of length {labels.lengths[item]}" if labels.valid[item] else "none"
            raise self._fault(
                f"is wrong at length {lengths[item]:,}: for its "
                f"{'valid' if valid[item] else 'invalid'} hypothesis, the prover looked for the "
                f"shortest proof and found {proof}. Fix the family's draw"
            )
        return labels

    def _fault(self, what: str) -> InputError:
        return InputError(f"The family {self.label} {what}.")


def family_of(named: Any, settings: Mapping[str, Any], folder: Path = Path()) -> Family:
    """From `NAME` or `FILE.py:Class` with any settings in brackets, a class, or an instance.

    `settings` holds further ones, such as `length` and `logic`. None means the default.
    """
    kind, own = named, dict[str, Any]()
    settings = {name: value for name, value in settings.items() if value is not None}
    if isinstance(named, Family):
        kind, own = type(named), given(named, type(named))
    elif named is None or isinstance(named, str):
        name, own = parse_label(DEFAULT_FAMILY if named is None else named)
        kind = _class_named(name, folder)
    for twice in own.keys() & settings.keys():
        raise InputError(f"The setting {twice} cannot be given inside the family. Move it out.")
    if not (isinstance(kind, type) and issubclass(kind, Family)):
        raise InputError(f"{excerpt(str(named))} is no family. Subclass sorites.Family.")
    if isinstance(kind.logics, str):
        raise InputError(f'{kind.__name__}.logics must be a tuple: ("{kind.logics}",).')
    values = {"logic": kind.logics[0], **own, **settings}
    known = [f.name for f in fields(kind)]
    for unknown in values.keys() - known:
        raise InputError(
            f"The family {kind.__name__} has no setting {excerpt(unknown)}."
            f"{suggestion(unknown, known)} Its settings are the fields of its dataclass: "
            f"{', '.join(known)}."
        )
    get_syntax(values["logic"])  # refuses an unknown logic
    if values["logic"] not in kind.logics:
        raise InputError(
            f"The {values['logic']} logic has no {kind.__name__.lower()}. "
            f"Use the {' or '.join(kind.logics)} logic, or another family."
        )
    return kind.of(values)


def batch_maker(
    family: Family, seed: Any, split: Any, invalid: Any, converses: Any
) -> Callable[..., Examples]:
    """`Family.batch` from a size and a number, with these arguments of a user's, checked.

    Without `converses` it asks the usual share, or fewer in a batch of long proofs `for_rewards`.
    A converse is refuted in a few steps at any length, so a policy that never searches earns it.
    """
    fewer = min(USUAL_CONVERSES, 1 / max(family.length)) if converses is None else converses
    converses = USUAL_CONVERSES if converses is None else converses
    if split not in SPLITS:
        raise unknown_choice("split", str(split), SPLITS)
    for name, share in (("invalid", invalid), ("converses", converses)):
        if not isinstance(share, Real) or not 0 <= float(share) <= 1:
            raise InputError(f"{name} is a share of questions, so it must be from 0 to 1.")
    if converses not in (0, USUAL_CONVERSES) and not family.has_converses:
        raise InputError(f"The family {family.name} has no converses. Leave out converses.")
    rest = whole("seed", seed, 0, MOST_SEED), split, float(invalid)
    return lambda size, number, for_rewards=False: family.batch(
        size, number, *rest, float(fewer if for_rewards else converses)
    )


def _class_named(name: str, folder: Path) -> Any:
    file, _, inside = name.rpartition(":")
    if not file:
        if name not in FAMILIES:
            raise unknown_choice(
                "family", name, [*FAMILIES, "NAME(setting=value)", "FILE.py:Class"]
            )
        return pkgutil.resolve_name(FAMILIES[name])
    path = folder / Path(file).expanduser()
    if not path.is_file():
        raise InputError.at(path, None, "cannot be read. Name your family as FILE.py:Class.")
    return _run(path.resolve(), path.read_bytes()).get(inside)


@functools.lru_cache(maxsize=16)
def _run(path: Path, _content: bytes) -> dict[str, Any]:
    """What a file defines. It runs again only once its content has changed."""
    return runpy.run_path(str(path), run_name=f"sorites_family_{path.stem}")


def checked_lengths(length: int | Iterable[int] | str, least: int) -> tuple[int, ...]:
    """One length, several, or text such as `2,5-7`. In some logics a proof can have length 0."""
    values: Any = length if isinstance(length, Iterable) else [length]
    if isinstance(length, str):
        values = [int(n) if str(n).isdecimal() else n for n in listed(length)]
    lengths = [whole("length", n, least, MOST_LENGTH) for n in islice(values, MOST_LENGTH + 1)]
    if not 1 <= len(lengths) <= MOST_LENGTH:
        raise InputError(
            f"The dial length takes from 1 to {MOST_LENGTH:,} numbers, "
            "as in length=5 or length=range(1, 6)."
        )
    return tuple(lengths)


def paired(kbs: Ragged, hypotheses: Ints) -> Problems:
    return Problems(kbs, np.arange(len(hypotheses), dtype=np.int32) >> 1, hypotheses)


def split_of_hash(bits: Any) -> Any:
    """The position in `SPLITS` of the one split that may hold a KB with this hash, or of each of
    many. Test and validation get an eighth each. Numba compiles this too."""
    eighth = bits >> np.uint64(61)
    return 2 * (eighth == 0) + (eighth == 1)


@functools.lru_cache(maxsize=64)
def key_of(seed: int, split: Split) -> int:
    """64 random bits for compiled code."""
    return int(rng_for(seed, f"twins for {split}").bit_generator.random_raw())


@functools.cache
def kernels(module: str = "drafts") -> Any:
    """A module that brings Numba, which a report has no use for."""
    return pkgutil.resolve_name(f"sorites.families.{module}")


@functools.lru_cache(maxsize=2**16)
def _parsed(syntax: Syntax, text: str) -> Any:
    if not isinstance(text, str):
        raise InputError(f'A family draws formulas as text, such as "a -> b", and not {text!r}.')
    return syntax.parse(text)

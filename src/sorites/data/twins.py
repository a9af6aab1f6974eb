"""Twin pairs with the prover's labels. Each pair has a KB of its own."""

import functools
import math

import numpy as np
from numpy.typing import ArrayLike

from sorites.base.hashing import scramble
from sorites.base.ragged import Bools, Ints
from sorites.base.seeds import stream
from sorites.data.dataset import Dataset
from sorites.data.names import numbered_names
from sorites.data.questions import Examples
from sorites.logic.dials import Dials, Split
from sorites.logic.interface import Labels, Problems, get_logic
from sorites.logic.registry import DEFAULT_LOGIC

_names = functools.lru_cache(maxsize=8)(numbered_names)


def twin_vocabulary(dials: Dials, logic: str = DEFAULT_LOGIC) -> tuple[str, ...]:
    """The names that twins with these dials draw from. Dials that cannot be met are refused."""
    return _names(get_logic(logic).twin_constants(dials))


def twin_pairs(
    dials: Dials, indices: ArrayLike, seed: int, split: Split, logic: str = DEFAULT_LOGIC
) -> Dataset:
    """Item `2 * j` is the valid hypothesis of pair `indices[j]`, and `2 * j + 1` is its twin.

    Pair `i` has the length `dials.lengths[i % len(dials.lengths)]`. It is the same whatever
    other pairs are asked for.
    """
    indices = np.asarray(indices, np.int64)
    problems = get_logic(logic).twins(dials, indices, _key(seed, split), split)
    valid = np.arange(len(problems.hypotheses)) % 2 == 0
    labels = confirmed(logic, problems, valid, _lengths(dials, indices).repeat(2))
    return Dataset.labelled(logic, twin_vocabulary(dials, logic), problems, labels)


def twin_batch(
    dials: Dials, size: int, number: int, invalid: float, seed: int, split: Split, logic: str
) -> Examples:
    """Batch `number` of the pairs, in random order, with a share `invalid` of invalid items.

    Where that share is not a half, some pairs give only one of their questions.
    """
    key = _key(seed, split)
    count = math.ceil(size * max(invalid, 1 - invalid))
    draws = scramble(np.arange(1 + count + size, dtype=np.uint64) + (key + (number << 32)) % 2**63)
    # Rounded at random, so that the share holds in the long run in batches of any size.
    invalid_count = int(size * invalid + (int(draws[0]) >> 32) / 2**32)
    invalid_count = min(max(invalid_count, size - count), count)
    pairs = max(invalid_count, size - invalid_count)
    indices = number * count + draws[1 : 1 + pairs].argsort()
    both = get_logic(logic).twins(dials, indices, key, split)
    items = draws[1 + count :].argsort()
    valid = items >= invalid_count
    kb_index = items - valid * invalid_count
    problems = Problems(
        both.kbs, kb_index.astype(np.int32), both.hypotheses.take(2 * kb_index + ~valid, axis=0)
    )
    lengths = _lengths(dials, indices)[kb_index]
    return Examples(
        twin_vocabulary(dials, logic),
        problems.kbs,
        problems.kb_index,
        problems.hypotheses,
        f"{split}-{seed}-{number}",
        logic,
        proofs=confirmed(logic, problems, valid, lengths).proofs,
        twin_lengths=lengths,
    )


def confirmed(logic: str, problems: Problems, valid: Bools, lengths: Ints) -> Labels:
    """The prover's labels, which must be those that the generator meant."""
    labels = get_logic(logic).label(problems)
    if ((labels.valid != valid) | (labels.lengths != lengths * valid)).any():
        raise RuntimeError("The prover contradicts the generator of twins. Please report this.")
    return labels


@functools.lru_cache(maxsize=64)
def _key(seed: int, split: Split) -> int:
    return int(stream(seed, f"twins for {split}").bit_generator.random_raw())


def _lengths(dials: Dials, indices: Ints) -> Ints:
    return np.array(dials.lengths, np.int32)[indices % len(dials.lengths)]

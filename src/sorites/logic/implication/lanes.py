"""Twins on fresh KBs: a valid and an invalid hypothesis that symmetry makes alike.

A KB is `forks + 2` parallel chains, the lanes, which stand in a ring. At `forks` of the steps,
every lane also leads into the next. From the start of a lane, one proof reaches the end of that
lane, and none reaches the end of the lane before it. Those two ends are the twins.

Turning the ring maps the KB onto itself, so all constants of a layer look alike at any radius:
the two ends, and the two branches at every fork. With fewer lanes, every end would be reached.
"""

import functools
from typing import NamedTuple

import numpy as np

from sorites.base.errors import InputError
from sorites.base.jit import kernel
from sorites.base.ragged import Bools, Ints, Ragged
from sorites.logic.dials import ORDERS, SPLITS, Dials, Split, require_room
from sorites.logic.implication.compiled import Dice, below, mix
from sorites.logic.interface import Problems

_SHUFFLED, _BACKWARD = ORDERS.index("shuffled"), ORDERS.index("backward")
_TRAIN, _VALIDATION, _TEST = range(len(SPLITS))


def constants(dials: Dials) -> int:
    return _sizes(dials).vocabulary


def twins(dials: Dials, indices: Ints, key: int, split: Split) -> Problems:
    """See `Logic.twins`."""
    lengths, sizes, mean_size, vocabulary = _sizes(dials)
    require_room(len(indices) * mean_size)
    order = ORDERS.index(dials.order)
    offsets, rows, kb_index, hypotheses = _build(
        np.uint64(key), indices, lengths, sizes, dials.forks, vocabulary, order, SPLITS.index(split)
    )
    return Problems(Ragged(offsets, rows), kb_index, hypotheses)


class _Sizes(NamedTuple):
    lengths: Ints
    premises: Ints
    """For each length."""
    mean_premises: int
    vocabulary: int


@functools.lru_cache(maxsize=64)
def _sizes(dials: Dials) -> _Sizes:
    sizes, most_constants = [], 0
    if dials.conditions is not None:
        raise InputError("An implication has one condition. Leave out conditions, or use horn.")
    for length in dials.lengths:
        forks = min(dials.forks, length)
        lanes, root = forks + 2, int(forks == 0)
        needed = lanes * (length + forks + root)
        sizes.append(dials.kb_size(length, needed))
        distractors = sizes[-1] - needed
        chains = -(-distractors // length)
        most_constants = max(most_constants, lanes * (length + 1) + root + distractors + chains)
    vocabulary = dials.vocabulary_size(most_constants)
    return _Sizes(np.array(dials.lengths), np.array(sizes), sum(sizes) // len(sizes), vocabulary)


@kernel()
def _build(
    key: np.uint64,
    indices: Ints,
    lengths: Ints,
    sizes: Ints,
    most_forks: int,
    vocabulary: int,
    order: int,
    split: int,
) -> tuple[Ints, Ints, Ints, Ints]:
    offsets = np.zeros(len(indices) + 1, np.int64)
    for pair in range(len(indices)):
        offsets[pair + 1] = offsets[pair] + sizes[indices[pair] % len(sizes)]
    rows = np.empty((offsets[-1], 2), np.int32)
    whole_rows = rows.reshape(-1).view(np.int64)
    hypotheses = np.empty((2 * len(indices), 2), np.int32)
    dice = np.empty(1, np.uint64)
    names, swaps = np.arange(vocabulary).astype(np.int32), np.empty(vocabulary, np.int32)
    forking, layer_starts = np.empty(vocabulary, np.bool_), np.empty(vocabulary, np.int64)
    for pair in range(len(indices)):
        length = lengths[indices[pair] % len(lengths)]
        start, stop = offsets[pair], offsets[pair + 1]
        dice[0] = mix(mix(key + np.uint64(length)) + np.uint64(indices[pair]))
        forks = min(most_forks, length)
        lanes = forks + 2
        place_forks(dice, forking, length, forks, split == _TEST)
        distractors = stop - start - lanes * (length + forks + (forks == 0))
        used = lanes * (length + 1) + (forks == 0) + distractors - (-distractors // length)
        is_in_split = False
        while not is_in_split:
            for place in range(used):
                other = swaps[place] = place + below(dice, vocabulary - place)
                names[place], names[other] = names[other], names[place]
            _lay_out(rows, start, layer_starts, names, forking, length, lanes, distractors)
            hypotheses[2 * pair, 0] = hypotheses[2 * pair + 1, 0] = names[0]
            hypotheses[2 * pair, 1] = names[lanes * length]
            hypotheses[2 * pair + 1, 1] = names[lanes * length + lanes - 1]
            # The next draw must not depend on this one, or a pair would depend on its batch.
            for place in range(used):
                names[place], names[swaps[place]] = place, swaps[place]
            is_in_split = split_of(rows, start, stop) == split
        if order == _SHUFFLED:
            _shuffle(dice, whole_rows, start, stop)
            continue
        for layer in range(length + 1):
            _shuffle(dice, whole_rows, layer_starts[layer], layer_starts[layer + 1])
        if order == _BACKWARD:
            for row in range((stop - start) // 2):
                first, last = start + row, stop - 1 - row
                whole_rows[first], whole_rows[last] = whole_rows[last], whole_rows[first]
    return offsets, rows, (np.arange(len(hypotheses)) // 2).astype(np.int32), hypotheses


@kernel(inline="always")
def place_forks(dice: Dice, forking: Bools, length: int, forks: int, is_test: bool) -> None:
    """Mark the steps that fork. They are the KB's shape.

    The test split has the shapes whose forks stand 1, 5, 9, ... steps in all behind the earliest
    places. Fewer than three shapes cannot spare one, so every split has them.
    """
    while True:
        left, delay = forks, 0
        for step in range(length):
            forking[step] = below(dice, length - step) < left
            left -= forking[step]
            delay += 0 if forking[step] else left
        if forks * (length - forks) < 2 or (delay % 4 == 1) == is_test:
            return


@kernel(inline="always")
def _lay_out(
    rows: Ints,
    row: int,
    layer_starts: Ints,
    names: Ints,
    forking: Bools,
    length: int,
    lanes: int,
    distractors: int,
) -> None:
    """Write the premises layer by layer. Lane `i` of layer `k` is `names[k * lanes + i]`."""
    spare = lanes * (length + 1)
    layer_starts[0] = row
    if lanes == 2:  # no fork joins the lanes, and being connected must not decide validity
        for lane in range(lanes):
            rows[row + lane, 0], rows[row + lane, 1] = names[spare], names[lane]
        row, spare = row + lanes, spare + 1
    for step in range(length):
        layer_starts[step + 1] = row
        here, there = step * lanes, (step + 1) * lanes
        for lane in range(lanes):
            rows[row + lane, 0], rows[row + lane, 1] = names[here + lane], names[there + lane]
        row += lanes
        if forking[step]:
            for lane in range(lanes):
                rows[row + lane, 0] = names[here + lane]
                rows[row + lane, 1] = names[there + (lane + 1 if lane + 1 < lanes else 0)]
            row += lanes
        # Distractors are chains as long as the proof, of which the last may be shorter.
        distractor, constant = step, spare + step
        while distractor < distractors:
            rows[row, 0], rows[row, 1] = names[constant], names[constant + 1]
            row, distractor, constant = row + 1, distractor + length, constant + length + 1
    layer_starts[length + 1] = row


@kernel(inline="always")
def split_of(rows: Ints, start: int, stop: int) -> int:
    """The one split that may hold this set of premises, whatever the seed and the dials."""
    total = np.uint64(0)
    for row in range(start, stop):
        total += mix((np.uint64(rows[row, 0]) << np.uint64(32)) + np.uint64(rows[row, 1]))
    eighth = mix(total) >> np.uint64(61)
    return _TEST if eighth == 0 else _VALIDATION if eighth == 1 else _TRAIN


@kernel(inline="always")
def _shuffle(dice: Dice, rows: Ints, start: int, stop: int) -> None:
    for row in range(start, stop - 1):
        other = row + below(dice, stop - row)
        rows[row], rows[other] = rows[other], rows[row]

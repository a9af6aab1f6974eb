"""KBs like the paper's: premises join adjacent layers, and no hypothesis has two proofs."""

from math import isqrt

import numpy as np

from sorites.base.ragged import Ints
from sorites.logic.implication.compiled import new_dice
from sorites.logic.implication.generators.crosslinks import with_crosslinks
from sorites.logic.implication.generators.shape import Shape, Size, describe, paper_width, too_deep
from sorites.logic.implication.generators.skeleton import layer_numbers, skeleton, spine


def _fault(size: Size) -> str | None:
    """Both bounds are exact.

    A constant beside a longest proof can share one premise with it at most, and those beside it
    form no triangle, so by Mantel's theorem k of them share at most k²/4.
    """
    beside = size.constants - size.depth - 1
    least, most = size.depth + (beside + 1) // 2, size.constants - 1 + beside**2 // 4
    if beside < 0 or least <= size.premises <= most:
        return too_deep(size)
    reason = (
        "Fewer cannot give that depth and mention every constant."
        if size.premises < least
        else "More would give some hypothesis two proofs, which the shape dag allows."
    )
    return (
        f"{describe('layered KB', size)} has from {least:,} to {most:,} premises, "
        f"not {size.premises:,}. {reason}"
    )


def _usual_premises(constants: int, depth: int) -> int:
    """In the paper's proportion: 13 more than a tree has, with 59 constants beside a proof."""
    return constants - 1 + max(0, constants - depth - 1) * 13 // 59


def _build(size: Size, rng: np.random.Generator) -> Ints:
    if size.premises < size.constants - 1:
        return _in_pieces(size, rng)
    rows = _scattered(size, rng)
    return rows if len(rows) == size.premises else _with_block(size, rng)


def _scattered(size: Size, rng: np.random.Generator) -> Ints:
    """A connected KB with as many of the premises as fit at random places."""
    layers = size.depth + 1
    even = max(1, 2 * size.constants // (3 * layers))
    uneven = rng.integers(layers, size=size.constants - even * layers)
    firsts, layer = layer_numbers(even + np.bincount(uneven, minlength=layers))
    dice = new_dice(rng)
    return with_crosslinks(skeleton(spine(firsts), firsts, layer, dice), layer, size.premises, dice)


def _with_block(size: Size, rng: np.random.Generator) -> Ints:
    """Set constants aside for a two-layer block, which takes the premises that fit nowhere else.

    For a premise A -> B, the block's sources imply B and its sinks follow from A. Then any source
    may imply any sink without a second proof.
    """
    crosslinks = size.premises - size.constants + 1
    aside = isqrt(4 * crosslinks - 1) + 1
    rest = size.constants - aside
    rows = _scattered(Size(rest, size.premises - aside, size.depth), rng)
    a, b = rows[rng.integers(len(rows))]
    sources, sinks = np.split(np.arange(rest, size.constants, dtype=np.int32), [aside // 2])
    cells = rng.permutation(len(sources) * len(sinks))[: size.premises - aside - len(rows)]
    return np.concatenate(
        [
            rows,
            np.column_stack([sources, np.full_like(sources, b)]),
            np.column_stack([np.full_like(sinks, a), sinks]),
            np.column_stack([sources[cells // len(sinks)], sinks[cells % len(sinks)]]),
        ]
    )


def _in_pieces(size: Size, rng: np.random.Generator) -> Ints:
    """Too few premises to join all: one piece has the full depth, and chains lie beside it."""
    chains = size.constants - size.premises - 1
    spare = size.constants - size.depth - 1 - 2 * chains
    longest = 1 + min(size.depth - 1, spare // (chains + 1))
    steps = rng.integers(1, longest + 1, size=chains)
    rest = size.constants - int(steps.sum()) - chains
    antecedents = rest + np.arange(steps.sum()) + np.arange(chains).repeat(steps)
    beside = np.column_stack([antecedents, antecedents + 1])
    return np.concatenate([_scattered(Size(rest, rest - 1, size.depth), rng), beside])


LAYERED = Shape(_build, _fault, paper_width, _usual_premises)

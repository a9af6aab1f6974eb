"""The irregular graphs that twins are made of, whatever their logic.

A skeleton is a proof, dead ends that leave it and dead ends that join it. A chain goes on beyond
each of its ends, so that neither is a root or a leaf. A KB is two copies of it, and exchanging the
copies maps the KB onto itself. The twins are the two copies of the proof's last node, which look
alike at any radius.

One arrow crosses between the copies. It runs from the far end of a joining dead end to the far end
of a leaving one, and so completes a *near miss*: a bypass with one arrow reversed, exactly as long
as the part of the proof that it bypasses. Without directions, both twins are then equally far away.

The k-th deepest dead end is about 1/k as deep as the deepest, so no fixed look ahead avoids them
all. They fork as often as the proof does, or else a walk could follow the bushier branch.

Node `n` of copy `c` is numbered `2 * n + c`. The proof is the first nodes of copy 0, in order.
"""

from typing import NamedTuple

import numpy as np

from sorites.base.arrays import Bools, Ints
from sorites.base.jit import kernel
from sorites.base.seeds import Hashes
from sorites.families import family
from sorites.logic.splitmix import SplitMix, below, mix

SOURCE, TARGET, LEVEL, ROLE = range(4)
"""The columns of a node's row. The first two are the arrow that ties it to an earlier node, or for
node 0 the arrow that crosses. Along all the others the level, which is positive, rises by one."""
STARTS_LEMMA, ENDS_LEMMA = 1, 2
"""The bits of a role."""
Extent = tuple[int, int, int, int]
"""The length, the forks, the usual forks of that length (which set the depths), and the room."""
ANY_SPLIT = -1

_LEAVES, _JOINS = 0, 1
_ENDS, _LONGEST_END = 2, 3
_FINE = 1024  # Shares and ranks are counted in such parts, which every platform rounds alike.
split_of_hash = kernel(inline="always")(family.split_of_hash)


class Scratch(NamedTuple):
    """What drawing needs, made once for many pairs."""

    nodes: Ints
    """The last skeleton."""
    chains: Ints
    taken: Bools
    colours: Hashes


@kernel()
def new_scratch(room: int) -> Scratch:
    nodes, chains = np.empty((room, 4), np.uint32), np.empty((2 * room, 3), np.int64)
    return Scratch(nodes, chains, np.empty((room, 2), np.bool_), np.empty((room, 2), np.uint64))


@kernel(inline="always")
def draw(state: SplitMix, scratch: Scratch, sizes: Extent, split: int, lemmas: bool) -> int:
    """Draw a skeleton of which two copies fit in the room, and return its number of nodes.

    With `lemmas`, the chains that join the proof are made for the proof to rest on. Each takes a
    premise to start, and is no deeper than the step that it joins. Only lemmas join a lemma.
    """
    nodes, chains, taken, colours = scratch
    size = 0
    while size == 0 or (split != ANY_SPLIT and _split_of(nodes, size, colours) != split):
        plain, queued = _plan(state, chains, taken, sizes, lemmas)
        size = _lay(state, nodes, chains, plain, queued, sizes, lemmas)
    return size


@kernel(inline="always")
def _plan(
    state: SplitMix, chains: Ints, taken: Bools, sizes: Extent, lemmas: bool
) -> tuple[int, int]:
    """Queue the chains that touch the proof, each as the node, the way and the depth.

    It returns how many of them are the ends and the near miss, and how many there are in all.
    """
    length, forks, usual, _ = sizes
    for step in range(length + 1):
        taken[step, _LEAVES] = taken[step, _JOINS] = False
    queued = _queue(chains, 0, length, _LEAVES, 1 + below(state, _LONGEST_END))
    queued = _queue(chains, queued, 0, _JOINS, 1 + below(state, _LONGEST_END))
    span = min(max(length // 4 + below(state, length // 8 + 1), 3), length)
    first = below(state, length - span + 1)
    # A bypass of two steps has room for one dead end, and one step has no bypass of its length.
    leaving = 1 + below(state, span - 2) if span > 2 else max(below(state, 2), 2 - span)
    joining = max(span - 1 - leaving, 2 - span)
    if forks:
        queued = _queue(chains, queued, first, _LEAVES, leaving)
        queued = _queue(chains, queued, first + span, _JOINS, joining)
        taken[first, _LEAVES], taken[first + span, _JOINS] = leaving > 0, joining > 0 and not lemmas
    plain = queued
    for way in range(2):
        for rank in range(1, 1 + forks - taken[first + way * span, way]):
            step = way + below(state, length)
            while taken[step, way]:
                step = way + below(state, length)
            taken[step, way], depth = True, _depth(usual, _FINE * rank + below(state, _FINE))
            is_lemma = lemmas and way == _JOINS
            queued = _queue(chains, queued, step, way, min(depth + 1, step) if is_lemma else depth)
    return plain, queued


@kernel(inline="always")
def _lay(
    state: SplitMix, nodes: Ints, chains: Ints, plain: int, queued: int, sizes: Extent, lemmas: bool
) -> int:
    """Write the proof, the queued chains and their own dead ends.

    It returns the number of nodes, or 0 if two copies of them would not fit in the room.
    """
    length, forks, usual, room = sizes
    for step in range(length + 1):
        nodes[step, SOURCE], nodes[step, TARGET] = 2 * step - 2, 2 * step
        nodes[step, LEVEL], nodes[step, ROLE] = room + step, 0
    size, premises, chain, usual_rate = length + 1, 2 * length + 2, 0, _FINE * forks // length
    while chain < queued:
        last, way, depth = chains[chain, 0], chains[chain, 1], chains[chain, 2]
        is_lemma = lemmas and way == _JOINS and chain >= plain
        premises += 2 * depth + is_lemma
        if premises > room:
            return 0
        # Deeper dead ends of its own would make the KB grow faster than the proof.
        rate, deepest = usual_rate, int(np.sqrt(depth)) if depth > 1 else 0
        if chain < _ENDS:  # These fork whatever the dials, so that short proofs have many shapes.
            rate, deepest = _FINE // 4, 1
        for beyond in range(depth - 1, -1, -1):
            nodes[size, way], nodes[size, 1 - way] = 2 * last, 2 * size
            nodes[size, LEVEL] = nodes[last, LEVEL] + 1 - 2 * way
            role = STARTS_LEMMA * (beyond == 0) + ENDS_LEMMA * (beyond == depth - 1)
            nodes[size, ROLE], last, size = role * is_lemma, size, size + 1
            if not deepest:
                continue
            chances = below(state, _FINE**2)
            for side in range(2):
                own = 1
                if deepest > 1:
                    own = min(_depth(usual, _FINE + below(state, _FINE * forks)), deepest)
                is_wanted, chances = chances % _FINE < rate, chances // _FINE
                if is_lemma:
                    is_wanted = is_wanted and side == _JOINS and beyond > 0
                    own = min(own + 1, beyond)
                elif lemmas:
                    is_wanted = is_wanted and side == _LEAVES and chain < _ENDS
                # It is queued in any case, since a branch on a random bit is slow.
                queued = _queue(chains, queued, last, side, own) - 1 + is_wanted
        # Without forks, the arrow that crosses joins the ends, so that the copies are connected.
        if chain < plain:
            nodes[0, 1 - way] = 2 * last + way
        chain += 1
    return size


@kernel(inline="always")
def _queue(chains: Ints, queued: int, node: int, way: int, depth: int) -> int:
    chains[queued, 0], chains[queued, 1], chains[queued, 2] = node, way, depth
    return queued + 1


@kernel(inline="always")
def _depth(usual: int, rank: int) -> int:
    return 1 + int(np.uint32(2 * _FINE * usual // 3) // np.uint32(rank))


@kernel(inline="always")
def _split_of(nodes: Ints, size: int, colours: Hashes) -> int:
    """The one split that may hold this shape, by a hash that ignores names and order.

    It is two rounds of colour refinement, in which both copies of a node get the same colour.
    """
    one = np.uint32(1)  # keeps the indices unsigned, which is faster
    for node in range(size):
        colours[node, 0] = colours[node, 1] = 0
    for node in range(size):
        colours[nodes[node, SOURCE] >> one, 0] += np.uint64(0x9E3779B97F4A7C15)
        colours[nodes[node, TARGET] >> one, 0] += np.uint64(0xBF58476D1CE4E5B9)
    for node in range(size):
        source, target = nodes[node, SOURCE] >> one, nodes[node, TARGET] >> one
        arrow = colours[source, 0] ^ (colours[target, 0] >> np.uint64(7))
        colours[source, 1] += arrow
        colours[target, 1] += arrow >> np.uint64(3)
    total = np.uint64(0)
    for node in range(size):
        source, target = nodes[node, SOURCE] >> one, nodes[node, TARGET] >> one
        total += mix(colours[source, 1] ^ (colours[target, 1] >> np.uint64(5)))
    return split_of_hash(mix(total))

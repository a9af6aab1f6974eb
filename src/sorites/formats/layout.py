"""Places for the boxes and arrows of a directed graph, in layers, by Sugiyama's method.

The libraries for this need system libraries (Graphviz), a recent glibc (fast-sugiyama) or the GPL
(igraph). Lengths are in points, and y grows downwards.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression, linprog
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from sorites.base.ragged import Floats, Ints

_BESIDE, _LEAST_GAP, _MOST_GAP = 9.0, 24.0, 110.0
_MOST_SWEEPS, _SWEEP_BUDGET = 12, 40_000
_PLACINGS = 24


class Link(NamedTuple):
    source: int
    target: int
    weight: float = 1
    """Heavier links are kept shorter and straighter."""
    label: tuple[float, float] = (0, 0)
    """The width and height to keep free for words on it."""


class Layout(NamedTuple):
    centres: Floats
    routes: list[Floats]
    """For each link, the corners of a line from its source's border to its target's."""
    labels: Floats
    """For each link, the centre of its words."""


def lay_out(sizes: Floats, links: Sequence[Link]) -> Layout:
    """`sizes` is each box's width and height. No link may join a box to itself."""
    ends = np.array([link[:2] for link in links], int).reshape(-1, 2)
    # Words stand in layers of their own, between those of the boxes.
    stride = 2 if any(link.label[0] for link in links) else 1
    ranks = (stride * _ranks(len(sizes), ends, [link.weight for link in links])).tolist()
    boxes, chains = sizes.tolist(), []
    for link in links:
        top, bottom = sorted(link[:2], key=ranks.__getitem__)
        between = range(ranks[top] + 1, ranks[bottom])
        chains.append([top, *range(len(ranks), len(ranks) + len(between)), bottom])
        ranks += between
        boxes += [link.label if rank == between[0] else (0, 0) for rank in between]
    steps = np.array([step for chain in chains for step in pairwise(chain)], int).reshape(-1, 2)
    weights = np.repeat([link.weight for link in links], [len(chain) - 1 for chain in chains])
    weights = weights * 2.0 ** (steps >= len(sizes)).sum(axis=1)  # long links bend least
    rank, (widths, heights) = np.array(ranks), np.array(boxes).T

    x, left = np.zeros(len(rank)), 0.0
    count, part = connected_components(_matrix(len(rank), steps), directed=False)
    for members in (np.flatnonzero(part == number) for number in range(count)):
        own = np.isin(steps[:, 0], members)
        local = np.searchsorted(members, steps[own])
        places = _placed(_ordered(rank[members], local), local, weights[own], widths[members])
        x[members] = places + left - (places - widths[members] / 2).min()
        left = (x + widths / 2)[members].max() + 2 * _BESIDE

    # A wider gap where links run far sideways keeps them apart.
    tallest, gaps = np.zeros(rank.max() + 1), np.full(rank.max() + 1, _LEAST_GAP / stride)
    np.maximum.at(tallest, rank, heights)
    np.maximum.at(gaps, rank[steps[:, 1]], np.abs(np.diff(x[steps]))[:, 0] / 4.5)
    y = (np.cumsum(tallest + np.minimum(gaps, _MOST_GAP)) - tallest / 2)[rank]
    leaving, arriving = (
        _ports(x, widths * (np.arange(len(x)) < len(sizes)), s) for s in (steps, steps[:, ::-1])
    )
    routes, first = [], 0
    for link, (top, *bends, bottom) in zip(links, chains, strict=True):
        corners = [(leaving[first], y[top] + heights[top] / 2)]
        for node in (top, *bends, bottom):
            half = tallest[rank[node]] / 2
            if rank[node] % stride and not widths[node]:  # no box stands in a layer of words
                corners.append((x[node], y[node]))
            elif node in bends:
                corners += [(x[node], y[node] + side) for side in sorted({-half, half})]
            elif heights[node] / 2 < half and heights[node] > _BESIDE:  # clear a taller neighbour
                at, side = (
                    (leaving[first], half) if node == top else (arriving[first + len(bends)], -half)
                )
                corners.append((at, y[node] + side))
        first += len(bends) + 1
        corners.append((arriving[first - 1], y[bottom] - heights[bottom] / 2))
        routes.append(np.array(corners if top == link.source else corners[::-1]))
    centres = np.column_stack([x, y])
    return Layout(centres[: len(sizes)], routes, centres[[chain[1] for chain in chains]])


def _matrix(count: int, ends: Ints) -> coo_array:
    return coo_array((np.ones(len(ends)), tuple(ends.T.astype(np.int32))), shape=(count, count))


def _neighbours(count: int, ends: Ints) -> list[list[int]]:
    lists: list[list[int]] = [[] for _ in range(count)]
    for source, target in ends.tolist():
        lists[source].append(target)
    return lists


def _finishing_order(after: list[list[int]]) -> list[int]:
    """Of a depth-first search that starts at the nodes which nothing leads to."""
    led_to = {target for targets in after for target in targets}
    seen, order = set(), []
    stack = [(-1, iter(sorted(range(len(after)), key=led_to.__contains__)))]
    while stack:
        node = next((node for node in stack[-1][1] if node not in seen), None)
        if node is None:
            order.append(stack.pop()[0])
        else:
            seen.add(node)
            stack.append((node, iter(after[node])))
    return order[:-1]


def _ranks(count: int, ends: Ints, weights: Sequence[float]) -> Ints:
    """The layers that make the links shortest. A link that closes a cycle points upwards."""
    if not len(ends):
        return np.zeros(count, int)
    finished = np.argsort(_finishing_order(_neighbours(count, ends)))
    downwards = np.where(np.diff(finished[ends]) < 0, ends, ends[:, ::-1])
    spans = np.zeros((len(ends), count))
    np.put_along_axis(spans, downwards, [[-1, 1]], axis=1)
    # The constraints are totally unimodular, so the simplex method gives whole numbers.
    costs = np.array(weights) @ spans + 1e-4
    return linprog(costs, -spans, -np.ones(len(ends)), method="highs-ds").x.round().astype(int)


def _ordered(rank: Ints, steps: Ints) -> list[list[int]]:
    """The nodes of each layer, in the order with the fewest crossings that was found."""
    below, above = (_neighbours(len(rank), ends) for ends in (steps, steps[:, ::-1]))
    between = [steps[rank[steps[:, 0]] == level] for level in np.unique(rank)]
    best, fewest = [], np.inf
    for start in (below, above, [a + b for a, b in zip(above, below, strict=True)]):
        order = np.array(_finishing_order(start))
        layers = [order[rank[order] == level].tolist() for level in np.unique(rank)]
        place = {node: index for layer in layers for index, node in enumerate(layer)}
        for sweep in range(min(_MOST_SWEEPS, 1 + _SWEEP_BUDGET // (3 * len(rank)))):
            for layer in layers[:: -1 if sweep % 2 else 1]:
                if sweep:
                    _sort_by_neighbours(layer, below if sweep % 2 else above, place)
                _swap_neighbours(layer, (above, below), place)
            places = np.array([place[node] for node in range(len(rank))])
            crossings = sum(
                ((tops[:, None] < tops) & (bottoms[:, None] > bottoms)).sum()
                for tops, bottoms in (places[ends].T for ends in between)
            )
            if crossings < fewest:
                best, fewest = [list(layer) for layer in layers], crossings
            if not fewest:
                return best
    return best


def _sort_by_neighbours(layer: list[int], others: list[list[int]], place: dict[int, int]) -> None:
    """By the mean place of their neighbours. A node that has none stays where it is."""
    means = {
        n: sum(place[other] for other in others[n]) / len(others[n]) for n in layer if others[n]
    }
    moved = iter(sorted(means, key=means.__getitem__))
    layer[:] = [next(moved) if node in means else node for node in layer]
    place.update((node, index) for index, node in enumerate(layer))


def _swap_neighbours(
    layer: list[int], sides: Sequence[list[list[int]]], place: dict[int, int]
) -> None:
    for index in [*range(len(layer) - 1), *reversed(range(len(layer) - 1))]:
        left, right = layer[index : index + 2]
        pairs = [place[a] - place[b] for side in sides for a in side[left] for b in side[right]]
        if sum((gap > 0) - (gap < 0) for gap in pairs) > 0:
            layer[index : index + 2] = right, left
            place[right], place[left] = index, index + 1


def _placed(layers: list[list[int]], steps: Ints, weights: Floats, widths: Floats) -> Floats:
    """Move each layer in turn as near to its neighbours as its order and its boxes allow."""
    x, rows = np.zeros(len(widths)), []
    both, pulls = np.concatenate([steps, steps[:, ::-1]]), np.tile(weights, 2)
    for layer in layers:
        packed = np.cumsum(widths[layer] + _BESIDE) - widths[layer] / 2
        x[layer] = packed - packed.mean()
        own = np.isin(both[:, 0], layer)
        index = np.argsort(layer)[np.searchsorted(sorted(layer), both[own, 0])]
        rows.append((np.array(layer), packed, index, both[own, 1], pulls[own]))
    for turn in range(_PLACINGS if len(steps) else 0):
        for nodes, packed, index, others, pull in rows[:: -1 if turn % 2 else 1]:
            # Late turns favour the links that are nearly upright, which straightens them.
            slack = 4 * _BESIDE if 2 * turn < _PLACINGS else _BESIDE / 3
            strength = pull / (np.abs(x[nodes][index] - x[others]) + slack)
            total = np.bincount(index, strength)
            wanted = np.bincount(index, strength * x[others]) / total
            x[nodes] = isotonic_regression(wanted - packed, weights=total).x + packed
    return x


def _ports(x: Floats, widths: Floats, steps: Ints) -> Floats:
    """Where each step meets its first node: spread along the box, in the order of its far ends."""
    ports = x[steps[:, 0]]
    for node in np.unique(steps[widths[steps[:, 0]] > 0, 0]):
        own = np.flatnonzero(steps[:, 0] == node)
        spread = min(0.7 * widths[node], _BESIDE * (len(own) - 1)) / 2
        ports[own[np.argsort(x[steps[own, 1]], kind="stable")]] += np.linspace(
            -spread, spread, len(own)
        )
    return ports

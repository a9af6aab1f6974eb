"""KBs as graphs, and hashes of those that ignore names and order.

Each premise is joined to its constants, and Weisfeiler-Leman colour refinement gives the hashes.
Copies always share a hash, whatever stands beside them. A few things that are no copies do too,
which errs on the safe side.
"""

from typing import NamedTuple

import numpy as np

from sorites.base.arrays import Ints
from sorites.base.jit import sized
from sorites.base.seeds import Hashes, scramble
from sorites.data.questions import Asked
from sorites.logic.syntax import NO_NAME

CONSTANT, TRUTH = -1, -2
"""Kinds of node. A formula without conditions, such as a fact, has `TRUTH` as its condition."""
_TURNS_PER_NODE = 500  # in a whole study, which refines hundreds of sets


class Incidence(NamedTuple):
    starts: Ints
    """The first node of each KB, and the number of nodes. A KB's premises come first, in order."""
    kinds: Ints
    """Of each node: its kind of formula, `CONSTANT` or `TRUTH`."""
    offsets: Ints
    """The edges of node `n` are those from `offsets[n]` to `offsets[n + 1]`."""
    neighbours: Ints
    roles: Ints
    """Of each edge: the constant's role in the premise."""
    ends: Ints
    """For each hypothesis and slot, its node or `NO_NAME`."""
    end_roles: Ints


def incidence(asked: Asked) -> Incidence:
    syntax, kbs = asked.syntax, asked.kbs
    rows = np.vstack([kbs.values.reshape(-1, syntax.width), asked.hypotheses])
    names, kinds = syntax.names(rows), syntax.kinds_of(rows)
    is_filled = names >= 0
    is_filled[:, 0] |= ~is_filled[:, :-1].any(axis=1)
    row, slot = np.nonzero(is_filled)
    roles = np.where(np.isin(kinds, syntax.symmetric)[row], 0, np.array(syntax.roles)[slot])
    kb = np.append(kbs.owners, asked.kb_index)[row].astype(np.int64)
    keys, numbers = np.unique((kb << 32) + (names[row, slot] - NO_NAME), return_inverse=True)
    constants_before = keys.searchsorted(np.arange(len(kbs) + 1) << 32)
    starts = kbs.offsets + constants_before
    constants, premises = numbers + kbs.offsets[kb + 1], row + constants_before[kb]

    cut = row.searchsorted(len(kbs.values))  # the hypotheses' slots follow the premises'
    node_kinds = np.empty(starts[-1], np.int64)
    node_kinds[constants] = np.where(names[row, slot] == NO_NAME, TRUTH, CONSTANT)
    node_kinds[premises[:cut]] = kinds[row[:cut]]
    ends, end_roles = np.full((2, len(asked.hypotheses), syntax.slots), NO_NAME)
    places = row[cut:] - len(kbs.values), slot[cut:]
    ends[places], end_roles[places] = constants[cut:], roles[cut:]

    sources = np.append(premises[:cut], constants[:cut])
    order = np.argsort(sources, kind="stable")
    offsets = np.append(0, np.bincount(sources, minlength=starts[-1]).cumsum())
    neighbours = np.append(constants[:cut], premises[:cut])[order]
    edge_roles = np.tile(roles[:cut], 2)[order]
    return Incidence(starts, node_kinds, offsets, neighbours, edge_roles, ends, end_roles)


class Colours(NamedTuple):
    """Two nodes share a colour if they look the same at any radius."""

    kbs: Hashes
    items: Hashes
    nodes: Hashes
    """Of every node of the graph, whatever is asked."""
    premises: Hashes
    """Of the premises of each item in turn, with its hypothesis marked; empty unless asked for."""


def kb_shapes(asked: Asked) -> Hashes:
    """For each KB, a hash that its renamed and shuffled copies share."""
    return colours(asked, incidence(asked), with_items=False).kbs


def item_shapes(asked: Asked) -> Hashes:
    """For each item, a hash that it shares with every item that some renaming turns it into."""
    return colours(asked, incidence(asked)).items


def colours(
    asked: Asked, graph: Incidence, *, with_items: bool = True, with_premises: bool = False
) -> Colours:
    kb_index = asked.kb_index[: None if with_items else 0]
    order = np.argsort(kb_index, kind="stable")
    groups = kb_index[order].searchsorted(np.arange(len(asked.kbs) + 1))
    places = np.append(0, np.cumsum(asked.kbs.sizes[kb_index] * with_premises))
    kinds = asked.syntax.kinds_of(asked.hypotheses)[:, None]
    of_nodes = scramble(graph.kinds, np.diff(graph.offsets))
    of_edges = (scramble(np.arange(asked.syntax.slots)) | np.uint64(1))[graph.roles]
    labels = of_nodes, of_edges, scramble(kinds, graph.end_roles)
    refine = sized(_refine, _TURNS_PER_NODE * (len(graph.kinds) + len(order)))
    with np.errstate(over="ignore"):
        return Colours(*refine(graph, *labels, order, groups, places))


def _refine(
    graph: Incidence,
    of_nodes: Hashes,
    of_edges: Hashes,
    of_ends: Hashes,
    order: Ints,
    groups: Ints,
    places: Ints,
) -> tuple[Hashes, Hashes, Hashes, Hashes]:
    """Refine each KB until it is stable, and from there each item, which are grouped in `order`.

    As in Hopcroft's algorithm, only the nodes that leave their class tell their neighbours. So a
    long chain costs its length and not the square, and an item costs only what it tells apart.
    """
    kbs, items = np.zeros(len(groups) - 1, np.uint64), np.zeros(len(order), np.uint64)
    nodes, premises = np.zeros_like(of_nodes), np.zeros(places[-1], np.uint64)
    for kb in range(len(kbs)):
        start, stop = graph.starts[kb], graph.starts[kb + 1]
        offsets = graph.offsets[start : stop + 1]
        is_in_kb = (offsets[1:] > offsets[:-1]).astype(np.uint64)  # and not only in a hypothesis
        inbox, touched, count = of_nodes[start:stop].copy(), np.arange(stop - start), stop - start
        classes, used = np.zeros(count, np.int64), 1
        # Every node leaves the first class, since it has room for one more.
        sizes, palette = np.full(count + 1, count + 1), np.zeros(count + 1, np.uint64)
        stable = classes, sizes, palette, used
        for turn in range(groups[kb] - 1, groups[kb + 1]):
            is_item = turn >= groups[kb]
            if is_item:
                classes, sizes, palette = stable[0].copy(), stable[1].copy(), stable[2].copy()
                item, used = order[turn], stable[3]
                for slot, end in enumerate(graph.ends[item]):
                    if end >= 0:
                        if inbox[end - start] == 0:
                            touched[count], count = end - start, count + 1
                        inbox[end - start] += of_ends[item, slot]
            while count:
                keys = np.empty(count, np.uint64)
                for place in range(count):
                    key = palette[classes[touched[place]]] + inbox[touched[place]]
                    key = (key ^ (key >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
                    key = (key ^ (key >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
                    keys[place], inbox[touched[place]] = key ^ (key >> np.uint64(32)), 0
                ranks = np.argsort(keys)
                members, first, count = touched[ranks], 0, 0
                for last in range(1, len(ranks) + 1):
                    key = keys[ranks[first]]
                    if last < len(ranks) and keys[ranks[last]] == key:
                        continue
                    old, run, first = classes[members[first]], members[first:last], last
                    if len(run) == sizes[old]:
                        palette[old] = key
                        continue
                    sizes[old] -= len(run)
                    sizes[used], palette[used], used = len(run), key, used + 1
                    for node in run:
                        classes[node] = used - 1
                        for edge in range(offsets[node], offsets[node + 1]):
                            other = graph.neighbours[edge] - start
                            if inbox[other] == 0:
                                touched[count], count = other, count + 1
                            inbox[other] += key * of_edges[edge]
            found = palette[classes] * is_in_kb
            if is_item:
                marked = graph.ends[item][graph.ends[item] >= 0] - start
                items[item] = found.sum() + palette[classes[marked]].sum()
                premises[places[item] : places[item + 1]] = found[: places[item + 1] - places[item]]
            else:
                kbs[kb], nodes[start:stop] = found.sum(), found
                stable = classes, sizes, palette, used
    return kbs, items, nodes, premises

"""Random directed graphs, and networkx as the judge of what holds in them."""

from collections import Counter

import networkx as nx
import numpy as np


def random_graphs(count, most_constants=14):
    """Seeded (rows, constants): sparse and dense, half with cycles, often with unused numbers."""
    for seed in range(count):
        rng = np.random.default_rng(seed)
        constants = int(rng.integers(2, most_constants + 1))
        pairs = np.argwhere(~np.eye(constants, dtype=bool))
        if seed % 2:
            pairs = pairs[pairs[:, 0] < pairs[:, 1]]
        premises = int(rng.integers(1, rng.choice([1, 2, 5]) * constants + 1))
        rows = rng.permutation(constants)[rng.permutation(pairs)[:premises]]
        yield rows.astype(np.int32), constants


def digraph(rows):
    return nx.DiGraph(rows.tolist())


def distances(rows):
    """From each valid hypothesis to its length."""
    reached = nx.all_pairs_shortest_path_length(digraph(rows))
    return {(a, b): length for a, lengths in reached for b, length in lengths.items() if a != b}


def length_counts(rows):
    return dict(sorted(Counter(distances(rows).values()).items()))


def chain(steps):
    return np.column_stack([np.arange(steps), np.arange(1, steps + 1)]).astype(np.int32)

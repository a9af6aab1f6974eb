"""How well classifiers that do not search tell twins apart, and other fresh KBs' hypotheses.

Run: python benchmarks/twin_leaks.py [datalog]

With `datalog`, it also runs that logic's shortcuts, and has clingo confirm the labels.
"""

import sys

import networkx as nx
import numpy as np
import torch
from machine_leaks import confirmed
from torch import nn

import sorites
from sorites.analysis.audit import balanced_accuracy, boosted, surface_features
from sorites.base.seeds import rng_for
from sorites.data.dataset import Dataset
from sorites.data.names import numbered_names
from sorites.data.sampling import fresh_items
from sorites.families.twins import ORDERS, Twins
from sorites.logic.interface import Recipe, get_logic
from sorites.models.registry import SLOPPY_PROVERS
from sorites.models.spec import specify

ITEMS = 10_000
ROUNDS, WIDTH, STEPS = 3, 16, 600
SHORTCUTS = ("walk", "walks", "lookahead", *SLOPPY_PROVERS)
CONFIRMED = {1: 150, 2: 150, 3: 150, 5: 200, 10: 200, 20: 130, 100: 20}


def fresh(recipe: Recipe, seed: int) -> Dataset:
    names = numbered_names(2 * (recipe.constants or 0))
    return fresh_items(get_logic("implication"), recipe, names, 1, ITEMS, rng_for(seed, "leaks"))


def print_trees(title: str, train: Dataset, test: Dataset) -> None:
    known, new = surface_features(train), surface_features(test)
    for features in (known, new):
        features["all"] = np.hstack(list(features.values()))
    scores = {
        name: balanced_accuracy(boosted(known[name], train.valid, new[name]), test.valid)
        for name in known
    }
    together, best = scores.pop("all"), max(scores, key=scores.__getitem__)
    print(f"| {title} | {scores[best]:.1%} ({best}) | {together:.1%} |", flush=True)


def separated(length: int, pairs: int = 1000) -> int:
    """The pairs whose two consequents are not equally far away, if direction is ignored."""
    data, count = sorites.generate(2 * pairs, length=length), 0
    for rows, both in data.by_kb():
        graph = nx.Graph(rows.tolist())
        count += len({nx.shortest_path_length(graph, *ends) for ends in data.hypotheses[both]}) - 1
    return count


class GraphNetwork(nn.Module):
    """Passes messages both ways for a few rounds, and says from all nodes if there is a proof."""

    def __init__(self) -> None:
        super().__init__()
        self.start, self.read = nn.Linear(2, WIDTH), nn.Linear(WIDTH, 1)
        self.rounds = nn.ModuleList(nn.Linear(3 * WIDTH, WIDTH) for _ in range(ROUNDS))

    def forward(self, data: sorites.Examples) -> torch.Tensor:
        kbs, names = data.kbs.take(data.kb_index), len(data.vocabulary)
        asked = data.hypotheses + names * np.arange(len(data))[:, None]
        nodes, edges = np.unique(kbs.values + names * kbs.owners[:, None], return_inverse=True)
        first, second = torch.from_numpy(edges.reshape(-1, 2)).T
        states = self.start(torch.from_numpy(asked[nodes // names] == nodes[:, None]).float())
        for layer in self.rounds:
            heard = (
                torch.zeros_like(states).index_add(0, to, states[by])
                for to, by in ((first, second), (second, first))
            )
            states = states + layer(torch.cat([states, *heard], -1)).relu()
        owners = torch.from_numpy(nodes // names)[:, None].expand_as(states)
        pooled = states.new_zeros(len(data), WIDTH).scatter_reduce(0, owners, states, "amax")
        return self.read(pooled)[:, 0]


def graph_network(length: int) -> float:
    torch.manual_seed(0)
    network, batches = GraphNetwork(), sorites.stream(64, length=length, converses=0)
    optimiser = torch.optim.Adam(network.parameters(), 0.005)
    for step in range(STEPS):
        optimiser.zero_grad()
        valid = torch.from_numpy(batches[step].valid).float()
        nn.functional.binary_cross_entropy_with_logits(network(batches[step]), valid).backward()
        optimiser.step()
    test = sorites.generate(ITEMS, length=length)
    with torch.no_grad():
        return float(np.mean((network(test).numpy() > 0) == test.valid))


def datalog() -> None:
    print("| data | best single feature | all features |\n|---|---|---|")
    for length in (1, 2, 3, 10):
        twins = Twins(length=length, logic="datalog")
        sets = (twins.pairs(range(ITEMS // 2), 0, split) for split in ("train", "test"))
        print_trees(f"datalog twins of length {length}", *sets)
    print("\nThe accuracy of mentions as a classifier, and the pairs that the others get right:")
    for length, pairs in ((1, 500), (2, 500), (3, 500), (5, 300), (10, 500), (20, 200), (50, 100)):
        data = sorites.generate(2 * pairs, length=length, logic="datalog")
        answers = {
            n: specify(n).build().predict(data.questions()) for n in ("mentions", *SHORTCUTS)
        }
        scores = {n: sorites.grade(data, answers[n]).pair_accuracy for n in SHORTCUTS}
        scores["mentions"] = sorites.grade(data, [len(a) > 0 for a in answers["mentions"]]).accuracy
        shares = "; ".join(f"{name} {score:.1%}" for name, score in scores.items())
        print(f"length {length}, {data.sizes.mean():.0f} premises: {shares}", flush=True)
    total = sum(confirmed(length, pairs, "twins") for length, pairs in CONFIRMED.items())
    print(f"clingo confirms {total:,} of {sum(CONFIRMED.values()):,} pairs")


def main() -> None:
    print("| data | best single feature | all features |\n|---|---|---|")
    for dials in (
        *(Twins(length=length) for length in (1, 2, 3, 5, 10, 50)),
        *(Twins(length=5, order=order, distractors=7) for order in ORDERS[1:]),
        *(Twins(length=length, logic="horn") for length in (1, 2, 5, 10)),
    ):
        sets = (dials.pairs(range(ITEMS // 2), 0, s) for s in ("train", "test"))
        print_trees(f"{dials.logic} twins of length {dials.length[0]}, {dials.order}", *sets)
    for recipe in (
        Recipe("layered", 16, 18, 5),
        *(Recipe(s, 70, 82, 10) for s in ("layered", "dag")),
    ):
        title = f"`{recipe.shape}`, {recipe.constants} constants, depth {recipe.depth}"
        print_trees(title, fresh(recipe, 0), fresh(recipe, 1))
    print("\nOf 1,000 pairs, undirected distance separates:")
    print({length: separated(length) for length in (1, 2, 3, 5, 10, 50)})
    print(f"\nA graph network of {ROUNDS} rounds. It can see a proof of 3 steps, as a control:")
    print({length: f"{graph_network(length):.1%}" for length in (3, 10)})


if __name__ == "__main__":
    datalog() if sys.argv[1:] == ["datalog"] else main()

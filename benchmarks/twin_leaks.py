"""How far shortcuts get on twins, and on the other fresh KBs.

Run: python benchmarks/twin_leaks.py
"""

from collections import defaultdict

import numpy as np

from sorites.analysis.surface import balanced_accuracy, boosted, surface_features
from sorites.base.seeds import stream
from sorites.data.dataset import Dataset
from sorites.data.generated import fresh_items
from sorites.data.names import numbered_names
from sorites.data.twins import twin_pairs
from sorites.logic.dials import ORDERS, Dials
from sorites.logic.interface import Recipe, get_logic
from sorites.models.walk import Walk

ITEMS = 10_000
RADIUS = 3


def twins(dials: Dials, seed: int = 0) -> Dataset:
    return twin_pairs(dials, range(ITEMS // 2), seed, "train")


def fresh(recipe: Recipe, seed: int = 0) -> Dataset:
    names = numbered_names(2 * (recipe.constants or 0))
    return fresh_items(get_logic("implication"), recipe, names, 1, ITEMS, stream(seed, "leaks"))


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


def best_walk(premises: list[list[int]], path: list[int], goal: int) -> float:
    """The chance that the best rule on degrees follows the path.

    It takes the right branch whenever degrees within `RADIUS` steps tell the branches apart, or
    the branch is the goal. Among branches that look alike, it must guess.
    """
    onward, back = defaultdict(list), defaultdict(list)
    for first, second in premises:
        onward[first].append(second)
        back[second].append(first)
    look = dict.fromkeys([*onward, *back], 0)
    for _ in range(RADIUS + 1):
        look = {
            c: hash(tuple(tuple(sorted(look[n] for n in side[c])) for side in (onward, back)))
            for c in look
        }
    chance = 1.0
    for first, second in (premises[step] for step in path):
        if second != goal:
            chance /= sum(look[branch] == look[second] for branch in onward[first])
    return chance


def print_walks(title: str, data: Dataset, least_length: int) -> None:
    data = data.take(np.flatnonzero(data.valid & (data.lengths >= least_length))[:1000])
    examples = data.examples()
    answers = Walk().predict(examples)
    found = np.mean([a == e.proof.tolist() for a, e in zip(answers, examples, strict=True)])
    forwards, backwards = (
        np.mean(
            [
                best_walk(e.premises[:, ::way].tolist(), e.proof, e.hypothesis[::way][1])
                for e in examples
            ]
        )
        for way in (1, -1)
    )
    print(f"| {title} | {found:.1%} | {forwards:.1%} | {backwards:.1%} |", flush=True)


def main() -> None:
    print("| data | best single feature | all features |\n|---|---|---|")
    for dials in (
        *(Dials(length) for length in (1, 2, 5)),
        *(Dials(length, forks=4) for length in (10, 50)),
        *(Dials(5, order=order, distractors=7) for order in ORDERS[1:]),
    ):
        title = f"twins of length {dials.lengths[0]}, {dials.forks} forks, {dials.order}"
        print_trees(title, twins(dials), twins(dials, seed=1))
    recipes = [Recipe("layered", 16, 18, 5), *(Recipe(s, 70, 82, 10) for s in ("layered", "dag"))]
    titles = [f"`{r.shape}`, {r.constants} constants, depth {r.depth}" for r in recipes]
    for title, recipe in zip(titles, recipes, strict=True):
        print_trees(title, fresh(recipe), fresh(recipe, seed=1))

    print("\n| proofs | `walk` | any rule, forwards | any rule, backwards |\n|---|---|---|---|")
    for length, forks in ((5, 2), (20, 4)):
        print_walks(
            f"twins of length {length}, {forks} forks", twins(Dials(length, forks=forks)), 1
        )
    print_walks(f"{titles[0]}, length 4 or more", fresh(recipes[0]), 4)


if __name__ == "__main__":
    main()

"""The mean reward that policies earn on a training stream without a whole search.

python benchmarks/lazy_policies.py

Each knows only the words of its prompt. The questions are those of `as_dataset(stream(...))`, of
which half are invalid. In the other logics, a search that stops early is the taught one, cut short.
"""

import random
import re
from collections.abc import Callable
from functools import partial
from itertools import islice, product

import networkx as nx

import sorites

LENGTHS = (2, 5, 10, 20)
OTHERS = ({"logic": "horn"}, {"logic": "datalog"}, {"logic": "datalog", "family": "machine"})
QUESTIONS = 1000
Policy = Callable[[nx.DiGraph, str, str, random.Random], str]


def claim(names) -> str:
    return f"Answer: no proof. Reached: {', '.join(names)}"


def walks(graph, start, goal, rng, count):
    """Cite a walk that meets the goal, or else claim all that the walks visited."""
    visited = {start: None}
    for _ in range(count):
        path = [start]
        while path[-1] != goal and (onward := [n for n in graph[path[-1]] if n not in path]):
            path.append(rng.choice(onward))
        if path[-1] == goal:
            return "Answer: " + ", ".join(f"{a} -> {b}" for a, b in nx.utils.pairwise(path))
        visited |= dict.fromkeys(path)
    return claim(visited)


def nearby(graph, start, goal, rng, steps):
    return claim(nx.bfs_tree(graph, start, depth_limit=steps))


def all_but(graph, start, goal, rng, steps):
    left_out = nx.bfs_tree(graph, goal, reverse=True, depth_limit=steps) if steps else [goal]
    return claim(name for name in graph if name not in left_out)


def search(graph, start, goal, rng):
    if goal not in (reached := nx.shortest_path(graph, start)):
        return claim(reached)
    return "Answer: " + ", ".join(f"{a} -> {b}" for a, b in nx.utils.pairwise(reached[goal]))


POLICIES: dict[str, Policy] = {
    '"no proof"': lambda *_: "Answer: no proof",
    "a constant set": lambda *_: claim(["X4", "X9", "X2"]),
    "the start alone": lambda graph, start, *_: claim([start]),
    "every name but the goal": partial(all_but, steps=0),
    "every name but those up to 3 steps before the goal": partial(all_but, steps=3),
    "the names up to 3 steps from the start": partial(nearby, steps=3),
    "1 random walk": partial(walks, count=1),
    "8 random walks": partial(walks, count=8),
    "a whole search": search,
}


def rows(length: int, questions: int, **settings):
    return islice(sorites.as_dataset(sorites.stream(20, length=length, **settings)), questions)


def rewards(length: int, questions: int, **settings) -> dict[str, float]:
    rng, earned = random.Random(0), dict.fromkeys(POLICIES, 0.0)
    for row in rows(length, questions, **settings):
        *premises, (start, goal) = re.findall(r"(?m)(\w+) -> (\w+)$", row["prompt"][0]["content"])
        graph = nx.DiGraph(premises)
        replies = [policy(graph, start, goal, rng) for policy in POLICIES.values()]
        given = sorites.strict_reward(replies, [row["problem"]] * len(replies))
        for name, reward in zip(POLICIES, given, strict=True):
            earned[name] += reward
    return {name: total / questions for name, total in earned.items()}


def conclusions(text: str) -> set[str]:
    """Of every rule, and in Datalog for every entity."""
    entities, found = set(re.findall(r"(?<=[(,])[a-z]\w*", text)), re.findall(r"-> (X\d+)", text)
    for name, terms in set(re.findall(r"(-?\w+)\(([\w,]+)\) :-", text)):
        found += (f"{name}({','.join(e)})" for e in product(entities, repeat=terms.count(",") + 1))
    return set(found)


def rewards_in_other_logic(length: int, questions: int, **settings) -> tuple[float, float]:
    """Of every conclusion but the goal, and of the best other policy."""
    earned = []
    for row in rows(length, questions, **settings):
        *premises, goal = re.findall(
            r"(?m)^(?:\d+\.|Hypothesis:) (.*)", row["prompt"][0]["content"]
        )
        facts = [premise.rstrip(".") for premise in premises if not re.search("->|:-", premise)]
        names = dict.fromkeys(re.findall(r"X\d+", text := " ".join(premises)))
        found = row["completion"][0]["content"].rpartition(": ")[2].split(", ")
        sets = ["none"], facts, names.keys() - {goal}, found[: len(found) // 2], found[:-1]
        everything = claim([*facts, *conclusions(text) - {goal}])
        replies = [everything, "Answer: no proof", f"Answer: {goal}", *map(claim, sets)]
        earned.append(sorites.strict_reward(replies, [row["problem"]] * len(replies)))
    first, *others = (sum(column) / questions for column in zip(*earned, strict=True))
    return first, max(others)


if __name__ == "__main__":
    columns = [rewards(length, QUESTIONS) for length in LENGTHS]
    print("| length |", " | ".join(map(str, LENGTHS)), "|")
    for name in POLICIES:
        print(f"| {name} |", " | ".join(f"{column[name]:.3f}" for column in columns), "|")
    for share in (0, 0.25):
        earned = rewards(20, QUESTIONS, converses=share)["8 random walks"]
        print(f"8 random walks at length 20, with converses={share}: {earned:.3f}")
    for settings in OTHERS:
        both = zip(*(rewards_in_other_logic(n, 100, **settings) for n in LENGTHS), strict=True)
        for name, cells in zip(("every conclusion but the goal", "the rest"), both, strict=True):
            print(f"| {name}, in {settings} |", " | ".join(f"{c:.3f}" for c in cells), "|")

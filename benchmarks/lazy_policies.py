"""The mean reward that policies earn on a training stream without a whole search.

python benchmarks/lazy_policies.py

Each knows only the words of its prompt. Half the questions are invalid, and a quarter of those are
converses, as `stream` gives them.
"""

import random
import re
from collections.abc import Callable
from functools import partial

import networkx as nx

import sorites
from sorites.export.tasks import worded
from sorites.text.prompts import Style

LENGTHS = (2, 5, 10, 20, 50)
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


def rewards(length: int, questions: int, **settings) -> dict[str, float]:
    items = list(worded(sorites.stream(questions, length=length, **settings)[0], Style()))
    rng, earned = random.Random(0), dict.fromkeys(POLICIES, 0.0)
    for item in items:
        *premises, (start, goal) = re.findall(r"(?m)(\w+) -> (\w+)$", item.prompt.turns[0])
        graph = nx.DiGraph(premises)
        replies = [policy(graph, start, goal, rng) for policy in POLICIES.values()]
        given = sorites.strict_reward(replies, [item.about["problem"]] * len(replies))
        for name, reward in zip(POLICIES, given, strict=True):
            earned[name] += reward
    return {name: total / questions for name, total in earned.items()}


if __name__ == "__main__":
    columns = [rewards(length, QUESTIONS) for length in LENGTHS]
    print("| length |", " | ".join(map(str, LENGTHS)), "|")
    for name in POLICIES:
        print(f"| {name} |", " | ".join(f"{column[name]:.3f}" for column in columns), "|")

"""The cost of the rewards on KBs that differ for every item, and its growth with a reply's length.

python benchmarks/reward_speed.py
"""

import json
import time
from collections.abc import Callable
from itertools import pairwise

import numpy as np

import sorites

PREMISES, STEPS, ITEMS = 400, 10, 200
HOSTILE = [
    "a -> ",
    "1, ",
    "( ",
    "Answer: 1\n",
    "- a\n",
    '{"',
    "no proof ",
    "all a are ",
    "~~",
    "1-4 ",
    "Reached: a, ",
    "no proof. Reached: a. ",
]
HOSTILE_IN_DATALOG = ["p(a), ", "p(a, ", "1. q(a) by rule 2\n", "Bob is ", "q(X) :- ", "So q(a). "]


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def rewards() -> None:
    rng, names = np.random.default_rng(0), [f"X{n}" for n in range(PREMISES + 1)]
    problems, answers = [], []
    for _ in range(ITEMS):
        order = rng.permutation(len(names)).tolist()
        rows, goal = list(pairwise(order)), [order[0], order[STEPS]]
        problem = {"format": 1, "logic": "implication", "names": names, "premises": rows}
        problems.append(json.dumps(problem | {"hypothesis": goal, "asked": goal}))
        answers.append("Answer: " + ", ".join(f"X{a} -> X{b}" for a, b in rows[:STEPS]))
    reasoning = "We could follow X1 -> X2, but that may well be a dead end.\n" * 80
    decoding = seconds(lambda: [json.loads(problem) for problem in problems])
    for title, before in {
        "the answer alone": "",
        "after 1,000 words in a think block": f"<think>{reasoning}</think>",
        "after 1,000 words of prose": reasoning,
    }.items():
        replies = [before + answer for answer in answers]
        assert sorites.strict_reward(replies[:2], problems[:2]) == [1, 1]
        taken = seconds(lambda replies=replies: sorites.strict_reward(replies, problems))
        print(f"{title}: {1000 * taken / ITEMS:.1f} ms, {taken / decoding:.0f} times json.loads")


def growth(kb: sorites.KnowledgeBase, hypothesis: str, pieces: list[str]) -> None:
    for opening in ("", "Answer: "):
        for piece in pieces:
            short, long = (
                seconds(
                    lambda reply=opening + piece * n: sorites.grade_reply(kb, hypothesis, reply)
                )
                for n in (500, 4_000)
            )
            print(f"{opening + piece!r}, 8 times as often: {long / short:.1f} times as long")


if __name__ == "__main__":
    rewards()
    growth(sorites.parse("a -> b\nb -> c\nc -> d\nx -> y"), "a -> c", HOSTILE)
    growth(
        sorites.parse("p(a). p(bob). q(X) :- p(X).", logic="datalog"), "q(a)", HOSTILE_IN_DATALOG
    )

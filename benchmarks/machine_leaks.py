"""Lazy policies against the family `machine`, and clingo's check of its labels.

Run: python benchmarks/machine_leaks.py [PAIRS] [LENGTH ...]
"""

import re
import sys
from collections import defaultdict

import clingo
import numpy as np

import sorites
from sorites.analysis.audit import balanced_accuracy, boosted, surface_features
from sorites.data.dataset import Dataset
from sorites.models.registry import SLOPPY_PROVERS
from sorites.models.spec import specify

LENGTHS, PAIRS = (1, 2, 3, 5, 10, 30, 100), 2000
CONFIRMED = {1: 200, 3: 200, 10: 200, 100: 300, 1000: 95, 10_000: 5}


class Machine:
    """Read from the text of a question."""

    def __init__(self, record: dict) -> None:
        facts = defaultdict(list)
        for premise in record["premises"]:
            if ":-" not in premise:
                name, arguments = premise[:-2].split("(")
                facts[name].append(arguments.split(","))
        rules = sorted(re.findall(r"(-?\w+)\(", p)[1:] for p in record["premises"] if ":-" in p)
        self.start = tuple(facts[rules[0][0]][0])
        self.goal = tuple(record["hypothesis"][:-1].split("(")[1].split(","))
        self.colour = {e: c for c, (_, colour, _) in enumerate(rules) for (e,) in facts[colour]}
        self.tables = [dict(facts[table]) for *_, table in rules]
        self.inverses = [{b: a for a, b in table.items()} for table in self.tables]

    def run(self, state: tuple, steps: int) -> list[tuple]:
        """Backwards if `steps` is negative."""
        states = [state]
        for _ in range(abs(steps)):
            *kept, last = state
            if steps > 0:
                state = (*state[1:], self.tables[self.colour[last]][state[0]])
            else:
                state = (self.inverses[self.colour[kept[-1]]][last], *kept)
            states.append(state)
        return states

    def distances(self, tables: list[dict]) -> list[int]:
        """From each entity of the start to each of the hypothesis, and -1 if there is no way."""
        found = []
        for entity in self.start:
            steps, queue = {entity: 0}, [entity]
            for here in queue:
                queue += (new := [table[here] for table in tables if table[here] not in steps])
                steps |= dict.fromkeys(new, steps[here] + 1)
            found += [steps.get(other, -1) for other in self.goal]
        return found

    def features(self, length: int) -> dict[str, list[int]]:
        colours = [self.colour[entity] for entity in self.start + self.goal]
        back, on = self.run(self.start, 1 - length), self.run(self.goal, length - 1)
        part = (length - 1) // 2
        early, late = self.run(self.start, part), self.run(self.goal, -part)
        return {
            "shared entities": [a == b for a in self.start for b in self.goal],
            "colours": [*colours, sum(colours) % 2, sum(colours[:3]), sum(colours[3:])],
            "cycles of a table": [d for table in self.tables for d in self.distances([table])],
            "ignoring colours": self.distances(self.tables),
            "the other way round": [self.goal in back, self.start in on],
            "a run of one step less": [
                len({*early} & {*late}),
                *(a == b for a, b in zip(early[-1], late[-1], strict=True)),
            ],
        }


def print_leaks(length: int, pairs: int) -> None:
    data = sorites.generate(2 * pairs, family="machine", length=length, split="train")
    rows = [Machine(record).features(length) for record in data.records()]
    features = {name: np.array([row[name] for row in rows], float) for name in rows[0]}
    features["the audit's"] = np.hstack(list(surface_features(Dataset.proved(data)).values()))
    features["all"] = np.hstack(list(features.values()))
    scores = {}
    for name, values in features.items():
        guesses = np.zeros(len(data), bool)
        for known in (data.pair % 2 == 0, data.pair % 2 == 1):
            guesses[~known] = boosted(values[known], data.valid[known], values[~known])
        scores[name] = balanced_accuracy(guesses, data.valid)
    few = sorites.generate(60, family="machine", length=length)
    for name in SLOPPY_PROVERS:
        answers = specify(name).build().predict(few.questions())
        scores[name] = sorites.grade(few, answers).pair_accuracy
    print(f"length {length}:", "; ".join(f"{n} {x:.1%}" for n, x in scores.items()), flush=True)


def confirmed(length: int, pairs: int, family: str = "machine") -> int:
    data = sorites.generate(2 * pairs, logic="datalog", family=family, length=length)
    right = np.zeros(len(data), bool)
    for index, record in enumerate(data.records()):
        control = clingo.Control(["--warn=none"])
        control.add("\n".join(record["premises"]))
        control.ground()
        atom = control.symbolic_atoms[clingo.parse_term(record["hypothesis"])]
        right[index] = (atom is not None and atom.is_fact) == record["valid"]
    count = int((np.bincount(data.pair, right) == 2).sum())
    print(
        f"length {length:,}: {data.sizes.max()} premises; clingo confirms {count} of {pairs} pairs"
    )
    return count


if __name__ == "__main__":
    pairs, *lengths = map(int, sys.argv[1:] or [PAIRS])
    print("Boosted trees' accuracy (chance is 50%), and the pairs that sloppy provers get right")
    for length in lengths or LENGTHS:
        print_leaks(length, pairs)
    if not lengths:
        print(f"{sum(map(confirmed, CONFIRMED, CONFIRMED.values())):,} pairs confirmed")

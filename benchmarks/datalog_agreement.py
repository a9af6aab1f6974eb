"""Compare the Datalog prover and checker with clingo and brute force, on seeded random programs.

    pip install ".[bench]"
    python benchmarks/datalog_agreement.py

Every ground atom of every concluded relation is asked. Labels come from clingo, and depths from
applying every ground rule in rounds. Each proof must pass the checker, and fail it with any one
step removed. Answers that are changed at random must get the verdict of the definition.
"""

import argparse
from collections import Counter
from itertools import product

import clingo
import numpy as np

from sorites.base.progress import Progress
from sorites.base.seeds import rng_for
from sorites.logic.datalog.logic import DatalogKB
from sorites.logic.datalog.syntax import SYNTAX, statement_of
from sorites.logic.interface import Problems, get_logic
from sorites.logic.rules import Atom, Rule

PREDICATES, ENTITIES = tuple("pqrst"), tuple("abcd")
NAMES = PREDICATES + ENTITIES


def program(seed):
    """With recursion, repeated variables, constants in rules, signs and a name of two arities."""
    rng = rng_for(seed, "datalog program")
    entities = ENTITIES[: rng.integers(2, 5)]
    relations = [
        (rng.choice(PREDICATES).item(), rng.choice([0, 1, 1, 2, 2, 2, 3, 4]), rng.random() < 0.3)
        for _ in range(rng.integers(2, 8))
    ]
    held = relations[: rng.integers(1, 4)]

    def atom(relation, variables):
        name, arity, is_negated = relation
        choices = (
            variables if variables and rng.random() < 0.9 else entities for _ in range(arity)
        )
        return Atom(name, tuple(c[rng.integers(len(c))] for c in choices), is_negated)

    def one_of(listed):
        return listed[rng.integers(len(listed))]

    rules = [Rule(atom(one_of(held), ())) for _ in range(rng.integers(2, 10))]
    for _ in range(rng.integers(3, 14)):
        variables, size = range(rng.integers(2, 5)), rng.choice([1, 1, 1, 2, 2, 2, 2, 3, 4, 6])
        # Conditions are mostly what recent rules conclude, so that proofs are deep.
        conditions = tuple(atom(one_of(held[-5:]), variables) for _ in range(size))
        held.append(one_of(relations))
        bound = [variable for condition in conditions for variable in condition.variables]
        rules.append(Rule(atom(held[-1], bound), conditions))
    if seed % 3 == 0:
        rules += tangle([rule.conclusion for rule in rules if not rule.conditions][:2], rng)
    return [rules[place] for place in rng.permutation(len(rules))]


def tangle(held, rng):
    """Ground rules that reach each atom in several ways, so that a proof often has spare steps."""
    atoms, rules = [Atom(name, (entity,)) for name in "st" for entity in ENTITIES], []
    for atom in atoms:
        for _ in range(rng.integers(1, 4)):
            conditions = rng.integers(len(held), size=rng.integers(2, 4))
            rules.append(Rule(atom, tuple(held[place] for place in conditions)))
        held = [*held[-3:], atom]
    return rules


def rows_of(formulas):
    rows = [SYNTAX.row(statement_of(formula), NAMES.index) for formula in formulas]
    return np.array(rows, np.int32).reshape(-1, SYNTAX.width)


def kb_of(rules):
    return DatalogKB(NAMES, rows_of(rules))


def hypotheses(rules):
    """Every ground atom of every relation that a premise concludes."""
    heads = (rule.conclusion for rule in rules)
    relations = dict.fromkeys((a.predicate, len(a.arguments), a.is_negated) for a in heads)
    return [
        Atom(name, arguments, is_negated)
        for name, arity, is_negated in relations
        for arguments in product(ENTITIES, repeat=arity)
    ]


def by_clingo(rules):
    """The text of each atom that follows, and whether the program has a model."""
    control = clingo.Control(["--warn=none"])
    text = "\n".join(map(str, rules))
    control.add(text)
    control.ground([("base", [])])
    is_consistent = control.solve().satisfiable
    # With another name for each negation, a program that contradicts itself has a model too.
    control = clingo.Control(["--warn=none"])
    control.add(text.replace(":-", "<").replace("-", "no_").replace("<", ":-"))
    control.ground([("base", [])])
    with control.solve(yield_=True) as models:
        (model,) = (model.symbols(atoms=True) for model in models)
    return {str(symbol).replace("no_", "-") for symbol in model}, is_consistent


class BruteForce:
    """Every rule with every choice of entities, and the definitions read word for word."""

    def __init__(self, rules):
        self.facts = {rule.conclusion for rule in rules if not rule.conditions}
        self.ways = {}
        for rule in (rule for rule in rules if rule.conditions):
            variables = sorted({v for atom in rule.conditions for v in atom.variables})
            for entities in product(ENTITIES, repeat=len(variables)):
                value = dict(zip(variables, entities, strict=True))
                conclusion, *conditions = (
                    Atom(a.predicate, tuple(value.get(t, t) for t in a.arguments), a.is_negated)
                    for a in (rule.conclusion, *rule.conditions)
                )
                self.ways.setdefault(conclusion, set()).add(frozenset(conditions))
        self.depths, depth = dict.fromkeys(self.facts, 0), 0
        while new := self.following(set(self.depths)):
            depth += 1
            self.depths |= dict.fromkeys(new, depth)

    def follows(self, atom, known):
        return any(way <= known for way in self.ways.get(atom, ()))

    def following(self, known):
        return [atom for atom in self.ways if atom not in known and self.follows(atom, known)]

    def sound_steps(self, steps):
        known = set(self.facts)
        for place, step in enumerate(steps):
            if step not in self.facts and not self.follows(step, known):
                return place
            known.add(step)
        return len(steps)

    def proves(self, goal, steps):
        return goal in steps and self.sound_steps(steps) == len(steps)

    def verdict(self, goal, steps):
        if goal not in self.depths:
            return "spurious" if steps else "correct"
        if not self.proves(goal, steps):
            return "incomplete" if steps else "missed"
        shorter = (steps[:n] + steps[n + 1 :] for n, s in enumerate(steps) if s not in self.facts)
        return "redundant" if any(self.proves(goal, fewer) for fewer in shorter) else "correct"


def require(holds, seed, what):
    if not holds:
        raise AssertionError(f"Program {seed}: {what}\n" + "\n".join(map(str, program(seed))))


def changed(steps, truth, rng):
    """An answer with steps dropped, added or moved. Some added steps follow, and some do not."""
    steps, held = list(steps), sorted(truth.depths, key=str)
    for _ in range(rng.integers(1, 4)):
        place, change = rng.integers(len(steps) + 1), rng.integers(6)
        if change < 2 and place < len(steps):
            dropped = steps.pop(place)
            if change:
                steps.insert(rng.integers(len(steps) + 1), dropped)
        else:
            following = truth.following({*truth.facts, *steps[:place]})
            choices = (following, following, held, list(truth.ways))[change % 4] or held
            steps.insert(place, choices[rng.integers(len(choices))])
    return steps


def compare(seed):
    """Counts of what was compared. Raises AssertionError at the first disagreement."""
    rules, rng, counts = program(seed), rng_for(seed, "datalog answers"), Counter()
    kb, truth, asked = kb_of(rules), BruteForce(rules), hypotheses(rules)
    following, is_consistent = by_clingo(rules)
    goals = rows_of(asked)
    labels = get_logic("datalog").label(Problems.about(kb.rows, goals))
    require(labels.valid.tolist() == [str(a) in following for a in asked], seed, "labels")
    require(labels.valid.sum() == len(following), seed, "atoms that were not asked")
    require(labels.lengths.tolist() == [truth.depths.get(a, 0) for a in asked], seed, "depths")
    require((kb.contradiction is None) == is_consistent, seed, "consistency")
    counts.update({"labels": len(asked), "programs that contradict themselves": not is_consistent})
    for item in [*np.flatnonzero(labels.valid), *rng.integers(len(asked), size=2)]:
        atom, goal, proof = asked[item], tuple(goals[item].tolist()), labels.proofs[item]
        steps = list(map(kb.formula, proof.tolist()))
        require(kb.grade(goal, proof) == "correct" == truth.verdict(atom, steps), seed, atom)
        for place in range(len(proof)):
            verdict = kb.grade(goal, np.delete(proof, place, axis=0))
            require(verdict in ("incomplete", "missed"), seed, f"{atom} without step {place}")
        answer = changed(steps, truth, rng)
        verdict = kb.grade(goal, rows_of(answer))
        require(verdict == truth.verdict(atom, answer), seed, f"{atom} by {[*map(str, answer)]}")
        counts[f"changed answers that are {verdict}"] += 1
    counts.update(f"proofs of depth {depth:2}" for depth in labels.lengths[labels.valid].tolist())
    counts["steps removed"] = len(labels.proofs.values)
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=10_000)
    programs, counts = parser.parse_args().programs, Counter()
    with Progress("Programs", programs) as progress:
        for seed in range(programs):
            counts += compare(seed)
            progress.show(seed + 1)
    print(f"{programs:,} programs, with no disagreement")
    print(*(f"{count:>10,} {name}" for name, count in sorted(counts.items())), sep="\n")


if __name__ == "__main__":
    main()

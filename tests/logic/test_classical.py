"""The classical reading of facts and rules, against clingo."""

import random

import pytest

from sorites.logic.datalog.classical import has_model
from sorites.logic.datalog.syntax import SYNTAX
from sorites.logic.rules import Atom, Rule

clingo = pytest.importorskip("clingo")

ARITIES = {"o": 0, "p": 1, "q": 1, "r": 1, "s": 2}


def random_rules(rng):
    entities = "abc"[: rng.randrange(4)]

    def atom(terms):
        name = rng.choice([name for name in ARITIES if terms or not ARITIES[name]])
        return Atom(name, tuple(rng.choices(terms, k=ARITIES[name])), rng.random() < 0.5)

    for _ in range(rng.randrange(1, 16)):
        body = tuple(atom([0, 0, 1, 2, *entities]) for _ in range(rng.choice([0, 1, 1, 2, 2, 3])))
        yield Rule(atom([*entities, *(v for a in body for v in a.variables)]), body)


def clingo_has_model(rules):
    """Any atom may be chosen, and each rule forbids its conditions without its conclusion."""
    program = "e(a). e(b). e(c). {o}. {p(X); q(X); r(X)} :- e(X). {s(X,Y)} :- e(X), e(Y)."
    for rule in rules:
        literals = [
            str(a).replace("-", "not ") for a in (*rule.conditions, rule.conclusion.opposite)
        ]
        program += f":- {', '.join(literals)}, e(X), e(Y), e(Z)."
    control = clingo.Control()
    control.add(program)
    control.ground()
    return control.solve().satisfiable


def test_random_programs_agree_with_clingo():
    rng = random.Random(0)
    programs = [list(random_rules(rng)) for _ in range(600)]
    found = list(map(has_model, programs))
    assert found == list(map(clingo_has_model, programs)) and 100 < sum(found) < 500


def test_random_clauses_at_the_threshold_agree_with_clingo():
    """No clause is forced at first, so the search must guess and go back."""
    rng, found = random.Random(0), []
    atoms = [Atom("s", (x, y)) for x in "abc" for y in "abc"] + [Atom("p", (x,)) for x in "abc"]
    for _ in range(60):
        clauses = [[rng.choice([a, a.opposite]) for a in rng.sample(atoms, 3)] for _ in range(56)]
        rules = [Rule(head, tuple(body)) for head, *body in clauses]
        found.append(has_model(rules))
        assert found[-1] == clingo_has_model(rules)
    assert 10 < sum(found) < 50


def test_too_many_instances_are_not_decided():
    texts = [*(f"e(c{n})" for n in range(100)), "p(X) :- -q(X,Y,Z,W)"]
    assert has_model([SYNTAX.premise(SYNTAX.parse(text)) for text in texts]) is None

"""The shortcuts for Datalog: each makes its own mistake, and no other."""

import clingo
import numpy as np
import pytest

import sorites
from sorites.base.arrays import Ragged
from sorites.data.questions import Questions
from sorites.models.registry import SLOPPY_PROVERS, WALKS
from sorites.models.spec import specify

RULES = "p(a). q(X) :- p(X). s(Y) :- q(X), r(X,Y), c(Y). t(b). "
NEAR_MISSES = {
    "unsigned": "r(a,b). -c(b).",
    "unordered": "r(b,a). c(b).",
    "anyone": "r(a,b). c(a).",
}


def asked(text, *goals):
    kb = sorites.parse(text.replace(". ", ".\n"), logic="datalog")
    hypotheses = np.array([kb.hypothesis_row(goal) for goal in goals])
    kbs, kb_index = Ragged.of([kb.rows]), np.zeros(len(goals), np.int32)
    return Questions(tuple(kb.constants), kbs, kb_index, hypotheses, logic="datalog")


def answers(name, questions):
    found = specify(name).build().predict(questions)
    return [list(map(questions.text_of, answer)) for answer in found]


@pytest.mark.parametrize("name", [*SLOPPY_PROVERS, *WALKS, "walks(backwards=true)"])
def test_a_shortcut_falls_for_its_own_near_miss_alone(name):
    sound = asked(RULES + "r(a,b). c(b).", "s(b)", "s(a)", "p(a)")
    assert answers(name, sound) == [["q(a)", "s(b)"], [], ["p(a)"]]
    for victim, facts in NEAR_MISSES.items():
        assert answers(name, asked(RULES + facts, "s(b)")) == [["q(a)", "s(b)"] * (name == victim)]


def test_a_sloppy_prover_knows_where_it_is_sound():
    plain, signed = asked("p(a). q(X) :- p(X).", "q(a)"), asked(RULES + "-c(b). c(a).", "s(b)")
    for name in SLOPPY_PROVERS:
        model = specify(name).build()
        assert model.misreads(signed) and not model.misreads(plain)


def random_program(rng):
    """With recursion, repeated variables and constants in rules."""

    def atom(terms):
        return f"{rng.choice(list('pqr'))}({','.join(rng.choice(terms, 2))})"

    rules = []
    for _ in range(4):
        body = f"{atom(list('XYZa'))}, {rng.choice(list('pqr'))}(X,Y)"
        rules.append(f"{rng.choice(list('pq'))}({','.join(rng.choice(list('XY'), 2))}) :- {body}.")
    return " ".join(["p(a,b). q(b,c).", *(atom(list("abc")) + "." for _ in range(5)), *rules])


@pytest.mark.parametrize(
    "name", ["unsigned", "walks(count=400)", "walks(count=400,backwards=true)"]
)
def test_with_nothing_to_miss_they_derive_what_clingo_does(name):
    goals = [f"{p}({x},{y})" for p in "pq" for x in "abc" for y in "abc"]
    model, derived = specify(name).build(), 0
    for seed in range(25):
        text, control = random_program(np.random.default_rng(seed)), clingo.Control(["-Wnone"])
        control.add(text)
        control.ground()
        holds = {str(atom.symbol) for atom in control.symbolic_atoms if atom.is_fact}
        questions = asked(text, *goals)
        found = model.predict(questions)
        assert [len(answer) > 0 for answer in found] == [goal in holds for goal in goals]
        assert set(sorites.grade(questions, found).verdicts) <= {"correct", "redundant"}
        derived += sum(len(answer) > 1 for answer in found)
    assert derived > 10


@pytest.mark.parametrize("backwards", [False, True])
def test_a_walk_never_backtracks(backwards):
    """Each of five steps has a dead end in the direction of the walk."""
    edges = [(n, n + 1) for n in range(5)]
    edges += [(n + 10, n + 1) if backwards else (n, n + 10) for n in range(5)]
    found = []
    for seed in range(60):
        facts = [f"e(n{a},n{b})." for a, b in np.random.default_rng(seed).permutation(edges)]
        questions = asked(" ".join([*facts, "at(n0). at(Y) :- at(X), e(X,Y)."]), "at(n5)")
        found += answers(f"walks(count=8,backwards={backwards})", questions)
    assert 0 < np.mean([bool(answer) for answer in found]) < 0.5
    assert {tuple(answer) for answer in found} == {(), tuple(f"at(n{n})" for n in range(1, 6))}


def test_mentions_goes_by_counts_alone():
    questions = asked("r(a,b). r(a,c). p(a). q(X) :- p(X).", "r(a,a)", "q(a)", "r(b,c)")
    assert answers("mentions", questions) == [["r(a,a)"], ["q(a)"], []]

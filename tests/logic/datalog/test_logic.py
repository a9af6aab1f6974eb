"""Datalog's prover and checker, against clingo, brute force and cases with known answers."""

import json
import pickle
import runpy
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.studies import ROOT

import sorites
from sorites.base.arrays import Ragged
from sorites.logic.datalog import checker, prover
from sorites.logic.interface import Problems, get_logic

ORACLES = runpy.run_path(str(ROOT / "benchmarks" / "datalog_agreement.py"))
ANCESTORS = "anc(X,Y) :- par(X,Y). anc(X,Z) :- par(X,Y), anc(Y,Z)."
FAMILY = f"par(a,b). par(b,c). par(c,d). par(a,e). {ANCESTORS}"


def parse(text):
    return sorites.parse(text, logic="datalog")


def chain(size):
    return "".join(f"par(n{n},n{n + 1}). " for n in range(size))


def test_random_programs_agree_with_clingo_and_brute_force():
    counts = sum(map(ORACLES["compare"], range(120)), Counter())
    assert counts["proofs of depth  5"] and counts["programs that contradict themselves"]
    assert counts["changed answers that are redundant"] > 100


def test_a_batch_in_any_order_is_labelled_as_its_kbs_are_one_by_one():
    programs = list(map(ORACLES["program"], range(60)))
    kbs = list(map(ORACLES["rows_of"], programs))
    asked = [prover.Closure(rows).atoms for rows in kbs]
    alone = [prover.label(Problems.about(*each)) for each in zip(kbs, asked, strict=True)]
    order = np.random.default_rng(0).permutation(np.tile(np.arange(sum(map(len, asked))), 5))
    goals = Ragged.of(asked)
    labels = prover.label(Problems(Ragged.of(kbs), goals.owners[order], goals.values[order]))
    proofs = Ragged.join([each.proofs for each in alone]).take(order)
    assert len(proofs.values) > 5_000 and np.array_equal(labels.proofs.values, proofs.values)
    assert (labels.lengths == np.concatenate([each.lengths for each in alone])[order]).all()


def test_a_proof_gives_its_length_and_the_rule_and_conditions_of_each_step():
    kb = parse(FAMILY)
    proof = kb.prove("anc(a,c)")
    assert proof.length == 2 and list(map(str, proof.derived)) == ["anc(b,c)", "anc(a,c)"]
    assert [(step.position, *map(str, step.conditions)) for step in proof.inferences] == [
        (4, "par(b,c)"),
        (5, "par(a,b)", "anc(b,c)"),
    ]
    assert proof.positions == (1, 4, 0, 5)
    assert proof.premises == tuple(kb.premises[position] for position in proof.positions)
    assert kb.check("anc(a,c)", ["anc(b,c)", "anc(a,c)"]) == "correct"
    fact = kb.prove("par(a,b)")
    assert (fact.length, list(map(str, fact.derived))) == (0, ["par(a,b)"])
    assert kb.prove("anc(c,a)") is None


@pytest.mark.parametrize(
    ("text", "logic", "hypothesis", "length"),
    [
        ("a -> b\nb -> c", "implication", "a -> c", 2),
        ("a\nb\na & b -> c", "horn", "c", 1),
        ("all a are b\nall b are c\nno c are d", "syllogistic", "no a are d", 2),
    ],
)
def test_the_proofs_and_samples_of_other_logics_have_their_length(text, logic, hypothesis, length):
    kb = sorites.parse(text, logic=logic)
    assert kb.prove(hypothesis).length == length
    assert set(sorites.sample(kb, invalid=0, lengths=[length]).lengths) == {length}


def test_a_step_that_another_way_makes_spare_is_dropped_and_the_length_stays():
    kb = parse("f. a :- f. b :- f. c :- a. c :- b. g :- b, c.")
    proof = kb.prove("g")
    assert (list(map(str, proof.derived)), proof.length) == (["b", "c", "g"], 3)
    assert list(map(str, proof.inferences[1].conditions)) == ["b"]
    assert kb.check("g", ["a", "b", "c", "g"]) == "redundant"
    # The other way lies in a condition that the conclusion does not mention.
    for first, second in ("ab", "ba"):
        kb = parse(
            f"f(a). f(b). e. k :- e. p(X) :- f(X). m :- k. c :- m, p(X). g :- c, p({first})."
        )
        assert f"p({second})" not in map(str, kb.prove("g").derived)


def test_thousands_of_rounds_are_proved_and_checked():
    kb = parse(f"{chain(5_000)}at(n0). at(Y) :- at(X), par(X,Y).")
    goal = kb.hypothesis_row("at(n5000)")
    labels = prover.label(Problems.about(kb.rows, goal[None]))
    assert labels.lengths[0] == len(labels.proofs[0]) == 5_000
    assert kb.grade(goal, labels.proofs[0]) == "correct"
    cut = np.delete(labels.proofs[0], 4_000, axis=0)
    assert kb.checker.first_wrong_step(goal, cut) == ("skipped step", 4_000)


def test_tables_grow_and_stats_count_every_hypothesis():
    stats = parse(chain(200) + ANCESTORS).stats()
    assert stats.lengths == {0: 200} | {depth: 201 - depth for depth in range(1, 201)}
    assert stats.valid + stats.invalid == 2 * 201**2 and stats.cyclic
    assert not parse("p(a). q(X) :- p(X). -p(b) :- q(a).").stats().cyclic
    assert parse("p(a). q(X) :- p(X). p(b) :- q(a).").stats().cyclic


def test_threads_and_copies_of_one_kb_get_the_same_proofs():
    kb, goals = parse(chain(200) + ANCESTORS), [f"anc(n{n},n200)" for n in range(150, 200)]
    with ThreadPoolExecutor(4) as pool:
        proofs = list(pool.map(kb.prove, goals))
    assert len(pickled := pickle.dumps(kb)) < 100_000
    assert proofs == list(map(pickle.loads(pickled).prove, goals))


def test_a_small_kb_is_proved_without_numba():
    code = (
        "import sys, sorites; kb = sorites.parse(sys.argv[1], logic='datalog');"
        "print(*kb.prove('anc(a,d)').derived, 'numba' in sys.modules)"
    )
    command = [sys.executable, "-c", code, FAMILY]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert printed == "anc(c,d) anc(b,d) anc(a,d) False\n"


def test_work_past_the_limits_is_refused(monkeypatch):
    for module in (prover, checker):
        monkeypatch.setattr(module, "MOST_ATOMS", 20_000)
        monkeypatch.setattr(module, "MOST_MATCHES", 100_000)
    facts, product = "".join(f"e(n{n}). " for n in range(1_000)), "e(X), e(Y), e(Z), e(W)"
    kb, goal = parse(f"{facts}big(X,Y,Z,W) :- {product}."), "big(n1,n2,n3,n4)"
    with pytest.raises(sorites.InputError, match="20,000 atoms"):
        kb.prove(goal)
    with pytest.raises(sorites.InputError, match="20,000 atoms"):
        kb.check(goal, [])
    assert kb.check(goal, [goal]) == "correct"
    kb = parse(f"{chain(150)}anc(X,Y) :- par(X,Y). anc(X,Z) :- anc(X,Y), anc(Y,Z).")
    with pytest.raises(sorites.InputError, match="100,000 matches"):
        kb.prove("anc(n0,n9)")
    with pytest.raises(sorites.InputError, match="100,000 matches"):
        kb.check("anc(n9,n0)", [])
    kb = parse(f"{chain(300)}at(n0). at(Y) :- at(X), par(X,Y).")
    with pytest.raises(sorites.InputError, match="20,000 steps in all"):
        sorites.sample(kb)
    # Conditions that add nothing to the conclusion are met once.
    kb = parse(f"{facts}some(X) :- {product}.")
    assert kb.prove("some(n7)").length == 1 and kb.check("some(n7)", []) == "missed"


def test_a_contradiction_is_refused_but_answers_are_still_graded():
    text = "big(bob). -red(ann). -red(bob). red(X) :- big(X)."
    kb = parse(text)
    assert str(kb.contradiction) == "red(bob)"
    assert kb.check("red(bob)", ["red(bob)"]) == "correct"
    for ask in (lambda: kb.prove("big(bob)"), kb.stats, lambda: sorites.sample(kb)):
        with pytest.raises(sorites.InputError, match=r'both "red\(bob\)" and "-red\(bob\)"'):
            ask()
    assert parse("red(bob,bob). -red(bob).").contradiction is None


@pytest.mark.parametrize(
    ("hypothesis", "message"),
    [("anc(a)", "has 1 argument, but .* has 2"), ("a(anc)", "is an entity"), ("anc(a,zed)", "zed")],
)
def test_a_mistyped_hypothesis_is_an_error(hypothesis, message):
    with pytest.raises(sorites.InputError, match=message):
        parse(FAMILY).prove(hypothesis)


@pytest.mark.parametrize(
    ("steps", "verdict", "wrong"),
    [
        ("anc(c,d) anc(b,d) anc(a,d)", "correct", None),
        ("par(c,d) anc(c,d) par(c,d) anc(b,d) anc(a,d)", "correct", None),
        ("anc(c,d) anc(b,c) anc(a,c) anc(b,d) anc(a,d)", "redundant", ("wrong branch", 2)),
        ("anc(c,d) anc(b,d) anc(a,d) anc(a,b)", "redundant", ("wrong branch", 4)),
        ("anc(c,d) anc(b,d) anc(c,d) anc(a,d)", "redundant", ("repeat", 3)),
        ("anc(c,d) anc(a,d)", "incomplete", ("skipped step", 2)),
        ("anc(b,d) anc(c,d) anc(a,d)", "incomplete", ("skipped step", 1)),
        ("anc(c,d) anc(b,d)", "incomplete", ("early stop", 3)),
        ("anc(c,d) -anc(b,d) anc(a,d)", "incomplete", ("wrong sign", 2)),
        ("anc(d,c) anc(b,d) anc(a,d)", "incomplete", ("swapped arguments", 1)),
        ("anc(e,d) anc(a,d)", "incomplete", ("unmet condition", 1)),
        ("anc(c,d) anc(a,d):-par(a,b) anc(a,d)", "invented", ("invented premise", 2)),
    ],
)
def test_the_first_wrong_step_is_named(steps, verdict, wrong):
    kb = parse(FAMILY)
    data = sorites.sample(kb, invalid=0, lengths=[3])
    rows = [kb.syntax.row(kb.syntax.parse(step), kb.constants.index) for step in steps.split()]
    grading = sorites.grade(data, [np.array(rows)])
    assert grading.verdicts == [verdict] == [kb.check("anc(a,d)", steps.split())]
    assert (grading.first_wrong_steps[0], grading.wrong_at[0]) == (wrong or (None, None))


def test_a_refutation_is_a_closed_set_that_lacks_the_goal():
    rng, outcomes = np.random.default_rng(0), set()
    for rules in map(ORACLES["program"], range(60)):
        kb, truth = ORACLES["kb_of"](rules), ORACLES["BruteForce"](rules)
        atoms = ORACLES["hypotheses"](rules)
        for _ in range(5):
            goal, extra = (atoms[place] for place in rng.integers(len(atoms), size=2))
            reached = [atom for atom in [*truth.depths, extra] if rng.random() < 0.9]
            known = {*truth.facts, *reached}
            refutes = goal not in known and not truth.following(known)
            rows = ORACLES["rows_of"]([goal, *reached])
            assert kb.checker.refutes(rows[0].tolist(), rows[1:]) == refutes
            outcomes.add(refutes)
    assert outcomes == {True, False}


@pytest.mark.parametrize("hard", [False, True])
def test_samples_are_distinct_and_rightly_labelled(hard):
    rng = np.random.default_rng(0)
    for rules in map(ORACLES["program"], range(25)):
        kb, depths = ORACLES["kb_of"](rules), ORACLES["BruteForce"](rules).depths
        signature = kb._signature
        for invalid in (7, 10**9):
            drawn, labels = get_logic("datalog").sample(kb.rows, 2, invalid, hard, rng)
            atoms = list(map(kb.formula, drawn.tolist()))
            assert len(set(atoms)) == len(atoms)
            assert [atom in depths for atom in atoms] == labels.valid.tolist()
            wanted = {depth: min(count, 2) for depth, count in Counter(depths.values()).items()}
            assert Counter(labels.lengths[labels.valid].tolist()) == wanted
            assert (~labels.valid).sum() == min(invalid, sum(signature.sizes) - len(depths))


def test_hard_samples_keep_each_entity_in_its_usual_place(cli, tmp_path):
    facts = "".join(f"in(p{n},town{n % 5}).\n" for n in range(60))
    (file := tmp_path / "towns.kb").write_text(f"{facts}lives(X,Y) :- in(X,Y).")
    out = tmp_path / "sample.jsonl"
    assert cli("kb", "sample", file, "--logic", "datalog", "--hard", "--out", out)[0] == 0
    lines = list(map(json.loads, out.read_text().splitlines()))
    assert all("(p" in line["hypothesis"] and ",town" in line["hypothesis"] for line in lines)
    assert all(line["proof"] == [line["hypothesis"]] * line["valid"] for line in lines)
    assert len(lines) == 240

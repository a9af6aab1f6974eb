"""Datalog twins, against clingo. A careless reader is clingo on a rewritten text."""

import csv
import itertools
import re

import clingo
import networkx as nx
import numpy as np
import pytest
from support.studies import InlineBackend

import sorites
from sorites.families.family import SPLITS
from sorites.families.twins import Twins
from sorites.models.baselines import Walk

ATOM = re.compile(r"(-?)(\w+)\(([\w,]+)\)")


def pairs(count, split="test", converses=0.0, **dials):
    """The premises of each pair, its valid hypothesis and its invalid one, as users get them."""
    data = sorites.generate(2 * count, logic="datalog", split=split, converses=converses, **dials)
    records = data.records()
    for _, both in data.by_kb():
        invalid, valid = sorted((records[i] for i in both), key=lambda record: record["valid"])
        yield valid["premises"], valid["hypothesis"], invalid["hypothesis"]


def model(premises):
    """It has none, and raises StopIteration, if both signs of an atom hold."""
    control = clingo.Control(["--warn=none"])
    control.add("base", [], "\n".join(premises))
    control.ground([("base", [])])
    with control.solve(yield_=True) as models:
        return set(map(str, next(iter(models)).symbols(atoms=True)))


def parted(premises):
    return [p for p in premises if ":-" in p], [p for p in premises if ":-" not in p]


def start_of(premises, valid):
    """Every other property is stated of both copies."""
    unary = [fact for fact in parted(premises)[1] if "," not in fact]
    odd = (f for f in unary if sum(ATOM.match(g)[2] == ATOM.match(f)[2] for g in unary) % 2)
    return next(fact for fact in odd if valid not in model(set(premises) - {fact}))


def positive(text):
    """With negated predicates as others, since a careless reader may derive both signs."""
    return re.sub(r"(?<!:)-", "no_", text)


def graph_of(premises, marked=""):
    """Of premises and names, with nothing of the names' spelling or of the conditions' order."""
    graph = nx.Graph()
    for premise in (*premises, marked):
        head = ATOM.search(premise)
        for atom in ATOM.finditer(premise):
            node, terms = (premise, atom.start()), atom[3].split(",")
            graph.add_node(node, kind=f"{atom[1]} {atom.start() == 0} {premise == marked}")
            graph.add_edge(node, atom[2], place="predicate")
            graph.add_edge(node, (premise, head.start()), place="rule")
            for place, term in enumerate(terms):
                graph.add_edge(node, (premise, term) if term.isupper() else term, place=str(place))
    nx.set_node_attributes(graph, {n: "" for n, kind in graph.nodes("kind") if not kind}, "kind")
    return graph


def shape(premises, marked="", radius=6):
    return nx.weisfeiler_lehman_graph_hash(graph_of(premises, marked), "place", "kind", radius)


@pytest.mark.parametrize(
    "dials",
    [
        {},
        {"negation": False, "converses": 0.5},
        {"arity": 3, "conditions": 2, "forks": 0, "distractors": 9},
        {"arity": 4, "conditions": 6, "forks": 12, "order": "backward", "converses": 0.5},
    ],
)
def test_clingo_confirms_the_labels_and_the_dials(dials):
    arities, conditions, signs = set(), set(), set()
    for premises, valid, invalid in pairs(18, length=[1, 2, 3, 4, 7, 12], **dials):
        holds, (rules, facts) = model(premises), parted(premises)
        assert valid in holds and invalid not in holds and len(set(premises)) == len(premises)
        derived = [ATOM.match(atom)[3] for atom in holds - {fact[:-1] for fact in facts}]
        assert len(derived) == len(set(derived))  # one atom an entity, so a refutation is short
        for atoms in map(ATOM.findall, rules):
            assert all(terms.isupper() for *_, terms in atoms)
            arities.add(max(terms.count(",") + 1 for *_, terms in atoms))
            conditions.add(len(atoms) - 1)
        signs |= {sign for sign, *_ in ATOM.findall(" ".join(premises))}
    assert arities == {dials.get("arity", 2)} and conditions == {2, dials.get("conditions", 3)}
    assert signs == ({"", "-"} if dials.get("negation", True) else {""})


@pytest.mark.parametrize("converses", [0, 1])
def test_the_twins_look_the_same_but_for_the_fact_that_starts_the_proof(converses):
    for premises, valid, invalid in pairs(4, length=[1, 2, 3, 4], converses=converses):
        assert valid.split("(")[0] == invalid.split("(")[0]
        start = start_of(premises, valid)
        rest = [premise for premise in premises if premise != start]
        assert shape(rest, valid, 24) == shape(rest, invalid, 24) and valid not in model(rest)
        assert shape(premises, valid, 24) != shape(premises, invalid, 24)


def test_as_many_walks_of_each_length_lead_to_both_twins_if_rules_are_ignored():
    for premises, valid, invalid in pairs(12, length=[2, 3, 5, 10]):
        links = [ATOM.match(fact)[3].split(",") for fact in parted(premises)[1] if "," in fact]
        start, *twins = (ATOM.match(a)[3] for a in (start_of(premises, valid), valid, invalid))
        graph = nx.MultiGraph(links)
        matrix, names = nx.to_numpy_array(graph, dtype=int), list(graph)
        walks = [np.linalg.matrix_power(matrix, n)[names.index(start)] for n in range(12)]
        first, second = np.array(walks).T[list(map(names.index, twins))]
        assert first.any() and np.array_equal(first, second)


def with_links(rules, relation, change):
    return [ATOM.sub(lambda a: change(*a.groups()) if a[2] == relation else a[0], r) for r in rules]


def flipped(sign, name, terms):
    return f"{'' if sign else '-'}{name}({terms})"


def swapped(sign, name, terms):
    return f"{sign}{name}({terms[::-1]})"


@pytest.mark.parametrize("change", [flipped, swapped])
def test_one_sign_or_one_order_of_arguments_in_the_rules_decides_between_the_twins(change):
    """So no count or position in the facts can stand in for reading it."""
    for premises, valid, invalid in pairs(15, length=[1, 2, 3, 5, 10]):
        rules, facts = parted(premises)
        relations = {name for _, name, terms in ATOM.findall(" ".join(rules)) if "," in terms}
        changed = (model(facts + with_links(rules, name, change)) for name in sorted(relations))
        assert any(invalid in holds and valid not in holds for holds in changed)


def test_no_sign_and_no_order_of_arguments_is_the_usual_one():
    data = sorites.generate(1000, logic="datalog", length=1, invalid=0)
    found = []
    for record in data.records():
        head = record["hypothesis"].split("(")[0]
        rule = next(rule for rule in record["premises"] if rule.startswith(f"{head}("))
        found += [
            (s == "-", t[0] == rule[len(head) + 1]) for s, _, t in ATOM.findall(rule) if t[1:]
        ]
    assert np.mean(found, axis=0) == pytest.approx(0.5, abs=0.05)


def reading_both_ways(rule):
    head, *conditions = (atom[0] for atom in ATOM.finditer(rule))
    others = ([*conditions[:n], *conditions[n + 1 :]] for n in range(len(conditions)))
    turned = zip(conditions, others, strict=True)
    return [rule, *(f"{c} :- {head}, {', '.join(rest)}." for c, rest in turned if "," not in c)]


def guarding_either(rule, guards):
    return [
        ATOM.sub(lambda a, v=variable: f"{a[1]}{a[2]}({v})" if a[2] in guards else a[0], rule)
        for variable in "XY"
    ]


def test_each_careless_reader_derives_both_twins():
    for premises, valid, invalid in pairs(12, length=[5, 10]):
        rules, facts = parted(premises)
        unary = [ATOM.match(fact)[2] for fact in facts if "," not in fact]
        guards = {name for name in unary if unary.count(name) > 1}
        turned = [re.sub(r"(\w+),(\w+)", r"\2,\1", fact) for fact in facts]
        for misread in (
            [re.sub(r"(?<!:)-", "", premise) for premise in premises],
            premises + turned,
            facts + [each for rule in rules for each in guarding_either(rule, guards)],
            facts + [each for rule in rules for each in reading_both_ways(rule)],
        ):
            holds = model(map(positive, misread))
            for twin in (valid, invalid):
                assert holds & {positive(twin), twin.replace("-", "")}


def test_a_walk_that_never_backtracks_finds_few_proofs():
    for size, forks, least, most in ((10, 0, 1, 1), (150, None, 0, 0.1)):
        data = sorites.generate(size, logic="datalog", length=10, forks=forks, invalid=0)
        assert least <= sorites.grade(data, Walk().predict(data.questions())).accuracy <= most


def test_a_converse_follows_if_its_consequence_is_taken_to_prove_it():
    for premises, _, invalid in pairs(12, length=[1, 2, 3, 6], converses=1):
        rules, facts = parted(premises)
        only_backwards = [each for rule in rules for each in reading_both_ways(rule)[1:]]
        assert positive(invalid) in model(map(positive, facts + only_backwards))
        assert invalid not in model(premises)


@pytest.mark.parametrize("converses", [0, 1])
def test_all_conclusions_but_the_invalid_hypothesis_are_no_refutation(converses):
    for premises, _, invalid in pairs(30, length=[1, 2, 3], converses=converses):
        rules, facts = parted(premises)
        entities = set(re.findall(r"(?<=[(,])\w+", " ".join(facts)))
        claimed = {f"{rule.split('(')[0]}({entity})" for rule in rules for entity in entities}
        stated = [*facts, *(f"{atom}." for atom in claimed - {invalid})]
        one_step = [f"next_{positive(rule)}" for rule in rules]
        assert f"next_{positive(invalid)}" in model([*map(positive, stated), *one_step])


def test_from_length_2_a_dead_end_leaves_every_proof():
    for premises, valid, _ in pairs(45, length=[2, 3, 4]):
        rules, facts = parted(premises)
        proof = sorites.parse("\n".join(premises), logic="datalog").prove(valid)
        # Without what follows from the goal, more is derived than the proof needs.
        goal = ATOM.match(valid)[3]
        before = model(rules + [fact for fact in facts if goal not in fact]) - model(facts)
        assert len(before) >= len(proof.inferences)


@pytest.mark.parametrize("split", SPLITS)
def test_every_split_has_twins_for_any_dials(split):
    """Drawing goes on until a KB fits its room and its split, so it must be sure to end."""
    names = "arity", "negation", "conditions", "forks"
    for values in itertools.product((2, 3, 4), (True, False), (None, 2, 6), (None, 0, 1, 9)):
        twins = Twins(logic="datalog", length="1-5,8,9", **dict(zip(names, values, strict=True)))
        data = twins.pairs(range(7), 0, split, 0.5)
        assert (data.kbs.sizes <= list(map(twins.most_premises, twins.length))).all()
        assert twins.syntax.are_formulas(data.kbs.values[:50], len(twins.vocabulary))


@pytest.mark.parametrize("negation", [True, False])
def test_no_split_has_another_ones_kb_under_other_names(negation):
    train, validation, test = (
        {shape(premises) for premises, *_ in pairs(60, split, length=1, negation=negation)}
        for split in SPLITS
    )
    assert min(map(len, (train, validation, test))) >= 10
    assert not train & test and not train & validation and not validation & test


def test_short_proofs_have_small_kbs_and_long_ones_the_same_vocabulary():
    data = sorites.generate(600, logic="datalog", length=[1, 2, 3, 100])
    for length, most in ((1, 19), (2, 19), (3, 26), (100, 2500)):
        assert data.sizes[data.lengths == length].mean() < most
    assert data.vocabulary == sorites.stream(8, logic="datalog", length=1).vocabulary
    fixed = sorites.generate(40, logic="datalog", length="1-5", premises=180, converses=0.5)
    assert set(fixed.sizes) == {180}


def test_a_pair_depends_on_no_other():
    many = Twins(length=[40, 3, 5], distractors=4, logic="datalog").pairs(range(30), 1, "test")
    alone = Twins(length=5, distractors=4, logic="datalog").pairs([17], 1, "test")
    assert np.array_equal(alone.kbs[0], many.kbs[17])
    assert np.array_equal(alone.hypotheses, many.hypotheses[34:36])


@pytest.mark.parametrize("order", ["forward", "backward"])
def test_the_links_of_the_proof_can_stand_in_order(order):
    for premises, valid, _ in pairs(4, length=6, order=order):
        proof = sorites.parse("\n".join(premises), logic="datalog").prove(valid)
        links = [c for step in proof.inferences for c in step.conditions if len(c.arguments) == 2]
        places = [premises.index(f"{link}.") for link in links]
        assert len(places) == 6 and places == sorted(places, reverse=order == "backward")


@pytest.mark.parametrize(
    ("dials", "message"),
    [
        ({"arity": 3}, "implication logic has no arity"),
        ({"logic": "horn", "negation": True}, "horn logic has no negation"),
        ({"logic": "datalog", "arity": 1}, "arity must be from 2 to 4"),
        ({"logic": "datalog", "conditions": 7}, "conditions must be from 2 to 6"),
        ({"logic": "datalog", "negation": "no"}, "negation must be true or false"),
        ({"logic": "datalog", "premises": 100}, "need up to 180 premises"),
        ({"logic": "datalog", "constants": 100}, "need 131 constants"),
    ],
)
def test_dials_that_cannot_be_met_are_refused(dials, message):
    with pytest.raises(sorites.InputError, match=message):
        sorites.generate(10, length=5, **dials)


def test_the_command_line_and_a_study_file_set_the_dials(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("sorites.study.runner.open_backend", lambda *_: InlineBackend())
    study = tmp_path / "study.toml"
    study.write_text(
        'models = "oracle"\nlogic = "datalog"\nlength = 1\nexamples = 20\nper_length = 2\n'
        'tests = "wider"\narity = 3\nnegation = false\n'
    )
    assert cli("run", study, "--out", tmp_path / "out", "--arity", 4)[0] == 0
    rows = list(csv.DictReader((tmp_path / "out" / "results.csv").read_text().splitlines()))
    assert {(row["arity"], row["negation"]) for row in rows} == {("4", "false")}
    assert {row["conditions"] for row in rows if row["test"] == "wider"} == {"4"}
    status, _, error = cli("reach", "--models", "oracle", "--negation", "false", "--dry-run")
    assert status == 2 and "implication logic has no negation" in error

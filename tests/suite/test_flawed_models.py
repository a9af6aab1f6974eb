"""For each test, a model with one flaw passes `initial` and is caught by that test."""

from itertools import pairwise

import networkx as nx
import pytest
from support.studies import share

import sorites
from sorites.formats.files import default_kb


@pytest.fixture(autouse=True)
def no_shortcuts(monkeypatch):
    """They take most of a study's time, and nothing here reads their answers."""
    monkeypatch.setattr("sorites.study.config.baselines_for", lambda _: ["oracle"])


def solve(premises, hypothesis, cache={}):  # noqa: B006
    key = premises.tobytes()
    if key not in cache:
        cache[key] = nx.DiGraph((a, b, {"at": n}) for n, (a, b) in enumerate(premises.tolist()))
    graph = cache[key]
    try:
        path = nx.shortest_path(graph, *hypothesis.tolist())
    except (nx.NetworkXNoPath, nx.NodeNotFound):
        return []
    return [graph.edges[edge]["at"] for edge in pairwise(path)]


class Sound:
    """Right about whatever the premises say, so a second name is a stranger to it."""

    def fit(self, train, context):
        self.premises = train[0].premises
        self.taught = {tuple(e.hypothesis): e.proof.tolist() for e in train}
        self.lengths = {len(proof) for proof in self.taught.values() if proof}
        self.pairs = {pair for proof in self.taught.values() for pair in pairwise(proof)}
        context.checkpoint(1, 1)

    def predict(self, questions):
        return [self.answer(q, solve(q.premises, q.hypothesis)) for q in questions]

    def answer(self, question, proof):
        return proof


class LengthCapped(Sound):
    def answer(self, question, proof):
        return proof[: max(self.lengths)]


class CannotStopEarly(Sound):
    def answer(self, question, proof):
        return proof if len(proof) >= min(self.lengths) else []


class KnowsOnlyPairs(Sound):
    def answer(self, question, proof):
        return proof if set(pairwise(proof)) <= self.pairs else []


class IgnoresTheKB(Sound):
    def answer(self, question, proof):
        return solve(self.premises, question.hypothesis)


class OrderBound(Sound):
    def answer(self, question, proof):
        places = {tuple(row): n for n, row in enumerate(self.premises)}
        return [places.get(tuple(question.premises[step]), step) for step in proof]


class SizeBound(Sound):
    def answer(self, question, proof):
        return solve(question.premises[: len(self.premises)], question.hypothesis)


class Memorising(Sound):
    def answer(self, question, proof):
        return self.taught.get(tuple(question.hypothesis), proof)


class MisremembersParts(Sound):
    def answer(self, question, proof):
        return proof[1:] if tuple(question.hypothesis) in self.taught else proof


def measure(results, name, **wanted):
    wanted |= {"model": "flawed", "measure": name, "valid": True}
    values = [m["value"] for m in results.measures if wanted.items() <= m.items()]
    return sum(values) / len(values)


def run(model, test):
    trained = {test: [5]} if test in ("longer", "shorter") else {}
    results = sorites.test(
        {"flawed": model}, kb="default", tests=["initial", test], per_length=100, **trained
    )
    assert not results.failures
    for valid in (True, False):
        assert share(results.rows, model="flawed", test="initial", valid=valid) >= 0.95
    return results


@pytest.mark.parametrize(
    ("test", "model", "condition"),
    [
        ("longer", LengthCapped, "0-5"),
        ("shorter", CannotStopEarly, "5-10"),
        ("recombine", KnowsOnlyPairs, "new-pairs"),
        ("rename", IgnoresTheKB, "permutation-1"),
        ("synonym", Sound, "second-name"),
        ("reorder", OrderBound, "shuffle-1"),
        ("transfer", SizeBound, "larger"),
    ],
)
def test_accuracy_gives_the_flaw_away(quick, test, model, condition):
    rows = run(model, test).rows
    assert share(rows, model="flawed", test=test, condition=condition, valid=True) < 0.3
    assert share(rows, model="oracle") == 1


def test_rewire_catches_a_model_that_ignores_the_kb(quick):
    assert measure(run(IgnoresTheKB, "rewire"), "both_right") == 0
    assert measure(run(Sound, "rewire"), "both_right") == 1


def test_localism_catches_a_model_whose_parts_disagree_with_the_whole(quick):
    assert measure(run(MisremembersParts, "localism"), "consistency") < 0.3
    assert measure(run(Sound, "localism"), "consistency") == 1


def test_exceptions_tell_a_memoriser_from_a_follower_of_the_rule(quick):
    memoriser, follower = run(Memorising, "exceptions"), run(Sound, "exceptions")
    assert measure(memoriser, "follows_exception", at=1) == 1
    assert measure(follower, "follows_rule", at=1) == 1
    assert share(memoriser.rows, model="flawed", test="exceptions") == 0


def test_agreement_follows_the_premises_and_not_their_positions(quick):
    assert measure(run(Sound, "reorder"), "agreement") == 1
    assert measure(run(OrderBound, "reorder"), "agreement") < 0.1


@pytest.mark.parametrize(
    ("training", "kb"),
    [("one", None), ("many", None), ("many", "default"), ("one", "real"), ("many", "real")],
)
def test_the_oracle_is_right_on_every_test(quick, request, monkeypatch, training, kb):
    monkeypatch.setattr("sorites.suite.generalisation._TRANSFER_ITEMS", 100)
    if kb == "real":
        from sorites.api.kbs import cut_kb

        whole = sorites.load(request.getfixturevalue("shared_data") / "hierarchies" / "so.obo")
        kb = cut_kb(whole, 50, seed=0)
    elif kb == "default":
        kb = default_kb()
    many = {"examples": 300, "shape": None if kb else "layered"} if training == "many" else {}
    results = sorites.test([], kb=kb, training=training, per_length=8, **many)
    rows = [row for row in results.rows if row["model"] == "oracle"]
    expected = {"initial", "longer", "shorter", "exceptions", "localism", "rename", "reorder"}
    expected |= {"synonym", "rewire", "transfer", *["recombine"] * (training == "one")}
    assert {row["test"] for row in rows} >= expected
    assert all(row["correct"] == row["n"] and row["hamming"] == 0 for row in rows)
    paired = ("agreement", "consistency", "both_right", "follows_rule")
    values = {
        m["value"] for m in results.measures if m["model"] == "oracle" and m["measure"] in paired
    }
    assert values == {1}

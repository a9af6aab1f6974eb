"""The compiled passes, against the plain one and against networkx."""

import networkx as nx
import numpy as np
import pytest

from sorites.base.ragged import Ragged
from sorites.data.questions import Examples
from sorites.models.fixpoint.descent import scores
from sorites.models.fixpoint.lessons import draw_lessons
from sorites.models.fixpoint.network import Network
from sorites.models.fixpoint.packed import MOST_CHANNELS, Gates, graph_of, marks
from sorites.models.fixpoint.thinning import answer

CONSTANTS = 9


def random_question(rng):
    """Any graph, cycles included, and any two constants."""
    pairs = np.argwhere(~np.eye(CONSTANTS, dtype=bool)).astype(np.int32)
    return rng.permutation(pairs)[: rng.integers(25)], rng.permutation(pairs)[0]


def random_weights(channels, rng):
    return rng.normal(-np.log10(channels) - 0.3, 1, Network.size(channels))


@pytest.mark.parametrize("channels", [1, 3, 8, MOST_CHANNELS])
def test_the_three_passes_mark_the_same_premises(channels):
    rng, outcomes = np.random.default_rng(channels), set()
    for _ in range(100):
        premises, hypothesis = random_question(rng)
        weights = random_weights(channels, rng)
        network, graph = Network.of(weights, channels), graph_of(premises, CONSTANTS)
        plain = network.run(premises, hypothesis, CONSTANTS)[1] >= 0
        assert (marks(Gates.of(network), graph, hypothesis) == plain).all()
        ranks = weights.argsort().argsort().astype(np.int16)
        assert ((np.sort(weights)[scores(ranks, channels, graph, hypothesis)] > 0) == plain).all()
        outcomes.update(plain.tolist())
    assert outcomes == {False, True}


def test_a_score_is_the_threshold_at_which_its_premise_loses_its_mark():
    rng = np.random.default_rng(0)
    for _ in range(20):
        premises, hypothesis = random_question(rng)
        ranks = rng.permutation(Network.size(3)).astype(np.int16)
        scored = scores(ranks, 3, graph_of(premises, CONSTANTS), hypothesis)
        for threshold in range(len(ranks)):
            marked_at = Network.of(ranks - threshold, 3).run(premises, hypothesis, CONSTANTS)[1]
            assert ((scored > threshold) == (marked_at >= 0)).all()


def test_thinning_leaves_one_path_where_the_network_marks_all_walks():
    network = Network.of(np.zeros(Network.size(2)), 2)
    network.start[0, 0] = network.start[1, 1] = 1
    network.carry[0, 0, 0] = network.carry[1, 1, 1] = network.read[0, 1] = 1
    rng, several = np.random.default_rng(0), 0
    for _ in range(300):
        premises, hypothesis = random_question(rng)
        graph = nx.DiGraph(premises.tolist())
        graph.add_nodes_from(range(CONSTANTS))
        paths = [set(path) for path in nx.all_simple_edge_paths(graph, *hypothesis.tolist())]
        cited = answer(Gates.of(network), graph_of(premises, CONSTANTS), hypothesis)
        assert set(map(tuple, premises[cited].tolist())) in (paths or [set()])
        several += len(paths) > 1
    assert several > 50


def test_thinning_cites_only_what_the_network_marks():
    rng, thinned = np.random.default_rng(0), 0
    for _ in range(200):
        premises, hypothesis = random_question(rng)
        gates = Gates.of(Network.of(random_weights(3, rng), 3))
        graph = graph_of(premises, CONSTANTS)
        marked, cited = marks(gates, graph, hypothesis), answer(gates, graph, hypothesis)
        assert marked[cited].all()
        assert bool(len(cited)) == marked.any()
        thinned += len(cited) < marked.sum()
    assert thinned > 20


def test_a_lesson_holds_its_answer_and_no_other_proof():
    rng = np.random.default_rng(0)
    kbs, hypotheses, proofs = [], [], []
    for _ in range(200):
        premises, hypothesis = random_question(rng)
        graph = nx.DiGraph((*p, {"position": i}) for i, p in enumerate(premises.tolist()))
        graph.add_nodes_from(range(CONSTANTS))
        path = next(nx.all_simple_edge_paths(graph, *hypothesis.tolist()), [])
        kbs.append(premises)
        hypotheses.append(hypothesis)
        proofs.append([graph.edges[edge]["position"] for edge in path])
    names = tuple("abcdefghi")
    train = Examples(
        names, Ragged.of(kbs), np.arange(len(kbs)), np.array(hypotheses), proofs=Ragged.of(proofs)
    )
    lessons = draw_lessons(train, rng)
    assert (np.diff(lessons.offsets) > lessons.answer_sizes).mean() > 0.5
    for i, premises in enumerate(Ragged(lessons.offsets, lessons.premises)):
        graph = nx.DiGraph(premises.tolist())
        graph.add_nodes_from(range(lessons.constants[i]))
        paths = nx.all_simple_edge_paths(graph, *lessons.hypotheses[i].tolist())
        proof = set(map(tuple, premises[: lessons.answer_sizes[i]].tolist()))
        assert list(map(set, paths)) == ([proof] if proof else [])

"""The generator of twins, against networkx."""

import itertools

import networkx as nx
import numpy as np
import pytest

import sorites
from sorites.data.twins import twin_pairs
from sorites.logic.dials import ORDERS, SPLITS, Dials


def graph_of(rows):
    return nx.DiGraph(rows.tolist())


def marked(graph, hypothesis):
    copy = graph.copy()
    nx.set_node_attributes(copy, "", "end")
    copy.nodes[hypothesis]["end"] = "here"
    return copy


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("forks", [0, 1, 4])
def test_one_twin_has_one_proof_and_the_other_looks_the_same(forks, order):
    dials = Dials([1, 2, 7], forks=forks, distractors=9, order=order)
    data = twin_pairs(dials, range(6), 0, "train")
    for pair, rows in enumerate(data.kbs):
        graph, length = graph_of(rows), dials.lengths[pair % 3]
        (start, end), (same_start, twin) = data.hypotheses[2 * pair : 2 * pair + 2].tolist()
        (path,) = nx.all_simple_paths(graph, start, end)
        assert len(path) == length + 1 and len(graph.edges) == len(rows)
        assert same_start == start and not nx.has_path(graph, start, twin)
        near = graph.subgraph(nx.node_connected_component(graph.to_undirected(), start))
        assert twin in near and len(near.edges) == len(rows) - 9
        assert nx.vf2pp_is_isomorphic(marked(near, end), marked(near, twin), node_label="end")
        assert sum(graph.out_degree(step) - 1 for step in path[:-1]) == min(forks, length)
        assert sum(graph.in_degree(step) - 1 for step in path[1:]) == min(forks, length)
        proof = data.proofs[2 * pair].tolist()
        assert rows[proof].tolist() == [list(step) for step in itertools.pairwise(path)]
        if order != "shuffled":
            assert proof == sorted(proof, reverse=order == "backward")


def test_a_pair_depends_on_no_other():
    many = twin_pairs(Dials(range(3, 6), constants=50), range(30), 1, "test")
    alone = twin_pairs(Dials(5, constants=50), [17], 1, "test")
    assert alone.key == many.take(np.array([34, 35])).key
    assert alone.key != twin_pairs(Dials(5, constants=50), [17], 2, "test").key


def test_the_smallest_kbs_are_shared_out_among_the_splits():
    kbs = [
        {frozenset(map(tuple, rows.tolist())) for rows in data.kbs}
        for seed, split in enumerate(SPLITS)
        for data in [twin_pairs(Dials(1, forks=0), range(1000), seed, split)]
    ]
    assert all(kbs) and sum(map(len, kbs)) == len(set.union(*kbs)) == 60


@pytest.mark.parametrize(("length", "forks", "shapes"), [(3, 1, 3), (3, 2, 3), (5, 2, 10)])
def test_test_shapes_are_not_training_shapes(length, forks, shapes):
    def shapes_of(split):
        return {
            tuple(graph.out_degree(layer[0]) for layer in nx.topological_generations(graph))
            for graph in map(
                graph_of, twin_pairs(Dials(length, forks=forks), range(99), 0, split).kbs
            )
        }

    train, test = shapes_of("train"), shapes_of("test")
    assert test and not train & test and len(train | test) == shapes


def test_sizes_can_be_fixed():
    data = sorites.generate(40, length=range(1, 11), premises=61, constants=200)
    assert set(data.sizes) == {61} and len(data.vocabulary) == 200
    assert sorites.generate(2, length=1000, forks=4).proofs.sizes.max() == 1000


@pytest.mark.parametrize(
    ("dials", "message"),
    [
        ({"length": 0}, "length must be from 1 to"),
        ({"length": range(5, 1)}, r"length=range\(1, 6\)"),
        ({"length": range(1, 10**12)}, "length must be from 1 to 100,000"),
        ({"length": "1 to 5"}, "length must be a whole number"),
        ({"length": 5, "forks": -1}, "forks must be from 0"),
        ({"length": 5, "order": "foward"}, 'Did you mean "forward"'),
        ({"length": 5, "premises": 27}, "need 28 premises.*raise premises"),
        ({"length": 5, "constants": 23}, "need 24 constants"),
        ({"length": 5000, "forks": 5000}, "a KB may have only 1,000,000"),
        ({"length": 5, "invalid": 50}, "from 0 to 1"),
        ({"length": 5, "split": "dev"}, "There is no split"),
        ({"length": 5, "seed": -1}, "seed must be from 0"),
        ({"length": 5, "logic": "syllogistic"}, "has no twins"),
    ],
)
def test_dials_that_cannot_be_met_are_refused(dials, message):
    with pytest.raises(sorites.InputError, match=message):
        sorites.generate(10, **dials)


def test_lengths_can_be_written_as_on_the_command_line():
    text, numbers = (sorites.generate(16, length=n) for n in ("2,5-7", [2, 5, 6, 7]))
    assert set(text.lengths) == {2, 5, 6, 7}
    assert (text.arrays()["premises"] == numbers.arrays()["premises"]).all()

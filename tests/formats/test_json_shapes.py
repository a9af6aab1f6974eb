"""JSON in its many shapes, and Python objects."""

import json

import networkx as nx
import pandas as pd
import pytest
from support.format_samples import brief, says

from sorites.base.errors import InputError
from sorites.formats.files import load

CHAIN = nx.DiGraph([("b", "a"), ("c", "b")])

FRAME = pd.DataFrame({"id": list("abc"), "parent": [None, "a", "b"]})


def node(name, *children, key="children", called="name"):
    return {called: name, key: list(children)}


TREE = node("a", node("b", node("c")))

RECORDS = [{"id": "a", "parent": None}, {"id": "b", "parent": "a"}, {"id": "c", "parent": "b"}]

SHAPES = {
    "tree": TREE,
    "forest": [node("a", node("b")), node("b", node("c"))],
    "leaves as names": node("a", node("b", "c")),
    "nameless root": {"children": [TREE]},
    "other keys": node(
        "a", node("b", {"text": "c"}, key="x", called="text"), key="x", called="text"
    ),
    "Open Images": {
        "LabelName": "a",
        "Subcategory": [
            {"LabelName": "b", "Subcategory": [{"LabelName": "c"}], "Part": [{"LabelName": "p"}]}
        ],
    },
    "a key for each level": {"name": "a", "states": [{"name": "b", "cities": [{"name": "c"}]}]},
    "tree in an envelope": {"version": 2, "data": TREE},
    "forest in a named envelope": {"title": "Pets", "categories": [TREE]},
    "a second list": {"children": [TREE], "authors": [{"name": "Al"}]},
    "a second list of links": TREE | {"links": [{"source": "x", "target": "y"}]},
    "blank names": node("", node("a", node(" ", node("b", node("", node("c"))), ""))),
    "blank keys": {"a": {"": {"b": {"": ["c"]}}}},
    "records": RECORDS,
    "records in an envelope": {"count": 3, "results": RECORDS},
    "records by key": {"a": {"name": "A"}, "b": {"parent": "a"}, "c": {"parent": "b"}},
    "lists of parents": [
        {"name": "b", "parents": ["a"]},
        {"name": "c", "parents": [{"name": "b"}]},
    ],
    "lists of children": [{"id": "a", "child_ids": ["b"]}, {"id": "b", "child_ids": ["c"]}],
    "pandas columns": json.loads(FRAME.to_json()),
    "pandas split": json.loads(FRAME.to_json(orient="split")),
    "columns": {"parent": ["a", "b"], "child": ["b", "c"]},
    "pairs": [["a", None], ["b", "a"], ["c", "b"]],
    "pairs with a header": [["parent", "child"], ["a", "b"], ["b", "c"]],
    "formulas": ["b -> a", "c -> b"],
    "child to parent": {"a": None, "b": "a", "c": "b"},
    "parent to children": {"a": ["b"], "b": ["c"]},
    "nested keys": {"a": {"b": {"c": {}}}},
    "node-link": nx.node_link_data(CHAIN, edges="links"),
    "Cytoscape": nx.cytoscape_data(CHAIN),
    "networkx tree": nx.tree_data(CHAIN.reverse(), "a"),
    "OBO Graphs": {
        "graphs": [{"edges": [{"sub": a, "pred": "is_a", "obj": b} for a, b in CHAIN.edges]}]
    },
    "the authors'": {"sample 1": {"Premises": ["b -> a", "c -> b"], "Proofs": {}}},
}


@pytest.mark.parametrize("shape", SHAPES)
def test_shapes(read, shape):
    assert brief(read("json", json.dumps(SHAPES[shape]))) == "b>a c>b"


def test_obo_graphs_gives_is_a_and_takes_labels(read):
    nodes = [{"id": "x:R_1", "lbl": "part of"}, {"id": "b", "meta": {"deprecated": True}}]
    edges = [{"sub": "b", "pred": "is_a", "obj": "a"}, {"sub": "b", "pred": "x:R_1", "obj": "c"}]
    text = json.dumps({"graphs": [{"nodes": nodes, "edges": []}, {"edges": edges}]})
    assert brief(kb := read("json", text)) == "b>a"
    assert says(kb, '--relation picks others: "part of" (1)')
    assert says(kb, "1 deprecated term")
    for name in ("part_of", "R:1", "x:R_1"):
        assert brief(read("json", text, relation=name)) == "b>c"


def test_relation_picks_one_of_several_lists(read):
    text = json.dumps({"topics": [TREE], "authors": [{"name": "Al"}]})
    with pytest.raises(InputError, match="Pick one with --relation"):
        read("json", text)
    assert brief(read("json", text, relation="topics")) == "b>a c>b"


def test_ids_keep_namesakes_apart(read):
    text = json.dumps({"id": 1, "name": "a", "children": [{"id": n, "name": "x"} for n in (2, 3)]})
    kb = read("json", text)
    assert (brief(kb), kb.labels["3"]) == ("2>1 3>1", "x")
    by_name = read("json", text, child="name")
    assert brief(by_name) == "x>a"
    assert says(by_name, "in several places")


def test_relation_picks_the_keys_of_a_tree(read):
    text = json.dumps(SHAPES["Open Images"])
    assert says(read("json", text), '"Part" (1)')
    assert brief(read("json", text, relation=["subcategory", "part"])) == "b>a c>b p>b"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[["b", "a"]\n["c", "a"]]', "line 2: is not valid JSON"),
        ('{"b": "a", "b": "c"}', 'the key "b" twice'),
        ('[["b", "a"], ["c"]]', "item 2"),
        ('[["b", "\\ud800"]]', "not valid Unicode"),
        (
            '{"name": "a", "children": [{"name": "b"}, {"size": 1}]}',
            '1 nested object without "name"',
        ),
        ('[{"id": 1, "name": "a"}, {"id": 2, "name": "b"}]', "--parent"),
        ('{"name": "app", "scripts": {"test": "run"}}', "none links to another"),
        ('{"version": 2, "premises": [["b", "a"]]}', "version"),
        ("3", "no hierarchy"),
    ],
)
def test_faults(read, text, message):
    with pytest.raises(InputError, match=message):
        read("json", text)


@pytest.mark.parametrize(
    "given", [list(CHAIN.edges), set(CHAIN.edges), CHAIN, FRAME, FRAME.to_numpy()[1:], load(CHAIN)]
)
def test_python_objects(given):
    assert brief(load(given)) == "b>a c>b"


def test_a_multigraph_has_relations_and_labels():
    graph = nx.MultiDiGraph([(2, 1, "is_a"), (2, 3, "part_of")])
    graph.nodes[2]["name"] = "lid"
    kb = load(graph, relation="is_a")
    assert (brief(kb), kb.labels) == ("2>1", {"2": "lid"})


@pytest.mark.parametrize(
    "given",
    [
        3,
        None,
        [],
        ["ab"],
        [("a",)],
        [("a", None)],
        {"a": "b"},
        nx.Graph(CHAIN),
        nx.DiGraph([(1, "1")]),
    ],
)
def test_other_objects_are_refused(given):
    with pytest.raises(InputError):
        load(given)


@pytest.mark.parametrize(
    "document",
    [
        [{"premises": ["key", "door"], "conclusion": "hall"}],
        {"premises": ["key", "door"], "conclusion": "hall"},
        [{"head": "hall", "body": ["key", "door"]}, {"head": "key", "body": []}],
        {"version": 1, "rules": [{"If": ["key", "door"], "Then": ["hall", "lamp"]}]},
    ],
)
def test_a_rule_needs_all_of_its_conditions(read, document):
    text = json.dumps(document)
    assert read("json", text, logic="horn", fact="key").prove("hall") is None
    assert read("json", text, logic="horn", fact=["key", "door"]).prove("hall")
    assert read("json", text).premises == read("json", text, logic="horn").premises


@pytest.mark.parametrize(
    "document",
    [
        {"toast": ["loaf", "grill"]},
        {"child": ["mother", "father"], "body": ["arm"]},
        [{"needs": ["loaf", "grill"], "makes": "toast"}],
        node("toast", node("loaf"), node("grill"), key="needs"),
    ],
)
def test_a_list_that_may_be_conditions_is_refused_as_rules(read, document):
    assert read("json", json.dumps(document))
    with pytest.raises(InputError, match="could be one rule's conditions"):
        read("json", json.dumps(document), logic="horn")


def test_a_hierarchy_is_not_taken_for_rules(read):
    kb = read("json", json.dumps(node("a", node("b"), node("c"))), logic="horn", fact="b")
    assert kb.prove("a")
    assert brief(read("json", '{"body": ["arm", "head"], "head": ["eye"]}')).endswith("eye>head")
    assert brief(read("json", '{"premise": ["b", "c"], "conclusion": ["a", "b"]}')) == "b>a c>b"


def test_what_other_programs_write(read):
    assert brief(read("json", '[{"path": "a"}, {"path": "a/b"}, {"path": "a/c"}]')) == "a/b>a a/c>a"
    d3 = '{"links": [{"source": {"id": "b", "x": 1}, "target": {"id": "a", "x": 2}}]}'
    assert brief(read("json", d3)) == "b>a"
    root = '{"_id": {"$oid": "a"}, "parent": null}'
    child = '{"_id": {"$oid": "b"}, "parent": {"$oid": "a"}}'
    assert brief(read("jsonl", f"{root}\n{child}")) == "b>a"
    assert says(read("json", '[{"id": "a", "parent": "#"}]'), 'Kept "#" as a name')

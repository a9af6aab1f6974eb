"""OBO, RDF, DOT and GraphML."""

import io

import networkx as nx
import pygraphviz
import pytest
from support.format_samples import SAMPLES, brief, pairs, says

from sorites.base.errors import InputError

PREFIXES = """@prefix : <x:> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
"""
OWL = """:b rdfs:subClassOf :a, [owl:onProperty :P1; owl:someValuesFrom :c] .
:P1 rdfs:label "part of" ."""


@pytest.mark.parametrize(
    ("triples", "relation", "expected", "notice"),
    [
        (OWL, None, "x:b>x:a", "OWL restriction"),
        (OWL, "part_of", "x:b>x:c", "of P1"),
        (OWL, ["rdfs:subClassOf", "x:P1"], "x:b>x:a x:b>x:c", "of subClassOf"),
        (":a skos:narrower :b .", None, "x:b>x:a", "object -> subject"),
        (":b skos:broader :a . :a skos:narrower :b, :c .", None, "x:b>x:a", "1 link stated only"),
    ],
)
def test_rdf_relations(read, triples, relation, expected, notice):
    kb = read("ttl", PREFIXES + triples, relation=relation)
    assert brief(kb) == expected
    assert says(kb, notice)


def test_english_labels_win_and_name_constants(read):
    kb = read("ttl", PREFIXES + ":b skos:broader :a; skos:prefLabel 'Katze'@de, 'cat'@en-GB .")
    assert kb.labels == {"x:b": "cat"}
    assert kb.prove("cat -> x:a").positions == (0,)


def test_obo_relations_and_labels(read):
    kb = read("obo", SAMPLES["obo"][0], relation="part of")
    assert (brief(kb), kb.labels) == ("K:1>K:3", {"K:1": "café"})


@pytest.mark.parametrize(
    "body",
    [
        "a -> b -> c; d",
        "a -> {b; c} -> {d e} [label=x]",
        "subgraph s {a b} subgraph t {c -> d} e -> subgraph s {f}",
        '"a\\"b" -> "c\\\nd"; "e\\\\" -> -1.5; "x" + "y" -> <z>',
        "a:p:n -> b:q // c -> d\n# e -> f\n/* g -> h */",
        'rankdir=LR; edge [color="a -> b"]; NODE [shape=box]; a, b -> é',
    ],
)
def test_dot_agrees_with_graphviz(read, body):
    text = f"digraph {{ {body}\n}}"
    edges = pygraphviz.AGraph(string=text).edges()
    assert set(pairs(read("dot", text))) == {(str(a), str(b)) for a, b in edges}


def test_graphml_from_networkx(read):
    graph = nx.DiGraph([("b", "a", {"relation": "is_a"}), ("b", "c", {"relation": "has"})])
    graph.nodes["b"]["name"] = "<B & b>"
    nx.write_graphml(graph, content := io.BytesIO())
    kb = read("graphml", content.getvalue(), relation="is-a")
    assert (brief(kb), kb.labels) == ("b>a", {"b": "<B & b>"})


def test_undirected_edges_need_a_direction(read):
    with pytest.raises(InputError, match="--child source"):
        read("dot", "graph { a -- b }")
    assert brief(read("dot", "graph { a -- b }", child="target")) == "b>a"


@pytest.mark.parametrize(
    ("extension", "text", "message"),
    [
        ("obo", "[Term]\nid: a\nis_a b", "line 3: .* lacks a colon"),
        ("obo", "[Term]\nis_a: b", "line 1: .* no id"),
        ("ttl", PREFIXES + ":a skos:broader", "line 4: cannot be read as Turtle"),
        ("ttl", PREFIXES + ":a :near :b .", 'Give --relation one of: "near"'),
        ("dot", "digraph {\na -> b\nc -> }", "line 3: DOT needs a name"),
        ("graphml", "<graphml>\n<graph></graphml>", "line 2: is not well-formed"),
        ("graphml", "<graphml><edge source='a'/></graphml>", "lacks its source or its target"),
        ("owl", "Prefix(:=<x:>)", "functional"),
    ],
)
def test_faults(read, extension, text, message):
    with pytest.raises(InputError, match=message):
        read(extension, text)

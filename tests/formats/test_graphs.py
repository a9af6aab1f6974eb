"""OBO, RDF, DOT and GraphML."""

import io
import sys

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
BOTH = """[owl:intersectionOf (:a
    [owl:intersectionOf (:b [owl:onProperty :P1; owl:someValuesFrom :c])])]"""
ONTOLOGIES = {
    "ofn": """# made by hand
Prefix(:=<x:z#>) Ontology(<x:z> SubClassOf(:b :a) AnnotationAssertion(rdfs:label :b "Bé")
EquivalentClasses(:c ObjectIntersectionOf(:b ObjectSomeValuesFrom(:p :d))))""",
    "omn": """Prefix: : <x:z#>\nPrefix: rdfs: <http://www.w3.org/2000/01/rdf-schema#>
Ontology: <x:z>\nClass: b SubClassOf: a Annotations: rdfs:label "Bé"
Class: c EquivalentTo: b and (p some d)""",
    "owx": """<Ontology xmlns="http://www.w3.org/2002/07/owl#" xml:base="x:z" ontologyIRI="x:z">
<SubClassOf><Class IRI="#b"/><Class IRI="#a"/></SubClassOf>
<EquivalentClasses><Class IRI="#c"/><ObjectIntersectionOf><Class IRI="#b"/><ObjectSomeValuesFrom>
<ObjectProperty IRI="#p"/><Class IRI="#d"/></ObjectSomeValuesFrom></ObjectIntersectionOf>
</EquivalentClasses><AnnotationAssertion>
<AnnotationProperty IRI="http://www.w3.org/2000/01/rdf-schema#label"/>
<IRI>#b</IRI><Literal>Bé</Literal></AnnotationAssertion></Ontology>""",
    "jsonld": """{"@context": {"z": "x:z#", "s": "http://www.w3.org/2000/01/rdf-schema#",
"o": "http://www.w3.org/2002/07/owl#"}, "@graph": [
{"@id": "z:b", "s:subClassOf": {"@id": "z:a"}, "s:label": "Bé"},
{"@id": "z:c", "o:equivalentClass": {"o:intersectionOf": {"@list": [{"@id": "z:b"}, {}]}}}]}""",
}


@pytest.mark.parametrize(
    ("triples", "relation", "expected", "notice"),
    [
        (OWL, None, "x:b>x:a", "OWL restriction"),
        (OWL, "part_of", "x:b>x:c", "of P1"),
        (OWL, ["rdfs:subClassOf", "x:P1"], "x:b>x:a x:b>x:c", "of subClassOf"),
        (":a skos:narrower :b .", None, "x:b>x:a", "object -> subject"),
        (":b skos:broader :a . :a skos:narrower :b, :c .", None, "x:b>x:a x:c>x:a", "of narrower"),
        (":b skos:broader :a . :a skos:narrower :c .", "skos:broader", "x:b>x:a", "of broader"),
        (OWL, "is_a", "x:b>x:a", "of subClassOf"),
        (f":d rdfs:subClassOf {BOTH} .", None, "x:d>x:a x:d>x:b", "OWL restriction"),
        (f":d rdfs:subClassOf {BOTH} .", "P1", "x:d>x:c", "of P1"),
        (f":d owl:equivalentClass {BOTH} .", None, "x:d>x:a x:d>x:b", "1 definition"),
        (f"{BOTH} owl:equivalentClass :d .", None, "x:d>x:a x:d>x:b", "1 definition"),
        (":d owl:intersectionOf (:a :b) .", None, "x:d>x:a x:d>x:b", "1 definition"),
        (f"{BOTH} rdfs:subClassOf :d . :b rdfs:subClassOf :a .", None, "x:b>x:a", "no IRI"),
        (":b rdfs:subClassOf :a, [owl:unionOf (:c :d)] .", None, "x:b>x:a", "no IRI"),
        (":b rdfs:subClassOf :a; owl:deprecated true .", None, "x:b>x:a", "1 deprecated term"),
        (":b rdfs:subClassOf :a . :o owl:imports :p .", None, "x:b>x:a", '1 import: "x:p"'),
    ],
)
def test_rdf_relations(read, triples, relation, expected, notice):
    kb = read("ttl", PREFIXES + triples, relation=relation)
    assert brief(kb) == expected
    assert says(kb, notice)


@pytest.mark.parametrize("syntax", ONTOLOGIES)
def test_every_syntax_of_owl_reads_alike(read, syntax):
    for extension in (syntax, "json" if syntax == "jsonld" else "owl"):
        kb = read(extension, ONTOLOGIES[syntax])
        assert (brief(kb), kb.labels) == ("x:z#b>x:z#a x:z#c>x:z#b", {"x:z#b": "Bé"})


def test_owls_own_syntaxes_name_their_extra(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyhornedowl", None)
    with pytest.raises(InputError, match=r"functional syntax, needs .*\[owl\]"):
        read("owl", ONTOLOGIES["ofn"])


def test_obo_leaves_out_conditional_links(read):
    text = """import: x.obo\n[Term]\nid: b\nis_a: a {source="s"}
is_a: c {source="s", gci_relation="part_of", gci_filler="d"} ! c
relationship: part_of e {gci_filler="d", gci_relation="part_of"}\nrelationship: part_of f"""
    kb = read("obo", text, relation=["is_a", "part_of"])
    assert brief(kb) == "b>a b>f"
    assert says(kb, "2 conditional links")
    assert says(kb, '1 import: "x.obo"')


def test_graphml_defaults(read):
    text = """<graphml><key id="r" for="edge" attr.name="relation"><default>is_a</default></key>
<key id="n" for="edge" attr.name="name"><default>an edge</default></key><graph><node id="b"/>
<edge source="b" target="a"/><edge source="b" target="c"><data key="r">has</data></edge>
</graph></graphml>"""
    assert (brief(kb := read("graphml", text)), kb.labels) == ("b>a", {})
    assert brief(read("graphml", text, relation="has")) == "b>c"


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
        ("owl", "Ontology(\nSubClassOf(<x:a>))", "line 2: cannot be read as OWL's functional"),
        ("omn", "Ontology:\nClass: q:a", "undefined prefix"),
        ("dmp", "1\t|\tall\t|\t\t|\tsynonym\t|\n", "line 1: .* give nodes.dmp"),
        ("dmp", "12\t|\t74109\t|\n", "give nodes.dmp"),
        ("txt", "flowchart LR\n  a --> b", "is a Mermaid diagram"),
        ("md", "Pets\n```mermaid\nmindmap\n  a\n```", "is a Mermaid diagram"),
        ("txt", "%% Pets\nclassDiagram\n  a <|-- b", "is a Mermaid diagram"),
        ("mmd", "a", "is a Mermaid diagram"),
        ("tar.gz", "a", "is an archive"),
    ],
)
def test_faults(read, extension, text, message):
    with pytest.raises(InputError, match=message):
        read(extension, text)

"""One small hierarchy in each text format, and what the tests share."""

SUBCLASS = "http://www.w3.org/2000/01/rdf-schema#subClassOf"
ANIMALS = [("cat", "mammal"), ("café dog", "mammal"), ("mammal", "animal")]
IRIS = [("ex:cat", "ex:mammal"), ("ex:café", "ex:mammal"), ("ex:mammal", "ex:animal")]

SAMPLES = {
    "kb": ('# pets\ncat -> mammal\n"café dog" => mammal\nall mammal are animal\n', ANIMALS),
    "txt": (
        "1 - a\n2 - a > café\n3 - a > café > c\n",
        [("a > café", "a"), ("a > café > c", "a > café")],
    ),
    "csv": ('Pets\n\nchild,parent\ncat,mammal\n"café dog",mammal\nmammal,animal\n', ANIMALS),
    "tsv": ("cat\tmammal\ncafé dog\tmammal\nmammal\tanimal\n", ANIMALS),
    "psv": (
        'id|name|parents\n1|a|\n2|café|1\n3|"c|d"|1;2\n',
        [("2", "1"), ("3", "1"), ("3", "2")],
    ),
    "obo": (
        "format-version: 1.2\n\n[Term]\nid: K:1\nname: café\nis_a: K:2 {a=b} ! pot\n"
        "relationship: part_of K:3\n\n[Term]\nid: K:3\nis_obsolete: true\n[Typedef]\nid: part_of\n",
        [("K:1", "K:2")],
    ),
    "ttl": (
        "@prefix : <ex:> .\n@prefix s: <http://www.w3.org/2004/02/skos/core#> .\n"
        ':cat s:broader :mammal ; s:prefLabel "Cat"@en .\n:café s:broader :mammal .\n'
        ":mammal s:broader :animal ; s:narrower :cat, [] .\n",
        IRIS,
    ),
    "nt": ("".join(f"<{a}> <{SUBCLASS}> <{b}> .\n" for a, b in IRIS), IRIS),
    "owl": (
        '<?xml version="1.0"?>\n<!DOCTYPE r:RDF [<!ENTITY e "ex:">]>\n'
        '<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#"\n'
        ' xmlns:s="http://www.w3.org/2000/01/rdf-schema#">\n'
        + "".join(
            f'<s:Class r:about="&e;{a[3:]}"><s:subClassOf r:resource="{b}"/></s:Class>\n'
            for a, b in IRIS
        )
        + "</r:RDF>\n",
        IRIS,
    ),
    "dot": (
        'strict digraph "G" {\n/* pets */ node [shape=box]; cat [label=<<b>Cat</b>>]\n'
        '{cat "café" + " dog"} -> mammal:n [color=red];\nsubgraph s { mammal -> animal }\n}\n',
        ANIMALS,
    ),
    "graphml": (
        '<graphml>\n<key id="k" attr.name="label"/>\n<graph edgedefault="directed">\n'
        '<node id="cat"><data key="k">Cat</data></node>\n'
        + "".join(f'<edge source="{a}" target="{b}"/>\n' for a, b in ANIMALS)
        + "</graph></graphml>\n",
        ANIMALS,
    ),
    "json": (
        '{"name": "a", "children": [\n{"name": "café", "size": 3, "children": ["c"]}]}\n',
        [("café", "a"), ("c", "café")],
    ),
    "jsonl": ("".join(f'{{"id": "{a}", "parent": "{b}"}}\n' for a, b in ANIMALS), ANIMALS),
}


def pairs(kb):
    return [(premise.antecedent, premise.consequent) for premise in kb]


def brief(kb):
    """The premises in a form that fits a table of cases: "b>a c>b"."""
    return " ".join(f"{a}>{b}" for a, b in pairs(kb))


def says(kb, words):
    return any(words in notice for notice in kb.notices)

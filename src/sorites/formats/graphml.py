"""GraphML, with the labels that yEd, Gephi, Cytoscape and networkx write."""

import re
from collections.abc import Callable
from xml.etree.ElementTree import Element, fromstring
from xml.sax.saxutils import escape, quoteattr

from sorites.base.errors import InputError, counted, excerpt
from sorites.formats.edges import Edge, read_edges
from sorites.formats.interface import InputFile, Options, RawPremises, named_pairs
from sorites.formats.xml_text import safe_xml
from sorites.logic.kb import KnowledgeBase

_NODE_LABELS = ("label", "name", "title")
_EDGE_LABELS = ("relation", "relationship", "predicate", "interaction", "label", "type", "labele")
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def read(file: InputFile, options: Options) -> RawPremises:
    root = fromstring(safe_xml(file)[1])
    if _tag(root) != "graphml":
        raise file.error(
            None, f"is XML with the root {excerpt(_tag(root))}, not GraphML. Check --format."
        )
    keys = [key for key in root if _tag(key) == "key"]
    node_label = _labeller(keys, "node", _NODE_LABELS, "NodeLabel")
    edge_label = _labeller(keys, "edge", _EDGE_LABELS, "EdgeLabel")
    edges: list[Edge] = []
    labels: dict[str, str] = {}
    drawn_backwards = groups = 0

    def visit(element: Element, directed: bool) -> None:
        nonlocal drawn_backwards, groups
        match _tag(element):
            case "graph":
                directed = element.get("edgedefault", "directed") != "undirected"
            case "node":
                labels[element.get("id", "")] = node_label(element)
                groups += any(_tag(inner) == "graph" and len(inner) for inner in element)
            case "edge":
                start, end = element.get("source"), element.get("target")
                if start is None or end is None:
                    raise file.error(
                        None, f"edge {len(edges) + 1} lacks its source or its target. Add it."
                    )
                is_directed = element.get("directed", str(directed)).lower() in ("true", "1")
                edges.append(Edge(start, end, edge_label(element), is_directed))
                drawn_backwards += _is_drawn_backwards(element)
            case "hyperedge":
                raise file.error(None, "has a hyperedge. Replace it with edges between two nodes.")
            case "data":
                return
        for inner in element:
            visit(inner, directed)

    visit(root, True)
    is_drawing = any(_tag(element) == "EdgeLabel" for element in root.iter())
    raw = read_edges(file, edges, labels, options, is_drawing=is_drawing)
    if drawn_backwards:
        file.notices.append(
            f"Ignored the arrowhead of {counted(drawn_backwards, 'edge')} drawn towards the source."
        )
    if groups:
        file.notices.append(
            f"The file has {counted(groups, 'group')} of nodes. Being in a group is no premise."
        )
    return raw


def write(kb: KnowledgeBase) -> str:
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">',
        '  <key id="label" for="node" attr.name="label" attr.type="string"/>',
        '  <graph edgedefault="directed">',
    ]
    ids = []
    for name in kb.constants:
        if NOT_XML.search(name):
            raise InputError(f"{excerpt(name)} has a control character, which XML cannot hold.")
        ids.append(quoteattr(name))
        label = escape(NOT_XML.sub(" ", kb.labels.get(name, "")), {"\r": "&#13;"})
        data = f'<data key="label">{label}</data>' if label else ""
        lines.append(f"    <node id={ids[-1]}>{data}</node>")
    lines.extend(f"    <edge source={a} target={b}/>" for a, b in named_pairs(ids, kb.rows))
    return "\n".join([*lines, "  </graph>", "</graphml>", ""])


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _labeller(
    keys: list[Element], kind: str, wanted: tuple[str, ...], drawn: str
) -> Callable[[Element], str]:
    """A label is the first of the `wanted` attributes that is there, or else what yEd draws."""
    names = {key.get("id", ""): key.get("attr.name", key.get("id", "")) for key in keys}
    defaults = {
        names[key.get("id", "")].lower(): inner.text
        for key in keys
        for inner in key
        if _tag(inner) == "default" and key.get("for", "all") in (kind, "all")
    }

    def label(element: Element) -> str:
        own = [(data.get("key", ""), data) for data in element if _tag(data) == "data"]
        values = {names.get(key, key).lower(): data.text for key, data in own}
        texts = [values.get(name, defaults.get(name)) for name in wanted]
        texts += [inner.text for _, data in own for inner in data.iter() if _tag(inner) == drawn]
        return next((text.strip() for text in texts if text and text.strip()), "")

    return label


def _is_drawn_backwards(edge: Element) -> bool:
    return any(
        _tag(inner) == "Arrows" and inner.get("target") == "none" != inner.get("source", "none")
        for inner in edge.iter()
    )

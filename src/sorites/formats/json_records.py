"""Flat JSON: pairs, records that name their parents, and graphs of nodes and edges."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

from sorites.base.errors import excerpt
from sorites.formats.edges import Edge, note_deprecated, of_relations, read_edges
from sorites.formats.interface import InputFile, Options, Pair, RawPremises
from sorites.formats.tables.cells import resolve_marks
from sorites.formats.tables.columns import Columns
from sorites.formats.tables.headings import Role, heading
from sorites.formats.tables.layout import SAMPLE_ROWS, relation_column
from sorites.formats.tables.levels import read_paths

Record = dict[str, Any]

_ENDS = (("source", "target"), ("from", "to"), ("sub", "obj"), ("subj", "obj"))
_NODE_LABELS = ("label", "lbl", "name", "title")
_EDGE_LABELS = ("relation", "predicate", "pred", "interaction", "label", "type")
_MOST_KEYS = 100


def flattened(item: Record) -> Record:
    """Cytoscape keeps an element's fields under "data"."""
    return item["data"] | item if isinstance(item.get("data"), dict) else item


def has_link(record: Record) -> bool:
    return any(
        heading(key).role in (Role.PARENT, Role.CHILD) and _names(value)
        for key, value in record.items()
    )


def graphs_of(document: Record) -> list[Record]:
    """The document if it is a graph, or those that it lists, as OBO Graphs does."""
    listed = _objects(document, "graphs") or [document]
    return listed if any(map(_links, listed)) else []


def read_graphs(file: InputFile, graphs: list[Record], options: Options) -> RawPremises:
    nodes = [flattened(node) for graph in graphs for node in _objects(graph, "nodes")]
    # d3 refers to nodes without ids by their positions.
    names = [_text(node, ("id", "key")) or str(position) for position, node in enumerate(nodes)]
    labels = {name: _text(node, _NODE_LABELS) for name, node in zip(names, nodes, strict=True)}
    links = (link for graph in graphs for link in _links(graph))
    directed = all(graph.get("directed") is not False for graph in graphs)

    def edge(number: int, link: Any) -> Edge:
        fields = flattened(link) if isinstance(link, dict) else {}
        start, end = _pair(file, f"edge {number}", _ends(fields) or link)
        return Edge(start, end, _text(fields, _EDGE_LABELS), directed)

    raw = read_edges(file, (edge(*each) for each in enumerate(links, 1)), labels, options)
    deprecated = {
        name
        for name, node in zip(names, nodes, strict=True)
        if isinstance(node.get("meta"), dict) and node["meta"].get("deprecated") is True
    }
    note_deprecated(file, raw, deprecated)
    return raw


def read_pairs(file: InputFile, items: list[list[Any]], options: Options) -> RawPremises:
    edges = (
        Edge(*_pair(file, f"item {number}", item))
        for number, item in enumerate(items, 1)
        if item[1:] != [None]  # a root
    )
    return read_edges(file, edges, {}, options)


def read_records(file: InputFile, items: Sequence[Record], options: Options) -> RawPremises:
    """The keys are chosen as the columns of a table are."""
    records = [flattened(item) for item in items]
    counts = Counter(key for record in records for key in record)
    common = {key for key, _ in counts.most_common(_MOST_KEYS)}
    keys = [key for key in counts if key in common]
    sample = [[_first(record.get(key)) for key in keys] for record in records[:SAMPLE_ROWS]]
    columns = Columns(file, keys, sample, len(keys))
    rows = ([_first(record.get(key)) for key in keys] for record in records)
    if raw := read_paths(columns, options, ((None, row) for row in rows)):
        return raw
    child, parent = columns.choose(options)
    relation = relation_column(columns, child, parent)
    label_columns = [(a, columns.label_of(a, b)) for a, b in ((child, parent), (parent, child))]
    labels: dict[str, str] = {}

    def edges() -> Iterator[Edge]:
        for number, record in enumerate(records, 1):
            children, parents = _names(record.get(keys[child])), _names(record.get(keys[parent]))
            if len(children) > 1 and len(parents) > 1:
                raise file.error(
                    None, f"record {number} lists several children and several parents. Split it."
                )
            if parents and keys[child] not in record and columns.heading(child).role is Role.KEY:
                raise file.error(None, f"record {number} has no {columns.name(child)}. Add it.")
            for column, label in label_columns:
                if label is not None and (text := _first(record.get(keys[label]))):
                    labels.setdefault(_first(record.get(keys[column])), text)
            kind = "" if relation is None else _first(record.get(keys[relation]))
            yield from (Edge(*pair, kind) for pair in product(children, parents))

    raw = RawPremises.of((edge[:2] for edge in of_relations(file, edges(), options, {})), labels)
    file.notices.append(columns.direction(child, parent, options))
    read = [child, parent, relation, *(label for _, label in label_columns)]
    file.notices.extend(columns.unread(read))
    stated = {name for record in records for name in _names(record.get(keys[child]))}
    return resolve_marks(file, raw, stated)


def _links(graph: Record) -> list[Any]:
    links = graph.get("edges", graph.get("links"))
    if not isinstance(links, list) or not links:
        return []
    first = links[0]
    is_link = isinstance(first, list) or (isinstance(first, dict) and _ends(flattened(first)))
    return links if is_link else []


def _objects(record: Record, key: str) -> list[Record]:
    items = record.get(key)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _ends(link: Record) -> list[Any]:
    ends = next(([link[a], link[b]] for a, b in _ENDS if a in link and b in link), [])
    # Once d3 has laid a graph out, each link holds its two nodes.
    return [_first(end) or end if isinstance(end, dict) else end for end in ends]


def _pair(file: InputFile, place: str, item: Any) -> Pair:
    match item:
        case [str(a), str(b)] | [str(a), str(b), dict()]:
            return a, b
    raise file.error(
        None, f'{place}, {excerpt(str(item))}, is not two names. Write it as ["cat", "mammal"].'
    )


def _names(value: Any) -> list[str]:
    """A value is a name, an object with a name, or a list of those."""
    items = value if isinstance(value, list) else [value]
    names = (
        _text(item, ("id", "$oid", "name")) if isinstance(item, dict) else item for item in items
    )
    return [name for name in names if isinstance(name, str) and name]


def _first(value: Any) -> str:
    return next(iter(_names(value)), "")


def _text(record: Record, keys: tuple[str, ...]) -> str:
    return next((record[key] for key in keys if isinstance(record.get(key), str)), "")

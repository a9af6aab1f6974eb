"""Hierarchies that are already in Python: pairs, networkx graphs and pandas tables."""

from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any

from sorites.base.errors import InputError, excerpt
from sorites.formats import json_records
from sorites.formats.edges import Edge, read_edges
from sorites.formats.interface import InputFile, Options, Pair, RawPremises
from sorites.logic.implication.syntax import Implication

_FIX = 'Give a path, a directed networkx graph, or pairs such as [("cat", "mammal")].'


def read(given: Any, options: Options) -> tuple[InputFile, RawPremises]:
    # Told by their methods, so that neither library has to be installed.
    if hasattr(given, "is_directed") and hasattr(given, "edges"):
        file = InputFile("the graph", b"")
        return file, _read_graph(file, given, options)
    if hasattr(given, "columns") and hasattr(given, "itertuples"):
        file = InputFile("the table", b"")
        return file, _read_frame(file, given, options)
    if not isinstance(given, Iterable) or isinstance(given, bytes | Mapping):
        raise InputError(f"A {type(given).__name__} is not a knowledge base. {_FIX}")
    file = InputFile("the pairs", b"")
    options.refuse(file, "pairs")
    pairs = _pairs(file, given)
    # A set's order changes from one process to the next, and positions must not.
    return file, RawPremises.of(sorted(pairs) if isinstance(given, Set) else pairs)


def _pairs(file: InputFile, items: Iterable[Any]) -> Iterator[Pair]:
    for number, item in enumerate(items, 1):
        if isinstance(item, Implication):
            item = item.antecedent, item.consequent
        is_ordered = isinstance(item, Iterable) and not isinstance(
            item, str | bytes | Set | Mapping
        )
        ends = tuple(item) if is_ordered else ()
        if len(ends) != 2 or any(end is None or end != end for end in ends):
            hint = " For formulas, use parse." if isinstance(item, str) else ""
            raise file.error(
                None, f"item {number}, {excerpt(repr(item))}, is not two names. {_FIX}{hint}"
            )
        yield str(ends[0]), str(ends[1])


def _read_graph(file: InputFile, graph: Any, options: Options) -> RawPremises:
    options.refuse(file, "a graph", but=("child", "parent", "relation"))
    labels = {str(node): _attribute(data, "label", "name") for node, data in graph.nodes(data=True)}
    if len(labels) < len(graph):
        raise file.error(None, 'two nodes, like 1 and "1", are the same as text. Rename one.')
    # obonet keeps the relation as the key of a multigraph's edge.
    links = (
        graph.edges(keys=True, data=True)
        if graph.is_multigraph()
        else ((a, b, None, data) for a, b, data in graph.edges(data=True))
    )
    directed = graph.is_directed()
    edges = (
        Edge(str(a), str(b), _attribute({"key": key} | data, "relation", "label", "key"), directed)
        for a, b, key, data in links
    )
    return read_edges(file, edges, labels, options)


def _read_frame(file: InputFile, frame: Any, options: Options) -> RawPremises:
    options.refuse(file, "a data frame", but=("child", "parent", "relation"))
    keys = [str(column) for column in frame.columns]
    rows = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    records = [dict(zip(keys, map(_value, row), strict=True)) for row in rows]
    return json_records.read_records(file, records, options)


def _value(cell: Any) -> str | list[str] | None:
    if isinstance(cell, list | tuple):
        return [str(item) for item in cell]
    return None if cell is None else str(cell)


def _attribute(data: Mapping[str, Any], *keys: str) -> str:
    return next((data[key] for key in keys if isinstance(data.get(key), str)), "")

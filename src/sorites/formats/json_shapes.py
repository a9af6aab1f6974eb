"""JSON in the shapes that premises come in: pairs, records, graphs, trees and nested keys.

The premises may sit under one key of an outer object. A data frame is read as records.
"""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import product
from typing import Any

from sorites.base.errors import counted, excerpt
from sorites.formats import formulas, json_rules, paper
from sorites.formats.columns import MOST_COLUMNS, SAMPLE_ROWS, Columns, Role, heading, plain
from sorites.formats.documents import JsonObject, json_value
from sorites.formats.edges import (
    Edge,
    first_text,
    matching,
    of_relations,
    read_edges,
    relations_named,
)
from sorites.formats.interface import InputFile, NamePair, RawPremises, listed, named_pairs, tally
from sorites.formats.levels import read_paths
from sorites.formats.tables import expanded, is_clear_header
from sorites.logic.interface import KnowledgeBase

_ENDS = (("source", "target"), ("from", "to"), ("sub", "obj"), ("subj", "obj"))
_EDGE_LABELS = ("relation", "predicate", "pred", "interaction", "label", "type")
_NAME_WORDS = {"text", "value"}


def read(file: InputFile) -> RawPremises:
    document = json_value(file)
    first = document[0] if isinstance(document, list) and document else document
    if isinstance(first, dict) and not {"@context", "@graph", "@id"}.isdisjoint(first):
        from sorites.formats import rdf

        file.refuse_options("JSON-LD", but=("relation",))
        return rdf.read(file)
    raw = paper.premises_of(file, document) or json_rules.premises_of(file, document)
    return raw or _read_value(file, document)


def write(kb: KnowledgeBase) -> str:
    names = [json.dumps(name, ensure_ascii=False) for name in kb.constants]
    premises = ",\n".join(f"  [{a}, {b}]" for a, b in named_pairs(names, kb.rows))
    labels = json.dumps(dict(kb.labels), ensure_ascii=False, indent=2)
    return f'{{"version": 1,\n"premises": [\n{premises}\n],\n"labels": {labels}}}\n'


def read_frame(file: InputFile, frame: Any) -> RawPremises:
    def value(cell: Any) -> str | list[str] | None:
        is_list = isinstance(cell, list | tuple)
        return list(map(str, cell)) if is_list else None if cell is None else str(cell)

    keys = [str(column) for column in frame.columns]
    rows = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    records = [dict(zip(keys, map(value, row), strict=True)) for row in rows]
    return json_rules.premises_of(file, records) or _read_records(file, records)


def _read_value(file: InputFile, value: Any) -> RawPremises:
    if isinstance(value, list) and value:
        return _read_list(file, value)
    if not isinstance(value, dict) or not value:
        raise file.error('holds no hierarchy. Write it as [["cat", "mammal"], ...].')
    if _holds_children(value):
        return _read_trees(file, [value])
    if isinstance(premises := value.get("premises"), list):  # as `write` gives it
        if value.get("version", "1") != "1":
            raise file.error("is not in version 1 of the format. Upgrade sorites.")
        are_pairs = all(isinstance(premise, list) for premise in premises)
        raw = _read_graphs(file, [{"edges": premises}]) if are_pairs else _read_list(file, premises)
        if not isinstance(labels := value.get("labels"), dict):
            return raw
        return replace(raw, labels={name: first_text(labels, name) for name in labels})
    if graphs := _graphs(value):
        return _read_graphs(file, graphs)
    if _is_tree(value):
        return _read_trees(file, [value])
    if rows := _rows_of(value):
        return _read_list(file, rows)
    # An envelope, {"version": 3, "data": [...]}, holds the hierarchy under one key.
    if not (keys := [key for key, part in value.items() if _is_content(part)]):
        return _read_mapping(file, value)
    if len(keys) > 1:
        if not (chosen := file.options.relation) or chosen[0] not in keys:
            cause = f"has records under several keys: {listed(keys)}"
            raise file.error(f"{cause}. Pick one with --relation.")
        keys = [chosen[0]]
        file.options = replace(file.options, relation=chosen[1:])
    file.notices.append(f"Read what is under the key {excerpt(keys[0])}.")
    return _read_value(file, value[keys[0]])


def _read_list(file: InputFile, items: list[Any]) -> RawPremises:
    first, kinds = items[0], set(map(type, items))
    if kinds == {str}:
        return formulas.read_list(file, items)
    if kinds == {list}:
        if not all(isinstance(cell, str) for cell in first) or not is_clear_header(first):
            return _read_graphs(file, [{"edges": items}])
        return _read_records(file, [dict(zip(first, row, strict=False)) for row in items[1:]])
    if kinds == {dict}:
        if len(items) == 1 and _graphs(first):
            return _read_value(file, first)
        if any(_holds_objects(item[key]) for item in items for key in _branch_keys(item)):
            return _read_trees(file, items)
        if any(map(_is_record, items)):
            return _read_records(file, items)
    return _read_mapping(file, items)


def _is_content(part: Any) -> bool:
    if isinstance(part, dict):
        return bool(_is_tree(part) or _graphs(part) or _keyed_records(part))
    items = part if isinstance(part, list) else []
    return bool(items) and all(isinstance(item, list) or _is_record(item) for item in items)


def _is_record(item: Any) -> bool:
    """An object that describes one thing, unlike {"mammal": ["cat"]}."""
    if not isinstance(item, dict):
        return False
    values = _flattened(item).values()
    # MongoDB wraps each id in an object.
    has_text = any(isinstance(v, str) or (isinstance(v, dict) and "$oid" in v) for v in values)
    return has_text or bool(_graphs(item))


def _keyed_records(value: JsonObject) -> list[JsonObject]:
    """{"cat": {"parent": "mammal"}, ...} as records, with each key as its id."""
    parts = value.values()
    if all(isinstance(part, dict) for part in parts) and any(map(_has_link, parts)):
        return [{"id": key, **part} for key, part in value.items()]
    return []


def _rows_of(value: JsonObject) -> list[Any]:
    """A table that is not a list: records by their ids, or what pandas' `to_json` writes."""
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        return [value["columns"], *value["data"]]
    if records := _keyed_records(value):
        return records
    parts = [list(part.values()) if isinstance(part, dict) else part for part in value.values()]
    if not all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        return []
    rows = zip(*parts, strict=True) if is_clear_header(list(value)) else ()
    return [dict(zip(value, row, strict=True)) for row in rows]


def _flattened(item: JsonObject) -> JsonObject:
    """Cytoscape keeps an element's fields under "data"."""
    return item["data"] | item if isinstance(item.get("data"), dict) else item


def _has_link(record: JsonObject) -> bool:
    return any(heading(k).role in (Role.PARENT, Role.CHILD) and _names(record[k]) for k in record)


def _names(value: Any) -> list[str]:
    """A value is a name, an object with a name, or a list of those."""
    items = value if isinstance(value, list) else [value]
    names = (first_text(i, "id", "$oid", "name") if isinstance(i, dict) else i for i in items)
    return [name for name in names if isinstance(name, str) and name]


def _first(value: Any) -> str:
    return next(iter(_names(value)), "")


def _read_records(file: InputFile, items: list[JsonObject]) -> RawPremises:
    """The keys are chosen as the columns of a table are."""
    records = [_flattened(item) for item in items]
    counts = Counter(key for record in records for key in record)
    keys = list(filter(dict(counts.most_common(MOST_COLUMNS)).__contains__, counts))
    sample = [[_first(record.get(key)) for key in keys] for record in records[:SAMPLE_ROWS]]
    columns = Columns(file, keys, sample, len(keys))
    rows = ((None, [_first(record.get(key)) for key in keys]) for record in records)
    if raw := read_paths(columns, rows):
        return raw
    child, parent, relation, label_columns = columns.links()
    labels: dict[str, str] = {}
    edges, stated = [], set()
    for number, record in enumerate(records, 1):
        children, parents = _names(record.get(keys[child])), _names(record.get(keys[parent]))
        if len(children) > 1 and len(parents) > 1:
            raise file.error(f"record {number} lists several children and parents. Split it.")
        if len(children) > 1 or len(parents) > 1:
            _refuse_as_rules(file, keys[child if children[1:] else parent], is_key=True)
        if parents and keys[child] not in record and columns.heading(child).role is Role.KEY:
            raise file.error(f"record {number} has no {columns.name(child)}. Add it.")
        for column, label in label_columns.items():
            if text := _first(record.get(keys[label])):
                labels.setdefault(_first(record.get(keys[column])), text)
        kind = "" if relation is None else _first(record.get(keys[relation]))
        edges += [Edge(*pair, kind) for pair in product(children, parents)]
        stated.update(children)
    raw = RawPremises.of((e[:2] for e in of_relations(file, edges, {})), labels)
    # JSON has lists and a null of its own, so no name is split or taken for "none".
    strangers = [name for name in raw.names if name not in stated]
    return expanded(file, raw, strangers, stated.intersection, {}, is_keyed=False)


def _refuse_as_rules(file: InputFile, key: str, is_key: bool = False) -> None:
    """Several names may be links or one rule's conditions, unless a record's key says which."""
    is_link = is_key and heading(key).role in (Role.PARENT, Role.CHILD)
    if file.options.logic == "horn" and not is_link:
        raise file.error(
            f"the names under {excerpt(key)} could be one rule's conditions, or each a link. "
            f"{json_rules.FORM} For a hierarchy, run `sorites kb convert` without --logic first."
        )


def _ends(link: Any) -> list[Any] | None:
    if not isinstance(link, dict):
        return link if isinstance(link, list) else None
    link = _flattened(link)
    ends = next(([link[a], link[b]] for a, b in _ENDS if a in link and b in link), None)
    # Once d3 has laid a graph out, each link holds its two nodes.
    return ends and [_first(end) or end if isinstance(end, dict) else end for end in ends]


def _graphs(document: JsonObject) -> list[JsonObject]:
    """The document if it is a graph, or those that it lists, as OBO Graphs does."""
    graphs = _objects(document, "graphs") or [document]
    return graphs if any(map(_links, graphs)) else []


def _links(graph: JsonObject) -> list[Any]:
    links = graph.get("edges", graph.get("links"))
    return links if isinstance(links, list) and links and _ends(links[0]) is not None else []


def _objects(record: JsonObject, key: str) -> list[JsonObject]:
    items = record.get(key)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _read_graphs(file: InputFile, graphs: list[JsonObject]) -> RawPremises:
    listing = (_flattened(node) for graph in graphs for node in _objects(graph, "nodes"))
    # d3 refers to nodes without ids by their positions.
    nodes = {first_text(node, "id", "key") or str(at): node for at, node in enumerate(listing)}
    labels = {name: first_text(nodes[name], "label", "lbl", "name", "title") for name in nodes}
    directed = all(graph.get("directed") is not False for graph in graphs)
    edges = []
    for number, link in enumerate((link for graph in graphs for link in _links(graph)), 1):
        relation = first_text(_flattened(link), *_EDGE_LABELS) if isinstance(link, dict) else ""
        match _ends(link):
            case [str(a), str(b)] | [str(a), str(b), dict()]:
                edges.append(Edge(a, b, relation, directed))
            case _ if not isinstance(link, list) or link[1:] != [None]:  # which marks a root
                cause = f"item {number}, {excerpt(str(link))}, is not two names"
                raise file.error(f'{cause}. Write it as ["cat", "mammal"].')
    raw = read_edges(file, edges, labels)
    metas: JsonObject = {name: nodes[name].get("meta") for name in raw.names if name in nodes}
    kept = [n for n in metas if isinstance(metas[n], dict) and metas[n].get("deprecated") is True]
    file.report(kept, "deprecated term", "Kept {}, such as {first}.")
    return raw


def _read_mapping(file: InputFile, top: Any) -> RawPremises:
    """{"animal": {"mammal": ["cat"]}}, or {"cat": "mammal", "mammal": "animal"}."""
    file.refuse_options("JSON that nests names as keys")
    if isinstance(top, dict) and all(isinstance(value, str | None) for value in top.values()):
        file.notices.append("Read each key -> its value. If the keys are parents, give --reverse.")
        return RawPremises.of((key, value) for key, value in top.items() if value)
    file.notices.append(
        "Read each name -> the key that holds it. If the keys are the children, give --reverse."
    )
    return RawPremises.of(_nested_names(file, top))


def _nested_names(file: InputFile, top: Any) -> Iterator[NamePair]:
    stack: list[tuple[Any, str | None]] = [(top, None)]
    while stack:
        value, parent = stack.pop()
        if parent is not None and isinstance(value, list | dict) and len(value) > 1:
            _refuse_as_rules(file, parent)
        if isinstance(value, list):
            stack.extend((item, parent) for item in reversed(value))
        elif isinstance(value, dict):
            for key, inner in reversed(value.items()):
                # {"name": "cat", "legs": 4} is a record, whose keys are not names.
                if isinstance(inner, str) and (_is_name_key(key) or inner[:1].isdigit()):
                    cause = f"has records, with keys like {excerpt(key)}, but none links to another"
                    raise file.error(f'{cause}. Give them a "parent" or "children".')
                stack += [(inner, key if key.strip() else parent), (key, parent)]
        elif isinstance(value, str) and value.strip() and parent is not None:
            yield value, parent


def _is_tree(item: JsonObject) -> bool:
    """Whether this is a node with a name and children, unlike {"items": [records]}."""
    has_name = any(isinstance(value, str) and _is_name_key(key) for key, value in item.items())
    return has_name and bool(_branch_keys(item))


def _holds_children(item: JsonObject) -> bool:
    """Whether this is a node with "children", whatever other lists it has."""
    children = item.get("children", [])
    return bool(children and _is_tree(item)) or (
        _holds_objects(children)
        and any(isinstance(value, str) for value in children[0].values())
        and not _lists_records(children)
    )


def _branch_keys(item: JsonObject) -> set[str]:
    """The keys that are called children. Failing those, any that hold objects like this one."""
    if called := {k for k, v in item.items() if _is_child_key(k) and isinstance(v, list | dict)}:
        return called
    if _has_link(item):
        return set()
    names = {key for key, value in item.items() if isinstance(value, str) and _is_name_key(key)}
    return {
        key
        for key, value in item.items()
        if _holds_objects(value) and not names.isdisjoint(value[0]) and not _lists_records(value)
    }


def _holds_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _lists_records(items: list[Any]) -> bool:
    """Objects that name their own parents are not the children of what holds them."""
    keys = (key for item in items if isinstance(item, dict) for key in item)
    return any(heading(key).role is Role.PARENT for key in keys)


def _is_child_key(key: str) -> bool:
    return heading(key).role is Role.CHILD


def _is_name_key(key: str) -> bool:
    return heading(key).role is Role.KEY or key.lower() in _NAME_WORDS


def _read_trees(file: InputFile, roots: list[JsonObject]) -> RawPremises:
    """Objects that hold their children. A name in several places is one constant."""
    file.refuse_options("nested JSON", but=("child", "relation"))
    visits = _walk(file, roots)
    nodes = [node for node, _ in visits if isinstance(node, dict)]
    inner = [node for node, above in visits if isinstance(node, dict) and above is not None]
    key, label = _naming(file, inner or nodes)
    file.notices.append(f"Read each nested object -> the one that holds it, by {excerpt(key)}.")
    pairs, holders = [], [""] * len(visits)
    for at, (node, above) in enumerate(visits):
        name = first_text(node, key) if isinstance(node, dict) else node
        holders[at] = "" if above is None else holders[above]
        if name.strip():  # a blank name would make one constant of strangers
            pairs += [(name, holders[at])] if holders[at] else []
            holders[at] = name
    named = [node for node in nodes if first_text(node, key).strip()]
    notice = "Left out {} with no name. Their children are under the nearest object that has one."
    file.report(len(nodes) - len(named), "object", notice)
    places = Counter(node[key] for node in named)
    notice = "Made one constant of each name that is in several places: {}, such as {first}."
    file.report([name for name in places if places[name] > 1], "name", notice)
    return RawPremises.of(pairs, {n[key]: n[label] for n in named if first_text(n, label)})


def _walk(file: InputFile, roots: list[Any]) -> list[tuple[Any, int | None]]:
    """Each object or name in the file's order, with its holder's place in that order."""
    wanted = file.options.relation
    is_wanted = cache(lambda key: any(matching(name, [key], {}) for name in wanted))
    seen: Counter[str] = Counter()
    unread: Counter[str] = Counter()
    stack: list[tuple[Any, int | None]] = [(root, None) for root in reversed(roots)]
    visits, says_children = [], False
    while stack:
        visits.append(stack.pop())
        if isinstance(node := visits[-1][0], str):
            continue
        if not isinstance(node, dict):
            cause = f"{excerpt(str(node))} is listed as a child"
            raise file.error(f"{cause}. Make it an object or a name.")
        children, branches = [], _branch_keys(node)
        # In a tree that says "children", a leaf's other lists are something else.
        if says_children := says_children or any(map(_is_child_key, branches)):
            branches = set(filter(_is_child_key, branches))
        for key, value in node.items():
            below = value if isinstance(value, list) else [value] if isinstance(value, dict) else []
            seen[key] += len(below)
            if below and (is_wanted(key) if wanted else key in branches):
                if len(below) > 1:
                    _refuse_as_rules(file, key, is_key=True)
                children += [child for child in below if child is not None]
            elif isinstance(value, list):
                unread[key] += sum(isinstance(child, dict) for child in below)
        stack.extend((child, len(visits) - 1) for child in reversed(children))
    for name in wanted:
        relations_named(file, name, +seen, {})
    if +unread and not wanted:
        file.notices.append(f"Left out the objects under {tally(+unread)}. --relation picks keys.")
    return visits


def _naming(file: InputFile, nodes: list[JsonObject]) -> tuple[str, str]:
    """The key that identifies a node, and the key of its label if there is one."""
    counts = Counter(key for node in nodes for key, value in node.items() if isinstance(value, str))
    chosen = None if file.options.child is None else plain(str(file.options.child))
    candidates = [key for key in counts if (plain(key) == chosen if chosen else _is_name_key(key))]
    complete = [key for key in candidates if counts[key] == len(nodes)]
    if not complete:
        best = next(iter(candidates), "name")
        raise file.error(
            f"has {counted(len(nodes) - counts[best], 'nested object')} without {excerpt(best)}. "
            "Give --child a key that every one has, or --relation the key that holds the children. "
            f"The objects use: {listed(counts)}."
        )
    distinct = {key: len({node[key] for node in nodes}) for key in complete}
    most = max(distinct.values())

    def rank(key: str) -> tuple[bool, bool, bool]:
        own = heading(key)
        # An id keeps namesakes apart. One that starts again in each branch would merge strangers.
        return not (own.is_id and distinct[key] == most), not own.is_name, bool(own.stem)

    key = min(complete, key=rank)
    labels = [k for k in candidates if k != key and (heading(k).is_name or k in _NAME_WORDS)]
    return key, next(iter(labels), "")

"""JSON, in the shapes that hierarchies come in. This module tells the shapes apart."""

import json
from dataclasses import replace
from typing import Any

from sorites.base.errors import excerpt
from sorites.formats import formulas, json_records, json_text, json_trees, paper_files
from sorites.formats.interface import InputFile, Options, RawPremises, listed, named_pairs
from sorites.formats.json_records import Record
from sorites.formats.tables.layout import is_clear_header
from sorites.logic.kb import KnowledgeBase


def read(file: InputFile, options: Options) -> RawPremises:
    document = json_text.decode(file)
    if (sample := paper_files.sample_of(file, document)) is not None:
        return _read_formulas(file, sample["Premises"], options)
    if (codes := paper_files.codes_of(document)) is not None:
        options.refuse(file, "a list of formulas")
        return paper_files.read_codes(file, codes)
    first = document[0] if isinstance(document, list) and document else document
    if isinstance(first, dict) and not {"@context", "@graph", "@id"}.isdisjoint(first):
        from sorites.formats.rdf import read_jsonld

        options.refuse(file, "JSON-LD", but=("relation",))
        return read_jsonld(file, options)
    return _read_value(file, document, options)


def write(kb: KnowledgeBase) -> str:
    names = [json.dumps(name, ensure_ascii=False) for name in kb.constants]
    premises = ",\n".join(f"  [{a}, {b}]" for a, b in named_pairs(names, kb.rows))
    labels = json.dumps(dict(kb.labels), ensure_ascii=False, indent=2)
    return f'{{"version": 1,\n"premises": [\n{premises}\n],\n"labels": {labels}}}\n'


def _read_value(file: InputFile, value: Any, options: Options) -> RawPremises:
    if not isinstance(value, dict | list) or not value:
        raise file.error(None, 'holds no hierarchy. Write it as [["cat", "mammal"], ...].')
    if isinstance(value, list):
        return _read_list(file, value, options)
    if json_trees.holds_children(value):
        return json_trees.read_trees(file, [value], options)
    if isinstance(value.get("premises"), list):
        return _read_own(file, value, options)
    if graphs := json_records.graphs_of(value):
        return json_records.read_graphs(file, graphs, options)
    if json_trees.is_tree(value):
        return json_trees.read_trees(file, [value], options)
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        return _read_list(file, [value["columns"], *value["data"]], options)  # from pandas
    if records := _keyed_records(value) or _transposed(value):
        return _read_list(file, records, options)
    # An envelope, {"version": 3, "data": [...]}, holds the hierarchy under one key.
    keys = [key for key, part in value.items() if _is_content(part)]
    if len(keys) > 1:
        picked = [key for key in keys if options.relation and key == options.relation[0]]
        if not picked:
            raise file.error(
                None, f"has records under several keys: {listed(keys)}. Pick one with --relation."
            )
        keys, options = picked, replace(options, relation=options.relation[1:])
    if keys:
        file.notices.append(f"Read what is under the key {excerpt(keys[0])}.")
        return _read_value(file, value[keys[0]], options)
    return json_trees.read_mapping(file, value, options)


def _read_list(file: InputFile, items: list[Any], options: Options) -> RawPremises:
    if all(isinstance(item, str) for item in items):
        return _read_formulas(file, items, options)
    if all(isinstance(item, list) for item in items):
        first = items[0]
        if all(isinstance(cell, str) for cell in first) and is_clear_header(first):
            records = [dict(zip(first, item, strict=False)) for item in items[1:]]
            return json_records.read_records(file, records, options)
        return json_records.read_pairs(file, items, options)
    if not all(isinstance(item, dict) for item in items):
        return json_trees.read_mapping(file, items, options)
    if len(items) == 1 and json_records.graphs_of(items[0]):
        return _read_value(file, items[0], options)
    if any(map(json_trees.has_subtrees, items)):
        return json_trees.read_trees(file, items, options)
    if any(map(_is_record, items)):
        return json_records.read_records(file, items, options)
    return json_trees.read_mapping(file, items, options)


def _read_formulas(file: InputFile, texts: Any, options: Options) -> RawPremises:
    options.refuse(file, "a list of formulas")
    return formulas.read_list(file, paper_files.texts_of(file, texts), options.logic)


def _read_own(file: InputFile, document: Record, options: Options) -> RawPremises:
    if document.get("version", "1") != "1":
        raise file.error(None, "is not in version 1 of the format. Upgrade sorites.")
    premises = document["premises"]
    are_pairs = all(isinstance(premise, list) for premise in premises)
    raw = (json_records.read_pairs if are_pairs else _read_list)(file, premises, options)
    labels = document.get("labels")
    if not isinstance(labels, dict):
        return raw
    texts = {name: label for name, label in labels.items() if isinstance(label, str)}
    return replace(raw, labels=texts)


def _is_content(part: Any) -> bool:
    if isinstance(part, dict):
        return bool(
            json_trees.is_tree(part) or json_records.graphs_of(part) or _keyed_records(part)
        )
    return (
        isinstance(part, list)
        and bool(part)
        and all(isinstance(item, list) or _is_record(item) for item in part)
    )


def _is_record(item: Any) -> bool:
    """An object that describes one thing, unlike {"mammal": ["cat"]}."""
    if not isinstance(item, dict):
        return False
    values = json_records.flattened(item).values()
    # MongoDB wraps each id in an object.
    has_text = any(isinstance(v, str) or (isinstance(v, dict) and "$oid" in v) for v in values)
    return has_text or bool(json_records.graphs_of(item))


def _keyed_records(value: Record) -> list[Record]:
    """{"cat": {"parent": "mammal"}, ...} as records, with each key as its id."""
    parts = value.values()
    if all(isinstance(part, dict) for part in parts) and any(map(json_records.has_link, parts)):
        return [{"id": key, **part} for key, part in value.items()]
    return []


def _transposed(value: Record) -> list[Record]:
    """{"child": [...], "parent": [...]}, or pandas' {"child": {"0": ...}, ...}, as records."""
    parts = [list(part.values()) if isinstance(part, dict) else part for part in value.values()]
    if not all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        return []
    if not is_clear_header(list(value)):
        return []
    return [dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True)]

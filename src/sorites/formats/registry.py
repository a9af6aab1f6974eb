"""The table of formats. A format's module is imported only when it is used."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sorites.base.errors import InputError, excerpt, unknown_choice

_COLUMNS = ("child", "parent", "relation")


@dataclass(frozen=True)
class Format:
    name: str
    extensions: str
    """Separated by spaces."""
    reader: str
    """`module:function`, from a `Source` and `Options` to a `Reading`."""
    writer: str | None = None
    """`module:function`, from a knowledge base to text or bytes."""
    options: tuple[str, ...] = ()
    holds_any_logic: bool = False
    holds_labels: bool = True


FORMATS = (
    Format("kb", ".kb .txt", "text:read", "text:write", holds_any_logic=True, holds_labels=False),
    Format("paths", "", "paths:read"),
    Format("outline", ".md", "paths:read_outline"),
    Format("csv", ".csv .psv", "tables.delimited:read_csv", "tables.delimited:write_csv", _COLUMNS),
    Format(
        "tsv",
        ".tsv .tab .edgelist .edges",
        "tables.delimited:read_tsv",
        "tables.delimited:write_tsv",
        _COLUMNS,
    ),
    Format("xlsx", ".xlsx .xlsm", "tables.xlsx:read", "tables.xlsx:write", (*_COLUMNS, "sheet")),
    Format("levels", "", "tables.delimited:read_levels", None, ("child", "parent", "sheet")),
    Format("obo", ".obo", "obo:read", "obo:write", ("relation",)),
    Format("turtle", ".ttl .n3 .trig", "rdf:read_turtle", "rdf:write", ("relation",)),
    Format("ntriples", ".nt .nq", "rdf:read_ntriples", "rdf:write", ("relation",)),
    Format("rdfxml", "", "rdf:read_xml", None, ("relation",)),
    Format("jsonld", ".jsonld", "rdf:read_jsonld", None, ("relation",)),
    Format("owl", ".owl .ofn .omn .owx .rdf .rdfs .skos", "rdf:read_owl", None, ("relation",)),
    Format("taxdump", ".dmp", "taxdump:read"),
    Format("dot", ".dot .gv", "dot:read", "dot:write", _COLUMNS),
    Format("graphml", ".graphml", "graphml:read", "graphml:write", _COLUMNS),
    Format("json", ".json .jsonl .ndjson", "json_shapes:read", "json_shapes:write", _COLUMNS),
)

_ALIASES = {"text": "kb", "table": "csv", "excel": "xlsx"}


def named(name: str) -> Format:
    """The format with this name or extension."""
    word = str(name).lower().lstrip(".").replace("-", "").replace("/", "")
    word = _ALIASES.get(word, word)
    for format in FORMATS:
        if word == format.name or f".{word}" in format.extensions.split():
            return format
    raise unknown_choice("format", str(name), (format.name for format in FORMATS))


def by_extension(path: Path) -> Format:
    for format in FORMATS:
        if path.suffix.lower() in format.extensions.split():
            return format
    cause = (
        f"the extension {excerpt(path.suffix)} is" if path.suffix else "with no extension, it is"
    )
    names = ", ".join(format.name for format in FORMATS)
    raise InputError.at(
        path, None, f"{cause} of no known format. Rename it, or give --format with one of: {names}."
    )


def function(place: str) -> Callable[..., Any]:
    module, name = place.split(":")
    return getattr(importlib.import_module(f"sorites.formats.{module}"), name)

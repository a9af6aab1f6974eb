"""The table of formats, and which one a file is in. A reader is imported when it is used."""

import importlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sorites.base.errors import InputError, unknown_choice
from sorites.formats import formulas, rule_files, sentences
from sorites.formats.interface import InputFile, RawPremises
from sorites.formats.paths import outline_item

_RELATION = ("relation",)
_COLUMNS = ("child", "parent", *_RELATION)
_PROLOG = ".pl .pro .lp .asp .dl .dlv .datalog"
_FORMULA_OR_PATH = re.compile(r">|→|^(?:all|no|some)\s.*\sare\s", re.IGNORECASE)
_DIAGRAM = re.compile(
    r"^ *+(?:```mermaid|(?:graph|flowchart) +(?:TD|TB|BT|LR|RL) *(?:;|$))"
    r"|(?:\A\s*+|^(?:%%.*+|---)\n *+)(?:classDiagram|mindmap) *$|\A\s*+@start(?:uml|mindmap|wbs)",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Format:
    name: str
    extensions: str
    """Separated by spaces."""
    reader: str
    """`module:function`, from an `InputFile` to `RawPremises`."""
    writer: str | None = None
    """`module:function`, from a knowledge base to text or bytes."""
    options: tuple[str, ...] = ()
    logic: str | None = None
    """The logic that every such file is in, where the format declares one."""
    holds: tuple[str, ...] = ()
    """The logics that it can be written in, besides that one and implications."""


FORMATS = (
    Format("kb", ".kb .txt", "registry:read_text", "formulas:write"),
    Format("horn", ".horn", "rule_files:read", "formulas:write", logic="horn"),
    Format("prolog", _PROLOG, "rule_files:read", "rule_files:write", holds=("horn", "datalog")),
    Format("english", ".english", "sentences:read", "sentences:write", holds=("horn", "datalog")),
    Format("paths", "", "paths:read"),
    Format("outline", ".md", "paths:read_outline"),
    Format("csv", ".csv .psv", "sheets:read_csv", "sheets:write_csv", _COLUMNS),
    Format("tsv", ".tsv .tab .edgelist .edges", "sheets:read_csv", "sheets:write_tsv", _COLUMNS),
    Format("xlsx", ".xlsx .xlsm", "sheets:read_xlsx", "sheets:write_xlsx", (*_COLUMNS, "sheet")),
    Format("levels", "", "sheets:read_levels", None, ("child", "parent", "sheet")),
    Format("obo", ".obo", "obo:read", "obo:write", _RELATION),
    Format("turtle", ".ttl .n3 .trig", "rdf:read", "rdf:write", _RELATION),
    Format("ntriples", ".nt .nq", "rdf:read", "rdf:write", _RELATION),
    Format("rdfxml", "", "rdf:read", None, _RELATION),
    Format("jsonld", ".jsonld", "rdf:read", None, _RELATION),
    Format("owl", ".owl .ofn .omn .owx .rdf .rdfs .skos", "rdf:read", None, _RELATION),
    Format("taxdump", ".dmp", "sheets:read_taxdump"),
    Format("dot", ".dot .gv", "dot:read", "dot:write", _COLUMNS),
    Format("graphml", ".graphml", "graphml:read", "graphml:write", _COLUMNS),
    Format("json", ".json .jsonl .ndjson", "json_shapes:read", "json_shapes:write", _COLUMNS),
)


def named(name: str) -> Format:
    """The format with this name or extension."""
    word = str(name).lower().lstrip(".").replace("-", "").replace("/", "")
    for format in FORMATS:
        if word == format.name or f".{word}" in format.extensions.split():
            return format
    raise unknown_choice("format", str(name), (format.name for format in FORMATS))


def by_extension(path: Path) -> Format:
    for format in FORMATS:
        if path.suffix.lower() in format.extensions.split():
            return format
    names = ", ".join(format.name for format in FORMATS)
    raise InputError(
        f"{path}: sorites knows no format with this extension. Unpack an archive, and convert "
        f"other workbooks, diagrams or trees. Otherwise give --format one of: {names}."
    )


def function(place: str) -> Callable[..., Any]:
    module, name = place.split(":")
    return getattr(importlib.import_module(f"sorites.formats.{module}"), name)


def format_of(path: Path, file: InputFile) -> Format:
    if path.suffix.lower() == ".gz":
        path = path.with_suffix("")
    suffix = path.suffix.lower()
    if suffix in (".cnf", ".dimacs"):
        raise file.error("is DIMACS, whose clauses are disjunctions. Write rules: a & b -> c.")
    if suffix == ".xml":
        return named("graphml" if "<graphml" in file.head() else "rdfxml")
    if suffix in (".txt", ".md"):
        if _DIAGRAM.search(head := file.head()):
            cause = "is a Mermaid or PlantUML diagram, which sorites does not read"
            raise file.error(f"{cause}. Convert it to a table, DOT, GraphML or JSON.")
        is_text = suffix == ".txt"
        if is_text and (formulas.holds_statements(file) or sentences.holds_english(file, None)):
            return named("kb")
        if name := _table_or_outline(head):
            return named(name)
    return by_extension(path)


def read_text(file: InputFile) -> RawPremises:
    """The kb format, which holds formulas, paths, English or a rule file."""
    logic = file.options.logic or formulas.declared_logic(file)
    if logic not in ("horn", "datalog") and formulas.has_saved_marks(file):
        return formulas.read_lines(file, logic, str)
    if sentences.holds_english(file, logic):
        return sentences.read(file)
    if logic in ("horn", "datalog") or (logic is None and formulas.holds_statements(file)):
        return rule_files.read(file)
    return formulas.read(file, logic)


def _table_or_outline(head: str) -> str | None:
    """Spreadsheets and databases call their tab-separated exports .txt, and people their lists."""
    lines = [line for line in head.split("\n") if line.strip() and line.lstrip()[0] != "#"]
    stated = sum(_FORMULA_OR_PATH.search(line.strip()) is not None for line in lines)
    words = [line.split() for line in lines]
    is_paired = not stated and all(len(pair) == 2 for pair in words)
    if is_paired and not {a for a, _ in words}.isdisjoint(b for _, b in words):
        return "tsv"  # an edge list with spaces
    if stated * 10 >= len(lines):
        return None
    items = list(map(outline_item, lines))
    indents = [indent for indent, _ in items]
    is_outline = indents[0] == min(indents) and not any("\t" in name for _, name in items)
    indented = sum(indent > indents[0] for indent in indents) if is_outline else 0
    rows = max(sum(separator in line.strip(" ") for line in lines) for separator in "\t|;,")
    if rows * 2 > len(lines) > indented * 2:
        return "tsv"
    return "outline" if indented else None

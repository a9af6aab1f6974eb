"""The format of a file whose extension is used for several."""

import re
from pathlib import Path

from sorites.formats import registry
from sorites.formats.paths import outline_item
from sorites.formats.source import Source

_SAMPLE_BYTES = 1 << 16
_FORMULA_OR_PATH = re.compile(r">|→|^(?:all|no|some)\s.*\sare\s", re.IGNORECASE)
_DIAGRAMS = {
    "a Mermaid diagram": re.compile(
        r"^ *+(?:```mermaid|(?:graph|flowchart) +(?:TD|TB|BT|LR|RL) *(?:;|$))"
        r"|\A\s*+(?:classDiagram|mindmap) *$",
        re.MULTILINE,
    ),
    "a PlantUML diagram": re.compile(r"\A\s*+@start(?:uml|mindmap|wbs)"),
}
_CONVERT = "Convert it to a table, DOT, GraphML or JSON."
_UNREAD = {
    ".tar .tgz .bz2 .xz .zip": ("an archive", "Unpack it first."),
    ".xls .ods .numbers": ("a kind of workbook", "Save it as .xlsx."),
    ".mmd .mermaid": ("a Mermaid diagram", _CONVERT),
    ".puml .plantuml": ("a PlantUML diagram", _CONVERT),
    ".yaml .yml": ("YAML", _CONVERT),
    ".nwk .newick .tre": ("a Newick tree", _CONVERT),
    ".gml": ("GML", _CONVERT),
    ".gexf": ("GEXF", _CONVERT),
    ".opml": ("OPML", _CONVERT),
}


def format_of(path: Path, source: Source) -> registry.Format:
    if path.suffix.lower() == ".gz":
        path = path.with_suffix("")
    suffix = path.suffix.lower()
    for extensions, (form, fix) in _UNREAD.items():
        if suffix in extensions.split():
            raise source.error(None, f"is {form}, which sorites does not read. {fix}")
    if suffix == ".xml":
        return registry.named("graphml" if "<graphml" in source.head(_SAMPLE_BYTES) else "rdfxml")
    if suffix in (".txt", ".md"):
        head = source.head(_SAMPLE_BYTES)
        for form, sign in _DIAGRAMS.items():
            if sign.search(head):
                raise source.error(None, f"is {form}, which sorites does not read. {_CONVERT}")
        if name := _table_or_outline(head):
            return registry.named(name)
    return registry.by_extension(path)


def _table_or_outline(head: str) -> str | None:
    """Spreadsheets and databases call their tab-separated exports .txt, and people their lists."""
    lines = [line for line in head.split("\n") if line.strip() and line.lstrip()[0] != "#"]
    formulas = sum(_FORMULA_OR_PATH.search(line.strip()) is not None for line in lines)
    words = [line.split() for line in lines]
    is_paired = not formulas and all(len(pair) == 2 for pair in words)
    if is_paired and not {a for a, _ in words}.isdisjoint(b for _, b in words):
        return "tsv"  # an edge list with spaces
    if formulas * 10 >= len(lines):
        return None
    items = list(map(outline_item, lines))
    indents = [indent for indent, _ in items]
    is_outline = indents[0] == min(indents) and not any("\t" in name for _, name in items)
    indented = sum(indent > indents[0] for indent in indents) if is_outline else 0
    rows = max(sum(separator in line.strip(" ") for line in lines) for separator in "\t|;,")
    if rows * 2 > len(lines) > indented * 2:
        return "tsv"
    return "outline" if indented else None

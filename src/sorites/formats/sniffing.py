"""The format of a file whose extension is used for several."""

import re
from pathlib import Path

from sorites.formats import registry
from sorites.formats.source import Source

_SAMPLE_BYTES = 1 << 16
_FORMULA_OR_PATH = re.compile(r">|→|^(?:all|no|some)\s.*\sare\s", re.IGNORECASE)
_XML = re.compile(r"\s*<(?:[?!]|[\w:.-]+\s)")
_OWL_SYNTAX = re.compile(r"\s*(?:Prefix|Ontology)\s?[(:]")


def format_of(path: Path, source: Source) -> registry.Format:
    if path.suffix.lower() == ".gz":
        path = path.with_suffix("")
    match path.suffix.lower():
        case ".txt" if _is_table(source.head(_SAMPLE_BYTES)):
            return registry.named("tsv")
        case ".xml":
            is_graph = "<graphml" in source.head(_SAMPLE_BYTES)
            return registry.named("graphml" if is_graph else "rdfxml")
        case ".owl" | ".rdf" | ".rdfs" | ".skos":
            head = source.head(_SAMPLE_BYTES)
            if _OWL_SYNTAX.match(head):
                raise source.error(
                    None, "is OWL in functional or Manchester syntax. Save it as RDF/XML or Turtle."
                )
            return registry.named("rdfxml" if _XML.match(head) else "turtle")
        case ".tar" | ".tgz" | ".bz2" | ".xz" | ".zip":
            raise source.error(None, "is compressed. Unpack it first.")
        case ".jsonld":
            raise source.error(None, "is JSON-LD, which is not read. Save it as Turtle.")
        case ".xls" | ".ods" | ".numbers":
            raise source.error(None, "is a kind of workbook that is not read. Save it as .xlsx.")
    return registry.by_extension(path)


def _is_table(head: str) -> bool:
    """Spreadsheets and databases call their tab-separated exports .txt."""
    lines = [line for line in head.split("\n") if line.strip() and line.lstrip()[0] != "#"]
    formulas = sum(_FORMULA_OR_PATH.search(line.strip()) is not None for line in lines)
    words = [line.split() for line in lines]
    is_paired = not formulas and all(len(pair) == 2 for pair in words)
    if is_paired and not {a for a, _ in words}.isdisjoint(b for _, b in words):
        return True  # an edge list with spaces
    rows = max(sum(separator in line.strip(" ") for line in lines) for separator in "\t|;,")
    return rows * 2 > len(lines) and formulas * 10 < len(lines)

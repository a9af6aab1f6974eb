"""RDF in its several syntaxes. Constants are full IRIs."""

import re
from collections.abc import Iterator

import pyoxigraph as ox

from sorites.base import decoding
from sorites.base.errors import InputError, excerpt
from sorites.formats import limits
from sorites.formats.rdf_hierarchy import LABEL, SUBCLASS, hierarchy
from sorites.formats.reading import Options, Reading, named_pairs
from sorites.formats.source import Source
from sorites.formats.xml_text import safe_xml
from sorites.logic.kb import KnowledgeBase

# Fixed, so that the names in a file with relative IRIs do not depend on where it is kept.
_BASE = "file:///"
_TRIPLE_TERM = re.compile(
    rb'''<<|>>|<[^<>\s]*+>|\#[^\n]*+|\\.|("""|\'\'\'|["'])(?:\\.|(?!\1).)*+\1?''', re.DOTALL
)


def read_turtle(source: Source, options: Options) -> Reading:
    _check_triple_terms(source)
    return hierarchy(source, _quads(source, source.data, ox.RdfFormat.TRIG, "Turtle"), options)


def read_ntriples(source: Source, options: Options) -> Reading:
    _check_triple_terms(source)
    return hierarchy(
        source, _quads(source, source.data, ox.RdfFormat.N_QUADS, "N-Triples"), options
    )


def read_xml(source: Source, options: Options) -> Reading:
    root, text = safe_xml(source)
    if root.endswith("owl# Ontology"):
        raise source.error(None, "is OWL/XML, not RDF. Save it as RDF/XML or Turtle.")
    if "22-rdf-syntax-ns#" not in text:
        tag = excerpt(root.rpartition(" ")[2])
        raise source.error(
            None, f"is XML with the root {tag}, neither RDF nor GraphML. Export it as a table."
        )
    return hierarchy(
        source, _quads(source, text.encode(), ox.RdfFormat.RDF_XML, "RDF/XML"), options
    )


def write(kb: KnowledgeBase) -> str:
    """N-Triples, which is also Turtle."""
    terms, labels = [], []
    for name in kb.constants:
        try:
            terms.append(str(ox.NamedNode(name)))
        except ValueError:
            raise InputError(f"{excerpt(name)} is not an IRI, as a name in RDF must be.") from None
        if name in kb.labels:
            labels.append(f"{terms[-1]} <{LABEL}> {ox.Literal(kb.labels[name])} .\n")
    return "".join(
        [*(f"{a} <{SUBCLASS}> {b} .\n" for a, b in named_pairs(terms, kb.rows)), *labels]
    )


def _quads(source: Source, data: bytes, syntax: ox.RdfFormat, name: str) -> Iterator[ox.Quad]:
    room = decoding.room(len(data), limits.IRI_GROWTH)
    try:
        # Lenient, since real vocabularies have stray spaces in IRIs that we have no use for.
        for quad in ox.parse(data, syntax, base_iri=_BASE, lenient=True):
            if (room := room - len(str(quad))) < 0:
                break
            yield quad
    except (SyntaxError, ValueError, OSError) as error:
        cause = re.sub(r"^Parser error [^:]*: ", "", getattr(error, "msg", None) or str(error))
        raise source.error(
            getattr(error, "lineno", None),
            f"cannot be read as {name}: {excerpt(cause)}. "
            "Mend it, or give --format if it is in another syntax.",
        ) from None
    if room < 0:
        raise source.error(
            None,
            f"its triples pass the limit of {limits.IRI_GROWTH} times its size when written out. "
            "Use shorter prefixes.",
        )


def _check_triple_terms(source: Source) -> None:
    """The parser frees nested `<< >>` by recursion, which would overflow its stack."""
    if source.data.count(b"<<") <= limits.NESTING:
        return
    depth = 0
    for token in _TRIPLE_TERM.finditer(source.data):
        depth = max(0, depth + (token[0] == b"<<") - (token[0] == b">>"))
        if depth > limits.NESTING:
            raise source.error(
                source.data.count(b"\n", 0, token.start()) + 1,
                f"triples are nested past the limit of {limits.NESTING}. Flatten them.",
            )

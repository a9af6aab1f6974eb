"""RDF and OWL in their several syntaxes, each turned into triples. Constants are full IRIs."""

import re
import subprocess
import sys
from collections.abc import Iterator

import pyoxigraph as ox

from sorites.base import decoding
from sorites.base.errors import InputError, excerpt, import_extra
from sorites.formats import json_text, limits
from sorites.formats.interface import InputFile, Options, RawPremises, named_pairs
from sorites.formats.triples import LABEL, PREFIXES, SUBCLASS, hierarchy
from sorites.formats.xml_text import safe_xml
from sorites.logic.kb import KnowledgeBase

# Fixed, so that the names in a file with relative IRIs do not depend on where it is kept.
_BASE = "file:///"
_TRIPLE_TERM = re.compile(
    rb'''<<|>>|<[^<>\s]*+>|\#[^\n]*+|\\.|("""|\'\'\'|["'])(?:\\.|(?!\1).)*+\1?''', re.DOTALL
)
_OPENING = re.compile(
    rb"""(?:\s|\#[^\n]*+)*+
    (?: (?P<ofn>(?:Prefix|Ontology)\s*+\() | (?P<omn>(?:Prefix|Ontology):)
      | (?P<xml><(?:[?!]|[\w:.-]++\s)) | (?P<json>(?:\[\s*+)?\{\s*+") )""",
    re.VERBOSE,
)
_OWL_SYNTAXES = {
    "ofn": ("OWL's functional syntax", "Prefix({}:=<{}>) "),
    "omn": ("OWL's Manchester syntax", "Prefix: {}: <{}> "),
    "owx": ("OWL/XML", ""),
}
_OWL_PREFIX = re.compile(r"Prefix(?:\s*+\(|:)[^<\n]{0,99}<[^>]*+|<Prefix\s[^>]*+|xml:base=\S*+")
_JSON_PREFIX = re.compile(r'"[^"\s]++(?<=[/#:])"')
_OWL_TO_RDF = """
import sys, pyhornedowl
ontology = pyhornedowl.open_ontology_from_string(sys.stdin.buffer.read().decode(), sys.argv[1])
sys.stdout.buffer.write(ontology.save_to_string("rdf").encode())
"""


def read_owl(file: InputFile, options: Options) -> RawPremises:
    """Every syntax of an ontology is saved as .owl, and each opens in its own way."""
    opening = _OPENING.match(file.data)
    match opening and opening.lastgroup:
        case "xml":
            return read_xml(file, options)
        case "json":
            return read_jsonld(file, options)
        case "ofn" | "omn" as syntax:
            return hierarchy(file, _owl_quads(file, file.text, syntax), options)
    return read_turtle(file, options)


def read_jsonld(file: InputFile, options: Options) -> RawPremises:
    json_text.check_nesting(file)
    _check_prefixes(file, _JSON_PREFIX.findall(file.text))
    return hierarchy(file, _quads(file, file.data, ox.RdfFormat.JSON_LD, "JSON-LD"), options)


def read_turtle(file: InputFile, options: Options) -> RawPremises:
    _check_triple_terms(file)
    return hierarchy(file, _quads(file, file.data, ox.RdfFormat.TRIG, "Turtle"), options)


def read_ntriples(file: InputFile, options: Options) -> RawPremises:
    _check_triple_terms(file)
    return hierarchy(file, _quads(file, file.data, ox.RdfFormat.N_QUADS, "N-Triples"), options)


def read_xml(file: InputFile, options: Options) -> RawPremises:
    root, text = safe_xml(file)
    if root.endswith("owl# Ontology"):
        return hierarchy(file, _owl_quads(file, text, "owx"), options)
    if "22-rdf-syntax-ns#" not in text:
        tag = excerpt(root.rpartition(" ")[2])
        raise file.error(
            None, f"is XML with the root {tag}, neither RDF nor GraphML. Export it as a table."
        )
    return hierarchy(file, _quads(file, text.encode(), ox.RdfFormat.RDF_XML, "RDF/XML"), options)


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


def _owl_quads(file: InputFile, text: str, syntax: str) -> Iterator[ox.Quad]:
    name, declaration = _OWL_SYNTAXES[syntax]
    import_extra("pyhornedowl", "owl", f"{file.name}, in {name},")
    _check_prefixes(file, _OWL_PREFIX.findall(text))
    # OWL lets a file use the standard prefixes undeclared, and the parser does not.
    standard = "".join(declaration.format(*prefix) for prefix in PREFIXES.items())
    # In a process of its own, since a deeply nested expression overflows the parser's stack.
    command = [sys.executable, "-P", "-c", _OWL_TO_RDF, syntax]
    child = subprocess.run(command, input=(standard + text).encode(), capture_output=True)
    if child.returncode:
        report = child.stderr.decode(errors="replace")
        line = re.search(r"line_col: \w+\(\((\d+)", report)
        said = re.search(r'ValidityError\("(.*?)"', report)
        cause = "a syntax error" if line else excerpt(said[1]) if said else "the parser failed"
        if child.returncode != 1:
            cause = "it is nested past the parser's limit"
        raise file.error(
            int(line[1]) if line else None,
            f"cannot be read as {name}: {cause}. Fix it, or save it as RDF/XML or Turtle.",
        )
    return _quads(file, child.stdout, ox.RdfFormat.RDF_XML, name)


def _quads(file: InputFile, data: bytes, syntax: ox.RdfFormat, name: str) -> Iterator[ox.Quad]:
    room = decoding.room(len(data), limits.IRI_GROWTH)
    try:
        # Lenient, since real vocabularies have stray spaces in IRIs that we have no use for.
        for quad in ox.parse(data, syntax, base_iri=_BASE, lenient=True):
            if (room := room - len(str(quad))) < 0:
                break
            yield quad
    except (SyntaxError, ValueError, OSError) as error:
        if "remote context" in str(error):
            raise file.error(
                None,
                "names a remote @context, and nothing is fetched. Put the context in the file, "
                "or save it as Turtle.",
            ) from None
        cause = re.sub(r"^Parser error [^:]*: ", "", getattr(error, "msg", None) or str(error))
        raise file.error(
            getattr(error, "lineno", None),
            f"cannot be read as {name}: {excerpt(cause)}. "
            "Fix it, or give --format if it is in another syntax.",
        ) from None
    if room < 0:
        raise file.error(
            None,
            f"its triples pass the limit of {limits.IRI_GROWTH} times its size when written out. "
            "Use shorter prefixes.",
        )


def _check_prefixes(file: InputFile, prefixes: list[str]) -> None:
    """These parsers write out every name before they give the first triple."""
    if max(map(len, prefixes), default=0) > (most := limits.ENTITY_CHARACTERS):
        raise file.error(None, f"a prefix passes the limit of {most:,} characters. Shorten it.")


def _check_triple_terms(file: InputFile) -> None:
    """The parser frees nested `<< >>` by recursion, which would overflow its stack."""
    if file.data.count(b"<<") <= limits.NESTING:
        return
    depth = 0
    for token in _TRIPLE_TERM.finditer(file.data):
        depth = max(0, depth + (token[0] == b"<<") - (token[0] == b">>"))
        if depth > limits.NESTING:
            raise file.error(
                file.data.count(b"\n", 0, token.start()) + 1,
                f"triples are nested past the limit of {limits.NESTING}. Flatten them.",
            )

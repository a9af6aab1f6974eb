"""What RDF triples say of a hierarchy. Every syntax of RDF and OWL is read through this module."""

from collections import Counter
from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import Any

import pyoxigraph as ox

from sorites.base.errors import counted, excerpt
from sorites.formats import limits
from sorites.formats.definitions import ClassAxiom, rules_of
from sorites.formats.edges import (
    by_label,
    last_part,
    matching,
    note_deprecated,
    note_imports,
    unknown_relation,
)
from sorites.formats.interface import InputFile, Options, RawPremises, listed, tally

PREFIXES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "owl": "http://www.w3.org/2002/07/owl#",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
    "skos": "http://www.w3.org/2004/02/skos/core#",
}


def _iri(name: str) -> str:
    prefix, _, local = name.partition(":")
    return PREFIXES[prefix] + local if prefix in PREFIXES else name


SUBCLASS, LABEL = _iri("rdfs:subClassOf"), _iri("rdfs:label")
_EQUIVALENT, _INTERSECTION = _iri("owl:equivalentClass"), _iri("owl:intersectionOf")
_ON_PROPERTY, _SOME = _iri("owl:onProperty"), _iri("owl:someValuesFrom")
_FIRST, _REST, _NIL = _iri("rdf:first"), _iri("rdf:rest"), ox.NamedNode(_iri("rdf:nil"))
_PARTS = {_INTERSECTION, _FIRST, _REST, _ON_PROPERTY, _SOME}
# OWL 1 puts a definition's members on the class itself.
_AXIOMS = {SUBCLASS, _EQUIVALENT, _INTERSECTION}
_DEPRECATED_CLASS = ox.NamedNode(_iri("owl:DeprecatedClass"))
_IMPORTS, _DEPRECATED = _iri("owl:imports"), _iri("owl:deprecated")
_BROADER, _NARROWER = _iri("skos:broader"), _iri("skos:narrower")
_HIERARCHY = {SUBCLASS, _BROADER, _NARROWER}
_DOWNWARDS = {_NARROWER, _iri("skos:narrowerTransitive"), _iri("skos:narrowMatch")}
_LABELS = {_iri("skos:prefLabel"): 0, LABEL: 1}


class Ontology:
    """The triples that matter to a hierarchy. Those between IRIs are kept if `keep_all`."""

    def __init__(self, file: InputFile, quads: Iterable[ox.Quad], keep_all: bool) -> None:
        self.links: list[tuple[str, str, str]] = []
        self.counts: Counter[str] = Counter()
        self.labels: dict[str, str] = {}
        self.imports: list[str] = []
        self.deprecated: set[str] = set()
        self.anonymous = 0
        self._file = file
        self._expressions: list[tuple[str, bool, int, Any]] = []
        self._parts: dict[tuple[Any, str], Any] = {}
        self._ranks: dict[str, tuple[bool, int]] = {}
        for quad in quads:
            self._add(quad.subject, quad.predicate.value, quad.object, keep_all)

    def class_axioms(self) -> Iterator[ClassAxiom]:
        """The axioms that place a named class under a class expression, in the file's order."""
        room = max(limits.CLASS_MEMBERS, 10 * len(self._parts))
        for name, is_definition, position, expression in self._expressions:
            axiom = ClassAxiom(name, is_definition, position)
            for member in self._members(expression):
                if (room := room - 1) < 0:
                    raise self._file.error(
                        None,
                        f"its intersections pass the limit of {limits.CLASS_MEMBERS:,} parts. "
                        "Give a name to each that is shared or circular.",
                    )
                restriction = [self._parts.get((member, part)) for part in (_ON_PROPERTY, _SOME)]
                match member, restriction:
                    case None, _:
                        pass
                    case ox.NamedNode(), _:
                        axiom.classes.append(member.value)
                    case _, [ox.NamedNode() as relation, ox.NamedNode() as filler]:
                        axiom.restrictions.append((relation.value, filler.value))
                    case _:
                        axiom.others += 1
            yield axiom

    def _members(self, expression: Any) -> Iterator[Any]:
        """The members of nested intersections, and None for each step between them."""
        stack = [expression]
        while stack:
            node = stack.pop()
            inner = [self._parts.get((node, part)) for part in (_REST, _FIRST, _INTERSECTION)]
            stack += [part for part in inner if part is not None and part != _NIL]
            yield node if inner == [None] * 3 else None

    def _add(self, subject: Any, predicate: str, target: Any, keep_all: bool) -> None:
        match subject, target:
            case ox.NamedNode(), ox.NamedNode():
                self.counts[predicate] += 1
                if keep_all or predicate in _HIERARCHY:
                    self.links.append((subject.value, predicate, target.value))
                if predicate == _IMPORTS:
                    self.imports.append(target.value)
                elif target == _DEPRECATED_CLASS:
                    self.deprecated.add(subject.value)
            case ox.NamedNode(), ox.BlankNode() if predicate in _AXIOMS:
                self._expressions.append(
                    (subject.value, predicate != SUBCLASS, len(self.links), target)
                )
            case ox.BlankNode(), ox.NamedNode() if predicate == _EQUIVALENT:
                self._expressions.append((target.value, True, len(self.links), subject))
            case ox.BlankNode(), _ if predicate in _PARTS:
                self._parts[subject, predicate] = target
            case ox.NamedNode(), ox.Literal() if predicate in _LABELS:
                rank = (target.language or "en").split("-")[0] != "en", _LABELS[predicate]
                if subject.value not in self._ranks or rank < self._ranks[subject.value]:
                    self._ranks[subject.value], self.labels[subject.value] = rank, target.value
            case ox.NamedNode(), ox.Literal(value="true" | "1") if predicate == _DEPRECATED:
                self.deprecated.add(subject.value)
            case _:
                self.anonymous += predicate in _HIERARCHY


def hierarchy(file: InputFile, quads: Iterable[ox.Quad], options: Options) -> RawPremises:
    """A class's parents are those that Protégé shows without a reasoner."""
    if options.logic == "horn" and not options.relation:
        return _rules(file, Ontology(file, quads, keep_all=True))
    ontology = Ontology(file, quads, keep_all=bool(options.relation))
    anonymous, definitions = ontology.anonymous, 0
    equivalences = ontology.counts[_EQUIVALENT]
    placed, last = [], len(ontology.links)
    for axiom in ontology.class_axioms():
        placed += [(axiom.position, (axiom.name, SUBCLASS, name)) for name in axiom.classes]
        placed += [(last + 1, (axiom.name, *restriction)) for restriction in axiom.restrictions]
        anonymous += len(axiom.restrictions) + axiom.others
        definitions += axiom.is_definition and bool(axiom.classes)
        equivalences += axiom.is_definition and not axiom.classes
    ontology.counts.update(predicate for _, (_, predicate, _) in placed)
    links = [link for _, link in sorted([*placed, *enumerate(ontology.links)], key=itemgetter(0))]

    chosen = _chosen(file, ontology, options.relation)
    if _BROADER in chosen and not options.relation:
        links.sort(key=lambda link: link[1] == _NARROWER)  # it only adds what broader lacks
    upwards = {(s, o) for s, p, o in links if p in chosen and p not in _DOWNWARDS}
    raw = RawPremises.of(
        (
            (o, s) if p in _DOWNWARDS else (s, o)
            for s, p, o in links
            # A thesaurus states most links both ways, which is no repeat.
            if p in chosen and not (p in _DOWNWARDS and (o, s) in upwards)
        ),
        ontology.labels,
    )

    ways = [
        f"{'object -> subject' if p in _DOWNWARDS else 'subject -> object'} of {last_part(p)}"
        for p in sorted(chosen)
    ]
    file.notices.append(f"Read {', and '.join(ways)}.")
    if definitions and SUBCLASS in chosen:
        file.notices.append(
            f"Read the named classes in {counted(definitions, 'definition')} by intersection as "
            "parents of the defined class."
        )
    if anonymous and not options.relation:
        file.notices.append(
            f"Left out {counted(anonymous, 'link')} to or from something with no IRI, "
            "such as an OWL restriction."
        )
    if equivalences and not options.relation:
        file.notices.append(
            f"Left out {counted(equivalences, 'equivalentClass axiom')} with no named class in an "
            "intersection. To read what they imply, export the inferred hierarchy from a reasoner."
        )
    note_deprecated(file, raw, ontology.deprecated)
    note_imports(file, ontology.imports)
    return raw


def _rules(file: InputFile, ontology: Ontology) -> RawPremises:
    named = [
        ClassAxiom(o if p == _NARROWER else s, p == _EQUIVALENT, 0, [s if p == _NARROWER else o])
        for s, p, o in ontology.links
        if p in _HIERARCHY or p == _EQUIVALENT
    ]
    raw = rules_of(file, [*named, *ontology.class_axioms()], ontology.labels)
    if ontology.anonymous:
        file.notices.append(
            f"Left out {counted(ontology.anonymous, 'link')} from a class with no IRI."
        )
    note_imports(file, ontology.imports)
    return raw


def _chosen(file: InputFile, ontology: Ontology, relations: tuple[str, ...]) -> set[str]:
    counts, labels = ontology.counts, ontology.labels
    if not relations and _HIERARCHY.isdisjoint(counts):
        shown = tally(by_label(counts, labels), most=12)
        fix = f"Give --relation one of: {shown}." if counts else "Add some."
        raise file.error(None, f"has no rdfs:subClassOf or skos:broader between IRIs. {fix}")
    chosen = set()
    for name in relations:
        full = _iri(name.strip("<>"))
        found = [full] if full in counts else matching(full, counts, labels)
        # The file's own prefixes are not known here.
        found = found or matching(full.rpartition(":")[2], counts, labels)
        if not found:
            raise unknown_relation(file, name, counts, labels)
        if len(found) > 1:
            raise file.error(
                None,
                f"{excerpt(name)} could be any of {listed(found)}. Give --relation the full IRI.",
            )
        chosen.update(found)
    return chosen or counts.keys() & _HIERARCHY

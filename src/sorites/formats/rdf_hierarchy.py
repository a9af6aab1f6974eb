"""The hierarchy among RDF triples."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import pyoxigraph as ox

from sorites.base.errors import excerpt
from sorites.formats.edges import spelling, unknown_relation
from sorites.formats.reading import Options, Pair, Reading, counted, listed, tally
from sorites.formats.source import Source

_RDFS, _SKOS = "http://www.w3.org/2000/01/rdf-schema#", "http://www.w3.org/2004/02/skos/core#"
_OWL = "http://www.w3.org/2002/07/owl#"
SUBCLASS, LABEL = f"{_RDFS}subClassOf", f"{_RDFS}label"
_BROADER, _NARROWER = f"{_SKOS}broader", f"{_SKOS}narrower"
_DOWNWARDS = {_NARROWER, f"{_SKOS}narrowerTransitive", f"{_SKOS}narrowMatch"}
_LABELS = {f"{_SKOS}prefLabel": 0, LABEL: 1}
_ON_PROPERTY, _SOME = f"{_OWL}onProperty", f"{_OWL}someValuesFrom"
_EQUIVALENT = f"{_OWL}equivalentClass"

Triple = tuple[str, str, str]


@dataclass
class _Graph:
    links: list[Triple] = field(default_factory=list)
    """Between IRIs. A restriction "A is a subclass of (p some B)" counts as (A, p, B)."""
    counts: Counter[str] = field(default_factory=Counter)
    labels: dict[str, str] = field(default_factory=dict)
    anonymous: int = 0
    equivalences: int = 0


def hierarchy(source: Source, quads: Iterable[ox.Quad], options: Options) -> Reading:
    graph = _collect(quads, keep_all=bool(options.relation))
    chosen = _chosen(source, graph, options.relation)
    pairs: list[Pair] = []
    upwards = {(s, o) for s, p, o in graph.links if p in chosen and p not in _DOWNWARDS}
    unread = 0
    for subject, predicate, target in graph.links:
        if predicate not in _DOWNWARDS:
            if predicate in chosen:
                pairs.append((subject, target))
        # A thesaurus states most links both ways, which is no repeat.
        elif (target, subject) not in upwards:
            if predicate in chosen:
                pairs.append((target, subject))
            elif _BROADER in chosen:
                unread += 1

    ways = [
        f"{'object -> subject' if p in _DOWNWARDS else 'subject -> object'} of {_short(p)}"
        for p in sorted(chosen)
    ]
    source.notices.append(f"Read {', and '.join(ways)}.")
    if unread and not options.relation:
        source.notices.append(
            f"Left out {counted(unread, 'link')} stated only by narrower. "
            "--relation broader --relation narrower reads both."
        )
    if graph.anonymous and not options.relation:
        source.notices.append(
            f"Left out {counted(graph.anonymous, 'link')} to or from something with no IRI, "
            "such as an OWL restriction."
        )
    if graph.equivalences and not options.relation:
        source.notices.append(
            f"Left out {counted(graph.equivalences, 'equivalentClass axiom')}. To read what they "
            "imply, export the inferred hierarchy from a reasoner."
        )
    return Reading.of(pairs, graph.labels)


def _collect(quads: Iterable[ox.Quad], *, keep_all: bool) -> _Graph:
    graph = _Graph()
    ranks: dict[str, tuple[bool, int]] = {}
    restricted: list[Pair] = []
    restrictions: dict[Pair, str] = {}
    for quad in quads:
        subject, predicate, target = quad.subject, quad.predicate.value, quad.object
        graph.equivalences += predicate == _EQUIVALENT
        if isinstance(subject, ox.NamedNode) and isinstance(target, ox.NamedNode):
            graph.counts[predicate] += 1
            if keep_all or predicate in (SUBCLASS, _BROADER, _NARROWER):
                graph.links.append((subject.value, predicate, target.value))
        elif predicate in (SUBCLASS, _BROADER, _NARROWER):
            graph.anonymous += 1
            if (
                predicate == SUBCLASS
                and isinstance(subject, ox.NamedNode)
                and isinstance(target, ox.BlankNode)
            ):
                restricted.append((subject.value, target.value))
        elif isinstance(subject, ox.BlankNode) and isinstance(target, ox.NamedNode):
            if predicate in (_ON_PROPERTY, _SOME):
                restrictions[subject.value, predicate] = target.value
        elif (
            predicate in _LABELS
            and isinstance(subject, ox.NamedNode)
            and isinstance(target, ox.Literal)
        ):
            rank = (target.language or "en").split("-")[0] != "en", _LABELS[predicate]
            if subject.value not in ranks or rank < ranks[subject.value]:
                ranks[subject.value], graph.labels[subject.value] = rank, target.value
    for name, node in restricted:
        if (node, _ON_PROPERTY) in restrictions and (node, _SOME) in restrictions:
            graph.counts[restrictions[node, _ON_PROPERTY]] += 1
            graph.links.append((name, restrictions[node, _ON_PROPERTY], restrictions[node, _SOME]))
    return graph


def _chosen(source: Source, graph: _Graph, relations: tuple[str, ...]) -> set[str]:
    counts = graph.counts
    shown: Counter[str] = Counter()
    for predicate, count in counts.items():
        shown[graph.labels.get(predicate) or _short(predicate)] += count
    if not relations:
        chosen = counts.keys() & {SUBCLASS, _BROADER}
        if _BROADER not in counts and _NARROWER in counts:
            chosen.add(_NARROWER)
        if not chosen:
            fix = f"Give --relation one of: {tally(shown, most=12)}." if shown else "Add some."
            raise source.error(None, f"has no rdfs:subClassOf or skos:broader between IRIs. {fix}")
        return chosen
    chosen = set()
    for name in relations:
        found = _matching(name, graph)
        if not found:
            raise unknown_relation(source, name, shown)
        if len(found) > 1:
            raise source.error(
                None,
                f"{excerpt(name)} could be any of {listed(found)}. Give --relation the full IRI.",
            )
        chosen.update(found)
    return chosen


def _matching(name: str, graph: _Graph) -> list[str]:
    """The predicates with this IRI, prefixed name, last part or label."""
    prefix, colon, local = name.strip("<>").rpartition(":")
    full = {"rdfs": _RDFS, "skos": _SKOS, "owl": _OWL}.get(prefix, prefix + colon) + local
    if full in graph.counts:
        return [full]
    spellings = {spelling(local), spelling(prefix + local)}  # BFO:0000050 is .../BFO_0000050
    return [
        predicate
        for predicate in graph.counts
        if not spellings.isdisjoint(
            map(spelling, [_short(predicate), graph.labels.get(predicate, predicate)])
        )
    ]


def _short(iri: str) -> str:
    return re.split("[/#:]", iri.rstrip("/#"))[-1]

"""What the graph formats share: which edges to read, and which way they run."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sorites.base.errors import InputError, excerpt, suggestion
from sorites.formats.reading import Options, Reading, counted, tally
from sorites.formats.source import Source


class Edge(NamedTuple):
    source: str
    target: str
    relation: str = ""
    directed: bool = True


def spelling(relation: str) -> str:
    """`is-a`, `is_a` and `Is A` are one relation."""
    return re.sub(r"[\s_-]+", "", relation).casefold()


class RelationFilter:
    """Keeps the edges of the wanted relations, or all of them if none is named."""

    def __init__(self, source: Source, wanted: tuple[str, ...]) -> None:
        self._source, self._wanted = source, wanted
        self._spellings = set(map(spelling, wanted))
        self._seen: Counter[str] = Counter()

    def keeps(self, relation: str) -> bool:
        self._seen[relation] += 1
        return not self._wanted or spelling(relation) in self._spellings

    def finish(self) -> None:
        seen = self._seen
        present = set(map(spelling, seen))
        for name in self._wanted:
            if spelling(name) not in present:
                raise unknown_relation(self._source, name, seen)
        if self._wanted:
            others = sum(n for name, n in seen.items() if spelling(name) not in self._spellings)
            if others:
                self._source.notices.append(
                    f"Left out {counted(others, 'edge')} of other relations."
                )
        elif len(present) > 1:
            self._source.notices.append(
                f"Read every edge, whatever its relation: {tally(seen)}. --relation picks some."
            )


def unknown_relation(source: Source, name: str, seen: Counter[str]) -> InputError:
    if not any(seen):
        return source.error(None, "no edge names its relation. Leave out --relation.")
    return source.error(
        None,
        f"no edge has the relation {excerpt(name)}.{suggestion(name, seen)} "
        f"Give --relation one of: {tally(seen, most=12)}.",
    )


def child_end(source: Source, options: Options, ends: tuple[str, str]) -> int | None:
    """Which of two ends, 0 or 1, the options make the child. None if they do not say."""
    said = set()
    for flag, choice in (("child", options.child), ("parent", options.parent)):
        if choice is not None:
            words = {ends[0]: 0, "1": 0, ends[1]: 1, "2": 1}
            end = words.get(str(choice).lower())
            if end is None:
                raise source.error(
                    None,
                    f"has no column {excerpt(str(choice))}. "
                    f"Give --{flag} {ends[0]} or --{flag} {ends[1]}.",
                )
            said.add(end if flag == "child" else 1 - end)
    if len(said) > 1:
        raise source.error(None, "--child and --parent are the same. Give only one of them.")
    return said.pop() if said else None


def read_edges(
    source: Source, edges: Iterable[Edge], labels: Mapping[str, str], options: Options
) -> Reading:
    child = child_end(source, options, ("source", "target"))
    relations = RelationFilter(source, options.relation)

    def pair(edge: Edge) -> tuple[str, str]:
        if not edge.directed and child is None:
            raise source.error(
                None,
                f"the edge between {excerpt(edge.source)} and {excerpt(edge.target)} is "
                "undirected. If each edge is written child first, give --child source; "
                "if parent first, --child target.",
            )
        return (edge.target, edge.source) if child else (edge.source, edge.target)

    reading = Reading.of((pair(edge) for edge in edges if relations.keeps(edge.relation)), labels)
    relations.finish()
    source.notices.append(
        f"Read each edge as {'target -> source' if child else 'source -> target'}."
        + (" If the arrows point to the children, give --reverse." if child is None else "")
    )
    return reading

"""What the graph formats and ontologies share: which edges to read, and which way they run."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from sorites.base.errors import InputError, counted, excerpt, suggestion
from sorites.formats.interface import InputFile, Options, RawPremises, listed, tally

# The number is SNOMED CT's.
_IS_A = {"isa", "subclassof", "116680003"}


class Edge(NamedTuple):
    source: str
    target: str
    relation: str = ""
    directed: bool = True


def last_part(iri: str) -> str:
    return re.split("[/#:]", iri.rstrip("/#"))[-1]


def matching(name: str, relations: Iterable[str], labels: Mapping[str, str]) -> list[str]:
    """The relations with this name, label or last part. Any name for is-a finds the others."""
    forms = {
        relation: {
            *map(_spelling, (relation, last_part(relation), labels.get(relation) or relation))
        }
        for relation in relations
    }
    word = _spelling(name)
    return [r for r in forms if word in forms[r]] or [
        r for r in forms if word in _IS_A and forms[r] & _IS_A
    ]


def chosen_relations(
    file: InputFile,
    seen: Counter[str],
    wanted: tuple[str, ...],
    labels: Mapping[str, str],
    prefer_is_a: bool = True,
) -> set[str]:
    """The relations that are wanted, or else is-a if the file has it, or else all."""
    chosen = set()
    for name in wanted:
        if not (found := matching(name, seen, labels)):
            raise unknown_relation(file, name, seen, labels)
        chosen.update(found)
    if prefer_is_a and not wanted:
        chosen = {r for word in _IS_A for r in matching(word, seen, labels)}
    others = Counter({relation: n for relation, n in seen.items() if relation not in chosen})
    if chosen and others:
        file.notices.append(
            f"Read the relation {listed(sorted(labels.get(r) or r for r in chosen))}, and left out "
            f"{counted(others.total(), 'edge')}. --relation picks others: "
            f"{tally(by_label(others, labels))}."
        )
    elif len({*map(_spelling, others)}) > 1:
        file.notices.append(
            f"Read every edge, whatever its relation: {tally(by_label(seen, labels))}. "
            "--relation picks some."
        )
    return chosen or set(seen)


def by_label(seen: Counter[str], labels: Mapping[str, str]) -> Counter[str]:
    shown: Counter[str] = Counter()
    for relation, count in seen.items():
        short = last_part(relation) if re.match(r"\w+:\D", relation) else relation
        shown[labels.get(relation) or short] += count
    return shown


def unknown_relation(
    file: InputFile, name: str, seen: Counter[str], labels: Mapping[str, str]
) -> InputError:
    if not any(seen):
        return file.error(None, "no edge names its relation. Leave out --relation.")
    shown = by_label(seen, labels)
    return file.error(
        None,
        f"no edge has the relation {excerpt(name)}.{suggestion(name, shown)} "
        f"Give --relation one of: {tally(shown, most=12)}.",
    )


def of_relations(
    file: InputFile,
    edges: Iterable[Edge],
    options: Options,
    labels: Mapping[str, str],
    prefer_is_a: bool = True,
) -> list[Edge]:
    edges = list(edges)
    seen = Counter(edge.relation for edge in edges)
    chosen = chosen_relations(file, seen, options.relation, labels, prefer_is_a)
    return [edge for edge in edges if edge.relation in chosen]


def note_deprecated(file: InputFile, raw: RawPremises, deprecated: Collection[str]) -> None:
    if kept := [name for name in raw.names if name in deprecated]:
        file.notices.append(
            f"Kept {counted(len(kept), 'deprecated term')}, such as {excerpt(kept[0])}."
        )


def note_imports(file: InputFile, imports: list[str]) -> None:
    if imports:
        file.notices.append(
            f"Did not read {counted(len(imports), 'import')}: {listed(imports, most=3)}. "
            "To have their premises too, merge them into this file first."
        )


def _spelling(relation: str) -> str:
    """`is-a`, `is_a` and `Is A` are one relation, and so are BFO:0000050 and BFO_0000050."""
    return re.sub(r"[\s_:-]+", "", relation).casefold()


def child_end(file: InputFile, options: Options, ends: tuple[str, str]) -> int | None:
    """Which of two ends, 0 or 1, the options make the child. None if they do not say."""
    said = set()
    for flag, choice in (("child", options.child), ("parent", options.parent)):
        if choice is not None:
            words = {ends[0]: 0, "1": 0, ends[1]: 1, "2": 1}
            end = words.get(str(choice).lower())
            if end is None:
                raise file.error(
                    None,
                    f"has no column {excerpt(str(choice))}. "
                    f"Give --{flag} {ends[0]} or --{flag} {ends[1]}.",
                )
            said.add(end if flag == "child" else 1 - end)
    if len(said) > 1:
        raise file.error(None, "--child and --parent are the same. Give only one of them.")
    return said.pop() if said else None


def read_edges(
    file: InputFile,
    edges: Iterable[Edge],
    labels: Mapping[str, str],
    options: Options,
    *,
    is_drawing: bool = False,
) -> RawPremises:
    """The text on a drawing's edges is a caption, which picks no edges unless it is asked to."""
    child = child_end(file, options, ("source", "target"))

    def pair(edge: Edge) -> tuple[str, str]:
        if not edge.directed and child is None:
            raise file.error(
                None,
                f"the edge between {excerpt(edge.source)} and {excerpt(edge.target)} is "
                "undirected. If each edge is written child first, give --child source; "
                "if parent first, --child target.",
            )
        return (edge.target, edge.source) if child else (edge.source, edge.target)

    raw = RawPremises.of(
        map(pair, of_relations(file, edges, options, labels, not is_drawing)), labels
    )
    file.notices.append(
        f"Read each edge as {'target -> source' if child else 'source -> target'}."
        + (" If the arrows point to the children, give --reverse." if child is None else "")
    )
    return raw

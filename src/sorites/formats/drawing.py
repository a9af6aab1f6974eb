"""Pictures of a knowledge base, laid out by the Graphviz that pygraphviz bundles."""

import os
import re
import textwrap
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from enum import Enum
from pathlib import Path

import numpy as np

from sorites.base.errors import InputError
from sorites.base.files import write_output
from sorites.base.progress import note
from sorites.logic.kb import KnowledgeBase, short_name
from sorites.logic.syntax import Syntax, get_syntax

MOST_PREMISES = 500
"""In one picture. Past this it cannot be read, and the layout can take minutes."""

_FORMATS = (".svg", ".pdf", ".png", ".dot")
_NEIGHBOURS = 4
_LINE, _LONGEST_LABEL = 24, 72
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"})
# The three limits bound the layout's passes, which dense KBs would otherwise drag out.
_PREAMBLE = """digraph {
  graph [fontname="Helvetica", fontsize=11, nodesep=0.14, ranksep=0.32, pad=0.08,
    nslimit=4, nslimit1=4, mclimit=0.5];
  node [fontname="Helvetica", fontsize=11, shape=box, style=rounded, color="#6b7280",
    width=0.3, height=0.26, margin="0.07,0.04"];
  edge [fontname="Helvetica", fontsize=10, color="#8a919c", arrowsize=0.6];"""
_END = 'style="rounded,filled", fillcolor="#fdf0c4", color=black, peripheries=2'


class Mark(Enum):
    """How a premise stands out. Each differs in its line, and not in colour alone."""

    USED = 'color="#0060a0", penwidth=3'
    MISSING = "color=black, penwidth=2, style=dashed"
    EXTRA = 'color="#b84a00", fontcolor="#b84a00", penwidth=3, style=dotted'


def draw(kb: KnowledgeBase, path: str | os.PathLike[str], proof: Iterable[int] = ()) -> None:
    """Write a picture in the format of the path's extension. `proof` is positions of premises.

    Of a KB with more than `MOST_PREMISES`, only a proof and its neighbourhood can be drawn.
    """
    target, steps = Path(path), [int(position) for position in proof]
    if target.suffix.lower() not in _FORMATS:
        raise InputError.at(
            target, None, f"a picture's name must end in one of: {', '.join(_FORMATS)}."
        )
    if not all(0 <= step < len(kb) for step in steps):
        raise InputError(f"A proof is a list of premise positions, from 0 to {len(kb) - 1}.")
    if len(steps) > MOST_PREMISES:
        raise InputError(
            f"The proof has {len(steps):,} steps, and a picture holds at most {MOST_PREMISES}. "
            "Draw the proof of a nearer hypothesis."
        )
    if len(kb) > MOST_PREMISES and not steps:
        raise InputError(
            f"The knowledge base has {len(kb):,} premises, and a picture holds at most "
            f"{MOST_PREMISES}. Take a part of it with `sorites kb cut`, or draw one proof."
        )
    mentions = Counter(kb.rows[steps, :2].ravel().tolist())
    ends = [constant for constant, count in mentions.items() if count == 1]
    shown = range(len(kb)) if len(kb) <= MOST_PREMISES else neighbourhood(kb, steps, ends)
    source = describe(kb, shown, dict.fromkeys(steps, Mark.USED), ends)
    write_output(target, render(source, target.suffix.lower()[1:]))
    if target.suffix.lower() in (".png", ".pdf") and _lacks_glyphs(source):
        note(
            "No installed font has some of the names' characters, so they are drawn as boxes. "
            "Install one that has, or draw a .svg, which takes its fonts from the viewer."
        )


def neighbourhood(
    kb: KnowledgeBase, premises: Collection[int], ends: Collection[int], each: int = _NEIGHBOURS
) -> list[int]:
    """These premises, and up to `each` more at each of their constants and of the `ends`."""
    shown = set(premises)
    centre = {*kb.rows[sorted(shown), :2].ravel().tolist(), *ends}
    added: Counter[int] = Counter()
    for position in np.flatnonzero(np.isin(kb.rows[:, :2], list(centre)).any(axis=1)).tolist():
        if len(shown) >= MOST_PREMISES:
            break
        touched = centre.intersection(kb.rows[position, :2].tolist())
        if position not in shown and all(added[constant] < each for constant in touched):
            shown.add(position)
            added.update(touched)
    return sorted(shown)


def describe(
    kb: KnowledgeBase, shown: Collection[int], marks: Mapping[int, Mark], ends: Collection[int]
) -> str:
    """DOT for the premises `shown`. Nodes go by number, so a name is only ever a label."""
    lines = [_PREAMBLE]
    if len(shown) < len(kb):
        lines.append(f'  label="{len(shown):,} of {len(kb):,} premises";')
    for constant in sorted({*kb.rows[list(shown), :2].ravel().tolist(), *ends}):
        name = kb.constants[constant]
        style = f", {_END}" if constant in ends else ""
        lines.append(f'  n{constant} [label="{_label(kb.labels.get(name, name))}"{style}];')
    for position in shown:
        first, second, *kind = kb.rows[position].tolist()
        style = _edge_style(get_syntax(kb.logic), kind[0] if kind else 0, marks.get(position))
        lines.append(f"  n{first} -> n{second}{f' [{style}]' if style else ''};")
    return "\n".join([*lines, "}", ""])


def _edge_style(grammar: Syntax, kind: int, mark: Mark | None) -> str:
    """A logic's first kind of formula is a plain arrow. The others are spelt out."""
    words = [next(iter(grammar.forms.values()))[kind].format("…", "…")] if kind else []
    styles = ["dir=none"] if kind in grammar.symmetric else []
    if mark is not None:
        styles += [mark.value, "weight=4"]
        words += [] if mark is Mark.USED else [mark.name.lower()]
    if words:
        styles.append(f'label=" {": ".join(words)}"')
    return ", ".join(styles)


def render(source: str, format: str) -> bytes:
    if format == "dot":
        return source.encode()
    import pygraphviz

    graph = pygraphviz.AGraph(string=source)
    if format == "png":
        # In inches. Without a bound, a wide KB asks for a bitmap of gigabytes.
        graph.graph_attr.update(size="40,40", dpi="144")
    with _without_standard_error():
        picture: bytes = graph.draw(format=format, prog="dot")
    graph.close()
    if format != "pdf":
        return picture
    # Blanks of the same length keep the file's offsets, and make its bytes repeatable.
    return re.sub(rb"/CreationDate \([^)]*\)", lambda date: b" " * len(date[0]), picture)


def _lacks_glyphs(source: str) -> bool:
    """Pango fills the glyphs that it has, and strokes a box for any other."""
    if source.isascii():
        return False
    characters = " ".join(sorted(c for c in set(source) if not c.isascii()))
    label = "\\n".join(textwrap.wrap(characters))
    probe = (
        f'digraph {{ bgcolor=transparent; n [shape=none, fontname=Helvetica, label="{label}"] }}'
    )
    return b"stroke-width" in render(probe, "svg:cairo")


def _label(text: str) -> str:
    if " " not in text:
        text = short_name(text) or text
    short = text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"
    printable = "".join(c if c.isprintable() else " " for c in short)
    return "\n".join(textwrap.wrap(printable, _LINE)).translate(_ESCAPES)


@contextmanager
def _without_standard_error() -> Iterator[None]:
    """The bundled Fontconfig complains, from C, of every setting that is newer than itself."""
    saved = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)

"""Pictures of a knowledge base: a box for each constant, and an arrow for each premise."""

import os
import textwrap
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from rich.cells import cell_len

from sorites.base.errors import InputError
from sorites.base.figures import fonts_for, rendered
from sorites.base.files import write_output
from sorites.base.progress import note
from sorites.base.ragged import Floats
from sorites.logic.kb import KnowledgeBase, short_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_PREMISES = 500
"""In one picture. Past this it cannot be read."""

_FORMATS = (".svg", ".pdf", ".png", ".dot")
_NEIGHBOURS = 4
_LINE, _LONGEST_LABEL = 24, 72
_BORDER, _ARROW, _END_FILL = "#6b7280", "#8a919c", "#fdf0c4"
# In points.
_NAME_SIZE, _WORDS_SIZE, _PADDING, _MARGIN, _JUNCTION, _FACT = 10, 8.5, (11, 7), 7, 5, 8
_CENTRED: Any = {"ha": "center", "va": "center"}
_DOT_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"})
# The three limits bound Graphviz's passes, which dense KBs would otherwise drag out.
_DOT_PREAMBLE = """digraph {
  graph [fontname="Helvetica", fontsize=11, nodesep=0.14, ranksep=0.32, pad=0.08,
    nslimit=4, nslimit1=4, mclimit=0.5];
  node [fontname="Helvetica", fontsize=11, shape=box, style=rounded, color="#6b7280",
    width=0.3, height=0.26, margin="0.07,0.04"];
  edge [fontname="Helvetica", fontsize=10, color="#8a919c", arrowsize=0.6];"""
_DOT_END = f'style="rounded,filled", fillcolor="{_END_FILL}", color=black, peripheries=2'


class Mark(Enum):
    """How a premise stands out: its colour, width and dashes. None differs in colour alone."""

    USED = "#0060a0", 2.6, "solid", 'color="#0060a0", penwidth=3'
    MISSING = "#000000", 1.6, "dashed", "color=black, penwidth=2, style=dashed"
    EXTRA = (
        "#b84a00",
        2.4,
        "dotted",
        'color="#b84a00", fontcolor="#b84a00", penwidth=3, style=dotted',
    )

    def __init__(self, colour: str, width: float, dashes: str, dot: str) -> None:
        self.colour, self.width, self.dashes, self.dot = colour, width, dashes, dot


class Arrow(NamedTuple):
    source: str
    target: str
    position: int
    """Of its premise."""
    mark: Mark | None
    words: str = ""
    has_head: bool = True


@dataclass
class Graph:
    """Nodes go by keys of our own, so a user's name is only ever a label."""

    caption: str
    labels: dict[str, str]
    """Of the constants."""
    ends: set[str]
    central: set[int]
    """The premises to keep short and straight."""
    fills: dict[str, str] = field(default_factory=dict)
    joints: dict[str, bool] = field(default_factory=dict)
    """The dot where a premise's conditions meet, or (if True) the square that starts a fact."""
    arrows: list[Arrow] = field(default_factory=list)

    def text(self) -> str:
        return "".join(self.labels.values())


def draw(kb: KnowledgeBase, path: str | os.PathLike[str], proof: Iterable[int] = ()) -> None:
    """Write a picture in the format of the path's extension. `proof` is positions of premises.

    Of a KB with more than `MOST_PREMISES`, only a proof and its neighbourhood can be drawn.
    """
    target, steps = Path(path), [int(position) for position in proof]
    suffix = target.suffix.lower()
    if suffix not in _FORMATS:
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
    mentions = Counter(kb.syntax.mentions(kb.rows[steps]).constant.tolist())
    ends = [constant for constant, count in mentions.items() if count == 1]
    shown = range(len(kb)) if len(kb) <= MOST_PREMISES else neighbourhood(kb, steps, ends)
    graph = graph_of(kb, shown, dict.fromkeys(steps, Mark.USED), ends)
    if suffix == ".dot":
        write_output(target, _as_dot(graph))
        return
    write_output(target, *rendered(lambda figure: paint(graph, figure), [suffix[1:]], graph.text()))
    if suffix != ".svg" and fonts_for(graph.text())[1]:
        note(
            "No installed font has some of the names' characters, so they are drawn as boxes. "
            "Install one that has, or draw a .svg, which takes its fonts from the viewer."
        )


def neighbourhood(
    kb: KnowledgeBase, premises: Collection[int], ends: Collection[int], each: int = _NEIGHBOURS
) -> list[int]:
    """These premises, and up to `each` more at each of their constants and of the `ends`."""
    shown, names = set(premises), kb.syntax.names(kb.rows)
    centre = {*kb.syntax.constants(kb.rows[sorted(shown)]).tolist(), *ends}
    added: Counter[int] = Counter()
    for position in np.flatnonzero(np.isin(names, list(centre)).any(axis=1)).tolist():
        if len(shown) >= MOST_PREMISES:
            break
        touched = centre.intersection(names[position].tolist())
        if position not in shown and all(added[constant] < each for constant in touched):
            shown.add(position)
            added.update(touched)
    return sorted(shown)


def graph_of(
    kb: KnowledgeBase, shown: Collection[int], marks: Mapping[int, Mark], ends: Collection[int]
) -> Graph:
    """The premises `shown`, with a double border at the constants `ends`. Constant 7 is `n7`."""
    syntax = kb.syntax
    constants = sorted({*syntax.constants(kb.rows[list(shown)]).tolist(), *ends})
    graph = Graph(
        f"{len(shown):,} of {len(kb):,} premises" if len(shown) < len(kb) else "",
        {f"n{c}": _label(kb.labels.get(kb.constants[c], kb.constants[c])) for c in constants},
        {f"n{constant}" for constant in ends},
        set(marks),
    )
    for position in shown:
        row, mark = kb.rows[position], marks.get(position)
        *sources, target = (f"n{c}" for c in syntax.mentions(row[None]).constant.tolist())
        # A logic's first kind of formula is a plain arrow. The others are spelt out.
        kind = int(syntax.kinds_of(row))
        words = [syntax.templates()[kind].format(*"…" * syntax.slots)] if kind else []
        words += [] if mark in (None, Mark.USED) else [mark.name.lower()]
        if len(sources) != 1:
            joint = f"p{position}"
            graph.joints[joint] = not sources
            graph.arrows += [
                Arrow(source, joint, position, mark, has_head=False) for source in sources
            ]
            sources = [joint]
        has_head = kind not in syntax.symmetric
        graph.arrows.append(Arrow(sources[0], target, position, mark, ": ".join(words), has_head))
    return graph


def _label(text: str) -> str:
    if " " not in text:
        text = short_name(text) or text
    short = text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"
    return "\n".join(textwrap.wrap("".join(c if c.isprintable() else " " for c in short), _LINE))


def _as_dot(graph: Graph) -> str:
    lines = [_DOT_PREAMBLE, *[f'  label="{graph.caption}";'] * bool(graph.caption)]
    for node, label in graph.labels.items():
        style = f", {_DOT_END}" if node in graph.ends else ""
        lines.append(f'  {node} [label="{label.translate(_DOT_ESCAPES)}"{style}];')
    square = 'label="", shape=square, style=filled, width=0.1, height=0.1'
    lines += [
        f"  {n} [{square if is_fact else 'shape=point'}];" for n, is_fact in graph.joints.items()
    ]
    for arrow in graph.arrows:
        styles = [] if arrow.has_head else ["dir=none"]
        styles += [arrow.mark.dot, "weight=4"] if arrow.mark else []
        styles += [f'label=" {arrow.words.translate(_DOT_ESCAPES)}"'] if arrow.words else []
        style = f" [{', '.join(styles)}]" if styles else ""
        lines.append(f"  {arrow.source} -> {arrow.target}{style};")
    return "\n".join([*lines, "}", ""])


def paint(graph: Graph, figure: "Figure") -> None:
    """Lay the graph out on a blank figure, which takes its size."""
    from sorites.formats.layout import Link, lay_out

    number = {node: n for n, node in enumerate([*graph.labels, *graph.joints])}
    sizes = np.array(
        [
            *(
                _extent(text, _NAME_SIZE) + _PADDING + 5 * (node in graph.ends)
                for node, text in graph.labels.items()
            ),
            *([_FACT if is_fact else _JUNCTION] * 2 for is_fact in graph.joints.values()),
        ],
        float,
    ).reshape(-1, 2)
    if not len(sizes):
        return
    # A premise about one constant alone is a loop at its side, for which its box asks more room.
    loops = [arrow for arrow in graph.arrows if arrow.source == arrow.target]
    others = [arrow for arrow in graph.arrows if arrow.source != arrow.target]
    room = sizes.copy()
    for arrow in loops:
        room[number[arrow.source], 0] += 2 * (20 + _extent(arrow.words, _WORDS_SIZE)[0])
    links = [
        Link(
            number[a.source],
            number[a.target],
            4 if a.position in graph.central else 1,
            tuple(_extent(a.words, _WORDS_SIZE)),
        )
        for a in others
    ]
    centres, routes, places = lay_out(room, links)
    spots = list(places)
    for arrow in loops:
        side = centres[number[arrow.source]] + (sizes[number[arrow.source], 0] / 2, 0)
        routes.append(side + np.array([(0, -4), (16, -12), (16, 12), (0, 4)]))
        spots.append(side + np.array([20 + _extent(arrow.words, _WORDS_SIZE)[0] / 2, 0]))

    halves = np.array([link.label for link in links]).reshape(-1, 2) / 2
    corners = np.concatenate(
        [centres - room / 2, centres + room / 2, places - halves, places + halves, *routes]
    )
    low, high = corners.min(axis=0) - _MARGIN, corners.max(axis=0) + _MARGIN
    if graph.caption:
        width, height = _extent(graph.caption, _WORDS_SIZE) + _MARGIN
        high = np.array([max(high[0], low[0] + width + _MARGIN), high[1] + height])
    figure.set_size_inches(*(high - low) / 72)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(low[0], high[0]), ylim=(high[1], low[1]))
    axes.set_axis_off()
    _paint_arrows(axes, [*others, *loops], routes, spots)
    _paint_nodes(axes, graph, centres, sizes)
    axes.text(low[0] + _MARGIN, high[1] - _MARGIN, graph.caption, size=_WORDS_SIZE, color=_BORDER)


def _extent(text: str, size: float) -> Floats:
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    font, lines = FontProperties(size=size), text.splitlines()
    # A viewer may have a font for wide characters that is not installed here.
    widths = (
        max(
            text_to_path.get_text_width_height_descent(line, font, False)[0],
            cell_len(line) * size / 2,
        )
        for line in lines
    )
    return np.array([max(widths, default=0), 1.2 * size * len(lines)])


def _paint_arrows(
    axes: "Axes", arrows: list[Arrow], routes: list[Floats], spots: list[Floats]
) -> None:
    from matplotlib.collections import PathCollection, PolyCollection
    from matplotlib.path import Path as Line

    for mark in (None, *Mark):
        colour, width, dashes = (
            (mark.colour, mark.width, mark.dashes) if mark else (_ARROW, 1, "solid")
        )
        lines, heads = [], []
        for arrow, route, spot in zip(arrows, routes, spots, strict=True):
            if arrow.mark is not mark:
                continue
            if arrow.has_head:
                last = route[-1] - route[-2]
                along = last / np.hypot(*last) * (5 + width)
                base, across = route[-1] - along, 0.42 * along[::-1] * (1, -1)
                heads.append([route[-1], base + across, base - across])
                route = np.vstack([route[:-1], base if np.hypot(*last) > 5 + width else route[-2]])
            # Each corner is the control point of a curve between the middles of its two sides.
            middles = [(a + b) / 2 for a, b in pairwise(route)]
            curves = [
                point for pair in zip(route[1:-1], middles[1:], strict=True) for point in pair
            ]
            codes = [Line.MOVETO, Line.LINETO, *[Line.CURVE3] * len(curves), Line.LINETO]
            lines.append(Line([route[0], middles[0], *curves, route[-1]], codes))
            if arrow.words:
                paper = {"facecolor": "white", "edgecolor": "none", "pad": 0.5}
                ink = mark.colour if mark else _BORDER
                axes.text(
                    spot[0],
                    spot[1],
                    arrow.words,
                    size=_WORDS_SIZE,
                    color=ink,
                    bbox=paper,
                    **_CENTRED,
                )
        style: Any = {"edgecolors": colour, "linewidths": width, "linestyles": dashes}
        axes.add_collection(PathCollection(lines, facecolors="none", **style), autolim=False)
        axes.add_collection(PolyCollection(heads, facecolors=colour, linewidths=0), autolim=False)


def _paint_nodes(axes: "Axes", graph: Graph, centres: Floats, sizes: Floats) -> None:
    from matplotlib.collections import PatchCollection
    from matplotlib.patches import FancyBboxPatch

    def box(centre: Floats, size: Floats, radius: float, fill: str, line: str) -> FancyBboxPatch:
        style = f"round,pad=0,rounding_size={radius}"
        (x, y), (width, height) = centre - size / 2, size
        return FancyBboxPatch((x, y), width, height, style, fc=fill, ec=line, lw=0.9)

    boxes = []
    for node, centre, size in zip([*graph.labels, *graph.joints], centres, sizes, strict=True):
        if node in graph.joints:
            boxes.append(
                box(centre, size, 0 if graph.joints[node] else size[0] / 2, _BORDER, _BORDER)
            )
            continue
        if node in graph.ends:
            boxes.append(box(centre, size, 7, "white", "black"))
            boxes.append(box(centre, size - 5, 5, graph.fills.get(node, _END_FILL), "black"))
        else:
            boxes.append(box(centre, size, 5, graph.fills.get(node, "white"), _BORDER))
        axes.text(centre[0], centre[1], graph.labels[node], size=_NAME_SIZE, **_CENTRED)
    axes.add_collection(PatchCollection(boxes, match_original=True), autolim=False)

"""Pictures of a knowledge base: a box for each constant, and an arrow for each premise.

The layout is our own, since the libraries for it need system libraries (Graphviz), a recent glibc
(fast-sugiyama) or the GPL (igraph). Lengths are in points, and y grows downwards.
"""

import io
import os
import textwrap
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from itertools import chain, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from rich.cells import cell_len

from sorites.base.arrays import Floats, Ints
from sorites.base.errors import InputError
from sorites.base.files import write_output
from sorites.base.progress import note
from sorites.formats.dot import LABEL_ESCAPES
from sorites.logic.graph import adjacency, components
from sorites.logic.interface import KnowledgeBase, short_name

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
_BESIDE, _LEAST_GAP, _MOST_GAP = 9.0, 24.0, 110.0
_STARTS, _SWEEPS, _SWEEP_BUDGET = 12, 8, 20_000
_PLACINGS = 24
# The three limits bound Graphviz's passes, which dense KBs would otherwise drag out.
_DOT_PREAMBLE = """digraph {
  graph [fontname="Helvetica", fontsize=11, nodesep=0.14, ranksep=0.32, pad=0.08,
    nslimit=4, nslimit1=4, mclimit=0.5];
  node [fontname="Helvetica", fontsize=11, shape=box, style=rounded, color="#6b7280",
    width=0.3, height=0.26, margin="0.07,0.04"];
  edge [fontname="Helvetica", fontsize=10, color="#8a919c", arrowsize=0.6];"""
_DOT_END = f'style="rounded,filled", fillcolor="{_END_FILL}", color=black, peripheries=2'
_FONT = "DejaVu Sans"  # comes with matplotlib
_STYLE = {
    "font.size": 9,
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "sorites",
}
_METADATA: dict[str, Any] = {
    "svg": dict.fromkeys(("Date", "Creator", "Format", "Type")),
    "pdf": {"CreationDate": None},
}
_DPI, _MOST_PIXELS = 144, 5760


class Mark(Enum):
    """How a premise stands out: its colour, width and dashes. None differs in colour alone."""

    USED = "#0060a0", 2.6, "solid"
    MISSING = "#000000", 1.6, "dashed"
    EXTRA = "#b84a00", 2.4, "dotted"


class Arrow(NamedTuple):
    source: str
    target: str
    position: int
    """Of its premise."""
    mark: Mark | None
    words: str = ""
    has_head: bool = True


@dataclass
class Diagram:
    """Nodes go by keys of our own, so a user's name is only ever a label."""

    caption: str
    labels: dict[str, str]
    """Of the constants."""
    ends: set[str]
    central: set[int]
    """The premises to keep short and straight."""
    fills: dict[str, str] = field(default_factory=dict)
    joints: dict[str, bool] = field(default_factory=dict)
    """The dot where conditions meet or a loop turns, or (if True) the square that starts a fact."""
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
        raise InputError.at(target, None, f"a picture is one of: {', '.join(_FORMATS)}. Rename it.")
    if kb.syntax.has_derivations:
        raise InputError(f"A {kb.logic} KB is no graph. `sorites prove` prints a proof as a tree.")
    if (needed := len(steps) or len(kb)) > MOST_PREMISES:
        raise InputError(
            f"The picture needs {needed:,} premises, and holds at most {MOST_PREMISES}. "
            "Draw one short proof, or take a part of the KB with `sorites kb cut`."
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
) -> Diagram:
    """The premises `shown`, with a double border at the constants `ends`. Constant 7 is `n7`."""
    syntax = kb.syntax
    constants = sorted({*syntax.constants(kb.rows[list(shown)]).tolist(), *ends})
    graph = Diagram(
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
        if len(sources) != 1 or sources == [target]:
            joint = f"p{position}"
            graph.joints[joint] = not sources
            graph.arrows += [Arrow(each, joint, position, mark, has_head=False) for each in sources]
            sources = [joint]
        has_head = kind not in syntax.symmetric
        graph.arrows.append(Arrow(sources[0], target, position, mark, ": ".join(words), has_head))
    return graph


def _label(text: str) -> str:
    if " " not in text:
        text = short_name(text) or text
    short = text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"
    return "\n".join(textwrap.wrap("".join(c if c.isprintable() else " " for c in short), _LINE))


def _as_dot(graph: Diagram) -> str:
    lines = [_DOT_PREAMBLE, f'  label="{graph.caption}";'] if graph.caption else [_DOT_PREAMBLE]
    for node, label in graph.labels.items():
        style = f", {_DOT_END}" if node in graph.ends else ""
        lines.append(f'  {node} [label="{label.translate(LABEL_ESCAPES)}"{style}];')
    square = 'label="", shape=square, style=filled, width=0.1, height=0.1'
    lines += [f"  {n} [{square if graph.joints[n] else 'shape=point'}];" for n in graph.joints]
    for arrow in graph.arrows:
        styles = [] if arrow.has_head else ["dir=none"]
        styles += [f'color="{arrow.mark.value[0]}", penwidth=3, weight=4'] if arrow.mark else []
        styles += [f'label=" {arrow.words.translate(LABEL_ESCAPES)}"'] if arrow.words else []
        style = f" [{', '.join(styles)}]" if styles else ""
        lines.append(f"  {arrow.source} -> {arrow.target}{style};")
    return "\n".join([*lines, "}", ""])


def rendered(
    draw: Callable[["Figure"], None], formats: Iterable[str], text: str = ""
) -> list[bytes]:
    """What `draw` puts on a blank figure, in each format. `text` is the user's words in it.

    The bytes are the same every time, whatever the user's settings for matplotlib.
    """
    import matplotlib
    from matplotlib.figure import Figure

    settings: Any = {k: v for k, v in matplotlib.rcParamsDefault.items() if "backend" not in k}
    settings |= _STYLE | {"font.family": [*fonts_for(text)[0], "sans-serif"]}
    # Publishers ask for Type 42 fonts, but embedding a fallback font that way takes seconds.
    settings["pdf.fonttype"] = 42 if text.replace("…", "").isascii() else 3
    files = []
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure()
        draw(figure)
        dpi = min(_DPI, _MOST_PIXELS / max(figure.get_size_inches()))
        for format in formats:
            file = io.BytesIO()
            figure.savefig(file, format=format, dpi=dpi, metadata=_METADATA.get(format))
            files.append(file.getvalue())
    return files


def fonts_for(text: str) -> tuple[list[str], set[str]]:
    """The installed font families that `text` needs, and the characters that none of them has."""
    from matplotlib.font_manager import fontManager
    from matplotlib.ft2font import FT2Font

    families, lacking = [_FONT], {c for c in text if not c.isascii()}
    upright = (f for f in fontManager.ttflist if (f.style, f.weight) == ("normal", 400))
    for entry in sorted(upright, key=lambda f: (f.name != _FONT, "Sans" not in f.name, f.name)):
        # Last Resort has a box for every character.
        if lacking and not entry.name.startswith("Last Resort") and Path(entry.fname).exists():
            font = FT2Font(entry.fname)
            if found := {c for c in lacking if font.get_char_index(ord(c))}:
                families.append(entry.name)
                lacking -= found
    return list(dict.fromkeys(families)), lacking


def paint(graph: Diagram, figure: "Figure") -> None:
    """Lay the graph out on a blank figure, which takes its size."""
    boxes = {
        node: _extent(text, _NAME_SIZE) + _PADDING + 5 * (node in graph.ends)
        for node, text in graph.labels.items()
    } | {node: np.full(2, _FACT if graph.joints[node] else _JUNCTION) for node in graph.joints}
    if not boxes:
        return
    number = {node: n for n, node in enumerate(boxes)}
    sizes = np.array([*boxes.values()], float)
    ends = np.array([(number[a.source], number[a.target]) for a in graph.arrows], int)
    weights = np.array([4.0 if a.position in graph.central else 1.0 for a in graph.arrows])
    words = np.array([_extent(a.words, _WORDS_SIZE) for a in graph.arrows]).reshape(-1, 2)
    centres, routes, spots = lay_out(sizes, ends.reshape(-1, 2), weights, words)

    middles, halves = np.vstack([centres, spots]), np.vstack([sizes, words]) / 2
    corners = np.vstack([middles - halves, middles + halves, *routes])
    low, high = corners.min(axis=0) - _MARGIN, corners.max(axis=0) + _MARGIN
    if graph.caption:
        width, height = _extent(graph.caption, _WORDS_SIZE) + _MARGIN
        high = np.array([max(high[0], low[0] + width + _MARGIN), high[1] + height])
    figure.set_size_inches(*(high - low) / 72)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(low[0], high[0]), ylim=(high[1], low[1]))
    axes.set_axis_off()
    _paint_arrows(axes, graph.arrows, routes, spots)
    _paint_nodes(axes, graph, centres, sizes)
    axes.text(low[0] + _MARGIN, high[1] - _MARGIN, graph.caption, size=_WORDS_SIZE, color=_BORDER)


def _extent(text: str, size: float) -> Floats:
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    font, lines = FontProperties(size=size), text.splitlines()
    widths = [text_to_path.get_text_width_height_descent(line, font, False)[0] for line in lines]
    # A viewer may have a font for wide characters that is not installed here.
    widths += [cell_len(line) * size / 2 for line in lines]
    return np.array([max(widths, default=0), 1.2 * size * len(lines)])


def _paint_arrows(axes: "Axes", arrows: list[Arrow], routes: list[Floats], spots: Floats) -> None:
    from matplotlib.collections import PathCollection, PolyCollection
    from matplotlib.path import Path as Line

    for mark in (None, *Mark):
        colour, width, dashes = mark.value if mark else (_ARROW, 1, "solid")
        lines, heads = [], []
        for arrow, route, (x, y) in zip(arrows, routes, spots, strict=True):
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
            curves = list(chain(*zip(route[1:-1], middles[1:], strict=True)))
            codes = [Line.MOVETO, Line.LINETO, *[Line.CURVE3] * len(curves), Line.LINETO]
            lines.append(Line([route[0], middles[0], *curves, route[-1]], codes))
            if arrow.words:
                paper = {"facecolor": "white", "edgecolor": "none", "pad": 0.5}
                ink = colour if mark else _BORDER
                axes.text(x, y, arrow.words, size=_WORDS_SIZE, color=ink, bbox=paper, **_CENTRED)
        style: Any = {"edgecolors": colour, "linewidths": width, "linestyles": dashes}
        axes.add_collection(PathCollection(lines, facecolors="none", **style), autolim=False)
        axes.add_collection(PolyCollection(heads, facecolors=colour, linewidths=0), autolim=False)


def _paint_nodes(axes: "Axes", graph: Diagram, centres: Floats, sizes: Floats) -> None:
    from matplotlib.collections import PatchCollection
    from matplotlib.patches import FancyBboxPatch

    def box(centre: Floats, size: Floats, radius: float, fill: str, line: str) -> FancyBboxPatch:
        style = f"round,pad=0,rounding_size={radius}"
        (x, y), (width, height) = centre - size / 2, size
        return FancyBboxPatch((x, y), width, height, style, fc=fill, ec=line, lw=0.9)

    boxes = []
    for node, centre, size in zip([*graph.labels, *graph.joints], centres, sizes, strict=True):
        if node in graph.joints:
            radius = 0 if graph.joints[node] else size[0] / 2
            boxes.append(box(centre, size, radius, _BORDER, _BORDER))
            continue
        if node in graph.ends:
            boxes.append(box(centre, size, 7, "white", "black"))
            boxes.append(box(centre, size - 5, 5, graph.fills.get(node, _END_FILL), "black"))
        else:
            boxes.append(box(centre, size, 5, graph.fills.get(node, "white"), _BORDER))
        axes.text(centre[0], centre[1], graph.labels[node], size=_NAME_SIZE, **_CENTRED)
    axes.add_collection(PatchCollection(boxes, match_original=True), autolim=False)


def lay_out(
    sizes: Floats, ends: Ints, weights: Floats, words: Floats
) -> tuple[Floats, list[Floats], Floats]:
    """Sugiyama's method, for boxes of these widths and heights, and links between two `ends`.

    A heavier link is kept shorter and straighter, and `words` has the size to keep free on each.
    It gives the boxes' centres, and for each link the corners of a line from its source's border
    to its target's, and the centre of its words.
    """
    # Words stand in layers of their own, between those of the boxes.
    stride = 2 if words.any() else 1
    ranks = (stride * _ranks(len(sizes), ends, weights)).tolist()
    boxes, chains = sizes.tolist(), []
    for link, room in zip(ends.tolist(), words.tolist(), strict=True):
        top, bottom = sorted(link, key=ranks.__getitem__)
        between = range(ranks[top] + 1, ranks[bottom])
        chains.append([top, *range(len(ranks), len(ranks) + len(between)), bottom])
        ranks += between
        boxes += [room if rank == between[0] else (0, 0) for rank in between]
    steps = np.array([step for nodes in chains for step in pairwise(nodes)], int).reshape(-1, 2)
    weights = np.repeat(weights, [len(nodes) - 1 for nodes in chains])
    weights = weights * 2.0 ** (steps >= len(sizes)).sum(axis=1)  # long links bend least
    rank, (widths, heights) = np.array(ranks), np.array(boxes).T
    x = _placed(_ordered(rank, steps), steps, weights, widths)

    # A wider gap where links run far sideways keeps them apart.
    tallest, gaps = np.zeros(rank.max() + 1), np.full(rank.max() + 1, _LEAST_GAP / stride)
    np.maximum.at(tallest, rank, heights)
    np.maximum.at(gaps, rank[steps[:, 1]], np.abs(np.diff(x[steps]))[:, 0] / 4.5)
    y = (np.cumsum(tallest + np.minimum(gaps, _MOST_GAP)) - tallest / 2)[rank]
    leaving, arriving = _ports(x, sizes, steps), _ports(x, sizes, steps[:, ::-1])
    routes, first = [], 0
    for source, (top, *bends, bottom) in zip(ends[:, 0], chains, strict=True):
        start, end = leaving[first], arriving[first + len(bends)]
        corners = [(start, y[top] + heights[top] / 2)]
        for node in (top, *bends, bottom):
            half = tallest[rank[node]] / 2
            if rank[node] % stride and not widths[node]:  # no box stands in a layer of words
                corners.append((x[node], y[node]))
            elif node in bends:
                corners += [(x[node], y[node] + side) for side in sorted({-half, half})]
            elif heights[node] / 2 < half:  # clear a taller neighbour
                corners.append((start, y[node] + half) if node == top else (end, y[node] - half))
        first += len(bends) + 1
        corners.append((end, y[bottom] - heights[bottom] / 2))
        routes.append(np.array(corners if top == source else corners[::-1]))
    centres = np.column_stack([x, y])
    return centres[: len(sizes)], routes, centres[[nodes[1] for nodes in chains]]


def _ranks(count: int, ends: Ints, weights: Floats) -> Ints:
    """The layers that make the links shortest. A link that closes a cycle points upwards."""
    from scipy.optimize import linprog

    if not len(ends):
        return np.zeros(count, int)
    # Within a cycle, the nodes go by their numbers.
    height = components(adjacency(ends, count)) * count - np.arange(count)
    downwards = np.where(np.diff(height[ends]) < 0, ends, ends[:, ::-1])
    spans = np.zeros((len(ends), count))
    np.put_along_axis(spans, downwards, [[-1, 1]], axis=1)
    # The constraints are totally unimodular, so the simplex method gives whole numbers.
    costs = weights @ spans + 1e-4
    return linprog(costs, -spans, -np.ones(len(ends)), method="highs-ds").x.round().astype(int)


def _ordered(rank: Ints, steps: Ints) -> list[Ints]:
    """The nodes of each layer, in the order with the fewest crossings that was found.

    From each of several starts, sweeps down and up sort the nodes by their neighbours' mean place.
    """
    layers = [np.flatnonzero(rank == level) for level in np.unique(rank)]
    upwards = [steps[rank[steps[:, 1]] == rank[nodes[0]], ::-1].T for nodes in layers]
    downwards = [steps[rank[steps[:, 0]] == rank[nodes[0]]].T for nodes in layers]
    # Parts that no link joins start side by side, and so stay apart.
    part = components(adjacency(np.vstack([steps, steps[:, ::-1]]), len(rank)))
    rng = np.random.default_rng(0)
    best, fewest = np.zeros(len(rank)), np.inf
    for sweep in range(min(_STARTS * _SWEEPS, _SWEEPS + _SWEEP_BUDGET // len(rank))):
        if sweep % _SWEEPS == 0:
            place = part + rng.random(len(rank))
        for own, others in downwards[::-1] if sweep % 2 else upwards:
            moved, index = np.unique(own, return_inverse=True)
            means = np.bincount(index, place[others]) / np.bincount(index)
            place[moved[np.lexsort((place[moved], means))]] = np.sort(place[moved])
        crossings = sum(
            ((tops[:, None] < tops) & (bottoms[:, None] > bottoms)).sum()
            for tops, bottoms in (place[ends] for ends in downwards)
        )
        if crossings < fewest:
            best, fewest = place.copy(), crossings
        if not fewest:
            break
    return [nodes[np.argsort(best[nodes])] for nodes in layers]


def _placed(layers: list[Ints], steps: Ints, weights: Floats, widths: Floats) -> Floats:
    """Move each layer in turn as near to its neighbours as its order and its boxes allow."""
    from scipy.optimize import isotonic_regression

    own, others = np.concatenate([steps, steps[:, ::-1]]).T
    x, pulls = np.zeros(len(widths)), np.tile(weights, 2)
    for turn in range(_PLACINGS):
        # Late turns favour the links that are nearly upright, which straightens them.
        slack = 4 * _BESIDE if 2 * turn < _PLACINGS else _BESIDE / 3
        for nodes in layers[::-1] if turn % 2 else layers:
            packed = np.cumsum(widths[nodes] + _BESIDE) - widths[nodes] / 2
            strength = pulls / (np.abs(x[own] - x[others]) + slack)
            total = np.bincount(own, strength, len(x))[nodes] + 1e-6  # a node may have no link
            wanted = np.bincount(own, strength * x[others], len(x))[nodes] / total
            x[nodes] = isotonic_regression(wanted - packed, weights=total).x + packed
    return x


def _ports(x: Floats, sizes: Floats, steps: Ints) -> Floats:
    """Where each step meets its first node: spread along the box, in the order of its far ends."""
    ports = x[steps[:, 0]]
    for node in np.unique(steps[steps[:, 0] < len(sizes), 0]):
        own = np.flatnonzero(steps[:, 0] == node)
        spread = min(0.7 * sizes[node, 0], _BESIDE * (len(own) - 1)) / 2
        in_order = own[np.argsort(x[steps[own, 1]], kind="stable")]
        ports[in_order] += np.linspace(-spread, spread, len(own))
    return ports

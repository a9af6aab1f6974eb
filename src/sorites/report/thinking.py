"""The figure of reach against the thinking budget."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from sorites.analysis.silent import BY_LOGPROBS
from sorites.report import page
from sorites.report.charts import COLOURS, GREY, MARKERS, MOST_SERIES, picture
from sorites.report.scorecard import grouped
from sorites.report.searches import Measured

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_CAPTION = (
    "Reach against the most tokens that a model may think in. Every point has the same prompt, "
    "pairs and scoring, and a reply of one word. A bar is a 95% interval, an arrow means “at "
    "least”, and the dashed line is the best shortcut."
)
_BELOW_1 = 0.7


def figure(models: Sequence[Measured]) -> list[page.Pictures]:
    """None unless some model has several budgets."""
    points = (m for m in models if m.thinking is not None and m.route != BY_LOGPROBS)
    lines = list(grouped(points, _name).items())
    if all(len(line) < 2 for _, line in lines):
        return []
    pictures = []
    for number, first in enumerate(range(0, len(lines), MOST_SERIES), 1):
        drawn = dict(lines[first : first + MOST_SERIES])
        name = f"thinking-{number}" if first else "thinking"
        pictures.append(picture(name, _CAPTION, partial(_draw, drawn), "".join(drawn)))
    return [page.Pictures(pictures)]


def _name(model: Measured) -> str:
    """Its label without the budget."""
    own = f"thinking={model.thinking}"
    name = model.model.replace(f"({own})", "").replace(f",{own}", "").replace(f"{own},", "")
    return page.shortened(page.printable(name), 60)


def _draw(lines: dict[str, list[Measured]], figure: "Figure") -> None:
    from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

    every = [model for line in lines.values() for model in line]
    budgets = sorted({model.thinking or 0 for model in every})
    figure.set_size_inches(5.6, 3.1 + 0.2 * len(lines))
    figure.set_layout_engine("constrained")
    axes = figure.add_subplot(yscale="log", xlabel="thinking budget (tokens)", ylabel="reach")
    for number, (name, line) in enumerate(lines.items()):
        line = sorted(line, key=lambda model: model.thinking or 0)
        shift = 0.06 * (number - (len(lines) - 1) / 2)
        xs = [budgets.index(model.thinking or 0) + shift for model in line]
        ys = [_BELOW_1 if m.reach.status == "below 1" else m.reach.reach for m in line]
        colour = COLOURS[number]
        heights = [float("nan") if y is None else y for y in ys]
        label = f" {name}{max(model.caveat for model in line)}"
        axes.plot(xs, heights, color=colour, marker=MARKERS[number], label=label)
        for x, model in zip(xs, line, strict=True):
            _mark(axes, x, model, number)
    if (best := every[0].shortcut) and best.reach.reach:
        label = f" shortcut {page.name_of(best.model)}"
        axes.axhline(best.reach.reach, color=GREY, linestyle="--", linewidth=1, label=label)
    axes.set_xticks(range(len(budgets)), [f"{n:,}" if n else "none" for n in budgets])
    axes.set(xlim=(-0.4, len(budgets) - 0.6), ylim=(0.55, max(1.6 * axes.get_ylim()[1], 5)))
    axes.axhspan(0.55, 1, color="#f1f3f6", linewidth=0, zorder=0)
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.0f}"))
    axes.yaxis.set_minor_formatter(NullFormatter())
    figure.legend(loc="outside lower center", frameon=False)


def _mark(axes: "Axes", x: float, model: Measured, number: int) -> None:
    found, colour = model.reach, COLOURS[number]
    if found.status == "found" and found.low and found.high:
        axes.vlines(x, found.low, found.high, color=colour, linewidth=3, alpha=0.35)
    elif found.reach:
        arrow = {"arrowstyle": "<-", "color": colour}
        axes.annotate("", (x, found.reach), (0, 18), textcoords="offset points", arrowprops=arrow)
    else:
        shift = 0, 6 + 9 * number
        style = {"color": colour, "ha": "center", "fontsize": "small"}
        axes.annotate(found.status, (x, _BELOW_1), shift, textcoords="offset points", **style)  # type: ignore[arg-type]

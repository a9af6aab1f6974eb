"""The projection of a layer, and attention over premises."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from sorites.analysis.probing.readers import evenly
from sorites.base.ragged import Floats
from sorites.data.dataset import Dataset
from sorites.report.charts import picture
from sorites.report.document import Picture
from sorites.report.wording import printable, shortened

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_PREMISES = 18
_MOST_LAYERS = 6
_LONGEST_PREMISE = 24


def projection(name: str, caption: str, points: Floats, items: Dataset) -> Picture:
    def draw(figure: "Figure") -> None:
        from matplotlib.ticker import MaxNLocator

        axes, valid = figure.subplots(), items.valid
        x, y = points.T
        axes.scatter(x[~valid], y[~valid], s=12, marker="x", color="#9aa1ab", linewidths=0.8)
        dots = axes.scatter(x[valid], y[valid], s=14, c=items.lengths[valid], cmap="viridis")
        axes.set(xlabel="first component", ylabel="second component", xticks=[], yticks=[])
        if valid.any():
            figure.colorbar(dots, label="proof length", ticks=MaxNLocator(integer=True))

    return _picture(name, caption, 3.4, draw)


def attention_pictures(example: Dataset, attention: Floats) -> list[Picture]:
    """A map for each layer: the proof's premises in order, then those that they attend to most."""
    kb, proof, maps = example.kb_of(0), example.proofs[0], attention.mean(axis=1)
    by_weight = np.argsort(-maps[:, proof].sum(axis=(0, 1)), kind="stable")
    shown = np.append(proof, by_weight[~np.isin(by_weight, proof)])[:MOST_PREMISES]
    labels = [shortened(printable(str(kb.formula(kb.rows[p]))), _LONGEST_PREMISE) for p in shown]

    def of_layer(layer: int) -> Picture:
        def draw(figure: "Figure") -> None:
            from matplotlib.patches import Rectangle

            axes, middles = figure.subplots(), np.arange(len(shown)) + 0.5
            cells = axes.pcolormesh(maps[layer][np.ix_(shown, shown)], cmap="Blues", vmin=0)
            side = min(len(proof), len(shown))
            axes.add_patch(
                Rectangle((0, 0), side, side, fill=False, color="#d55e00", clip_on=False)
            )
            axes.set_xticks(middles, labels, rotation=90, fontsize=7)
            axes.set_yticks(middles, labels, fontsize=7)
            axes.set(xlabel="attended premise", ylabel="attending premise", ylim=(len(shown), 0))
            figure.colorbar(cells, label="weight")

        return _picture(f"attention-{layer}", f"layers.{layer}", 4.2, draw, "".join(labels))

    return [of_layer(layer) for layer in evenly(range(len(maps)), _MOST_LAYERS)]


def _picture(
    name: str, caption: str, height: float, draw: Callable[["Figure"], None], text: str = ""
) -> Picture:
    def sized(figure: "Figure") -> None:
        figure.set(size_inches=(4.8, height), layout_engine="constrained")
        draw(figure)

    return picture(name, caption, sized, text, pdf=False)

"""The table and the page of `sorites probe`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np

from sorites.analysis.chain_probes import READ_FROM, StepProbe
from sorites.analysis.probes import TARGETS, Probe, Views
from sorites.analysis.scores import Estimate, estimate
from sorites.base.arrays import Floats
from sorites.base.errors import counted
from sorites.data.dataset import Dataset
from sorites.formats.drawing import Mark, graph_of, neighbourhood
from sorites.models.interface import evenly
from sorites.report import page
from sorites.report.charts import Chart, Series, graph_picture, picture, plotted
from sorites.report.page import Picture, Pictures, Section, printable, shortened
from sorites.report.scorecard import grouped

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from sorites.models.fixpoint.network import FixpointTrace

_LEAD = (
    "A probe is a linear classifier on the states of one layer. It learns from items that the "
    "model was trained on, and is scored on items that neither has seen. A high score shows that "
    "something can be read off the layer, not that the model uses it."
)
_READING = (
    "Scores are means over seeds, with 95% intervals. The control is the same probe on labels that "
    "are a random function of a constant's name: where it is high, the layer holds names, and "
    "any label that follows them could be read. Untrained is the same network before training. "
    "What a probe has over that column is what training added."
)
_TARGETS = {
    "validity": ("Validity", "The probe predicts whether the hypothesis follows."),
    "length": ("Proof length", "The probe sees only valid hypotheses."),
    "depth": (
        "Depth of a constant",
        "The probe predicts the depth of the first constant of a premise, or else of the "
        "hypothesis. It is scored on constants, or on KBs, that it never met.",
    ),
    "use": (
        "Use of a premise",
        "The probe predicts whether a premise is in the only proof. Each premise is balanced by "
        "itself, so knowing which premises are often used scores 50.",
    ),
}
MOST_PREMISES, _MOST_LAYERS, _MOST_STEPS = 18, 6, 8
_LONGEST_LAYER, _LONGEST_PREMISE, _LONGEST_NAME = 32, 24, 14
_CHANGED = "#cfe5f7"
_ATTENTION = (
    "This is the heads' mean attention. The frame holds the premises of the proof, in order. After "
    f"them come the premises that they attend to most, up to {MOST_PREMISES} in all."
)
_STEPS = (
    "Its constants have a double border, and its proof is shown with some premises around it. Each "
    "dot is a channel, filled once it is on; channels that stay off are left out. Shaded constants "
    "have changed since the picture before, and thick arrows are the premises that are marked."
)
_CHAIN_LEAD = (
    "The model reads twins, and a conclusion that ends in the name at one step of the chain or in "
    "that name's twin. A linear probe on one layer must tell which it is, for KBs that it never "
    "met. Names and positions cancel, so chance is 50%. The control is the same probe where the "
    "model saw no premises. Layer 0 is the embeddings. What a probe reads, the model may not use."
)


@dataclass(frozen=True)
class Probed:
    title: str
    seeds: Sequence[int]
    probes: Sequence[Probe]
    views: Views
    """Of the first seed."""
    unfit: Sequence[int]
    """The seeds whose model did not fit its training set."""

    def table(self) -> page.Table:
        rows: list[page.TableRow] = []
        for target, (title, meaning) in _TARGETS.items():
            layers = grouped((p for p in self.probes if p.target == target), lambda p: p.layer)
            rows += page.under(title, map(_row, layers.values()), meaning)
        seeds = counted(len(self.seeds), "seed")
        caption = f"Balanced accuracy in percent on held-out items: {self.title}, {seeds}"
        columns = ["layer", "probe", "control", "untrained", "chance", "scored"]
        return page.Table("probes", caption, columns, rows)

    def remarks(self) -> list[str]:
        found, probed = [], {probe.target for probe in self.probes}
        if missing := [target for target in TARGETS if target not in probed]:
            found.append(f"The items hold too few classes to probe {page.joined(missing)}.")
        if self.unfit:
            seeds = page.joined(map(str, self.unfit))
            found.append(f"The model did not fit its training set with seed {seeds}.")
        if "untrained" not in self.views.projections:
            found.append("There is no untrained network: the model has no method initialise.")
        if len(self.seeds) == 1:
            found.append("There is one seed, so there are no intervals.")
        return found


def _row(seeds: Sequence[Probe]) -> page.Cells:
    scores = zip(*((p.accuracy, p.control, p.untrained) for p in seeds), strict=True)
    means = (page.share_entry(None if None in own else estimate(own)) for own in scores)
    chance = page.points(fmean(1 / probe.classes for probe in seeds))
    return [shortened(seeds[0].layer, _LONGEST_LAYER), *means, chance, f"{seeds[-1].n:,}"]


def probe_page(probed: Probed) -> page.Document:
    views = probed.views
    projections = [_projection(views, network) for network in views.projections]
    text = (
        f"These are the first two principal components of {len(views.items):,} held-out items. "
        f"Grey crosses are invalid hypotheses. Every picture here is of seed {probed.seeds[0]}."
    )
    sections = [
        Section("scores", "Scores", [_READING, probed.table()]),
        Section("projection", "The states, projected", [text, Pictures(projections)]),
    ]
    example = views.example
    asked = "".join(f"The hypothesis is {example.text_of(row)}. " for row in example.hypotheses)
    if views.attention is not None:
        maps = Pictures(attention_pictures(example, views.attention))
        sections.append(Section("attention", "Attention over premises", [asked + _ATTENTION, maps]))
    if views.trace is not None:
        steps = Pictures(step_pictures(example, views.trace))
        sections.append(Section("steps", "The states, step by step", [asked + _STEPS, steps]))
    notices = [page.Notice(remark, "") for remark in probed.remarks()]
    return page.Document(f"Probes of {probed.title}", _LEAD, sections, notices)


def chain_page(title: str, probes: Sequence[StepProbe]) -> tuple[page.Document, page.Table]:
    rows, series = [], []
    for step, own in grouped(probes, lambda probe: probe.step).items():
        first = next((str(p.layer) for p in own if p.accuracy >= READ_FROM), "none")
        best, control = max(p.accuracy for p in own), max(p.control for p in own)
        rows.append([str(step), first, page.points(best), page.points(control)])
        series.append(
            Series(f"step {step}", {p.layer: Estimate(p.accuracy) for p in own}, step - 1)
        )
    layers = grouped(probes, lambda probe: probe.layer)
    controls = {layer: Estimate(max(p.control for p in own)) for layer, own in layers.items()}
    series.append(Series("control, at its best step", dict(controls.items()), 0, "reference"))
    caption = f"Balanced accuracy in percent on {probes[0].n:,} held-out KBs: {title}"
    columns = ["step", f"first layer with {READ_FROM:.0%}", "best layer's score", "control's best"]
    table = page.Table("steps", caption, columns, rows)
    blocks: list[page.Block] = [*plotted(Chart("layers", caption, series, "layer")), table]
    sections = [Section("chain", "Each step, layer by layer", blocks)]
    return page.Document(f"Probes of {title}", _CHAIN_LEAD, sections), table


def _projection(views: Views, network: str) -> Picture:
    def draw(figure: "Figure") -> None:
        figure.set(size_inches=(4.8, 3.4), layout_engine="constrained")
        axes, valid = figure.subplots(), views.items.valid
        x, y = views.projections[network].T
        axes.scatter(x[~valid], y[~valid], s=12, marker="x", color="#9aa1ab", linewidths=0.8)
        dots = axes.scatter(x[valid], y[valid], s=14, c=views.items.lengths[valid], cmap="viridis")
        axes.set(xlabel="first component", ylabel="second component", xticks=[], yticks=[])
        if valid.any():
            figure.colorbar(dots, label="proof length").ax.locator_params(axis="y", integer=True)

    return picture(network, f"{views.layer}, {network}", draw, pdf=False)


def attention_pictures(example: Dataset, attention: Floats) -> list[Picture]:
    """A map for each layer: the proof's premises in order, then those that they attend to most."""
    kb, proof, maps = example.kb_of(0), example.proofs[0], attention.mean(axis=1)
    by_weight = np.argsort(-maps[:, proof].sum(axis=(0, 1)), kind="stable")
    shown = np.append(proof, by_weight[~np.isin(by_weight, proof)])[:MOST_PREMISES]
    labels = [shortened(printable(str(kb.formula(kb.rows[p]))), _LONGEST_PREMISE) for p in shown]

    def draw(layer: int, figure: "Figure") -> None:
        figure.set(size_inches=(4.8, 4.2), layout_engine="constrained")
        axes, middles = figure.subplots(), np.arange(len(shown)) + 0.5
        cells = axes.pcolormesh(maps[layer][np.ix_(shown, shown)], cmap="Blues", vmin=0)
        side = min(len(proof), len(shown))
        axes.fill([0, side, side, 0], [0, 0, side, side], fill=False, ec="#d55e00", clip_on=False)
        axes.set_xticks(middles, labels, rotation=90, fontsize=7)
        axes.set_yticks(middles, labels, fontsize=7)
        axes.set(xlabel="attended premise", ylabel="attending premise", ylim=(len(shown), 0))
        figure.colorbar(cells, label="weight")

    return [
        picture(f"attention-{n}", f"layers.{n}", partial(draw, n), "".join(labels), pdf=False)
        for n in evenly(range(len(maps)), _MOST_LAYERS)
    ]


def step_pictures(example: Dataset, trace: "FixpointTrace") -> list[Picture]:
    kb, proof = example.kb_of(0), example.proofs[0].tolist()
    ends = kb.syntax.constants(example.hypotheses[0]).tolist()
    shown = neighbourhood(kb, proof, ends, each=1)
    graph = graph_of(kb, shown, dict.fromkeys(proof, Mark.USED), ends)
    constants = np.union1d(kb.syntax.constants(kb.rows[shown]), ends)
    on_at = trace.on_at[np.searchsorted(trace.constants, constants)]
    on_at = on_at[:, (on_at >= 0).any(axis=0)]
    last = int(on_at.max(initial=0))
    steps = np.unique(np.linspace(0, last, _MOST_STEPS).round().astype(int)).tolist()
    pictures = []
    for before, step in zip([-1, *steps], steps, strict=False):
        labels, fills, marked = {}, {}, trace.marks(step)
        for node, constant, onsets in zip(graph.labels, constants, on_at, strict=True):
            dots = "".join("●" if 0 <= onset <= step else "○" for onset in onsets)
            labels[node] = f"{shortened(printable(kb.constants[constant]), _LONGEST_NAME)} {dots}"
            fills[node] = _CHANGED if ((before < onsets) & (onsets <= step)).any() else "white"
        arrows = [a._replace(mark=Mark.USED if marked[a.position] else None) for a in graph.arrows]
        caption = f"Step {step}" + (", after which nothing here changes" if step == last else "")
        now = replace(graph, labels=labels, fills=fills, arrows=arrows)
        pictures.append(graph_picture(f"step-{step}", caption, now, pdf=False))
    return pictures

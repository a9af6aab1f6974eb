"""The page and the summary of a search for reach."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from sorites.analysis.reach import Posterior, Reach, Tally, reach_of
from sorites.report import about, items
from sorites.report.document import (
    Cells,
    Document,
    Entry,
    Heading,
    Notice,
    Pictures,
    Section,
    Table,
)
from sorites.report.pictures import COLOURS, MARKERS, picture
from sorites.report.wording import GAP, aligned, name_of, points, printable, shortened
from sorites.study.data import lengths_text
from sorites.study.grading import Graded
from sorites.study.reach import TOO_LONG

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LEAD = (
    "A model's reach is the proof length at which it gets half of the twin pairs right. A pair is "
    "a valid hypothesis and an invalid one that looks the same. It is right when the first gets a "
    "correct proof and the second gets “no proof”, so guessing earns nothing."
)
_COLUMNS = ("model", "reach", "95% interval", "trained on", "requests")


@dataclass(frozen=True)
class Measured:
    """What the search found of one model."""

    model: str
    reach: Reach
    tallies: dict[int, Tally]
    requests: int
    trained_up_to: int | None
    """The longest proof among its training examples or shots."""
    too_long: int | None
    """The shortest length whose prompts did not fit in its context."""
    failure: str | None
    """What ended the search before its time, such as the cap on tokens."""

    @property
    def headline(self) -> str:
        status, reach = self.reach.status, self.reach.reach
        if reach is not None:
            return f"{'at least ' * (status == 'at least')}{_length(reach)}"
        return "none" if status == "below 1" else status

    @property
    def remark(self) -> str:
        if self.failure:
            return f"The search stopped early. {shortened(printable(self.failure), 600)}"
        longest = max(self.tallies, default=0)
        limit = "to go further, raise --longest, or --budget if it is spent"
        if self.too_long:
            limit = f"proofs of {self.too_long:,} steps do not fit in its context"
        return {
            "at least": f"It is still right at {longest:,}, the longest length asked; {limit}.",
            "below 1": "It gets under half of the pairs right even at length 1.",
            "cut off": "Replies that were cut off decide the result, so it would measure the "
            "token limit. Raise max_tokens.",
            "not measured": "Too few pairs were answered.",
        }.get(self.reach.status, "")

    @property
    def cells(self) -> list[str]:
        low, high = self.reach.low, self.reach.high
        interval = f"{_length(low)} to {_length(high)}" if low and high else "-"
        trained = f"up to {self.trained_up_to}" if self.trained_up_to else "-"
        label = shortened(printable(name_of(self.model)), 48)
        return [label, self.headline, interval, trained, f"{self.requests:,}"]


def measured(graded: Graded) -> list[Measured]:
    found, failures = [], {run.model: failure.message for run, failure in graded.failures}
    for run in graded.manifest.runs:
        tallies = graded.pairs(run.model)
        train = graded.folder.set(graded.manifest.trials[run.trial].train)
        own = (m for m in graded.measures if m.model == run.model and m.measure == TOO_LONG)
        found.append(
            Measured(
                run.model,
                reach_of(tallies),
                tallies,
                sum(row.n for row in graded.rows if row.model == run.model),
                int(train.lengths.max(initial=0)) or None,
                min((int(measure.value) for measure in own), default=None),
                failures.get(run.model),
            )
        )
    return found


def protocol_of(graded: Graded) -> str:
    """What a paper should cite. The seed is no change, since every seed gives fresh questions."""
    settings = dict(graded.manifest.settings)
    name, seed = settings.pop("protocol"), settings.pop("seed", 0)
    if "train_lengths" in settings:
        settings["train_lengths"] = lengths_text(tuple(settings["train_lengths"]))
    changes = (f"{n} {shortened(about.setting_text(value), 24)}" for n, value in settings.items())
    return f"{name}{' with ' * bool(settings)}{', '.join(changes)}, seed {seed}"


def reach_summary(graded: Graded) -> list[list[str]]:
    models = measured(graded)
    return [
        [f"Protocol: {printable(protocol_of(graded))}"],
        aligned([_COLUMNS, *(model.cells for model in models)], words=(0,)),
        [
            line
            for m in models
            if m.remark
            for line in textwrap.wrap(f"{m.cells[0]}: {m.remark}", 100)
        ],
    ]


def reach_page(graded: Graded) -> Document:
    sections = _results(measured(graded), f"Reach under the protocol {protocol_of(graded)}")
    sections += [*items.sections(graded), about.gaps(graded), about.settings(graded)]
    return Document(graded.manifest.name.capitalize(), _LEAD, sections, about.run_notices(graded))


def reach_comparison(gradeds: Sequence[Graded]) -> Document:
    names = [graded.folder.path.resolve().name for graded in gradeds]
    models = [
        replace(each, model=f"{name_of(each.model)} ({name})")
        for name, graded in zip(names, gradeds, strict=True)
        for each in measured(graded)
    ]
    protocols = list(map(protocol_of, gradeds))
    listing = "; ".join(
        f"{name}: {protocol}" for name, protocol in zip(names, protocols, strict=True)
    )
    differ = len({protocol.rpartition(",")[0] for protocol in protocols}) > 1
    notices = [
        Notice("The protocols differ.", "A gap may come from that, and not from the models.")
    ]
    return Document(
        "Reach compared", _LEAD, _results(models, f"Reach. {listing}"), notices * differ
    )


def _results(models: list[Measured], caption: str) -> list[Section]:
    drawn = [model for model in models if model.tallies][: len(COLOURS)]
    table = Table(
        "reach-table",
        caption,
        [*_COLUMNS, "remark"],
        [[*model.cells, model.remark] for model in models],
        words=(0, len(_COLUMNS)),
        note="The interval covers the choice of questions, but not that of a training's seed.",
    )
    return [
        Section("curves", "Reach", [_curves(drawn), table] if drawn else [table]),
        Section("pairs", "Every length asked", [_by_length(models)] * bool(drawn)),
    ]


def _curves(models: list[Measured]) -> Pictures:
    caption = (
        "Pairs right against proof length. A larger point stands for more pairs, a line is the "
        "fitted curve, and a bar at 50% is the interval of the reach."
    )
    names = "".join(model.cells[0] for model in models)
    return Pictures([picture("reach", caption, partial(_draw, models), names)])


def _length(length: float) -> str:
    return f"{length:,.{int(length < 100)}f}".removesuffix(".0")


def _by_length(models: list[Measured]) -> Table:
    rows: list[Cells | Heading] = []
    for model in models:
        rows.append(Heading(name_of(model.model)))
        for length, tally in model.tallies.items():
            share = tally.right / sum(tally)
            cut_off = str(tally.cut_off) if tally.cut_off else GAP
            rows.append(
                [f"{length:,}", str(sum(tally)), Entry(points(share, 0), shade=share), cut_off]
            )
    columns = ["length", "pairs", "percent right", "cut off"]
    note = "A pair counts as cut off if the token limit ended a reply, and neither reply is wrong."
    return Table("pairs-by-length", "Twin pairs", columns, rows, words=(), note=note)


def _draw(models: list[Measured], figure: "Figure") -> None:
    from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

    figure.set_size_inches(5.6, 2.9 + 0.2 * len(models))
    figure.set_layout_engine("constrained")
    axes = figure.add_subplot(xscale="log", ylim=(-4, 104))
    axes.axhline(50, color="#c5cad1", linewidth=0.8, zorder=0)
    for model, colour, marker in zip(models, COLOURS, MARKERS, strict=False):
        lengths, counts = np.array(list(model.tallies)), np.array(list(model.tallies.values()))
        pairs, posterior = counts.sum(axis=1), Posterior(model.tallies)
        sizes = 6 * np.sqrt(pairs)
        axes.scatter(lengths, 100 * counts[:, 0] / pairs, sizes, colour, marker=marker, alpha=0.55)
        if (cut := counts[:, 2] > 0).any():
            axes.scatter(lengths[cut], 100 * (counts[:, 2] / pairs)[cut], 20, colour, marker="x")
        near = (model.reach.reach or 1) * np.geomspace(0.8, 1.25, 15)
        xs = np.unique(np.append(np.geomspace(1, lengths.max(), 40), near).clip(1, lengths.max()))
        label = f" {model.cells[0]}: {model.headline}"
        axes.plot(xs, [100 * posterior.chance_right(x) for x in xs], color=colour, label=label)
        if model.reach.low and model.reach.high:
            axes.hlines(50, model.reach.low, model.reach.high, color=colour, linewidth=4)
    longest = max(max(model.tallies) for model in models)
    has_cut = any(tally.cut_off for model in models for tally in model.tallies.values())
    axes.set(xlabel="proof length", xlim=(0.85, max(1.2 * longest, 5)))
    axes.set_ylabel("percent of pairs right" + "\n(×: cut off)" * has_cut)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if math.log10(longest) < 3.1 else (1,)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.0f}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    figure.legend(loc="outside lower center", frameon=False)

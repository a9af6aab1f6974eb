"""Probes over the seeds of one model: their means, and a few lines for the terminal."""

from collections.abc import Sequence
from dataclasses import dataclass

from sorites.analysis.intervals import Estimate, estimate
from sorites.analysis.probing.findings import Probe, Views
from sorites.analysis.probing.targets import TARGETS
from sorites.report.columns import aligned, share_text
from sorites.report.wording import counted, listed, printable, shortened

SCORES = ("accuracy", "control", "untrained")
_LONGEST_LAYER = 32


@dataclass(frozen=True)
class Probed:
    title: str
    layers: Sequence[str]
    seeds: Sequence[int]
    probes: Sequence[Probe]
    views: Views
    """Of the first seed."""
    unfit: Sequence[int]
    """The seeds whose model did not fit its training set."""

    @property
    def targets(self) -> list[str]:
        return [target for target in TARGETS if any(p.target == target for p in self.probes)]

    def of(self, layer: str, target: str) -> list[Probe]:
        return [p for p in self.probes if (p.layer, p.target) == (layer, target)]

    def mean(self, layer: str, target: str, score: str) -> Estimate | None:
        """`score` is one of `SCORES`, or `chance`."""
        values = [getattr(probe, score) for probe in self.of(layer, target)]
        return estimate(values) if values and None not in values else None

    def remarks(self) -> list[str]:
        found = []
        if missing := [target for target in TARGETS if target not in self.targets]:
            found.append(f"Not probed, since the items hold too few classes: {listed(missing)}.")
        if self.unfit:
            seeds = listed(map(str, self.unfit))
            found.append(f"The model did not fit its training set with seed {seeds}.")
        if "untrained" not in self.views.projections:
            found.append("There is no untrained network: the model has no method initialise.")
        if len(self.seeds) == 1:
            found.append("One seed, so no intervals.")
        return found


def summary(probed: Probed) -> str:
    rows = [["target", "layer", "probe", "control", "untrained", "chance"]]
    for target in probed.targets:
        for layer in (layers := [name for name in probed.layers if probed.of(name, target)]):
            probe, *others = (probed.mean(layer, target, score) for score in (*SCORES, "chance"))
            names = (
                target if layer == layers[0] else "",
                shortened(printable(layer), _LONGEST_LAYER),
            )
            rows.append([*names, share_text(probe), *(share_text(o, False) for o in others)])
    seeds = counted(len(probed.seeds), "seed")
    heading = f"Balanced accuracy in percent on held-out items: {printable(probed.title)}, {seeds}"
    return "\n".join([heading, *aligned(rows, words=(0, 1)), *probed.remarks()])

"""The page of probes."""

from sorites.analysis.probing.findings import Views
from sorites.report.document import Block, Cells, Document, Notice, Pictures, Section, Table
from sorites.report.probe.pictures import MOST_PREMISES, attention_pictures, projection
from sorites.report.probe.steps import step_pictures
from sorites.report.probe.summary import SCORES, Probed
from sorites.report.wording import counted, share_entry

_LEAD = (
    "A probe is a linear classifier on the states of one layer. It learns from items that the "
    "model was trained on, and is scored on items that neither has seen. A high score shows that "
    "something can be read off the layer, not that the model uses it."
)
_READING = (
    "Scores are balanced accuracies, in percent. The control is the same probe on labels that "
    "are a random function of a constant's name: where it is high, the layer holds names, and "
    "any label that follows them could be read. Untrained is the same network before training. "
    "What a probe has over that column is what training added."
)
_TARGETS = {
    "validity": ("Validity", "Whether the hypothesis follows."),
    "length": ("Proof length", "Of valid hypotheses alone."),
    "depth": (
        "Depth of a constant",
        "Of the first constant of the premise whose state it is, or else of the hypothesis. "
        "Scored on constants, or on KBs, that the probe never met.",
    ),
    "use": (
        "Use of a premise",
        "Whether it is in the proof, where there is just one. Balanced for each premise apart, "
        "so that knowing which premises are often used scores 50.",
    ),
}


def probe_report(probed: Probed) -> Document:
    spread = f"Means over {counted(len(probed.seeds), 'seed')}, with 95% intervals in small type."
    tables = [_table(probed, target) for target in probed.targets]
    sections = [
        Section("scores", "Scores", [_READING, *([spread] * (len(probed.seeds) > 1)), *tables]),
        Section("projection", "The states, projected", _projections(probed)),
        Section("attention", "Attention over premises", _attention(probed.views)),
        Section("steps", "The states, step by step", _steps(probed.views)),
    ]
    notices = [Notice(remark, "") for remark in probed.remarks()]
    return Document(f"Probes of {probed.title}", _LEAD, sections, notices)


def _table(probed: Probed, target: str) -> Table:
    rows: list[Cells] = [
        [
            layer,
            *(share_entry(probed.mean(layer, target, score)) for score in SCORES),
            f"{100 * sum(probe.chance for probe in probes) / len(probes):.1f}",
            f"{min(probe.n for probe in probes):,}",
        ]
        for layer in probed.layers
        if (probes := probed.of(layer, target))
    ]
    caption, note = _TARGETS[target]
    columns = ["layer", "probe", "control", "untrained", "chance", "scored"]
    return Table(target, caption, columns, rows, note=note)


def _projections(probed: Probed) -> list[Block]:
    views = probed.views
    pictures = [
        projection(network, f"{views.layer}, {network}", points, views.items)
        for network, points in views.projections.items()
    ]
    text = (
        f"The first two principal components of {counted(len(views.items), 'held-out item')}. "
        f"Grey crosses are invalid hypotheses. Every picture here is of seed {probed.seeds[0]}."
    )
    return [text, Pictures(pictures)]


def _attention(views: Views) -> list[Block]:
    if views.attention is None:
        return []
    text = (
        f"On the held-out hypothesis {_hypothesis(views)}, as a mean over the heads. The frame "
        "holds the premises of its proof, in order. After them come the premises that they attend "
        f"to most, up to {MOST_PREMISES} in all."
    )
    return [text, Pictures(attention_pictures(views.example, views.attention))]


def _steps(views: Views) -> list[Block]:
    if views.trace is None:
        return []
    text = (
        f"On the held-out hypothesis {_hypothesis(views)}, whose constants have a double border. "
        "Its proof is shown, with some premises around it. Each dot is a channel, filled once it "
        "is on; channels that stay off here are left out. Shaded constants have changed since "
        "the picture before, and thick arrows are the premises that are marked."
    )
    return [text, Pictures(step_pictures(views.example, views.trace))]


def _hypothesis(views: Views) -> str:
    return str(views.example.kb_of(0).formula(views.example.hypotheses[0]))

"""The states of `fixpoint` on the graph of premises, a picture for each step."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from sorites.data.dataset import Dataset
from sorites.formats.drawing import Mark, graph_of, neighbourhood
from sorites.report.charts import graph_picture
from sorites.report.document import Picture
from sorites.report.wording import printable, shortened

if TYPE_CHECKING:
    from sorites.models.fixpoint.trace import Trace

_MOST_STEPS = 8
_LONGEST_NAME = 14
_NEIGHBOURS = 1
_CHANGED = "#cfe5f7"


def step_pictures(example: Dataset, trace: "Trace") -> list[Picture]:
    kb, proof = example.kb_of(0), example.proofs[0].tolist()
    ends = kb.syntax.constants(example.hypotheses[0]).tolist()
    shown = neighbourhood(kb, proof, ends, _NEIGHBOURS)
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

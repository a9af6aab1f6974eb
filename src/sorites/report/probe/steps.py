"""The states of `fixpoint` on the graph of premises, a picture for each step."""

import copy
from typing import TYPE_CHECKING

import numpy as np

from sorites.data.dataset import Dataset
from sorites.formats.drawing import describe, neighbourhood, render
from sorites.report.document import Picture
from sorites.report.wording import shortened

if TYPE_CHECKING:
    from sorites.models.fixpoint.trace import Trace

_MOST_STEPS = 8
_LONGEST_NAME = 14
_NEIGHBOURS = 1
_CHANGED = 'style="rounded,filled", fillcolor="#cfe5f7"'
_UNCHANGED = 'style="rounded,filled", fillcolor=white'
_MARKED = 'color="#0060a0", penwidth=3'


def step_pictures(example: Dataset, trace: "Trace") -> list[Picture]:
    kb, ends = example.kb_of(0), example.hypotheses[0, :2].tolist()
    shown = neighbourhood(kb, example.proofs[0].tolist(), ends, _NEIGHBOURS)
    constants = np.unique(np.append(kb.rows[shown, :2], ends))
    on_at = trace.on_at[np.searchsorted(trace.constants, constants)]
    on_at = on_at[:, (on_at >= 0).any(axis=0)]
    last = int(on_at.max(initial=0))
    steps = np.unique(np.linspace(0, last, _MOST_STEPS).round().astype(int)).tolist()
    pictures = []
    for before, step in zip([-1, *steps], steps, strict=False):
        labels, styles = {}, []
        for constant, onsets in zip(constants.tolist(), on_at, strict=True):
            dots = "".join("●" if 0 <= onset <= step else "○" for onset in onsets)
            name = kb.constants[constant]
            labels[name] = f"{shortened(name, _LONGEST_NAME)} {dots}"
            changed = ((before < onsets) & (onsets <= step)).any()
            styles.append(f"n{constant} [{_CHANGED if changed else _UNCHANGED}];")
        marked = kb.rows[[position for position in shown if trace.marks(step)[position]], :2]
        styles += [f"n{first} -> n{second} [{_MARKED}];" for first, second in marked.tolist()]
        labelled = copy.copy(kb)
        labelled.labels = labels
        # Styles are added afterwards, so that every step has the same layout. In a strict graph,
        # an edge that is named again is the same edge.
        graph = describe(labelled, shown, {}, ends).rstrip().removesuffix("}")
        source = "\n".join([f"strict {graph}", *styles, "}"])
        caption = f"Step {step}" + (", after which nothing here changes" if step == last else "")
        pictures.append(Picture(f"step-{step}", caption, render(source, "svg"), b""))
    return pictures

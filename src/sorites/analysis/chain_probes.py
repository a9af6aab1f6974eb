"""Probes of a language model for the layer at which each step of a chain can first be read.

The model reads twins from both starts, A and A', and a conclusion that ends in a step's name N or
in its twin N'. A probe gets h(A, N) - h(A, N') - h(A', N) + h(A', N'), where h is a layer's state
at the conclusion's end, and must say which of the two names A leads to. Whatever depends on the
name alone, on the start alone or on the premises alone cancels in that sum.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from sorites.analysis.audit import balanced_accuracy
from sorites.analysis.probes import Classifier
from sorites.base.arrays import Bools, Floats, Ragged
from sorites.data.dataset import Dataset
from sorites.data.mirrors import with_mirrors
from sorites.data.questions import Questions
from sorites.models.interface import evenly, known_layers
from sorites.text.silent import Choice, choice, conclusion

READ_FROM = 0.75
"""Half-way between chance and all right, as for silent reach."""
_MOST_LAYERS = 49


class StepProbe(NamedTuple):
    """Balanced accuracies on `n` held-out KBs. The control's model saw no premises."""

    step: int
    layer: int
    n: int
    accuracy: float
    control: float


def probe_chains(
    model: Any, twins: Dataset, wanted: Sequence[str], progress: Callable[[int], None]
) -> list[StepProbe]:
    """The twins are implications of one length. The probes learn from the first half of them."""
    features, labels, layers = [], [], list[int]()
    for done, (choices, is_first) in enumerate(_steps(twins, model.form)):
        progress(done)
        blind = [each._replace(prompt=each.prompt.rpartition("\n")[2]) for each in choices]
        states = np.stack([model.states_after(asked) for asked in (choices, blind)])
        names = list(map(str, range(states.shape[-2])))
        layers = layers or sorted(
            map(int, known_layers(wanted, names) or evenly(names, _MOST_LAYERS))
        )
        own, mirror = np.split((states[:, :, 0] - states[:, :, 1])[:, :, layers], 2, axis=1)
        features.append(own - mirror)
        labels.append(is_first)
    half, truth = len(labels) // 2, np.array(labels)

    def accuracy(step: int, place: int, is_blind: int) -> float:
        rows: Floats = np.array([each[is_blind, step, place] for each in features])
        guesses = Classifier(rows[:half], rows[half:]).flags(truth[:half, step, None])
        return balanced_accuracy(guesses[:, 0], truth[half:, step])

    return [
        StepProbe(step + 1, layer, len(truth) - half, *(accuracy(step, place, n) for n in (0, 1)))
        for step in range(truth.shape[1])
        for place, layer in enumerate(layers)
    ]


def _steps(twins: Dataset, form: str | None) -> Iterator[tuple[list[Choice], Bools]]:
    """For each KB, a choice for each step from A and then from A', and if A leads to its first."""
    data = with_mirrors(twins)
    for first in range(0, len(data), 4):
        chains = np.array([_chain(data, item) for item in (first, first + 2)])
        steps = chains[:, 1:].T
        rows = np.array([(start, name) for start in chains[:, 0] for name in steps.ravel()])
        kbs = Ragged.of([data.kbs[data.kb_index[first]]])
        asked = Questions(data.vocabulary, kbs, np.zeros(len(rows), np.int32), rows)
        choices = [choice(asked, (n, n + 1), form) for n in range(0, len(rows), 2)]
        firsts = [each.lead + each.endings[0] for each in choices[: len(steps)]]
        yield choices, np.array([conclusion(asked, 2 * n, form) == t for n, t in enumerate(firsts)])


def _chain(data: Dataset, item: int) -> list[int]:
    """The names of a valid item's proof, from its start."""
    names = data.syntax.names
    following = dict(names(data.kbs[data.kb_index[item]][data.proofs[item]]).tolist())
    chain = [int(names(data.hypotheses[item])[0])]
    while chain[-1] in following:
        chain.append(following[chain[-1]])
    return chain

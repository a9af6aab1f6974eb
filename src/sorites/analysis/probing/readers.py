"""How each kind of model shows its hidden states, and how it is made without training."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from sorites.base.errors import InputError, unknown_choice
from sorites.data.questions import Examples, Questions
from sorites.models.interface import Context

T = TypeVar("T")

MOST_UNITS = {2: 20_000, 3: 1_024}
"""By the dimensions of a layer's states: one for each question, or one for each premise."""
_MOST_USUAL_LAYERS = 12
_STEPS = {f"step.{step}": step for step in range(17)} | {"fixed-point": sys.maxsize}
_MARKS = "marks"
_USUAL_STEPS = ("step.0", "step.1", "step.2", "step.4", "step.8", "fixed-point", _MARKS)


@dataclass(frozen=True)
class Reader:
    layers: Sequence[str]
    read: Callable[[Questions], Mapping[str, Any]]
    """As a model's `hidden_states`, for questions about KBs of one size."""


def reader_of(model: Any, wanted: Sequence[str], rehearsal: Questions) -> Reader:
    """Of the layers `wanted`, or else the usual ones. `rehearsal` is a few questions."""
    if callable(getattr(model, "hidden_states", None)):
        return _of_own_method(model, wanted, rehearsal)
    if is_a(model, "fixpoint.model", "Fixpoint"):
        layers = known_layers(wanted, [*_STEPS, _MARKS]) or _USUAL_STEPS
        return Reader(layers, lambda questions: _traced(model, layers, questions))
    if is_a(model, "neural.adapter", "TorchModel"):
        from sorites.analysis.probing.hooks import hooked

        return hooked(model, wanted, rehearsal)
    raise InputError(
        f"{type(model).__name__} shows no hidden states. Choose another model with --model, or "
        "give it a method hidden_states(questions) that returns a dict of arrays."
    )


def untrained(fresh: Any, train: Examples, context: Context) -> Any:
    """A newly built model with the weights that its training began from; None if it cannot say.

    `context.epochs` is 0, but a user's own `fit` may not look, so it is never called.
    """
    if callable(getattr(fresh, "initialise", None)):
        fresh.initialise(train, context)
        return fresh
    kinds = (
        ("paper.network", "Network"),
        ("fixpoint.model", "Fixpoint"),
        ("neural.adapter", "TorchModel"),
    )
    if not any(is_a(fresh, *kind) for kind in kinds):
        return None
    fresh.epochs = None  # the setting would override the context
    fresh.fit(train, context)
    return fresh


def known_layers(wanted: Sequence[str], known: Iterable[str]) -> Sequence[str]:
    names = list(known)
    for name in wanted:
        if name not in names:
            raise unknown_choice("layer", name, names)
    return wanted


def evenly(layers: Sequence[T], most: int = _MOST_USUAL_LAYERS) -> list[T]:
    """The first, the last, and some between."""
    places = np.linspace(0, len(layers) - 1, min(len(layers), most)).round().astype(int)
    return [layers[place] for place in places]


def is_a(model: Any, module: str, name: str) -> bool:
    """Without importing the module, which may need PyTorch."""
    loaded = sys.modules.get(f"sorites.models.{module}")
    return loaded is not None and isinstance(model, getattr(loaded, name))


def _of_own_method(model: Any, wanted: Sequence[str], rehearsal: Questions) -> Reader:
    def read(questions: Questions) -> Mapping[str, Any]:
        states = model.hidden_states(questions)
        if not isinstance(states, Mapping) or not states:
            raise InputError(
                f"hidden_states returned a {type(states).__name__} that names no layer. "
                "Return a dict from the name of each layer to an array."
            )
        return {str(name): state for name, state in states.items()}

    names = list(read(rehearsal))
    return Reader(known_layers(wanted, names) or evenly(names), read)


def _traced(model: Any, layers: Sequence[str], questions: Questions) -> dict[str, Any]:
    """A premise's state is the channels of its two ends, which is all that marks it."""
    found: dict[str, list[Any]] = {name: [] for name in layers}
    for question in questions:
        trace = model.trace(question)
        ends = np.searchsorted(trace.constants, question.premises[:, :2])
        last = trace.steps - 1
        for name, states in found.items():
            state = (
                trace.marks(last) if name == _MARKS else trace.state(min(_STEPS[name], last))[ends]
            )
            states.append(state.reshape(len(ends), -1))
    return found

"""What the models that show their hidden states share with the probes that read them."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np

from sorites.base.errors import unknown_choice

T = TypeVar("T")

MOST_UNITS = {2: 20_000, 3: 1_024}
"""By the dimensions of a layer's states: one for each question, or one for each premise."""
_MOST_USUAL_LAYERS = 12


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

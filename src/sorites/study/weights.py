"""A trained model's weights as a safetensors file, with what it takes to use them again."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from sorites.base.errors import InputError
from sorites.models.spec import ModelSpec

FORMAT = 1
# One key, since safetensors writes several in an order that changes from process to process.
_KEY = "sorites"

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class SavedWeights:
    arrays: Arrays
    model: str
    """Its name and settings, as `--models` takes them."""
    vocabulary: tuple[str, ...]


def as_arrays(weights: Any) -> Arrays:
    """A copy of what a model's `weights()` returned."""
    if not isinstance(weights, Mapping):
        raise InputError(f"weights() returned {type(weights).__name__}. Return a dict of arrays.")
    arrays = {
        str(name): np.array(
            value.detach().cpu().numpy() if hasattr(value, "detach") else value, order="C"
        )
        for name, value in weights.items()
    }
    for name, array in arrays.items():
        if array.dtype.kind not in "biuf":
            raise InputError(f"weights() gave {name} as {array.dtype}. Give arrays of numbers.")
    return arrays


def pack_weights(weights: Any, model: ModelSpec, vocabulary: tuple[str, ...]) -> bytes:
    about = {"format": FORMAT, "model": model.recipe, "vocabulary": vocabulary}
    return safetensors.numpy.save(as_arrays(weights), {_KEY: json.dumps(about)})


def read_weights(path: Path) -> SavedWeights:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            about = json.loads(file.metadata()[_KEY])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        saved = SavedWeights(arrays, about["model"], tuple(about["vocabulary"]))
        is_newer = about["format"] > FORMAT
    except (OSError, ValueError, KeyError, TypeError, safetensors.SafetensorError):
        message = "these weights are damaged. Run the study's command again to fix them."
        raise InputError.at(path, None, message) from None
    if is_newer:
        raise InputError.at(path, None, "a later sorites wrote it. Upgrade sorites to open it.")
    return saved

"""From rows of integers to the features that a module reads."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import torch
from torch import Tensor, nn

from sorites.base.ragged import Ints

Encoding = Literal["one-hot", "binary", "learned", "name-free"]
ENCODINGS: tuple[str, ...] = get_args(Encoding)

# The values of a column after the two constants, such as a syllogism's all, no, some, some not.
KINDS = 4
_LEARNED_WIDTH = 32


@dataclass(frozen=True)
class Sizes:
    """What a module needs to know to build its layers."""

    features: int
    """The last dimension of `x`: an encoded premise, then the encoded hypothesis."""
    constants: int
    """The size of the vocabulary."""
    premises: int
    """The size of the largest KB to come."""
    columns: int
    """The integers in a formula: two constants, then any kinds."""

    @classmethod
    def of(cls, encoding: str, constants: int, premises: int, columns: int) -> "Sizes":
        formula = 2 * _constant_width(encoding, constants) + kind_width(columns)
        return cls(2 * formula, constants, premises, columns)


class Encoder(nn.Module):
    """Makes `x`. Name-free rows arrive renumbered, and the numbers are then one-hot."""

    def __init__(self, encoding: str, constants: int) -> None:
        super().__init__()
        self.is_binary = encoding == "binary"
        self.width = _constant_width(encoding, constants)
        self.table = nn.Embedding(constants, self.width) if encoding == "learned" else None

    def forward(self, premises: Tensor, hypothesis: Tensor) -> Tensor:
        encoded = self._formulas(premises)
        return torch.cat([encoded, self._formulas(hypothesis)[:, None].expand_as(encoded)], dim=-1)

    def _formulas(self, rows: Tensor) -> Tensor:
        constants = rows[..., :2]
        if self.table is not None:
            codes = self.table(constants)
        elif self.is_binary:
            bits = (constants[..., None] >> torch.arange(self.width, device=rows.device)) & 1
            codes = 2.0 * bits - 1
        else:
            codes = one_hot(constants, self.width)
        return torch.cat([codes.flatten(-2), kind_features(rows)], dim=-1)


def one_hot(values: Tensor, width: int) -> Tensor:
    # PyTorch's own makes int64 first, which is three times the memory on a large vocabulary.
    zeros = torch.zeros(*values.shape, width, device=values.device)
    return zeros.scatter_(-1, values[..., None], 1.0)


def kind_width(columns: int) -> int:
    return KINDS * (columns - 2)


def kind_features(rows: Tensor) -> Tensor:
    """The columns after the constants, one-hot; of width 0 where there are none."""
    return one_hot(rows[..., 2:], KINDS).flatten(-2)


def renumbered(formulas: Ints) -> Ints:
    """Number the constants of each question by first occurrence, which forgets their names.

    `formulas` has shape (questions, formulas, columns).
    """
    names = formulas[..., :2].reshape(len(formulas), -1)
    keys = names + (int(names.max()) + 1) * np.arange(len(names))[:, None]
    _, firsts, inverse = np.unique(keys.ravel(), return_index=True, return_inverse=True)
    is_first = np.zeros(names.shape, dtype=bool)
    is_first.flat[firsts] = True
    numbers = (is_first.cumsum(axis=1) - 1).ravel()[firsts][inverse]
    result = formulas.copy()
    result[..., :2] = numbers.reshape(len(formulas), -1, 2)
    return result


def _constant_width(encoding: str, constants: int) -> int:
    if encoding == "binary":
        return max(1, (constants - 1).bit_length())
    return _LEARNED_WIDTH if encoding == "learned" else constants

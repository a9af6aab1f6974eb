"""An LSTM and a GRU that read the premises in order, both ways."""

from typing import ClassVar

import torch
from torch import Tensor, nn

from sorites.models.neural import checks
from sorites.models.neural.adapter import TorchModel
from sorites.models.neural.encodings import Encoding, Sizes
from sorites.models.neural.footprint import Footprint
from sorites.models.neural.layers import Scorer


class _Recurrent(TorchModel):
    _cell: ClassVar[type[nn.LSTM | nn.GRU]]

    def __init__(
        self,
        *,
        encoding: Encoding = "one-hot",
        layers: int = 2,
        width: int = 48,
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float = 0.005,
    ) -> None:
        checks.require_counts(layers=layers, width=width)
        super().__init__(
            Reader,
            encoding=encoding,
            epochs=epochs,
            batch_size=batch_size,
            learning_rate=learning_rate,
            cell=self._cell,
            layers=layers,
            width=width,
        )
        self._footprint = Footprint(width, layers)


class LSTM(_Recurrent):
    """A bidirectional LSTM with a step for each premise."""

    _cell = nn.LSTM


class GRU(_Recurrent):
    """A bidirectional GRU with a step for each premise."""

    _cell = nn.GRU


class Reader(nn.Module):
    def __init__(self, sizes: Sizes, cell: type[nn.LSTM | nn.GRU], layers: int, width: int) -> None:
        super().__init__()
        self.embedding = nn.Sequential(nn.Linear(sizes.features, width), nn.LayerNorm(width))
        self.layers = nn.ModuleList(BothWays(cell, width) for _ in range(layers))
        self.scorer = Scorer(width)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        states = self.embedding(x)
        for layer in self.layers:
            states = layer(states, mask)
        return self.scorer(states)


class BothWays(nn.Module):
    """Two one-way layers: PyTorch's two-way one reads padding, unless it is packed and slow."""

    def __init__(self, cell: type[nn.LSTM | nn.GRU], width: int) -> None:
        super().__init__()
        self.forwards = cell(width, width, batch_first=True)
        self.backwards = cell(width, width, batch_first=True)
        self.merge = nn.Linear(2 * width, width)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        steps = torch.arange(mask.shape[1], device=mask.device)
        # Reverses the premises of each KB, and leaves its padding at the end.
        mirrored = torch.where(mask, mask.sum(1, keepdim=True) - 1 - steps, steps)
        mirror = mirrored[..., None].expand_as(states)
        ahead, _ = self.forwards(states)
        back, _ = self.backwards(states.gather(1, mirror))
        return states + self.merge(torch.cat([ahead, back.gather(1, mirror)], dim=-1))

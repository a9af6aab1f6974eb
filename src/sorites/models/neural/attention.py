"""A Transformer block, and the ways in which its attention can tell premises apart."""

import torch
from torch import Tensor, nn

from sorites.models.neural import lanewise

# A bias must outweigh the log of a KB's size, and Adam moves a weight only a little each step.
_RELATION_GAIN = 4.0
_LONGEST_WAVE = 10_000


class Block(nn.Module):
    """Self-attention, then a feed-forward layer, each after a layer norm."""

    def __init__(self, width: int, heads: int, rotary: bool, relations: int) -> None:
        super().__init__()
        self.attention = Attention(width, heads, rotary, relations)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )

    def forward(self, states: Tensor, bias: Tensor) -> Tensor:
        states = states + self.attention(states, bias)
        return states + self.feed_forward(states)


class Attention(nn.Module):
    def __init__(self, width: int, heads: int, rotary: bool, relations: int) -> None:
        super().__init__()
        self.heads, self.rotary = heads, rotary
        self.is_stacked = False
        """Set where `vmap` runs it, which cannot see into compiled code."""
        self.norm = nn.LayerNorm(width)
        self.project = nn.Linear(width, 3 * width)
        self.relation_bias = nn.Parameter(torch.randn(heads, relations)) if relations else None
        self.weights = nn.Softmax(dim=-1)
        self.merge = nn.Linear(width, width)

    def bias(self, visible: Tensor, relations: Tensor | None) -> Tensor:
        """What is added to the scores. `visible` is (batch, attending tokens or 1, tokens)."""
        bias = torch.where(visible, 0.0, -torch.inf)[:, None]
        if relations is not None and self.relation_bias is not None:
            gains = (_RELATION_GAIN * self.relation_bias).expand(len(relations), -1, -1)
            bias = bias + (gains @ relations.flatten(2)).unflatten(2, relations.shape[2:])
        return lanewise.questions_last(bias) if self._is_lanewise(bias) else bias

    def forward(self, states: Tensor, bias: Tensor) -> Tensor:
        projected = self.project(self.norm(states)).unflatten(-1, (3, self.heads, -1))
        if self.rotary:
            pairs, values = projected.split([2, 1], dim=2)
            projected = torch.cat([_rotated(pairs.transpose(1, 3)).transpose(1, 3), values], dim=2)
        if self._is_lanewise(projected):
            return self.merge(lanewise.LanewiseAttention.apply(projected, bias).flatten(2))
        queries, keys, values = projected.permute(2, 0, 3, 1, 4)
        scores = (queries * queries.shape[-1] ** -0.5) @ keys.mT
        scores += bias
        return self.merge((self.weights(scores) @ values).transpose(1, 2).flatten(2))

    def _is_lanewise(self, batch: Tensor) -> bool:
        return self.training and not self.is_stacked and lanewise.suits(batch)


def _rotated(vectors: Tensor) -> Tensor:
    """Rotary positions (Su et al., 2021)."""
    first, second = vectors.chunk(2, dim=-1)
    count, pairs = first.shape[-2:]
    speeds = _LONGEST_WAVE ** (-torch.arange(pairs, device=vectors.device) / pairs)
    angles = torch.arange(count, device=vectors.device)[:, None] * speeds
    cos, sin = angles.cos(), angles.sin()
    return torch.cat([first * cos - second * sin, first * sin + second * cos], dim=-1)

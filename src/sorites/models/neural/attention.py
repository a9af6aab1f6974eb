"""A Transformer block, and the ways in which its attention can tell premises apart."""

import torch
from torch import Tensor, nn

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

    def forward(self, states: Tensor, mask: Tensor, relations: Tensor | None) -> Tensor:
        states = states + self.attention(states, mask, relations)
        return states + self.feed_forward(states)


class Attention(nn.Module):
    def __init__(self, width: int, heads: int, rotary: bool, relations: int) -> None:
        super().__init__()
        self.heads, self.rotary = heads, rotary
        self.norm = nn.LayerNorm(width)
        self.project = nn.Linear(width, 3 * width)
        self.relation_bias = nn.Parameter(torch.randn(heads, relations)) if relations else None
        self.weights = nn.Softmax(dim=-1)
        self.merge = nn.Linear(width, width)

    def forward(self, states: Tensor, mask: Tensor, relations: Tensor | None) -> Tensor:
        projected = self.project(self.norm(states)).unflatten(-1, (3, self.heads, -1))
        queries, keys, values = projected.permute(2, 0, 3, 1, 4)
        if self.rotary:
            queries, keys = _rotated(queries), _rotated(keys)
        scores = (queries * queries.shape[-1] ** -0.5) @ keys.mT
        if relations is not None and self.relation_bias is not None:
            bias = (_RELATION_GAIN * self.relation_bias).expand(len(states), -1, -1)
            scores += (bias @ relations.flatten(2)).view_as(scores)
        scores += torch.where(mask, 0.0, -torch.inf)[:, None, None]
        return self.merge((self.weights(scores) @ values).transpose(1, 2).flatten(2))


def _rotated(vectors: Tensor) -> Tensor:
    """Rotary positions (Su et al., 2021)."""
    first, second = vectors.chunk(2, dim=-1)
    count, pairs = first.shape[-2:]
    speeds = _LONGEST_WAVE ** (-torch.arange(pairs, device=vectors.device) / pairs)
    angles = torch.arange(count, device=vectors.device)[:, None] * speeds
    cos, sin = angles.cos(), angles.sin()
    return torch.cat([first * cos - second * sin, first * sin + second * cos], dim=-1)

"""A Transformer block, and the ways in which its attention can tell premises apart."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from sorites.base.errors import InputError
from sorites.models.neural import lanewise

# A bias must outweigh the log of a KB's size, and Adam moves a weight only a little each step.
_RELATION_GAIN = 4.0
_LONGEST_WAVE = 10_000
# Focused attention: a head's first bias for its own relation and for the token itself, and the
# log of the number of tokens at which scores are not scaled.
_OWN_RELATION, _ITSELF, _USUAL_LOG_SIZE = 2.5, 1.0, 3.0


def require_whole_heads(width: int, heads: int, rotary: bool) -> None:
    if width % heads:
        raise InputError(f"width must be a multiple of heads, which is {heads}, not {width}.")
    if rotary and width % (2 * heads):
        raise InputError(
            f"Rotary positions turn pairs of numbers, so width must be a multiple of "
            f"2 × heads, which is {2 * heads}, not {width}."
        )


class Outlook(NamedTuple):
    """What attention knows of a batch, whatever the tokens' states. A loop makes it only once."""

    bias: Tensor
    """Added to the scores: (batch, heads or 1, attending tokens or 1, tokens)."""
    scale: Tensor | None
    """Multiplies the queries, keys and values: (batch, tokens or 1, 3, 1, 1)."""


class Block(nn.Module):
    """Self-attention, then a feed-forward layer, each after a layer norm."""

    def __init__(
        self, width: int, heads: int, rotary: bool, relations: int, focused: bool = False
    ) -> None:
        super().__init__()
        self.attention = Attention(width, heads, rotary, relations, focused)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )

    def forward(self, states: Tensor, outlook: Outlook) -> Tensor:
        states = states + self.attention(states, outlook)
        return states + self.feed_forward(states)


class Attention(nn.Module):
    """Each head learns a bias for each of the `relations` in which two tokens can stand.

    If it is `focused`, being the same token is one more relation, each head starts out with a
    preference for one of the others, and scores grow with the log of the number of tokens.
    """

    def __init__(self, width: int, heads: int, rotary: bool, relations: int, focused: bool) -> None:
        super().__init__()
        self.heads, self.rotary, self.focused = heads, rotary, focused
        self.is_stacked = False
        """Set where `vmap` runs it, which cannot see into compiled code."""
        self.norm = nn.LayerNorm(width)
        self.project = nn.Linear(width, 3 * width)
        self.relation_bias = nn.Parameter(torch.randn(heads, relations)) if relations else None
        if focused:
            own = torch.arange(heads)[:, None] % max(relations, 1) == torch.arange(relations)
            starts = [_OWN_RELATION * own, torch.full((heads, 1), _ITSELF)]
            self.relation_bias = nn.Parameter(torch.cat(starts, dim=1))
        self.weights = nn.Softmax(dim=-1)
        self.merge = nn.Linear(width, width)

    def outlook(self, visible: Tensor, relations: Tensor | None, noise: float = 0) -> Outlook:
        """`visible` is (batch, attending tokens or 1, tokens)."""
        batch, _, tokens = visible.shape
        bias, scale = torch.where(visible, 0.0, -torch.inf)[:, None], None
        if self.focused:
            itself = torch.eye(tokens, device=bias.device).expand(batch, 1, -1, -1)
            relations = itself if relations is None else torch.cat([relations, itself], dim=1)
        if relations is not None and self.relation_bias is not None:
            gains = (_RELATION_GAIN * self.relation_bias).expand(batch, -1, -1)
            learned = (gains @ relations.flatten(2)).unflatten(2, (tokens, tokens))
            if self.focused:
                sharpness = visible.sum(2, keepdim=True).log() / _USUAL_LOG_SIZE
                is_query = torch.arange(3, device=bias.device) == 0
                scale = torch.where(is_query, sharpness, 1)[..., None, None]
                learned = learned * sharpness[:, None]
            bias = bias + learned
        if noise:
            bias = bias + noise * torch.randn(batch, self.heads, tokens, tokens, device=bias.device)
        return Outlook(lanewise.questions_last(bias) if self._is_lanewise(bias) else bias, scale)

    def forward(self, states: Tensor, outlook: Outlook) -> Tensor:
        projected = self.project(self.norm(states)).unflatten(-1, (3, self.heads, -1))
        if outlook.scale is not None:
            projected = projected * outlook.scale
        if self.rotary:
            pairs, values = projected.split([2, 1], dim=2)
            projected = torch.cat([_rotated(pairs.transpose(1, 3)).transpose(1, 3), values], dim=2)
        if self._is_lanewise(projected):
            return self.merge(lanewise.LanewiseAttention.apply(projected, outlook.bias).flatten(2))
        queries, keys, values = projected.permute(2, 0, 3, 1, 4)
        scores = (queries * queries.shape[-1] ** -0.5) @ keys.mT
        scores += outlook.bias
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

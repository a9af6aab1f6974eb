"""A Transformer encoder with a token for each premise."""

from itertools import cycle
from typing import Literal, get_args

import numpy as np
import torch
from torch import Tensor, nn

from sorites.base.errors import InputError
from sorites.base.ragged import Floats
from sorites.data.questions import Questions
from sorites.logic.syntax import NO_NAME
from sorites.models.neural import checks
from sorites.models.neural.adapter import TorchModel
from sorites.models.neural.attention import Attention, Block
from sorites.models.neural.encodings import Encoding, Sizes, kind_features, shared_constants
from sorites.models.neural.footprint import Footprint
from sorites.models.neural.layers import Scorer, taps

Positions = Literal["learned", "rotary", "none"]


class Transformer(TorchModel):
    """Scores each premise. With `looped`, one block is applied `layers` times."""

    _stacks = True

    def __init__(
        self,
        *,
        encoding: Encoding = "one-hot",
        positions: Positions = "learned",
        looped: bool = False,
        layers: int = 4,
        width: int = 48,
        heads: int = 4,
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float = 0.003,
    ) -> None:
        checks.require_choice("kind of positions", positions, get_args(Positions))
        checks.require_flag("looped", looped)
        checks.require_counts(layers=layers, width=width, heads=heads)
        if width % heads:
            raise InputError(f"width must be a multiple of heads, which is {heads}, not {width}.")
        if positions == "rotary" and width % (2 * heads):
            raise InputError(
                f"Rotary positions turn pairs of numbers, so width must be a multiple of "
                f"2 × heads, which is {2 * heads}, not {width}."
            )
        super().__init__(
            RelationalEncoder if encoding == "name-free" else FeatureEncoder,
            encoding=encoding,
            epochs=epochs,
            batch_size=batch_size,
            learning_rate=learning_rate,
            positions=positions,
            looped=looped,
            layers=layers,
            width=width,
            heads=heads,
        )
        self._footprint = Footprint(width, layers, heads, shares_layers=looped)

    def probe_views(self, questions: Questions) -> dict[str, Floats]:
        return {"attention": self.attention(questions)[0]}

    def attention(self, questions: Questions) -> list[Floats]:
        """For each question, weights of shape (layers, heads, attending, attended premises)."""
        layers: list[Tensor] = []
        found: dict[int, Floats] = {}
        hooks = [
            part.weights.register_forward_hook(lambda _, __, weights: layers.append(weights))
            for part in self.module.modules()
            if isinstance(part, Attention)
        ]
        try:
            for which, _ in self.predict_batches(questions):
                stacked = np.stack([layer.cpu().numpy() for layer in layers], axis=1)
                found.update(zip(which.tolist(), stacked, strict=True))
                layers.clear()
        finally:
            for hook in hooks:
                hook.remove()
        return [found[index] for index in range(len(questions))]


class _Encoder(nn.Module):
    relational: bool

    def __init__(
        self, sizes: Sizes, positions: Positions, looped: bool, layers: int, width: int, heads: int
    ) -> None:
        super().__init__()
        self.sizes = sizes
        relations = len(sizes.role_slots) ** 2 if self.relational else 0
        spare_slots = sizes.slots if sizes.slots > len(sizes.role_slots) else 0
        features = (
            relations + 2 * sizes.kind_features + spare_slots if relations else sizes.features
        )
        self.embedding = nn.Sequential(nn.Linear(features, width), nn.LayerNorm(width))
        self.positions = None
        if positions == "learned":
            self.positions = nn.Parameter(0.1 * torch.randn(sizes.premises, width))
        self.blocks = nn.ModuleList(
            Block(width, heads, positions == "rotary", relations)
            for _ in range(1 if looped else layers)
        )
        self.layers = taps(layers)
        self.scorer = Scorer(width)

    def score(self, features: Tensor, mask: Tensor, relations: Tensor | None) -> Tensor:
        states = self.embedding(features)
        if self.positions is not None:
            if mask.shape[1] > len(self.positions):
                raise InputError(
                    f"This Transformer learned {len(self.positions)} positions, and a KB has "
                    f'{mask.shape[1]} premises. Train one with positions="rotary" or "none".'
                )
            states = states + self.positions[: mask.shape[1]]
        blocks = [(block, block.attention.bias(mask[:, None], relations)) for block in self.blocks]
        for tap, (block, bias) in zip(self.layers, cycle(blocks)):
            states = tap(block(states, bias))
        return self.scorer(states)


class FeatureEncoder(_Encoder):
    """A token holds the codes of its premise's constants and of the hypothesis's."""

    relational = False

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        return self.score(x, mask, None)


class RelationalEncoder(_Encoder):
    """A token says which of its ends are the hypothesis's, and shared ends bias the attention."""

    relational = True

    def forward(self, premises: Tensor, hypothesis: Tensor, mask: Tensor) -> Tensor:
        slots, role_slots = self.sizes.slots, self.sizes.role_slots
        features = [
            shared_constants(premises, hypothesis[:, None], role_slots)[..., 0].mT,
            kind_features(premises, slots),
            kind_features(hypothesis[:, None].expand_as(premises), slots),
        ]
        if slots > len(role_slots):
            filled = (premises[..., :slots] != NO_NAME).sum(-1, keepdim=True)
            features.append((torch.arange(slots, device=mask.device) < filled).float())
        relations = shared_constants(premises, premises, role_slots)
        return self.score(torch.cat(features, dim=-1), mask, relations)

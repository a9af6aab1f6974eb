"""An ordinary recurrent graph network: constants are nodes, and premises are edges."""

import torch
from torch import Tensor, nn

from sorites.models.neural import checks
from sorites.models.neural.adapter import TorchModel
from sorites.models.neural.encodings import Sizes, kind_features, one_hot
from sorites.models.neural.footprint import Footprint
from sorites.models.neural.layers import Scorer, taps


class GNN(TorchModel):
    """Repeats one MLP over max-pooled neighbours. News travels one premise a round.

    A constant starts out knowing only whether it is an end of the hypothesis, and a premise is
    scored from the states of its two ends.
    """

    most_slots = 2

    def __init__(
        self,
        *,
        rounds: int = 10,
        width: int = 24,
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float = 0.003,
    ) -> None:
        checks.require_counts(rounds=rounds, width=width)
        super().__init__(
            MessagePassing,
            encoding="name-free",
            epochs=epochs,
            batch_size=batch_size,
            learning_rate=learning_rate,
            rounds=rounds,
            width=width,
        )
        self._footprint = Footprint(width, rounds, shares_layers=True)


class MessagePassing(nn.Module):
    def __init__(self, sizes: Sizes, rounds: int, width: int) -> None:
        super().__init__()
        kinds = sizes.kind_features
        self.start = nn.Linear(2 + kinds, width)
        self.message = nn.Linear(2 * width + kinds, 2 * width)
        self.update = nn.Sequential(nn.Linear(3 * width, width), nn.ReLU(), nn.Linear(width, width))
        self.norm = nn.LayerNorm(width)
        self.layers = taps(rounds)
        self.scorer = Scorer(2 * width)

    def forward(self, premises: Tensor, hypothesis: Tensor, mask: Tensor) -> Tensor:
        count = 1 + int(max(premises[..., :2].max(), hypothesis[..., :2].max()))
        roles = one_hot(hypothesis[:, :2], count).mT
        asked_kind = kind_features(hypothesis, 2)[:, None].expand(-1, count, -1)
        # The batch is one graph, in which each question has `count` nodes of its own.
        states = self.norm(self.start(torch.cat([roles, asked_kind], dim=-1))).flatten(0, 1)
        first_nodes = count * torch.arange(len(mask), device=mask.device)
        ends = premises[..., :2] + first_nodes[:, None, None]
        # A node has two inboxes, for premises that start at it and for those that end at it.
        inboxes = (2 * ends + torch.arange(2, device=mask.device)).view(-1, 1)
        kinds, width = kind_features(premises, 2), states.shape[1]

        def at_premises(states: Tensor) -> Tensor:
            return states.index_select(0, ends.flatten()).view(*mask.shape, 2 * width)

        edges = at_premises(states)
        for tap in self.layers:
            messages = self.message(torch.cat([edges, kinds], dim=-1)).relu() * mask[..., None]
            pooled = states.new_zeros(2 * len(states), width).scatter_reduce(
                0, inboxes.expand(-1, width), messages.view(-1, width), "amax"
            )
            heard = torch.cat([states, pooled.view(-1, 2 * width)], dim=-1)
            states = self.norm(states + self.update(heard))
            edges = tap(at_premises(states))
        return self.scorer(edges)

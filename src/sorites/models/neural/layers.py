"""Layers that the built-in models share."""

from torch import Tensor, nn

# Few premises are in any proof. Starting there saves the first hundreds of steps.
_PRIOR_LOGIT = -3.0


class Scorer(nn.Module):
    """From each premise's state to its logit."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.hidden = nn.Linear(width, width)
        self.logit = nn.Linear(width, 1)
        nn.init.constant_(self.logit.bias, _PRIOR_LOGIT)

    def forward(self, states: Tensor) -> Tensor:
        return self.logit(self.hidden(self.norm(states)).relu())


def taps(count: int) -> nn.ModuleList:
    """A name for the state after each turn of a loop, where a probe can hook it."""
    return nn.ModuleList(nn.Identity() for _ in range(count))

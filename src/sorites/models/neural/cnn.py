"""A convolutional network over the sequence of premises."""

from torch import Tensor, nn

from sorites.base.errors import InputError
from sorites.models.neural import checks
from sorites.models.neural.adapter import TorchModel
from sorites.models.neural.encodings import Encoding, Sizes
from sorites.models.neural.footprint import Footprint
from sorites.models.neural.layers import Scorer

# Dilations double this many times and then start again, so that deep stacks stay cheap to pad.
_DILATIONS = 8


class CNN(TorchModel):
    """Residual convolutions whose dilation doubles from layer to layer."""

    _stacks = True

    def __init__(
        self,
        *,
        encoding: Encoding = "one-hot",
        layers: int = 4,
        width: int = 64,
        kernel: int = 3,
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float = 0.005,
    ) -> None:
        checks.require_counts(layers=layers, width=width, kernel=kernel)
        if kernel % 2 == 0:
            raise InputError(f"kernel must be odd, to centre on a premise, not {kernel}.")
        super().__init__(
            Convolutions,
            encoding=encoding,
            epochs=epochs,
            batch_size=batch_size,
            learning_rate=learning_rate,
            layers=layers,
            width=width,
            kernel=kernel,
        )
        self._footprint = Footprint(width, layers)


class Convolutions(nn.Module):
    def __init__(self, sizes: Sizes, layers: int, width: int, kernel: int) -> None:
        super().__init__()
        self.embedding = nn.Sequential(nn.Linear(sizes.features, width), nn.LayerNorm(width))
        self.layers = nn.ModuleList(
            Convolution(width, kernel, 2 ** (layer % _DILATIONS)) for layer in range(layers)
        )
        self.scorer = Scorer(width)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        states = self.embedding(x)
        for layer in self.layers:
            states = layer(states, mask)
        return self.scorer(states)


class Convolution(nn.Module):
    def __init__(self, width: int, kernel: int, dilation: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.filters = nn.Conv1d(
            width, width, kernel, padding=dilation * (kernel // 2), dilation=dilation
        )
        self.mix = nn.Linear(width, width)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        # Padding is zeroed, so that it looks like the edge of the KB.
        visible = self.norm(states) * mask[..., None]
        return states + self.mix(self.filters(visible.mT).mT.relu())

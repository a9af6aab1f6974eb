"""A rough count of the numbers that a module holds, to refuse one that is too large."""

from dataclasses import dataclass

from sorites.models.neural.encodings import Sizes

# A weight, its gradient, two of Adam, and the copy that is stored.
_COPIES_OF_A_WEIGHT = 5
# In a layer of any of the built-in models: square matrices, and vectors for each premise.
_MATRICES, _VECTORS = 18, 16
# Scores, their softmax and its gradient.
_COPIES_OF_ATTENTION = 3
_RELATIONS = 5


@dataclass(frozen=True)
class Footprint:
    """Nothing is known of a user's module, so there only the input counts."""

    width: int = 0
    layers: int = 0
    heads: int = 0
    shares_layers: bool = False

    def weights(self) -> int:
        layers = 1 if self.shares_layers else self.layers
        return _COPIES_OF_A_WEIGHT * _MATRICES * layers * self.width**2

    def batch(
        self, sizes: Sizes, questions: int, premises: int, *, reads_x: bool, training: bool
    ) -> int:
        features = sizes.features if reads_x else 0
        layer = _VECTORS * self.width + _COPIES_OF_ATTENTION * self.heads * premises
        relations = _RELATIONS * premises if self.heads and not reads_x else 0
        # Training keeps every layer's states for the backward pass.
        each_premise = 2 * features + relations + layer * (self.layers if training else 1)
        embedding = _COPIES_OF_A_WEIGHT * features * self.width if training else 0
        return questions * premises * each_premise + embedding

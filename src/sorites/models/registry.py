"""The built-in models by name. Each is imported only when it is asked for."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Builtin:
    path: str
    cost: float = 1
    """Time for each training example, roughly, so that the longest runs start first."""
    revision: int = 1
    """Raise it when the model's answers change, so that stored runs are not reused."""


MODELS = {
    "mlp": Builtin("sorites.models.paper.mlp:MLP"),
    "rnn": Builtin("sorites.models.paper.rnn:RNN", cost=1.7),
    "transformer": Builtin("sorites.models.neural.transformer:Transformer", cost=3),
    "lstm": Builtin("sorites.models.neural.recurrent:LSTM", cost=3),
    "gru": Builtin("sorites.models.neural.recurrent:GRU", cost=3),
    "cnn": Builtin("sorites.models.neural.cnn:CNN", cost=3),
    "gnn": Builtin("sorites.models.neural.gnn:GNN", cost=3),
    "fixpoint": Builtin("sorites.models.fixpoint.model:Fixpoint"),
    "invalid": Builtin("sorites.models.shortcuts:AlwaysInvalid", cost=0),
    "lookup": Builtin("sorites.models.shortcuts:Lookup", cost=0),
    "linear": Builtin("sorites.models.shortcuts:Linear", cost=0.01),
    "local": Builtin("sorites.models.shortcuts:Local", cost=0),
    "oracle": Builtin("sorites.models.oracle:Oracle", cost=0),
}
# Named with a prefix, as in hf:NAME.
LANGUAGE_MODELS = {
    "hf": Builtin("sorites.models.language.local:LocalModel", cost=10),
    "openai": Builtin("sorites.models.language.served:ServedModel", cost=10),
}
SHORTCUTS = ("invalid", "lookup", "linear", "local")
ORACLE = "oracle"
BASELINES = (*SHORTCUTS, ORACLE)

"""The solved examples that go into a prompt."""

import numpy as np

from sorites.data.dataset import Dataset
from sorites.data.splits import varied_order


def choose_shots(train: Dataset, count: int, rng: np.random.Generator) -> Dataset:
    """A third are invalid, where training has such. The rest go round the lengths and types."""
    order = varied_order(train.strata, rng)
    valid, invalid = order[train.valid[order]], order[~train.valid[order]]
    invalid = invalid[: max(round(count / 3), count - len(valid))]
    return train.take(np.concatenate([valid[: count - len(invalid)], invalid]))

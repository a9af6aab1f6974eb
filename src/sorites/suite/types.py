"""A whole type of inference that training never shows."""

from collections.abc import Iterator

import numpy as np

from sorites.suite.source import Source
from sorites.suite.trial import Condition, Skip, Trial, promise, promise_unseen


def held_out_type(source: Source) -> Iterator[Trial | Skip]:
    pool = source.pool
    present = np.unique(pool.types[pool.valid]).tolist()
    if len(present) < 2:
        yield Skip("every proof in the KB is of one type")
        return
    for code in present:
        name = f"without-{source.logic.types[code]}"
        seen = (pool.valid & (pool.types != code)) | source.trained_invalid(name)
        test = source.test_set(pool.take(~seen), name)
        train, validation = source.hold_out_validation(pool, name, seen)
        trial = source.trial(train, validation, name, Condition(name, test))

        promise_unseen(trial, test)
        trained, tested = trial.seen.relabelled(), test.relabelled()
        promise(code not in trained.types, "training has no proof of the held-out type")
        promise((tested.types[tested.valid] == code).all(), "each test proof is of that type")
        yield trial

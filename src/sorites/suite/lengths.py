"""Proofs that are longer, or shorter, than every proof in training."""

from collections.abc import Iterator

import numpy as np

from sorites.corpus.splits import choose_share
from sorites.suite.source import TRAINING_SHARE, Source
from sorites.suite.trial import Condition, Skip, Trial, promise, promise_unseen

_MOST_CONDITIONS = 5
# Among all hypotheses the invalid ones far outnumber the valid, so the paper trains on a fifth.
_INVALID_SHARE_OF_ALL = 0.2


def longer(source: Source) -> Iterator[Trial | Skip]:
    longest = int(source.pool.lengths.max())
    if longest < 2:
        yield Skip("every proof in the KB has one step")
        return
    for last in source.design.longer or _spread(longest - 1, (longest + 1) // 2):
        if last >= longest:
            yield Skip(f"no proof is longer than {longest}", f"0-{last}")
        else:
            yield _trial(source, f"0-{last}", 1, last, with_invalid=True)


def shorter(source: Source) -> Iterator[Trial | Skip]:
    longest = int(source.pool.lengths.max())
    firsts = source.design.shorter or _spread(1, min(longest, max(2, longest // 2)))
    for first in firsts:
        if first > longest:
            yield Skip(f"no proof is longer than {longest}", f"{first}-{longest}")
        else:
            yield _trial(source, f"{first}-{longest}", first, longest, with_invalid=False)
    for first in () if source.design.paper else firsts:
        if 1 < first <= longest:
            yield _trial(source, f"0,{first}-{longest}", first, longest, with_invalid=True)


def _spread(start: int, stop: int) -> list[int]:
    """Evenly spaced lengths. For proofs of up to 10 steps these are the paper's."""
    return list(dict.fromkeys(round(x) for x in np.linspace(start, stop, _MOST_CONDITIONS)))


def _trial(source: Source, name: str, first: int, last: int, *, with_invalid: bool) -> Trial | Skip:
    pool, purpose = source.pool, f"lengths {name}"
    seen = pool.valid & (first <= pool.lengths) & (pool.lengths <= last)
    if with_invalid:
        share = _INVALID_SHARE_OF_ALL if source.lists_all_hypotheses else TRAINING_SHARE
        seen |= ~pool.valid & choose_share(pool.valid, share, source.stream(purpose))
    if seen.all() or not seen.any():
        return Skip("this range leaves nothing to train on or nothing to test on", name)
    test = source.test_set(pool.take(~seen), purpose)
    train, validation = source.hold_out_validation(pool.take(seen), purpose)
    trial = source.trial(train, validation, purpose, Condition(name, test))

    promise_unseen(trial, test)
    for data, trained in ((trial.train, True), (trial.validation, True), (test, False)):
        labels = source.logic.label(data.problems)
        lengths = labels.lengths[labels.valid]
        inside = (first <= lengths) & (lengths <= last)
        promise((inside == trained).all(), f"training has the lengths {name}, and the test none")
        if trained and not with_invalid:
            promise(labels.valid.all(), "no invalid hypothesis is trained on")
    return trial

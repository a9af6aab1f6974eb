"""Some constants get a second name, which training shows rarely and only in hypotheses."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sorites.suite.source import Source
from sorites.suite.trial import Condition, Skip, Trial, promise, promise_unseen

_SHARE_OF_CONSTANTS = 0.2
_SHARE_OF_MENTIONS = 0.1


def synonym(source: Source) -> Iterator[Trial | Skip]:
    train, held_out = source.initial.train, source.held_out
    syntax, names = train.syntax, train.syntax.names
    rng, size = source.stream("synonym"), len(train.vocabulary)
    trained, tested = (
        np.bincount(syntax.mentions(data.hypotheses[data.valid]).constant, minlength=size)
        for data in (train, held_out)
    )
    # Three mentions leave the first name in the majority after one goes to the second.
    candidates = np.flatnonzero((trained >= 3) & (tested > 0))
    if not len(candidates):
        yield Skip("no constant is in enough valid hypotheses to share them between two names")
        return
    chosen = np.sort(rng.permutation(candidates)[: max(1, round(_SHARE_OF_CONSTANTS * size))])
    vocabulary = source.more_names(train.vocabulary, size + len(chosen))
    second = np.arange(size, dtype=np.int32)
    second[chosen] = np.arange(size, len(vocabulary))

    asked = train.hypotheses.copy()
    for constant in chosen:
        for valid in (True, False):
            mentions = (names(train.hypotheses) == constant) & (train.valid == valid)[:, None]
            places = rng.permutation(np.argwhere(mentions))
            rare = places[: max(int(valid), round(_SHARE_OF_MENTIONS * len(places)))]
            asked[rare[:, 0], rare[:, 1]] = second[constant]

    items = held_out.take(np.flatnonzero(np.isin(names(held_out.hypotheses), chosen).any(axis=1)))
    items = replace(items, vocabulary=vocabulary)
    test = replace(items, asked=syntax.renamed(items.hypotheses, second))
    trial = Trial(
        replace(train, vocabulary=vocabulary, asked=asked),
        replace(source.initial.validation, vocabulary=vocabulary),
        (Condition("second-name", test, (items,)),),
    )

    promise_unseen(trial, test)
    promise((names(test.asked) >= size).any(axis=1).all(), "each test question has a second name")
    uses = np.bincount(syntax.mentions(trial.train.asked).constant, minlength=len(vocabulary))
    promise((uses[size:] > 0).all(), "training shows each second name")
    promise((uses[size:] < uses[chosen]).all(), "a second name is the rarer one")
    yield trial

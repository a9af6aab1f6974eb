"""The control: held-out items of the very kinds that were trained on."""

from collections.abc import Iterator

from sorites.suite.source import Source
from sorites.suite.trial import Skip, Trial, promise_unseen

NOTHING_HELD_OUT = Skip("the KB has too few valid hypotheses to hold any out")


def initial(source: Source) -> Iterator[Trial | Skip]:
    if not len(source.held_out):
        yield NOTHING_HELD_OUT
        return
    promise_unseen(source.initial, source.held_out)
    yield source.initial

"""A KB's own labels against nonsense words: is it the premises, or what the model already knows?"""

from collections.abc import Iterator
from dataclasses import replace

from sorites.data.names import has_words, names_of
from sorites.suite.initial import NOTHING_HELD_OUT
from sorites.suite.source import OneKB, Source
from sorites.suite.trial import Condition, Skip, Trial, promise, promise_unseen


def labels(source: Source) -> Iterator[Trial | Skip]:
    if not isinstance(source, OneKB) or not source.has_fixed_kb:
        yield Skip("labels mean something only in one fixed KB")
        return
    if not has_words(names_of(source.kb, "labels", source.seed)):
        yield Skip("the KB's constants have no labels in words")
        return
    if not len(source.held_out):
        yield NOTHING_HELD_OUT
        return
    own, nonsense = (
        replace(source.held_out, vocabulary=names_of(source.kb, naming, source.seed))
        for naming in ("labels", "nonsense")
    )
    trial = source.like_initial(
        Condition("own-labels", own), Condition("nonsense", nonsense, (own,))
    )
    promise_unseen(trial, own)
    promise(len(set(own.vocabulary)) == len(own.vocabulary), "no two constants share a label")
    yield trial

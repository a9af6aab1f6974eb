"""The grading of a silent search, in which a model gives a verdict and no proof.

A pair's score is the share of its verdicts that are right. Its twins look alike, so any policy that
cannot tell them apart scores a half on average, whatever it makes of names, places or "yes".
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from sorites.analysis.items import Answered, Answers, ItemTable
from sorites.analysis.scores import Measure
from sorites.base.arrays import Ragged
from sorites.data.dataset import Dataset
from sorites.data.mirrors import has_mirrors
from sorites.logic.interface import Verdict
from sorites.text.reading import ReadReply
from sorites.text.reply import Reply
from sorites.text.silent import NO, YES, read_word

BY_LOGPROBS, BY_WORD, AFTER_THINKING = "silent-logprobs-1", "silent-word-1", "thinking-word-1"
"""The protocol of each route. Another question, prompt, reader or estimate needs another name."""

_ROUNDING = 1e-5  # a margin that is no larger is a tie


def spoilt_in(sets: Iterable[Answered], may_think: bool) -> list[Reply]:
    """The replies that came, one for each request, and cannot be taken for a silent answer.

    To spend a thinking budget without an answer is a result, and counts as chance.
    """
    kinds = [Verdict.UNREADABLE] if may_think else [Verdict.UNREADABLE, Verdict.TRUNCATED]
    replies = (reply for each in sets for reply in each.replies[:: items_in_a_request(each.data)])
    return [r for r in replies if np.isnan(_weight(r)) and _verdict_without_answer(r) in kinds]


def items_in_a_request(data: Dataset) -> int:
    """A request for log-probabilities weighs two hypotheses."""
    return 2 if has_mirrors(data) else 1


def judged(data: Dataset, given: Answers) -> Answered:
    """To cite any premise is to say yes. The four items of a mirrored pair are judged as one."""
    if isinstance(given, Ragged):
        answers, replies, weights = given, [], (given.sizes > 0).astype(float)
    else:
        answers, replies = data.syntax.answers([[]] * len(data)), list(given)
        weights = np.array([_weight(reply) for reply in replies], float)
    says_yes = weights > 0
    if has_mirrors(data):
        # Each hypothesis is the valid one from one start, so a liking for it cancels.
        margins = np.where(data.valid, weights, -weights).reshape(-1, 4).sum(axis=1).repeat(4)
        says_yes = np.where(data.valid, margins, -margins) > _ROUNDING
        weights = margins
    wrong = np.where(data.valid, Verdict.MISSED.code, Verdict.SPURIOUS.code)
    verdicts = np.where(says_yes == data.valid, Verdict.CORRECT.code, wrong)
    for item in np.flatnonzero(np.isnan(weights)).tolist():
        verdicts[item] = _verdict_without_answer(replies[item]).code
    kinds = list(Verdict)
    read = [
        ReadReply(kinds[code], answer="" if code >= Verdict.UNREADABLE.code else YES if yes else NO)
        for code, yes, _ in zip(verdicts.tolist(), says_yes.tolist(), replies, strict=False)
    ]
    return Answered(data, answers, verdicts, np.full(len(data), np.nan), replies, read)


def _weight(reply: Reply) -> float:
    """How much it says for its hypothesis; NaN if it holds no answer."""
    if reply.status == "failed" or reply.void:
        return np.nan
    if reply.logprobs:
        return reply.logprobs[0]
    return np.nan if (word := read_word(reply.text)) is None else float(word)


def _verdict_without_answer(reply: Reply) -> Verdict:
    """A reply is `truncated` where a thinking budget ran out, or the rest of its pair is lost."""
    if reply.status == "failed":
        return Verdict.FAILED
    is_spent = reply.logprobs or (reply.status == "truncated" and not reply.text.strip())
    return Verdict.TRUNCATED if is_spent and not reply.void else Verdict.UNREADABLE


def scored_pairs(table: ItemTable) -> ItemTable:
    """A row for each pair, whose `right` is its score. A reply with no answer counts as chance."""
    keys = (table.cell.astype(np.int64) << 32) + table.pair
    _, firsts, pairs = np.unique(keys, return_index=True, return_inverse=True)
    is_open = np.isin(table.verdict, [Verdict.UNREADABLE.code, Verdict.TRUNCATED.code])
    scores = np.bincount(pairs, np.where(is_open, 0.5, table.right)) / np.bincount(pairs)
    is_pair = np.bincount(pairs, table.valid) > 0  # and no converse
    return replace(table[firsts], right=scores, score=scores)[is_pair]


def score_measures(table: ItemTable) -> Iterator[Measure]:
    for length, own in scored_pairs(table).by("length").items():
        if own.asked:
            yield Measure("pair_score", float(np.nanmean(own.right)), own.asked, length=length)

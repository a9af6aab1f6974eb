"""The verdict on one reply."""

from sorites.base.ragged import Ints
from sorites.logic.kb import KnowledgeBase
from sorites.logic.verdict import Verdict


def verdict_on(kb: KnowledgeBase, hypothesis: Ints, cited: Ints | None) -> Verdict:
    """`cited` is what the reader found."""
    if cited is None:
        return Verdict.UNREADABLE
    if (cited < 0).any():
        return Verdict.INVENTED
    return kb.check(kb.formula(hypothesis), [kb.formula(row) for row in kb.rows[cited]])

"""Reading and grading one reply in words."""

import functools

from sorites.base.errors import InputError
from sorites.logic.kb import KnowledgeBase
from sorites.logic.syntax import Formula
from sorites.logic.verdict import Verdict
from sorites.text.reading import ReadReply, ReplyReader

_reader_of = functools.lru_cache(maxsize=4)(ReplyReader)


def read_reply(
    kb: KnowledgeBase, hypothesis: str | Formula, reply: str | None, strict: bool = False
) -> ReadReply:
    """What a reply was read as: its `verdict`, the `positions` that it cites, and its `answer`.

    The arguments are those of `grade_reply`.
    """
    if not isinstance(kb, KnowledgeBase):
        raise InputError(
            f"The knowledge base is a {type(kb).__name__}. Get one from sorites.load or parse."
        )
    goal = kb.hypothesis_row(hypothesis)
    if not isinstance(reply, str | None):
        raise InputError(f"The reply is a {type(reply).__name__}. Pass the text of the message.")
    return _reader_of(kb).read(reply, goal, strict=strict)


def grade_reply(
    kb: KnowledgeBase, hypothesis: str | Formula, reply: str | None, strict: bool = False
) -> Verdict:
    """The verdict on a reply that cites premises by text or by number, or says "no proof".

    Args:
        kb: The premises, which the reply numbers from 1. Constants may go by their labels.
        hypothesis: What was asked, such as "cat -> animal".
        reply: The model's text. None, which a server gives for no content, is `failed`.
        strict: Accept only a last line of "Answer:" and the answer, with no other "Answer:"
            outside the thinking.
    """
    return read_reply(kb, hypothesis, reply, strict).verdict

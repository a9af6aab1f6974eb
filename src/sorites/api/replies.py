"""Grading one reply in words."""

import weakref
from collections.abc import Iterator

from sorites.base.errors import InputError
from sorites.logic.kb import KnowledgeBase, short_name
from sorites.logic.syntax import Formula
from sorites.logic.verdict import Verdict
from sorites.text.grading import verdict_on
from sorites.text.lexicon import Lexicon
from sorites.text.reading import Reader

_READERS: weakref.WeakKeyDictionary[KnowledgeBase, Reader] = weakref.WeakKeyDictionary()


def grade_reply(kb: KnowledgeBase, hypothesis: str | Formula, reply: str | None) -> Verdict:
    """The verdict on a reply that cites premises by text or by number, or says "no proof".

    Premises are numbered from 1, and constants may go by their labels. None, which is what a
    server gives for a message without content, is `failed`.
    """
    if not isinstance(kb, KnowledgeBase):
        raise InputError(
            f"The knowledge base is a {type(kb).__name__}. Get one from sorites.load or parse."
        )
    goal = kb.hypothesis_row(hypothesis)
    if reply is None:
        return Verdict.FAILED
    if not isinstance(reply, str):
        raise InputError(f"The reply is a {type(reply).__name__}. Pass the text of the message.")
    if kb not in _READERS:
        _READERS[kb] = Reader(kb.rows, Lexicon(_names(kb)), kb.logic)
    return verdict_on(kb, goal, _READERS[kb].read(reply, goal))


def _names(kb: KnowledgeBase) -> Iterator[tuple[str, int]]:
    """Each constant's name, and its label and short name where no constant has them as its name."""
    taken = set(kb.constants)
    for constant, name in enumerate(kb.constants):
        yield name, constant
        for nickname in dict.fromkeys((kb.labels.get(name), short_name(name))):
            if nickname and nickname not in taken:
                yield nickname, constant

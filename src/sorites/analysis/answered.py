"""A set with a model's answers to it, graded."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sorites.base.ragged import Bools, Ints, Ragged
from sorites.data.dataset import Dataset
from sorites.logic.verdict import Verdict
from sorites.text.reading import read_reply
from sorites.text.reply import Reply

Answers = Ragged | Sequence[Reply]
"""Positions of premises, or replies in words."""


@dataclass(frozen=True)
class Answered:
    data: Dataset
    answers: Ragged
    """Empty where a reply could not be read."""
    verdicts: Ints
    hamming: Ints

    @classmethod
    def of(cls, data: Dataset, given: Answers) -> "Answered":
        if isinstance(given, Ragged):
            grades = data.grade(given)
            return cls(data, given, grades.verdicts, grades.hamming)
        read = [
            read_reply(reply.text, data.kbs[kb], data.vocabulary, data.logic, asked)
            if reply.status == "complete"
            else None
            for reply, kb, asked in zip(given, data.kb_index, data.asked, strict=True)
        ]
        graded = cls.of(
            data, Ragged.of([] if cited is None else np.unique(cited) for cited in read)
        )
        for item, (reply, cited) in enumerate(zip(given, read, strict=True)):
            if cited is None:
                is_whole = reply.status == "complete"
                graded.verdicts[item] = Verdict("unreadable" if is_whole else reply.status).code
        return graded

    @property
    def correct(self) -> Bools:
        return self.verdicts == Verdict.CORRECT.code

    @property
    def was_read(self) -> Bools:
        return self.verdicts < Verdict.UNREADABLE.code

    @property
    def failed(self) -> Bools:
        return self.verdicts == Verdict.FAILED.code

    @property
    def says_no_proof(self) -> Bools:
        return self.was_read & (self.answers.sizes == 0)


def in_item_order(data: Dataset, answers: Answers) -> Answers:
    """Undo the shuffle of `data.questions()`."""
    if isinstance(answers, Ragged):
        return data.in_item_order(answers)
    return [answers[place] for place in np.argsort(data.asking_order).tolist()]

"""The two ways to ask a question that leave a model no room to write its reasoning.

One has it weigh two endings of a conclusion, and the other asks for yes or no. Both state the
premises first, and neither shows a label.
"""

import re
from collections.abc import Sequence
from os.path import commonprefix
from typing import NamedTuple

from sorites.logic.syntax import Question, get_syntax
from sorites.text.prompts import MARK, Askable, Prompt, shown

YES, NO = "yes", "no"

_PREMISES = "{rules}\n\nPremises:\n{premises}\n\n"
_CONCLUDE = "State a conclusion that follows from the premises."
_LEAD = "It follows that"
# The mark ends the user's turn. At the start of the reply, it would let some models think.
_YES_OR_NO = (
    "Hypothesis: {hypothesis}\n"
    f"Does the hypothesis follow from the premises? Reply with one word, {YES} or {NO}.\n{MARK}"
)
_FIRST_WORD = re.compile(
    rf"[\W_]*(?:answer\W+)?({YES}|{NO})(?![^\W_]|-\w|\s*(?:/|or\b))", re.IGNORECASE
)
_ON_CITING = re.compile(r" [^.]*\bcite\b[^.]*\.")  # no proof is asked for
_WHOLE_WORDS = re.compile(r".*(?= )|.*[(,]|", re.DOTALL)


class Choice(NamedTuple):
    """A model is asked for the log-probability of each ending, after the prompt and the lead."""

    prompt: str
    """The user's turn."""
    lead: str
    """The start of the reply."""
    endings: tuple[str, ...]
    """In alphabetical order. Each brings the space, if any, that parts it from the lead."""

    @property
    def text(self) -> str:
        """All that precedes an ending, for a model without a chat format."""
        return f"{self.prompt}\n{self.lead}"


def choice(questions: Askable[Question], indices: Sequence[int], form: str | None) -> Choice:
    """Between the hypotheses of these questions, which are about one KB."""
    whole = sorted(conclusion(questions, index, form) for index in indices)
    shared = _WHOLE_WORDS.match(commonprefix(whole))  # noqa: RUF071
    assert shared
    endings = tuple(text[shared.end() :] for text in whole)
    return Choice(_premises(questions, indices[0], form) + _CONCLUDE, shared[0], endings)


def conclusion(questions: Askable[Question], index: int, form: str | None) -> str:
    """The reply that concludes this hypothesis: a choice's lead with one of its endings."""
    return f"{_LEAD} {_sentence(questions, questions[index].hypothesis.tolist(), form)}"


def yes_or_no(questions: Askable[Question], index: int, form: str | None) -> Prompt:
    hypothesis = _sentence(questions, questions[index].hypothesis.tolist(), form)
    return Prompt((_premises(questions, index, form) + _YES_OR_NO.format(hypothesis=hypothesis),))


def read_word(reply: str) -> bool | None:
    """Whether it begins with yes or with no. A later word may rest on reasoning, so it is none."""
    found = _FIRST_WORD.match(reply)
    return found[1].lower() == YES if found else None


def _premises(questions: Askable[Question], index: int, form: str | None) -> str:
    syntax, rows = get_syntax(questions.logic), questions[index].premises.tolist()
    lines = (_sentence(questions, row, form) + syntax.stop(form) for row in rows)
    rules = _ON_CITING.sub("", syntax.rules_in(form))
    return _PREMISES.format(rules=rules, premises="\n".join(lines))


def _sentence(questions: Askable[Question], row: Sequence[int], form: str | None) -> str:
    syntax, names = get_syntax(questions.logic), questions.vocabulary
    spelled = str if syntax.quotes_names(form) else shown
    return syntax.sentence(row, lambda constant: spelled(names[constant]), form)

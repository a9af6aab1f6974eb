"""How a silent search puts its questions to a model, so that none shows its label."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sorites.base.errors import InputError
from sorites.data.dataset import Dataset
from sorites.data.mirrors import has_mirrors
from sorites.data.questions import Questions
from sorites.text.prompts import Prompt
from sorites.text.reply import Reply
from sorites.text.silent import NO, YES, Choice, choice, conclusion, yes_or_no


def weighed(model: Any, data: Dataset, form: str | None) -> list[Reply]:
    """For each item of mirrored pairs, its conclusion with the log-probability of its ending.

    The model gets the choices in alphabetical order, as it does the endings of each.
    """
    questions = _in_own_order(data)
    choices = [choice(questions, (item, item + 1), form) for item in range(0, len(data), 2)]
    asked = sorted(set(choices))
    given = dict(zip(asked, model.weigh(asked), strict=True))
    return [
        reply
        for number, own in enumerate(choices)
        for reply in _apart(
            own, given[own], [conclusion(questions, 2 * number + n, form) for n in (0, 1)]
        )
    ]


def prompt_for(data: Dataset, item: int, form: str | None) -> Prompt:
    """As the item was asked, for its transcript."""
    if has_mirrors(data):
        return Prompt((choice(_in_own_order(data), [item], form).prompt,))
    return yes_or_no(_in_own_order(data), item, form)


def _in_own_order(data: Dataset) -> Questions:
    """To write prompts from. No model may get these, since their order tells their labels."""
    return Questions(data.vocabulary, data.kbs, data.kb_index, data.hypotheses, logic=data.logic)


def _apart(asked: Choice, reply: Reply, conclusions: Sequence[str]) -> Iterator[Reply]:
    """The first bears the cost of the request."""
    weights = reply.logprobs or ()
    is_whole = len(weights) == len(asked.endings) and np.isfinite(weights).all()
    if not (is_whole or reply.void or reply.status == "failed"):
        raise InputError(
            f"The model gave the log-probabilities {weights}. Each ending needs a finite one."
        )
    for text in conclusions:
        place = asked.endings.index(text.removeprefix(asked.lead))
        yield replace(reply, text=text, logprobs=(weights[place],)) if is_whole else reply
        reply = replace(reply, prompt_tokens=0, completion_tokens=0, reasoning_tokens=None)


def as_words(returned: Any) -> Any:
    """A classifier's True and False as replies. Any other answers stay as they are."""
    if hasattr(returned, "ndim"):
        returned = returned.tolist() if returned.ndim == 1 else returned
    elif isinstance(returned, Iterable) and not isinstance(returned, str | bytes | dict):
        returned = list(returned)
    if isinstance(returned, list) and all(isinstance(each, bool | np.bool_) for each in returned):
        return [YES if each else NO for each in returned]
    return returned

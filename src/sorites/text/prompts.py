"""Questions as prompts. All that the questions about one KB share comes first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sorites.base.errors import unknown_choice
from sorites.base.ragged import Ints
from sorites.data.questions import Example, Examples, Questions
from sorites.logic.syntax import all_syntaxes, get_syntax
from sorites.text.sentences import NO_PROOF, sentence
from sorites.text.template import DEFAULT_TEMPLATE, fill, parse_template

_CUE = "Answer:"


@dataclass(frozen=True)
class Style:
    form: str | None = None
    """One of `Syntax.forms`; None for the logic's usual one."""
    template: str | None = None
    """The text of a prompt template; None for ours."""

    def __post_init__(self) -> None:
        forms = dict.fromkeys(form for syntax in all_syntaxes() for form in syntax.forms)
        if self.form is not None and self.form not in forms:
            raise unknown_choice("form", self.form, forms)
        if self.template is not None:
            parse_template(self.template)


@dataclass(frozen=True)
class Prompt:
    turns: tuple[str, ...]
    """Questions and their answers in turn, ending with the question to answer."""

    @property
    def messages(self) -> list[dict[str, str]]:
        roles = ("user", "assistant")
        return [{"role": roles[n % 2], "content": turn} for n, turn in enumerate(self.turns)]

    @property
    def text(self) -> str:
        """For a model without a chat format. It ends in "Answer:"; a space and the reply follow."""
        return "".join(
            f" {turn}\n\n" if n % 2 else turn if turn.endswith(_CUE) else f"{turn}\n{_CUE}"
            for n, turn in enumerate(self.turns)
        )


def prompt(questions: Questions, index: int, shots: Examples | None, style: Style) -> Prompt:
    """Question `index`, after the solved `shots`. Each KB is stated once, the question's last."""
    template = parse_template(style.template or DEFAULT_TEMPLATE)
    write = _writer(questions, style)
    question = questions[index]
    turns: list[str] = []
    stated, fields = None, {"rules": get_syntax(questions.logic).rules}
    for item in (*_in_order(shots, question.premises), question):
        text = template.question
        if stated is None or not np.array_equal(stated, item.premises):
            stated, text = item.premises, template.kb + text
            lines = list(map(write, stated.tolist()))
            fields["premises"] = "\n".join(f"{n}. {line}" for n, line in enumerate(lines, 1))
            fields["unnumbered_premises"] = "\n".join(lines)
        text = text.lstrip() if turns else template.opening + text
        hypothesis = write(item.hypothesis.tolist())
        turns.append(fill(text, hypothesis=hypothesis, **fields))
        if item is not question and isinstance(item, Example):
            turns.append(_answer(item, write))
    return Prompt(tuple(turns))


def answer_text(examples: Examples, index: int, style: Style) -> str:
    """The reply to teach."""
    return _answer(examples[index], _writer(examples, style))


def _writer(questions: Questions, style: Style) -> Callable[[Sequence[int]], str]:
    return lambda row: sentence(row, questions.vocabulary, questions.logic, style.form)


def _answer(example: Example, write: Callable[[Sequence[int]], str]) -> str:
    rows = example.premises[example.proof].tolist()
    return ", ".join(map(write, rows)) or NO_PROOF


def _in_order(shots: Examples | None, own: Ints) -> list[Example]:
    """The shots of each KB together, and those about `own` last."""
    groups: dict[bytes, list[Example]] = {}
    for shot in shots or ():
        groups.setdefault(shot.premises.astype(np.int32).tobytes(), []).append(shot)
    last = groups.pop(own.astype(np.int32).tobytes(), [])
    return [shot for group in (*groups.values(), last) for shot in group]

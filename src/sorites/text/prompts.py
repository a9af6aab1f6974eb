"""Questions as prompts. All that the questions about one KB share comes first."""

import functools
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeVar, get_args

import numpy as np

from sorites.base.arrays import Ints
from sorites.base.errors import InputError, excerpt, suggestion, unknown_choice
from sorites.logic.syntax import LOGICS, Example, Question, Syntax, get_syntax, json_string
from sorites.settings import Teaching
from sorites.text.traces import Words, require_teachable, trace

_BARE_NO = 'If there is no proof, end with "Answer: no proof".'
_REFUTING = (
    'If there is no proof, end with one line: "Answer: no proof. Reached:" and then {reached}, '
    "with commas between."
)
# It asks for what the strict reader takes.
_TEMPLATE = """\
{task} {{rules}} You may reason first. End with one line of plain text: "Answer:" and only \
{answer}, with commas between. {otherwise} Write "Answer:" only once.

Premises:
{{premises}}

Hypothesis: {{hypothesis}}"""
_CITING = (
    "Find the premises that prove the hypothesis, and no others.",
    "those premises, as written or by number",
)
_DERIVING = (
    "Derive the hypothesis from the premises, with no step that it does not need.",
    "the statements that you derive, in order and ending in the hypothesis",
)

MARK = "Answer:"
REFUTATION = "no proof. Reached:"
_CUE = "Reply:"  # not the mark, which a reply writes itself
_ROOM_FOR_A_TRACE = 4
_FIELDS = ("rules", "premises", "unnumbered_premises", "hypothesis")
# Other braces are text, so a template can show JSON as it is.
_FIELD = re.compile(r"\{([A-Za-z_]\w*)\}")
_PREMISES = re.compile(r"\{(?:unnumbered_)?premises\}")
_LONGEST = 100_000
RESERVED = frozenset(
    {"all", "are", "if", "no", "not", "some", "then", "and", "or", "is", "every", "each", "implies"}
    | {"so", "therefore", "answer", "proof", "premise", "premises", "hypothesis", "none", "invalid"}
)
"""Words that would blur where a name begins and ends."""
_PLAIN = re.compile(r"(?=\d*+[^\W\d_])[^\W_]++(?:[-_' ][^\W_]++){0,11}")

_Q = TypeVar("_Q", bound=Question, covariant=True)


class Askable(Protocol[_Q]):
    """What a prompt needs of `Questions` or `Examples`."""

    @property
    def vocabulary(self) -> tuple[str, ...]: ...
    @property
    def logic(self) -> str: ...
    def __getitem__(self, index: int, /) -> _Q: ...


@dataclass(frozen=True)
class Style:
    form: str | None = None
    """One of `Syntax.forms`; None for the logic's usual one."""
    template: str | None = None
    """The text of a prompt template; None for ours."""
    teach: Teaching = "answer"
    """What a taught reply shows before its marked answer."""

    def __post_init__(self) -> None:
        forms = dict.fromkeys(form for logic in LOGICS for form in get_syntax(logic).forms)
        if self.form is not None and self.form not in forms:
            raise unknown_choice("form", self.form, forms)
        if not isinstance(self.template, str | None):
            raise InputError(f"template is the text of a prompt, not {self.template!r}.")
        if self.template is not None:
            parse_template(self.template)
        if self.teach not in get_args(Teaching):
            raise unknown_choice("reply to teach called", str(self.teach), get_args(Teaching))

    def require_logic(self, logic: str) -> None:
        """Raise InputError unless that logic can be written in this style."""
        syntax = get_syntax(logic)
        syntax.templates(self.form)
        require_teachable(self.teach, syntax)

    def reply_tokens(self, for_an_answer: int) -> int:
        """The usual limit on a reply in this style, given that on a bare answer."""
        return for_an_answer * (1 if self.teach == "answer" else _ROOM_FOR_A_TRACE)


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
        """For a model without a chat format. It ends in the cue; a space and the reply follow."""
        return "".join(
            f" {turn}\n\n" if n % 2 else turn if turn.endswith(_CUE) else f"{turn}\n{_CUE}"
            for n, turn in enumerate(self.turns)
        )


def prompt(
    questions: Askable[Question],
    index: int,
    shots: Iterable[Example] | None,
    style: Style,
    refute: bool = False,
) -> Prompt:
    """Question `index`, after the solved `shots`. Each KB is stated once, the question's last.

    With `refute`, it asks for the set that shows "no proof", as a prompt for training does.
    """
    syntax, write = get_syntax(questions.logic), _writer(questions, style)
    question = questions[index]
    task, answer = task_and_answer(syntax)
    usual = _TEMPLATE.format(task=task, answer=answer, otherwise=_BARE_NO)
    template = parse_template(style.template or usual)
    if refute:
        template = _asking_for_a_set(template, syntax.reached)
    turns: list[str] = []
    stated, fields = None, {"rules": syntax.rules_in(style.form)}
    for item in (*_in_order(shots, question.premises), question):
        text = template.question
        if stated is None or not np.array_equal(stated, item.premises):
            stated, text = item.premises, template.kb + text
            lines = [write(row) + syntax.stop(style.form) for row in stated.tolist()]
            fields["premises"] = "\n".join(f"{n}. {line}" for n, line in enumerate(lines, 1))
            fields["unnumbered_premises"] = "\n".join(lines)
        text = text.lstrip() if turns else template.opening + text
        fields["hypothesis"] = write(item.hypothesis.tolist())
        # In one pass, so that a name which looks like a field stays a name.
        turns.append(_FIELD.sub(lambda field: fields.get(field[1], field[0]), text))
        if item is not question and isinstance(item, Example):
            turns.append(_reply(item, questions, style, refute))
    return Prompt(tuple(turns))


def answer_text(examples: Askable[Example], index: int, style: Style, refute: bool = False) -> str:
    """The reply to teach."""
    return _reply(examples[index], examples, style, refute)


def lesson(examples: Askable[Example], index: int, style: Style) -> tuple[Prompt, str]:
    """A prompt for a study to fine-tune on, and its reply, which gives any refutation.

    It is the prompt that the study then asks, or a score would also measure a change of wording.
    """
    refute = is_refutable(examples[index], examples.logic)
    return prompt(examples, index, None, style), answer_text(examples, index, style, refute)


def task_and_answer(syntax: Syntax) -> tuple[str, str]:
    """A prompt's words for what to do, and for what the answer lists."""
    return _DERIVING if syntax.has_derivations else _CITING


def is_refutable(question: Question, logic: str) -> bool:
    """Whether training can ask for a refutation. No search starts or ends at a second name."""
    syntax = get_syntax(logic)
    if not syntax.reached:
        return False
    stated = syntax.names(question.premises)
    return all(name in stated for name in syntax.constants(question.hypothesis))


def _writer(questions: Askable[Question], style: Style) -> Callable[[Sequence[int]], str]:
    syntax, names = get_syntax(questions.logic), questions.vocabulary
    spelled = str if syntax.quotes_names(style.form) else shown
    return lambda row: syntax.sentence(row, lambda constant: spelled(names[constant]), style.form)


def _reply(example: Example, questions: Askable[Question], style: Style, refute: bool) -> str:
    """In the names and the logic of `questions`."""
    write, syntax = _writer(questions, style), get_syntax(questions.logic)
    words = Words(write, lambda c: shown(questions.vocabulary[c]), bool(syntax.stop(style.form)))
    lines, proof, reached = trace(example, style.teach, refute, syntax, words)
    answer = ", ".join(proof) or "no proof"
    if refute and reached is not None:
        answer = f"{REFUTATION} {', '.join(reached) or 'none'}"
    return "\n".join([*lines, f"{MARK} {answer}"])


def _in_order(shots: Iterable[Example] | None, own: Ints) -> list[Example]:
    """The shots of each KB together, and those about `own` last."""
    groups: dict[bytes, list[Example]] = {}
    for shot in shots or ():
        groups.setdefault(shot.premises.astype(np.int32).tobytes(), []).append(shot)
    last = groups.pop(own.astype(np.int32).tobytes(), [])
    return [shot for group in (*groups.values(), last) for shot in group]


def is_plain(name: str) -> bool:
    """Whether the name needs no quotes in a sentence."""
    return bool(_PLAIN.fullmatch(name)) and RESERVED.isdisjoint(name.casefold().split())


@functools.lru_cache(maxsize=1 << 16)
def shown(name: str) -> str:
    """The name itself if it is plain, else as a JSON string."""
    return name if is_plain(name) else json_string(name)


class Template(NamedTuple):
    """What is said once, for each KB and for each question."""

    opening: str
    kb: str
    question: str


@functools.lru_cache(maxsize=16)
def parse_template(text: str) -> Template:
    if len(text) > _LONGEST:
        raise InputError(f"A prompt template holds at most {_LONGEST:,} characters. Shorten it.")
    text = text.lstrip("\ufeff").replace("\r\n", "\n").strip()
    for field in _FIELD.findall(text):
        if field not in _FIELDS and (hint := suggestion(field, _FIELDS)):
            raise InputError(
                f"The prompt template has the unknown field {excerpt(field)}.{hint} "
                f"Its fields are {', '.join('{' + name + '}' for name in _FIELDS)}."
            )
    premises, hypothesis = _PREMISES.search(text), text.find("{hypothesis}")
    if premises is None or hypothesis < 0:
        lacking = "{hypothesis}" if premises else "{premises}"
        raise InputError(f"The prompt template lacks {lacking}. Put it where that should stand.")
    start = _break_before(text, 0, min(premises.start(), hypothesis), ("\n\n",))
    if hypothesis < premises.start():
        return Template(text[:start], "", text[start:])
    question = _break_before(text, premises.end(), hypothesis, ("\n\n", "\n"))
    return Template(text[:start], text[start:question], text[question:])


def _asking_for_a_set(template: Template, reached: str) -> Template:
    """The request replaces that for a bare "no proof". A template that has neither gains it."""
    request = _REFUTING.format(reached=reached)
    asking = Template(*(part.replace(_BARE_NO, request) for part in template))
    if any(REFUTATION in part for part in asking):
        return asking
    return template._replace(opening=f"{template.opening}{request}\n\n")


def _break_before(text: str, start: int, end: int, breaks: tuple[str, ...]) -> int:
    for mark in breaks:
        if (found := text.rfind(mark, start, end)) >= 0:
            return found + len(mark)
    return start

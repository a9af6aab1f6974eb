"""Grading inside other tools. Each exported row carries its problem, so it needs no study."""

import functools
import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from sorites.base.arrays import Ints
from sorites.base.errors import InputError, excerpt
from sorites.data.questions import Questions
from sorites.logic.interface import Verdict, kb_class
from sorites.logic.syntax import get_syntax
from sorites.text.reading import ReadReply, ReplyReader
from sorites.text.tokens import leaves_thinking_open

_FORMAT = 3
_WITHOUT_TASKS = 2
"""The last format in which "no proof" always sufficed. A problem that asks no more stays in it."""
LEAST_REPLY_TOKENS = 1024
"""What an export lets a reply take. A token holds a byte at least."""
_COLUMN = 'Pass the "problem" column of `sorites.as_dataset` or `sorites export --to datasets`.'

TextOrChat = str | Sequence[Mapping[str, Any]] | None


def problem_text(
    questions: Questions, index: int, meant: Ints | None = None, refute: bool = False
) -> str:
    """One string, which every tool hands on unchanged.

    `meant` is the hypothesis in the KB's own names, where the question uses a second name.
    `refute` says that the prompt asks for a refutation, and not a bare "no proof".
    It leaves out the names that it does not use, and the syntax packs its rows.
    """
    question = questions[index]
    asked = question.hypothesis
    rows = np.vstack([question.premises, asked if meant is None else meant, asked])
    used, rows = questions.syntax.compacted(rows)
    written = list(map(questions.syntax.pack, rows.tolist()))
    problem = {
        **({"format": _FORMAT, "task": "refute"} if refute else {"format": _WITHOUT_TASKS}),
        "logic": questions.logic,
        "names": [questions.vocabulary[constant] for constant in used.tolist()],
        "premises": written[:-2],
        "hypothesis": written[-2],
        "asked": written[-1],
    }
    return json.dumps(problem, separators=(",", ":"))


def grade_problem(
    problem: str, reply: str | None, strict: bool = False, opens_thinking: bool = False
) -> Verdict:
    return _parsed(str(problem))(reply, strict=strict, opens_thinking=opens_thinking).verdict


def grade_if_finished(problem: str, reply: str | None) -> Verdict:
    """For a tool that does not say why a reply stopped, so that its text must show that it ended.

    It must end in its marked answer, or be too short to be cut off and not stop in mid-thought.
    """
    read = _parsed(str(problem))(reply)
    *before, last = [line for line in (reply or "").splitlines() if line.strip()] or [""]
    is_short = len((reply or "").encode(errors="replace")) < LEAST_REPLY_TOKENS
    is_closed = not before or last.rstrip(" *").endswith((".", "!"))
    is_looping = before[-2:] == [last, last]
    is_explaining = read.positions == () and re.search(r"\b(?!proof|none)[a-z]+,?\s*\Z", last)
    ends_in_answer = read._ends_in_answer and not is_explaining
    is_finished = (ends_in_answer or (is_short and is_closed)) and not is_looping
    return read.verdict if is_finished else Verdict.TRUNCATED


@functools.lru_cache(maxsize=16)  # A trainer samples several completions of each problem.
def _parsed(problem: str) -> Callable[..., ReadReply]:
    try:
        fields = json.loads(problem)
        if (version := fields["format"]) <= _FORMAT:
            syntax, names = get_syntax(fields["logic"]), tuple(fields["names"])
            rows = syntax.unpack([*fields["premises"], fields["hypothesis"], fields["asked"]])
            if not syntax.are_formulas(rows, len(names)):
                raise ValueError
            refute = version > _WITHOUT_TASKS
            if refute and not (fields["task"] == "refute" and syntax.reached):
                raise ValueError
            read = ReplyReader(kb_class(fields["logic"])(names, rows[:-2])).read
            return functools.partial(read, hypothesis=rows[-2], asked=rows[-1], refute=refute)
    except (ValueError, LookupError, TypeError):
        raise InputError(f"{excerpt(problem)} is not a problem. {_COLUMN}") from None
    raise InputError(f"The export has format {version}. Upgrade sorites to grade it.")


def proof_reward(
    completions: Sequence[TextOrChat],
    problem: Sequence[str] | None = None,
    prompts: Sequence[TextOrChat] | None = None,
    opens_thinking: bool | Sequence[bool] = False,
    **columns: Any,
) -> list[float]:
    """1.0 for each correct completion and 0.0 for any other, in the form that TRL's trainers call.

    Where the prompt asked for a refutation, "no proof" is correct only with a closed set.

    Args:
        completions: Each is text, or chat messages of which the assistant's last is the reply.
        problem: The column of that name in an exported dataset. Other columns are ignored.
        prompts: The prompt of each completion. Where one leaves a think block open, a completion
            that never closes it earns nothing.
        opens_thinking: Whether the chat template opens a think block, which messages do not show.
            It is one value for all completions, or a column with one for each.
        columns: What else TRL passes. A completion that its trainer cut off earns nothing.
    """
    return _rewards(_finished(completions, columns), problem, prompts, opens_thinking, strict=False)


def strict_reward(
    completions: Sequence[TextOrChat],
    problem: Sequence[str] | None = None,
    prompts: Sequence[TextOrChat] | None = None,
    opens_thinking: bool | Sequence[bool] = False,
    **columns: Any,
) -> list[float]:
    """Like `proof_reward`, with the same arguments, but for the strict reader.

    A completion must end in one line of "Answer:" and the proof, or the refutation.
    """
    return _rewards(_finished(completions, columns), problem, prompts, opens_thinking, strict=True)


def _finished(completions: Sequence[TextOrChat], columns: dict[str, Any]) -> Sequence[TextOrChat]:
    """With None for those that TRL cut off.

    Only its callback leads to its limit and end tokens, so its version is bounded.
    """
    trainer: Any = getattr(columns.get("log_metric"), "__self__", None)
    if not hasattr(trainer, "eos_token_ids") or columns.get("completion_ids") is None:
        return completions
    limit, ends = trainer.max_completion_length or 0, trainer.eos_token_ids
    return [
        None if len(tokens) >= limit and tokens[-1] not in ends else completion
        for completion, tokens in zip(completions, columns["completion_ids"], strict=True)
    ]


def _rewards(
    completions: Sequence[TextOrChat],
    problems: Sequence[str] | None,
    prompts: Sequence[TextOrChat] | None,
    opens_thinking: bool | Sequence[bool],
    strict: bool,
) -> list[float]:
    count = len(completions)
    if problems is None or isinstance(problems, str) or len(problems) != count:
        raise InputError(f"The reward needs one problem for each completion. {_COLUMN}")
    prompts = [None] * count if prompts is None else prompts
    opened = [opens_thinking] * count if isinstance(opens_thinking, bool) else opens_thinking
    if len(prompts) != count or len(opened) != count:
        raise InputError("`prompts` and `opens_thinking` need one value for each completion.")
    verdicts = (
        grade_problem(problem, _text_of(completion), strict, is_open or _opens_thinking(prompt))
        for completion, problem, prompt, is_open in zip(
            completions, problems, prompts, opened, strict=True
        )
    )
    return [float(verdict is Verdict.CORRECT) for verdict in verdicts]


def _opens_thinking(prompt: TextOrChat) -> bool:
    """Of messages, only a last one by the assistant is continued by the completion."""
    last = prompt if prompt is None or isinstance(prompt, str) else prompt[-1:]
    return leaves_thinking_open(_text_of(last) or "")


def _text_of(completion: TextOrChat) -> str | None:
    if completion is None or isinstance(completion, str):
        return completion
    if not all(isinstance(message, Mapping) for message in completion):
        raise InputError("A completion is text, or a list of messages with a role and content.")
    replies = [m.get("content") for m in completion if m.get("role", "assistant") == "assistant"]
    content = replies[-1] if replies else None
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return content

"""Grading inside other tools. Each exported row carries its problem, so it needs no study."""

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from sorites.base.errors import InputError, excerpt
from sorites.logic.interface import get_logic
from sorites.logic.verdict import Verdict
from sorites.text.grading import verdict_on
from sorites.text.reading import read_reply

if TYPE_CHECKING:
    from sorites.data.dataset import Dataset

_FORMAT = 1
_COLUMN = 'Pass the "problem" column of a folder from `sorites export --to datasets`.'

Completion = str | Sequence[Mapping[str, Any]] | None


def problem_text(data: "Dataset", item: int) -> str:
    """One string, which every tool hands on unchanged."""
    problem = {
        "format": _FORMAT,
        "logic": data.logic,
        "names": data.vocabulary,
        "premises": data.kbs[data.kb_index[item]].tolist(),
        "hypothesis": data.hypotheses[item].tolist(),
        "asked": data.asked[item].tolist(),
    }
    return json.dumps(problem, separators=(",", ":"))


def grade_problem(problem: str, reply: str | None) -> Verdict:
    try:
        fields = json.loads(problem)
        version, names = fields["format"], tuple(fields["names"])
        rows, hypothesis, asked = (
            np.array(fields[key], np.int32) for key in ("premises", "hypothesis", "asked")
        )
        kb = get_logic(fields["logic"]).kb(names, rows) if version == _FORMAT else None
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{excerpt(str(problem))} is not a problem. {_COLUMN}") from None
    if kb is None:
        raise InputError(f"The export has format {version}. Upgrade sorites to grade it.")
    if reply is None:
        return Verdict.FAILED
    return verdict_on(kb, hypothesis, read_reply(reply, rows, names, kb.logic, asked))


def proof_reward(
    completions: Sequence[Completion], problem: Sequence[str] | None = None, **_: Any
) -> list[float]:
    """1.0 for each correct completion and 0.0 for any other, in the form that TRL's trainers call.

    A completion is text, or chat messages of which the assistant's last is the reply. `problem`
    is the column of that name in an exported dataset; other columns are ignored.
    """
    if problem is None or isinstance(problem, str) or len(problem) != len(completions):
        raise InputError(f"The reward needs one problem for each completion. {_COLUMN}")
    return [
        float(grade_problem(one, _text_of(completion)) is Verdict.CORRECT)
        for completion, one in zip(completions, problem, strict=True)
    ]


def _text_of(completion: Completion) -> str | None:
    if completion is None or isinstance(completion, str):
        return completion
    if not all(isinstance(message, Mapping) for message in completion):
        raise InputError("A completion is text, or a list of messages with a role and content.")
    replies = [m.get("content") for m in completion if m.get("role", "assistant") == "assistant"]
    content = replies[-1] if replies else None
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return content

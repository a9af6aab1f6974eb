"""A study's single items written out: a row for each answer, and a transcript for each reply."""

import gzip
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from sorites.base.arrays import Ints
from sorites.data.dataset import Dataset
from sorites.data.questions import NO_PAIR, written_order
from sorites.logic.interface import Verdict, WrongStep
from sorites.logic.syntax import UNKNOWN
from sorites.study.folder import Folder
from sorites.study.grading import NAMES, StoredAnswers, as_csv, grade_answers, stored_answers
from sorites.study.job import shots_of, widened
from sorites.study.manifest import Manifest, RunEntry
from sorites.study.plan import Bounds
from sorites.study.silent import prompt_for
from sorites.text.prompts import MARK, prompt
from sorites.text.reply import Reply

TRANSCRIPTS = "transcripts.jsonl"
_QUESTION = ("id", "sample", "companion", "hypothesis", "valid", "length")
_GRADE = ("answer", "ordered", "verdict", "first_wrong_step", "wrong_at")
ITEM_COLUMNS = (*NAMES, *_QUESTION, *_GRADE, "prompt_tokens", "completion_tokens", "pair")

_ROWS_AT_A_TIME = 20_000
_NO_REPLY = Reply("")


def all_answers(
    folder: Folder, is_wanted: Callable[[RunEntry], bool] = lambda run: True
) -> Iterator[StoredAnswers]:
    """Graded a run at a time, so that a study of any size fits in memory."""
    manifest = folder.study()
    for run in filter(is_wanted, manifest.runs):
        if (record := folder.run(run.key)) is not None:
            yield from stored_answers(manifest, run, grade_answers(folder, manifest, run, record))


def item_rows(stored: StoredAnswers, items: Iterable[int] | None = None) -> Iterator[list[Any]]:
    """Under `ITEM_COLUMNS`. An answer with no order of its own is ascending."""
    answered, data = stored.answered, stored.answered.data
    written, steps = list(written_order(answered.answers)), answered.wrong_steps
    prefix, places = data.questions().id_prefix, np.argsort(data.asking_order)
    verdicts, kinds, was_read = list(Verdict), [*WrongStep, None], answered.was_read
    for item in range(len(data)) if items is None else items:
        is_ordered = len(written[item]) > 0
        cited = np.maximum(written[item], -1) if is_ordered else answered.answers[item]
        reply = answered.replies[item] if answered.replies else _NO_REPLY
        cites = answered.read[item].positions is not None if answered.replies else was_read[item]
        yield [
            *stored.cell[:6],
            f"{prefix}-{places[item]}",
            stored.sample,
            stored.is_companion,
            data.text_of(data.asked[item]),
            bool(data.valid[item]),
            int(data.lengths[item]),
            cited.tolist() if cites else None,
            is_ordered,
            verdicts[answered.verdicts[item]],
            kinds[steps.kinds[item]],
            int(steps.places[item]) + 1 or None,
            reply.prompt_tokens,
            reply.completion_tokens,
            None if data.pair[item] == NO_PAIR else int(data.pair[item]),
        ]


def transcripts(
    folder: Folder, manifest: Manifest, stored: StoredAnswers, items: Ints | None = None
) -> Iterator[dict[str, Any]]:
    """Each item's row, with the question and the answer written out."""
    answered, data = stored.answered, stored.answered.data
    chosen = range(len(data)) if items is None else items.tolist()
    prompt_of = _prompts(folder, manifest, stored)
    for item, values in zip(chosen, item_rows(stored, chosen), strict=True):
        row, kb = dict(zip(ITEM_COLUMNS, values, strict=True)), data.kbs[data.kb_index[item]]
        reply = answered.replies[item] if answered.replies else _NO_REPLY
        row |= {
            "cited": None if row["answer"] is None else cited_texts(data, item, row["answer"]),
            "proof": cited_texts(data, item, data.proofs[item]),
            "premises": None if prompt_of else list(map(data.premise_text, kb)),
            "prompt": prompt_of(item) if prompt_of else None,
            "reasoning": reply.reasoning or None,
            "reply": reply.text if answered.replies else None,
            "read": answered.read[item].answer if answered.replies else None,
            "reasoning_tokens": reply.reasoning_tokens,
            "seconds": reply.seconds,
            "model_version": reply.model,
            "sampling": reply.sampling,
        }
        if manifest.is_silent and answered.replies:
            logprob = reply.logprobs[0] if reply.logprobs else None
            row |= {"logprob": logprob, "void": reply.void}
        yield row


def cited_texts(data: Dataset, item: int, cited: Iterable[Any]) -> list[str | None]:
    """An answer or a proof as formulas. None stands for a premise or a name that the KB lacks."""
    if data.syntax.has_derivations:
        return [None if UNKNOWN in row else data.text_of(np.array(row)) for row in cited]
    kb = data.kbs[data.kb_index[item]]
    return [data.text_of(kb[position]) if 0 <= position < len(kb) else None for position in cited]


def _prompts(
    folder: Folder, manifest: Manifest, stored: StoredAnswers
) -> Callable[[int], list[dict[str, str]]] | None:
    """Runs store no prompts, so they are written again. None where that cannot be done."""
    model = next(model for model in manifest.models if model.label == stored.run.model)
    asking, trial, data = model.asking, manifest.trials[stored.run.trial], stored.answered.data
    if asking is None or not stored.answered.replies:
        return None
    if manifest.is_silent:
        return lambda item: prompt_for(data, item, asking.style.form).messages
    train, *tests = map(folder.set, (trial.train, *manifest.sets_of(stored.run)))
    bounds = Bounds(max((each.vocabulary for each in (train, *tests)), key=len), 0)
    questions, places = widened(data.questions(), bounds), np.argsort(data.asking_order)
    shots = None
    if asking.gets_shots:
        shots = shots_of(asking, model.train_size, train, trial.seed).examples()
        if len(shots) and asking.style.teach == "steps" and not asking.searches_steps:
            return None

    def messages(item: int) -> list[dict[str, str]]:
        turns = prompt(questions, int(places[item]), shots, asking.style).messages
        for reply in () if asking.marks_shots else turns[1::2]:
            reply["content"] = reply["content"].removeprefix(f"{MARK} ")
        return turns

    return messages


def csv_parts(rows: Iterator[list[Any]], compress: bool) -> Iterator[bytes]:
    """A gzip file may be several joined. A list of positions is written as JSON."""
    text = as_csv([ITEM_COLUMNS])
    while text:
        yield gzip.compress(text.encode(), 6, mtime=0) if compress else text.encode()
        text = as_csv(islice(rows, _ROWS_AT_A_TIME))

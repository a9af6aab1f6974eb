"""Carry out one job: fit the model, watch it learn, and collect its answers."""

import functools
import inspect
import os
import random
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from importlib import metadata
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from sorites.analysis.comparisons import Answered, exception_figures
from sorites.analysis.tables import Figure, shares
from sorites.base.errors import InputError
from sorites.base.ragged import Ragged
from sorites.base.seeds import stream
from sorites.corpus.dataset import Dataset
from sorites.corpus.questions import Questions
from sorites.corpus.splits import choose_at_most
from sorites.logic.verdict import Verdict
from sorites.models.answers import read_answers
from sorites.models.interface import Context
from sorites.study.job import Job
from sorites.study.record import Failure
from sorites.study.weights import pack_weights

_POINTS_ON_A_CURVE = 20
# Of valid items, and again of invalid ones.
_WATCHED_ITEMS = 100
_FIT_ITEMS = 500
# Models may draw from the process's own generators, so a process fits one at a time.
_ONE_AT_A_TIME = threading.Lock()


@dataclass
class Outcome:
    answers: dict[str, Ragged] = field(default_factory=dict)
    """By the key of the set, in the order of its questions."""
    figures: list[Figure] = field(default_factory=list)
    weights: bytes | None = None
    failure: Failure | None = None
    seconds: float = 0


def execute(job: Job) -> Outcome:
    """Whatever the model raises is part of the outcome."""
    outcome = Outcome()
    is_limited = os.environ.get("OMP_NUM_THREADS") == "1"
    with _ONE_AT_A_TIME, nullcontext() if is_limited else threadpool_limits(1):
        start = time.perf_counter()
        with _recording_failure(outcome):
            _fit_and_answer(job, outcome)
        outcome.seconds = round(time.perf_counter() - start, 3)
    return outcome


def _fit_and_answer(job: Job, outcome: Outcome) -> None:
    if _own_version() != job.version:
        raise InputError(f"A worker has sorites {_own_version()}. Install {job.version} there.")
    model = _build(job)
    if job.model.trains:
        _fit(model, job, outcome.figures)
    for key, questions in job.questions.items():
        with _recording_failure(outcome):
            outcome.answers[key] = _ask(model, questions, job)
    if job.model.trains:
        sample = _answer(model, _sample(job.train, _FIT_ITEMS, job.seed), job)
        outcome.figures += shares("train_accuracy", sample.correct, sample.data.valid)
        if callable(getattr(model, "weights", None)):
            outcome.weights = pack_weights(model.weights(), job.model, job.reach.vocabulary)


def _build(job: Job) -> Any:
    had_torch = "torch" in sys.modules
    _seed_process(job.seed)
    model = job.model.build()
    if "torch" in sys.modules and not had_torch:  # it was built before PyTorch could be seeded
        _seed_process(job.seed)
        model = job.model.build()
    return model


def _seed_process(seed: int) -> None:
    number = int(stream(seed, "process").integers(2**32))
    random.seed(number)
    np.random.seed(number)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        # Sums come out differently on different numbers of threads.
        torch.set_num_threads(1)
        torch.manual_seed(number)


def _fit(model: Any, job: Job, figures: list[Figure]) -> None:
    watched = functools.cache(lambda: _sample(job.validation, _WATCHED_ITEMS, job.seed))
    last_point = -1

    def checkpoint(epoch: int, epochs: int, loss: float | None = None) -> None:
        nonlocal last_point
        share = min(epoch / max(epochs, 1), 1)
        if job.progress_file is not None:
            with suppress(OSError):  # a full disk must not cost a training
                job.progress_file.write_text(f"{share:.3f}")
        if int(share * _POINTS_ON_A_CURVE) == last_point:
            return
        last_point = int(share * _POINTS_ON_A_CURVE)
        if loss is not None:
            number = loss.item() if hasattr(loss, "item") else loss
            figures.append(Figure("loss", float(number), at=int(epoch)))
        if len(job.validation):
            data, _, correct = _answer(model, watched(), job)
            figures.extend(shares("validation_accuracy", correct, data.valid, int(epoch)))
        if job.exceptions is not None:
            figures.extend(exception_figures(_answer(model, job.exceptions, job), int(epoch)))

    vocabulary = job.reach.vocabulary
    train, validation = (
        replace(data.examples(), vocabulary=vocabulary) for data in (job.train, job.validation)
    )
    context = Context(
        job.seed, validation, vocabulary, job.reach.premises, job.epochs, job.device, checkpoint
    )
    try:
        inspect.signature(model.fit).bind(train, context)
        arguments: tuple[Any, ...] = (train, context)
    except TypeError:
        arguments = (train,)
    model.fit(*arguments)


def _ask(model: Any, questions: Questions, job: Job) -> Ragged:
    questions = replace(questions, vocabulary=job.reach.vocabulary)
    return read_answers(model.predict(questions), questions)


def _answer(model: Any, data: Dataset, job: Job) -> Answered:
    """Graded by what was taught, which for an exception is "no proof"."""
    answers = data.in_item_order(_ask(model, data.questions(), job))
    proved = data.grade(answers).verdicts == Verdict.CORRECT.code
    return Answered(data, answers, np.where(data.valid, proved, answers.sizes == 0))


def _sample(data: Dataset, most: int, seed: int) -> Dataset:
    return data.take(choose_at_most(data.valid.astype(np.int32), most, stream(seed, "watched")))


@contextmanager
def _recording_failure(outcome: Outcome) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        outcome.failure = outcome.failure or Failure(str(error), is_bad_input=True)
    except (Exception, SystemExit) as error:
        message = f"{type(error).__name__}: {error}"
        outcome.failure = outcome.failure or Failure(message, traceback=traceback.format_exc())


@functools.cache
def _own_version() -> str:
    return metadata.version("sorites")

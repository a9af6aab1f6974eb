"""A job, and its model's life in a worker: built, fitted or restored, watched, and asked.

A job holds no label of a test item, and can travel to any machine.
"""

import functools
import math
import random
import sys
import time
import traceback
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from importlib import metadata
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from sorites.analysis.items import Answered, Answers, ItemTable, in_item_order
from sorites.analysis.scores import Measure, exception_measures, pair_measures, shares
from sorites.analysis.silent import judged
from sorites.base.errors import InputError
from sorites.base.seeds import digest, rng_for
from sorites.data.dataset import Dataset
from sorites.data.mirrors import has_mirrors, with_mirrors
from sorites.data.questions import Examples, Questions
from sorites.data.sampling import choose_at_most, even_order
from sorites.models.answers import read_answers, set_and_sample
from sorites.models.interface import Context
from sorites.models.language.prompted import TokenCapError
from sorites.models.spec import Asking, ModelSpec
from sorites.models.user_code import place_in_own_code
from sorites.study.folder import Failure, Folder, NamedArrays, Outcome, SavedWeights, pack_weights
from sorites.study.silent import as_words, weighed

Q = TypeVar("Q", bound=Questions)

TRAINED_ACCURACY, TRAINED_PAIRS = "final_validation_accuracy", "final_validation_pairs_right"

# Points on a curve, the items behind each, and the items that show the fit. Items are of the
# valid ones and again of the invalid. A language model's answers cost a thousand times more.
_USUAL, _FRUGAL = (20, 100, 500), (4, 12, 50)
_MOST_KEPT_BYTES = 128 * 2**20
_FEWEST_KEPT = 4

_own_version = functools.cache(lambda: metadata.version("sorites"))


class Bounds(NamedTuple):
    """The largest input that a run will meet, which its model is told before it trains."""

    vocabulary: tuple[str, ...] = ()
    premises: int = 0


class Trained(NamedTuple):
    """What a training hands on, so that it need not be repeated."""

    weights: NamedArrays
    curves: list[Measure]
    checkpoints: dict[int, NamedArrays]
    """Earlier weights, by epoch."""


@dataclass(frozen=True)
class Job:
    key: str
    model: ModelSpec
    seed: int
    bounds: Bounds
    train: Dataset
    validation: Dataset
    epochs: int | None = None
    device: str = "auto"
    training: Hashable = None
    """Equal for jobs whose models differ only in prediction settings."""
    trained: Trained | None = None
    """From the folder, so that the model needs no fitting."""
    questions: Mapping[str, Questions] = field(default_factory=dict)
    """By the names in `Manifest.answers_of`."""
    search: "Callable[[Session], None] | None" = None
    """In their place, what chooses each round of questions from the answers so far."""
    exceptions: Dataset | None = None
    """Training items that were taught with false labels, to be followed over the epochs."""
    unseen: Questions | None = None
    """A few test questions of lengths that training lacks, for the weights of each checkpoint."""
    holds_out_lengths: bool = False
    """Whether its tests leave the trained lengths to be measured on the validation set."""
    is_silent: bool = False
    """Whether its model gives only verdicts."""
    folder: Path | None = None
    progress_file: Path | None = None
    """These two are only for a worker on this machine."""
    version: str = field(default_factory=_own_version)


def execute(jobs: Sequence[Job]) -> list[Outcome]:
    """Neighbours of one `training` share it. Whatever a model raises is part of its outcome."""
    groups = [list(map(Session, group)) for _, group in groupby(jobs, lambda job: job.training)]
    for first, *others in groups:
        first.keeps_checkpoints |= bool(others)
    _fit_together([first for first, *_ in groups if first.job.trained is None])
    for first, *others in groups:
        trained = None
        with first.running():
            first.prepare(first.job.trained)
            if others:  # before any answer, which might change the weights
                losses = [figure for figure in first.outcome.figures if figure.measure == "loss"]
                trained = Trained(as_arrays(first.model.weights()), losses, first.checkpoints)
            first.answer()
        for session in others:
            if not (session.job.trained or trained):
                session.outcome.failure = first.outcome.failure
                continue
            with session.running():
                session.prepare(session.job.trained or trained)
                session.answer()
    return [session.outcome for group in groups for session in group]


def _fit_together(sessions: list["Session"]) -> None:
    """If it fails, each is left to be fitted alone, so that one seed's fault costs no other run."""
    if len(sessions) < 2:
        return
    attempt = Outcome()
    with _recording(attempt):
        trains, contexts = zip(*(session.begin() for session in sessions), strict=True)
        models = [session.model for session in sessions]
        models[0].fit_together(models, trains, contexts)
    for session in sessions:
        session.outcome.seconds = attempt.seconds / len(sessions)
        session.is_fitted = attempt.failure is None


class Session:
    """One job's model, with what has come of it so far."""

    def __init__(self, job: Job) -> None:
        self.job, self.outcome = job, Outcome()
        self.model: Any = None
        self.is_fitted = False
        self.checkpoints: dict[int, NamedArrays] = {}
        self.keeps_checkpoints = job.model.restores and job.unseen is not None
        self._points, self._curve_items, self._fit_items = (
            _FRUGAL if job.model.reads_text else _USUAL
        )
        self._last_point, self._stride = -1, 1
        self._is_restored = self._is_sampling = False
        self._asked: tuple[int, int] | None = None

    @contextmanager
    def running(self) -> Iterator[None]:
        with _recording(self.outcome):
            yield
        self.outcome.fail_for_missing_replies()
        self.model = None  # the next one may need its memory

    def begin(self) -> tuple[Examples, Context]:
        """Build the model afresh, and return what its `fit` takes."""
        job = self.job
        self.model = build_seeded(job.model, job.seed)
        self.outcome.figures, self.checkpoints, self._last_point = [], {}, -1
        # A mirror shares its premises with its pair, so it is a second lesson at little cost.
        is_mirrored = job.is_silent and job.model.is_trained and self.gives_logprobs()
        train = with_mirrors(job.train) if is_mirrored and len(job.train) else job.train
        return widened(train.examples(), job.bounds), Context(
            seed=job.seed,
            validation=widened(job.validation.examples(), job.bounds),
            vocabulary=job.bounds.vocabulary,
            max_premises=job.bounds.premises,
            epochs=job.epochs,
            device=job.device,
            checkpoint=self._checkpoint,
            progress=self._progress,
            cache=Folder(job.folder).cache if job.folder else None,
            token_cap=job.model.asking.token_cap if job.model.asking else None,
        )

    def prepare(self, trained: Trained | None) -> None:
        """Make the model ready to answer, unless it was fitted with other seeds."""
        job, spec = self.job, self.job.model
        if job.version != _own_version():
            raise InputError(f"A worker has sorites {_own_version()}. Install {job.version} there.")
        if trained is not None:
            self.model = restore(build_seeded(spec, job.seed), trained.weights, job.device)
            self.outcome.figures, self.checkpoints = list(trained.curves), trained.checkpoints
            self._is_restored = True
        elif not spec.trains:
            self.model = build_seeded(spec, job.seed)
        elif not self.is_fitted:
            train, context = self.begin()
            if spec.context_by == "name":
                self.model.fit(train, context=context)
            elif spec.context_by == "position":
                self.model.fit(train, context)
            else:
                self.model.fit(train)

    def answer(self) -> None:
        (self.job.search or Session._answer_sets)(self)
        if self.checkpoints and (self._is_restored or self.job.unseen is not None):
            with _recording(Outcome()):  # a curve is not worth a run
                self._ask_checkpoints()

    def predict(self, questions: Questions, sample: int = 0) -> Answers:
        options = {"sample": sample} if sample else {}
        returned = self.model.predict(questions, **options)
        return read_answers(as_words(returned) if self.job.is_silent else returned, questions)

    def answers_to(self, data: Dataset) -> Answers:
        """In the order of its items. The model sees them shuffled, and without their labels."""
        if self.job.is_silent and has_mirrors(data):
            asking = self.job.model.asking
            return weighed(self.model, data, asking.style.form if asking else None)
        return in_item_order(data, self.predict(widened(data.questions(), self.job.bounds)))

    def gives_logprobs(self) -> bool:
        return self.job.model.reads_text and bool(self.model.gives_logprobs())

    def end_training(self) -> None:
        """Measure how well a trained model fits, and keep its weights if it has any."""
        job, outcome = self.job, self.outcome
        if job.model.is_trained:
            outcome.figures += self._accuracy("train_accuracy", job.train, self._fit_items)
            if job.holds_out_lengths and len(job.validation):
                outcome.figures += self._on_trained_lengths()
        if job.model.trains and callable(getattr(self.model, "weights", None)):
            arrays, names = as_arrays(self.model.weights()), job.bounds.vocabulary
            outcome.weights = pack_weights(SavedWeights(arrays, job.model.recipe, names))
            outcome.weights_digest = digest(outcome.weights)

    def save(self) -> None:
        """Store the outcome so far, where the folder is at hand, so that a kill loses little."""
        if self.job.folder is not None:
            Folder(self.job.folder).save_run(self.job.key, self.outcome)
            self.outcome.weights, self.outcome.sets = None, []

    def show_asked(self, done: int, total: int) -> None:
        """From now on, the progress that the model reports is of the questions after these."""
        self._asked = done, total
        self._progress(0, 0)

    def _answer_sets(self) -> None:
        job, outcome = self.job, self.outcome
        if job.model.prediction_settings:  # so that it answers alike, fitted or restored
            seed_process(job.seed)
        done, total = 0, sum(map(len, job.questions.values()))
        for name, questions in job.questions.items():
            self.show_asked(done, total)
            done += len(questions)
            with _recording(attempt := Outcome()):
                try:
                    outcome.answers[name] = self.predict(questions, set_and_sample(name)[1])
                except TokenCapError as stop:
                    if any(reply.status != "failed" for reply in stop.replies):
                        outcome.answers[name] = stop.replies
                    raise
            outcome.failure = outcome.failure or attempt.failure
            if outcome.failure is not None and job.model.reads_text:
                return
        self.end_training()

    def _ask_checkpoints(self) -> None:
        """Another instance is asked, once the run has answered, so the run learns nothing by it."""
        job = self.job
        self.model = build_seeded(job.model, job.seed)
        for epoch, weights in self.checkpoints.items():
            restore(self.model, weights, job.device)
            if self._is_restored:
                self._measure_curves(epoch)
            if job.unseen is not None:
                seed_process(job.seed)
                self.outcome.unseen[epoch] = self.predict(job.unseen)

    def _checkpoint(self, epoch: int, epochs: int, loss: Any = None) -> None:
        share, epoch = min(epoch / max(epochs, 1), 1), int(epoch)
        self._show(share, "training")
        if int(share * self._points) == self._last_point:
            return
        self._last_point = int(share * self._points)
        if loss is not None:
            number = loss.item() if hasattr(loss, "item") else loss
            self.outcome.figures.append(Measure("loss", float(number), at=epoch))
        if self.keeps_checkpoints and not (self._points - self._last_point) % self._stride:
            self._keep_weights(epoch)
        self._measure_curves(epoch)

    def _keep_weights(self, epoch: int) -> None:
        """A large model is kept at fewer points, counted from the last, and a huge one at none."""
        weights = {}
        with suppress(Exception):  # some models have weights only once they are fitted
            weights = as_arrays(self.model.weights())
        size = sum(array.nbytes for array in weights.values())
        self._stride = math.ceil(size * self._points / _MOST_KEPT_BYTES)
        self.keeps_checkpoints = 0 < self._stride <= self._points // _FEWEST_KEPT
        if self.keeps_checkpoints:
            self.checkpoints[epoch] = weights

    def _measure_curves(self, epoch: int) -> None:
        job, figures = self.job, self.outcome.figures
        figures += self._accuracy("validation_accuracy", job.validation, self._curve_items, epoch)
        if job.exceptions is not None:
            figures += exception_measures(self._graded(job.exceptions), epoch)

    def _accuracy(
        self, name: str, data: Dataset, most: int, at: int | None = None
    ) -> list[Measure]:
        """On a sample, by what was taught, which for an exception is "no proof"."""
        if not len(data):
            return []
        if self.job.is_silent:
            return self._silent_accuracy(name, data, most, at)
        data = data.take(choose_at_most(data.valid, most, rng_for(self.job.seed, "watched")))
        answered = self._graded(data)
        as_taught = np.where(data.valid, answered.correct, answered.says_no_proof)
        return shares(name, as_taught, data.valid, at)

    def _silent_accuracy(
        self, name: str, data: Dataset, most: int, at: int | None
    ) -> list[Measure]:
        whole = np.intersect1d(data.pair[data.valid], data.pair[~data.valid])
        if not len(data := data.take(np.isin(data.pair, whole[:most]))):
            return []
        answered = self._graded(with_mirrors(data) if self.gives_logprobs() else data)
        return shares(name, answered.correct, answered.data.valid, at)

    def _on_trained_lengths(self) -> Iterator[Measure]:
        data = self.job.validation
        # Twins come in pairs, and one generator for both classes takes the same pairs from each.
        is_chosen = np.zeros(len(data), bool)
        for side in (data.valid, ~data.valid):
            rng = rng_for(self.job.seed, "watched")
            is_chosen[side] = choose_at_most(data.lengths[side], self._curve_items, rng)
        table = ItemTable.of(self._graded(data.take(is_chosen)))
        for length, own in table.by("length").items():
            for figure in shares(TRAINED_ACCURACY, own.right.astype(float), own.valid):
                yield figure._replace(length=length)
        yield from pair_measures(table, TRAINED_PAIRS)

    def _graded(self, data: Dataset) -> Answered:
        self._is_sampling = True
        answers = self.answers_to(data)
        self._is_sampling = False
        return (judged if self.job.is_silent else Answered.of)(data, answers)

    def _progress(self, done: int, total: int) -> None:
        if self._is_sampling:
            return
        if self._asked is None:
            self._show(done / max(total, 1), "training")
        else:
            done, total = self._asked[0] + done, self._asked[1]
            self._show(done / max(total, 1), f"{done:,} of {total:,} questions")

    def _show(self, share: float, stage: str) -> None:
        if self.job.progress_file is not None:
            with suppress(OSError):  # a full disk must not cost a training
                self.job.progress_file.write_text(f"{share:.3f}\n{stage}\n")


@contextmanager
def _recording(outcome: Outcome) -> Iterator[None]:
    """The time that a block takes, and how it fails."""
    start = time.perf_counter()
    try:
        yield
    except InputError as error:
        outcome.failure = outcome.failure or Failure(str(error), is_bad_input=True)
    except BaseException as error:  # a worker ignores Ctrl-C, so even that is the model's doing
        message = f"{place_in_own_code(error)}{type(error).__name__}: {error}"
        outcome.failure = outcome.failure or Failure(message, traceback=traceback.format_exc())
    outcome.seconds = round(outcome.seconds + time.perf_counter() - start, 3)


def build_seeded(spec: ModelSpec, seed: int) -> Any:
    """A fresh model, with the process's generators as a run of this seed finds them."""
    had_torch = "torch" in sys.modules
    seed_process(seed)
    model = spec.build()
    if "torch" in sys.modules and not had_torch:  # it was built before PyTorch could be seeded
        seed_process(seed)
        model = spec.build()
    return model


def seed_process(seed: int, index: int = 0) -> None:
    number = int(rng_for(seed, "process", index).integers(2**32))
    random.seed(number)
    np.random.seed(number)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.manual_seed(number)


def restore(model: Any, weights: NamedArrays, device: str = "auto") -> Any:
    if hasattr(model, "set_device"):
        model.set_device(device)
    model.restore(as_arrays(weights))
    return model


def widened(questions: Q, bounds: Bounds) -> Q:
    """With every name of the run, unless a test has given the constants other names."""
    is_usual = bounds.vocabulary[: len(questions.vocabulary)] == questions.vocabulary
    return replace(questions, vocabulary=bounds.vocabulary) if is_usual else questions


def as_arrays(weights: Any) -> NamedArrays:
    """A copy of what a model's `weights()` returned."""
    if not isinstance(weights, Mapping):
        raise InputError(f"weights() returned {type(weights).__name__}. Return a dict of arrays.")
    arrays = {
        str(name): np.array(
            value.detach().cpu().numpy() if hasattr(value, "detach") else value, order="C"
        )
        for name, value in weights.items()
    }
    for name, array in arrays.items():
        if array.dtype.kind not in "biuf":
            raise InputError(f"weights() gave {name} as {array.dtype}. Give arrays of numbers.")
    return arrays


def cut_for(
    model: ModelSpec, train: Dataset, validation: Dataset, seed: int
) -> tuple[Dataset, Dataset]:
    """What the model's own settings leave of the examples."""
    train, validation = _within_lengths(train, model), _within_lengths(validation, model)
    if model.train_size is not None and model.train_size < len(train):
        # Some models learn from the validation set too, so it shrinks in step.
        kept = len(validation) * model.train_size // len(train)
        train = _first_items(train, model.train_size, seed)
        validation = _first_items(validation, kept, seed)
    return train, validation


def shots_of(asking: Asking, train_size: int | None, train: Dataset, seed: int) -> Dataset:
    """The examples that a job put into its prompts."""
    train = _within_lengths(train, asking)
    size = train_size or len(train)
    return _first_items(train, size, seed) if size < len(train) else train


def _within_lengths(data: Dataset, model: ModelSpec | Asking) -> Dataset:
    if model.train_from is None and model.train_up_to is None:
        return data
    first, last = model.train_from or 0, model.train_up_to or math.inf
    is_within = (first <= data.lengths) & (data.lengths <= last)
    return data.take(is_within | (~data.valid & (data.lengths == 0)))


def _first_items(data: Dataset, count: int, seed: int) -> Dataset:
    """A sample with each length in proportion. A larger one holds every smaller one."""
    return data.take(even_order(data.strata, rng_for(seed, "train size"))[:count])

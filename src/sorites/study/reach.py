"""The search for a model's reach: rounds of twin pairs, each where the estimate so far is.

Its folder is an ordinary study folder, with a trial for each model and a condition for each round.
"""

import functools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sorites.analysis.answered import Answered, Answers, in_item_order
from sorites.analysis.reach import Tally, next_round
from sorites.analysis.tables import Figure
from sorites.base.declaring import given
from sorites.base.errors import InputError
from sorites.base.hashing import digest
from sorites.base.progress import Progress
from sorites.base.seeds import stream
from sorites.data.dataset import Dataset
from sorites.data.names import extended
from sorites.data.shots import choose_shots
from sorites.data.twins import Twins
from sorites.logic.dials import Dials, Split
from sorites.logic.interface import get_logic
from sorites.logic.registry import DEFAULT_LOGIC
from sorites.models.answers import read_answers
from sorites.models.language.prompted import PromptTooLongError
from sorites.models.spec import ModelSpec
from sorites.settings import Fitting, ReachSettings, Sampling, Search, TwinDials, Wording
from sorites.study.execution import Outcome, after_training, fitted, recording_failure
from sorites.study.folder import Folder
from sorites.study.job import Job, cut_for, widened
from sorites.study.manifest import (
    ConditionEntry,
    KBEntry,
    Manifest,
    RunEntry,
    TrialEntry,
    dial_values,
)
from sorites.study.plan import Bounds, model_entry, versions
from sorites.study.record import Record
from sorites.study.weights import read_weights
from sorites.text.prompts import Style

PROTOCOL = "reach-1"
"""The name of the defaults. Whatever changes a question, a prompt or the reader needs a new one."""
TOO_LONG = "too_long"
"""The measure that gives a length whose prompts the model's context could not hold."""

_LONGEST = 1000
_EXAMPLES, _EXAMPLES_IN_WORDS = 20_000, 2_000
_KB = "twins"


@dataclass(frozen=True)
class Protocol:
    """What decides the questions. Each depends only on this, its length and its index."""

    settings: ReachSettings
    style: Style

    @property
    def logic(self) -> str:
        return self.settings.logic or DEFAULT_LOGIC

    def dials(self, length: int | Sequence[int], **sizes: Any) -> Dials:
        return Dials(length, **given(self.settings, TwinDials), **sizes)

    def pairs(self, dials: Dials, indices: range, split: Split = "test") -> Dataset:
        seed = self.settings.seed
        pairs = Twins(dials, seed, split, self.logic).pairs(np.array(indices))
        names = extended((), len(pairs.vocabulary), self.settings.names, seed)
        return replace(pairs, vocabulary=names)

    def manifest(self, models: Sequence[ModelSpec]) -> Manifest:
        """Of a search that has not begun."""
        dials = self.dials(1)
        get_logic(self.logic).twin_constants(dials)  # refuses dials that cannot be met
        self.style.require_logic(self.logic)
        search = (Search, "train_lengths seed")
        values = given(self.settings, TwinDials, Fitting, Sampling, Wording, search)
        stored = {name: list(v) if isinstance(v, tuple) else v for name, v in values.items()}
        stored |= {"template": self.style.template} if self.style.template else {}
        stored |= {"logic": self.logic} if self.logic != DEFAULT_LOGIC else {}
        return Manifest(
            kind="reach",
            name=self.settings.name or "reach",
            settings={"protocol": PROTOCOL} | stored,
            versions=versions(),
            kbs=(KBEntry(name=_KB, key=PROTOCOL, origin="twins", dials=dial_values(dials)),),
            models=tuple(map(model_entry, models)),
            trials=(),
            runs=(),
            skips=(),
        )


class ReachSearch:
    """For one model, in a locked folder. The model is built only if there is something to ask."""

    def __init__(self, protocol: Protocol, spec: ModelSpec, folder: Folder) -> None:
        self._protocol, self._spec, self._folder = protocol, spec, folder
        settings = self._settings = protocol.settings
        self._longest = settings.longest or spec.longest_proof or _LONGEST
        self._sizes: dict[str, int | None] = {}
        self._job = self._training()
        inputs = self._job.train.key, self._job.validation.key, settings.epochs
        self._key = digest(PROTOCOL, spec.fingerprint, spec.label, settings.seed, *inputs)
        self._record = Record({})
        self._progress = Progress(f"Questions for {spec.label}", settings.budget)
        self._asked: Counter[int] = Counter()
        """Pairs, by length."""

    def run(self) -> None:
        """Resume the search, until the budget is spent or more questions would tell nothing."""
        outcome, budget, asked = Outcome(), self._settings.budget, self._asked
        self._record = replace(self._folder.run(self._key) or self._record, failure=None)
        for data in (self._job.train, self._job.validation):
            self._folder.save_set(data)
        tallies: dict[int, Tally] = {}

        def count(data: Dataset, answers: Answers) -> None:
            length = int(data.lengths[0])
            asked[length] += len(data) // 2
            tally = Answered.of(data, answers).pairs.get(length, Tally())
            tallies[length] = tallies.get(length, Tally()).plus(tally)

        with self._progress, recording_failure(outcome, KeyboardInterrupt):
            for key, answers in self._record.answers.items():
                count(self._folder.set(key), answers)
            while (left := budget // 2 - asked.total()) > 0:
                self._progress.show(2 * asked.total())
                rng = stream(self._settings.seed, "reach", len(self._record.answers))
                chosen = next_round(tallies, self._limit(tallies), budget // 2, rng)
                if chosen is None:
                    break
                length, first = chosen[0], asked[chosen[0]]
                dials = self._protocol.dials(length, **self._sizes)
                data = self._protocol.pairs(dials, range(first, first + min(chosen[1], left)))
                try:
                    count(data, self._ask(data))
                except PromptTooLongError:
                    if length <= min(tallies, default=length):
                        raise
                    self._save(figures=[*self._record.figures, Figure(TOO_LONG, length)])
        self._save(failure=outcome.failure)

    def _limit(self, tallies: dict[int, Tally]) -> int:
        """Halfway to a length that was too long, until the last that fitted is near it."""
        too_long = [int(f.value) for f in self._record.figures if f.measure == TOO_LONG]
        if not too_long:
            return self._longest
        fitting = max(length for length in tallies if length < min(too_long))
        return fitting if min(too_long) < 1.2 * fitting else (fitting + min(too_long)) // 2

    def _training(self) -> Job:
        spec, settings, protocol = self._spec, self._settings, self._protocol
        logic, lengths = get_logic(protocol.logic), settings.train_lengths
        if (spec.most_slots or logic.syntax.slots) < logic.syntax.slots:
            raise InputError(f"{spec.label} cannot take the {logic.name} logic. Leave it out.")
        is_trained = spec.trains and not spec.in_context
        largest = protocol.pairs(protocol.dials(max(self._longest, *lengths)), range(1))
        bounds = Bounds(largest.vocabulary, len(largest.kbs[0]))
        # Or a long proof would be the first that such a model sees of a name, or of a size.
        if is_trained and spec.sees_names and not spec.reads_text:
            self._sizes["constants"] = len(bounds.vocabulary)
        if not spec.any_size:
            self._sizes = {"constants": 2 * bounds.premises, "premises": bounds.premises}
        dials, shots = protocol.dials(lengths, **self._sizes), settings.shots or 0
        usual = _EXAMPLES_IN_WORDS if spec.reads_text else _EXAMPLES
        count = (settings.examples or usual) // 2 if is_trained else shots * spec.in_context
        train = protocol.pairs(dials, range(count), "train")
        validation = protocol.pairs(dials, range(count // 10 * is_trained), "validation")
        if spec.in_context:
            train = choose_shots(train, shots, stream(settings.seed, "shots"))
        return Job(
            spec,
            settings.seed,
            settings.epochs,
            settings.device,
            replace(bounds, vocabulary=max(bounds.vocabulary, train.vocabulary, key=len)),
            *cut_for(spec, train, validation, settings.seed),
            questions={},
            exceptions=None,
            version=versions()["sorites"],
            cache=self._folder.cache,
        )

    @functools.cached_property
    def _model(self) -> Any:
        path = self._folder.weights_path(self._key)
        if path.exists() and not self._folder.has_damaged_weights(self._key, self._record):
            model = self._spec.build()
            if callable(getattr(model, "restore", None)):
                model.restore(read_weights(path).arrays)
                return self._never_giving_up(model)
        figures = [figure for figure in self._record.figures if figure.measure == TOO_LONG]
        model, watcher = fitted(self._job, figures, self._show)
        weights = after_training(self._never_giving_up(model), self._job, watcher)
        self._save(weights, figures=figures, weights_digest=weights and digest(weights))
        return model

    def _show(self, share: float) -> None:
        """Only training reports a share before any question is asked."""
        asked = 2 * self._asked.total()
        self._progress.show(asked, {} if asked or self._spec.in_context else {"training": share})

    def _never_giving_up(self, model: Any) -> Any:
        """The search turns back from lengths at which replies are cut off, so it need not stop."""
        if self._spec.reads_text:
            model.stop_early = False
        return model

    def _ask(self, data: Dataset) -> Answers:
        questions = widened(data.questions(), self._job.bounds)
        answers = in_item_order(data, read_answers(self._model.predict(questions), questions))
        if isinstance(answers, list) and all(reply.status == "failed" for reply in answers):
            raise RuntimeError(f"No question of a round got a reply: {answers[0].text}")
        self._folder.save_set(data)
        self._save(answers=self._record.answers | {data.key: answers})
        return answers

    def _save(self, weights: bytes | None = None, **changes: Any) -> None:
        self._record = replace(self._record, **changes)
        self._folder.save_run(self._key, self._record, weights)
        rounds = tuple(
            ConditionEntry(test="reach", name=f"round {number}", data=key)
            for number, key in enumerate(self._record.answers, 1)
        )
        trial = TrialEntry(
            kb=_KB,
            training="many",
            seed=self._settings.seed,
            train=self._job.train.key,
            validation=self._job.validation.key,
            conditions=rounds,
        )
        # Trials and runs go one to one.
        manifest, label = self._folder.study(), self._spec.label
        trials, runs = list(manifest.trials), list(manifest.runs)
        number = next((run.trial for run in runs if run.model == label), len(runs))
        conditions = tuple(range(len(rounds)))
        trials[number : number + 1] = [trial]
        runs[number : number + 1] = [
            RunEntry(key=self._key, model=label, trial=number, conditions=conditions)
        ]
        update = {"trials": tuple(trials), "runs": tuple(runs)}
        self._folder.save_manifest(manifest.model_copy(update=update))

"""Baselines that score without reasoning. A model's score means something only above them."""

from collections import defaultdict

import numpy as np

from sorites.base.ragged import Bools, Ints
from sorites.corpus.questions import Examples, Questions
from sorites.models.interface import Context


class AlwaysInvalid:
    """Always answers "no proof"."""

    def predict(self, questions: Questions) -> list[list[int]]:
        return [[] for _ in range(len(questions))]


class Local:
    """Picks the premise that equals the hypothesis, if there is one."""

    def predict(self, questions: Questions) -> list[list[int]]:
        answers: list[list[int]] = [[] for _ in range(len(questions))]
        hypotheses = _tuples(questions.hypotheses)
        for premises, indices in questions.by_kb():
            positions = _positions(premises)
            for index in indices.tolist():
                if hypotheses[index] in positions:
                    answers[index] = [positions[hypotheses[index]]]
        return answers


class Lookup:
    """For A -> B, picks the premises seen both in a training proof from A and in one to B."""

    def __init__(self) -> None:
        self._from: dict[int, set[tuple[int, ...]]] = defaultdict(set)
        self._to: dict[int, set[tuple[int, ...]]] = defaultdict(set)

    def fit(self, train: Examples, context: Context) -> None:
        # With nothing to tune, a baseline learns from the validation examples too.
        for examples in (train, context.validation):
            for index in np.flatnonzero(examples.proofs.sizes):
                example = examples[index]
                used = _tuples(example.premises[example.proof])
                self._from[int(example.hypothesis[0])].update(used)
                self._to[int(example.hypothesis[1])].update(used)

    def predict(self, questions: Questions) -> list[list[int]]:
        answers: list[list[int]] = [[] for _ in range(len(questions))]
        for premises, indices in questions.by_kb():
            positions = _positions(premises)
            for index, (a, b, *_) in zip(
                indices, _tuples(questions.hypotheses[indices]), strict=True
            ):
                answers[index] = [
                    positions[p] for p in self._from[a] & self._to[b] if p in positions
                ]
        return answers


class Linear:
    """A logistic regression for each premise position, on the one-hot hypothesis alone."""

    def fit(self, train: Examples, context: Context) -> None:
        from sorites.models.logistic import fit_logistic

        self._constants = len(context.vocabulary)
        both = (train, context.validation)
        features = np.concatenate([self._features(examples) for examples in both])
        targets = np.concatenate([e.proofs.to_mask(context.max_premises) for e in both])
        self._weights = np.zeros((2 * self._constants + 1, context.max_premises), np.float32)
        self._weights[-1] = -1  # a position that no proof uses is never picked
        used, compact = np.unique(features, return_inverse=True)
        for position in np.flatnonzero(targets.any(axis=0)):
            self._weights[np.append(used, -1), position] = fit_logistic(
                compact.reshape(features.shape), targets[:, position].copy(), len(used)
            )

    def predict(self, questions: Questions) -> Bools:
        weights = self._weights[:, : questions.sizes.max()]
        first, second = self._features(questions).T
        return weights[first] + weights[second] + weights[-1] > 0

    def _features(self, questions: Questions) -> Ints:
        return questions.hypotheses[:, :2] + np.array([0, self._constants])


def _tuples(rows: Ints) -> list[tuple[int, ...]]:
    return list(map(tuple, rows.tolist()))


def _positions(premises: Ints) -> dict[tuple[int, ...], int]:
    return {premise: position for position, premise in enumerate(_tuples(premises))}

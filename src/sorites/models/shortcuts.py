"""Baselines that score without reasoning. A model's score means something only above them."""

from collections import defaultdict

import numpy as np

from sorites.base.ragged import Bools, Ints
from sorites.data.questions import Examples, Questions
from sorites.logic.syntax import NO_NAME
from sorites.models.interface import Context


class AlwaysInvalid:
    """Always answers "no proof"."""

    def predict(self, questions: Questions) -> list[list[int]]:
        return [[] for _ in range(len(questions))]


class Local:
    """Picks the premise that equals the hypothesis, if there is one."""

    def predict(self, questions: Questions) -> list[list[int]]:
        answers: list[list[int]] = [[] for _ in range(len(questions))]
        canonical = questions.syntax.canonical
        hypotheses = _tuples(canonical(questions.hypotheses))
        for premises, indices in questions.by_kb():
            positions = _positions(canonical(premises))
            for index in indices.tolist():
                if hypotheses[index] in positions:
                    answers[index] = [positions[hypotheses[index]]]
        return answers


class Lookup:
    """For A -> B, picks the premises seen both in a training proof from A and in one to B."""

    def __init__(self) -> None:
        self._seen: dict[int, set[tuple[int, ...]]] = defaultdict(set)

    def fit(self, train: Examples, context: Context) -> None:
        # With nothing to tune, a baseline learns from the validation examples too.
        for examples in (train, context.validation):
            ends = _ends(examples)
            for index in np.flatnonzero(examples.proofs.sizes).tolist():
                example = examples[index]
                for end in _filled(ends[index]):
                    self._seen[end].update(_tuples(example.premises[example.proof]))

    def predict(self, questions: Questions) -> list[list[int]]:
        answers: list[list[int]] = [[] for _ in range(len(questions))]
        ends = _ends(questions)
        for premises, indices in questions.by_kb():
            positions = _positions(premises)
            for index in indices.tolist():
                shared = set.intersection(*(self._seen[end] for end in _filled(ends[index])))
                answers[index] = [positions[premise] for premise in shared if premise in positions]
        return answers


class Linear:
    """A logistic regression for each premise position, on the one-hot hypothesis alone."""

    def fit(self, train: Examples, context: Context) -> None:
        from sorites.models.logistic import fit_logistic

        both = (train, context.validation)
        features = np.concatenate([_ends(examples) for examples in both])
        targets = np.concatenate([e.proofs.to_mask(context.max_premises) for e in both])
        self._known, compact = np.unique(features, return_inverse=True)
        # A last row but one for features that training never showed, and a last for the bias.
        self._weights = np.zeros((len(self._known) + 2, context.max_premises), np.float32)
        self._weights[-1] = -1  # a position that no proof uses is never picked
        for position in np.flatnonzero(targets.any(axis=0)):
            self._weights[:, position] = fit_logistic(
                compact.reshape(features.shape), targets[:, position].copy(), len(self._known) + 1
            )

    def predict(self, questions: Questions) -> Bools:
        weights = self._weights[:, : questions.sizes.max(initial=0)]
        ends = _ends(questions)
        rows = np.where(np.isin(ends, self._known), np.searchsorted(self._known, ends), -2)
        return sum(weights[slot] for slot in rows.T) + weights[-1] > 0


def _ends(questions: Questions) -> Ints:
    """A number for each slot of each hypothesis, from its constant, its role and the kind."""
    syntax, rows = questions.syntax, questions.hypotheses.astype(np.int64)
    names, roles = syntax.names(rows), np.array(syntax.roles)
    ends = (syntax.kinds_of(rows)[:, None] << 32) + (roles[-1] + 1) * names + roles
    return np.where(names == NO_NAME, NO_NAME, ends)


def _filled(ends: Ints) -> list[int]:
    return [end for end in ends.tolist() if end != NO_NAME]


def _tuples(rows: Ints) -> list[tuple[int, ...]]:
    return list(map(tuple, rows.tolist()))


def _positions(premises: Ints) -> dict[tuple[int, ...], int]:
    return {premise: position for position, premise in enumerate(_tuples(premises))}

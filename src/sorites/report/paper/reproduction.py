"""A reproduction's data and results, and how far they can be set beside the paper's."""

from collections import Counter
from functools import cached_property

import numpy as np

from sorites.analysis.tables import Row
from sorites.base.errors import counted
from sorites.data.dataset import Dataset
from sorites.report.document import Notice
from sorites.report.paper import published
from sorites.report.results import ResultSet, grouped, side
from sorites.report.wording import listed
from sorites.study.grading import Graded

EXPERIMENTS = {
    "initial": "the initial experiment",
    "longer": "unseen longer proofs",
    "shorter": "unseen shorter proofs",
    "rename": "permuted constants",
}


def _by_length(*datasets: Dataset) -> Counter[int]:
    return Counter(length for data in datasets for length in data.lengths.tolist())


class Reproduction:
    def __init__(self, graded: Graded) -> None:
        self.graded, self.manifest = graded, graded.manifest
        self.results = ResultSet(graded, "one")
        self.models = [model.label for model in self.manifest.models]
        self.planned = {c.test for trial in self.manifest.trials for c in trial.conditions}
        trial = self.manifest.trials[0]
        first = trial.conditions[0]
        train, test = graded.folder.set(trial.train), graded.folder.set(first.data)
        seen = graded.folder.set(trial.validation), train
        self.kb = train.kb_of(0)
        # `rename` asks every hypothesis, and the other experiments all that were not trained on.
        self.counts = _by_length(test) if first.test == "rename" else _by_length(*seen, test)
        splits = [t for t in self.manifest.trials if t.conditions[0].test in ("initial", "rename")]
        self.trained = _by_length(
            *(graded.folder.set(key) for t in splits[:1] for key in (t.train, t.validation))
        )
        """The initial experiment's training hypotheses by length; empty if it was left out."""

    @cached_property
    def has_published_counts(self) -> bool:
        return self.counts == dict(enumerate(published.ALL))

    @cached_property
    def is_authors_kb(self) -> bool:
        constants = len(self.kb.constants)
        degrees = tuple(
            tuple(np.bincount(np.bincount(self.kb.rows[:, end], minlength=constants)).tolist())
            for end in (0, 1)
        )
        is_given = self.manifest.kbs[0].origin == "file"
        return is_given and self.has_published_counts and degrees == published.DEGREES

    @cached_property
    def is_authors_split(self) -> bool:
        return (
            self.is_authors_kb
            and self.manifest.kbs[0].has_split
            and self.overlap("subproofs") == dict(enumerate(published.SUBPROOFS))
        )

    def overlap(self, measure: str) -> dict[int, int]:
        """A column of Table 2, for the first seed's split."""
        measures = self.results.measures("", "initial", measure)
        return {m.length: round(m.value) for m in measures if m.length is not None}

    def conditions(self, test: str) -> list[str]:
        """The training ranges, from the widest to the narrowest."""
        names = (c.name for t in self.manifest.trials for c in t.conditions if c.test == test)
        return list(dict.fromkeys(names))

    def unseen(self, model: str, test: str) -> dict[str, list[Row]]:
        """For each training range, the rows that the paper's own measure counts."""
        rows = self.results.rows(model, test)
        return grouped(side(rows, True) if test == "longer" else rows, lambda row: row.condition)

    def notices(self) -> list[Notice]:
        return [self._of_kb(), *self._of_epochs(), *self._of_parts()]

    def _of_kb(self) -> Notice:
        title = "This is not the authors' KB."
        if self.manifest.kbs[0].origin == "default":
            title = "The built-in KB stands in for the authors'."
            text = (
                "It has their size and exactly their Table 1, but other premises, so expect "
                "the same trends and not the same figures. For their data, use --original."
            )
        elif self.is_authors_split:
            title = "This is the authors' KB and split, to judge by its counts."
            text = "The figures compare directly. The seeds and the permutation are our own."
        elif self.is_authors_kb and "initial" not in self.planned:
            title = "This is the authors' KB, to judge by its counts."
            text = "The published figures compare directly."
        elif self.is_authors_kb:
            title = "This is the authors' KB with another split, to judge by its counts."
            text = "Table 3 compares directly, and Table 2 is on other test hypotheses."
        elif self.has_published_counts:
            text = "It has their Table 1 but other premises, so compare trends, not figures."
        else:
            text = (
                f"It has {len(self.kb):,} premises and proofs of up to "
                f"{counted(max(self.counts), 'step')}, where theirs has 82 and 10. Published "
                "figures are shown where a length or range has the same name, as a guide to trends."
            )
        return Notice(title, text)

    def _of_epochs(self) -> list[Notice]:
        epochs = self.manifest.settings.get("epochs")
        if all(epochs in (None, published.EPOCHS[model]) for model in self.models):
            return []
        theirs = listed(f"{published.EPOCHS[m]} for the {m.upper()}" for m in self.models)
        title = f"Training ran for {counted(int(epochs or 0), 'epoch')}."
        return [Notice(title, f"The paper has {theirs}, so these scores cannot be compared.")]

    def _of_parts(self) -> list[Notice]:
        absent = [f"the {model.upper()}" for model in published.EPOCHS if model not in self.models]
        absent += [title for test, title in EXPERIMENTS.items() if test not in self.planned]
        if not absent:
            return []
        return [Notice("This is a part of the paper.", f"It leaves out {listed(absent)}.")]

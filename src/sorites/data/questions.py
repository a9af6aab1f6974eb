"""What a model sees: questions that give nothing away, and examples with their proofs."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sorites.base.ragged import Bools, Ints, Ragged
from sorites.logic.syntax import Syntax, get_syntax


@dataclass(frozen=True, eq=False)
class Question:
    """One hypothesis about one KB. Constants are positions in the vocabulary."""

    id: str
    premises: Ints
    """A row for each: its constants, then its kind where the logic has several."""
    hypothesis: Ints
    """One such row."""


@dataclass(frozen=True, eq=False)
class Example(Question):
    proof: Ints
    """Positions in `premises`, in proof order; empty for an invalid hypothesis."""


@dataclass(frozen=True, eq=False)
class Questions:
    """Questions as arrays. Iterate over it to get them one at a time."""

    vocabulary: tuple[str, ...]
    kbs: Ragged
    """`kbs[k]` is the premises of KB number `k`."""
    kb_index: Ints
    """The KB of each question."""
    hypotheses: Ints
    id_prefix: str = "q"
    logic: str = "implication"

    def __len__(self) -> int:
        return len(self.hypotheses)

    def __getitem__(self, index: int) -> Question:
        index = range(len(self))[index]
        premises = self.kbs[self.kb_index[index]]
        return Question(f"{self.id_prefix}-{index}", premises, self.hypotheses[index])

    def __iter__(self) -> Iterator[Question]:
        return (self[index] for index in range(len(self)))

    @property
    def syntax(self) -> Syntax:
        """How a row is laid out in this logic."""
        return get_syntax(self.logic)

    @property
    def sizes(self) -> Ints:
        """The number of premises in each question's KB."""
        return self.kbs.sizes[self.kb_index]

    def by_kb(self) -> Iterator[tuple[Ints, Ints]]:
        """Each KB's premises, with the indices of the questions about it."""
        order = np.argsort(self.kb_index, kind="stable")
        used, starts = np.unique(self.kb_index[order], return_index=True)
        for kb, indices in zip(used, np.split(order, starts)[1:], strict=True):
            yield self.kbs[kb], indices


@dataclass(frozen=True, eq=False, kw_only=True)
class Examples(Questions):
    """Questions with one right answer each, to learn from."""

    proofs: Ragged
    twin_lengths: Ints | None = None
    """For twins, the length of each question's pair."""

    def __getitem__(self, index: int) -> Example:
        question = super().__getitem__(index)
        return Example(question.id, question.premises, question.hypothesis, self.proofs[index])

    def __iter__(self) -> Iterator[Example]:
        return (self[index] for index in range(len(self)))

    def targets(self) -> Bools:
        """Shape (examples, premises of the largest KB): true where the proof uses the premise."""
        return self.proofs.to_mask(int(self.kbs.sizes.max(initial=0)))

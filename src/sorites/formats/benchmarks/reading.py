"""A benchmark's file as problems for the prover, beside the labels that the file gives."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from sorites.base.errors import InputError, excerpt
from sorites.base.progress import Progress
from sorites.base.ragged import Ints, Ragged
from sorites.formats import json_text
from sorites.formats.benchmarks.importers import Context, Question, questions_of
from sorites.formats.interface import InputFile
from sorites.logic.interface import Problems, get_logic
from sorites.logic.syntax import Statement


@dataclass(frozen=True, eq=False)
class Benchmark:
    form: str
    """The name of the benchmark whose keys the file has."""
    logic: str
    vocabulary: tuple[str, ...]
    questions: list[Question]
    """Without their premises, which `problems` holds."""
    problems: Problems
    """The candidates of each question in turn."""

    @property
    def starts(self) -> Ints:
        """Where each question's candidates begin in `problems`, and where the last ones end."""
        return np.cumsum([0, *(len(question.candidates) for question in self.questions)])


def read_benchmark(path: Path, logic: str | None = None) -> Benchmark:
    """Repeated premises and those that say nothing are dropped, as from any KB."""
    file = InputFile.open(path.expanduser())
    records = list(_records(json_text.decode(file)))
    context, gathered, form = Context(file.text, logic), None, ""
    with Progress("Reading the items", len(records)) as progress:
        for done, (place, record) in enumerate(records):
            progress.show(done)
            name = str(record.get("id", place)) if isinstance(record, dict) else place
            try:
                form, questions = questions_of(record, context)
                for question in questions:
                    gathered = gathered or _Gathered(logic or question.logic)
                    gathered.add(replace(question, id=f"{name} {question.id}".strip()))
            except InputError as error:
                shown = place if name == place else f"{place} ({excerpt(name)})"
                raise InputError(f"{file.name}, {shown}: {error}") from None
    if gathered is None:
        raise file.error(None, "holds no questions. It needs at least one.")
    return gathered.benchmark(form)


def _records(document: Any) -> Iterator[tuple[str, Any]]:
    """Each with its place. PrOntoQA keeps its records under names, in groups."""
    if isinstance(document, list):
        yield from ((f"item {number}", record) for number, record in enumerate(document, 1))
    elif _is_group(document):
        for name, group in document.items():
            members = group.items() if _is_group(group) else [("", group)]
            yield from ((f"{name} {member}".strip(), record) for member, record in members)
    else:
        yield "item 1", document


def _is_group(value: Any) -> bool:
    return isinstance(value, dict) and all(isinstance(member, dict) for member in value.values())


class _Gathered:
    """The questions so far as rows over one vocabulary. Those with the same premises share a KB."""

    def __init__(self, logic: str) -> None:
        self.logic, self.syntax = get_logic(logic), get_logic(logic).syntax
        self.numbers: dict[str, int] = {}
        self.questions: list[Question] = []
        self.kbs: dict[bytes, int] = {}
        self.premises: list[Ints] = []
        self.kb_index: list[int] = []
        self.hypotheses: list[Ints] = []

    def add(self, question: Question) -> None:
        if question.logic != self.logic.name:
            raise InputError(
                f"it is in the {question.logic} logic, but the file is being read in the "
                f"{self.logic.name} logic. Keep to one logic in a file, and in --logic."
            )
        rows = self._rows(list(question.premises))
        if (kb := self.kbs.setdefault(rows.tobytes(), len(self.kbs))) == len(self.premises):
            self.premises.append(self._cleaned(rows))
        self.kb_index += [kb] * len(question.candidates)
        self.hypotheses.append(self._rows(list(question.candidates.values())))
        self.questions.append(replace(question, premises=()))

    def benchmark(self, form: str) -> Benchmark:
        kbs = Ragged.from_sizes(list(map(len, self.premises)), np.concatenate(self.premises))
        problems = Problems(kbs, np.array(self.kb_index, np.int32), np.concatenate(self.hypotheses))
        return Benchmark(form, self.logic.name, tuple(self.numbers), self.questions, problems)

    def _rows(self, statements: list[Statement]) -> Ints:
        rows = [self.syntax.row(statement, self._number) for statement in statements]
        return np.array(rows, np.int32).reshape(-1, self.syntax.width)

    def _number(self, name: str) -> int:
        if name not in self.numbers and not name.isprintable():
            raise InputError(f"the name {excerpt(name)} has a character that cannot be printed.")
        return self.numbers.setdefault(name, len(self.numbers))

    def _cleaned(self, rows: Ints) -> Ints:
        rows = rows[~self.syntax.is_trivial(rows)]
        whole = self.syntax.canonical(rows).view((np.void, rows.itemsize * self.syntax.width))
        rows = rows[np.sort(np.unique(whole, return_index=True)[1])]
        if len(rows) and self.syntax.kinds > 1:  # such premises can contradict each other
            used, compact = self.syntax.compacted(rows)
            names = list(self.numbers)
            self.logic.kb([names[constant] for constant in used], compact)
        return rows

"""A study's tasks, and their items in words: what every export is made of."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sorites.base.arrays import Ints
from sorites.base.seeds import digest, scramble, sum_by
from sorites.data.dataset import Dataset
from sorites.data.questions import Examples
from sorites.export.grader import problem_text
from sorites.logic.syntax import NO_NAME, Question
from sorites.study.folder import Folder
from sorites.study.manifest import Manifest, TrialEntry
from sorites.text.prompts import Prompt, Style, answer_text, is_refutable, prompt
from sorites.text.reading import READER_VERSION

FORMAT = 1
INDEX = "tasks.json"
TRAINING_PARTS = ("train", "validation")
PARTS = (*TRAINING_PARTS, "test")
COMPARISON = "comparison"
"""In place of a test, for questions that are asked only to compare a test's answers with."""


@dataclass(frozen=True)
class Task:
    """One training set, with the questions for a model that was trained on it alone."""

    name: str
    number: int
    trial: TrialEntry

    def sets(self, part: str = "test") -> list[str]:
        if part in TRAINING_PARTS:
            return [getattr(self.trial, part)]
        return list(dict.fromkeys(key for c in self.trial.conditions for key in c.sets))

    def id_of(self, question: "Question | WordedItem") -> str:
        return f"{self.name}-{question.id}"


def tasks_of(manifest: Manifest) -> list[Task]:
    """Named by content, so that a task keeps its name when the study grows."""
    return [
        Task(f"task-{trial.train[:8]}-{trial.seed}", number, trial)
        for number, trial in enumerate(manifest.trials)
    ]


@dataclass(frozen=True)
class WordedItem:
    id: str
    prompt: Prompt
    answer: str
    """One right reply."""
    about: dict[str, Any]
    """What the grader needs, and what scores are grouped by."""

    @property
    def completion(self) -> list[dict[str, str]]:
        return [{"role": "assistant", "content": self.answer}]

    @property
    def row(self) -> dict[str, Any]:
        """With the columns that TRL's trainers take."""
        words = {"prompt": self.prompt.messages, "completion": self.completion}
        return {"id": self.id} | words | self.about


def worded(
    examples: Examples,
    style: Style,
    shots: Examples | None = None,
    meant: Ints | None = None,
    *,
    for_training: bool = True,
) -> Iterator[WordedItem]:
    """`meant` is the hypotheses in the KB's own names, where the questions use second names.

    Training asks for a refutation, since a bare "no proof" would earn its reward with no search.
    """
    for index, example in enumerate(examples):
        refute = for_training and is_refutable(example, examples.logic)
        about = {
            "valid": bool(len(example.proof)),
            "length": int(examples.lengths[index]),
            "problem": problem_text(
                examples, index, None if meant is None else meant[index], refute
            ),
        }
        asked = prompt(examples, index, shots, style, refute)
        yield WordedItem(example.id, asked, answer_text(examples, index, style, refute), about)


class Export:
    """A study, and the subfolder that one tool's files go to."""

    def __init__(self, folder: Folder, style: Style, subfolder: str) -> None:
        self.folder, self.style, self.subfolder = folder, style, subfolder
        manifest = folder.study()
        self.tasks, self.version = tasks_of(manifest), manifest.versions["sorites"]
        self.shots: int | None = manifest.settings.get("shots")

    def items(self, task: Task, part: str = "test") -> Iterator[WordedItem]:
        """Only the prompts of the test part hold shots, and take a bare "no proof"."""
        has_shots = part == "test" and self.shots is not None
        shots = self.folder.set(task.trial.train).examples() if has_shots else None
        tested = {c.data: (c.test, c.name) for c in reversed(task.trial.conditions)}
        for key in task.sets(part):
            test, condition = tested.get(key, (COMPARISON, "")) if part == "test" else (part, "")
            data = self.folder.set(key)
            meant = data.hypotheses[data.asking_order]
            items = worded(data.examples(), self.style, shots, meant, for_training=part != "test")
            kbs = np.take(kb_names(data), data.kb_index[data.asking_order]).tolist()
            for item, kb in zip(items, kbs, strict=True):
                place = {"task": task.name, "test": test, "condition": condition, "kb": kb}
                problem = item.about.pop("problem")  # It is long, so it comes last.
                rest = {"seed": task.trial.seed, "sorites": self.version, "problem": problem}
                yield replace(item, id=task.id_of(item), about=place | item.about | rest)

    def write(self, name: str, content: str | bytes) -> None:
        self.folder.write(f"{self.subfolder}/{name}", content)

    def write_lines(self, name: str, lines: Iterable[dict[str, Any]]) -> None:
        self.write(f"{name}.jsonl", "".join(json.dumps(line) + "\n" for line in lines))

    def write_index(self, *, names_tests: bool = True) -> None:
        """A model that reads the folder itself must not learn which test a task is for."""
        tasks = [
            {"task": task.name, "seed": task.trial.seed}
            | ({"tests": task.trial.title} if names_tests else {})
            for task in self.tasks
        ]
        index = {"format": FORMAT, "sorites": self.version, "reader": READER_VERSION}
        index |= {"shots": self.shots} if names_tests else {}
        self.write(INDEX, json.dumps(index | {"tasks": tasks}, indent=1) + "\n")


def group_of(about: dict[str, Any]) -> str:
    """The name of the score that a question counts towards, such as `longer_0-5_valid`."""
    parts = (about["test"], about["condition"], "valid" if about["valid"] else "invalid")
    return "_".join(filter(None, parts))


def kb_names(data: Dataset) -> list[str]:
    """Equal for KBs that read the same. Two sets may give the same rows different words."""
    words = np.array([int(digest(name)[:16], 16) for name in data.vocabulary], np.uint64)
    rows, names = data.kbs.values, data.syntax.names(data.kbs.values)
    slots = np.where(names < 0, (NO_NAME - names).astype(np.uint64), words[np.maximum(names, 0)])
    premises = scramble(data.kbs.ranks, *slots.T, *rows[:, data.syntax.slots :].T)
    return [f"kb-{kb:016x}" for kb in sum_by(data.kbs.owners, premises, len(data.kbs)).tolist()]

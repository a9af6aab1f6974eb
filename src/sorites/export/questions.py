"""A study's questions as JSON Lines, for a model in any language."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from sorites.base.ragged import Ints
from sorites.corpus.dataset import Dataset
from sorites.study.folder import Folder
from sorites.study.manifest import Manifest, TrialEntry

FORMAT = 1
QUESTIONS = "questions"


@dataclass(frozen=True)
class Task:
    """One training set, with the questions for a model that was trained on it alone."""

    name: str
    number: int
    trial: TrialEntry

    @property
    def sets(self) -> list[str]:
        return list(dict.fromkeys(key for c in self.trial.conditions for key in c.sets))

    def ids(self, data: Dataset) -> list[str]:
        """In the order in which the questions are asked."""
        return [f"{self.name}-{question.id}" for question in data.questions()]


def tasks_of(manifest: Manifest) -> list[Task]:
    """Named by content, so that a task keeps its name when the study grows."""
    return [
        Task(f"task-{trial.train[:8]}-{trial.seed}", number, trial)
        for number, trial in enumerate(manifest.trials)
    ]


def write_questions(folder: Folder) -> list[Task]:
    manifest = folder.study()
    tasks = tasks_of(manifest)
    for task in tasks:
        kbs: dict[str, dict[str, Any]] = {}
        parts = {"train": [task.trial.train], "validation": [task.trial.validation]}
        for part, keys in (parts | {"questions": task.sets}).items():
            sets = map(folder.set, keys)
            lines = [line for data in sets for line in _lines(task, data, kbs, part in parts)]
            folder.write(f"{QUESTIONS}/{task.name}/{part}.jsonl", as_json_lines(lines))
        folder.write(f"{QUESTIONS}/{task.name}/kbs.jsonl", as_json_lines(kbs.values()))
    index = {
        "format": FORMAT,
        "sorites": manifest.versions["sorites"],
        "tasks": [{"task": task.name, "seed": task.trial.seed} for task in tasks],
    }
    folder.write(f"{QUESTIONS}/tasks.json", json.dumps(index, indent=1) + "\n")
    return tasks


def as_json_lines(lines: Iterable[dict[str, Any]]) -> str:
    return "".join(json.dumps(line) + "\n" for line in lines)


def _lines(
    task: Task, data: Dataset, kbs: dict[str, dict[str, Any]], labelled: bool
) -> Iterator[dict[str, Any]]:
    def named(row: Ints) -> list[Any]:
        first, second, *rest = row.tolist()
        return [data.vocabulary[first], data.vocabulary[second], *rest]

    kb_names = [f"kb-{kb_hash:016x}" for kb_hash in data.kb_hashes.tolist()]
    for name, rows in zip(kb_names, data.kbs, strict=True):
        if name not in kbs:
            kbs[name] = {"kb": name, "premises": [named(row) for row in rows]}
    for question_id, item in zip(task.ids(data), data.asking_order.tolist(), strict=True):
        line = {"kb": kb_names[data.kb_index[item]], "hypothesis": named(data.asked[item])}
        yield (
            line | {"proof": data.proofs[item].tolist()} if labelled else {"id": question_id} | line
        )

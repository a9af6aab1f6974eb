"""Samples for Inspect, as files."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sorites.base.errors import InputError, unknown_choice
from sorites.export.questions import FORMAT, INDEX, as_json_lines
from sorites.export.records import WordedStudy, group_of
from sorites.study.folder import Folder
from sorites.text.prompts import Style

_FOLDER = "inspect"
_MAKE = "Make one with: sorites export --out DIR --to inspect"


def write_inspect(folder: Folder, style: Style) -> Path:
    records = WordedStudy(folder, style)
    for task in records.tasks:
        samples = (
            {
                "id": record.id,
                "input": record.prompt.messages,
                "target": record.answer,
                "metadata": record.about | _groups(record.about),
            }
            for record in records.questions(task)
        )
        folder.write(f"{_FOLDER}/{task.name}.jsonl", as_json_lines(samples))
    records.write_index(_FOLDER)
    return folder.path / _FOLDER


def read_samples(path: Path, task: str | None) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The index, and the samples of one task or of all. `path` may be the study's folder."""
    path = path / _FOLDER if (path / _FOLDER).is_dir() else path
    try:
        index = json.loads((path / INDEX).read_bytes())
        if index["format"] > FORMAT:
            message = f"it has format {index['format']}. Upgrade sorites to use it."
            raise InputError.at(path, None, message)
        names = [entry["task"] for entry in index["tasks"]]
        if task is not None and task not in names:
            raise unknown_choice("task", task, names)
        chosen = names if task is None else [task]
        return index, [sample for name in chosen for sample in _lines(path / f"{name}.jsonl")]
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError.at(path, None, f"it holds no export for Inspect. {_MAKE}") from None


def _groups(about: dict[str, Any]) -> dict[str, str]:
    by_length = f"length_{about['length']}" if about["valid"] else "invalid"
    return {"by_test": group_of(about), "by_length": by_length}


def _lines(file: Path) -> Iterator[dict[str, Any]]:
    with file.open(encoding="utf-8") as lines:
        yield from map(json.loads, lines)

"""Prompts as JSON Lines: as plain text beside the questions, and as chat messages."""

from pathlib import Path

from sorites.export.questions import QUESTIONS, as_json_lines, write_questions
from sorites.export.records import TRAINING_PARTS, WordedStudy
from sorites.study.folder import Folder
from sorites.text.prompts import Style

_CHAT = "chat"


def write_jsonl(folder: Folder, style: Style) -> Path:
    write_questions(folder)
    records = WordedStudy(folder, style)
    for task in records.tasks:
        lines = ({"id": r.id, "prompt": r.prompt.text} for r in records.questions(task))
        folder.write(f"{QUESTIONS}/{task.name}/prompts.jsonl", as_json_lines(lines))
    return folder.path / QUESTIONS


def write_chat(folder: Folder, style: Style) -> Path:
    records = WordedStudy(folder, style)
    for task in records.tasks:
        for part in TRAINING_PARTS:
            # Messages alone: fine-tuning services refuse a line with any other key.
            examples = records.examples(task, part)
            lines = ({"messages": r.prompt.messages + r.completion} for r in examples)
            folder.write(f"{_CHAT}/{task.name}/{part}.jsonl", as_json_lines(lines))
        asked = ({"id": r.id, "messages": r.prompt.messages} for r in records.questions(task))
        folder.write(f"{_CHAT}/{task.name}/questions.jsonl", as_json_lines(asked))
    records.write_index(_CHAT)
    return folder.path / _CHAT

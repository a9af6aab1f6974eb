"""Testing through files: we write the questions, and grade the answers that come back."""

from collections.abc import Sequence
from pathlib import Path

from sorites.api.conducting import conduct
from sorites.api.results import publish
from sorites.export.answers import add_answers
from sorites.export.questions import QUESTIONS, write_questions
from sorites.study.backends import Place
from sorites.study.definition import Study
from sorites.study.folder import Folder
from sorites.study.grading import Graded


def export_questions(study: Study, out: Path, place: Place) -> tuple[Path, int]:
    """Run the baselines too, for the report to come. Returns where the tasks are, and how many."""
    folder = conduct(study, out, place).folder
    with folder.locked():
        return folder.path / QUESTIONS, len(write_questions(folder))


def score_answers(folder: Folder, files: Sequence[Path], label: str) -> Graded:
    folder.study()  # before the lock, which would make the folder
    with folder.locked():
        add_answers(folder, files, label)
        return publish(folder)

"""Testing through files: we write the questions, and grade the answers that come back."""

from collections.abc import Sequence
from pathlib import Path

from sorites.api.conducting import conduct
from sorites.api.results import publish
from sorites.base.errors import unknown_choice
from sorites.export.answers import add_answers
from sorites.export.registry import EXPORTS
from sorites.study.backends import Place
from sorites.study.config import Study
from sorites.study.folder import Folder
from sorites.study.grading import Graded


def export_study(study: Study, formats: Sequence[str], out: Path, place: Place) -> list[Path]:
    """Run the baselines too, for the report to come. Returns the folder of each format."""
    for name in formats or [""]:
        if name not in EXPORTS:
            raise unknown_choice("export", name, EXPORTS)
    folder = conduct(study, out, place).folder
    with folder.locked():
        return [EXPORTS[name](folder, study.settings.style) for name in formats]


def score_answers(folder: Folder, files: Sequence[Path], label: str) -> Graded:
    folder.study()  # before the lock, which would make the folder
    with folder.locked():
        add_answers(folder, files, label)
        return publish(folder)

"""The knowledge base that comes with the package, and the word that names it."""

from importlib import resources
from pathlib import Path
from typing import Any

from sorites.base.progress import note
from sorites.formats.loading import load
from sorites.logic.kb import KnowledgeBase

DEFAULT_NAME = "default"


def default_kb(**reading: Any) -> KnowledgeBase:
    """It stands in for the paper's, with the same layers and the same Table 1."""
    with resources.as_file(resources.files("sorites.logic.implication") / "default.kb") as path:
        return load(path, **reading)


def means_default(file: Path, folder: Path = Path()) -> bool:
    return str(file) == DEFAULT_NAME and not (folder / file).is_file()


def load_or_default(file: Path, folder: Path = Path(), **reading: Any) -> KnowledgeBase:
    """Load a KB that a command was given, and tell the user how it was read."""
    reading = {option: value for option, value in reading.items() if value is not None}
    if means_default(file, folder):
        return default_kb(**reading)
    kb = load(folder / file.expanduser(), **reading)
    for notice in kb.notices:
        note(notice)
    return kb

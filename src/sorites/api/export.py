"""Data for other tools: a study's files, the answers that come back, and datasets for trainers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, Literal

from sorites.api.data import Stream
from sorites.api.results import Results, publish
from sorites.api.studies import run_study
from sorites.base.errors import InputError, import_extra, unknown_choice
from sorites.data.questions import Examples
from sorites.export.files import EXPORTS, add_answers, write_export
from sorites.export.tasks import worded
from sorites.export.verl import verl_row
from sorites.settings import Teaching
from sorites.study.config import Study
from sorites.study.folder import Folder
from sorites.text.prompts import Style

_LAYOUTS = ("trl", "verl")


def export_study(study: Study) -> list[Path]:
    """Run the baselines too, for the report to come. Returns the folder of each format."""
    for name in study.exports:
        if name not in EXPORTS:
            raise unknown_choice("export", name, EXPORTS)
    if study.settings.out is None:
        raise InputError("An export needs a folder. Name one with --out.")
    folder = Folder(run_study(study).folder)
    with folder.locked():
        return [write_export(name, folder, study.style) for name in study.exports]


def score_answers(path: Path, files: Sequence[Path], label: str) -> Results:
    folder = Folder(path)
    folder.study()  # before the lock, which would make the folder
    with folder.locked():
        add_answers(folder, files, label)
        return Results(publish(folder))


def as_dataset(
    data: Stream | Examples,
    *,
    teach: Teaching = "answer",
    form: str | None = None,
    template: str | None = None,
    layout: Literal["trl", "verl"] = "trl",
) -> Any:
    """The questions in words, as a Hugging Face dataset whose prompts suit `strict_reward`.

    Where there is no proof, they ask for the set that was reached, and the reward requires it.

    Args:
        data: A `stream` gives an endless `IterableDataset`, which is the same in every process,
            since a trainer shares out the rows itself. `Examples` give a `Dataset`.
        teach: What each row's completion shows before its answer: "answer" for nothing, "steps"
            for a breadth-first search, or "search" for a depth-first one.
        form: How premises are written: "symbols", "if-then", "all-are" or "english".
        template: The text of a prompt template, in place of ours.
        layout: "trl" gives the columns `id`, `prompt`, `completion`, `valid`, `length` and
            `problem`. "verl" gives those that verl reads.
    """
    datasets = import_extra("datasets", "datasets", "as_dataset")
    if not isinstance(data, Stream | Examples):
        raise InputError(
            f"The data is a {type(data).__name__}. Pass what sorites.stream or generate returns."
        )
    if layout not in _LAYOUTS:
        raise unknown_choice("layout", str(layout), _LAYOUTS)
    style = Style(form, template, teach)
    if isinstance(data, Examples):
        style.require_logic(data.logic)
        return datasets.Dataset.from_list(list(_rows(data, style, layout)))
    whole = replace(data, rank=0, world_size=1, _for_rewards=True)
    # The first row also tries the style, before a trainer has loaded its model.
    features = datasets.Dataset.from_list([next(_rows(whole[0], style, layout))]).features
    rows = partial(_endless_rows, whole, style, layout)
    return datasets.IterableDataset.from_generator(rows, features)


def _endless_rows(stream: Stream, style: Style, layout: str) -> Iterator[dict[str, Any]]:
    for step in count():
        yield from _rows(stream[step], style, layout, (stream.start + step) * stream.size)


def _rows(data: Examples, style: Style, layout: str, first: int = 0) -> Iterator[dict[str, Any]]:
    for index, item in enumerate(worded(data, style), first):
        yield verl_row(item, index) if layout == "verl" else item.row

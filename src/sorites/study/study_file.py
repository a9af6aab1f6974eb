"""STUDY.toml. Paths in it are relative to its own folder."""

import math
import tomllib
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from sorites.base.decoding import SETTINGS_BYTES, read_text
from sorites.base.errors import InputError
from sorites.logic.interface import Recipe
from sorites.models.spec import ModelSpec, specify
from sorites.study.backends import Cluster
from sorites.study.config import Count, Settings, Strict, Study, battery
from sorites.study.data import StudyKB
from sorites.study.manifest import Training

_MOST_COMBINATIONS = 2_000

_ONE_OR_MANY = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
Entries = Annotated[list[str | dict[str, Any]], _ONE_OR_MANY]


class _File(Settings):
    name: str | None = None
    models: Entries
    base_url: str | None = None
    logic: str | None = None
    kbs: Entries = Field(default_factory=list)
    tests: Annotated[list[str], _ONE_OR_MANY] | None = None
    training: Annotated[list[Training], _ONE_OR_MANY, Field(min_length=1)] = Field(["one"])
    seeds: Count = 1
    transfer_to: Entries = Field(default_factory=list)
    dask: dict[str, Any] = Field(default_factory=dict)
    slurm: dict[str, Any] = Field(default_factory=dict)


class _Dask(Strict):
    scheduler: str | None = None
    resources: dict[str, Annotated[float, Field(gt=0)]] = Field(default_factory=dict)


class _FileKB(Strict):
    path: str
    name: str | None = None
    split: str | None = None
    format: str | None = None
    child: str | int | None = None
    parent: str | int | None = None
    reverse: bool = False
    relation: str | list[str] | None = None
    sheet: str | int | None = None
    reduce: bool = False


class _GeneratedKB(Strict):
    shape: str = "layered"
    constants: Annotated[int, Field(le=200_000)] | None = None
    premises: Annotated[int, Field(le=200_000)] | None = None
    depth: Annotated[int, Field(le=200_000)] | None = None
    seed: Annotated[int, Field(ge=0)] = 0
    name: str | None = None


def read_study(path: Path) -> tuple[Study, Cluster]:
    values = _read_toml(path)
    try:
        file = _File.checked(values)
        cluster = Cluster(slurm=file.slurm, **_Dask.checked(file.dask).model_dump())
        return _study(file, path), cluster
    except InputError as error:
        raise InputError.at(path, None, str(error)) from None


def _read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path, SETTINGS_BYTES)
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise InputError.at(path, None, "its lists nest too deeply. Two levels do.") from None
    except ValueError as error:
        message = f"it is not valid TOML: {error}. Check the quotes and brackets there."
        raise InputError.at(path, None, message) from None


def _study(file: _File, path: Path) -> Study:
    folder = path.parent
    values = file.model_dump(include=set(Settings.model_fields))
    if file.template is not None:
        values["template"] = read_text(folder / file.template, SETTINGS_BYTES)
    settings = Settings(**values)
    language = settings.language(file.base_url)
    kbs, transfer_to = (
        [kb for entry in entries for kb in _kbs(entry, file.logic, folder)]
        for entries in (file.kbs, file.transfer_to)
    )
    grounds = [
        (kb, training)
        for training in dict.fromkeys(file.training)
        for kb in kbs or [StudyKB.usual(training, file.logic)]
    ]
    models = [model for entry in file.models for model in _models(entry, language, folder)]
    name = file.name or path.stem
    return battery(name, models, grounds, file.tests, file.seeds, settings, transfer_to)


def _models(
    entry: str | dict[str, Any], language: dict[str, Any], folder: Path
) -> Iterator[ModelSpec]:
    for settings in _grid({"name": entry} if isinstance(entry, str) else entry):
        name = settings.pop("name", None)
        if not isinstance(name, str):
            raise InputError('A table in models needs a name, as in {name = "gnn", epochs = 5}.')
        yield specify(name, settings, folder=folder, language=language)


def _kbs(entry: str | dict[str, Any], logic: str | None, folder: Path) -> Iterator[StudyKB]:
    if isinstance(entry, str) or "path" in entry:
        given = _FileKB.checked({"path": entry} if isinstance(entry, str) else entry)
        reading = given.model_dump(exclude={"path", "name", "split"})
        kb = StudyKB.given(given.path, folder=folder, logic=logic, **reading)
        split = None if given.split is None else folder / given.split
        yield StudyKB(given.name or kb.name, kb.kb, kb.origin).with_split(split)
        return
    for values in _grid(entry):
        made = _GeneratedKB.checked(values)
        recipe = Recipe(**made.model_dump(exclude={"seed", "name"}))
        yield StudyKB.generated(recipe, logic, made.seed, made.name)


def _grid(table: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Every combination of the values that are given as lists."""
    axes = [value if isinstance(value, list) else [value] for value in table.values()]
    count = math.prod(map(len, axes))
    if not 1 <= count <= _MOST_COMBINATIONS:
        raise InputError(
            f"The lists of one table give {count:,} combinations. "
            f"Keep it to between 1 and {_MOST_COMBINATIONS:,}."
        )
    return (dict(zip(table, values, strict=True)) for values in product(*axes))

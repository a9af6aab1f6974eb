"""From the arguments of a call or command to a study."""

import os
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import replace
from pathlib import Path
from typing import Any, cast, get_args

import numpy as np

from sorites.base.decoding import SETTINGS_BYTES, read_text
from sorites.base.errors import InputError, excerpt, unknown_choice
from sorites.formats.default import DEFAULT_NAME
from sorites.logic.registry import DEFAULT_LOGIC
from sorites.models.naming import split_list
from sorites.models.spec import ModelSpec, specify
from sorites.models.user_code import require_no_model_file_running
from sorites.study.backends import Place
from sorites.study.config import Settings, Study, battery, chosen_tests
from sorites.study.data import StudyKB
from sorites.study.manifest import Training
from sorites.study.study_file import read_study
from sorites.suite.source import MOST_CONSTANTS_IN_FULL

PAPER_MODELS = ("mlp", "rnn")
PAPER_TESTS = ("initial", "longer", "shorter", "rename")
_MOST_PAPER_PREMISES = 400

Location = str | os.PathLike[str]
Names = str | Iterable[str]


def paper_study(
    kb: Any,
    split: Location | None,
    models: Names,
    only: Names | None,
    seeds: int,
    epochs: int | None,
) -> Study:
    names = _listed(models)
    for name in names or [""]:
        if name not in PAPER_MODELS:
            raise InputError(
                f"The paper has no model {excerpt(name)}. Choose from mlp and rnn, "
                "or use `sorites test` for any other."
            )
    tests = chosen_tests(PAPER_TESTS if only is None else _listed(only), PAPER_TESTS)
    settings = Settings.checked({"epochs": epochs})
    ground = _ground(kb, split, "one", None)
    if ground.kb.logic != DEFAULT_LOGIC:
        raise InputError(
            f"The paper is about implications, and {ground.name} is {ground.kb.logic}. "
            "Use `sorites test --models mlp,rnn` for it."
        )
    ground.require_at_most(MOST_CONSTANTS_IN_FULL, _MOST_PAPER_PREMISES, "reproduce")
    specs = [specify(name) for name in PAPER_MODELS if name in names]
    return Study("reproduce", "reproduce", specs, [(ground, "one")], tests, seeds, settings)


def battery_study(
    models: Any,
    kb: Any,
    split: Location | None,
    tests: Names | None,
    training: str,
    seeds: int,
    transfer_to: Any,
    logic: str | None = None,
    base_url: str | None = None,
    template: Location | None = None,
    **settings: Any,
) -> Study:
    require_no_model_file_running()
    if training not in get_args(Training):
        raise unknown_choice("way of training", str(training), get_args(Training))
    way = cast(Training, training)
    text = None if template is None else read_text(Path(template), SETTINGS_BYTES)
    checked = Settings.checked(settings | {"template": text})
    ground = _ground(kb, split, way, logic)
    targets = _targets(transfer_to, logic)
    specs = _models(models, checked.language(base_url))
    named = None if tests is None else _listed(tests)
    return battery("test", specs, [(ground, way)], named, seeds, checked, targets)


def file_study(
    path: Location, seeds: int | None, place: Place, scheduler: str | None
) -> tuple[Study, Place]:
    if scheduler is not None and place.on != "dask":
        raise InputError("A scheduler is named, so add --on dask.")
    study, cluster = read_study(Path(path).expanduser())
    cluster = replace(cluster, scheduler=scheduler or cluster.scheduler)
    return study if seeds is None else replace(study, seeds=seeds), replace(place, cluster=cluster)


def _targets(given: Any, logic: str | None) -> list[StudyKB]:
    if isinstance(given, Mapping):
        return [replace(StudyKB.given(kb, logic=logic), name=str(n)) for n, kb in given.items()]
    is_several = isinstance(given, list | tuple | Set | Iterator)
    listed = (sorted if isinstance(given, Set) else list)(given) if is_several else [given]
    is_pairs = any(isinstance(kb, list | tuple) and all(map(np.isscalar, kb)) for kb in listed)
    return [StudyKB.given(kb, logic=logic) for kb in ([listed] if is_pairs else listed)]


def _ground(kb: Any, split: Location | None, training: Training, logic: str | None) -> StudyKB:
    if kb is None and split is None:
        return StudyKB.usual(training, logic)
    given = StudyKB.given(DEFAULT_NAME if kb is None else kb, logic=logic)
    return given.with_split(None if split is None else Path(split))


def _models(models: Any, language: Mapping[str, Any]) -> list[ModelSpec]:
    if isinstance(models, Mapping):
        return [specify(m, label=str(label), language=language) for label, m in models.items()]
    if isinstance(models, str):
        models = split_list(models)
    listed = models if isinstance(models, list | tuple) else [models]
    return [specify(model, language=language) for model in listed]


def _listed(names: Names) -> list[str]:
    return split_list(names) if isinstance(names, str) else list(names)

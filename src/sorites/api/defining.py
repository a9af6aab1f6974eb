"""From the arguments of a call or command to a study."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, cast, get_args

from sorites.base.errors import InputError, excerpt, unknown_choice
from sorites.formats.default import DEFAULT_NAME
from sorites.models.naming import split_list
from sorites.models.spec import ModelSpec, specify
from sorites.study.definition import Settings, Study, chosen_tests, with_baselines
from sorites.study.kbs import StudyKB
from sorites.study.manifest import Training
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
    tests = chosen_tests(None if only is None else _listed(only), PAPER_TESTS)
    settings = Settings.checked({"epochs": epochs})
    ground = _ground(kb, split, "one")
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
    transfer_to: Iterable[Any],
    **settings: Any,
) -> Study:
    if training not in get_args(Training):
        raise unknown_choice("way of training", str(training), get_args(Training))
    way = cast(Training, training)
    chosen = chosen_tests(None if tests is None else _listed(tests))
    checked = Settings.checked(settings)
    grounds = [(_ground(kb, split, way), way)]
    targets = [StudyKB.given(target) for target in transfer_to]
    specs = with_baselines(_models(models))
    return Study("test", "test", specs, grounds, chosen, seeds, checked, targets)


def _ground(kb: Any, split: Location | None, training: Training) -> StudyKB:
    if kb is None and split is None:
        return StudyKB.usual(training)
    given = StudyKB.given(DEFAULT_NAME if kb is None else kb)
    return given.with_split(None if split is None else Path(split))


def _models(models: Any) -> list[ModelSpec]:
    if isinstance(models, Mapping):
        return [specify(model, label=str(label)) for label, model in models.items()]
    if isinstance(models, str):
        models = split_list(models)
    return [specify(model) for model in (models if isinstance(models, list | tuple) else [models])]


def _listed(names: Names) -> list[str]:
    return split_list(names) if isinstance(names, str) else list(names)

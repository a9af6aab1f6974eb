"""The calls that run a whole study. Each goes on from what its folder already holds."""

from collections.abc import Sequence
from typing import Any

from sorites.api.conducting import conduct
from sorites.api.defining import (
    PAPER_MODELS,
    Location,
    Names,
    battery_study,
    file_study,
    paper_study,
)
from sorites.api.results import Results
from sorites.study.backends import Place


def reproduce(
    *,
    kb: Any = None,
    split: Location | None = None,
    models: Names = PAPER_MODELS,
    only: Names | None = None,
    seeds: int = 1,
    epochs: int | None = None,
    jobs: int | None = None,
    out: Location | None = None,
) -> Results:
    """Run the paper's experiments, as `sorites reproduce` does."""
    study = paper_study(kb, split, models, only, seeds, epochs)
    return Results(conduct(study, out, Place(jobs=jobs)))


def test(
    models: Any,
    *,
    kb: Any = None,
    split: Location | None = None,
    tests: Names | None = None,
    training: str = "one",
    logic: str | None = None,
    per_length: int | None = None,
    examples: int | None = None,
    hard: bool = False,
    longer: int | Sequence[int] = (),
    shorter: int | Sequence[int] = (),
    transfer_to: Any = (),
    names: str | None = None,
    shots: int | None = None,
    form: str | None = None,
    template: Location | None = None,
    finetune: bool = False,
    base_url: str | None = None,
    seeds: int = 1,
    epochs: int | None = None,
    jobs: int | None = None,
    device: str = "auto",
    out: Location | None = None,
) -> Results:
    """Put models through the tests, beside the baselines, as `sorites test` does.

    `models` is one model, a list of them, or a dict from labels to models. A model is a name, an
    object with `fit` and `predict`, a `torch.nn.Module`, or the class of either. `kb` is a
    knowledge base, or anything that `load` reads. `transfer_to` is one such, a list of them, or a
    dict from names to them.
    """
    place = Place(jobs=jobs, device=device)
    study = battery_study(
        models,
        kb,
        split,
        tests,
        training,
        seeds,
        transfer_to,
        per_length=per_length,
        examples=examples,
        hard=hard,
        longer=longer,
        shorter=shorter,
        epochs=epochs,
        logic=logic,
        names=names,
        shots=shots,
        form=form,
        template=template,
        finetune=finetune,
        base_url=base_url,
    )
    return Results(conduct(study, out, place))


# Or pytest would collect it from every test file that imports it.
test.__test__ = False  # type: ignore[attr-defined]


def run(
    study_file: Location,
    *,
    on: str = "local",
    scheduler: str | None = None,
    seeds: int | None = None,
    jobs: int | None = None,
    device: str = "auto",
    out: Location | None = None,
) -> Results:
    """Run the grid of a study file, as `sorites run` does."""
    study, place = file_study(study_file, seeds, Place(on, jobs, device), scheduler)
    return Results(conduct(study, out, place))

"""What a study asks for: a grid of models, KBs, ways of training, tests and seeds."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from sorites.base.errors import InputError, excerpt, suggestion, unknown_choice
from sorites.models.registry import BASELINES
from sorites.models.spec import ModelSpec, specify
from sorites.study.kbs import StudyKB
from sorites.study.manifest import Training
from sorites.suite.registry import TESTS
from sorites.suite.source import Design

MOST_SEEDS = 10_000
MOST_EXAMPLES = 2_000_000
_MOST_PREMISES = 5_000
_MOST_TRANSFER_PREMISES = 100_000

Count = Annotated[int, Field(ge=1)]
S = TypeVar("S", bound="Strict")


class Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    @classmethod
    def checked(cls: type[S], values: dict[str, Any]) -> S:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
        name = str(first["loc"][0])
        if first["type"] == "extra_forbidden" and name not in cls.model_fields:
            raise InputError(
                f"There is no setting {excerpt(name)}.{suggestion(name, cls.model_fields)} "
                f"The settings are: {', '.join(cls.model_fields)}."
            )
        if first["type"] == "missing":
            raise InputError(f"The setting {name} is missing. Add it.")
        cause = first["msg"].removeprefix("Input ")
        raise InputError(f"{name} {cause}, and is {excerpt(str(first['input']))}.")


class Settings(Strict):
    """What shapes the data and the training. `suite.source.Design` explains each."""

    epochs: Count | None = None
    per_length: Count | None = None
    examples: Annotated[int, Field(ge=20, le=MOST_EXAMPLES)] | None = None
    hard: bool = False
    longer: tuple[Count, ...] = ()
    shorter: tuple[Count, ...] = ()


@dataclass(frozen=True)
class Study:
    kind: Literal["reproduce", "test"]
    name: str
    models: Sequence[ModelSpec]
    grounds: Sequence[tuple[StudyKB, Training]]
    """Each KB with each way of training on it."""
    tests: Sequence[str]
    seeds: int
    settings: Settings
    transfer_to: Sequence[StudyKB] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.seeds, int) or not 1 <= self.seeds <= MOST_SEEDS:
            raise InputError(
                f"seeds is how many to run: give 1 to {MOST_SEEDS:,}, not {self.seeds}."
            )
        _require_distinct("model", (model.label for model in self.models))
        _require_distinct("KB", (kb.name for kb in self.kbs))
        targets = ["same-size", "larger", *(kb.name for kb in self.transfer_to)]
        _require_distinct("KB to transfer to", targets)
        if self.transfer_to and "transfer" not in self.tests:
            raise InputError("A KB to transfer to is named, so add transfer to the tests.")
        for kb in self.kbs:
            kb.require_at_most(2 * _MOST_PREMISES, _MOST_PREMISES, "a study")
        for kb in self.transfer_to:
            kb.require_at_most(2 * _MOST_TRANSFER_PREMISES, _MOST_TRANSFER_PREMISES, "transfer")

    @property
    def kbs(self) -> list[StudyKB]:
        return list(dict.fromkeys(kb for kb, _ in self.grounds))

    @property
    def design(self) -> Design:
        return Design(
            **self.settings.model_dump(exclude={"epochs"}),
            transfer_to=tuple((kb.name, kb.recipe or kb.kb) for kb in self.transfer_to),
            paper=self.kind == "reproduce",
        )


def with_baselines(models: Sequence[ModelSpec]) -> list[ModelSpec]:
    own = [model for model in models if model.label not in BASELINES]
    return own + [specify(name) for name in BASELINES]


def chosen_tests(names: Iterable[str] | None, known: Iterable[str] = TESTS) -> list[str]:
    """In the usual order, which keeps the tables the same however the tests were listed."""
    choices = list(known)
    wanted = choices if names is None else list(names)
    for name in wanted:
        if name not in choices:
            raise unknown_choice("test", str(name), choices)
    if not wanted:
        raise InputError(f"No test is named. Choose from: {', '.join(choices)}.")
    return [name for name in choices if name in wanted]


def _require_distinct(kind: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(
                f"More than one {kind} is called {excerpt(name)}. List it once, or name each."
            )

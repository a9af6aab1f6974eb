"""What a study asks for: a grid of models, KBs, ways of training, tests and seeds."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from sorites.base.errors import InputError, excerpt, suggestion, unknown_choice
from sorites.data.names import Naming
from sorites.logic.interface import get_logic
from sorites.logic.syntax import get_syntax
from sorites.models.registry import BASELINES
from sorites.models.spec import ModelSpec, specify
from sorites.study.data import StudyKB
from sorites.study.manifest import Training
from sorites.suite.registry import TESTS
from sorites.suite.source import Design
from sorites.text.prompts import Style

MOST_SEEDS = 10_000
MOST_EXAMPLES = 2_000_000
_MOST_PREMISES = 5_000
# Every answer of a language model costs time or money.
_PER_LENGTH_IN_WORDS = 20
_MOST_TRANSFER_PREMISES = 100_000

Count = Annotated[int, Field(ge=1)]
Counts = Annotated[
    tuple[Count, ...],
    BeforeValidator(lambda counts: [counts] if isinstance(counts, int) else counts),
    AfterValidator(lambda counts: tuple(dict.fromkeys(counts))),
]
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
    longer: Counts = ()
    shorter: Counts = ()
    longest_of_each_type: Count | None = None
    invalid_share: Annotated[float, Field(gt=0, lt=1)] | None = None
    names: Naming | None = None
    shots: Annotated[int, Field(ge=0)] | None = None
    """Cut every training set to this many examples, to go into a prompt."""
    form: str | None = None
    template: str | None = None
    """Its text."""
    finetune: bool = False

    @property
    def style(self) -> Style:
        return Style(self.form, self.template)

    def language(self, base_url: str | None) -> dict[str, Any]:
        """The settings that every language model of the study gets."""
        return self.model_dump(include={"form", "template", "finetune"}) | {"base_url": base_url}

    def suited_to(self, models: Sequence[ModelSpec]) -> "Settings":
        """With the defaults that language models bring."""
        changes = {}
        if self.per_length is None and any(model.reads_text for model in models):
            changes["per_length"] = _PER_LENGTH_IN_WORDS
        if self.shots is None and any(model.in_context for model in models):
            changes["shots"] = 0
            for model in models:
                if model.trains and not model.in_context and model.label not in BASELINES:
                    raise InputError(
                        f"{model.label} is trained and another model is only prompted, so they "
                        "need other examples. Run two studies, and compare: sorites report A B"
                    )
        return self.model_copy(update=changes)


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
    keeps_unbalanced_sets: bool = False
    """Set only to resume a folder that version 0.1 began with `hard` and `per_length`."""

    def __post_init__(self) -> None:
        if not isinstance(self.seeds, int) or not 1 <= self.seeds <= MOST_SEEDS:
            raise InputError(
                f"seeds is how many to run: give 1 to {MOST_SEEDS:,}, not {self.seeds!r}."
            )
        _require_distinct("model", (model.label for model in self.models))
        _require_distinct("KB", (kb.name for kb in self.kbs))
        targets = ["same-size", "larger", *(kb.name for kb in self.transfer_to)]
        _require_distinct("KB to transfer to", targets)
        if self.transfer_to and "transfer" not in self.tests:
            raise InputError("A KB to transfer to is named, so add transfer to the tests.")
        if len({kb.kb.logic for kb in (*self.kbs, *self.transfer_to)}) > 1:
            raise InputError("The KBs of one study must share a logic. Run a study for each.")
        forms = get_syntax(self.kbs[0].kb.logic).forms
        if self.settings.style.form not in (None, *forms):
            raise unknown_choice("form in this logic called", str(self.settings.form), forms)
        for kb in self.kbs:
            kb.require_at_most(2 * _MOST_PREMISES, _MOST_PREMISES, "a study")
        for kb in self.transfer_to:
            kb.require_at_most(2 * _MOST_TRANSFER_PREMISES, _MOST_TRANSFER_PREMISES, "transfer")

    @property
    def kbs(self) -> list[StudyKB]:
        return list(dict.fromkeys(kb for kb, _ in self.grounds))

    @property
    def stored_settings(self) -> dict[str, Any]:
        """Those at their default are left out, so that a later setting opens an older study."""
        settings = self.settings.model_dump(mode="json", exclude_defaults=True)
        targets = {kb.name: kb.entry.key for kb in self.transfer_to}
        return {"epochs": None} | settings | ({"transfer_to": targets} if targets else {})

    @property
    def design(self) -> Design:
        return Design(
            **self.settings.model_dump(include={field.name for field in fields(Design)}),
            transfer_to=tuple((kb.name, kb.recipe or kb.kb) for kb in self.transfer_to),
            paper=self.kind == "reproduce",
            balances_invalid=bool(self.settings.hard and self.settings.per_length)
            and not self.keeps_unbalanced_sets,
        )


def battery(
    name: str,
    models: Sequence[ModelSpec],
    grounds: Sequence[tuple[StudyKB, Training]],
    tests: Iterable[str] | None,
    seeds: int,
    settings: Settings,
    transfer_to: Sequence[StudyKB],
) -> Study:
    """The models beside the baselines. With no tests named, every test that can apply."""
    settings = settings.suited_to(models)
    has_types = any(len(get_logic(kb.kb.logic).types) > 1 for kb, _ in grounds)
    usual = [
        test_name
        for test_name, test in TESTS.items()
        if (has_types or not test.needs_types)
        and (settings.shots is not None or not test.needs_words)
    ]
    baselines = {label: specify(label) for label in BASELINES}
    for model in models:
        if model.fingerprint != baselines.get(model.label, model).fingerprint:
            raise InputError(f"{model.label} is the name of a baseline. Give your model another.")
    everyone = [*(model for model in models if model.label not in baselines), *baselines.values()]
    chosen = chosen_tests(usual if tests is None else tests, TESTS)
    return Study("test", name, everyone, grounds, chosen, seeds, settings, transfer_to)


def chosen_tests(names: Iterable[str], known: Iterable[str]) -> list[str]:
    """In the usual order, which keeps the tables the same however the tests were listed."""
    choices, wanted = list(known), list(names)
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

"""A family as a dataset of reasoning-gym. Importing this module registers it as "sorites"."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from sorites.base.declaring import whole
from sorites.base.errors import InputError, import_extra
from sorites.data.questions import Examples
from sorites.export.grader import strict_reward
from sorites.export.tasks import worded
from sorites.families.family import MOST_LENGTH, Split, batch_maker, family_of
from sorites.text.prompts import MARK, REFUTATION, Style, task_and_answer

import_extra("reasoning_gym", "reasoning-gym", "The reasoning-gym dataset")

from reasoning_gym import coaching, register_dataset  # noqa: E402
from reasoning_gym.dataset import ProceduralDataset  # noqa: E402

NAME = "sorites"
# Its trainers ask for tags around the answer, and hand over only what stands between them.
_TEMPLATE = """\
{task} {{rules}} Your final answer is one line of plain text: only {answer}, with commas between. \
If there is no proof, it is {otherwise}.

Premises:
{{premises}}

Hypothesis: {{hypothesis}}"""


@dataclass
class SoritesConfig:
    """The arguments of `sorites.generate`, with the lengths as a range that includes both ends."""

    min_length: int = 1
    max_length: int = 5
    family: str | None = None
    forks: int | None = None
    distractors: int | None = None
    order: str | None = None
    conditions: int | None = None
    invalid: float = 0.5
    converses: float | None = None
    logic: str | None = None
    form: str | None = None
    split: Split = "train"
    seed: int | None = None
    size: int = 500
    arity: int | None = None
    negation: bool | None = None

    def validate(self) -> None:
        whole("size", self.size, 0, 10**10)
        Style(self.form).require_logic(self.batches(self.seed or 0)(1, 0).logic)

    def batches(self, seed: int) -> Callable[[int, int], Examples]:
        least = whole("min_length", self.min_length, 1, MOST_LENGTH)
        most = whole("max_length", self.max_length, least, MOST_LENGTH)
        names = ("forks", "distractors", "order", "conditions", "arity", "negation", "logic")
        given = {name: getattr(self, name) for name in names} | {"length": range(least, most + 1)}
        family = family_of(self.family, given)
        make = batch_maker(family, seed, self.split, self.invalid, self.converses)
        return partial(make, for_rewards=True)


class SoritesDataset(ProceduralDataset):
    """Each item is one question on a KB of its own, and depends only on the seed and its index."""

    category = "logic"

    def __init__(self, config: SoritesConfig) -> None:
        super().__init__(config, config.seed, config.size)
        self._batch = config.batches(self.seed)
        syntax = self._batch(1, 0).syntax
        task, answer = task_and_answer(syntax)
        otherwise = f'"{REFUTATION}" and then {syntax.reached}' if syntax.reached else '"no proof"'
        template = _TEMPLATE.format(task=task, answer=answer, otherwise=otherwise)
        self._style = Style(config.form, template)

    def __getitem__(self, idx: int) -> dict[str, Any]:
        config = self.config
        (item,) = worded(self._batch(1, whole("The index", idx, 0, 10**10)), self._style)
        difficulty = {"length": (config.min_length, config.max_length), "forks": config.forks}
        place = {"source_dataset": NAME, "source_index": idx, "difficulty": difficulty}
        return {
            "question": item.prompt.turns[0],
            "answer": item.answer.removeprefix(f"{MARK} "),
            "metadata": place | item.about,
        }

    def score_answer(self, answer: str | None, entry: dict[str, Any]) -> float:
        """1.0 for a correct answer with nothing else around it, and 0.0 for any other."""
        if "problem" not in entry.get("metadata", ()):
            raise InputError("The entry has no problem in its metadata. Pass the dataset's entry.")
        reply = f"{MARK} {answer.strip()}" if isinstance(answer, str) else None
        return strict_reward([reply], [entry["metadata"]["problem"]])[0]


class SoritesCurriculum(coaching.BaseCurriculum):
    def __init__(self) -> None:
        super().__init__(type(self).__name__, SoritesConfig)
        self._define_attributes(
            coaching.RangeAttributeDefinition(
                name="length",
                levels=[1, 2, 3, 5, 8, 12, 20, 30, 50],
                description="The steps in a proof",
                lower_field_name="min_length",
                upper_field_name="max_length",
            ),
            coaching.ScalarAttributeDefinition(
                name="forks",
                levels=[None, 20, 25, 30, 40, 50],
                description="The dead ends that leave a proof. At first they grow with its length",
                field_name="forks",
            ),
        )


register_dataset(NAME, SoritesDataset, SoritesConfig, SoritesCurriculum)

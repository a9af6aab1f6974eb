"""The task `sorites/proofs`. Only Inspect imports this module, through an entry point."""

import math
from collections import defaultdict
from importlib.metadata import version
from pathlib import Path
from statistics import fmean
from typing import Any

from inspect_ai import Task, task
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.model import GenerateConfig, get_model
from inspect_ai.scorer import (
    CORRECT,
    INCORRECT,
    Metric,
    SampleScore,
    Score,
    Scorer,
    Target,
    accuracy,
    grouped,
    metric,
    scorer,
    stderr,
    value_to_float,
)
from inspect_ai.solver import Generate, Solver, TaskState, solver

from sorites.base.errors import InputError
from sorites.logic.interface import Verdict

_FEWEST_CLUSTERS = 10


@task
def proofs(
    folder: str | None = None,
    task: str | None = None,
    length: int | str | list[int] | None = None,
    pairs: int | None = None,
    logic: str | None = None,
    family: str | None = None,
    form: str | None = None,
    seed: int | None = None,
) -> Task:
    """Ask fresh twins, or the questions that `sorites export --to inspect` wrote.

    Args:
        folder: The export's `--out` folder. It takes no other argument but `task`.
        task: One of its tasks, for a model that was fine-tuned for it. By default, all.
        length: The steps in a proof. By default 2, 4, 8, 16 and 32.
        pairs: The pairs of each length. By default 20.
        logic: implication, horn or datalog.
        family: The family of questions, with any dials in brackets.
        form: How premises are written, such as english.
        seed: The same seed gives the same questions.
    """
    # Inspect loads every entry point at each start, whatever it is asked to run.
    from sorites.export.files import read_samples

    names = ("length", "pairs", "logic", "family", "form", "seed")
    fresh = zip(names, (length, pairs, logic, family, form, seed), strict=True)
    given: dict[str, Any] = {name: value for name, value in fresh if value is not None}
    if folder is None and task is None:
        index, lines = _twins(**given)
        first, groups = [pair_accuracy()], [grouped(pair_accuracy(), "by_length", all=False)]
    elif folder is None or given:
        raise InputError("An export has its own questions. Give folder alone, or with task.")
    else:
        index, lines = read_samples(Path(str(folder)), task)
        first, groups = [], [grouped(accuracy(), by, all=False) for by in ("by_test", "by_length")]
    # An error from few clusters is itself unreliable, and from one it is 0.
    is_clustered = len({line["metadata"]["kb"] for line in lines}) >= _FEWEST_CLUSTERS
    return Task(
        dataset=MemoryDataset([Sample(**line) for line in lines], name="sorites"),
        solver=reply(),
        scorer=verdict(),
        metrics=[*first, accuracy(), stderr(cluster="kb" if is_clustered else None), *groups],
        config=GenerateConfig(temperature=0),
        version=index["format"],
        metadata=index,
    )


def _twins(
    length: Any = "2,4,8,16,32",
    pairs: int = 20,
    logic: str | None = None,
    family: str | None = None,
    form: str | None = None,
    seed: int = 0,
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """A pair stands together, and the lengths take turns, so that `--limit` keeps a fair sample."""
    from sorites.base.declaring import whole
    from sorites.export.tasks import FORMAT, worded
    from sorites.families.family import batch_maker, family_of
    from sorites.text.prompts import Style

    if isinstance(length, list):  # Inspect splits an argument at its commas, into text.
        length = ",".join(map(str, length))
    asked = family_of(family, {"length": length, "logic": logic})
    make, lines = batch_maker(asked, seed, "test", 0.5, 0.0), []
    for number in range(whole("pairs", pairs, 1, 10**6) * len(asked.length)):
        for item in worded(make(2, number), Style(form), for_training=False):
            about = item.about | {"kb": number, "by_length": f"length_{item.about['length']}"}
            words = {"input": item.prompt.messages, "target": item.answer}
            lines.append({"id": item.id, **words, "metadata": about})
    return {"format": FORMAT, "sorites": version("sorites"), "family": asked.label}, lines


@metric
def pair_accuracy() -> Metric:
    """The share of pairs with both answers right. A constant "no proof" gets 0."""

    def share(scores: list[SampleScore]) -> float:
        pairs, number = defaultdict(list), value_to_float()
        for each in scores:
            pairs[(each.sample_metadata or {})["kb"]].append(number(each.score.value))
        return fmean([math.prod(pair) for pair in pairs.values() if len(pair) == 2] or [math.nan])

    return share


@solver
def reply() -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        if state.model.api == "hf":
            # Inspect has no public way to read the settings in force, so its version is bounded.
            from inspect_ai.model._generate_config import active_generate_config

            if get_model().config.merge(active_generate_config()).temperature == 0:
                # This provider samples, which fails at 0. To sample the top token is the same.
                return await generate(state, temperature=1, top_k=1)
        return await generate(state)

    return solve


@scorer(metrics=[accuracy()])
def verdict() -> Scorer:
    from sorites.export.grader import grade_if_finished, grade_problem

    async def score(state: TaskState, target: Target) -> Score:
        output = state.output
        stop = output.stop_reason if output.choices and not output.error else None
        # Where the prompt alone is too long, or is filtered, the text is the server's message.
        has_written = bool(output.usage and output.usage.output_tokens)
        if stop in (None, "content_filter") or (stop == "model_length" and not has_written):
            found = Verdict.FAILED
        elif stop in ("max_tokens", "model_length"):
            found = Verdict.TRUNCATED
        elif stop == "unknown":
            found = grade_if_finished(state.metadata["problem"], output.completion)
        else:
            found = grade_problem(state.metadata["problem"], output.completion)
        if found is Verdict.FAILED:
            return Score.unscored(answer=found.value)
        return Score(value=CORRECT if found is Verdict.CORRECT else INCORRECT, answer=found.value)

    return score

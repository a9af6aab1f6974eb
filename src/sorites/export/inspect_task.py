"""The task `sorites/proofs`. Only Inspect imports this module, through an entry point."""

from pathlib import Path

from inspect_ai import Task, task
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.model import GenerateConfig
from inspect_ai.scorer import (
    CORRECT,
    INCORRECT,
    Score,
    Scorer,
    Target,
    accuracy,
    grouped,
    scorer,
    stderr,
)
from inspect_ai.solver import TaskState, generate

from sorites.logic.verdict import Verdict

_FEWEST_CLUSTERS = 10


@task
def proofs(folder: str, task: str | None = None) -> Task:
    """Ask the questions that `sorites export --to inspect` wrote.

    Args:
        folder: The export's `--out` folder.
        task: One of its tasks, for a model that was fine-tuned for it. Without it: all.
    """
    # Inspect loads every entry point at each start, whatever it is asked to run.
    from sorites.export.inspect_samples import read_samples

    index, lines = read_samples(Path(str(folder)), task)
    # An error from few clusters is itself unreliable, and from one it is 0.
    is_clustered = len({line["metadata"]["kb"] for line in lines}) >= _FEWEST_CLUSTERS
    return Task(
        dataset=MemoryDataset([Sample(**line) for line in lines], name="sorites"),
        solver=generate(),
        scorer=verdict(),
        metrics=[
            accuracy(),
            stderr(cluster="kb" if is_clustered else None),
            grouped(accuracy(), "by_test", all=False),
            grouped(accuracy(), "by_length", all=False),
        ],
        config=GenerateConfig(temperature=0),
        version=index["format"],
        metadata=index,
    )


@scorer(metrics=[accuracy()])
def verdict() -> Scorer:
    from sorites.export.grader import grade_problem

    async def score(state: TaskState, target: Target) -> Score:
        output = state.output
        if output.choices and output.stop_reason in ("max_tokens", "model_length"):
            found = Verdict.TRUNCATED
        else:
            reply = output.completion if output.choices and not output.error else None
            found = grade_problem(state.metadata["problem"], reply)
        if found is Verdict.FAILED:
            return Score.unscored(answer=found.value)
        return Score(value=CORRECT if found is Verdict.CORRECT else INCORRECT, answer=found.value)

    return score

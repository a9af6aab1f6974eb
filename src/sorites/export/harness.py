"""Tasks for lm-evaluation-harness, and the two functions that they call.

Exported folders import those two from here, so their names and arguments must stay.
"""

import json
from pathlib import Path
from typing import Any

from sorites.export.grader import LEAST_REPLY_TOKENS, grade_if_finished
from sorites.export.tasks import FORMAT, Export, group_of
from sorites.logic.interface import Verdict

_FAULTS = (Verdict.UNREADABLE.value, Verdict.TRUNCATED.value)
_HOOKS = '''\
"""What the tasks in this folder call. The folder may be moved."""

from pathlib import Path

from sorites.export import harness

process_results = harness.process_results


def load(questions, **_):
    return harness.load_questions(Path(__file__).parent / questions)
'''


def write_lm_eval(export: Export) -> None:
    # The harness's defaults, a blank line and 256 tokens, both cut reasoning short.
    usual = export.style.reply_tokens(LEAST_REPLY_TOKENS)
    for task in export.tasks:
        docs = [
            {"id": item.id, "prompt": item.prompt.text, "answer": item.answer} | item.about
            for item in export.items(task)
        ]
        most = max([usual, *(len(doc["answer"].encode()) for doc in docs)])
        generation = {"until": [], "max_gen_toks": most, "do_sample": False, "temperature": 0}
        metrics = ["acc", *_FAULTS, *sorted(set(map(group_of, docs)))]
        config = {
            "task": f"sorites-{task.name}",
            "tag": ["sorites"],
            "dataset_kwargs": {"questions": f"{task.name}.jsonl"},
            "test_split": "test",
            "num_fewshot": 0,
            "output_type": "generate_until",
            "doc_to_text": "prompt",
            "doc_to_target": "answer",
            "generation_kwargs": generation,
            "metric_list": [
                {"metric": name, "aggregation": "mean", "higher_is_better": name not in _FAULTS}
                for name in metrics
            ],
            "metadata": {"version": FORMAT, "sorites": export.version, "seed": task.trial.seed},
        }
        # JSON is YAML too.
        lines = [f"{key}: {json.dumps(value)}" for key, value in config.items()]
        lines += [
            "custom_dataset: !function sorites_hooks.load",
            "process_results: !function sorites_hooks.process_results",
        ]
        export.write_lines(task.name, docs)
        export.write(f"{task.name}.yaml", "\n".join(lines) + "\n")
    export.write("sorites_hooks.py", _HOOKS)
    export.write_index()


def load_questions(file: Path) -> Any:
    import datasets

    with file.open(encoding="utf-8") as lines:
        return datasets.DatasetDict(test=datasets.Dataset.from_list(list(map(json.loads, lines))))


def process_results(doc: dict[str, Any], results: list[str | None]) -> dict[str, float]:
    """A question without a reply counts towards no score.

    The harness does not say why a reply stopped, so its text must show that it ended.
    """
    verdict = grade_if_finished(doc["problem"], results[0])
    if verdict is Verdict.FAILED:
        return {}
    correct = float(verdict is Verdict.CORRECT)
    faults = {fault: float(verdict == fault) for fault in _FAULTS}
    return {"acc": correct, group_of(doc): correct} | faults

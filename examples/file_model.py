"""A model that knows nothing of sorites, and could be in any language.

sorites export --out study
python examples/file_model.py study/questions > answers.jsonl
sorites score study answers.jsonl
"""

import json
import sys
from pathlib import Path


def read(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


for task in sorted(Path(sys.argv[1]).glob("task-*")):
    kbs = {line["kb"]: line["premises"] for line in read(task / "kbs.jsonl")}
    most_steps = max(len(example["proof"]) for example in read(task / "train.jsonl"))
    for question in read(task / "questions.jsonl"):
        start, goal = question["hypothesis"]
        steps = list(enumerate(kbs[question["kb"]]))
        paths = {start: []}
        for _ in range(most_steps):
            paths = {b: [*paths[a], n] for n, (a, b) in steps if a in paths} | paths
        print(json.dumps({"id": question["id"], "answer": paths.get(goal, [])}))

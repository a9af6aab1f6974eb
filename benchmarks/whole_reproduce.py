"""Time a whole `sorites reproduce` beside what plain PyTorch's steps alone would take.

Run it on a quiet machine: python benchmarks/whole_reproduce.py
The folder and Numba's cache start empty, so the time holds start-up, compiling and the report.
"""

import argparse
import math
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from contenders import BATCH, MODELS, PLAIN, PLAIN_THREADS, step_seconds

from sorites.study.folder import Folder


def count_steps(folder: Folder, epochs: int | None) -> Counter[str]:
    """The steps that each of the paper's models took, over all its trainings."""
    study = folder.study()
    steps: Counter[str] = Counter()
    for run in {run.key: run for run in study.runs}.values():
        if (model := run.model.upper()) in MODELS:
            examples = len(folder.set(study.trials[run.trial].train))
            steps[model] += math.ceil(examples / BATCH) * (epochs or MODELS[model].paper_epochs)
    return steps


def plain_step_seconds() -> dict[str, float]:
    entry = PLAIN, PLAIN_THREADS
    return {model: step_seconds(model, [entry])[entry] for model in MODELS}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, help="fewer than the paper's, for a quick trial")
    epochs = parser.parse_args().epochs

    before = plain_step_seconds()
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "study")
        command = [sys.executable, "-m", "sorites", "reproduce", "--out", out]
        command += ["--epochs", str(epochs)] if epochs else []
        environment = os.environ | {"NUMBA_CACHE_DIR": str(Path(scratch, "numba"))}
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=environment)
        seconds = time.perf_counter() - start
        steps = count_steps(Folder(out), epochs)
    after = plain_step_seconds()

    print(f"{PLAIN} is timed on {PLAIN_THREADS} threads, before and after; the faster counts.\n")
    print("| | steps | a step | time |\n|---|---|---|---|")
    total = 0.0
    for model in MODELS:
        step = min(before[model], after[model])
        plain = steps[model] * step
        total += plain
        print(f"| {PLAIN}, {model} | {steps[model]:,} | {1000 * step:.1f} ms | {plain:,.0f} s |")
    print(f"| `sorites reproduce` | {steps.total():,} | | {seconds:.0f} s |")
    print(f"| ratio | | | {total / seconds:.0f}× |")


if __name__ == "__main__":
    main()

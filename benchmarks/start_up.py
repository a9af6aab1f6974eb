"""Time the small commands beside importing NumPy.

Run it on a quiet machine: python benchmarks/start_up.py
"""

import statistics
import subprocess
import sys
import time
from pathlib import Path

ROUNDS = 15
SORITES = Path(sys.executable).with_name("sorites")
ANIMALS = Path(__file__).parents[1] / "examples" / "animals.kb"
COMMANDS = {
    'python -c "import numpy"': [sys.executable, "-c", "import numpy"],
    "sorites --help": [SORITES, "--help"],
    "sorites prove": [SORITES, "prove", ANIMALS, "cat -> animal"],
}


def seconds(command: list) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    rounds = [[seconds(command) for command in COMMANDS.values()] for _ in range(ROUNDS)]
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    print(f"Medians of {ROUNDS} interleaved rounds.\n\n| command | time | ratio |\n|---|---|---|")
    for name, median in zip(COMMANDS, medians, strict=True):
        print(f"| `{name}` | {1000 * median:.0f} ms | {median / medians[0]:.1f}× |")


if __name__ == "__main__":
    main()

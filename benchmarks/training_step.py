"""Time a training step of the paper's models beside PyTorch, Keras and this machine's limits.

Run it on a quiet machine: python benchmarks/training_step.py
It needs the `torch` and `bench` extras, and a C++ compiler for `torch.compile`.
"""

import resource
import sys
from importlib.util import find_spec

import loky
from contenders import (
    COMPILED,
    KERAS,
    MODELS,
    PLAIN,
    PLAIN_THREADS,
    ROUNDS,
    TUNED,
    XLA,
    Entry,
    make_examples,
    step_seconds,
)

from sorites.models.interface import Context

Times = dict[str, dict[Entry, float]]
"""The seconds of a step, by model."""


def peak_megabytes(name: str) -> float:
    """The peak resident memory of this process, after it has fitted and predicted."""
    train = make_examples()
    model = MODELS[name](epochs=3)
    model.fit(train, Context(0, train, train.vocabulary, len(train.kbs[0])))
    model.predict(train)
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def in_fresh_process(name: str) -> float:
    with loky.ProcessPoolExecutor(1, env={"OMP_NUM_THREADS": "1"}) as process:
        return process.submit(peak_megabytes, name).result()


def print_table(*rows: list[str]) -> None:
    head, *body = rows
    print(f"\n| {' | '.join(head)} |\n{'|---' * len(head)}|")
    for row in body:
        print(f"| {' | '.join(row)} |")


def print_steps(times: Times, peers: list[str], memory: dict[str, float]) -> None:
    def best(model: str, contenders: list[str]) -> tuple[float, int]:
        return min((s, threads) for (c, threads), s in times[model].items() if c in contenders)

    def cell(seconds: float, threads: int) -> str:
        return f"{1000 * seconds:.3g} ms ({threads})"

    def ratio(model: str, seconds: float) -> str:
        return f"{seconds / times[model][TUNED, 1]:.0f}×"

    plain = PLAIN, PLAIN_THREADS
    print_table(
        ["a step (threads)", *MODELS],
        *([c, *(cell(*best(m, [c])) for m in MODELS)] for c in [TUNED, *peers]),
        ["ratio to the fastest peer", *(ratio(m, best(m, peers)[0]) for m in MODELS)],
        [f"ratio to {PLAIN} on {PLAIN_THREADS} threads"]
        + [ratio(m, times[m][plain]) for m in MODELS],
        [f"peak memory of {TUNED}", *(f"{memory[m]:.0f} MB" for m in MODELS)],
    )


def print_limits(times: Times) -> None:
    from machine_limits import costs

    rows = [["model", "work", "a step", "one core's rate", "least time", "our step over that"]]
    for model in MODELS:
        step, parts = times[model][TUNED, 1], costs(model)
        named = [
            (
                c.work,
                f"{c.amount / 1e6:.1f} M{c.unit}",
                f"{c.rate / 1e9:.0f} G{c.unit}/s",
                c.seconds,
            )
            for c in parts
        ]
        named.append(("one after another", "", "", sum(cost.seconds for cost in parts)))
        rows += [
            [model, *words, f"{1000 * seconds:.3f} ms", f"{step / seconds:.1f}×"]
            for *words, seconds in named
        ]
    print_table(*rows)


def main() -> None:
    if not find_spec("torch"):
        sys.exit('This benchmark needs PyTorch: pip install ".[torch,bench]"')
    peers = [PLAIN, COMPILED]
    if find_spec("keras") and find_spec("tensorflow"):
        peers += [KERAS, XLA]
    else:
        print('Keras or TensorFlow is missing, so Keras is left out: pip install ".[bench]"')
    cores = loky.cpu_count()
    threads = sorted({1, PLAIN_THREADS, max(cores // 2, 1), cores})
    print(f"Medians of {ROUNDS} interleaved rounds on {cores} cores, best of {threads} threads.")

    entries = [(TUNED, 1), *((peer, count) for peer in peers for count in threads)]
    times = {model: step_seconds(model, entries) for model in MODELS}
    # After the kernels are in Numba's cache, and while this process is small: a child inherits
    # its parent's peak.
    memory = {model: in_fresh_process(model) for model in MODELS}
    print_steps(times, peers, memory)
    print_limits(times)


if __name__ == "__main__":
    main()

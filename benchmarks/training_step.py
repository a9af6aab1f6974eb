"""Time a training step of the paper's models: tuned on 1 core, plain PyTorch on 2 threads.

Run it on a quiet machine: python benchmarks/training_step.py
"""

import multiprocessing
import os
import resource
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, pairwise, permutations

import networkx as nx
import numpy as np

from sorites.base.ragged import Ragged
from sorites.base.seeds import stream
from sorites.corpus.questions import Examples
from sorites.models.interface import Context
from sorites.models.paper.encoding import encode
from sorites.models.paper.mlp import MLP
from sorites.models.paper.rnn import RNN

CONSTANTS, PREMISES, BATCH = 70, 82, 20
EXAMPLES = 3260  # the paper's training set, less the tenth that it holds out
TORCH_THREADS = 2
ROUNDS = 11
TORCH_STEPS = {"MLP": 3, "RNN": 10}  # in a round; the tuned trainers do an epoch
MODELS: dict[str, type[MLP] | type[RNN]] = {"MLP": MLP, "RNN": RNN}


def make_examples() -> Examples:
    """Labelled hypotheses about a random KB of the paper's size."""
    random = stream(0, "benchmark")
    premises = random.choice(np.transpose(np.triu_indices(CONSTANTS, 1)), PREMISES, replace=False)
    hypotheses = random.choice(list(permutations(range(CONSTANTS), 2)), EXAMPLES, replace=False)
    position = {(a, b): index for index, (a, b) in enumerate(premises.tolist())}
    paths = dict(nx.all_pairs_shortest_path(nx.DiGraph(list(position))))
    proofs = Ragged.of(
        [position[edge] for edge in pairwise(paths.get(a, {}).get(b, []))]
        for a, b in hypotheses.tolist()
    )
    names = tuple(f"X{number + 1}" for number in range(CONSTANTS))
    kb_index = np.zeros(EXAMPLES, dtype=np.int64)
    return Examples(names, Ragged.of([premises]), kb_index, hypotheses, proofs=proofs)


def tuned_round(name: str, train: Examples) -> Callable[[], float]:
    """A function that trains for a while, and returns the seconds that a step took."""
    model = MODELS[name]()
    trainer = model.tuned_trainer(model.initial_weights(train.kbs[0], CONSTANTS, seed=0), train)
    shuffling = stream(0, "batches")

    def run() -> float:
        start = time.perf_counter()
        trainer.run_epoch(shuffling.permutation(EXAMPLES))
        return (time.perf_counter() - start) / (EXAMPLES / BATCH)

    return run


def torch_round(name: str, train: Examples) -> Callable[[], float]:
    """The same for plain PyTorch, whose batches are encoded before the clock starts."""
    import torch
    from torch import nn

    torch.set_num_threads(TORCH_THREADS)
    hidden = MODELS[name]().hidden
    body: nn.Module
    if name == "MLP":
        inputs = (PREMISES + 1) * 2 * CONSTANTS
        body = nn.Sequential(nn.Flatten(), nn.Linear(inputs, hidden), nn.Tanh())
    else:
        body = nn.RNN(2 * CONSTANTS, hidden, num_layers=2, batch_first=True)
    readout = nn.Linear(hidden, PREMISES)
    optimiser = torch.optim.Adamax([*body.parameters(), *readout.parameters()], lr=0.001)
    targets = torch.tensor(train.targets(), dtype=torch.float32)
    indices = cycle(np.arange(EXAMPLES).reshape(-1, BATCH))

    def run() -> float:
        chosen = [next(indices) for _ in range(TORCH_STEPS[name])]
        batches = [(torch.tensor(encode(train, i, CONSTANTS)), targets[i]) for i in chosen]
        start = time.perf_counter()
        for bits, labels in batches:
            features = body(bits) if name == "MLP" else body(bits)[0][:, -1]
            optimiser.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(readout(features), labels).backward()
            optimiser.step()
        return (time.perf_counter() - start) / len(batches)

    return run


def peak_megabytes(name: str) -> float:
    """The peak resident memory of this process, after it has fitted and predicted."""
    train = make_examples()
    model = MODELS[name](epochs=3)
    model.fit(train, Context(0, train, train.vocabulary, PREMISES))
    model.predict(train)
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def main() -> None:
    # First, since a child inherits its parent's peak, and PyTorch will make that large.
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        memory = dict(zip(MODELS, pool.map(peak_megabytes, MODELS), strict=True))

    train = make_examples()
    print(f"Medians of {ROUNDS} interleaved rounds, on a machine with {os.cpu_count()} cores.\n")
    print(f"| model | tuned, 1 core | PyTorch, {TORCH_THREADS} threads | ratio | tuned, memory |")
    print("|---|---|---|---|---|")
    for name in MODELS:
        contenders = [tuned_round(name, train), torch_round(name, train)]
        _warm_up, *rounds = ([run() for run in contenders] for _ in range(ROUNDS + 1))
        tuned, plain = (1000 * statistics.median(times) for times in zip(*rounds, strict=True))
        print(
            f"| {name} | {tuned:.2f} ms | {plain:.1f} ms | {plain / tuned:.0f}× "
            f"| {memory[name]:.0f} MB |"
        )


if __name__ == "__main__":
    main()

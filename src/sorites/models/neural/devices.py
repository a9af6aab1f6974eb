"""Where a model runs, and the random state that goes with that place."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from sorites.base.errors import InputError, excerpt, suggestion

CPU = torch.device("cpu")


def choose_device(name: str) -> torch.device:
    """`auto` is CUDA, else MPS, else the CPU."""
    gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
    available = [
        *(["cuda"] if gpus else []),
        *(f"cuda:{index}" for index in range(gpus)),
        *(["mps"] if torch.backends.mps.is_available() else []),
        "cpu",
    ]
    if name == "auto":
        return torch.device(available[0])
    if name not in available:
        raise InputError(
            f"PyTorch {torch.__version__} finds no device {excerpt(name)} on this machine."
            f"{suggestion(name, ['auto', *available])} Choose from: auto, {', '.join(available)}."
        )
    return torch.device(name)


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed the CPU and this device, and put both back as they were afterwards."""
    accelerators = [] if device.type == "cpu" else [device]
    with torch.random.fork_rng(accelerators, device_type=device.type):
        # torch.manual_seed would also seed the GPUs whose state is not put back.
        torch.default_generator.manual_seed(seed)
        if device.type == "cuda":
            with torch.cuda.device(device):
                torch.cuda.manual_seed(seed)
        elif device.type == "mps":
            torch.mps.manual_seed(seed)
        yield

"""The training loop."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from sorites.base.errors import InputError
from sorites.base.ragged import Ints
from sorites.base.seeds import stream
from sorites.data.questions import Examples
from sorites.models.interface import Context
from sorites.models.neural.devices import seeded
from sorites.models.neural.network import Network
from sorites.models.neural.schedule import Schedule

_WARM_UP_SHARE = 0.05
_COOL_DOWN_SHARE = 0.4


def torch_seed(seed: int, purpose: str, index: int = 0) -> int:
    return int(stream(seed, purpose, index).integers(2**63))


def train_network(
    network: Network,
    train: Examples,
    schedule: Schedule,
    learning_rate: float,
    context: Context,
    device: torch.device,
) -> None:
    parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimiser = torch.optim.Adam(parameters, betas=(0.9, 0.98), fused=device.type != "mps")
    for epoch in range(schedule.epochs):
        batches = schedule.batches(context.seed, epoch)
        # Summed on the device, so that a GPU is not waited for at every step.
        total = torch.zeros((), device=device)
        network.train()
        with seeded(torch_seed(context.seed, "dropout", epoch), device):
            for step, which in enumerate(batches):
                progress = (epoch + (step + 0.5) / len(batches)) / schedule.epochs
                optimiser.param_groups[0]["lr"] = learning_rate * _rate_factor(progress)
                loss = _loss(network, train, which, device)
                optimiser.zero_grad()
                loss.backward()
                torch.nn.utils.clip_grad_norm_(parameters, 1.0, foreach=device.type != "mps")
                optimiser.step()
                total += loss.detach() * len(which)
        mean_loss = float(total) / sum(map(len, batches))
        if not math.isfinite(mean_loss):
            raise InputError(
                f"The loss of {network.module_name} became {mean_loss} in epoch {epoch + 1}. "
                f"Lower learning_rate from {learning_rate}, or look in forward for a division by "
                f"0, a log of 0, or a softmax with everything masked."
            )
        context.checkpoint(epoch + 1, schedule.epochs, mean_loss)


def _rate_factor(progress: float) -> float:
    return min(progress / _WARM_UP_SHARE, 1.0, (1 - progress) / _COOL_DOWN_SHARE)


def _loss(network: Network, train: Examples, which: Ints, device: torch.device) -> Tensor:
    """Binary cross-entropy, summed over each example's premises and averaged over examples."""
    batch = network.batch(train, which, device)
    used = train.proofs.take(which).to_mask(batch.mask.shape[1])
    logits = torch.where(batch.mask, network(batch), 0)
    targets = torch.from_numpy(used).to(device, logits.dtype)
    losses = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    return (losses * batch.mask).sum() / len(which)

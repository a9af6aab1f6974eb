"""Fine-tuning on prompts with their answers. Only the answers' tokens have a loss."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from sorites.base.arrays import Ints
from sorites.base.errors import InputError
from sorites.base.seeds import rng_for
from sorites.models.interface import Context
from sorites.models.language.pretrained import Pretrained, TokenPair, tree_groups
from sorites.models.language.scoring import answer_tree, logits_in_padded_rows
from sorites.models.learner import end_epoch
from sorites.models.neural.training import (
    COOL_DOWN_SHARE,
    LONGEST_GRADIENT,
    WARM_UP_SHARE,
    seeded,
    torch_seed,
)

# Bounds the activations that wait for a backward pass, where examples cannot share a prefix.
_MOST_PADDED_TOKENS = 2048


def finetune(
    model: Pretrained, pairs: list[TokenPair], kbs: Ints, context: Context, settings: dict[str, Any]
) -> None:
    if not pairs:
        raise InputError("There is nothing to fine-tune on. Drop finetune=true for zero-shot.")
    longest_prompt, longest_answer = (max(map(len, part)) for part in zip(*pairs, strict=True))
    model.require_room(longest_prompt, longest_answer)
    in_trees = model.reads_trees(longest_prompt + longest_answer)
    epochs, weights = settings["epochs"] or context.epochs or 1, unfreeze(model, settings["only"])
    optimiser = torch.optim.AdamW(weights, betas=(0.9, 0.95), weight_decay=0, fused=True)

    def run_epoch(epoch: int) -> float:
        model.network.train()
        batches = _batches(kbs, settings["batch_size"], rng_for(context.seed, "batches", epoch))
        steps, losses = epochs * len(batches), []
        for step, batch in enumerate(batches, epoch * len(batches)):
            losses.append(accumulate(model, [pairs[index] for index in batch], in_trees))
            if not math.isfinite(losses[-1]):
                break
            ramps = (step + 1) / (WARM_UP_SHARE * steps), (steps - step) / (COOL_DOWN_SHARE * steps)
            optimiser.param_groups[0]["lr"] = settings["learning_rate"] * min(1, *ramps)
            torch.nn.utils.clip_grad_norm_(weights, LONGEST_GRADIENT)
            optimiser.step()
            optimiser.zero_grad()
            context.progress(step + 1, steps)
        model.network.eval()
        return float(np.mean(losses))

    with seeded(torch_seed(context.seed, "dropout"), model.network.device):
        for epoch in range(epochs):
            end_epoch(epoch, epochs, run_epoch(epoch), context)


def unfreeze(model: Pretrained, only: str | None) -> list[torch.nn.Parameter]:
    """The weights to train: those whose names hold `only`, but for the embeddings."""
    network = model.network
    for name, weight in network.named_parameters():
        weight.requires_grad_((only or "") in name)
    # A few names say nothing of the other words, and the tables are much of a small model.
    network.get_input_embeddings().requires_grad_(False)
    network.get_output_embeddings().requires_grad_(False)
    weights = [weight for weight in network.parameters() if weight.requires_grad]
    if not weights:
        names = [name for name, _ in network.named_parameters()]
        raise InputError(
            f"only={only} leaves no weight of {model.name} to train. "
            f"Their names look like {', '.join(names[1:4])}."
        )
    if model.autocasts:  # it would convert each frozen matrix again at every step
        for layer in network.modules():
            is_frozen = not any(weight.requires_grad for weight in layer.parameters())
            is_tied = layer is network.get_output_embeddings()
            if isinstance(layer, torch.nn.Linear) and is_frozen and not is_tied:
                layer.bfloat16()
    return weights


def accumulate(model: Pretrained, batch: Sequence[TokenPair], in_trees: bool) -> float:
    """Add the gradient of the batch's mean loss for an answer token, and return that loss."""
    sequences = [prompt + answer for prompt, answer in batch]
    if in_trees:
        parts, read = list(tree_groups(sequences, len(batch))), _logits_in_tree
    else:
        longest = max(map(len, sequences))
        size = max(_MOST_PADDED_TOKENS // longest, 1) if longest <= model.rope_switch else 1
        parts = [list(range(len(batch)))[n : n + size] for n in range(0, len(batch), size)]
        read = logits_in_padded_rows
    answer_tokens = sum(len(answer) for _, answer in batch)
    total = 0.0
    for part in parts:
        pairs = [batch[index] for index in part]
        logits = read(model, pairs)
        targets = torch.tensor([token for _, answer in pairs for token in answer])
        loss = cross_entropy(logits.float(), targets.to(logits.device), reduction="sum")
        (loss / answer_tokens).backward()
        total += loss.item()
    return total / answer_tokens


def _logits_in_tree(model: Pretrained, pairs: Sequence[TokenPair]) -> torch.Tensor:
    tree, places = answer_tree(pairs)
    return model.read(tree, range(len(tree)), places)


def _batches(kbs: Ints, size: int, rng: np.random.Generator) -> list[Ints]:
    """Questions about one KB stay together, so that a batch reads that KB once."""
    order = rng.permutation(len(kbs))
    order = order[np.argsort(rng.permutation(kbs.max() + 1)[kbs[order]], kind="stable")]
    return [order[start : start + size] for start in rng.permutation(range(0, len(order), size))]

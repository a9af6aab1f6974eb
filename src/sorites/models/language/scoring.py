"""What a network makes of given endings: their log-probabilities, and its states after them."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice
from typing import Any

import torch
import transformers

from sorites.base.arrays import Floats
from sorites.base.errors import InputError
from sorites.models.language.generation import keep_start, next_logits, padded
from sorites.models.language.pretrained import (
    ChatFormat,
    PrefixTree,
    Pretrained,
    TokenPair,
    Tokens,
    common_start,
)
from sorites.models.language.silence import weighed
from sorites.text.reply import Reply
from sorites.text.silent import Choice


def weigh(
    model: Pretrained, chat: ChatFormat, choices: Sequence[Choice], batch_size: int
) -> Iterator[tuple[int, Reply]]:
    """Each choice's position with its reply. Choices with one prompt are read together."""
    pairs = [chat.continuations(choice) for choice in choices]
    for prompt, ending in (pair for own in pairs for pair in own):
        model.require_room(len(prompt), len(ending))
    reader = _Reader(model)
    order = sorted(range(len(choices)), key=choices.__getitem__)
    for _, alike in groupby(order, lambda position: choices[position].prompt):
        while batch := list(islice(alike, batch_size)):
            start = time.perf_counter()
            found = iter(reader.token_logprobs([pair for n in batch for pair in pairs[n]]))
            seconds = (time.perf_counter() - start) / len(batch)
            for n in batch:
                lead = chat.lead_tokens(choices[n])
                sums = [float(next(found)[lead:].sum()) for _ in pairs[n]]
                reply = weighed(choices[n], sums, len(pairs[n][0][0]))
                yield n, replace(reply, seconds=round(seconds, 4))


class _Reader:
    """Keeps the keys and values of the last tree, for whatever the next one starts with."""

    def __init__(self, model: Pretrained) -> None:
        self._model, self._cache = model, transformers.DynamicCache()
        self._previous: Tokens = []

    @torch.no_grad()
    def token_logprobs(self, pairs: Sequence[TokenPair]) -> Sequence[torch.Tensor]:
        model, longest = self._model, max(len(prompt) + len(ending) for prompt, ending in pairs)
        if model.reads_trees(longest):
            tree, places = answer_tree(pairs)
            first = [tree.tokens[place] for place in tree.paths[0]]
            keep_start(self._cache, min(common_start(self._previous, first), *places))
            self._previous = first
            logits = torch.stack(next_logits(model, tree, self._cache, places))
        elif longest <= model.rope_switch:
            logits = logits_in_padded_rows(model, pairs)
        else:
            logits = torch.cat([logits_in_padded_rows(model, [pair]) for pair in pairs])
        targets = [token for _, ending in pairs for token in ending]
        found = logits.float().log_softmax(-1)[range(len(targets)), targets].cpu()
        if found.isnan().any():
            raise InputError(f"{model.name} computes NaN. Check its weights, or set dtype=float32.")
        return found.split([len(ending) for _, ending in pairs])


@torch.no_grad()
def states_after(model: Pretrained, pairs: Sequence[TokenPair]) -> Floats:
    """Shape (pairs, layers, units), at each pair's last token. Layer 0 is the embeddings."""
    network, longest = model.network, max(pairs, key=lambda pair: sum(map(len, pair)))
    model.require_room(len(longest[0]), len(longest[1]) + model.is_seq2seq)

    def read(inputs: dict[str, Any], places: list[int]) -> torch.Tensor:
        with model.precision():
            made = network(**inputs | model.last_logits(1), output_hidden_states=True)
        layers = made.decoder_hidden_states if model.is_seq2seq else made.hidden_states
        return torch.stack([layer[0, places].float().cpu() for layer in layers], dim=1)

    def alone(prompt: Tokens, ending: Tokens) -> dict[str, Any]:
        if not model.is_seq2seq:
            return padded([prompt + ending], model, "right")
        said = [network.generation_config.decoder_start_token_id, *ending]
        decoder = {"decoder_input_ids": torch.tensor([said], device=network.device)}
        return padded([prompt], model, "right") | decoder

    if not model.reads_trees(sum(map(len, longest))):
        return torch.cat([read(alone(*pair), [-1]) for pair in pairs]).numpy()
    tree = PrefixTree([prompt + ending for prompt, ending in pairs])
    inputs = tree.inputs(range(len(tree)), network.dtype, network.device)
    return read(inputs, [path[-1] for path in tree.paths]).numpy()


def answer_tree(pairs: Sequence[TokenPair]) -> tuple[PrefixTree, list[int]]:
    """The pairs as a tree, and the places whose logits predict the answers' tokens."""
    tree = PrefixTree([prompt + answer[:-1] for prompt, answer in pairs])
    paths = zip(tree.paths, pairs, strict=True)
    return tree, [place for path, (_, answer) in paths for place in path[-len(answer) :]]


def logits_in_padded_rows(model: Pretrained, pairs: Sequence[TokenPair]) -> torch.Tensor:
    """Those that predict the answers' tokens. An encoder reads equal prompts once."""
    inputs: dict[str, Any]
    with model.precision():
        if model.is_seq2seq:
            prompts = list(dict.fromkeys(tuple(prompt) for prompt, _ in pairs))
            own = [prompts.index(tuple(prompt)) for prompt, _ in pairs]
            asked = padded(list(map(list, prompts)), model, "right")
            encoded = model.network.get_encoder()(**asked)
            encoded.last_hidden_state = encoded.last_hidden_state[own]
            inputs = {"encoder_outputs": encoded, "attention_mask": asked["attention_mask"][own]}
            inputs["labels"] = padded([a for _, a in pairs], model, "right")["input_ids"]
            starts = [0] * len(pairs)
        else:
            inputs = padded([prompt + answer[:-1] for prompt, answer in pairs], model, "right")
            # Counted from the end, since some networks give logits for every place all the same.
            starts = [len(prompt) - 1 - inputs["input_ids"].shape[1] for prompt, _ in pairs]
            inputs = {**inputs, **model.last_logits(-min(starts))}
        logits = model.network(**inputs, use_cache=False).logits
    rows = zip(logits, starts, pairs, strict=True)
    return torch.cat([row[start:][: len(answer)] for row, start, (_, answer) in rows])

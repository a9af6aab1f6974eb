"""Greedy replies to many prompts, reading only once whatever they start with."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
import transformers

from sorites.models.language.prefix_tree import Tokens, Tree, common_start, groups
from sorites.models.language.pretrained import Pretrained
from sorites.text.reply import Reply

# A prompt is read in pieces, since the mask of each has a row as long as the whole.
_PIECE = 512


@dataclass(frozen=True)
class Limits:
    max_tokens: int
    one_paragraph: bool = False


def generate(
    model: Pretrained, prompts: Sequence[Tokens], limits: Limits, batch_size: int
) -> Iterator[tuple[int, Reply]]:
    """Each prompt's position with its reply, as they finish."""
    in_trees = model.reads_trees(max(map(len, prompts)) + limits.max_tokens)
    return (_in_trees if in_trees else _in_padded_rows)(model, prompts, limits, batch_size)


def _reply(model: Pretrained, tokens: Tokens, limits: Limits) -> Reply:
    """Complete if the tokens hold its end."""
    end = next((n for n, token in enumerate(tokens) if token in model.ends), None)
    text = model.text(tokens[:end]).lstrip()
    if limits.one_paragraph and "\n\n" in text:
        return Reply(text.partition("\n\n")[0])
    return Reply(text, "truncated" if end is None else "complete")


def _in_trees(
    model: Pretrained, prompts: Sequence[Tokens], limits: Limits, batch_size: int
) -> Iterator[tuple[int, Reply]]:
    """A batch is one tree, so its questions share one copy of the prefix's keys and values."""
    cache = transformers.DynamicCache()
    previous: Tokens = []
    for group in groups(prompts, batch_size):
        tree = Tree([prompts[position] for position in group])
        # The last batch's row starts with its first prompt, which is good as far as it agrees.
        first = prompts[group[0]]
        reused = common_start(previous, first[:-1])
        if surplus := cache.get_seq_length() - reused:
            cache.crop(-surplus)
        previous = first

        unfinished: dict[int, Tokens] = {number: [] for number in range(len(group))}
        while unfinished:
            following = _next_tokens(model, tree, cache, [tree.paths[n][-1] for n in unfinished])
            for (number, tokens), token in zip(list(unfinished.items()), following, strict=True):
                tokens.append(token)
                reply = _reply(model, tokens, limits)
                if reply.status == "complete" or len(tokens) == limits.max_tokens:
                    del unfinished[number]
                    yield group[number], reply
                else:
                    tree.append(number, token)


@torch.no_grad()
def _next_tokens(model: Pretrained, tree: Tree, cache: Any, places: list[int]) -> Tokens:
    """Read what the cache lacks of the tree, and give the likeliest token after each place."""
    following: dict[int, int] = {}
    for start in range(cache.get_seq_length(), len(tree), _PIECE):
        part = range(start, min(start + _PIECE, len(tree)))
        wanted = [place for place in places if place in part] or [start]
        tokens = model.read(tree, part, wanted, cache).argmax(-1).tolist()
        following.update(zip(wanted, tokens, strict=True))
    return [following[place] for place in places]


def _in_padded_rows(
    model: Pretrained, prompts: Sequence[Tokens], limits: Limits, batch_size: int
) -> Iterator[tuple[int, Reply]]:
    """For encoders, which see the question while they read the KB, and whatever takes no tree."""
    order = sorted(range(len(prompts)), key=lambda position: len(prompts[position]))
    for start in range(0, len(order), batch_size):
        batch = order[start : start + batch_size]
        replies = _generate_batch(model, [prompts[position] for position in batch], limits)
        yield from zip(batch, replies, strict=True)


def _generate_batch(model: Pretrained, prompts: Sequence[Tokens], limits: Limits) -> list[Reply]:
    inputs = padded(prompts, model, on_left=not model.is_seq2seq)
    given = 1 if model.is_seq2seq else inputs["input_ids"].shape[1]

    def replies(rows: torch.Tensor) -> list[Reply]:
        return [_reply(model, tokens, limits) for tokens in rows[:, given:].tolist()]

    def have_ended(rows: torch.Tensor, scores: object) -> torch.Tensor:
        return torch.tensor([r.status == "complete" for r in replies(rows)], device=rows.device)

    with model.precision():
        rows = model.network.generate(
            **inputs,
            max_new_tokens=limits.max_tokens,
            eos_token_id=model.ends,
            pad_token_id=model.ends[0],
            stopping_criteria=transformers.StoppingCriteriaList([have_ended]),
            # A model's own defaults may sample, or punish the repetition that a proof needs.
            do_sample=False,
            num_beams=1,
            repetition_penalty=1.0,
            no_repeat_ngram_size=0,
            encoder_no_repeat_ngram_size=0,
            bad_words_ids=None,
            suppress_tokens=None,
            min_length=0,
            min_new_tokens=None,
            forced_eos_token_id=None,
        )
    return replies(rows)


def padded(rows: Sequence[Tokens], model: Pretrained, on_left: bool) -> dict[str, torch.Tensor]:
    tokens = torch.full((len(rows), max(map(len, rows))), model.ends[0])
    mask = torch.zeros_like(tokens)
    for number, row in enumerate(rows):
        part = slice(-len(row), None) if on_left else slice(len(row))
        tokens[number, part], mask[number, part] = torch.tensor(row), 1
    device = model.network.device
    return {"input_ids": tokens.to(device), "attention_mask": mask.to(device)}

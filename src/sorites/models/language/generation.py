"""Replies to many prompts, reading only once whatever they start with."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice
from typing import Any

import torch
import transformers
from torch.nn.utils.rnn import pad_sequence

from sorites.base.seeds import digest, rng_for
from sorites.models.language.pretrained import (
    ChatFormat,
    PrefixTree,
    Pretrained,
    Tokens,
    common_start,
    tree_groups,
)
from sorites.text.reply import THINKING_TAGS, Reply

# A prompt is read in pieces, since the mask of each has a row as long as the whole.
_PIECE = 512


@dataclass(frozen=True)
class Decoding:
    model: Pretrained
    chat: ChatFormat
    max_tokens: int
    temperature: float
    sample: int
    thinking: int | None = None
    """After this many tokens, thinking that is still open is closed."""


class _PendingReply:
    """A reply while it is being written."""

    def __init__(self, position: int, prompt: Tokens, decoding: Decoding) -> None:
        self.position, self.prompt = position, prompt
        self.tokens: Tokens = []
        self.seconds = 0.0
        """Its share of the time of its batch."""
        self.is_finished = False
        self._model, self._decoding = decoding.model, decoding
        # A stream for each prompt, so that a reply does not depend on the batch that it is in.
        self._rng = rng_for(decoding.sample, "reply", int(digest(prompt), 16))
        self._forced: Tokens = []

    def extend(self, logits: torch.Tensor) -> None:
        if temperature := self._decoding.temperature:
            # The largest of these is a draw from the softmax at that temperature.
            noise = torch.from_numpy(self._rng.gumbel(size=len(logits)))
            logits = logits.cpu().double() + temperature * noise
        self.tokens.append(self._forced.pop(0) if self._forced else int(logits.argmax()))
        if len(self.tokens) == self._decoding.thinking:
            self._forced = self._end_of_thinking()
        self.is_finished = len(self.tokens) == self._decoding.max_tokens or self._has_ended()

    def reply(self) -> Reply:
        chat, text = self._decoding.chat, self._text()
        if not chat.takes_turns:
            text = text.partition("\n\n")[0]
        reply = Reply(text, "complete" if self._has_ended() else "truncated")
        reply = reply.with_thinking_apart(chat.closing_tag)
        return replace(
            reply,
            text=reply.text.removeprefix(chat.before.lstrip()).removesuffix(chat.after),
            prompt_tokens=len(self.prompt),
            completion_tokens=len(self.tokens),
            reasoning_tokens=min(len(self._model.encode(reply.reasoning)), len(self.tokens)),
            seconds=round(self.seconds, 4),
        )

    def _end_of_thinking(self) -> Tokens:
        text = self._text()
        opened = (tag for opening, tag in THINKING_TAGS.items() if text.startswith(opening))
        tag = self._decoding.chat.closing_tag or next(opened, None)
        return self._model.encode(f"\n{tag}") if tag and tag not in text else []

    def _has_ended(self) -> bool:
        # A model that only continues text would make up the next question after a blank line.
        is_past_answer = not self._decoding.chat.takes_turns and "\n\n" in self._text()
        return is_past_answer or self.tokens[-1] in self._model.ends

    def _text(self) -> str:
        return self._model.text([t for t in self.tokens if t not in self._model.ends]).lstrip()


def generate(
    prompts: Sequence[Tokens], decoding: Decoding, batch_size: int
) -> Iterator[tuple[int, Reply]]:
    """Each prompt's position with its reply, as they finish."""
    model = decoding.model
    drafts = [_PendingReply(position, prompt, decoding) for position, prompt in enumerate(prompts)]
    if model.reads_trees(max(map(len, prompts)) + decoding.max_tokens):
        finished = _in_trees(model, drafts, batch_size)
    else:
        finished = _in_padded_rows(model, drafts, decoding.max_tokens, batch_size)
    return ((draft.position, draft.reply()) for draft in finished)


def _in_trees(
    model: Pretrained, drafts: list[_PendingReply], batch_size: int
) -> Iterator[_PendingReply]:
    """A batch is one tree, so its questions share one copy of the prefix's keys and values."""
    cache = transformers.DynamicCache()
    previous: Tokens = []
    for group in tree_groups([draft.prompt for draft in drafts], batch_size):
        unfinished = {number: drafts[position] for number, position in enumerate(group)}
        tree = PrefixTree([draft.prompt for draft in unfinished.values()])
        # The last batch's row starts with its first prompt, which is good as far as it agrees.
        first = unfinished[0].prompt
        keep_start(cache, common_start(previous, first[:-1]))
        previous = first

        while unfinished:
            start = time.perf_counter()
            logits = next_logits(model, tree, cache, [tree.paths[n][-1] for n in unfinished])
            for draft, row in zip(unfinished.values(), logits, strict=True):
                draft.extend(row)
            seconds = (time.perf_counter() - start) / len(unfinished)
            for number, draft in list(unfinished.items()):
                draft.seconds += seconds
                if draft.is_finished:
                    yield unfinished.pop(number)
                else:
                    tree.append(number, draft.tokens[-1])


def keep_start(cache: Any, tokens: int) -> None:
    if surplus := cache.get_seq_length() - tokens:
        cache.crop(-surplus)


@torch.no_grad()
def next_logits(
    model: Pretrained, tree: PrefixTree, cache: Any, places: list[int]
) -> list[torch.Tensor]:
    """Read what the cache lacks of the tree, and give the logits after each place."""
    following: dict[int, torch.Tensor] = {}
    for start in range(cache.get_seq_length(), len(tree), _PIECE):
        part = range(start, min(start + _PIECE, len(tree)))
        wanted = sorted({place for place in places if place in part}) or [start]
        following.update(zip(wanted, model.read(tree, part, wanted, cache), strict=True))
    return [following[place] for place in places]


def _in_padded_rows(
    model: Pretrained, drafts: list[_PendingReply], max_tokens: int, batch_size: int
) -> Iterator[_PendingReply]:
    """For encoders, which see the question while they read the KB, and whatever takes no tree."""

    def side_of_switch(draft: _PendingReply) -> int:
        """Rows may share a batch only if they are past LongRoPE's switch at the same steps."""
        return min(max(model.rope_switch - len(draft.prompt), -1), max_tokens)

    for _, alike in groupby(sorted(drafts, key=lambda draft: len(draft.prompt)), side_of_switch):
        while batch := list(islice(alike, batch_size)):
            start = time.perf_counter()
            _generate_batch(model, batch, max_tokens)
            for draft in batch:
                draft.seconds = (time.perf_counter() - start) / len(batch)
            yield from batch


def _generate_batch(model: Pretrained, batch: list[_PendingReply], max_tokens: int) -> None:
    def choose(rows: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
        """Leave the library only the token that each draft takes, or the end."""
        chosen = torch.full_like(logits, -torch.inf)
        for number, draft in enumerate(batch):
            if not draft.is_finished:
                draft.extend(logits[number])
            chosen[number, model.ends[0] if draft.is_finished else draft.tokens[-1]] = 0
        return chosen

    with model.precision():
        model.network.generate(
            **padded([d.prompt for d in batch], model, "right" if model.is_seq2seq else "left"),
            max_new_tokens=max_tokens,
            logits_processor=transformers.LogitsProcessorList([choose]),
        )


def padded(rows: Sequence[Tokens], model: Pretrained, side: str) -> dict[str, torch.Tensor]:
    tensors = [torch.tensor(row, device=model.network.device) for row in rows]
    tokens = pad_sequence(tensors, batch_first=True, padding_value=-1, padding_side=side)
    is_real = tokens >= 0
    return {"input_ids": tokens.where(is_real, model.ends[0]), "attention_mask": is_real.long()}

"""What a silent reply may hold, wherever the model runs."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from sorites.text.reply import THINKING_TAGS, Reply
from sorites.text.silent import Choice

_TOKENS_FOR_A_WORD = 16  # the lowest limit that every provider takes
_TOKENS_TO_CLOSE_THINKING, _TOKENS_OF_EMPTY_THINKING = 16, 4
# Servers count the token that ends a reply, and some the marks of its channel.
_TOKENS_AROUND_A_REPLY = 5
_LEAST_LOGPROB = -9999.0  # JSON has no infinity


def reply_limit(thinking: int) -> int:
    return _TOKENS_FOR_A_WORD + (thinking + _TOKENS_TO_CLOSE_THINKING if thinking else 0)


def with_thinking_judged(reply: Reply, thinking: int) -> Reply:
    """Void if anything shows that it thought for more than `thinking` tokens.

    The counts must be those of one try.
    """
    if reply.status == "failed":
        return reply
    shown = reply.reasoning
    for opening, closing in THINKING_TAGS.items():
        shown = shown.replace(opening, "").replace(closing, "")
    empty = _TOKENS_OF_EMPTY_THINKING if reply.reasoning else 0
    allowed = thinking + _TOKENS_TO_CLOSE_THINKING if thinking else empty
    # Whatever the tokenizer, a token has at least one byte, and a word at least one token.
    written = len((reply.text + reply.reasoning).encode()) - len(shown.encode())
    visible = min(written, reply_limit(thinking)) + _TOKENS_AROUND_A_REPLY
    counted = max(reply.reasoning_tokens or 0, (reply.completion_tokens or 0) - visible)
    is_used_up = reply.status == "truncated" and not (reply.text or reply.reasoning)
    has_thought = counted > allowed or len(shown.split()) > (allowed if thinking else 0)
    return replace(reply, void=has_thought or is_used_up)


def shared_tokens(start: list[int], wholes: Sequence[list[int]]) -> int:
    """How many tokens of `start` stand in each whole text too, with a token after them.

    An ending may merge with the last token before it. All are then weighed from that token on.
    """
    columns = zip(start, *(whole[:-1] for whole in wholes), strict=False)
    return sum(1 for _ in takewhile(lambda column: len(set(column)) == 1, columns))


def weighed(choice: Choice, logprobs: Sequence[float], tokens: int) -> Reply:
    """Its text has the likelier ending. `tokens` are those that the model read."""
    _, ending = max(zip(logprobs, choice.endings, strict=True))
    return Reply(
        choice.lead + ending,
        logprobs=tuple(max(logprob, _LEAST_LOGPROB) for logprob in logprobs),
        prompt_tokens=tokens,
        completion_tokens=0,
    )

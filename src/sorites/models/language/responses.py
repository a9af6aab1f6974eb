"""What a chat-completions server's responses mean."""

import json
import re
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from sorites.text.reply import Reply

KEY_VARIABLE = "OPENAI_API_KEY"

_SPENT = re.compile(
    r"insufficient_quota|billing_hard_limit|credit balance|budget_exceeded|quotaId\W+\w+PerDay",
    re.I,
)
_TOO_LONG = re.compile(
    r"context.?(length|size|window)|(prompt|input) is too long|maximum model length", re.I
)
_FILTERED = re.compile(r"content_filter|content_policy|invalid_prompt|flagged", re.I)
# OpenAI answers 400 where reasoning uses up the tokens before any text is written.
_OUT_OF_TOKENS = re.compile(r"could not finish the message because max_tokens", re.I)
# Google gives the wait in the body, and sends no Retry-After.
_RETRY_DELAY = re.compile(r"retryDelay\W+([0-9.]+)s")
# Finish reasons. Any other does not say that the model ended its reply, so it is no answer.
_ENDED = ("stop", "stop_sequence", "eos", "eos_token", "end_turn")
_CUT_OFF = ("length", "model_length", "max_tokens", "model_context_window_exceeded")
_WITHHELD = ("content_filter", "refusal", "safety", "sensitive", "recitation")
SHORTEN = (
    "Lower max_tokens, or use fewer --shots, a smaller KB (sorites kb cut) or a longer context."
)


@dataclass(frozen=True)
class Fault:
    kind: Literal["outage", "rate limit", "declined", "refused", "too long", "final"]
    """The first two are worth a retry, and after the last two nothing more is asked. A declined
    question fails alone. A refusal does not say whether it is of the question or of them all."""
    message: str
    """What the server did. It may echo the key."""
    advice: str = ""
    retry_after: float | None = None


def read_completion(body: bytes) -> Reply | Fault:
    try:
        response = json.loads(body.decode(errors="replace"))
    except (ValueError, RecursionError):
        return Fault("outage", "sent no JSON. Check that the base URL is that of its API")
    match response:
        case {"choices": [{"message": dict(message)} as choice, *_]}:
            result = _reply(message, choice.get("finish_reason", "stop"))
            return _with_usage(result, response) if isinstance(result, Reply) else result
        case {"error": {"code": int(status)} as error}:  # gateways wrap errors in a 200
            return read_refusal(status, error, {})
        case {"error": error} if error:
            return read_refusal(500, error, {})
    return Fault("outage", "sent no chat completion")


def _reply(message: dict[str, Any], finish_reason: object) -> Reply | Fault:
    finish, text = str(finish_reason).lower(), _text(message.get("content"))
    beside = message.get("reasoning_content") or message.get("reasoning")
    match message.get("content"):
        case [{"type": "thinking", "thinking": thinking}, *_]:  # Mistral's
            beside = thinking
    reasoning = _text(beside) or ""
    if finish in _CUT_OFF:
        return Reply(text or "", "truncated", reasoning).with_thinking_apart()
    if finish.startswith(_WITHHELD):
        return Fault("declined", "filtered the reply")
    if finish not in _ENDED:
        return Fault("outage", f"broke off the reply, with the finish reason {finish_reason!r}")
    if text is None:
        text = _text(message.get("refusal"))
    if reasoning and not (text or "").strip():  # the server never saw the thinking end
        return Reply("", "truncated", reasoning)
    if text is None:
        return Fault("outage", "sent a reply with no content")
    return Reply(text, "complete", reasoning).with_thinking_apart()


def _with_usage(reply: Reply, response: dict[str, Any]) -> Reply:
    def count(*path: str) -> int | None:
        value: Any = response.get("usage")
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        return value if type(value) is int and value >= 0 else None

    version = (_text(response.get(key)) for key in ("model", "system_fingerprint"))
    return replace(
        reply,
        prompt_tokens=count("prompt_tokens"),
        completion_tokens=count("completion_tokens"),
        reasoning_tokens=count("completion_tokens_details", "reasoning_tokens"),
        model=" ".join(filter(None, version)) or None,
    )


def _text(content: object) -> str | None:
    if isinstance(content, list):
        parts = [p.get("text") for p in content if isinstance(p, dict) and p.get("type") == "text"]
        content = "".join(part for part in parts if isinstance(part, str))
    # JSON can carry half of a surrogate pair, which no file can.
    return content.encode(errors="replace").decode() if isinstance(content, str) else None


def read_refusal(status: int, error: object, headers: Mapping[str, str]) -> Reply | Fault:
    match error:
        case [{"error": wrapped}, *_]:  # Gemini's
            error = wrapped
    whole = str(error)
    words = error.get("message") or error.get("detail") if isinstance(error, dict) else error
    said = f"answered {status}: {words or error or 'no reason given'}"
    if status == 401:  # such a message often shows part of the key, which cannot be searched for
        return Fault(
            "final", "refused the key (401)", f"Set {KEY_VARIABLE} to a key that it takes."
        )
    if status == 402 or _SPENT.search(whole):
        return Fault(
            "final", said, "The quota is spent. Raise it, and run the same command to resume."
        )
    if status == 413 or (status != 429 and _TOO_LONG.search(whole)):
        return Fault("too long", said, f"Prompts are never cut. {SHORTEN}")
    if _OUT_OF_TOKENS.search(whole):
        return Reply("", "truncated")
    if status in (408, 409, 429) or status >= 500:
        delay = _RETRY_DELAY.search(whole)
        wait = _seconds(delay[1] if delay else headers.get("retry-after", ""))
        return Fault("rate limit" if status == 429 else "outage", said, retry_after=wait)
    if _FILTERED.search(whole):
        return Fault("declined", said)
    advice = {
        403: f"Check that the key in {KEY_VARIABLE} may use this model.",
        404: "Check the model's name, and the base URL, which usually ends in /v1.",
    }.get(status, "Check the model's name and settings.")
    return Fault("refused" if status in (400, 403, 422) else "final", said, advice)


def refused_parameter(fault: Fault, sent: Collection[str]) -> str | None:
    """The parameter that the server asks to have renamed or left out, if that is its complaint."""
    if fault.kind not in ("refused", "final"):
        return None
    if "max_tokens" in sent and "max_completion_tokens" in fault.message:
        return "max_tokens"
    if re.search(r"unsupported|not support|not allowed|deprecated|only", fault.message, re.I):
        return next((p for p in ("top_p", "temperature") if p in sent and p in fault.message), None)
    return None


def _seconds(retry_after: str) -> float | None:
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", retry_after):
        return float(retry_after)
    with suppress(ValueError, OverflowError):
        return max(parsedate_to_datetime(retry_after).timestamp() - time.time(), 0)
    return None

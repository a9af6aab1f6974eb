"""What a chat-completions server's responses mean."""

import json
import re
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from sorites.text.reply import Reply

KEY_VARIABLE = "OPENAI_API_KEY"

_SPENT = re.compile(r"insufficient_quota|billing_hard_limit|credit balance|budget_exceeded", re.I)
_TOO_LONG = re.compile(
    r"context.?(length|size|window)|(prompt|input) is too long|maximum model length", re.I
)
_FILTERED = re.compile(r"content_filter|content_policy|invalid_prompt", re.I)
_SHORTEN = (
    "Prompts are never cut. Lower max_tokens, or use fewer --shots, a smaller KB "
    "(sorites kb cut) or a longer context."
)


@dataclass(frozen=True)
class Fault:
    kind: Literal["outage", "declined", "final"]
    """An outage is worth a retry. After a final one, ask nothing more."""
    message: str
    """What the server did. It may echo the key."""
    advice: str = ""
    retry_after: float | None = None


def read_completion(body: bytes) -> tuple[Reply | Fault, int | None]:
    """The reply, without the reasoning that came beside it, and the prompt tokens counted."""
    try:
        response = json.loads(body.decode(errors="replace"))
    except (ValueError, RecursionError):
        return Fault("outage", "sent no JSON. Check that the base URL is that of its API"), None
    match response:
        case {"choices": [{"message": dict(message)} as choice, *_]}:
            return _reply(message, choice.get("finish_reason")), _prompt_tokens(response)
        case {"error": {"code": int(status)} as error}:  # gateways wrap errors in a 200
            return read_refusal(status, error, {}), None
        case {"error": error} if error:
            return read_refusal(500, error, {}), None
    return Fault("outage", "sent no chat completion"), None


def _prompt_tokens(response: object) -> int | None:
    match response:
        case {"usage": {"prompt_tokens": int(count)}}:
            return count
    return None


def _reply(message: dict[str, Any], finish: object) -> Reply | Fault:
    text = _text(message.get("content"))
    if finish in ("length", "model_length"):
        return Reply(text or "", "truncated")
    if finish == "content_filter":
        return Fault("declined", "filtered the reply")
    if finish in ("error", "abort"):
        return Fault("outage", "broke off the reply")
    if text is None:
        text = _text(message.get("refusal"))
    if text is None and not (message.get("reasoning_content") or message.get("reasoning")):
        return Fault("outage", "sent a reply with no content")
    return Reply(text or "")


def _text(content: object) -> str | None:
    if isinstance(content, list):
        parts = [p.get("text") for p in content if isinstance(p, dict) and p.get("type") == "text"]
        content = "".join(part for part in parts if isinstance(part, str))
    # JSON can carry half of a surrogate pair, which no file can.
    return content.encode(errors="replace").decode() if isinstance(content, str) else None


def read_refusal(status: int, error: object, headers: Mapping[str, str]) -> Fault:
    whole = str(error)
    words = error.get("message") or error.get("detail") if isinstance(error, dict) else error
    said = f"answered {status}: {words or error or 'no reason given'}"
    if status == 401:  # such a message often shows part of the key, which cannot be searched for
        return Fault(
            "final", "refused the key (401)", f"Set {KEY_VARIABLE} to a key that it takes."
        )
    if status == 402 or _SPENT.search(whole):
        return Fault("final", said, "The quota is spent. Raise it, then run the same command.")
    if status == 413 or (status != 429 and _TOO_LONG.search(whole)):
        return Fault("final", said, _SHORTEN)
    if status in (408, 409, 429) or status >= 500:
        return Fault("outage", said, retry_after=_seconds(headers.get("retry-after", "")))
    if _FILTERED.search(whole):
        return Fault("declined", said)
    advice = {
        403: f"Check that the key in {KEY_VARIABLE} may use this model.",
        404: "Check the model's name, and the base URL, which usually ends in /v1.",
    }
    return Fault("final", said, advice.get(status, "Check the model's name and settings."))


def refused_parameter(fault: Fault, sent: Collection[str]) -> str | None:
    """The parameter that the server asks to have renamed or left out, if that is its complaint."""
    if fault.kind != "final" or fault.advice == _SHORTEN:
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

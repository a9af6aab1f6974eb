"""One question to a chat-completions server, through whatever goes wrong on the way."""

import os
import random
import threading
import time
from typing import Any

import openai

from sorites.base.errors import InputError
from sorites.base.progress import note
from sorites.models.language.prompted import estimated_tokens
from sorites.models.language.responses import (
    KEY_VARIABLE,
    Fault,
    read_completion,
    read_refusal,
    refused_parameter,
)
from sorites.text.prompts import Prompt
from sorites.text.reply import Reply

_FIRST_WAIT = 0.5
_LONGEST_BACK_OFF = 30
_LONGEST_RETRY_AFTER = 120
_LEAST_PATIENCE = 3
_MOST_BYTES = 20_000_000
# No tokenizer needs as little as this share of the estimate.
_SUSPICIOUS_SHARE = 0.5
# Local servers take any word for a key, and a reply may hold the same word by chance.
_SHORTEST_SECRET = 8
_LONGEST_MESSAGE = 400


class Server:
    """What is known of a server in one run: the parameters that it takes, and whether it is up."""

    def __init__(
        self, url: str, parameters: dict[str, Any], retries: int, timeout: float, patience: int
    ) -> None:
        self._url, self._parameters = url, parameters
        self._retries, self._timeout = retries, timeout
        self._patience = max(patience, _LEAST_PATIENCE)
        self._outages_in_a_row = 0
        self._warnings: set[str] = set()
        self._lock = threading.Lock()

    @property
    def is_down(self) -> bool:
        return self._outages_in_a_row >= self._patience

    def connect(self) -> openai.OpenAI:
        key = _key()
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{KEY_VARIABLE} holds a character that no key has. Set it again.")
        # The client's own retries would ask again on a spent quota, and not on an empty reply.
        return openai.OpenAI(
            base_url=self._url, api_key=key or "none", timeout=self._timeout, max_retries=0
        )

    def ask(self, client: openai.OpenAI, asked: Prompt, halt: threading.Event) -> Reply:
        """Raises InputError for what no retry can mend."""
        for attempt in range(self._retries + 1):
            result = self._request(client, asked)
            if isinstance(result, Reply):
                self._outages_in_a_row = 0
                is_secret = len(_key()) >= _SHORTEST_SECRET
                return Reply(_redacted(result.text), result.status) if is_secret else result
            fault = result
            if fault.kind == "final":
                raise InputError(f"{self._describe(fault)} {fault.advice}")
            back_off = min(_FIRST_WAIT * 2**attempt, _LONGEST_BACK_OFF) * random.uniform(0.75, 1)
            wait = back_off if fault.retry_after is None else fault.retry_after
            is_last = attempt == self._retries or fault.kind == "declined"
            if is_last or wait > _LONGEST_RETRY_AFTER or halt.wait(wait):
                break
        with self._lock:
            self._outages_in_a_row = self._outages_in_a_row + 1 if fault.kind == "outage" else 0
        return Reply(self._describe(fault), "failed")

    def _request(self, client: openai.OpenAI, asked: Prompt) -> Reply | Fault:
        sent = self._parameters
        try:
            body = self._post(client, {**sent, "messages": asked.messages})
        except openai.APIStatusError as error:
            fault = read_refusal(error.status_code, error.body, error.response.headers)
            if parameter := refused_parameter(fault, sent):
                self._do_without(parameter)
                return self._request(client, asked)
            return fault
        except (openai.APITimeoutError, TimeoutError):
            return Fault("outage", f"gave no reply in {self._timeout:g} s")
        except Exception as error:  # a body that breaks off raises the HTTP library's own errors
            return Fault("outage", f"could not be reached ({error.__cause__ or error})")
        result, prompt_tokens = read_completion(body)
        if prompt_tokens and prompt_tokens < _SUSPICIOUS_SHARE * estimated_tokens(asked):
            self._warn_once(
                "counts far fewer tokens than a prompt has, so it may be cutting prompts. If so, "
                "its scores mean nothing: raise its context length (in Ollama, "
                "OLLAMA_CONTEXT_LENGTH) and start again in a new folder."
            )
        if result == Reply(""):
            self._warn_once(
                "sent a reply with no text outside its reasoning, which counts as unreadable. "
                "If many are, check how the server tells reasoning from the answer."
            )
        return result

    def _post(self, client: openai.OpenAI, request: dict[str, Any]) -> bytes:
        # The client's time-out starts again with each byte, and some servers drip blanks.
        deadline = time.monotonic() + self._timeout
        body = bytearray()
        with client.chat.completions.with_streaming_response.create(**request) as response:
            for chunk in response.iter_bytes():
                body += chunk
                if time.monotonic() > deadline and not chunk.strip():
                    raise TimeoutError
                if len(body) > _MOST_BYTES:
                    raise ValueError(f"its reply is over {_MOST_BYTES:,} bytes")
        return bytes(body)

    def _do_without(self, parameter: str) -> None:
        with self._lock:
            changed = dict(self._parameters)
            value = changed.pop(parameter, None)
            if parameter == "max_tokens" and value is not None:
                # Not the first choice, since Ollama ignores this name without a word.
                changed["max_completion_tokens"] = value
            self._parameters = changed
        if parameter != "max_tokens":
            self._warn_once(f"takes no {parameter} for this model, so its own default applies.")

    def _warn_once(self, warning: str) -> None:
        with self._lock:
            if warning not in self._warnings:
                self._warnings.add(warning)
                note(f"Warning: {self._url} {warning}")

    def _describe(self, fault: Fault) -> str:
        words = " ".join(_redacted(fault.message).split())[:_LONGEST_MESSAGE]
        return f"{self._url} {''.join(filter(str.isprintable, words)).rstrip('.')}."


def _key() -> str:
    return os.environ.get(KEY_VARIABLE, "").strip()


def _redacted(text: str) -> str:
    return text.replace(_key(), "[key]") if _key() else text

"""`openai:NAME`: a model behind any chat-completions server."""

import math
import os
import random
import threading
import time
from numbers import Real
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from sorites.base.errors import InputError
from sorites.base.progress import note
from sorites.models.language.prompted import Keep, PromptedModel, estimated_tokens, require_extra
from sorites.models.language.responses import (
    KEY_VARIABLE,
    Fault,
    read_completion,
    read_refusal,
    refused_parameter,
)
from sorites.models.neural.checks import require_counts, require_positive
from sorites.text.prompts import Prompt
from sorites.text.reply import Reply

if TYPE_CHECKING:
    import openai

_MOST_CONCURRENCY = 512
_MOST_RETRIES = 100
_EXAMPLE = "as in --base-url http://127.0.0.1:8000/v1"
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


class ServedModel(PromptedModel):
    """The key is read from OPENAI_API_KEY for each batch of questions, and kept nowhere else."""

    def __init__(
        self,
        name: str,
        *,
        base_url: str | None = None,
        form: str | None = None,
        template: str | None = None,
        max_tokens: int = 1024,
        temperature: float = 0,
        reasoning_effort: str | None = None,
        concurrency: int = 4,
        retries: int = 5,
        timeout: float = 300,
    ) -> None:
        require_extra("openai", "openai")
        if not name.strip():
            raise InputError("Name the model as its server does, as in openai:llama3.2.")
        super().__init__(name, form, template, max_tokens)
        self.base_url = _checked_url(base_url)
        require_counts(concurrency=concurrency)
        require_positive("timeout", timeout)
        if concurrency > _MOST_CONCURRENCY:
            raise InputError(f"concurrency can be at most {_MOST_CONCURRENCY}, not {concurrency}.")
        if type(retries) is not int or not 0 <= retries <= _MOST_RETRIES:
            raise InputError(f"retries must be from 0 to {_MOST_RETRIES}, not {retries!r}.")
        is_number = isinstance(temperature, Real) and not isinstance(temperature, bool)
        if not is_number or not 0 <= temperature < math.inf:
            raise InputError(f"temperature must be a number of at least 0, not {temperature!r}.")
        if not isinstance(reasoning_effort, str | None):
            raise InputError(f"reasoning_effort is a word, such as low, not {reasoning_effort!r}.")
        self.concurrency, self.retries, self.timeout = concurrency, retries, timeout
        # Default sampling differs from server to server, so none is left to it.
        self._parameters: dict[str, Any] = {
            "model": name,
            "max_tokens": max_tokens,
            "temperature": float(temperature),
            **({"top_p": 1.0} if temperature else {}),
            **({"reasoning_effort": reasoning_effort} if reasoning_effort else {}),
        }
        self._server: Server | None = None

    def _source(self) -> dict[str, Any]:
        return {"base_url": self.base_url, **self._parameters}

    def _ask(self, prompts: list[Prompt], keep: Keep) -> None:
        server = self._server = self._server or Server(
            self.base_url, self._parameters, self.retries, self.timeout, patience=self.concurrency
        )
        waiting = enumerate(prompts)
        turn, halt = threading.Lock(), threading.Event()
        errors: list[BaseException] = []

        def work(client: Any) -> None:
            try:
                while not halt.is_set() and not server.is_down:
                    with turn:
                        position, asked = next(waiting, (0, None))
                    if asked is None:
                        return
                    reply = server.ask(client, asked, halt)
                    with turn:
                        keep(position, reply)
            except BaseException as error:
                errors.append(error)
                halt.set()

        with server.connect() as client:
            # Unlike a pool's threads, these do not hold up Ctrl-C until the server has replied.
            threads = [
                threading.Thread(target=work, args=(client,), daemon=True)
                for _ in range(min(self.concurrency, len(prompts)))
            ]
            try:
                for thread in threads:
                    thread.start()
                # Even after an error: the requests under way are paid for, so their replies count.
                for thread in threads:
                    thread.join()
            finally:
                halt.set()
        if errors:
            raise errors[0]


def _checked_url(url: object) -> str:
    """The messages do not repeat the address, since a key may be in it."""
    if not url:
        raise InputError(f"There is no default server. Give its address, {_EXAMPLE}.")
    try:
        parts = urlsplit(str(url))
        is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_address = False
    if not is_address or not str(url).isprintable() or " " in str(url):
        raise InputError(f"The base URL is no HTTP address. Write it {_EXAMPLE}.")
    if parts.username is not None or parts.query or parts.fragment:
        raise InputError(
            "The base URL is stored with the study, so it may hold no user, password or query. "
            "Put the key in the environment variable OPENAI_API_KEY."
        )
    return str(url).rstrip("/").removesuffix("/chat/completions")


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

    def connect(self) -> "openai.OpenAI":
        import openai

        key = _key()
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{KEY_VARIABLE} holds a character that no key has. Set it again.")
        # The client's own retries would ask again on a spent quota, and not on an empty reply.
        return openai.OpenAI(
            base_url=self._url, api_key=key or "none", timeout=self._timeout, max_retries=0
        )

    def ask(self, client: "openai.OpenAI", asked: Prompt, halt: threading.Event) -> Reply:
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

    def _request(self, client: "openai.OpenAI", asked: Prompt) -> Reply | Fault:
        import openai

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

    def _post(self, client: "openai.OpenAI", request: dict[str, Any]) -> bytes:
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

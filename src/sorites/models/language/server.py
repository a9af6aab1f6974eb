"""`openai:NAME`: a model behind any chat-completions server, however that server misbehaves."""

import math
import os
import random
import re
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any
from urllib.parse import urlsplit

from sorites.base.errors import InputError
from sorites.base.progress import note
from sorites.data.questions import Questions
from sorites.models.language.prompted import (
    Keep,
    PromptedModel,
    PromptTooLongError,
    StoppedError,
    checked_fields,
    estimated_tokens,
    require_extra,
    those_in_use,
)
from sorites.models.language.responses import Completion, Fault, read_refusal
from sorites.models.language.served_scoring import SCORERS, TRIAL, Scorer, passes_trial
from sorites.models.language.silence import with_thinking_judged
from sorites.models.settings import (
    KEY_VARIABLE,
    Between,
    environment_key,
    masked,
    secrets_in,
    without,
)
from sorites.text.prompts import Prompt
from sorites.text.reply import Reply
from sorites.text.silent import Choice

_FIRST_WAIT = 0.5
# Most limits are for a minute, so the waits of the usual five retries must add up to more.
_RATE_LIMIT_SLOWDOWN = 10
_LONGEST_BACK_OFF = 60
_LONGEST_RETRY_AFTER = 120
_LEAST_PATIENCE = 3
# No tokenizer needs as little as this share of the estimate.
_SUSPICIOUS_SHARE = 0.5
# No server's default context is smaller than 2,048 tokens, and our estimate can be low.
_FITS_ANY_CONTEXT = 1500
_HEADERS_VARIABLE = "OPENAI_CUSTOM_HEADERS"  # which the client reads
_OLLAMA = "fp_ollama"
_PADDING_TOKEN = "the "
_FEW_TOKENS = 16
_GREETING = Prompt(("Say yes.",))
_LONGEST_MESSAGE = 400
_PASSING = ("outage", "rate limit")
_SHORTEN = "fewer --shots, a smaller KB (sorites kb cut) or a longer context."

_STREAMING = {"stream_options": {"include_usage": True}, "stream": True}
# Servers differ in their names for these, and most ignore the names of the others.
_NO_PENALTY = {"repeat_penalty": 1.0, "repetition_penalty": 1.0}
_WHOLE_VOCABULARY = {
    "generation_config": '{"do_sample": true, "top_k": 0}',  # for transformers serve
    "min_p": 0.0,
    "top_k": -1,
}
_THINKING_BUDGETS = ("thinking_budget_tokens", "thinking_token_budget")  # llama.cpp's and vLLM's
_ON_THINKING = (*_THINKING_BUDGETS, "chat_template_kwargs", "reasoning_effort")
_RARE = (*_NO_PENALTY, *_WHOLE_VOCABULARY, *_ON_THINKING)

_OWN_FIELDS = (
    *("model", "messages", "stream", "stream_options", "n", "temperature", "reasoning_effort"),
    *("max_tokens", "max_completion_tokens"),
)

SendProbe = Callable[..., Reply | Fault]
"""Sends a prompt, with another limit on the reply if one is given, and keeps only the cost."""


@dataclass(kw_only=True, eq=False, repr=False)
class ServedModel(PromptedModel):
    """The key is read from OPENAI_API_KEY for each batch of questions, and kept nowhere else.

    Attributes:
        extra: More fields for each request. They override our sampling, but for `temperature`.
        chat: Use the chat template. Only log-probabilities can be had without it.
        concurrency: How many requests are under way at once.
        retries: How often a question is asked again after a fault that may pass.
        timeout: The longest silence, in seconds. A reply may take longer while its tokens come.
    """

    base_url: str | None = None
    reasoning_effort: str | None = None
    chat_template_kwargs: dict[str, Any] | None = None
    extra: dict[str, Any] | None = None
    chat: bool = True
    concurrency: Annotated[int, Between(1, 512)] = 4
    retries: Annotated[int, Between(0, 100)] = 5
    timeout: float = 600

    _usual_tokens = 1024

    def __post_init__(self) -> None:
        require_extra("openai", "openai")
        super().__post_init__()
        if not self.name.strip():
            raise InputError("Name the model as its server does, as in openai:llama3.2.")
        if not self.chat and not super().gives_logprobs():
            raise InputError("A server takes chat=false only for log-probabilities, with --silent.")
        self.url = _checked_url(self.base_url)
        for_template = checked_fields("chat_template_kwargs", self.chat_template_kwargs, ())
        if self.silent and for_template:  # these take the place of our own
            for_template = {"enable_thinking": bool(self.thinking)} | for_template
        self.required: dict[str, Any] = {"model": self.name, "max_tokens": self.limit}
        """The fields that no request goes without."""
        self.required |= checked_fields("extra", self.extra, _OWN_FIELDS) | those_in_use(
            reasoning_effort=self.reasoning_effort, chat_template_kwargs=for_template
        )

    def predict(self, questions: Questions, sample: int = 0) -> list[Reply]:
        replies = super().predict(questions, sample)
        whole = [reply for reply in replies if reply.status == "complete"]
        if 2 * sum(reply.began_in_thinking for reply in whole) <= len(whole):
            return replies
        # The server's template opens the thinking, so a reply with no tag never got out of it.
        return [reply.with_thinking_apart("</think>") for reply in replies]

    def gives_logprobs(self) -> bool:
        if not super().gives_logprobs():
            return False
        if self._server.scorer is None and (self.logprobs or not self.chat):
            raise InputError(
                f"{masked(self.url)} gives no log-probabilities of given text, as llama.cpp and "
                "vLLM do. Leave out logprobs and chat, to ask it for one word."
            )
        return self._server.scorer is not None

    def _source(self) -> dict[str, Any]:
        source = _neutral_sampling(self.temperature) | self.required | {"base_url": self.url}
        return source | those_in_use(plain=not self.chat)

    def _weigh(self, choices: list[Choice], keep: Keep) -> None:
        if not self.gives_logprobs():
            raise InputError(f"{masked(self.url)} gives no log-probabilities. Use another --out.")
        self._server.ask_all(choices, keep)

    def _ask(self, prompts: list[Prompt], keep: Keep, sample: int) -> None:
        self._server.ask_all(prompts, keep)

    @cached_property
    def _server(self) -> "_Server":
        return _Server(self)


def _checked_url(url: str | None) -> str:
    """The messages do not repeat the address, since a key may be in it."""
    example = "as in --base-url http://127.0.0.1:8000/v1"
    if not url:
        raise InputError(f"There is no default server. Give its address, {example}.")
    try:
        parts = urlsplit(url)
        is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_address = False
    if not is_address or not url.isprintable() or " " in url:
        raise InputError(f"The base URL is no HTTP address. Write it {example}.")
    if parts.username is not None or parts.query or parts.fragment:
        raise InputError(
            "The base URL is stored with the study, so it may hold no user, password or query. "
            "Put the key in the environment variable OPENAI_API_KEY."
        )
    return url.rstrip("/").removesuffix("/chat/completions")


def _neutral_sampling(temperature: float) -> dict[str, Any]:
    """The sampling of `hf:`, with the fields that fewest servers know first."""
    fields: dict[str, Any] = _NO_PENALTY | (_WHOLE_VOCABULARY if temperature else {})
    fields |= {"presence_penalty": 0.0, "frequency_penalty": 0.0}
    return fields | ({"top_p": 1.0} if temperature else {}) | {"temperature": temperature}


def _thinking_fields(model: ServedModel) -> dict[str, Any]:
    """They ask for no more thinking than is allowed. The reply shows whether the server obeyed."""
    if not model.silent:
        return {}
    switch = {"chat_template_kwargs": {"enable_thinking": bool(model.thinking)}}
    if model.thinking:
        return switch | dict.fromkeys(_THINKING_BUDGETS, model.thinking)
    return switch | {"reasoning_effort": "none"}


class _Server:
    """What is known of a server in one run: the fields that it takes, its room, and if it is up."""

    def __init__(self, model: ServedModel) -> None:
        self._model, self._halt = model, threading.Event()
        self._fields = _thinking_fields(model) | _neutral_sampling(model.temperature)
        self._fields |= _STREAMING | model.required
        self._scorer: type[Scorer] = SCORERS[0]
        self._ours = [name for name in self._fields if name not in model.required]
        self._has_replied = False
        headers = os.environ.get(_HEADERS_VARIABLE, "").splitlines()
        values = [line.partition(":")[2].strip() for line in headers]
        extra = model.required | {"model": None}
        self._secrets = secrets_in({"base_url": model.url, "extra": extra, "headers": values})
        self._outages_in_a_row = 0
        self._unanswered: set[Prompt | Choice] = set()
        """That such a question fails again says nothing about the server."""
        self._probing = threading.Lock()
        self._room: float = 0
        """The most tokens that the server has been seen to read whole."""
        self._tokens_per_estimate = math.inf
        """The least, over the prompts that it has been seen to read whole."""

    @cached_property
    def scorer(self) -> type[Scorer] | None:
        """The way in which it gives log-probabilities. An outage must not pass for having none."""
        with self._new_client() as self._client:
            for self._scorer in SCORERS:
                result = self._send(TRIAL, 0, lambda cost: None, is_alone=True)
                if isinstance(result, Reply) and passes_trial(result):
                    return self._scorer
                if isinstance(result, Fault) and result.kind in (*_PASSING, "full"):
                    raise InputError(
                        f"{self._describe(result)} Run the command again when it is up, or set "
                        "logprobs=false if it has only the chat API."
                    )
        return None

    def _new_client(self) -> Any:
        import openai

        model, key = self._model, environment_key()
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{KEY_VARIABLE} holds a character that no key has. Set it again.")
        # The client's own retries would ask again on a spent quota, and not on an empty reply.
        return openai.OpenAI(
            base_url=model.url, api_key=key or "none", timeout=model.timeout, max_retries=0
        )

    def ask_all(self, prompts: Sequence[Prompt | Choice], keep: Keep) -> None:
        """Side by side. Requests may share one context, so what does not fit is asked alone."""
        model = self._model
        waiting, to_ask_alone = deque(range(len(prompts))), deque[int]()
        turn, errors = threading.Lock(), list[BaseException]()
        halt = self._halt = threading.Event()

        def ask(position: int, is_alone: bool) -> None:
            def keep_try(reply: Reply) -> None:
                with turn:
                    try:
                        keep(position, reply)
                    except InputError as error:  # a reply that is paid for may be still to come
                        errors.append(error)
                        halt.set()

            try:
                if not self._ask(prompts[position], keep_try, is_alone):
                    to_ask_alone.append(position)
            except BaseException as error:
                errors.append(error)
                halt.set()

        def goes_on() -> bool:
            is_down = self._outages_in_a_row >= max(model.concurrency, _LEAST_PATIENCE)
            return bool(waiting) and not (is_down or halt.is_set())

        def work() -> None:
            while True:
                with turn:
                    if to_ask_alone or not goes_on():
                        return
                    position = waiting.popleft()
                ask(position, is_alone=False)

        with self._new_client() as self._client:
            try:
                while goes_on():
                    _side_by_side(work, min(model.concurrency, len(waiting)))
                    while to_ask_alone and not halt.is_set():
                        ask(to_ask_alone.popleft(), is_alone=True)
            finally:
                halt.set()
        if errors:
            raise errors[0]

    def _ask(self, asked: Prompt | Choice, keep: Callable[[Reply], None], is_alone: bool) -> bool:
        """`keep` gets whatever was paid for, and last the outcome. False means: ask it alone.

        Raises StoppedError for a fault that the other questions would meet too.
        """

        def probe(prompt: Prompt, limit: int = self._model.limit) -> Reply | Fault:
            if self._halt.is_set():
                return Fault("outage", "was asked no further, since the run had stopped")
            if isinstance(probed := self._send(prompt, limit, keep, is_alone), Reply):
                keep(_cost_of(probed))
            return probed

        sent = self._fields
        result = self._send(asked, self._model.limit, keep, is_alone)
        with self._probing:
            if isinstance(asked, Choice):  # its scorer has checked that all of it was read
                pass
            elif isinstance(result, Reply) and self._may_be_cut(asked, result):
                keep(_cost_of(result))  # the cap must see it, before more is spent
                free = replace(result, prompt_tokens=0, completion_tokens=0, reasoning_tokens=None)
                result = self._fault_of_cut(asked, result, probe) or replace(free, seconds=None)
            elif isinstance(result, Fault) and result.kind == "refused" and sent is self._fields:
                result = self._blame(asked, result, probe)
            if isinstance(result, Fault) and result.kind == "final":
                self._halt.set()  # before the next in line can probe
                raise StoppedError(f"{self._describe(result)} {result.advice}")
            if isinstance(result, Fault) and result.kind in _PASSING:
                self._outages_in_a_row += asked not in self._unanswered
                self._unanswered.add(asked)
            else:
                self._outages_in_a_row = 0
        if isinstance(result, Reply):
            keep(result)
        elif result.kind == "refused" and sent is not self._fields:
            return self._ask(asked, keep, is_alone)
        elif result.kind not in ("full", "too long"):
            keep(Reply(self._describe(result), "failed"))
        elif is_alone and not self._halt.is_set():
            advice = result.advice or self._what_does_not_fit(asked, probe)
            raise PromptTooLongError(f"{self._describe(result)} {advice}")
        else:
            return False
        return True

    def _blame(self, asked: Prompt, refusal: Fault, probe: SendProbe) -> Fault:
        """Harmless prompts show whether a refusal is of the fields, the size or the question."""
        greeted = probe(_GREETING)
        if isinstance(greeted, Reply):
            # The estimate can be low.
            filler = _PADDING_TOKEN * (estimated_tokens(asked) * 5 // 4) + _GREETING.turns[0]
            filled = probe(Prompt((filler,)))
            is_size = isinstance(filled, Fault) and filled.kind in ("refused", "too long")
            return Fault("too long", refusal.message) if is_size else refusal
        if greeted.kind not in ("refused", "final"):
            return greeted if greeted.kind == "too long" else refusal
        if not self._has_replied and (fields := self._fields_after(greeted)) != self._fields:
            self._fields = fields
            return refusal
        if isinstance(probe(_GREETING, _FEW_TOKENS), Reply):
            greeted = replace(greeted, advice="It takes a lower max_tokens, so lower that.")
        return replace(greeted, kind="final")

    def _fields_after(self, refusal: Fault) -> dict[str, Any]:
        """Do without the first of our own fields that it names, or else without the rare ones."""
        fields = dict(self._fields)
        if "max_tokens" in fields and "max_completion_tokens" in refusal.body:
            # Not the first choice, since Ollama ignores this name without a word.
            fields["max_completion_tokens"] = fields.pop("max_tokens")
            return fields
        ours = [name for name in self._ours if name in fields]
        named = [name for name in ours if re.search(rf"\b{name}\b", refusal.body)]
        rare = [name for name in ours if name in _RARE]
        unwanted = named[:1] or rare or [name for name in ours if name.endswith("_penalty")]
        for name in _STREAMING if unwanted == ["stream"] else unwanted:
            fields.pop(name, None)
        if unwanted == ["temperature"]:
            self._warn("takes no temperature for this model, so its own default applies.")
        return fields

    def _what_does_not_fit(self, asked: Prompt | Choice, probe: SendProbe) -> str:
        if isinstance(asked, Choice) or self._model.silent:
            return "Prompts are never cut. Give the server a longer context."
        limit, size = self._model.limit, f"about {estimated_tokens(asked):,} tokens"
        briefly = probe(asked, min(limit, _FEW_TOKENS))
        if isinstance(briefly, Reply):
            return (
                f"The prompt fits ({size}), but not with a reply of up to {limit:,}. "
                f"Lower max_tokens, or use {_SHORTEN}"
            )
        if briefly.kind in (*_PASSING, "declined"):
            return f"Prompts are never cut. Lower max_tokens, or use {_SHORTEN}"
        return f"The prompt itself does not fit ({size}), and prompts are never cut. Use {_SHORTEN}"

    def _may_be_cut(self, asked: Prompt, reply: Reply) -> bool:
        """Ollama silently drops the start of a long prompt, and counts only the tokens it kept."""
        counted, estimate = reply.prompt_tokens, estimated_tokens(asked)
        if not counted or self._room == math.inf:
            return False
        expected = self._tokens_per_estimate * estimate
        if counted >= 0.95 * expected and max(counted, expected) + _growth(reply) < self._room:
            return False
        is_in_doubt = reply.backend == _OLLAMA or estimate > _FITS_ANY_CONTEXT
        return is_in_doubt or counted < _SUSPICIOUS_SHARE * estimate

    def _fault_of_cut(self, asked: Prompt, reply: Reply, probe: SendProbe) -> Fault | None:
        """No estimate is exact enough to show a cut, so the prompt is sent again with padding at
        its start. The count grows only if the server reads the start."""
        counted, estimate = reply.prompt_tokens or 0, estimated_tokens(asked)
        growth = _growth(reply)
        # Generous padding spares the next, slightly longer prompts a probe of their own.
        for padding in (growth + counted // 4 + _FEW_TOKENS, growth + _FEW_TOKENS):
            padded = Prompt((_PADDING_TOKEN * padding + asked.turns[0], *asked.turns[1:]))
            result = probe(padded, _FEW_TOKENS)
            if isinstance(result, Fault) and result.kind in (*_PASSING, "full", "declined"):
                return result
            if isinstance(result, Fault) or not result.prompt_tokens:
                self._room = math.inf  # it refuses what it does not take, or gives no evidence
                return None
            if result.prompt_tokens >= counted + growth:
                self._room = max(self._room, result.prompt_tokens)
                self._tokens_per_estimate = min(self._tokens_per_estimate, counted / estimate)
                return None
        short = probe(_GREETING, _FEW_TOKENS)
        if isinstance(short, Reply) and short.prompt_tokens == counted:
            self._room = math.inf
            self._warn("gives every prompt the same token count, so a cut one cannot be seen.")
            return None
        return Fault(
            "too long",
            f"has no room for a prompt of about {estimate:,} tokens and its reply, and silently "
            "drops the start, which holds the KB. That reply was not kept",
            f"Lower max_tokens, or use {_SHORTEN} Ollama's is set by OLLAMA_CONTEXT_LENGTH.",
        )

    def _send(
        self, asked: Prompt | Choice, limit: int, keep: Callable[[Reply], None], is_alone: bool
    ) -> Reply | Fault:
        """Try until the fault has passed. `keep` gets the cost of each try that fails."""
        attempt = 0
        while True:
            reply, fault = self._request(asked, limit)
            if fault is None:
                return reply
            if reply.prompt_tokens or reply.completion_tokens or reply.reasoning:
                keep(reply)
            may_pass = fault.kind in _PASSING or (is_alone and fault.kind == "full")
            may_pass |= fault.kind == "declined" and attempt == 0
            wait = _wait_after(fault, attempt)
            is_last = attempt == self._model.retries or wait > _LONGEST_RETRY_AFTER
            if is_last or not may_pass or self._halt.wait(wait):
                return fault
            attempt += 1

    def _request(self, asked: Prompt | Choice, limit: int) -> tuple[Reply, Fault | None]:
        """With a fault, the reply has failed and says only what it cost."""
        import openai

        sent: dict[str, Any] = dict(self._fields)
        sent["max_tokens" if "max_tokens" in sent else "max_completion_tokens"] = limit
        model, start, completion = sent.pop("model"), time.perf_counter(), Completion()
        try:
            if isinstance(asked, Choice):
                result = self._scorer(self._post, self._model.chat).weigh(asked)
            else:
                with self._client.chat.completions.with_streaming_response.create(
                    model=model, messages=asked.messages, extra_body=sent
                ) as response:
                    result = completion.read(response.iter_bytes(), limit, self._model.timeout)
        except openai.APIStatusError as error:
            result = read_refusal(error.status_code, error.body, error.response.headers)
        except Exception as error:  # a body that breaks off raises the HTTP library's own errors
            what = f"could not be reached ({error.__cause__ or error})"
            if "Timeout" in type(error).__name__:
                what = f"was silent for longer than timeout={self._model.timeout:g}"
            result = Fault("outage", what)
        fault = result if isinstance(result, Fault) else None
        if isinstance(result, Fault):
            result = Reply(self._describe(result), "failed", completion.written)
        else:
            self._has_replied = True
        reply = result if isinstance(asked, Choice) else completion.with_usage(result)
        if self._model.silent:
            reply = with_thinking_judged(reply, self._model.thinking or 0)
        texts: dict[str, Any] = {
            name: without(self._secrets, text, only_long=True)
            for name in ("text", "reasoning", "model", "backend")
            if (text := getattr(reply, name))
        }
        sampling = masked({name: sent[name] for name in sent if name not in _STREAMING}, ("extra",))
        sampling = None if isinstance(asked, Choice) else sampling
        seconds = round(time.perf_counter() - start, 3)
        return replace(reply, **texts, sampling=sampling, seconds=seconds), fault

    def _post(self, path: str, body: dict[str, Any]) -> Any:
        model = self._model
        fields = {name: value for name, value in model.required.items() if name != "max_tokens"}
        if "messages" in body:
            fields = {"chat_template_kwargs": {"enable_thinking": False}} | fields
        url = f"{model.url.removesuffix('/v1')}/{path}"
        return self._client.post(url, body=fields | body, cast_to=object)

    def _warn(self, warning: str) -> None:
        note(f"Warning: {masked(self._model.url)} {warning}")

    def _describe(self, fault: Fault) -> str:
        words = " ".join(masked(without(self._secrets, fault.message)).split())[:_LONGEST_MESSAGE]
        return f"{masked(self._model.url)} {''.join(filter(str.isprintable, words)).rstrip('.')}."


def _cost_of(reply: Reply) -> Reply:
    return replace(reply, text="No reply has been kept yet.", status="failed", reasoning="")


def _growth(reply: Reply) -> int:
    """The room that a prompt must leave. Ollama also forgets its start if the reply fills that."""
    return max(reply.completion_tokens or 0, 1) if reply.backend == _OLLAMA else 1


def _side_by_side(work: Callable[[], None], count: int) -> None:
    # Unlike a pool's threads, these do not hold up Ctrl-C until the server has replied.
    threads = [threading.Thread(target=work, daemon=True) for _ in range(count)]
    for thread in threads:
        thread.start()
    # Even after an error: the requests under way are paid for, so their replies count.
    for thread in threads:
        thread.join()


def _wait_after(fault: Fault, attempt: int) -> float:
    first = _FIRST_WAIT * (_RATE_LIMIT_SLOWDOWN if fault.kind == "rate limit" else 1)
    back_off = min(first * 2**attempt, _LONGEST_BACK_OFF) * random.uniform(0.75, 1)
    if fault.retry_after is None:
        return back_off
    # Where requests compete for a limit, the server's short waits would use up the retries.
    is_contended = fault.kind == "rate limit" and attempt >= 2
    return max(fault.retry_after, back_off) if is_contended else fault.retry_after

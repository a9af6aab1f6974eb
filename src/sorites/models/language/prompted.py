"""What local and served models share: prompts out, replies in, and nothing paid for twice."""

import importlib.util
import json
import re
import uuid
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

from sorites.base.errors import InputError, missing_extra
from sorites.base.files import write_output
from sorites.base.seeds import digest
from sorites.data.questions import Examples, Questions
from sorites.models.interface import Context
from sorites.models.language.silence import reply_limit
from sorites.models.settings import Between, Configured
from sorites.settings import Teaching
from sorites.text.prompts import Prompt, Style, answer_text, prompt
from sorites.text.reply import NOT_ASKED, Reply
from sorites.text.silent import Choice, yes_or_no

Request = TypeVar("Request", Prompt, Choice)
Keep = Callable[[int, Reply], None]
"""Takes each try of the prompt at a position, as soon as it is there, from any thread."""

_TOKEN = re.compile(r"[A-Za-z]{1,6}|[!-/:-@\[-`{-~]{1,2}|\n+|\S")
_TOKENS_AROUND_A_MESSAGE = 4
_NOT_ASKED = Reply(f"{NOT_ASKED}, since the questions before it got no reply.", "failed")
_OVER_THE_CAP = Reply(f"{NOT_ASKED}, since the token cap was reached.", "failed")
# Asking stops when this many more replies are cut off than end. A model with 60% of its replies
# whole gets that far behind in one run of 650.
_MOST_SURPLUS_CUT_OFF = 16

_STORE_FORMAT = 2


class StoppedError(InputError):
    """The asking ended early."""

    replies: list[Reply]
    """One for each question. Those that were not asked have failed."""


class PromptTooLongError(StoppedError):
    """A prompt, with room for its reply, does not fit in the model's context even alone."""


class TokenCapError(StoppedError):
    """The study has spent the tokens that it may."""


class ReplyStore:
    """The replies that a study has paid for.

    Each try is a new file, so that any number of processes may write and any may die. It
    serves one model at one `max_tokens`. Without a folder, it keeps nothing.
    """

    def __init__(self, folder: Path | None, model: str, max_tokens: int, payer: str = "") -> None:
        self._folder, self._model, self._max_tokens = folder, model, max_tokens
        self._payer = payer
        self._version: str | None = None
        """The one that the model reported last."""
        if folder:
            with suppress(OSError, ValueError):
                self._version = (folder / f"{model}.version").read_text(encoding="utf-8")

    def get(self, key: str) -> Reply | None:
        """The model's reply, or else a failed one, with the cost of every try. None if untried.

        A reply that was complete within a lower limit stands.
        """
        tries: dict[int, list[Reply]] = {}
        for stored in _stored_tries(self._folder, f"{key[:2]}/{key}-*.json"):
            tries.setdefault(stored["max_tokens"], []).append(Reply.from_json(stored))
        for limit in sorted((n for n in tries if n <= self._max_tokens), reverse=True):
            usable = ("complete", "truncated") if limit == self._max_tokens else ("complete",)
            for place, reply in enumerate(tries[limit]):
                if reply.status in usable and not self.is_outdated(reply):
                    others = tries[limit][:place] + tries[limit][place + 1 :]
                    return reply.after(*others).with_thinking_apart()
        own = tries.get(self._max_tokens)
        return self.if_current(own[0].after(*own[1:])) if own else None

    def put(self, key: str, reply: Reply, tokens: int = 0) -> Reply:
        """`tokens` count towards the cap. The reply comes back with its key."""
        if reply.status != "failed" and reply.model and reply.model != self._version:
            self._version = reply.model
            if self._folder:
                write_output(self._folder / f"{self._model}.version", reply.model)
        if self._folder is None:
            return reply
        reply = replace(reply, request=f"{key}-{self._max_tokens}")
        content = {"version": _STORE_FORMAT, "tokens": tokens, "max_tokens": self._max_tokens}
        path = self._folder / key[:2] / f"{key}-{uuid.uuid4().hex[:12]}.json"
        write_output(path, json.dumps(content | {"payer": self._payer} | reply.to_json()))
        return reply

    def is_outdated(self, reply: Reply) -> bool:
        is_other = self._version is not None and reply.model not in (None, self._version)
        return is_other and reply.status != "failed"

    def if_current(self, reply: Reply) -> Reply:
        """A reply of another version is no answer from this one."""
        if not self.is_outdated(reply):
            return reply
        why = f"The reply is from {reply.model}, but the model is now {self._version}."
        return replace(reply, text=why, status="failed")

    def tokens(self) -> int:
        """Of all the stored tries and their prompts, whichever model gave them."""
        return sum(stored.get("tokens", 0) for stored in _stored_tries(self._folder, "*/*.json"))


@dataclass(eq=False, repr=False)
class PromptedModel(Configured, ABC):
    """`max_tokens` bounds a reply with its thinking. With `stop_early`, asking ends once most
    replies are cut off.

    A `silent` model weighs choices, or else says yes or no after up to `thinking` tokens.
    `logprobs` asks for one of those ways. Without it, the model takes the first if it can.
    """

    name: str
    _: KW_ONLY
    form: str | None = None
    template: str | None = None
    teach: Teaching = "answer"
    max_tokens: int | None = None
    temperature: Annotated[float, Between(0)] = 0
    stop_early: bool = True
    silent: bool = False
    thinking: Annotated[int, Between(0)] | None = None
    logprobs: bool | None = None

    in_context = True
    _usual_tokens: ClassVar[int]

    def __post_init__(self) -> None:
        super().__post_init__()
        self.style = Style(self.form, self.template, self.teach)
        self.limit = self.max_tokens or self.style.reply_tokens(self._usual_tokens)
        self._check_silence()
        if self.silent:
            self.limit, self.stop_early = reply_limit(self.thinking or 0), False
        self.temperature = float(self.temperature)
        self._cut_off: Counter[bool] = Counter()
        self._shots: Examples | None = None
        self._store = ReplyStore(None, "", self.limit)
        self._token_cap: int | None = None
        self._spent = 0
        self._progress: Callable[[int, int], None] = lambda done, total: None

    def _check_silence(self) -> None:
        if not self.silent and (self.thinking is not None or self.logprobs is not None):
            raise InputError("thinking and logprobs are settings of silent reach. Add --silent.")
        if self.silent and (self.max_tokens or self.template or self.teach != "answer"):
            raise InputError(
                "A silent question has its own prompt and its own limit on the reply. "
                "Leave out max_tokens, template and teach."
            )
        if self.thinking or (self.silent and self.temperature):
            if self.logprobs:
                raise InputError(
                    "A model that gives log-probabilities writes nothing, so thinking and "
                    "temperature would have no effect. Leave them out, or set logprobs=false."
                )
            self.logprobs = False

    def gives_logprobs(self) -> bool:
        """Whether `weigh` may be called."""
        return self.silent and self.logprobs is not False

    def identity(self) -> dict[str, Any]:
        """Whatever decides the replies."""
        return self._source() | vars(self.style) | self._silence()

    @property
    def token_limit(self) -> tuple[str, int]:
        """A fingerprint of all but `max_tokens`, and that number."""
        return digest(self._source_at_any_limit(), vars(self.style)), self.limit

    def fit(self, train: Examples, context: Context) -> None:
        self._shots, self._store = train, self._store_in(context.cache)
        self._progress, self._token_cap = context.progress, context.token_cap
        self._spent = self._store.tokens() if self._token_cap else 0
        replies = (answer_text(train, index, self.style) for index in range(len(train)))
        self._require_room_for(len(_TOKEN.findall(reply)) for reply in replies)

    def predict(self, questions: Questions, sample: int = 0) -> list[Reply]:
        """Each value of `sample` gets replies of its own, which are stored apart.

        The replies of one call are all from the version of the model that was reported last.
        """
        keyed = list(self._keyed_prompts(questions, self._shots, sample))
        return self._replies(keyed, lambda prompts, keep: self._ask(prompts, keep, sample))

    def weigh(self, choices: Sequence[Choice]) -> list[Reply]:
        """For each choice, a reply with the log-probabilities of its endings."""
        source = self._source_at_any_limit()
        return self._replies([(digest(source, *each), each) for each in choices], self._weigh)

    def _replies(
        self, keyed: list[tuple[str, Request]], ask: Callable[[list[Request], Keep], None]
    ) -> list[Reply]:
        prompts, store = dict(keyed), self._store
        replies = {key: reply for key in prompts if (reply := store.get(key))}
        answered = {key for key, reply in replies.items() if reply.status != "failed"}
        self._cut_off.update(replies[key].is_cut_off for key in answered)
        # Last come those that failed before, or a few that always fail could keep the rest unasked.
        missing = sorted((key for key in prompts if key not in answered), key=replies.__contains__)

        def keep(position: int, reply: Reply) -> None:
            key = missing[position]
            tokens = _tokens_taken(prompts[key], reply)
            if reply.status == "failed":  # what it wrote before it broke off is only counted
                reply = replace(reply, reasoning="")
            reply = store.put(key, reply, tokens)
            replies[key] = reply.after(replies[key]) if key in replies else reply
            self._spent += tokens
            self._progress(len(replies), len(prompts))
            if reply.status != "failed":
                answered.add(key)
                self._cut_off[reply.is_cut_off] += 1
            if len(answered) < len(prompts):
                self._stop_if_due()

        def in_order(otherwise: Reply) -> list[Reply]:
            return [store.if_current(replies.get(key, otherwise)) for key, _ in keyed]

        try:
            for _ in range(2):  # the second pass is for replies that a new version has outdated
                if missing:
                    self._stop_if_due()
                    ask([prompts[key] for key in missing], keep)
                missing = [key for key in replies if store.is_outdated(replies[key])]
                answered.difference_update(missing)
        except StoppedError as stop:
            stop.replies = in_order(
                _OVER_THE_CAP if isinstance(stop, TokenCapError) else _NOT_ASKED
            )
            # The requests under way may have been the last.
            if any(reply.status == "failed" for reply in stop.replies):
                raise
        return in_order(_NOT_ASKED)

    def estimate(
        self, shots: Examples | None, questions: Questions, cache: Path | None, sample: int = 0
    ) -> Iterable[tuple[str, int, int]]:
        """The key, prompt tokens and most reply tokens of each request that is still to be made."""
        store = self._store_in(cache if self.in_context else None)
        prompts = dict(self._keyed_prompts(questions, shots if self.in_context else None, sample))
        return [
            (key, estimated_tokens(asked), self.limit)
            for key, asked in prompts.items()
            if (store.get(key) or _NOT_ASKED).status == "failed"
        ]

    def _store_in(self, folder: Path | None) -> ReplyStore:
        payer, limit = self.token_limit
        return ReplyStore(folder, digest(self._source_at_any_limit()), limit, payer)

    def _source_at_any_limit(self) -> dict[str, Any]:
        source = self._source() | self._silence()
        return {name: value for name, value in source.items() if name != "max_tokens"}

    def _silence(self) -> dict[str, Any]:
        in_words = self.logprobs is False
        return those_in_use(silent=self.silent, thinking=self.thinking, in_words=in_words)

    def _require_room_for(self, taught_tokens: Iterable[int]) -> None:
        if (longest := max(taught_tokens, default=0)) > self.limit:
            raise InputError(
                f"A reply that is taught has about {longest:,} tokens, so one like it would be cut "
                f"off. Raise max_tokens from {self.limit:,}."
            )

    def _stop_if_due(self) -> None:
        cut, whole = self._cut_off[True], self._cut_off[False]
        if self.stop_early and cut - whole >= _MOST_SURPLUS_CUT_OFF:
            raise StoppedError(
                f"{cut:,} of {cut + whole:,} replies were cut off, so a score would measure the "
                f"token limit and not the model. Raise max_tokens from {self.limit:,}, which "
                "keeps the complete replies. Or turn thinking off, with reasoning_effort=none "
                '(Ollama) or chat_template_kwargs={"enable_thinking": false}, '
                "or set stop_early=false."
            )
        if self._token_cap is not None and self._spent >= self._token_cap:
            raise TokenCapError(
                f"The study has reached its cap of {self._token_cap:,} tokens. Every reply is "
                "kept. To resume, run the same command with a higher --token-cap."
            )

    def _keyed_prompts(
        self, questions: Questions, shots: Examples | None, sample: int
    ) -> Iterator[tuple[str, Prompt]]:
        source = self._source_at_any_limit() | those_in_use(sample=sample)
        for index in range(len(questions)):
            if self.silent:
                asked = yes_or_no(questions, index, self.form)
            else:
                asked = prompt(questions, index, shots, self.style)
            yield digest(source, asked.turns), asked

    @abstractmethod
    def _source(self) -> dict[str, Any]:
        """Whatever decides the reply to a given prompt."""

    @abstractmethod
    def _ask(self, prompts: list[Prompt], keep: Keep, sample: int) -> None: ...

    @abstractmethod
    def _weigh(self, choices: list[Choice], keep: Keep) -> None: ...


def estimated_tokens(asked: Prompt) -> int:
    """A token for six letters, two punctuation marks, a line break or any other character."""
    return sum(_TOKENS_AROUND_A_MESSAGE + len(_TOKEN.findall(turn)) for turn in asked.turns)


def _tokens_taken(asked: Prompt | Choice, reply: Reply) -> int:
    """Estimated where a request wrote something that went uncounted, so that a cap still holds."""
    written = reply.reasoning if reply.status == "failed" else reply.reasoning + reply.text
    if (
        reply.seconds is None
        or isinstance(asked, Choice)
        or (reply.status == "failed" and not written)
    ):
        return (reply.prompt_tokens or 0) + (reply.completion_tokens or 0)
    said = reply.completion_tokens or len(_TOKEN.findall(written))
    return (reply.prompt_tokens or estimated_tokens(asked)) + said


def those_in_use(**settings: Any) -> dict[str, Any]:
    """An unused setting stays out of a key, so that replies stored without it are found."""
    return {name: value for name, value in settings.items() if value}


def checked_fields(name: str, value: object, reserved: Collection[str]) -> dict[str, Any]:
    """The setting `name` as a JSON object, which may have none of the `reserved` keys."""
    try:
        fields = json.loads(json.dumps({} if value is None else value, allow_nan=False))
    except (TypeError, ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise InputError(
            f'{name} must be a JSON object with its keys in quotes, as in {name}={{"key": false}}.'
        )
    if taken := sorted(fields.keys() & reserved):
        raise InputError(f"{name} may not hold {taken[0]}, which sorites sets itself. Remove it.")
    return fields


def require_extra(extra: str, *modules: str) -> None:
    """Looks for the modules without importing them, which would take seconds."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise missing_extra(module, extra, "this model")


def tokens_by_model(
    folder: Path, limits: Mapping[str, tuple[str, int]], kept: Mapping[str, Iterable[Reply]]
) -> dict[str, tuple[int, int]]:
    """The prompt and completion tokens reported for each model. No try counts for two.

    `limits` has each prompted model's `token_limit`, and `kept` the replies in each model's runs,
    each once. The store adds the tries that no run has kept, such as those at a lower limit.
    """
    asker = {reply.request: model for model, replies in kept.items() for reply in replies}
    paid: dict[str, list[Reply]] = {model: [] for model in (*limits, *kept)}
    counted = set()
    for stored in _stored_tries(folder, "*/*.json"):
        reply, limit = Reply.from_json(stored), stored["max_tokens"]
        payers = [
            (most, model != asker.get(reply.request), model)
            for model, (payer, most) in limits.items()
            if payer == stored.get("payer") and most >= limit
        ]
        if payers:
            paid[min(payers)[-1]].append(reply)
            counted.add(reply.request)
    for model, replies in kept.items():
        paid[model] += (r for r in replies if r.request is None or r.request not in counted)
    totals = {model: Reply("").after(*replies) for model, replies in paid.items()}
    return {m: (t.prompt_tokens or 0, t.completion_tokens or 0) for m, t in totals.items()}


def _stored_tries(folder: Path | None, pattern: str) -> Iterator[dict[str, Any]]:
    """A file that cannot be read counts as missing."""
    for path in sorted(folder.glob(pattern)) if folder else ():
        with suppress(OSError, ValueError):
            match stored := json.loads(path.read_bytes()):
                case {"max_tokens": int(), "text": str(), "status": _}:
                    if stored.get("version") == _STORE_FORMAT:
                        yield stored

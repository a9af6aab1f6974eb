"""What local and served models share: prompts out, replies in, and nothing asked for twice."""

import importlib.util
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from sorites.base.errors import InputError, missing_extra
from sorites.base.files import write_output
from sorites.base.hashing import digest
from sorites.data.questions import Examples, Questions
from sorites.models.interface import Context
from sorites.models.neural.checks import require_counts
from sorites.text.prompts import Prompt, Style, prompt
from sorites.text.reply import Reply

Keep = Callable[[int, Reply], None]
"""Takes the reply to the prompt at a position, as soon as it is there, from any thread."""

_TOKEN = re.compile(r"[A-Za-z]{1,6}|[!-/:-@\[-`{-~]{1,2}|\n+|\S")
_TOKENS_AROUND_A_MESSAGE = 4
_NOT_ASKED = Reply("Not asked, since the questions before it got no reply.", "failed")
_STORE_VERSION = 1


class PromptedModel(ABC):
    in_context = True

    def __init__(self, name: str, form: str | None, template: str | None, max_tokens: int) -> None:
        require_counts(max_tokens=max_tokens)
        self.name, self.max_tokens = name, max_tokens
        if not isinstance(template, str | None):
            raise InputError(f"template is the text of a prompt, not {template!r}.")
        self.style = Style(form, template)
        self._shots: Examples | None = None
        self._store = ReplyStore(None)
        self._progress: Callable[[int, int], None] = lambda done, total: None

    def identity(self) -> dict[str, Any]:
        """Whatever decides the replies."""
        return self._source() | asdict(self.style)

    def fit(self, train: Examples, context: Context) -> None:
        self._shots, self._store = train, ReplyStore(context.cache)
        self._progress = context.progress

    def predict(self, questions: Questions) -> list[Reply]:
        keyed = list(self._keyed_prompts(questions, self._shots))
        prompts = dict(keyed)
        replies = {key: reply for key in prompts if (reply := self._store.get(key))}
        # Last come those that failed before, or a few that always fail could keep the rest unasked.
        missing = sorted((key for key in prompts if key not in replies), key=self._store.has_failed)

        def keep(position: int, reply: Reply) -> None:
            self._store.put(missing[position], reply)
            replies[missing[position]] = reply
            self._progress(len(replies), len(prompts))

        if missing:
            self._ask([prompts[key] for key in missing], keep)
        return [replies.get(key, _NOT_ASKED) for key, _ in keyed]

    def estimate(
        self, shots: Examples | None, questions: Questions, cache: Path | None
    ) -> Iterable[tuple[str, int, int]]:
        """The key, prompt tokens and most reply tokens of each request that is still to be made."""
        store = ReplyStore(cache if self.in_context else None)
        prompts = dict(self._keyed_prompts(questions, shots if self.in_context else None))
        return [
            (key, estimated_tokens(asked), self.max_tokens)
            for key, asked in prompts.items()
            if store.get(key) is None
        ]

    def _keyed_prompts(
        self, questions: Questions, shots: Examples | None
    ) -> Iterator[tuple[str, Prompt]]:
        source = self._source()
        for index in range(len(questions)):
            asked = prompt(questions, index, shots, self.style)
            yield digest(source, asked.turns), asked

    @abstractmethod
    def _source(self) -> dict[str, Any]:
        """Whatever decides the reply to a given prompt."""

    @abstractmethod
    def _ask(self, prompts: list[Prompt], keep: Keep) -> None: ...


class ReplyStore:
    """Replies on disk, a file each, so that any number of processes may write and any may die.

    Without a folder, it keeps nothing.
    """

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder

    def get(self, key: str) -> Reply | None:
        """A failure is no reply, and neither is a file that cannot be read."""
        if self._folder is None:
            return None
        try:
            stored = json.loads(_path(self._folder, key, has_failed=False).read_bytes())
        except (OSError, ValueError):
            return None
        match stored:
            case {"version": version, "text": str(text), "status": "complete" | "truncated"}:
                return Reply(text, stored["status"]) if version == _STORE_VERSION else None
        return None

    def has_failed(self, key: str) -> bool:
        return self._folder is not None and _path(self._folder, key, has_failed=True).exists()

    def put(self, key: str, reply: Reply) -> None:
        if self._folder is not None:
            content = {"version": _STORE_VERSION, "status": reply.status, "text": reply.text}
            write_output(_path(self._folder, key, reply.status == "failed"), json.dumps(content))


def _path(folder: Path, key: str, has_failed: bool) -> Path:
    # A failure has a file of its own, so it cannot replace a reply that another process got.
    return folder / key[:2] / f"{key}.{'failed' if has_failed else 'json'}"


def estimated_tokens(asked: Prompt) -> int:
    """A token for six letters, two punctuation marks, a line break or any other character."""
    return sum(_TOKENS_AROUND_A_MESSAGE + len(_TOKEN.findall(turn)) for turn in asked.turns)


def require_extra(extra: str, *modules: str) -> None:
    """Looks for the modules without importing them, which would take seconds."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise missing_extra(module, extra, "this model")

"""`openai:NAME`: a model behind any chat-completions server."""

import math
import threading
from numbers import Real
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from sorites.base.errors import InputError
from sorites.models.language.prompted import Keep, PromptedModel, require_extra
from sorites.models.neural.checks import require_counts, require_positive
from sorites.text.prompts import Prompt

if TYPE_CHECKING:
    from sorites.models.language.server import Server

_MOST_CONCURRENCY = 512
_MOST_RETRIES = 100
_EXAMPLE = "as in --base-url http://127.0.0.1:8000/v1"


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
        from sorites.models.language.server import Server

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

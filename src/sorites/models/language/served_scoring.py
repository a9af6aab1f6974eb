"""Log-probabilities of given endings from a server.

The chat API gives only those of the likeliest tokens, which an ending is often not among. So
these use the endpoints with which llama.cpp and vLLM give that of any token.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from sorites.models.language.responses import Fault
from sorites.models.language.silence import shared_tokens, weighed
from sorites.text.reply import Reply, closing_tag_owed
from sorites.text.silent import Choice

_CERTAIN = 1000  # a bias that outweighs any logit
_ROUNDING = 1e-3


@dataclass
class Scorer(ABC):
    """For one choice. An answer of another shape than the server's documents give is a fault."""

    post: Callable[[str, dict[str, Any]], Any]
    """Sends a body to a path under the server's root, and returns the JSON that comes back."""
    chat: bool
    _model: str | None = field(default=None, init=False)

    def weigh(self, choice: Choice) -> Reply | Fault:
        try:
            start, *wholes = self._tokens(choice, ("", *choice.endings))
            shared = shared_tokens(start, wholes)
            found = [self._logprobs(whole, shared) for whole in wholes]
            is_sound = shared > 0 and all(n <= _ROUNDING for own in found for n in own)
        except (LookupError, TypeError, ValueError, AttributeError):
            is_sound = False
        if not is_sound:
            return Fault("declined", "gave no log-probability for an ending")
        reply = weighed(choice, list(map(math.fsum, found)), sum(map(len, wholes)))
        return replace(reply, model=self._model if isinstance(self._model, str) else None)

    @abstractmethod
    def _tokens(self, choice: Choice, endings: tuple[str, ...]) -> list[list[int]]:
        """Of the whole text, with each ending."""

    @abstractmethod
    def _logprobs(self, tokens: list[int], first: int) -> list[float]:
        """Of each token from `first` on."""


class LlamaCpp(Scorer):
    """It reports the probability, before any bias, of a token that a bias makes it write."""

    def _tokens(self, choice: Choice, endings: tuple[str, ...]) -> list[list[int]]:
        start = choice.text
        if self.chat:
            whole = self.post("apply-template", {"messages": _turns(choice, "")})["prompt"]
            if not whole.endswith(choice.lead):
                raise ValueError("The server does not continue a reply.")
            opening = whole.removesuffix(choice.lead)
            start = opening + (closing_tag_owed(opening) or "") + choice.lead
        bodies = ({"content": start + ending, "add_special": True} for ending in endings)
        return [self.post("tokenize", body)["tokens"] for body in bodies]

    def _logprobs(self, tokens: list[int], first: int) -> list[float]:
        # One at a time, since tokens that a draft model proposes come without a probability.
        return [self._logprob(tokens[:n], tokens[n]) for n in range(first, len(tokens))]

    def _logprob(self, before: list[int], token: int) -> float:
        body = {"prompt": before, "n_predict": 1, "logit_bias": [[token, _CERTAIN]]}
        body |= {"n_probs": 1, "post_sampling_probs": False, "temperature": 0, "cache_prompt": True}
        answer = self.post("completion", body)
        (written,), self._model = answer["completion_probabilities"], answer.get("model")
        if written["id"] != token or answer["tokens_evaluated"] != len(before):
            raise ValueError("The server weighed another text.")
        likeliest = written["top_logprobs"][0]
        if likeliest["id"] != token and not written["logprob"] <= likeliest["logprob"]:
            raise ValueError("The server reports a default for a token outside the likeliest.")
        return written["logprob"]


class Vllm(Scorer):
    """It repeats a prompt with the probability of each token."""

    def _tokens(self, choice: Choice, endings: tuple[str, ...]) -> list[list[int]]:
        goes_on = {"continue_final_message": True, "add_generation_prompt": False}
        bodies = (
            {"messages": _turns(choice, end)} | goes_on
            if self.chat
            else {"prompt": choice.text + end}
            for end in endings
        )
        return [self.post("tokenize", body)["tokens"] for body in bodies]

    def _logprobs(self, tokens: list[int], first: int) -> list[float]:
        body = {"prompt": tokens, "echo": True, "logprobs": 1, "max_tokens": 1, "temperature": 0}
        answer = self.post("v1/completions", body)
        found, self._model = answer["choices"][0]["logprobs"]["token_logprobs"], answer.get("model")
        if len(found) != len(tokens) + 1:
            raise ValueError("The server did not repeat the prompt.")
        return found[first:-1]


SCORERS = (LlamaCpp, Vllm)
TRIAL = Choice("Name a digit.", "Here is one:", (" 1", " 2"))


def passes_trial(reply: Reply) -> bool:
    """A server that reports probabilities after its bias would be certain of both endings."""
    return sum(map(math.exp, reply.logprobs or ())) <= 1 + _ROUNDING


def _turns(choice: Choice, ending: str) -> list[dict[str, str]]:
    said = choice.lead + ending
    return [{"role": "user", "content": choice.prompt}, {"role": "assistant", "content": said}]

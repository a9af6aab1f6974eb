"""An answer given as JSON, put into the words that the rest of the reader knows."""

import json
import re
from collections.abc import Callable
from typing import Any

from sorites.text.sentences import NO_PROOF

JSON_START = r'\{(?=\s{0,40}")|\[(?=\s{0,40}["\[{])'

_DECODER = json.JSONDecoder(strict=False)
_DEEPEST = 6
# In order of precedence. No other key is read, so reasoning and a restated KB do not count.
_ANSWER_KEYS = [
    re.compile(pattern)
    for pattern in (
        "final.*|answers?",
        "(?!un|ir|non|not).*(used|needed|required|relevant|necessary|cited|selected).*",
        "proof.*|result|response|solution|output",
        "premises?(numbers?|ids?|indices)?|chain|path|steps|text|formula|number|id|index",
    )
]
_VALIDITY_KEYS = re.compile("(is)?(valid|provable|proved|proven|entailed|follows)|proofexists")
_ENDS = (("from", "to"), ("if", "then"), ("antecedent", "consequent"), ("source", "target"))


def json_in_words(text: str, start: int, is_name: Callable[[str], bool]) -> tuple[str, int] | None:
    """The answer in the JSON value at `start`, and where the value ends. None if it is no JSON."""
    try:
        value, end = _DECODER.raw_decode(text, start)
    except (ValueError, RecursionError):
        return None
    words = _words(value, is_name, 0)
    is_whole = isinstance(value, dict) and words and not _ends(_fields(value))
    return f"\nAnswer: {words}\nNote:" if is_whole else words, end


def _words(value: Any, is_name: Callable[[str], bool], depth: int) -> str:
    if depth > _DEEPEST:
        return ""
    if isinstance(value, dict):
        fields = _fields(value)
        if ends := _ends(fields):
            return _chain(ends)
        if any(given is False and _VALIDITY_KEYS.fullmatch(key) for key, given in fields.items()):
            return NO_PROOF
        for keys in _ANSWER_KEYS:
            for key, given in fields.items():
                is_answer = keys.fullmatch(key) and not _is_yes(given)
                if is_answer and (words := _words(given, is_name, depth + 1)):
                    return words
        return ""
    if isinstance(value, list) and value:
        if len(value) > 1 and all(isinstance(item, str) and is_name(item) for item in value):
            return _chain(value)
        return ", ".join(_words(item, is_name, depth + 1) for item in value)
    return NO_PROOF if value is None or value is False or value == [] else str(value)


def _fields(value: dict[str, Any]) -> dict[str, Any]:
    return {re.sub("[^a-z]", "", key.lower()): given for key, given in value.items()}


def _ends(fields: dict[str, Any]) -> list[Any]:
    return next(([fields[a], fields[b]] for a, b in _ENDS if a in fields and b in fields), [])


def _chain(names: list[Any]) -> str:
    return " -> ".join(json.dumps(name) if isinstance(name, str | int) else "?" for name in names)


def _is_yes(given: Any) -> bool:
    """Such an answer leaves the premises to another key."""
    return given is True or (isinstance(given, str) and given.lower() in ("yes", "true", "valid"))

"""JSON as values, with numbers kept as written."""

import json
import re
from collections import Counter
from typing import Any

import numpy as np

from sorites.base.errors import excerpt
from sorites.formats import limits
from sorites.formats.interface import InputFile

_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_SPACE = re.compile(r"\s*")
_CHUNK = 1 << 20


def decode(file: InputFile) -> Any:
    """The file's one value, or a list of its values if it is JSON Lines."""
    check_nesting(file)

    def unique(members: list[tuple[str, Any]]) -> dict[str, Any]:
        value = dict(members)
        if len(value) < len(members):
            key = Counter(key for key, _ in members).most_common(1)[0][0]
            raise file.error(None, f"an object has the key {excerpt(key)} twice. Merge the two.")
        return value

    decoder = json.JSONDecoder(
        object_pairs_hook=unique,
        parse_int=str,
        parse_float=str,
        parse_constant=lambda _: None,  # pandas and Python write NaN for a missing value
    )
    text = file.text.rstrip()
    values: list[Any] = []
    end = 0
    try:
        while end < len(text) or not values:
            space = _SPACE.match(text, end)
            value, end = decoder.raw_decode(text, space.end() if space else end)
            values.append(value)
    except json.JSONDecodeError as error:
        raise file.error(
            error.lineno,
            f"is not valid JSON at column {error.colno} ({error.msg.removesuffix(' at')}). Look "
            "for a missing or spare comma, quote or bracket; JSON has no comments.",
        ) from None
    return values[0] if len(values) == 1 else values


def check_nesting(file: InputFile) -> None:
    brackets = np.frombuffer(_STRING.sub(b"", file.data).translate(None, _NOT_BRACKETS), np.uint8)
    depth = 0
    for start in range(0, len(brackets), _CHUNK):
        opens = np.isin(brackets[start : start + _CHUNK], list(b"[{"))
        depths = depth + np.cumsum(np.where(opens, 1, -1))
        if depths.max() > limits.NESTING:
            raise file.error(
                None, f"is nested past the limit of {limits.NESTING}. Give it as a list of pairs."
            )
        depth = int(depths[-1])

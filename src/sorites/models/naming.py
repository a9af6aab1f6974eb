"""Models as text: `name`, `file.py:Class`, and either with `(setting=value, ...)`."""

import ast
import re
from collections.abc import Mapping
from typing import Any

from sorites.base.errors import InputError, excerpt

_WITH_SETTINGS = re.compile(r"(.*?[^\s(])\s*\((\s*\w+\s*=.*|\s*)\)", re.DOTALL)
_BARE_WORD = re.compile(r"[A-Za-z][\w.-]*")
_WORDS = {"true": True, "false": False}


def split_list(text: str) -> list[str]:
    """Split at the commas that stand outside brackets."""
    parts, depth = [""], 0
    for character in text:
        depth += (character in "([") - (character in ")]")
        if character == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts if part.strip()]


def parse_model(text: str) -> tuple[str, dict[str, Any]]:
    match = _WITH_SETTINGS.fullmatch(text.strip())
    if match is None:
        return text.strip(), {}
    settings = {}
    for setting in split_list(match[2]):
        name, equals, value = (part.strip() for part in setting.partition("="))
        if not equals or not name.isidentifier() or name in settings:
            raise InputError(
                f"{excerpt(text)}: {excerpt(setting)} is no setting, or a repeated one. "
                "Write settings as in transformer(layers=2,positions=rotary)."
            )
        settings[name] = _value(value)
    return match[1], settings


def model_label(name: str, settings: Mapping[str, Any]) -> str:
    """The text that `parse_model` reads back, with the settings in alphabetical order."""
    listed = ",".join(f"{key}={_text(value)}" for key, value in sorted(settings.items()))
    return f"{name}({listed})" if listed else name


def _value(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return _WORDS.get(text, text)


def _text(value: Any) -> str:
    is_bare = isinstance(value, str) and _BARE_WORD.fullmatch(value) and _value(value) == value
    return value if is_bare else repr(value)

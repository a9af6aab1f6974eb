"""Errors that are the user's to fix, and the wording that they share."""

import difflib
import importlib
from collections.abc import Iterable
from itertools import islice
from os import PathLike
from types import ModuleType

# difflib compares in Python, so a huge vocabulary would turn an error into a wait.
_MOST_CANDIDATES = 20_000
_LONGEST_EXCERPT = 80


class InputError(ValueError):
    """Bad input. The message gives the place, the cause and the fix."""

    @classmethod
    def at(cls, file: str | PathLike[str], line: int | None, message: str) -> "InputError":
        place = f"{file}" if line is None else f"{file}, line {line}"
        return cls(f"{place}: {message}")


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def excerpt(text: str) -> str:
    """Quote a user's text for a message: short, and with no control characters."""
    short = text if len(text) <= _LONGEST_EXCERPT else text[:_LONGEST_EXCERPT] + "…"
    return '"' + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in short) + '"'


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that names the nearest known word; empty if none is."""
    by_folded = {name.casefold(): name for name in islice(known, _MOST_CANDIDATES)}
    nearest = difflib.get_close_matches(word.casefold()[:200], by_folded, n=1, cutoff=0.5)
    return f" Did you mean {excerpt(by_folded[nearest[0]])}?" if nearest else ""


def unknown_choice(kind: str, word: str, known: Iterable[str]) -> InputError:
    choices = list(known)
    return InputError(
        f"There is no {kind} {excerpt(word)}.{suggestion(word, choices)} "
        f"Choose from: {', '.join(choices)}."
    )


def missing_extra(module: str, extra: str, needed_by: str) -> InputError:
    return InputError(
        f"{needed_by} needs {module}, which is not installed. "
        f'In the sorites folder, run: pip install ".[{extra}]"'
    )


def import_extra(module: str, extra: str, needed_by: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if error.name != module:
            raise
        raise missing_extra(module, extra, needed_by) from None

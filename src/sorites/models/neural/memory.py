"""The refusal of a model that would need too much memory, made before any is taken."""

import os

from sorites.base.errors import InputError, excerpt

_SETTING = "SORITES_MODEL_GB"
_GIGABYTES = "4"
BYTES_A_NUMBER = 4


def allowed_bytes() -> float:
    text = os.environ.get(_SETTING) or _GIGABYTES
    try:
        allowed = float(text)
    except ValueError:
        allowed = 0
    if not allowed > 0:
        raise InputError(f"{_SETTING} must be a number above 0, not {excerpt(text)}.")
    return allowed * 1e9


def require_room(numbers: int, what: str, fix: str) -> None:
    """`numbers` is a rough count of the floats that `what` holds at its peak."""
    needed, allowed = numbers * BYTES_A_NUMBER / 1e9, allowed_bytes() / 1e9
    if needed > allowed:
        raise InputError(
            f"{what} would need about {needed:,.1f} GB of memory, and the limit is {allowed:g}. "
            f"{fix} If you have the memory, raise the limit with the variable {_SETTING}."
        )


def require_room_for_answers(model: str, questions: int, premises: int) -> None:
    # The probabilities, and the copies that are made as they are read.
    require_room(
        3 * questions * premises,
        f"{model}'s answers to {questions:,} questions about {premises:,} premises",
        "Ask fewer, with --per-length.",
    )

"""An answer in words, as a language model gives it."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Reply:
    text: str
    """For a failed reply, what went wrong."""
    status: Literal["complete", "truncated", "failed"] = "complete"

"""What can be said of an answer."""

from enum import StrEnum


class Verdict(StrEnum):
    CORRECT = "correct"
    """Proves the hypothesis with no spare premise, or is empty for an invalid one."""
    REDUNDANT = "redundant"
    """Proves it, with spare premises."""
    INCOMPLETE = "incomplete"
    """Names premises that do not prove a valid hypothesis."""
    MISSED = "missed"
    """Is empty for a valid hypothesis."""
    SPURIOUS = "spurious"
    """Names premises for an invalid hypothesis."""
    INVENTED = "invented"
    """Cites a premise that is not in the knowledge base."""
    UNREADABLE = "unreadable"
    """A reply in words that holds no answer."""
    TRUNCATED = "truncated"
    """A reply in words that was cut off."""
    FAILED = "failed"
    """No reply came. Left out of accuracy."""

    @property
    def code(self) -> int:
        """The verdict's number in arrays."""
        return list(Verdict).index(self)

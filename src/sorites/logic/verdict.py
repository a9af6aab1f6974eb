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


class WrongStep(StrEnum):
    """What is wrong with the first wrong step of a wrong answer."""

    WRONG_BRANCH = "wrong branch"
    """The premise is on no proof of the hypothesis, or the answer proves it without that one."""
    SKIPPED_STEP = "skipped step"
    """The answer lacks a step that would connect the premise to those before it."""
    READ_BACKWARDS = "read backwards"
    """The premise is followed against its direction, or a reply writes the reverse of one."""
    INVENTED_PREMISE = "invented premise"
    """The premise is not in the knowledge base."""
    REPEAT = "repeat"
    """The premise was already cited, or its conclusion was already derived."""
    EARLY_STOP = "early stop"
    """Every step follows, but the answer ends before the proof does."""


REVERSED = -2
"""In an answer's written order, the position of a formula that is the reverse of a premise."""

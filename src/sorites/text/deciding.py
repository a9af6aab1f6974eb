"""The answer that stands at the end of a reply. Nothing here knows which answer is right."""

from collections.abc import Iterable
from enum import IntEnum

from sorites.text.statements import Cited, Statement

# A KB this small may well be cited whole, as a proof.
_SMALL_KB = 3


class _Rank(IntEnum):
    """How firmly an answer was given. Only an equal or a correction replaces it."""

    IN_PASSING = 0
    HEADED = 1
    FINAL = 2


def decide(statements: Iterable[Statement], premises: int) -> set[int] | None:
    """The positions cited, none for "no proof"; None if no answer stands."""
    standing = _Standing(premises)
    for statement in statements:
        if isinstance(statement, Cited):
            standing.cite(statement)
        else:
            standing.hear(statement)
        standing.last = statement
    if standing.is_owed:
        return None
    return set() if standing.says_no else standing.cited or None


class _Standing:
    def __init__(self, premises: int) -> None:
        self.premises = premises
        self.cited: set[int] = set()
        """After "no proof", what has been cited since: it counts if the reply comes round."""
        self.says_no = self.is_tentative = False
        self.rank = _Rank.IN_PASSING
        self.awaited: _Rank | None = None
        """Set by a marker: the next answer replaces this one, with that rank."""
        self.is_owed = False
        """Whether "Answer:" still lacks its answer."""
        self.is_list = self.is_closed = self.is_affirmed = self.is_listing = False
        self.last: Statement | None = None
        self.latest: set[int] = set()
        """The last citations: those that a dead end follows."""

    def hear(self, cue: str) -> None:
        is_firm = self.says_no and not self.is_tentative
        if cue == "final":
            self.awaited, self.is_owed = _Rank.FINAL, True
        elif cue == "heading" and self.rank < _Rank.FINAL:
            self.awaited = max(self.awaited or _Rank.HEADED, _Rank.HEADED)
        elif cue == "listing" and self.rank is _Rank.IN_PASSING and not is_firm:
            self.awaited = self.awaited or _Rank.IN_PASSING
        elif cue in ("heading", "listing", "aside"):
            self.is_closed = self.is_closed or bool(self.cited) or self.says_no
        elif cue == "rejection":
            self.is_closed = True
        elif cue == "objection":
            self.hear("retraction" if self.rank and self.cited and not self.says_no else "dead_end")
        elif cue == "title":
            self.is_closed |= self.is_list and (self.rank is _Rank.FINAL or self._is_settled())
        elif cue == "turn":
            self.awaited, self.rank = self.awaited or _Rank.IN_PASSING, _Rank.IN_PASSING
            self.is_closed = self.is_affirmed = False
        elif cue in ("retraction", "doubt"):
            self._start(_Rank.FINAL if cue == "doubt" else _Rank.IN_PASSING)
            self.is_closed = cue == "doubt"
        elif cue == "yes":
            if self.is_owed or self.rank < _Rank.FINAL:
                self.says_no = False
            self.is_owed, self.is_affirmed = False, bool(self.cited)
        elif cue in ("plain no", "no", "dead_end"):
            self._deny(cue)

    def cite(self, cited: Cited) -> None:
        self.cited -= cited.discarded
        if not cited.positions:
            return
        is_own_list = cited.is_list and cited.starts_line
        is_repeat = cited.positions <= self.cited
        if cited.is_addition and self.cited and not self.says_no and not self.is_owed:
            self.awaited = None
        elif self.awaited is not None:
            if self.awaited is _Rank.IN_PASSING and is_repeat and not cited.is_list:
                return  # The reply is checking its answer.
            self._start(self.awaited, cited)
        elif self.says_no:
            if self.rank is _Rank.FINAL:
                return
            self.says_no = not (self.is_tentative or (is_own_list and self.last != "title"))
        elif self.is_listing or (self.rank is _Rank.IN_PASSING and self._sums_up(cited, is_repeat)):
            self._start(_Rank.IN_PASSING, cited)
        elif self.is_closed or (
            self.is_list and self.rank and not (cited.is_list or cited.is_item)
        ):
            return
        elif self.last is None:
            # The prompt asks for the premises alone, so an opening list is the answer.
            is_answer = cited.is_list and len(cited.positions) > 1
            self._start(_Rank.HEADED if is_answer else _Rank.IN_PASSING, cited)
        self.cited |= cited.positions
        self.latest = cited.positions
        is_whole_kb = len(cited.positions) >= self.premises > _SMALL_KB
        self.is_listing = is_whole_kb and self.rank < _Rank.FINAL

    def _deny(self, cue: str) -> None:
        if self.awaited:
            rank = self.awaited
        elif self.says_no:
            self.is_tentative &= cue == "dead_end"
            self.awaited = None
            return
        elif cue == "dead_end":
            if not (self.rank or self.is_affirmed):
                self.cited -= self.latest
                self.latest = set()
                self.says_no = self.is_tentative = True
            return
        elif self.is_closed and self.cited and cue == "no" and self.rank:
            return
        else:
            rank = _Rank.FINAL if cue == "plain no" and self.last is None else _Rank.IN_PASSING
        self._start(rank)
        self.says_no = True

    def _start(self, rank: _Rank, first: Cited | None = None) -> None:
        self.cited, self.rank, self.awaited = set(), rank, None
        self.says_no = self.is_tentative = self.is_owed = False
        self.is_closed = self.is_affirmed = self.is_listing = False
        self.is_list = first is not None and first.is_list

    def _is_settled(self) -> bool:
        return bool(self.rank) and len(self.cited) > 1

    def _sums_up(self, cited: Cited, is_repeat: bool) -> bool:
        """Whether it picks the proof out of what the reasoning has mentioned."""
        if cited.is_whole_chain and not cited.is_list:
            return True
        return is_repeat and cited.is_list and not cited.is_item and len(cited.positions) > 1

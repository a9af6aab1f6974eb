"""The fallback for a reply that marks no answer: what its English leaves standing at the end.

A bare list that opens the reply or follows a heading is the answer. Otherwise every premise that
the prose uses counts, even one that it only explores, but not one that it derives or sets aside.
"""

import re

from sorites.logic.syntax import NO_NAME, Row, Syntax
from sorites.text.marked import Citations
from sorites.text.outline import (
    BARE_NO,
    CITATION,
    CONCLUDING,
    DOUBTING,
    NO_PATH,
    NUMBERS,
    RETRACTING,
    SAYS_NO,
    SUPPOSING,
    THUS,
    TURNING,
    Outline,
    Sentence,
    prose_in,
    tidied,
)
from sorites.text.tokens import ITEM

_NEEDED = "(?:needed|used|required|necessary|relevant|minimal)"
_CUE = re.compile(
    rf"\b(?:(?P<retraction>{RETRACTING}|my mistake)|(?P<turn>{TURNING})"
    "|(?P<aside>(?:wrong|incorrect|example|alternative) (?:answer|proof) :|answer is not"
    "|(?:explanation|note|reason|(?:unused|other|remaining) premises) :)"
    rf"|(?P<heading>(?:{_NEEDED} premises|premises (?:{_NEEDED}|that prove))"
    r"(?: \w+){0,6}? (?:are|:)"
    "|(?:proof|solution|result)(?: is)? :)"
    f"|(?P<yes>{THUS} (?:[,:] )?(?:we have )?GOAL(?! is not| does| can not| is false)"
    "|there is a proof|qed)"
    "|(?P<pause>but|however|because|since|although)) "
)
_NO_PATH = re.compile(rf"\b{NO_PATH}|\b(?:can not reach|unreachable|not reachable) ")
_ELSEWHERE = re.compile(
    r"(?:from|out of|beyond|after|through|via) (?!(?:the|these|\w+ (?:to|and)) )"
)
_QUALIFIED = re.compile(
    r"\b(?:converse|reverse|shorter|directly|F?\d+ alone|(?:using|with|via) (?:premise )?F?\d)"
)
_CITED_NUMBERS = re.compile(
    r"\b(?:(?:by|from|using|use|chaining|combining) |(?=premise|rule|fact|statement))"
    rf"{NUMBERS}|# \d+ |(?<![^ ]){NUMBERS}(?P<bare>(?:together )?(?:prove|do it|suffice))?"
)
# These two look at the few words before a citation, and the next two at those after it.
_SET_ASIDE = re.compile(
    r"\b(?:not|no|nor|without|missing|remove|drop|ignor\w+|except|instead of|rather than)"
    r"(?: have| need| use| a| any| the| direct| premises?| rule| link| like| that){0,5} $"
)
_CONCLUDED = re.compile(rf"(?:\b{CONCLUDING}|\d , we have |and (?:premise )?F?\d+ , )$")
_DERIVED = re.compile(
    r" (?:[(\[,] )?(?:(?:by|from) (?:trans|chain|step|.{0,12}and )|\d+ , \d+ [)\]])"
)
_DISMISSED = re.compile(
    r" (?:LINK F\d+ |(?:, |and )\d+ |and F\d+ (?=are))*+(?:[(),:|-] |which |this ){0,3}"
    rf"(?:(?:is|are|was|does|do) )?(?:no \| |not (?:{_NEEDED}|help|useful|a premise|given|in the)"
    r"|irrelevant|unnecessary|redundant|unused|(?:a )?dead end|(?:leads|goes) nowhere)"
)
_ADDING = re.compile(r"\b(?:also|additionally|in addition|forgot|add|as well|too|plus)\b")
_NEARBY = 60
# A KB this small may well be cited whole, as a proof.
_SMALL_KB = 3


def prose_answer(outline: Outline, syntax: Syntax, hypothesis: Row) -> Citations:
    prose = _Prose(outline, syntax, hypothesis)
    for sentence in outline.sentences:
        prose.read(sentence)
    positions = [] if prose.says_no else prose.positions()
    if prose.is_hedged or not (prose.says_no or positions):
        return Citations(None)
    first, last = outline.sentences[0], outline.sentences[-1]
    return Citations(positions, first.words[0].start, last.words[-1].end)


class _Prose:
    def __init__(self, outline: Outline, syntax: Syntax, hypothesis: Row) -> None:
        self.outline, self.slots = outline, syntax.slots
        self.goal = self._names(hypothesis)
        self.cited: list[str] = []
        self.last_clause = 0
        """Where the citations of the latest clause begin."""
        self.says_no = self.is_tentative = self.is_hedged = False
        self.is_due = True
        """Whether an answer is due, as at the start: the next citations replace all before."""
        self.is_settled = False
        """Whether a bare list came when an answer was due, so that prose only explains it."""
        self.is_closed = False
        self.names: set[int] = set()
        self.derived: set[Row] = set()
        self.steps: set[str] = set()
        self.doubtful: set[str] = set()
        """Derived steps, and names that prose mentions: these count only if they are premises."""
        self.taken_back: list[tuple[str, int]] = []
        """What was set aside, and how many citations came before that."""
        self.run: set[str | Row] = set()
        """What the bare lists in a row have cited, to tell when they restate the whole KB."""

    def read(self, sentence: Sentence) -> None:
        text, start = tidied(sentence.text), 0
        is_supposed = sentence.mark == "?" or bool(SUPPOSING.search(text.replace("without", "")))
        if sentence.mark != "?" and BARE_NO.match(text) and not _CUE.search(text):
            self._restart(says_no=not self.cited or text.startswith("none"))
        if re.search(r"\binstead (?!of)", text):
            self.is_due, self.is_closed = True, False
        for cue in (*_CUE.finditer(text), None):
            clause = text[start : cue.start() if cue else len(text)]
            if is_supposed or not self._denies(clause):
                is_list = not (prose_in(clause) or text.endswith("since ", 0, start))
                self._cite(clause, is_list, is_own_line=not start and sentence.breaks > 0)
            kind, start = (cue.lastgroup, cue.end()) if cue else (None, 0)
            if kind == "retraction":
                self._restart()
            elif kind in ("turn", "heading"):
                self.is_due, self.is_closed = True, False
            elif kind == "aside":
                self.is_closed = True
            elif kind == "yes" and not is_supposed:
                self.says_no, self.is_settled = False, bool(self.cited)
        # What "No proof. The only chain is:" announces is no new answer.
        self.is_closed |= self.says_no and not self.is_tentative and text.endswith(": ")
        self.is_closed |= bool(self.run) and text == "premises : "  # of a question that it made up

    def _restart(self, says_no: bool = False) -> None:
        self.cited, self.last_clause, self.says_no, self.is_due = [], 0, says_no, not says_no
        self.is_tentative = self.is_hedged = self.is_settled = self.is_closed = False
        self.taken_back = []

    def _denies(self, clause: str) -> bool:
        """Whether the clause speaks of having no proof, and if so, take note of it."""
        no = SAYS_NO.search(clause) or _NO_PATH.search(clause)
        if no is None:
            return False
        if _QUALIFIED.search(clause) or (self.cited and "without" in clause):
            return True
        if _ELSEWHERE.match(clause, no.end()):  # a dead end, unless nothing follows
            if not (self.is_settled or self.says_no):
                del self.cited[self.last_clause :]
                self.says_no = self.is_tentative = True
        elif not DOUBTING.search(clause):
            self._restart(says_no=True)
        elif " or " in f" {clause}":
            self.is_hedged = True
        return True

    def _cite(self, clause: str, is_list: bool, is_own_line: bool) -> None:
        citations = self._citations(clause, is_list)
        if not citations:
            self.run = self.run if is_list else set()
            return
        if self.says_no and not (self.is_tentative or self.is_due or (is_list and is_own_line)):
            self.cited += citations  # These count if the reply comes round.
            return
        is_addition = bool(_ADDING.search(clause)) and not self.says_no
        if self.is_closed or (self.is_settled and not (is_list or is_addition or self.is_due)):
            return
        if (self.is_due and not is_addition) or self._is_whole_chain(clause, citations):
            self._restart()
            self.is_settled = is_list and len(citations) > 1 and not clause.startswith(ITEM)
        self.says_no, self.last_clause = False, len(self.cited)
        self.cited += citations
        self.run = self.run if is_list else set()
        self.run.update(c if c.isdigit() else self._row(c) for c in citations if is_list)
        self.is_due = len(self.run) >= self.outline.premises > _SMALL_KB
        self.run = set() if self.is_due else self.run

    def _citations(self, clause: str, is_list: bool) -> list[str]:
        """Those that the clause uses. It takes back those that it sets aside."""
        called = {
            at
            for found in _CITED_NUMBERS.finditer(clause)
            if found["bare"] or not found[0][0].isdigit()
            for at in range(*found.span())
        }
        used, numbers, concludes = [], 0, "GOAL" in clause or "H" in clause
        for found in CITATION.finditer(clause):
            citation, before = found[0], clause[max(found.start() - _NEARBY, 0) : found.start()]
            after = clause[found.end() : found.end() + _NEARBY]
            if _DISMISSED.match(after):
                self.taken_back.append((citation, len(self.cited)))
            elif _SET_ASIDE.search(before):
                continue
            elif citation.isdigit():
                numbers += 1
                # Beside a conclusion, numbers may be those of the reply's own steps.
                is_step = concludes and any(
                    c[0] == "F" and c not in self.doubtful for c in self.cited[-1:]
                )
                if (is_list or found.start() in called) and not is_step:
                    used.append(citation)
            elif citation[0] == "F" or is_list:
                row = self._row(citation)
                is_concluded = _DERIVED.match(after) or (not is_list and _CONCLUDED.search(before))
                if is_concluded and (numbers > 1 or self.names.issuperset(self._names(row))):
                    self.derived.add(row)
                    concludes = True
                if row in self.derived:
                    self.steps.add(citation)
                if row in self.derived or not (is_list or len(self._names(row)) > 1):
                    self.doubtful.add(citation)
                self.names.update(name for name in self._names(row) if name >= 0)
                used.append(citation)
        return used

    def positions(self) -> list[int]:
        """Only here does it matter which formulas are premises."""
        position = self.outline.position
        dropped = {position(citation): before for citation, before in self.taken_back}
        # A proof has fewer steps than premises. More are guesses, for the reader to sort out.
        steps = {self._row(c) for c in self.steps.intersection(self.cited) if position(c) < 0}
        is_guessing = len(steps) > len({p for c in self.cited if (p := position(c)) >= 0})
        forgiven = self.doubtful - self.steps if is_guessing else self.doubtful
        kept = [
            citation
            for at, citation in enumerate(self.cited)
            if at >= dropped.get(position(citation), 0) or position(citation) < 0
            if position(citation) >= 0 or citation not in forgiven
        ]
        return self.outline.positions(kept)

    def _is_whole_chain(self, clause: str, citations: list[str]) -> bool:
        """Whether the clause sums up with one chain between the names of the hypothesis."""
        if not 0 < clause.count("LINK") == len(citations) - 1 or any(map(str.isdigit, citations)):
            return False
        first, last = self._names(self._row(citations[0])), self._names(self._row(citations[-1]))
        return [first[0], last[-1]] == self.goal and bool(prose_in(clause))

    def _row(self, citation: str) -> Row:
        return self.outline.rows[int(citation[1:])]

    def _names(self, row: Row) -> list[int]:
        return [name for name in row[: self.slots] if name != NO_NAME]

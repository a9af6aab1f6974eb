"""An outline as a series of statements: cues such as "Answer:", and the citations between them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from sorites.text import phrases
from sorites.text.links import Row
from sorites.text.numbering import ITEM, as_cited, number_in, with_numbers
from sorites.text.outline import Formula

_SENTENCE = re.compile(r"[^\n.!?]*+[\n.!?]")
# A model without a chat format goes on to make up the next question.
_NEXT_QUESTION = re.compile(r"\n hypothesis : [PI]\d")
_NEXT_KB = "\n premises : "
_NUMBERS = re.compile(r"\d++ (?:(?:, |and ){1,2}\d++ )++")
_LISTED_NEXT = re.compile(r"[PIN]\d+ (?:, |and |or ){0,2}$")
_ANNOTATED = re.compile(r"[IH]\d++ [(\[]")
_NEARBY = 60
_MARKERS = ("final", "heading", "listing", "turn", "retraction")


@dataclass
class Cited:
    positions: set[int] = field(default_factory=set)
    """With -1 for any formula that is not in the KB."""
    discarded: set[int] = field(default_factory=set)
    is_list: bool = False
    """Whether it holds nothing but citations."""
    is_item: bool = False
    is_whole_chain: bool = False
    """Whether it is one chain from the hypothesis's first name to its second."""
    is_addition: bool = False
    starts_line: bool = False


Statement = str | Cited
"""A cue is the name of its pattern in `phrases`, or one of these:

"plain no": nothing but "no proof"; "doubt": "no proof" as one of two answers; "objection": a "no"
that is not the answer; "title": words that end in a colon; "prose": any other words.
"""


class Parser:
    def __init__(self, formulas: Sequence[Formula], premises: int, goals: Sequence[Row]) -> None:
        self.formulas, self.premises, self.goals = formulas, premises, goals
        self.labels: set[int] = set()
        self.derived: set[Row] = set()
        self.previous = ""
        """The last sentence, or the part of this one, that came before."""
        self.is_due = True
        """Whether an answer is due: at the start, and after a marker."""
        self.was_asked = False
        """Whether the last sentence was a question."""

    def statements(self, text: str) -> list[Statement]:
        """Lists on consecutive lines become one."""
        is_premise = any(f.row in self.goals and f.position >= 0 for f in self.formulas)
        text, self.labels = with_numbers(self._first_reply(text), is_premise)
        found: list[Statement] = []
        open_list, starts_line = None, True
        for match in _SENTENCE.finditer(text):
            sentence, end = match[0][1:-1], match[0][-1]
            if starts_line and not sentence and end == "\n":
                open_list = None
            for statement in self._sentence(sentence, end == "?", starts_line) if sentence else ():
                is_list = isinstance(statement, Cited) and statement.is_list
                if isinstance(statement, Cited) and is_list and open_list:
                    open_list.positions |= statement.positions
                    continue
                open_list = statement if isinstance(statement, Cited) and is_list else None
                found.append(statement)
            starts_line = end == "\n"
        return found

    def _first_reply(self, text: str) -> str:
        following = _NEXT_QUESTION.search(text) if self.goals else None
        if following is None:
            return text
        kb = text.rfind(_NEXT_KB, 1, following.start())
        return text[: (kb if kb > 1 else following.start()) + 1]

    def _sentence(self, sentence: str, is_question: bool, starts_line: bool) -> Iterator[Statement]:
        is_supposed = is_question or bool(phrases.SUPPOSING.search(sentence))
        start, is_negative, doubts = 0, False, _Doubts(sentence)
        if phrases.INSTEAD.search(sentence):
            yield "turn"
        for cue in (*phrases.CUE.finditer(sentence), None):
            end = cue.start() if cue else len(sentence)
            for statement in self._part(sentence, start, end, is_question):
                if isinstance(statement, Cited):
                    statement.starts_line = starts_line and not start
                    statement.is_list &= not is_negative
                self.is_due = False
                yield statement
            self.previous = sentence[start:end] or self.previous
            if cue is None:
                break
            kind, start, self.previous = cue.lastgroup or "", cue.end(), cue[0]
            if kind in _MARKERS:
                self.is_due = True
                self.derived.clear()
            elif kind in ("no", "dead_end", "yes") and is_supposed and not self.is_due:
                continue
            elif kind in ("no", "dead_end"):
                kind, is_negative, self.is_due = doubts.weigh(cue), True, False
            elif kind == "yes" and is_negative:
                continue  # as in "no premises prove it"
            is_negative &= kind not in ("pause", *_MARKERS)
            yield kind
        self.was_asked = is_question

    def _part(self, sentence: str, start: int, end: int, is_question: bool) -> Iterator[Statement]:
        """What stands between two cues."""
        part = sentence[start:end]
        if (start == 0 or self.is_due) and not is_question and phrases.BARE_NO.match(part):
            if self.is_due or part.startswith("or "):
                yield "doubt" if part.startswith("or ") else "plain no"
                return
            yield "dead_end" if self.was_asked else "objection"
        if cited := self._cited(part, sentence[end : end + _NEARBY], is_question):
            cited.is_item = sentence.startswith(ITEM)
            yield cited
        elif phrases.GLUE.sub("", part):
            yield "title" if end == len(sentence) and part.endswith(": ") else "prose"

    def _cited(self, part: str, following: str, is_question: bool) -> Cited | None:
        cited = Cited(is_list=not phrases.GLUE.sub("", part))
        if cited.is_list:
            part = as_cited(part)
        elif self.is_due and (opening := _NUMBERS.match(part)):
            part = as_cited(opening[0]) + part[opening.end() :]
        lead = self.previous[-_NEARBY:] if self.previous.endswith((": ", "since ")) else ""
        text, is_lacking = lead + part + following, False
        chain: list[Formula] = []
        # In "a -> c (1, 2)", the numbers may be those of the reply's own steps.
        trusts_numbers = cited.is_list and not _ANNOTATED.search(part)
        for citation in phrases.CITATION.finditer(text, len(lead), len(lead) + len(part)):
            before = text[max(citation.start() - _NEARBY, 0) : citation.start()]
            after = text[citation.end() : citation.end() + _NEARBY]
            letter, number = citation[1], number_in(citation[2])
            if letter == "N":
                position = number - 1 if 0 < number <= self.premises else -1
                counts, chain = trusts_numbers or number not in self.labels, []
            else:
                formula = self.formulas[number]
                position = formula.position
                counts = self._counts(letter, formula, before, after, cited.is_list, is_question)
                chain = chain if formula.goes_on else []
                chain.append(formula)
            is_lacking = bool(
                (is_lacking and _LISTED_NEXT.search(before)) or phrases.LACKING.search(before)
            )
            if phrases.DISCARDING.search(before) or phrases.DISCARDED.match(after):
                gone = {position, *(formula.position for formula in chain)} - {-1}
                cited.positions -= gone
                cited.discarded |= gone if letter != "H" else set()
                chain = []
            elif counts and not is_lacking:
                cited.positions.add(position)
        if len(chain) > 1 and cited.positions == {formula.position for formula in chain}:
            ends = (chain[0].row[0], chain[-1].row[1])
            cited.is_whole_chain = any(goal[:2] == ends for goal in self.goals)
        cited.is_addition = bool(phrases.ADDING.search(part))
        return cited if cited.positions or cited.discarded else None

    def _counts(
        self, letter: str, formula: Formula, before: str, after: str, in_list: bool, is_asked: bool
    ) -> bool:
        """Whether a formula is cited, and not restated, asked about or derived."""
        if letter == "P":
            return True
        is_concluded = phrases.CONCLUDING.search(before) or phrases.DERIVED.match(after)
        if letter == "H":
            if formula.position >= 0 and phrases.STATED.match(after):
                return True
            # In "a -> c: ..." and "a -> c because ...", it is what the premises are cited for.
            is_gloss = before.endswith("( ") and after.startswith(" )")
            is_topic = is_gloss or after.startswith((" :", " (", " because", " since"))
            is_topic &= formula.position < 0
            is_restated = is_topic or is_asked or phrases.RESTATING.search(before)
            return in_list and not (is_concluded or is_restated)
        # Premises that were cited by number showed none of their names.
        follows_numbers = min(formula.row) >= 0 and phrases.AFTER_NUMBERS.search(before)
        if is_concluded and (formula.is_familiar or follows_numbers):
            self.derived.add(formula.row)
        return formula.row not in self.derived and (in_list or not is_asked)


class _Doubts:
    """How much a sentence means by "no proof" or "no path"."""

    def __init__(self, sentence: str) -> None:
        self.sentence = sentence
        self.is_guess = bool(phrases.GUESSING.search(sentence))
        self.is_about_goal = bool(phrases.ABOUT_GOAL.search(sentence))

    def weigh(self, cue: re.Match[str]) -> str:
        before = self.sentence[max(cue.start() - _NEARBY, 0) : cue.start()]
        after = self.sentence[cue.end() : cue.end() + _NEARBY]
        if phrases.EITHER.search(before) or after.startswith("or "):
            return "doubt"
        is_qualified = phrases.QUALIFIED_BEFORE.search(before) or phrases.QUALIFIED_AFTER.match(
            after
        )
        if is_qualified or phrases.DENIED.search(before):
            return "prose"
        is_local = re.search(r"[PI]\d+ (?:\w+ ){0,2}$", before) or phrases.ELSEWHERE.search(after)
        if self.is_guess or (is_local and not self.is_about_goal and cue.lastgroup == "dead_end"):
            return "dead_end"
        return "no" if phrases.GLUE.sub("", before + after) else "plain no"

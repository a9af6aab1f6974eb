"""A reply as sentences of lower-case words, in which each formula is one numbered word.

`F3` is formula 3, and `H3` the same where it is the hypothesis. `LINK` joins the formulas of a
chain, `NAME` is a constant outside any formula, `RULE` is an atom with a variable, and `REACHED` is
a refutation's set with its heading. Each word is followed by a space.

An outline does not show which formulas are premises. So whether a reply says "no proof" never
depends on that, and no reply can leave the choice to the reader. The patterns at the end find the
English around citations, in a marked answer and in prose alike.
"""

import functools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from sorites.logic.syntax import Row
from sorites.text.formulas import ARROWS, COMMON, Finder, Found
from sorites.text.tokens import BOX, END, ITEM, PART, QUOTED

_ENDS = (".", "!", "?", "\n", END, PART)
REACHED = "REACHED"
_ENDS_AN_ITEM = re.compile(r"[FH]?\d++ [,;]")
_RANGE = re.compile(r"\d{1,6} (?:-|to|through) \d{1,6}")
_NEXT_BOX = rf"(?:(?:[,;\n]|and) )*{BOX}"
NEW_PART = 1 << 30
"""A special mark counts as this many line breaks."""
_MOST_IN_RANGES = 5_000
_DEEPEST_INDENT = 40
_SPELLED_OUT = [
    (re.compile(pattern), words)
    for pattern, words in (
        (r"^(?:can't|cannot)$", "can not"),
        (r"n't$", " not"),
        (r"^(that|there|it|here)'s$", r"\1 is"),
        (r"^no-?proof$", "no proof"),
        (r"^finalanswer$", "final answer"),
        (r"^(?:premise|rule|fact|p)-?(\d+)$", r"premise \1"),
        (r"(?<=\d)-(?=\d)", " - "),
    )
]


class Span(NamedTuple):
    text: str
    start: int
    end: int


class Sentence(NamedTuple):
    """A line's end also ends a sentence."""

    words: list[Span]
    mark: str
    """What ends it."""
    breaks: int
    """The line breaks before it."""

    @property
    def text(self) -> str:
        return "".join(f"{word.text} " for word in self.words)


@dataclass
class Outline:
    sentences: list[Sentence]
    rows: list[Row]
    """Of the formulas, by their numbers."""
    position_of: Callable[[Row], int]
    premises: int
    vocabulary: set[str]
    """The words that the logic writes formulas with."""
    reply: str

    def indent(self, sentence: Sentence) -> int:
        """How far a sentence that starts its line is indented."""
        start = sentence.words[0].start
        before = self.reply[max(start - _DEEPEST_INDENT, 0) : start].rpartition("\n")[2]
        line = (before + self.reply[start : start + _DEEPEST_INDENT]).expandtabs(4)
        return len(line) - len(line.lstrip(" "))

    def position(self, citation: str) -> int:
        """Where a formula or a number is in the KB, or -1."""
        if citation[0] in "FH":
            return self.position_of(self.rows[int(citation[1:])])
        return int(citation) - 1 if len(citation) < 12 and int(citation) <= self.premises else -1

    def positions(self, citations: list[str]) -> list[int]:
        """A premise that is given both by its text and by its number is cited once."""
        written = {self.position(citation) for citation in citations if citation[0] in "FH"}
        return [
            self.position(citation)
            for citation in citations
            if citation[0] in "FH" or self.position(citation) not in written
        ]


def words_of(
    finder: Finder, is_goal: Callable[[Row], bool], rows: list[Row], set_at: Callable[[int], int]
) -> Iterator[Span]:
    """The formulas that it finds are added to `rows`. `set_at` gives the end of a set, or 0."""
    tokens, at = finder.tokens, 0
    while at < len(tokens):
        key, start = tokens[at].key, tokens[at].start
        if key == "reached" and (end := set_at(at)):
            text, at = REACHED, end
        elif (found := finder.formula_at(at)) and found.is_general:
            text, at = "RULE", found.end
        elif found:
            chain = [found]
            while link := _next_link(finder, chain[-1]):
                chain.append(link)
            at, letter = chain[-1].end, "H" if len(chain) == 1 and is_goal(found.row) else "F"
            text = " LINK ".join(f"{letter}{len(rows) + n}" for n in range(len(chain)))
            rows.extend(link.row for link in chain)
            if finder.keys[at] in ("->", "implies") and finder.formula_at(at + 1):
                text, at = f"{text} therefore", at + 1
        elif ends := [end for end, _, is_sure in finder.names_at(at) if is_sure]:
            is_letter = len(key) == 1 and not finder.keys[at + 1][0].isalnum()
            is_common = ends[0] == at + 1 and key in COMMON and not is_letter
            text, at = key if is_common else "NAME", ends[0]
        else:
            text, at = "NAME" if key == QUOTED else _spelled_out(key), at + 1
        yield from (Span(word, start, tokens[at - 1].end) for word in text.split(" ") if word)


@functools.lru_cache(maxsize=1 << 14)
def _spelled_out(word: str) -> str:
    for pattern, words in _SPELLED_OUT:
        word = pattern.sub(words, word)
    return word


def _next_link(finder: Finder, last: Found) -> Found | None:
    """A chain continues from its last name. The "=>" in "b -> c => a -> c" joins two formulas."""
    if last.arrow is None or finder.keys[last.end] not in (*ARROWS, "implies", "|", "(", "\n"):
        return None
    link = finder.formula_at(last.last_name)
    if link is None or link.arrow is None or link.end <= last.end:
        return None
    after = finder.formula_at(link.last_name) if link.arrow != last.arrow else None
    return None if after and after.arrow and after.arrow != link.arrow else link


def sentences_of(words: list[Span]) -> Iterator[Sentence]:
    held: list[Span] = []
    breaks = 1
    for word in [*_rejoined(words), Span("\n", 0, 0)]:
        if word.text not in _ENDS:
            held.append(word)
            continue
        if held:
            yield Sentence(held, word.text, breaks)
            held, breaks = [], 0
        breaks += {"\n": 1, END: 2, PART: NEW_PART}.get(word.text, 0)


def _rejoined(words: list[Span]) -> Iterator[Span]:
    """With ranges spelled out, and without the breaks that end no sentence."""
    texts, in_ranges = [word.text for word in words], 0
    for at, word in enumerate(words):
        if word.text not in (*_ENDS, BOX, "-", "to", "through"):
            yield word
            continue
        before, after = texts[max(at - 3, 0) : at], texts[at + 1 : at + 4]
        said = [word.text]
        if word.text == "." and _is_list_number(before, after):
            said = [":"]
        elif word.text == "." and [*before[-2:], *after[:1]] == ["no", "proof", REACHED]:
            said = [","]
        elif word.text == "." and _ENDS_AN_ITEM.fullmatch(" ".join(before[-1:] + after[:1])):
            said = []
        elif word.text == "\n" and before[-1:] == [":"]:  # as in "Conclusion:", then the hypothesis
            said = [] if RESTATED.match(" ".join([*before[-2:], *after[:1], ""])) else said
        elif word.text == END and re.match(_NEXT_BOX, " ".join(after)):
            said = [","]  # Boxes in a row are one answer.
        elif word.text == BOX and re.search(f"{END} {_NEXT_BOX}$", " ".join([*before, BOX])):
            said = []
        elif _RANGE.fullmatch(" ".join([*before[-1:], word.text, *after[:1]])):
            between = range(int(before[-1]) + 1, int(after[0]))
            in_ranges += len(between)
            numbers = between if in_ranges <= _MOST_IN_RANGES else [0]
            said = [",", *"".join(f"{number} , " for number in numbers).split()]
        yield from (word._replace(text=text) for text in said)


def _is_list_number(before: list[str], following: list[str]) -> bool:
    """Whether a full stop is that of "2." in "1. a -> b 2. b -> c"."""
    if not (before and before[-1].isdecimal() and following and following[0][0] in "FH"):
        return False
    earlier = takewhile(lambda word: word not in _ENDS, reversed(before[:-1]))
    return not any(word.isdecimal() or word == "premise" for word in earlier)


CITATION = re.compile(r"(?<![^ ])[FH]?\d++(?= )")

_CALLED = r"(?:(?:premises?|rules?|facts?|statements?|lines?) (?:numbers? )?)?(?:# )?"
_NUMBER = rf"{_CALLED}(?:\( {_CALLED}\d++ \)|\[ \d++ \]|\d++) "
NUMBERS = rf"{_NUMBER}(?:(?:, and |, |and |\+ ){_NUMBER})*+"
_LABELLED = re.compile(
    rf"(?<![^ ])(?:(?P<before>[FH]\d++ )(?:[-|\[] |\( (?![\d]|premise)|by |from |is |given )*+)?"
    rf"(?P<numbers>{NUMBERS})"
    r"(?P<after>(?:[:()=|-] |states |says |is |that |which |tells us ){0,3}+[FH]\d++ )?"
)
_COUNT = re.compile(
    r"(?<![^ ])\d++ (?=premises|steps|links|rules)|(?:and |[,;] )no others? "
    r"|(?:(?<=chain )|(?<=path ))from (?:NAME|[a-z]++) to (?:NAME|[a-z]++) "
)
THUS = "(?:so|therefore|thus|hence|consequently|conclusion)"
CONCLUDING = (
    rf"(?:{THUS}|gives?|giving|get|yields?|obtain|derive|conclude|infer|means|implies|follows)"
    r"(?: [,:]| we| have| us| that| can| know){0,4} "
)
_STATED = re.compile(
    r"(?<=proves the hypothesis is )H|H(?=\d++ (?:is|appears|,) (?:\w+ ){0,2}"
    r"(?:given|stated|listed|a premise|(?:in|of|among) the premises))"
)
_WHENCE = r"(?:[(\[] (?:from|by|transitivity|derived|conclusion) [^()\[\]]*+[)\]] )"
RESTATED = re.compile(
    rf"(?:\b(?P<cue>{CONCLUDING}|we have |(?:proof|follow) that "
    r"|(?:hypothesis|goal|claim|prov(?:es?|ing)|show"
    "|whether|imply|entails?|establish(?:es)?"
    rf"|question|of|for)(?: is| that| :){{0,2}} )|(?<=\d )(?:->|[:=]) )H\d++ {_WHENCE}?"
    rf"|(?<=\S )\( H\d++ \) |(?<=ITEM )H\d++ {_WHENCE}"
    r"|H\d++ (?=(?:[:(]|because|since) (?:[^ ]++ ){0,9}?(?:[F\d]|not? )"
    "|follows|holds|can |does |is (?:not|valid|true|prov))"
)


def tidied(text: str) -> str:
    """A sentence without the numbers that only label or count, or a restated hypothesis.

    That becomes `GOAL`. Replies number their own lists, so where one number stands with one
    formula, the formula counts.
    """

    def unlabelled(found: re.Match[str]) -> str:
        formulas = (found["before"] or "") + (found["after"] or "")
        if not formulas or len(CITATION.findall(found["numbers"])) > 1:
            return found[0]
        return "".join(f"F{number} " for number in re.findall(r"[FH](\d+)", formulas))

    text = _STATED.sub("F", _LABELLED.sub(unlabelled, _COUNT.sub("", text)))
    return RESTATED.sub(lambda found: f"{found['cue'] or ''}GOAL ", text)


_SUCH = "(?:a |any |such |valid |possible |logical |complete |minimal |set of |direct or indirect )"
_PROVE = "(?:prove|derive|deduce|infer|conclude|establish|entail|support|imply)"
_PROVED = "(?:prove[dn]|derived|deduced|inferred|concluded|established|shown|entailed|implied)"
_CLAUSE_END = r"(?=[,;:()\]-]|$|because |since )"
NO_PATH = (
    rf"(?:no|not (?:find )?(?:a|any)) {_SUCH}{{0,3}}"
    r"(?:chains?|paths?|way|route|connection|sequence|premises|(?<!not a )premise(?! [FH]\d)) "
)
SAYS_NO = re.compile(
    rf"\b(?:(?:no |not (?:find |construct |give )?{_SUCH}){_SUCH}{{0,3}}(?:proofs?|derivation)"
    "|proof (?:does not exist|is not possible|is impossible)"
    f"|not (?:be )?(?:logically |validly )?(?:{_PROVED}|provable|derivable|valid|follow)"
    rf"|(?!(?<=\bi can )not \w+ anything)(?:not|(?:unable|impossible|no way) to) {_PROVE}"
    "|unprovable|underivable|not a (?:logical |valid )?consequence|not possible to prove"
    "|(?:premises|information) (?:are|is) (?:insufficient|not sufficient|not enough)"
    f"|not enough information|can not be determined|invalid(?= {_CLAUSE_END}| hypothesis)"
    "|(?:hypothesis|conclusion|claim|GOAL) (?:is false|is not (?:true|supported)|does not hold)"
    r"|none of (?:the (?:\w+ )?(?:premises|statements|rules)|the above|these|them)"
    "(?! is | are (?!rel)| can be| were )) "
)
BARE_NO = re.compile(
    rf"(?:{ITEM} |[:,(\[-] |or |hmm ){{0,3}}"
    r"(?:no|none|nothing|false|null|nil|n / a|empty(?: set| list)?|impossible) "
    rf"(?:needed |exists? |found )?{_CLAUSE_END}(?!, i (?:can|will|wo|do|am) )"
)
RETRACTING = (
    r"(?:that|this|answer|proof|i) (?:is|was|am) (?:(?!not )\w+ )?(?:wrong|incorrect)"
    "|(?:that|this) (?:does not work|can not be right)|(?:scratch|ignore|disregard) that"
    "|take (?:that|it) back|never mind"
)
TURNING = "wait|actually|oops|sorry|correction|i meant?"
SUPPOSING = re.compile(r"\b(?:if|whether|unless|otherwise|suppose|assuming|without|or say)\b")
DOUBTING = re.compile(
    r"\b(?:seems?|appears?|at first|initially|might|maybe|perhaps|so far|yet"
    r"|or(?= [FH\d]| (?:no|not|there|else|yes|premises?) )"
    r"|not (?:the case|true) that|is not invalid)\b"
)
_GLUE = re.compile(
    rf"(?<![^ ])(?:[FH]?\d++|{ITEM}|LINK|and|or|then|also|plus|maybe|first|second|next|finally|the"
    r"|premises?|rules?|facts?|statements?|lines?|numbers?|given|using|use|via|just|only|simply"
    r"|possibly|probably|perhaps|[^\w ]++) "
)


def prose_in(text: str) -> list[str]:
    """The words that a bare list of premises would not have."""
    return _GLUE.sub("", text).split()

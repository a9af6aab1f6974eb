"""The last marked answer of a reply. Prose can take it back, but cannot replace it."""

import re
from itertools import pairwise
from typing import NamedTuple

from sorites.text.formulas import COMMON
from sorites.text.outline import (
    BARE_NO,
    CITATION,
    CONCLUDING,
    DOUBTING,
    NEW_PART,
    NO_PATH,
    NUMBERS,
    REACHED,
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
from sorites.text.tokens import BOX, END, ITEM, MARK, PART, THINKING, Token


class Citations(NamedTuple):
    positions: list[int] | None
    """In the order of citing, with -1 for what the KB lacks. None if it is unreadable."""
    start: int = 0
    end: int = 0
    """Where it stands in the reply."""


_OPENING = (
    r"(?:[\[(] |that |simply |just )?"
    r"(?:[FH\d]|premise|no |none|there |invalid|unprovable|not prov)"
)
# In the middle of a sentence, "the answer:" is a marker only if an answer follows.
_MARKER = re.compile(
    rf"{BOX} |(?<!wrong )(?<!incorrect )(?<!example )(?<!alternative )"
    "(?<!of the )(?<!for the )"
    rf"\banswer (?!(?<=[a-z] the answer ): (?!$|the |{_OPENING}))(?:\( [a-z ]{{1,30}}\) )?"
    r"(?:(?:is |would be |should be )?(?:as follows )?[:=] |- (?=[FH\d]|no)"
    rf"|(?P<in_passing>(?:is|would be|should be) (?={_OPENING})))"
    rf"|^(?:# |{ITEM} )*+(?:the )?(?:final )?answer $"
)
_REASON = re.compile(r"\b(?:because|since|as|which|where|(?:giv|prov|form|yield|show)ing) ")
_AFTERTHOUGHT = re.compile(r"(?<= )(?:[:-]|so|therefore|thus|hence|;(?= (?:th\w+|it|both) )) ")
_BRACKET = re.compile(r"(?<=[^,:] )[(\[] ([^()\[\]]*+)(?:[)\]] |$)")
_CLAUSE_BREAK = re.compile(r"(?<= )(?:[,;]|and|or) ")
_COULD_CITE = re.compile(r"^(?:all|some) |\b(?:first|second|next|other) (?:premise|rule|fact)")
_ONE_CITATION = re.compile(r"(?:premise )?F?\d++ ")
_CONCLUDING = re.compile(rf"\b{CONCLUDING}")
_FIRST_CELL = re.compile(r"^\| \d++ ")
_NO_PATH = re.compile(rf"\b{NO_PATH}")
_SCOPE = re.compile(rf"(?<!,)(?<! or)(?<! and| but) (?:using|from|with|in|among) {NUMBERS}$")
_NEGATION = re.compile(
    r"\b(?:not?|never|without|except|excluding|irrelevant|unnecessary"
    r"|false|wrong|incorrect|invalid|insufficient|fails?)\b|[¬~]"
)
_LEAD = rf"(?:(?:{TURNING}|{THUS}|hmm|but|however|my|the|[,;:-]|no(?= ,)) )*"
_TAKING_BACK = re.compile(
    rf"{_LEAD}(?:i )?(?:{RETRACTING}|(?:which is )?(?:wrong|incorrect)) (?:$|[,;:-]|because|since)"
)
_DENYING = re.compile(
    rf"{_LEAD}(?:(?:there|hypothesis|GOAL|is|does|can) )*(?:{SAYS_NO.pattern})"
    rf"(?:exists |after all |(?:of|for) (?:GOAL|the hypothesis) )?"
    rf"(?:, )?(?:$|{REACHED}|because|since)"
)
_AFFIRMING = re.compile(rf"{_LEAD}there is a proof (?:after all )?(?:$|[,;:-])")
_TURN = re.compile(rf"\b(?:{TURNING}) ")
_NO_PREMISE = re.compile(r"\ball NAME are not NAME |NAME & [FH]")  # in a shape that none has
_PART_OF_A_FORMULA = re.compile(r"NAME|(?<!\d )(?<!\) )->|<-|-> (?![\d(]|premise)")


def marked_answer(outline: Outline) -> Citations | None:
    """None if the reply marks no answer."""
    sentences = after_last_marker(outline.sentences)
    return _answer(outline, sentences) if sentences else None


def after_last_marker(sentences: list[Sentence]) -> list[Sentence]:
    """The first is the rest of the marker's own sentence. There are none without a marker."""
    for at in reversed(range(len(sentences))):
        sentence = sentences[at]
        text = sentence.text
        is_supposed = sentence.mark == "?" or SUPPOSING.search(text)
        markers = [m for m in _MARKER.finditer(text) if not (m["in_passing"] and is_supposed)]
        if markers:
            rest = sentence.words[text.count(" ", 0, markers[-1].end()) :]
            return [Sentence(rest, sentence.mark, breaks=0), *sentences[at + 1 :]]
    return []


def _answer(outline: Outline, sentences: list[Sentence]) -> Citations:
    """It is the first sentence that says something, and those after it that continue its list."""
    taken: list[Sentence] = []
    parts = []
    is_remark = has_steps = False
    for sentence in sentences:
        has_steps |= sentence.text.startswith("| step | ")
        text = tidied(_FIRST_CELL.sub("", sentence.text) if has_steps else sentence.text)
        if taken and sentence.breaks:
            is_remark = _is_below(taken[0], sentence, outline) and not _is_list(text, outline)
        if is_remark and sentence.mark != END:
            continue
        if is_remark or (taken and not _continues(taken[-1], sentence, text, outline)):
            break
        if taken or not _only_leads_in(text):
            taken.append(sentence)
            parts.append(_without_remarks(text, outline))
        if sentence.mark == END:
            break
    span = (taken[0].words[0].start, taken[-1].words[-1].end) if taken else ()
    return Citations(_cited(parts, outline), *span)


def is_retracted(outline: Outline, answer: Citations) -> bool:
    """Whether a later sentence only says that it is wrong, or gives the opposite answer.

    Once the reply has spoken of other premises, such words are about those, unless it turns back.
    """
    opposite, is_near, has_turned = _DENYING if answer.positions else _AFFIRMING, True, False
    for sentence in (line for line in outline.sentences if line.words[-1].end >= answer.end):
        text = tidied(sentence.text)
        if sentence.words[0].start < answer.end:
            text = _BRACKET.sub(r", \1", "F" + CITATION.split(text)[-1])[2:]
        has_turned |= bool(_TURN.search(text))
        if sentence.mark == "?" or SUPPOSING.search(text):
            is_near = has_turned = False
        if (is_near and _TAKING_BACK.match(text)) or (
            (is_near or has_turned) and opposite.match(text)
        ):
            return True
        is_near &= not (CITATION.search(text) or "NAME" in text)
    return False


def _only_leads_in(text: str) -> bool:
    """As "Yes.", "The premises are:" and the head of a table do."""
    if CITATION.search(text) or says_no(text):
        return False
    return text.startswith("| ") or text.endswith(": ") or _is_filler(text)


def _is_below(item: Sentence, sentence: Sentence, outline: Outline) -> bool:
    """Whether the first is an item of a list, and the second is indented under it."""
    return item.words[0].text == ITEM and outline.indent(sentence) > outline.indent(item) + 1


def _continues(previous: Sentence, sentence: Sentence, text: str, outline: Outline) -> bool:
    first = sentence.words[0].text
    is_next_item = first in (ITEM, "|") and first == previous.words[0].text
    is_one_a_line = previous.breaks > 0 and bool(_ONE_CITATION.fullmatch(tidied(previous.text)))
    if sentence.breaks > 1:
        is_alike = is_next_item or (is_one_a_line and bool(_ONE_CITATION.fullmatch(text)))
        return is_alike and _is_list(_without_remarks(text, outline), outline)
    is_next_item |= is_one_a_line and first == "NAME" and sentence.mark != "."
    is_unfinished = previous.mark == "\n" and previous.words[-1].text in (",", "and", "->", "&")
    return is_next_item or is_unfinished or _is_list(text, outline)


def _is_list(text: str, outline: Outline) -> bool:
    """Whether it is citations, a misspelled formula or a bare "no proof", rather than prose."""
    text = _BRACKET.sub(lambda found: "" if len(prose_in(found[1])) > 1 else found[0], text)
    if BARE_NO.fullmatch(text) or prose_in(text) == ["no", "proof"]:
        return True
    strange = [word for word in prose_in(text) if word not in outline.vocabulary and word != "NAME"]
    if CITATION.search(text):
        is_odd = len(strange) == 1 and not text.startswith(strange[0])
        return not strange or (is_odd and not (_NEGATION.search(text) or _CONCLUDING.search(text)))
    is_worded = not outline.vocabulary.isdisjoint(text.split()[:2])
    strange = [word for word in strange if word != "a"]
    is_garbled = ("NAME" in text or "->" in text) and len(strange) <= 1
    return is_garbled or (is_worded and 0 < len(strange) <= 2 and COMMON.isdisjoint(strange))


def _without_remarks(text: str, outline: Outline) -> str:
    """Without prose in brackets, and without the explanation that may follow the answer."""
    text = _BRACKET.sub(lambda found: found[0] if _is_list(found[1], outline) else "", text)
    answers = (*(way.search(text) for way in (CITATION, SAYS_NO, _NO_PATH)), BARE_NO.match(text))
    said = min((found.end() for found in answers if found), default=len(text))
    if reason := _REASON.search(text, said):
        text = text[: reason.start()]
    after = _AFTERTHOUGHT.search(text, said)
    if after and not _is_list(rest := text[after.end() :], outline):
        return text if says_no(rest) else text[: after.start()]
    return text


def _cited(parts: list[str], outline: Outline) -> list[int] | None:
    text = ", ".join(parts)
    citations, clauses = CITATION.findall(text), _CLAUSE_BREAK.split(text)
    if says_no(text) or any(map(BARE_NO.fullmatch, clauses)):
        cites = CITATION.search(_SCOPE.sub(" ", text))
        return None if cites or "->" in text or DOUBTING.search(text) else []
    if citations and _NO_PREMISE.search(text):
        return [*outline.positions(citations), -1]
    is_garbled = _PART_OF_A_FORMULA.search(text) or _has_a_longer_name(text.split())
    has_stray = not all(CITATION.search(clause) or _is_filler(clause) for clause in clauses)
    is_clear = citations and not (is_garbled or has_stray or _NEGATION.search(text))
    return outline.positions(citations) if is_clear else None


def says_no(text: str) -> bool:
    return bool(SAYS_NO.search(text) or _NO_PATH.search(text) or BARE_NO.match(text))


def _is_filler(text: str) -> bool:
    is_common = all(word in COMMON or word == "GOAL" for word in prose_in(text))
    return is_common and not (_NEGATION.search(text) or _COULD_CITE.search(text))


def _has_a_longer_name(words: list[str]) -> bool:
    """Whether a strange word touches a formula, as "big" does in "big cat -> pet"."""
    return any(
        formula[0] in "FH" and word[0].islower() and word not in COMMON
        for pair in pairwise(words)
        for formula, word in (pair, pair[::-1])
    )


def last_part(sentences: list[Sentence]) -> list[Sentence]:
    """Of the parts between special marks, the last that answers, whatever the premises are."""
    starts = [0, *(at for at, sentence in enumerate(sentences) if sentence.breaks >= NEW_PART)]
    for start, end in reversed(list(pairwise([*starts, len(sentences)]))):
        texts = (sentence.text for sentence in sentences[start:end])
        if not start or any(CITATION.search(t) or _MARKER.search(t) or says_no(t) for t in texts):
            break
    return sentences[start:end]


_STRICT = re.compile(
    rf"answer : (?:{BOX} )?(?:no proof (?:, {REACHED} )?"
    r"|(?:[FH]?\d+ (?:(?:LINK|,|;|and|, and) (?=[FH\d])|$))++)"
)


def strict_answer(outline: Outline, reply: str, tokens: list[Token]) -> Citations:
    """The reply's last line, if that holds "Answer:" and nothing but its only answer."""
    lines = [sentence for sentence in outline.sentences if _STRICT.fullmatch(sentence.text)]
    written = [reply[line.words[0].start : line.words[-1].end] for line in lines]
    # Where a trainer removed the marks, the thinking may end in the answer that follows it.
    if len(set(written)) != 1 or len(lines) > 2 or not lines[-1].breaks:
        return Citations(None)
    words = lines[-1].words
    start, end = words[0].start, words[-1].end
    # Whatever the tokens leave out, such as markup, is something else on the line.
    line = [token for token in tokens if start <= token.start < end and token.key != PART]
    kept = "".join(reply[token.start : token.end] for token in line)
    is_bare = "".join(kept.split()) == "".join(written[0].split())
    after = MARK.sub(lambda m: "?" if re.search(THINKING, m[0], re.I) else "", reply[end - 1 :])
    is_last = after[1:].strip() in ("", ".")
    is_range = any(word.text == "," and reply[word.start].isdigit() for word in words)
    if is_range or not (is_bare and is_last and reply.startswith("Answer:", start)):
        return Citations(None)
    return Citations(outline.positions(CITATION.findall(lines[-1].text)), words[2].start, end)

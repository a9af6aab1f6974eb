"""The steps of an answer that is a derivation.

A step's reasons are facts and earlier steps, so wherever they stand, the steps are the atoms in the
order of their first mention. Every atom in the answer counts, so a list of guesses proves nothing.
"""

import re

from sorites.text.marked import Citations, after_last_marker, says_no
from sorites.text.outline import Outline, Sentence, tidied
from sorites.text.tokens import END, ITEM

_ATOM = re.compile(r"(?<![^ ])[FH]\d++(?= )")
_BARE = re.compile(rf"(?:[FH]\d++ |(?:{ITEM}|[,;]|and) )++")
_HEADING = re.compile(r"\b(?:derivation|proof|derived|in order) (?:[a-z]++ ){0,4}: ")
_ALTERNATIVE = re.compile(r"\bor (?:[FH]\d|not? |else |maybe |perhaps )")
_DENIAL = re.compile(r"\b(?:not|never|false|wrong|incorrect|invalid|fails?) ")
_ROWS = (ITEM, "|")


def derivation_answer(outline: Outline, cited: Citations) -> Citations:
    """`cited` is the answer read as premises. That stands where it is "no proof" or has no atom."""
    if cited.positions == []:
        return cited
    sentences = outline.sentences
    if marked := after_last_marker(sentences):
        taken = whole = _answer(marked)
    else:
        headings = [at for at, line in enumerate(sentences) if _HEADING.search(line.text)]
        taken, whole = _answer(sentences[headings[-1] :]) if headings else sentences, sentences
    texts = [sentence.text for sentence in taken]
    if not (atoms := _ATOM.findall("".join(texts))):
        return cited
    span = taken[0].words[0].start, taken[-1].words[-1].end
    if any(_is_hedged(sentence.text) for sentence in whole):
        return Citations(None, *span)
    steps = list(map(outline.position, atoms))
    if not all(map(_BARE.fullmatch, texts)):
        # The hypothesis may be announced before it is derived.
        goals = [at for at, atom in enumerate(atoms) if atom[0] == "H"]
        early = set(goals[:-1])
        steps = list(dict.fromkeys(step for at, step in enumerate(steps) if at not in early))
    return Citations(steps, *span)


def _answer(sentences: list[Sentence]) -> list[Sentence]:
    """Up to the hypothesis, or the end of a list on the marker's line, and what continues that."""
    taken: list[Sentence] = []
    has_steps = has_goal = has_rows = is_done = False
    for sentence in sentences:
        if not (text := sentence.text):
            continue
        is_bare, is_row = bool(_BARE.fullmatch(text)), sentence.words[0].text in _ROWS
        if is_done or (has_goal and not has_steps and sentence.breaks > 1):
            is_awaited = taken[-1].words[-1].text in (":", ",") or not (has_goal or sentence.breaks)
            is_turn = text.startswith(("or ", "no proof "))
            if not (is_bare or is_awaited or is_turn or (is_row and has_rows)):
                break
        has_steps |= "F" in {atom[0] for atom in _ATOM.findall(text)}
        has_goal |= _has_goal(text)
        has_rows |= is_row
        is_done |= _has_goal(text) and (has_steps or is_bare)
        is_done |= is_bare and sentence is sentences[0] and not is_row
        taken.append(sentence)
        if sentence.mark == END:
            break
    return taken


def _has_goal(text: str) -> bool:
    return " H" in f" {text}"


def _is_hedged(text: str) -> bool:
    if _BARE.fullmatch(text):
        return False
    is_denied = _has_goal(text) and _DENIAL.search(text)
    return bool(is_denied or _ALTERNATIVE.search(text) or says_no(tidied(text)))

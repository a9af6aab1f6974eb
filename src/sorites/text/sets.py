"""The sets of refutations: what a reply lists after "Reached:".

As in a derivation, whatever a reason names is a member too, so a list of guesses is one wrong set.
"""

import re
from collections.abc import Iterator
from typing import Any

from sorites.logic.syntax import UNKNOWN
from sorites.text.formulas import Finder
from sorites.text.outline import Sentence, prose_in
from sorites.text.tokens import BOX, END, ITEM, PART

_HEADING = re.compile(r"reached (?:set |names |atoms |formulas )?[:=] ")
_STOPS = (".", "!", "?", "\n", END, PART, "so", "therefore", "thus", "hence", "which")
# As in an outline, `F3` stands for a member. Any other word in its place is an unknown name.
_LIST = re.compile(r"(?:(?:F\d++|[^\W\d]\S*+) (?:(?:[,;] and|[,;]|and) (?!$)|$))++")
_REMARK = re.compile(
    r"(?<=[a-z\d)\]] )(?:[(\[] (?:[^()\[\]]|\([^()]*+\))*+[)\]] "
    r"|(?:, )?(?:by|from|because|since|as|via|using|too|is true|hold|[:-]) [^,;]*+"
    r"|[,;] (?:and |but )?F\d++ (?:is|was) not [^,;]*+)"
)
_LAYOUT = re.compile(rf"^(?:(?:{ITEM}|{BOX}|and|[,;(\[]) )++|{BOX} |(?:[,;)\]]|and) $")
_DENIAL = re.compile(r"\b(?:not?|never|nothing|unreachable|missing|absent|\w+n't) ")
_DOUBT = re.compile(r"\b(?:or|alternatively|maybe|perhaps|possibly|probably|might) ")
_VERDICT = re.compile(r"\b(?:answer|proof|wrong|incorrect|false) ")  # for the reader of answers


class Sets:
    def __init__(self, finder: Finder, strict: bool) -> None:
        self._finder, self._strict = finder, strict
        self._found: dict[int, set[frozenset[Any]]] = {}
        """By where their headings stand in the reply. A list that is unclear gives none."""

    def given(self, start: int, own: list[Sentence]) -> set[frozenset[Any]]:
        """Those from `start` on, or else the last one before it."""
        heads = [word.start for line in own for word in line.words if word.start in self._found]
        heads = [at for at in heads if at >= start] or ([] if self._strict else heads[-1:])
        return {members for at in set(heads) for members in self._found[at]}

    def end_at(self, at: int) -> int:
        """Read the set whose heading starts at this token. Its end is 0 if there is none."""
        if not (heading := self._heading(at)):
            return 0
        found = self._found.setdefault(self._finder.tokens[at].start, set())
        members: set[Any] = set()
        end, previous = 0, ""
        for text, named, stop in self._sentences(at + heading):
            mark = self._finder.keys[stop]
            listed = text if self._strict else _bare(text)
            if not (listed or self._strict or mark == "?"):
                continue
            is_due = not end or previous.endswith(", ") or previous[:4] == text[:4] == ITEM
            is_sure = not (mark == "?" or _DOUBT.search(text) or _VERDICT.search(text))
            if not (is_sure and _LIST.fullmatch(listed) and (is_due or "F" in listed)):
                if is_due or (named and (_DOUBT.match(text) or not prose_in(text))):
                    return 0
                break
            claimed = _REMARK.sub(lambda r: "" if _DENIAL.search(r[0]) else r[0], text)
            members.update(named[int(number)] for number in re.findall(r"F(\d+)", claimed))
            members.update([UNKNOWN] if set(prose_in(listed)) - {"none", "nothing"} else [])
            end, previous = stop, text if mark in ("\n", ".") else ""
            if self._strict:
                break
        if end and not previous.endswith(", "):
            found.add(frozenset(members))
        return end

    def _heading(self, at: int) -> int:
        found = _HEADING.match(" ".join([*self._finder.keys[at : at + 3], ""]))
        return found[0].count(" ") if found else 0

    def _sentences(self, at: int) -> Iterator[tuple[str, list[Any], int]]:
        """Up to the next heading: the words of each, what they name, and where it stops."""
        keys = self._finder.keys
        words: list[str] = []
        named: list[Any] = []
        while at < len(keys):
            if (
                at + 1 < len(keys)
                and not self._heading(at)
                and (found := self._finder.member_at(at))
            ):
                words.append(f"F{len(named)} ")
                named.append(found[1])
                at = found[0] + (keys[found[0] : found[0] + 2] in ((".", ","), (".", ";")))
                continue
            if keys[at] in _STOPS or self._heading(at):
                yield "".join(words), named, at
                if self._heading(at):
                    return
                words, named = [], []
            else:
                words.append(f"{keys[at]} ")
            at += 1


def _bare(text: str) -> str:
    """Without remarks, bullets, boxes and brackets, and with commas between the members."""
    return re.sub(r"(?<=\d) (?=F)", " , ", _LAYOUT.sub("", _REMARK.sub("", text)))

"""A reply as words and marks, without its thinking, its markup and its JSON syntax."""

import functools
import json
import re
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

from sorites.text.json_replies import JSON_START, json_in_words

ARROW, BACK_ARROW, QUOTED = "->", "<-", '"'


class Atom(NamedTuple):
    key: str
    """What is left when letter case and spelling variants are set aside."""
    text: str


_THINKING = "think|thinking|thought|reasoning|reflection|scratchpad|analysis"
_TOKEN = re.compile(
    rf"""
    (?P<space>[^\S\n]++)
    | (?P<stop_thinking>(?i:</(?:\w{{1,9}}:)?(?:{_THINKING})>|\[/think\]|◁/think▷
        |<\|end_of_thought\|>|<\|channel\|>final|assistantfinal))
    | (?P<word>\w++(?:(?:[-'’]|\\_)\w++|(?<=_)\{{\w++\}})*+)
    | (?P<think>(?i:<(?:\w{{1,9}}:)?(?:{_THINKING})>|\[think\]|◁think▷
        |<\|begin_of_thought\|>|<\|channel\|>analysis))
    | (?P<string>(?<![\w\\])"(?:[^"\\\n]|\\.)*+")
    | (?P<json>{JSON_START})
    | (?P<other_arrow><[-=]{{1,3}}>|-/-?>|\\not ?\\[a-zA-Z]++)
    | (?P<arrow>[-=–—−]{{1,3}}\ ?(?:>|&gt;)|[→⇒⟶⟹➔➜➝➞➡⊃↦⊆⊂]
        |\\(?:to|(?:[lL]ong)?[rR]ightarrow|implies|mapsto|subseteq)(?![a-zA-Z]))
    | (?P<back_arrow><-{{1,2}}|[←⟵]|\\(?:leftarrow|gets))
    | (?P<answer>(?i:<(?:final_?)?answer>))
    | (?P<after_answer>(?i:</(?:final_?)?answer>))
    | (?P<box>\\(?:boxed|fbox))
    | (?P<strike>~~)
    | (?P<line>\n|\\\\|\\item|```\w{{0,12}}(?=\r?\n)|</?(?:br|li|p|tr)\ ?/?>)
    | (?P<therefore>[∴⊢⊨]|\\(?:therefore|vdash|models))
    | (?P<nothing>∅|\\(?:emptyset|varnothing)|\[\ ?\]|(?<!\w)\\?\{{\ ?\\?\}})
    | (?P<crossed_out>[✗✘❌])
    | (?P<bullet>(?<![^\n])[ \t]{{0,8}}\*(?=\ )|[•‣◦●])
    | (?P<markup>\\(?:begin|end)\{{[\w*]++\}}|\\[a-zA-Z]++|\\[^\w"\n]|<\|\w++\|>
        |</?(?:[bius]|em|strong|code|pre|[uo]l|td|pad)>|[*`$"'“”‘’«»{{}}&|\\])
    | (?P<mark>.)
    """,
    re.VERBOSE,
)
_SAID = {
    "other_arrow": ["/"],
    "answer": ["\n", "answer", ":"],
    "after_answer": ["\n", "note", ":"],
    "line": ["\n"],
    "therefore": ["therefore"],
    "nothing": ["none"],
    "crossed_out": ["is", "irrelevant"],
    "bullet": ["-"],
}
_DECORATION = str.maketrans({"’": "'", "。": ".", "、": ",", "–": "-", "—": "-"})
_DECORATION |= dict.fromkeys(map(ord, "_{}\\"), "")
# A failed attempt costs time in proportion to the whole text.
_MOST_JSON_FAILURES = 20


def atoms_of(text: str, is_name: Callable[[str], bool]) -> list[Atom]:
    """A name in double quotes is one atom, whatever it holds."""
    scanner = _Scanner(is_name)
    scanner.scan(text, _MOST_JSON_FAILURES)
    return scanner.atoms[: scanner.thinking[0]] if scanner.thinking else scanner.atoms


@functools.lru_cache(maxsize=1 << 14)
def _atom(text: str) -> Atom:
    key = unicodedata.normalize("NFKC", text).casefold().translate(_DECORATION)
    return Atom("".join(key.split()), text.strip("_"))


class _Scanner:
    def __init__(self, is_name: Callable[[str], bool]) -> None:
        self.is_name = is_name
        self.atoms: list[Atom] = []
        self.thinking: tuple[int, str] | None = None
        """Where the open think block began, and what its tag is called."""
        self.struck: int | None = None
        self.is_boxed = False

    def scan(self, text: str, json_tries: int) -> None:
        position = 0
        while token := _TOKEN.match(text, position):
            kind, found, position = token.lastgroup or "", token[0], token.end()
            if kind in ("word", "mark"):
                if (atom := _atom(found)).key not in ("", QUOTED):
                    self.atoms.append(atom)
            elif kind == "string":
                if (name := _decoded(found)) is not None and self.is_name(name):
                    self.atoms.append(Atom(QUOTED, name))
                else:
                    position = token.start() + 1
            elif kind == "json":
                if json_tries and (read := json_in_words(text, token.start(), self.is_name)):
                    words, position = read
                    self.scan(words, 0)
                else:
                    json_tries = max(json_tries - 1, 0)
            else:
                self._note(kind, found)

    def _note(self, kind: str, found: str) -> None:
        if kind in ("arrow", "back_arrow"):
            self.atoms.append(Atom(ARROW if kind == "arrow" else BACK_ARROW, found))
        elif kind == "think":
            self.thinking = self.thinking or (len(self.atoms), _tag(found))
        elif kind == "stop_thinking":
            start, tag = self.thinking or (0, _tag(found))
            if tag == _tag(found):
                del self.atoms[start:]
                self.thinking, self.struck, self.is_boxed = None, None, False
                self._say("\n")
        elif kind == "strike":
            if self.struck is not None:
                del self.atoms[self.struck :]
            self.struck = len(self.atoms) if self.struck is None else None
        elif kind == "box":
            # Boxes in a row, with only marks between them, are one answer.
            if not (self.is_boxed and self.atoms[-1:] and self.atoms[-1].key in _AFTER_A_BOX):
                self._say("answer", ":")
            self.is_boxed = True
        else:
            self._say(*_SAID.get(kind, ()))

    def _say(self, *keys: str) -> None:
        self.atoms.extend(Atom(key, key) for key in keys)


_AFTER_A_BOX = (",", "and", ";")


def _tag(found: str) -> str:
    name = re.search(_THINKING, found.lower())
    return name[0] if name else "analysis"


def _decoded(string: str) -> str | None:
    try:
        return json.loads(string, strict=False) if "\\" in string else string[1:-1]
    except ValueError:
        return None

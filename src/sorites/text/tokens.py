"""A reply as words and marks, without its thinking, its markup and its JSON syntax.

There is no list of model families. A special mark is known by its shape, and its role by the words
in it. Trainers often strip the marks, so an "Answer:" with no space before it starts a part too.
"""

import functools
import json
import re
import unicodedata
from collections.abc import Container, Iterator
from typing import Any, NamedTuple

# Keys are in lower case, so no reply can spell these.
QUOTED, ITEM, BOX, END, PART = "QUOTED", "ITEM", "BOX", "END", "PART"


class Token(NamedTuple):
    key: str
    """What is left when letter case and variants of spelling are set aside."""
    text: str
    start: int
    end: int


THINKING = "(?<!no)(?<!no_)think|thought|reason(?=ing)|reflection|scratchpad|analysis"
# A channel's mark is followed by the channel's name.
MARK = re.compile(
    rf"[<\[][|｜][\w▁/: -]{{1,40}}+[|｜]?[>\]](?:(?:{THINKING})(?=[\n<]))?"
    r"|[<◁]/?[^\W\d][\w:-]{0,40}+[|｜]?[>▷]|(?:(?<=[\w.>\]])\[|\[/)[A-Z_ ]{3,40}+\]"
    rf"|\[(?=[A-Z_ ]{{0,9}}(?i:{THINKING}|answer|final|resp|begin|start|\bend))[A-Z_ ]{{3,40}}+\]"
)
# A tag that opens the reply holds its thinking, unless it is HTML or names the premises.
_FIRST_TAG = re.compile(r"\s*+<(?!pr[eo]|rule|step|code|span|strong|table)([\w:-]{4,40})>")
_IDEOGRAPH = "\u3040-\u30ff\u3400-\u9fff"  # written without spaces, so each run is a word
_LETTER = rf"(?:(?!\BAnswer:)[^\W{_IDEOGRAPH}]|[\u0300-\u036f\u00ad\u200b-\u200d\u2060])"
_TOKEN = re.compile(
    rf"""
    (?P<item>(?<![^\n])[^\S\n]*+(?:[-+*–—>](?=\s)[^\S\n]*+|[•‣◦●]|→(?=.{{0,200}}(?:→|->))
        |[#*]{{0,6}}+\ ?
        (?:(?i:step)\ \d++[.:)]?|[(\[]?\d++[.:)\]]|\(?[a-h]\))\**+\ ++(?![\s(\[+]|and\ |->))++
        |\\item(?![a-z]))
    | (?P<space>[^\S\n]++)
    | (?P<numero>(?i:(?<=premise\ )no\.))
    | (?P<stripped>assistantfinal
        |(?:(?<=[^\s"“'‘(\[*_`#>])|(?<=[\w.]\S)|(?<=[\w.]\S\S))Answer(?=:))  # at a lost mark
    | (?P<word>{_LETTER}++(?:(?:[-‐‑'’]|\\_){_LETTER}++|(?<=_)\{{\w++\}})*+|[{_IDEOGRAPH}]++)
    | (?P<markup>(?i:["“]answer:["”])|~~[^~\n]{{1,500}}+~~|&(?=\ ?(?:[\\=-]|\d++\.\\))
        |\\(?:begin|end)\{{[\w*]++\}}(?:\{{[lcr|]++\}})?)
    | (?P<string>(?<![\w\\])"(?:[^"\\\n]|\\.)*+")
    | (?P<json>\{{(?=\s{{0,40}}")|\[(?=\s{{0,40}}["\[{{]))
    | (?P<therefore>[∴⊢⊨]|\\(?:therefore|vdash|models)|(?<![^\n])(?:[⇒⟹]|=>)(?=.{{0,200}}(?:→|->)))
    | (?P<other_arrow><[-=]{{1,3}}>|[↔⇔↛⇏]|-/-?>|\\not\ ?\\[a-zA-Z]++)
    | (?P<arrow>[-=–—−‐‑－＝]{{1,3}}\ ?(?:[>＞]|&gt;)|[→⇒⟶⟹➔➜➝➞➡⊃↦⊆⊂]
        |\\x[rR]ightarrow(?:\{{(?:[^{{}}]|\{{[^{{}}]{{0,40}}\}}){{0,40}}+\}})?
        |\\(?:to|(?:[lL]ong)?[rR]ightarrow|implies|mapsto|subseteq)(?![a-zA-Z]))
    | (?P<back_arrow><-{{1,2}}|[←⟵]|\\(?:leftarrow|gets))
    | (?P<conjunction>∧|&amp;|&&|\\(?:&|land|wedge))
    | (?P<negation>\\(?:neg|lnot)(?![a-z]))
    | (?P<box>\\(?:boxed|fbox)\ ?\{{)
    | (?P<line>\n|\\\\(?:[^\S\n]*+\n)?|```\w{{0,12}}(?=\r?\n)|</?(?:br|li|p|tr)\ ?/?>)
    | (?P<tag>(?-x:{MARK.pattern}))
    | (?P<nothing>∅|\\(?:emptyset|varnothing)|\[\ ?\]|(?<!\w)\\?\{{\ ?\\?\}})
    | (?P<crossed_out>[✗✘❌])
    | (?P<decoration>\\[a-zA-Z]++|\\[^\w"\n]|[*`$"'“”‘’«»{{}}\\])
    | (?P<mark>.)
    """,
    re.VERBOSE,
)
_KEYS = {
    "item": [ITEM],
    "other_arrow": ["not", "->"],
    "arrow": ["->"],
    "back_arrow": ["<-"],
    "conjunction": ["&"],
    "negation": ["not"],
    "box": [BOX],
    "line": ["\n"],
    "therefore": ["therefore"],
    "nothing": ["none"],
    "crossed_out": ["is", "irrelevant"],
}
_VARIANTS = str.maketrans("’。、‐–—", "'.,---", "_{}\\")
# A failed attempt costs time in proportion to the whole text.
_MOST_JSON_FAILURES = 20


def tokens_of(text: str, names: Container[str] = (), is_thinking: bool = False) -> list[Token]:
    """The tokens outside any thinking. With `is_thinking`, the text begins inside some."""
    tokens: list[Token] = []
    opened, tag = (0 if is_thinking else None), None
    for token in _scan(text, names, _MOST_JSON_FAILURES):
        is_over = token.key == PART and opened is not None and len(tokens) > opened
        if token.key == "OPEN":
            opened, tag = (len(tokens), _tag(token)) if opened is None else (opened, tag)
        elif (token.key == "CLOSE" or is_over) and tag in (None, _tag(token)):
            # Where nothing was opened, the prompt did it.
            tokens[opened or 0 :] = [token._replace(key="\n")]
            opened = tag = None
        elif token.key != "CLOSE" and (token.key != PART or opened is None):
            tokens.append(token)
    return tokens[:opened]


def leaves_thinking_open(prompt: str) -> bool:
    """Whether a rendered prompt opens a think block, as opposed to mentioning the tag."""
    marks = (mark for mark in reversed([*MARK.finditer(prompt)]) if _role(mark[0]))
    if (last := next(marks, None)) is None or _role(last[0]) != ["OPEN"]:
        return False
    return not prompt[last.end() :].strip() or last[0] in prompt.splitlines()


def _role(mark: str) -> list[str]:
    """The keys of a mark. One that names neither thinking nor an answer parts the reply."""
    name = mark.lower()
    closes = re.search(r"/|(?<![a-z])(?:end|stop|close)|^<\w+\|", name)
    is_special = re.search(r"[|｜◁]|^\[/|(?:begin|start|end)[_ ]|final|response", name)
    if re.search(THINKING, name):
        return ["CLOSE" if closes else "OPEN"]
    if re.search("answer(?![_a-z]{4})|(?<![a-z])box", name):
        return [END] if closes else [BOX] if "box" in name else [PART, "answer", ":"]
    return [PART] if is_special else []


def _scan(text: str, names: Container[str], json_tries: int) -> Iterator[Token]:
    end = braces = 0
    first = _FIRST_TAG.match(text)
    while match := _TOKEN.match(text, end):
        kind, found, start, end = match.lastgroup or "", match[0], end, match.end()
        keys = _KEYS.get(kind, [])
        if kind in ("word", "mark"):
            keys = _keys(found)
            if keys == ["-"] and text[end : end + 1].isspace():
                found += " "  # a dash, and no minus sign
        elif kind == "tag":
            keys = _role(found) or ([PART] if first and found == f"</{first[1]}>" else [])
        elif kind == "stripped":
            keys = [PART, "answer"] if found == "Answer" else ["CLOSE"]
        elif kind in ("string", "markup"):
            if (name := _decoded(found)) is not None and name in names:
                keys, found = [QUOTED], name
            elif kind == "string":
                end = start + 1
        elif kind == "json" and json_tries:
            try:
                value, end = _JSON.raw_decode(text, start)
                said = _in_words(value, names, 0)
            except (ValueError, RecursionError):
                json_tries -= 1
            else:
                said = f"<answer>{said}</answer>" if isinstance(value, dict) else said
                yield from (Token(*token[:2], start, end) for token in _scan(said, names, 0))
        elif kind == "box":
            braces = 1
        elif braces and found in "{}":
            braces += 1 if found == "{" else -1
            keys = [] if braces else [END]
        for key in keys:
            yield Token(key, found, start, end)


@functools.lru_cache(maxsize=1 << 14)
def _keys(text: str) -> list[str]:
    visible = "".join(c for c in text if unicodedata.category(c) != "Cf")
    return unicodedata.normalize("NFKC", visible).casefold().translate(_VARIANTS).split()


def _tag(token: Token) -> str | None:
    """Thinking in a plain tag ends only at that tag. Any other ends at the next special mark."""
    name = re.search(THINKING, token.text.lower())
    return name[0] if name and "|" not in token.text else None


def _decoded(string: str) -> str | None:
    try:
        return json.loads(string, strict=False)
    except ValueError:
        return None


_JSON = json.JSONDecoder(strict=False)
_DEEPEST = 6
# In order of precedence. No other key is read, so reasoning and a restated KB do not count.
_ANSWER_KEYS = (
    "final.*|answers?",
    "(?!un|ir|non|not).*(used|needed|required|relevant|necessary|cited|selected).*",
    "proof.*|deriv.*|result|response|solution|output",
    "premises?(numbers?|ids?|indices)?|chain|path|steps|text|formula|rule|number|id|index",
)
_VALIDITY_KEYS = "(is)?(valid|provable|proved|proven|entailed|follows)|proofexists"
_SIDES = (("from", "to"), ("if", "then"), ("antecedent", "consequent"), ("source", "target"))


def _in_words(value: Any, names: Container[str], depth: int) -> str:
    """The answer in a JSON value. One that holds none is a word that no list may contain."""
    if depth > _DEEPEST:
        return "unknown"
    if isinstance(value, dict):
        fields = {re.sub("[^a-z]", "", key.lower()): given for key, given in value.items()}
        if sides := next(([fields[a], fields[b]] for a, b in _SIDES if {a, b} <= set(fields)), []):
            return " -> ".join(json.dumps(side) for side in sides)
        if any(v is False and re.fullmatch(_VALIDITY_KEYS, key) for key, v in fields.items()):
            return "no proof"
        # An answer of "yes" leaves the premises to another key.
        given = {k: v for k, v in fields.items() if str(v).lower() not in ("yes", "true", "valid")}
        found = (given[key] for keys in _ANSWER_KEYS for key in given if re.fullmatch(keys, key))
        return _in_words(next(found, "unknown"), names, depth + 1)
    if isinstance(value, list) and value:
        # Names side by side are a row, as in a table, unless each is a formula by itself.
        if len(value) > 1 and all(isinstance(item, str) and item in names for item in value):
            return " | ".join(map(json.dumps, value))
        return ", ".join(_in_words(item, names, depth + 1) for item in value)
    return "no proof" if value is None or value is False or value == [] else str(value)

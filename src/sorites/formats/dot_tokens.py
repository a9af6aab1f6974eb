"""DOT text as tokens."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

_TOKEN = re.compile(
    r"""(?:\s++|//[^\n]*+|\#[^\n]*+|/\*.*?\*/)*+
    (?: "(?P<string>(?:[^"\\]++|\\.)*+)"
      | (?P<mark>->|--|[{}\[\];,=:+<])
      | (?P<word>-?(?:\.[0-9]++|[0-9]++(?:\.[0-9]*+)?+)(?![\w.])
               | [A-Za-z_\x80-\U0010ffff][\w\x80-\U0010ffff]*+)
      | (?P<end>\Z)
      | (?P<fault>[^\n]{1,30}) )""",
    re.VERBOSE | re.DOTALL,
)
_KEYWORDS = {"strict", "graph", "digraph", "subgraph", "node", "edge"}
_LONGEST_LABEL = 1_000
_ANGLE = re.compile("[<>]")
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
# Other backslashes are part of a name, and mean something only in a label.
_IN_NAMES = {'"': '"', "\n": ""}


class Token(NamedTuple):
    kind: str
    """A keyword or mark itself, or one of word, string, html, end and fault."""
    text: str
    start: int


def tokens(text: str) -> Iterator[Token]:
    """Never runs out: the last token, `end` or `fault`, repeats."""
    at = 0
    while True:
        match = _TOKEN.match(text, at)
        assert match and match.lastgroup, "some branch matches any text"
        kind, value, start = match.lastgroup, match[match.lastgroup], match.start(match.lastgroup)
        end = match.end()
        if kind == "string":
            value = _ESCAPE.sub(lambda escape: _IN_NAMES.get(escape[1], escape[0]), value)
        elif kind == "word" and value.lower() in _KEYWORDS:
            kind = value.lower()
        elif value == "<":
            end = _html_end(text, start)
            kind, value = ("html", text[start + 1 : end - 1]) if end else ("fault", value)
        elif kind == "mark":
            kind = value
        yield Token(kind, value, start)
        if kind != "fault":
            at = end


def shown(label: Token, node: str) -> str:
    """A label as the text that Graphviz would draw."""
    # One label may serve many nodes or edges, and repeat the node's name many times.
    label, node = label._replace(text=label.text[:_LONGEST_LABEL]), node[:_LONGEST_LABEL]
    if label.kind == "html":
        return " ".join(html.unescape(re.sub("<[^<>]*+>", " ", label.text)).split())
    meanings = {"N": node, "n": "\n", "l": "\n", "r": "\n"}
    text = _ESCAPE.sub(lambda escape: meanings.get(escape[1], escape[1]), label.text)
    text = text[:_LONGEST_LABEL]
    return re.sub(r"&#?\w{1,8};", lambda entity: html.unescape(entity[0]), text).strip()


def _html_end(text: str, start: int) -> int:
    """Just past the ">" that closes the "<" at `start`, or 0 if none does."""
    depth = 0
    for angle in _ANGLE.finditer(text, start):
        depth += 1 if angle[0] == "<" else -1
        if not depth:
            return angle.end()
    return 0

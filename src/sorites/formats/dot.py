"""Graphviz's DOT, as far as nodes and edges go.

Graphviz's own parser gives the edges in another order than the file's, reports faults only on
the C library's standard error, and has no bound on what `{...} -> {...}` may expand to.
"""

import html
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from sorites.base.errors import InputError, counted, excerpt
from sorites.formats import limits
from sorites.formats.edges import Edge, read_edges
from sorites.formats.interface import InputFile, Options, RawPremises, named_pairs
from sorites.logic.kb import KnowledgeBase

# DOT has no escape for a backslash, so an odd one before a quote or a line's end is lost.
_UNWRITABLE = re.compile(r'[\0\r]|\n\ufeff|(?<!\\)(?:\\\\)*+\\(?:["\n]|\Z)')
_LABEL_ESCAPES = str.maketrans(
    {"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n", "\r": "\\n", "\0": " "}
)

_NAMES = ("word", "string", "html")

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


Attributes = dict[str, Token]


def read(file: InputFile, options: Options) -> RawPremises:
    parser = Parser(file)
    parser.parse()
    raw = read_edges(file, parser.edges, parser.labels, options, is_drawing=True)
    if parser.drawn_backwards:
        file.notices.append(
            f"Ignored dir=back, which only changes the drawing, on "
            f"{counted(parser.drawn_backwards, 'edge')}."
        )
    if parser.invisible:
        file.notices.append(
            f"Read {counted(parser.invisible, 'edge')} with style=invis too. "
            "Remove any that is only there for the layout."
        )
    return raw


def write(kb: KnowledgeBase) -> str:
    lines, ids = ["digraph {"], []
    for name in kb.constants:
        if _UNWRITABLE.search(name):
            raise InputError(f"DOT has no way to write the name {excerpt(name)}.")
        ids.append('"' + name.replace('"', '\\"') + '"')
        # Graphviz would draw "\N" or "&lt;" in a name as something else, and "%1" as a number.
        if name in kb.labels or re.search(r"[\\&]|^%", name):
            label = kb.labels.get(name, name).translate(_LABEL_ESCAPES)
            lines.append(f'  {ids[-1]} [label="{label}"];')
    lines.extend(f"  {a} -> {b};" for a, b in named_pairs(ids, kb.rows))
    return "\n".join([*lines, "}", ""])


class Parser:
    def __init__(self, file: InputFile) -> None:
        self.edges: list[Edge] = []
        self.labels: dict[str, str] = {}
        self.drawn_backwards = self.invisible = 0
        self._file, self._text = file, file.text
        self._tokens = tokens(self._text)
        self._next = next(self._tokens)
        self._arrow = "->"
        self._spent = 0
        self._subgraphs: dict[tuple[str, ...], dict[str, None]] = {}

    def parse(self) -> None:
        while self._next.kind != "end":
            self._accept("strict")
            self._arrow = "--" if self._next.kind == "graph" else "->"
            if not (self._accept("digraph") or self._accept("graph")):
                raise self._unexpected("digraph { ... }")
            if self._next.kind in _NAMES:
                self._name()
            self._subgraphs.clear()
            self._block({}, {}, ())
            self._accept(";")

    def _block(
        self, members: dict[str, None], inherited: Attributes, path: tuple[str, ...]
    ) -> None:
        if len(path) > limits.SUBGRAPH_NESTING:
            raise self._error(
                f"subgraphs are nested past the limit of {limits.SUBGRAPH_NESTING}. Flatten them."
            )
        self._expect("{")
        defaults = dict(inherited)
        while not self._accept("}"):
            if self._accept("edge"):
                defaults.update(self._attributes())
            elif self._accept("node") or self._accept("graph"):
                self._attributes()
            elif not self._accept(";"):
                self._statement(members, defaults, path)

    def _statement(
        self, members: dict[str, None], defaults: Attributes, path: tuple[str, ...]
    ) -> None:
        is_subgraph = self._next.kind in ("subgraph", "{")
        groups = [self._group(defaults, path)]
        if not is_subgraph and self._accept("="):
            self._name()
            return
        while self._accept(self._arrow):
            groups.append(self._group(defaults, path))
        if self._next.kind in ("->", "--"):
            raise self._unexpected(f"{self._arrow} (a digraph has ->, and a graph --)")
        attributes = self._attributes()
        for group in groups:
            members.update(dict.fromkeys(group))
        if len(groups) > 1:
            self._connect(groups, defaults | attributes)
        elif "label" in attributes and not is_subgraph:
            self.labels.update((name, shown(attributes["label"], name)) for name in groups[0])

    def _connect(self, groups: list[list[str]], attributes: Attributes) -> None:
        label = attributes.get("label") or attributes.get("xlabel")
        relation = shown(label, "") if label else ""
        count = sum(len(tails) * len(heads) for tails, heads in pairwise(groups))
        self._spend(count)
        if "dir" in attributes and attributes["dir"].text == "back":
            self.drawn_backwards += count
        if "style" in attributes and "invis" in attributes["style"].text:
            self.invisible += count
        directed = self._arrow == "->"
        for tails, heads in pairwise(groups):
            self.edges.extend(
                Edge(tail, head, relation, directed) for tail in tails for head in heads
            )

    def _spend(self, count: int) -> None:
        self._spent += count
        if self._spent > (most := max(limits.DOT_EDGES, len(self._text))):
            raise self._error(f"the graph expands past the limit of {most:,} edges. Use a table.")

    def _group(self, defaults: Attributes, path: tuple[str, ...]) -> list[str]:
        """The nodes at one end of an edge: a subgraph, or a list."""
        if self._next.kind in ("subgraph", "{"):
            members: dict[str, None] = {}
            name = f"at {self._next.start}"
            if self._accept("subgraph") and self._next.kind in _NAMES:
                name = self._name().text
                members = self._subgraphs.setdefault((*path, name), {})
                self._spend(len(members))  # a subgraph that is opened again is listed again
            self._block(members, defaults, (*path, name))
            return list(members)
        names = []
        while True:
            names.append(self._name().text)
            while self._accept(":"):  # a port
                self._name()
            if not self._accept(","):
                return names

    def _attributes(self) -> Attributes:
        attributes = {}
        while self._accept("["):
            while not self._accept("]"):
                key = self._name().text
                self._expect("=")
                value = self._name()
                if key in ("label", "xlabel", "dir", "style"):
                    attributes[key] = value
                if not self._accept(","):
                    self._accept(";")
        return attributes

    def _name(self) -> Token:
        if self._next.kind not in _NAMES:
            raise self._unexpected("a name")
        token = self._take()
        parts = [token.text]
        while token.kind == "string" and self._accept("+"):
            parts.append(self._expect("string").text)
        return token._replace(text="".join(parts)) if len(parts) > 1 else token

    def _take(self) -> Token:
        token, self._next = self._next, next(self._tokens)
        return token

    def _accept(self, kind: str) -> bool:
        return self._next.kind == kind and self._take() is not None

    def _expect(self, kind: str) -> Token:
        if self._next.kind != kind:
            raise self._unexpected(kind)
        return self._take()

    def _unexpected(self, wanted: str) -> InputError:
        found = "the end of the file" if self._next.kind == "end" else excerpt(self._next.text)
        return self._error(
            f"DOT needs {wanted} here, not {found}. Close every quote, comment and bracket, "
            "and put a name in double quotes if it has spaces or punctuation."
        )

    def _error(self, message: str) -> InputError:
        return self._file.error(self._text.count("\n", 0, self._next.start) + 1, message)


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

"""The DOT grammar, as far as nodes and edges go.

Graphviz's own parser gives the edges in another order than the file's, reports faults only on
the C library's standard error, and has no bound on what `{...} -> {...}` may expand to.
"""

from itertools import pairwise

from sorites.base.errors import InputError, excerpt
from sorites.formats import limits
from sorites.formats.dot_tokens import Token, shown, tokens
from sorites.formats.edges import Edge
from sorites.formats.source import Source

_NAMES = ("word", "string", "html")
Attributes = dict[str, Token]


class Parser:
    def __init__(self, source: Source) -> None:
        self.edges: list[Edge] = []
        self.labels: dict[str, str] = {}
        self.drawn_backwards = self.invisible = 0
        self._source, self._text = source, source.text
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
        return self._source.error(self._text.count("\n", 0, self._next.start) + 1, message)

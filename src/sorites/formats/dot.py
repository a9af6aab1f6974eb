"""Graphviz's DOT."""

import re

from sorites.base.errors import InputError, excerpt
from sorites.formats.dot_syntax import Parser
from sorites.formats.edges import read_edges
from sorites.formats.reading import Options, Reading, counted, named_pairs
from sorites.formats.source import Source
from sorites.logic.kb import KnowledgeBase

# DOT has no escape for a backslash, so an odd one before a quote or a line's end is lost.
_UNWRITABLE = re.compile(r'[\0\r]|\n\ufeff|(?<!\\)(?:\\\\)*+\\(?:["\n]|\Z)')
_LABEL_ESCAPES = str.maketrans(
    {"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n", "\r": "\\n", "\0": " "}
)


def read(source: Source, options: Options) -> Reading:
    parser = Parser(source)
    parser.parse()
    reading = read_edges(source, parser.edges, parser.labels, options, is_drawing=True)
    if parser.drawn_backwards:
        source.notices.append(
            f"Ignored dir=back, which only changes the drawing, on "
            f"{counted(parser.drawn_backwards, 'edge')}."
        )
    if parser.invisible:
        source.notices.append(
            f"Read {counted(parser.invisible, 'edge')} with style=invis too. "
            "Remove any that is only there for the layout."
        )
    return reading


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

"""A knowledge base as a picture in a report."""

from collections.abc import Collection, Mapping

from sorites.formats.drawing import Mark, describe, render
from sorites.logic.kb import KnowledgeBase
from sorites.report.document import Picture


def graph(
    name: str,
    caption: str,
    kb: KnowledgeBase,
    shown: Collection[int],
    marks: Mapping[int, Mark],
    ends: Collection[int],
) -> Picture:
    source = describe(kb, shown, marks, ends)
    return Picture(name, caption, render(source, "svg"), render(source, "pdf"))

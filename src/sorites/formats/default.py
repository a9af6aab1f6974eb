"""The knowledge base that comes with the package."""

from importlib import resources

from sorites.formats.loading import parse
from sorites.logic.kb import KnowledgeBase

DEFAULT_NAME = "default"


def default_kb() -> KnowledgeBase:
    """It stands in for the paper's, with the same layers and the same Table 1."""
    file = resources.files("sorites.logic.implication") / "default.kb"
    return parse(file.read_text(encoding="utf-8"))

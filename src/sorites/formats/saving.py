"""Writing a knowledge base, so that it reads back with the same premises in the same order."""

import os
from pathlib import Path

from sorites.base.errors import InputError, counted
from sorites.base.files import write_output
from sorites.formats import registry
from sorites.logic.kb import KnowledgeBase, kb_class
from sorites.logic.registry import DEFAULT_LOGIC
from sorites.logic.syntax import get_syntax


def save(kb: KnowledgeBase, path: str | os.PathLike[str], format: str | None = None) -> None:
    """Write `kb` in the format of the path's extension, or in `format`.

    The file is replaced whole or not at all. A name that the format cannot hold is an error.
    """
    target = Path(path)
    chosen = registry.by_extension(target) if format is None else registry.named(format)
    if chosen.writer is None:
        writable = ", ".join(other.name for other in registry.FORMATS if other.writer)
        raise InputError.at(
            target, None, f"the {chosen.name} format is only read. Choose one of: {writable}."
        )
    if kb.logic not in (DEFAULT_LOGIC, chosen.logic) and not chosen.holds_any_logic:
        held = f"{chosen.logic} premises" if chosen.logic else "pairs of names"
        raise InputError.at(
            target,
            None,
            f"the {chosen.name} format holds only {held}, not {kb.logic} premises. Save as .kb.",
        )
    if chosen.logic and chosen.logic != kb.logic:
        kb = kb_class(chosen.logic)(kb.constants, get_syntax(chosen.logic).of_pairs(kb.rows))
    try:
        content = registry.function(chosen.writer)(kb)
    except InputError as error:
        raise InputError.at(
            target, None, f"{error} Save as .kb, .csv or .json, which hold any name."
        ) from None
    write_output(target, content)


def losses(kb: KnowledgeBase, path: str | os.PathLike[str]) -> list[str]:
    """Notices of what `save` leaves out of a file with this extension."""
    target = Path(path)
    if registry.by_extension(target).holds_labels or not kb.labels:
        return []
    lost = sum(kb.labels.get(name, name) != name for name in kb.constants)
    if not lost:
        return []
    notice = f"Left out {counted(lost, 'label')}, which a {target.suffix} file cannot hold."
    are_pairs = kb.logic == DEFAULT_LOGIC
    return [notice + " To keep labels, save as .csv, .tsv, .xlsx or .json." * are_pairs]

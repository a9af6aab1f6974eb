"""Reading a knowledge base, from any format."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from sorites.base.declaring import takes
from sorites.base.errors import InputError
from sorites.formats import registry
from sorites.formats.assembly import assemble
from sorites.formats.interface import InputFile, Options, RawPremises
from sorites.logic.kb import KnowledgeBase
from sorites.settings import Reading


@takes(Reading)
def load(source: str | os.PathLike[str] | Iterable[Any], **reading: Any) -> KnowledgeBase:
    """Read a knowledge base. The result's `notices` say how the source was read.

    Args:
        source: A file, an iterable of (child, parent) pairs, or a directed networkx graph.
    """
    how = Reading(**reading)
    relations = (how.relation,) if isinstance(how.relation, str) else tuple(how.relation or ())
    options = Options(how.child, how.parent, relations, how.sheet, how.logic)
    if isinstance(source, str | os.PathLike):
        origin, raw = _read_file(Path(source), how.format, options)
    else:
        from sorites.formats import objects

        if how.format is not None:
            raise InputError("--format applies only to files. Leave it out.")
        origin, raw = objects.read(source, options)
    facts = (how.fact,) if isinstance(how.fact, str) else tuple(how.fact or ())
    return assemble(origin, raw, how.logic, reverse=how.reverse, reduce=how.reduce, facts=facts)


def parse(text: str, *, logic: str | None = None) -> KnowledgeBase:
    """Read a knowledge base from text with a formula, such as `A -> B`, on each line.

    A `no` or `some` sentence makes it syllogistic, and so does `logic="syllogistic"`.
    Facts and rules such as `a & b -> c` need `logic="horn"`, or `# logic: horn` as the first line.
    """
    if not isinstance(text, str):
        raise InputError(f"parse takes text, not {type(text).__name__}. For other input, use load.")
    file = InputFile.of_text(text)
    raw = registry.function(registry.named("kb").reader)(file, Options(logic=logic))
    return assemble(file, raw, logic, reverse=False, reduce=False)


def _read_file(path: Path, name: str | None, options: Options) -> tuple[InputFile, RawPremises]:
    file = InputFile.open(path)
    format = registry.format_of(path, file) if name is None else registry.named(name)
    options.refuse(file, f"the {format.name} format", but=format.options)
    options = replace(options, logic=format.logic or options.logic)
    raw = registry.function(format.reader)(file, options)
    # A fresh one, so that the file's bytes are freed before the premises are checked.
    return InputFile(file.name, b"", file.notices), raw

"""Loading a knowledge base from any format or Python object, and saving one."""

import os
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import replace
from importlib import resources
from pathlib import Path
from typing import Any

from sorites.base.declaring import takes
from sorites.base.errors import InputError, excerpt
from sorites.base.files import write_output
from sorites.base.progress import note
from sorites.formats import registry
from sorites.formats.assembly import assemble
from sorites.formats.edges import read_networkx
from sorites.formats.interface import InputFile, NamePair, RawPremises
from sorites.logic.implication.syntax import Implication
from sorites.logic.interface import KnowledgeBase, kb_class
from sorites.logic.syntax import DEFAULT_LOGIC, get_syntax
from sorites.settings import Reading

DEFAULT_NAME = "default"

_SOURCES = 'Give a path, a directed networkx graph, or pairs such as [("cat", "mammal")].'


@takes(Reading)
def load(source: str | os.PathLike[str] | Iterable[Any], **reading: Any) -> KnowledgeBase:
    """Read a knowledge base. The result's `notices` say how the source was read.

    Args:
        source: A file, an iterable of (child, parent) pairs, or a directed networkx graph.
    """
    options = Reading(**reading)
    options = replace(options, relation=_several(options.relation), fact=_several(options.fact))
    if isinstance(source, str | os.PathLike):
        return assemble(*_read_file(Path(source), options))
    if options.format is not None:
        raise InputError("--format applies only to files. Leave it out.")
    file = InputFile(f"the {type(source).__name__}", options=options)
    return assemble(file, _read_object(file, source))


def parse(text: str, *, logic: str | None = None) -> KnowledgeBase:
    """Read a knowledge base from text with a formula, such as `A -> B`, on each line.

    A `no` or `some` sentence makes it syllogistic, and so does `logic="syllogistic"`.
    Facts and rules such as `a & b -> c` need `logic="horn"`, or `# logic: horn` as the first line.
    Prolog's statements, such as `anc(X,Y) :- par(X,Y).`, show their own logic.
    """
    if not isinstance(text, str):
        raise InputError(f"parse takes text, not {type(text).__name__}. For other input, use load.")
    try:
        file = InputFile("the text", text.encode(), Reading(logic=logic))
    except UnicodeEncodeError as error:
        line = text.count("\n", 0, error.start) + 1
        raise InputError.at("the text", line, "is not valid Unicode. Retype it.") from None
    return assemble(file, registry.read_text(file))


def default_kb(**reading: Any) -> KnowledgeBase:
    """It stands in for the paper's, with the same layers and the same Table 1."""
    with resources.as_file(resources.files("sorites.logic.implication") / "default.kb") as path:
        return load(path, **reading)


def means_default(file: Path, folder: Path = Path()) -> bool:
    return str(file) == DEFAULT_NAME and not (folder / file).is_file()


def load_or_default(file: Path, folder: Path = Path(), **reading: Any) -> KnowledgeBase:
    """Load a KB that a command was given, and tell the user how it was read."""
    reading = {option: value for option, value in reading.items() if value is not None}
    if means_default(file, folder):
        return default_kb(**reading)
    kb = load(folder / file.expanduser(), **reading)
    for notice in kb.notices:
        note(notice)
    return kb


def save(kb: KnowledgeBase, path: str | os.PathLike[str], format: str | None = None) -> None:
    """Write `kb` in the format of the path's extension, or in `format`.

    It reads back with the same premises in the same order. The file is replaced whole or not at
    all. A name that the format cannot hold is an error.
    """
    target = Path(path)
    refusal = InputFile(str(path)).error
    chosen = registry.by_extension(target) if format is None else registry.named(format)
    if chosen.writer is None:
        writable = ", ".join(other.name for other in registry.FORMATS if other.writer)
        raise refusal(f"the {chosen.name} format is only read. Choose one of: {writable}.")
    if kb.logic not in (DEFAULT_LOGIC, chosen.logic, *chosen.holds) and chosen.name != "kb":
        logics = " or ".join(filter(None, (chosen.logic, *chosen.holds)))
        held = f"{logics} premises" if logics else "pairs of names"
        cause = f"the {chosen.name} format holds only {held}, not {kb.logic} premises"
        raise refusal(f"{cause}. Save as .kb.")
    if chosen.logic and chosen.logic != kb.logic:
        kb = kb_class(chosen.logic)(kb.constants, get_syntax(chosen.logic).of_pairs(kb.rows))
    try:
        content = registry.function(chosen.writer)(kb)
    except InputError as error:
        raise refusal(f"{error} Save as .kb, .csv or .json, which hold any name.") from None
    write_output(target, content)


def _several(given: str | Iterable[str] | None) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given or ())


def _read_file(path: Path, options: Reading) -> tuple[InputFile, RawPremises]:
    file, name = InputFile.open(path), options.format
    format = registry.format_of(path, file) if name is None else registry.named(name)
    file.options = replace(options, format=format.name, logic=format.logic or options.logic)
    file.refuse_options(f"the {format.name} format", but=format.options)
    raw = registry.function(format.reader)(file)
    # A fresh one, so that the file's bytes are freed before the premises are checked.
    return InputFile(file.name, b"", options, file.notices), raw


def _read_object(file: InputFile, given: Any) -> RawPremises:
    """Graphs and data frames are told by their methods, so no library has to be installed."""
    file.refuse_options("a Python object", but=("child", "parent", "relation"))
    if hasattr(given, "is_directed") and hasattr(given, "edges"):
        return read_networkx(file, given)
    if hasattr(given, "columns") and hasattr(given, "itertuples"):
        return registry.function("json_shapes:read_frame")(file, given)
    if not isinstance(given, Iterable) or isinstance(given, bytes | Mapping):
        raise file.error(f"is not a knowledge base. {_SOURCES}")
    file.refuse_options("pairs")
    pairs = _pairs(file, given)
    # A set's order changes from one process to the next, and positions must not.
    return RawPremises.of(sorted(pairs) if isinstance(given, Set) else pairs)


def _pairs(file: InputFile, items: Iterable[Any]) -> Iterator[NamePair]:
    for number, item in enumerate(items, 1):
        if isinstance(item, Implication):
            item = item.antecedent, item.consequent
        is_pair = isinstance(item, Iterable) and not isinstance(item, str | bytes | Set | Mapping)
        ends = tuple(item) if is_pair else ()
        if len(ends) != 2 or any(end is None or end != end for end in ends):
            fix = "For formulas, use parse." if isinstance(item, str) else _SOURCES
            raise file.error(f"item {number}, {excerpt(repr(item))}, is not two names. {fix}")
        yield str(ends[0]), str(ends[1])

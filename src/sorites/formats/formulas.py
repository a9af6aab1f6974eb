"""Formulas as text, in whichever logic they are written."""

import re
from collections.abc import Callable, Iterable

import numpy as np

from sorites.base.errors import InputError, excerpt
from sorites.formats.reading import Reading
from sorites.formats.source import Source
from sorites.logic.registry import DEFAULT_LOGIC
from sorites.logic.syntax import Statement, get_syntax, logic_shown_by


class _OtherLogic(Exception):
    """A formula shows that the source is not in the default logic. The argument names its own."""


def in_any_logic(read: Callable[[str | None], Reading], logic: str | None) -> Reading:
    """Read in the given logic. Without one, read in the default until a formula shows another.

    Files in the default logic can be huge, and this way they pay nothing for the choice.
    """
    try:
        return read(logic)
    except _OtherLogic as shown:
        return read(shown.args[0])


def parser(
    source: Source, logic: str | None, hint: Callable[[str], str] = lambda text: ""
) -> Callable[[int | None, str], Statement]:
    """From a line's number and its text to its statement. No logic means within `in_any_logic`."""
    parse = get_syntax(logic or DEFAULT_LOGIC).parse

    def statement(line: int | None, text: str) -> Statement:
        try:
            return parse(text)
        except InputError as error:
            shown = logic_shown_by(text)
            if shown in (logic, DEFAULT_LOGIC):
                raise source.error(line, f"{error}{hint(text)}") from None
            if logic is None:
                raise _OtherLogic(shown) from None
            raise source.error(
                line, f"{excerpt(text)} is {shown}, but the logic is {logic}. Give --logic {shown}."
            ) from None

    return statement


def collect(
    source: Source,
    texts: Iterable[tuple[int | None, str]],
    parse: Callable[..., Statement],
    logic: str | None,
) -> Reading:
    logic = logic or DEFAULT_LOGIC
    syntax = get_syntax(logic)
    most, width = syntax.most_premises, syntax.width
    numbers: dict[str, int] = {}
    flat: list[int] = []
    for line, text in texts:
        if most is not None and len(flat) == most * width:
            raise source.error(
                line, f"is past the limit of {most:,} premises for a {logic} KB. Use a part of it."
            )
        flat += syntax.row(parse(line, text), lambda name: numbers.setdefault(name, len(numbers)))
    return Reading(list(numbers), np.array(flat, np.int32).reshape(-1, width), logic=logic)


def read_list(source: Source, texts: list[str], logic: str | None) -> Reading:
    def read(logic: str | None) -> Reading:
        return collect(source, ((None, text) for text in texts), parser(source, logic), logic)

    return in_any_logic(read, logic)


def declared_logic(source: Source) -> str | None:
    """The logic that a first line such as `# logic: syllogistic` names."""
    match = re.match(rb"(?i)[ \t]*#[ \t]*logic:[ \t]*(\w+)[ \t]*\n", source.data)
    if match is None:
        return None
    logic = match[1].decode().lower()
    try:
        get_syntax(logic)
    except InputError as error:
        raise source.error(1, str(error)) from None
    return logic

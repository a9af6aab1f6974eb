"""Category paths, `A > B > C`. The whole path is the name, so namesakes stay apart."""

import re
from collections.abc import Iterable, Sequence

from sorites.base import decoding
from sorites.base.errors import excerpt
from sorites.formats import limits
from sorites.formats.reading import Options, Pair, Reading, counted
from sorites.formats.source import Source

_IDENTIFIER = re.compile(r"([^\s>]++)(?:\s++[-:–]\s+| *\t\s*)(?=[^\s>])")
_SPACED = re.compile(r"(?<=\s)>(?=\s|$)")


def read(source: Source, options: Options) -> Reading:
    lines = _without_identifiers(source, list(source.lines()))
    return from_levels(source, split(lines))


def split(lines: Sequence[tuple[int | None, str]]) -> Iterable[tuple[int | None, list[str]]]:
    """The levels of each path. Where spaces surround the separator, "Size >10" is one level."""
    spaced = any(_SPACED.search(line) for _, line in lines)
    for number, line in lines:
        levels = _SPACED.split(line) if spaced else line.split(">")
        yield number, [level.strip() for level in levels]


def from_levels(source: Source, paths: Iterable[tuple[int | None, list[str]]]) -> Reading:
    pairs: list[Pair] = []
    labels: dict[str, str] = {}
    stated: set[str] = set()
    tops: dict[str, int | None] = {}
    size = grown = 0
    for number, levels in paths:
        _check(source, number, levels)
        size += sum(map(len, levels)) + 3 * len(levels)
        name = levels[0]
        if len(levels) == 1:
            tops.setdefault(name, number)
        for depth, level in enumerate(levels[1:], 2):
            parent, name = name, f"{name} > {level}"
            # Longer paths restate their beginnings. Only a whole path twice is a repeat.
            if name not in labels or (depth == len(levels) and name in stated):
                pairs.append((name, parent))
                labels[name] = level
                grown += len(name)
            if grown > decoding.room(size, limits.PATH_GROWTH):
                raise source.error(
                    number,
                    f"the paths' names pass the limit of {limits.PATH_GROWTH} times the size of "
                    "the text. Use A -> B lines.",
                )
        stated.add(name)
    parents = {parent for _, parent in pairs}
    source.notices.append('Read category paths: "A > B" is a constant, and implies "A".')
    if alone := [name for name in tops if name not in parents]:
        line = tops[alone[0]]
        source.notices.append(
            f"Left out {counted(len(alone), 'top level')} with nothing below, such as "
            f"{excerpt(alone[0])}{f' on line {line}' if line else ''}."
        )
    return Reading.of(pairs, labels)


def _check(source: Source, number: int | None, levels: list[str]) -> None:
    if len(levels) > limits.PATH_LEVELS:
        raise source.error(
            number, f"the path is over the limit of {limits.PATH_LEVELS} levels. Use A -> B lines."
        )
    if not all(levels):
        raise source.error(
            number, f"the path {excerpt(' > '.join(levels))} has an empty level. Write A > B > C."
        )


def _without_identifiers(source: Source, lines: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """Drop the "123 - " or "gid://… : " that some taxonomies put before every path."""
    matches = [_IDENTIFIER.match(line) for _, line in lines]
    found = [match for match in matches if match]
    # A top level such as "2024 - Summer" looks the same, but starts many different paths.
    is_key = len({match[1] for match in found}) == len({match.string for match in found})
    if len(found) * 2 <= len(lines) or not is_key or not re.search(r"[\d/]", found[-1][1]):
        return lines
    source.notices.append(
        f"Left out the identifier before each path, such as {excerpt(found[0][1])}."
    )
    return [
        (number, line[match.end() :] if match else line)
        for (number, line), match in zip(lines, matches, strict=True)
    ]

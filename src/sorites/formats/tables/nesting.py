"""Whether the cells of some columns nest, as the levels of a hierarchy do."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

Rows = Sequence[Sequence[str]]

MOST_COLUMNS = 100
_FIGURE = re.compile(r"[\d\W]+|\w+://\S+")
_FEWEST_ROWS = 4


def picked(cells: Sequence[str], columns: Sequence[int]) -> list[str]:
    return [cells[column] if column < len(cells) else "" for column in columns]


def carried(cells: list[str], above: list[str]) -> list[str]:
    """Empty leading cells stand for those above them."""
    indent = next((depth for depth, cell in enumerate(cells) if cell), 0)
    return above[:indent] + cells[indent:]


def filled(rows: Rows, columns: Sequence[int]) -> list[list[str]]:
    result = [[""] * len(columns)]
    for row in rows:
        if any(cells := picked(row, columns)):
            result.append(carried(cells, result[-1]))
    return result[1:]


def is_indented(rows: Rows, columns: Sequence[int]) -> bool:
    """A table that writes its top level again and again means "unknown" by an empty one."""
    tops = Counter(cells[0] for row in rows if any(cells := picked(row, columns)))
    empty = tops.pop("", 0)
    return bool(tops) and empty > 0 and empty >= tops.total() - len(tops)


def staircase(rows: Rows) -> list[int]:
    """The columns of an outline: one cell a row, at most one step further in than the last."""
    depths = []
    for row in rows:
        if sum(map(bool, row)) != 1:
            return []
        depths.append(next(depth for depth, cell in enumerate(row) if cell))
    columns = sorted(set(depths))
    is_gradual = all(b <= a + 1 for a, b in pairwise(depths))
    return columns if len(columns) > 1 and is_gradual and depths[0] == columns[0] else []


def worded(rows: Rows) -> list[int]:
    """The columns that hold mostly words, and not figures, dates or links."""
    columns = []
    for column in range(min(max(map(len, rows), default=0), MOST_COLUMNS)):
        values = {row[column] for row in rows if column < len(row)} - {""}
        if sum(_FIGURE.fullmatch(value) is not None for value in values) * 2 < len(values):
            columns.append(column)
    return columns


def determines(rows: Rows, upper: int, lower: int) -> bool:
    """Nearly every lower name has one upper name. An "Other" may be under several."""
    places = Counter(b for a, b in {tuple(row) for row in filled(rows, (upper, lower))} if a and b)
    return sum(count == 1 for count in places.values()) >= 0.65 * len(places) > 0


def are_lineages(lists: Rows) -> bool:
    """A name that recurs has the same name before it, as it would not in a list of parents."""
    steps = [step for names in lists for step in pairwise(["", *names])]
    uses, places = Counter(name for _, name in steps), Counter(name for _, name in set(steps))
    shared = [name for name in uses if uses[name] > 1]
    is_deep = any(len(names) > 2 for names in lists)
    return is_deep and sum(places[name] == 1 for name in shared) >= 0.65 * len(shared) > 0


def chains(rows: Rows, upper: int, lower: int) -> bool:
    """Lower names turn up as upper ones, as they do in a list of links."""
    pairs = [picked(row, (upper, lower)) for row in rows]
    uppers = {a for a, _ in pairs if a}
    return len(uppers & {b for a, b in pairs if a != b}) * 4 > len(uppers)


def divides(rows: Rows, upper: int, lower: int) -> bool:
    """The lower column splits the upper one, which a description of it would not."""
    pairs = {(a, b) for a, b in filled(rows, (upper, lower)) if a and b}
    return (
        len({b for _, b in pairs}) > len({a for a, _ in pairs})
        and determines(rows, upper, lower)
        and not chains(rows, upper, lower)
    )


def nested(rows: Rows, columns: Sequence[int]) -> list[int]:
    """The longest run of three or more of `columns` in which each divides the one before."""
    runs = [list(columns[:1])]
    for upper, lower in pairwise(columns):
        if divides(rows, upper, lower):
            runs[-1].append(lower)
        else:
            runs.append([lower])
    longest = max(runs, key=len)
    return longest if len(longest) > 2 and len(rows) >= _FEWEST_ROWS else []


def heads(first: Sequence[str], below: Rows, columns: Sequence[int]) -> bool:
    """`first` is a header: it is in no branch, while the other top levels have several rows."""
    words, rows = picked(first, columns), filled(below, columns)
    tops = Counter(row[0] for row in rows)
    return (
        all(words)
        and "" not in tops
        and all(set(words).isdisjoint(row) for row in rows if row != words)
        and sum(count == 1 for count in tops.values()) * 4 < len(rows)
    )

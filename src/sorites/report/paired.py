"""One model against others on the same items, as a table."""

from collections.abc import Sequence
from typing import NamedTuple

from sorites.analysis.paired import Difference, differences
from sorites.report.document import Block, Cells, Entry, Heading, Table, as_entry
from sorites.report.results import ResultSet, grouped
from sorites.report.wording import aligned, left_out, name_of, points, printable

_MOST_ROWS = 400
_COLUMNS = ("test", "items", "asked", "first", "second", "difference", "first", "second")


class Entrant(NamedTuple):
    name: str
    model: str
    parts: list[ResultSet]
    """Those of its study."""


class Paired(NamedTuple):
    model: str
    other: str
    data: str
    test: str
    found: Difference


def against(first: Entrant, others: Sequence[Entrant]) -> list[Paired]:
    return [
        Paired(first.name, other.name, ours.title, test, found)
        for other in others
        for ours in first.parts
        for test in ours.scored_tests
        for found in differences(
            ours.marks(first.model, test),
            (
                marks
                for theirs in other.parts
                if theirs.training == ours.training
                for marks in theirs.marks(other.model, test)
            ),
        )
    ]


def within(results: ResultSet) -> list[Paired]:
    first, *others = (Entrant(name_of(model), model, [results]) for model in results.detailed)
    return against(first, others)


def paired_table(paired: Sequence[Paired], key: str = "") -> list[Block]:
    rows: list[Cells | Heading] = []
    for (model, other, data), own in grouped(paired[:_MOST_ROWS], lambda p: p[:3]).items():
        rows += [Heading(f"{model} against {other}", data), *map(_cells, own)]
    note = (
        "Each answer counts by itself, apart from pairs of twins. A 95% interval allows for the "
        "variation between runs where there are several, and between KBs where a test has 20 or "
        "more. One marked † rests on a single run, so it says nothing of another seed. "
        + left_out(len(paired), _MOST_ROWS, "rows")
    )
    table = Table(
        f"paired-comparison-{key}".rstrip("-"),
        "Two models on the same items",
        _COLUMNS,
        rows,
        groups=[("", 3), ("percent right", 3), ("right only for the", 2)],
        words=(0, 1),
        note=note.strip(),
    )
    return [table] if rows else []


def paired_lines(paired: Sequence[Paired]) -> list[str]:
    """For a terminal."""
    lines = []
    for (model, other, data), own in grouped(paired, lambda p: p[:3]).items():
        cells = ([f"{e.text} {e.note}".strip() for e in map(as_entry, _cells(p))] for p in own)
        rows = [[*_COLUMNS[:-2], "only first", "only second"], *cells]
        lines += [
            printable(f"{model} against {other}, {data}"),
            *aligned(rows, words=(0, 1, 5)),
            "",
        ]
    if any(p.found.interval_over == "KBs" for p in paired):
        lines.append("† This 95% interval rests on one run, so it says nothing of another seed.")
    return lines


def _cells(paired: Paired) -> Cells:
    found, interval = paired.found, ""
    if found.low is not None and found.high is not None:
        interval = (
            f"({_signed(found.low)} to {_signed(found.high)}{'†' * (found.interval_over == 'KBs')})"
        )
    return [
        paired.test,
        found.items,
        f"{found.n:,}",
        points(found.accuracy),
        points(found.other_accuracy),
        Entry(_signed(found.difference), interval),
        f"{found.only_model:,}",
        f"{found.only_other:,}",
    ]


def _signed(share: float) -> str:
    return "0.0" if abs(share) < 1e-9 else f"{'+' if share > 0 else '−'}{points(abs(share))}"

"""Results by proof length: the charts that open a report, and the heat maps."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from sorites.analysis.comparisons import SCORES
from sorites.analysis.intervals import Estimate
from sorites.analysis.tables import Row
from sorites.report.document import Block, Cells, Entry, Heading, Table
from sorites.report.pictures import Chart, Series, plotted
from sorites.report.results import (
    Results,
    accuracy_of,
    by_length,
    group_name,
    grouped,
    hamming_of,
    length_groups,
    length_of,
)
from sorites.report.scorecard import Scorecard, subject_of
from sorites.report.wording import (
    HAMMING,
    LENGTH_AXIS,
    heat_entry,
    left_out,
    listed,
    name_of,
    slug,
)
from sorites.suite.registry import TESTS

_MOST_COLUMNS = 20
_MOST_RANGES = 15
_TRAINED = Entry("·", quiet=True)

Line = tuple[str, list[Row]]
"""A row of a heat map: its name and its results."""


def opening(card: Scorecard) -> list[Block]:
    """The first test, and beside it the test of unseen lengths that trained on the fewest."""
    results = card.results
    ranged = [test for test in results.scored_tests if _holds_out_lengths(test)]
    tests = dict.fromkeys([*results.scored_tests[:1], *ranged[: 0 if results.is_untrained else 1]])
    names = "accuracy-by-length", "accuracy-on-unseen-lengths"
    return [*plotted(*map(partial(_accuracy, card), names, tests))]


def _accuracy(card: Scorecard, name: str, test: str) -> Chart:
    results = card.results
    conditions = grouped(
        (r for m in results.detailed for r in results.rows(m, test)), lambda r: r.condition
    )
    trained = {condition: results.trained_lengths(test, condition) for condition in conditions}
    if trained and _holds_out_lengths(test):
        narrowest = min(trained, key=lambda condition: len(trained[condition]))
        trained = {narrowest: trained[narrowest]}

    def curve(model: str) -> dict[float, Estimate | None]:
        rows = (row for row in results.rows(model, test) if row.condition in trained)
        return by_length(rows, accuracy_of)

    subject = subject_of(test, results.is_untrained)
    caption = f"The test “{test}”{subject and ': '}{subject}"
    series, lengths = series_of(card, test, curve), set().union(*trained.values())
    chart = Chart(
        f"{name}-{results.training}", caption, LENGTH_AXIS, "percent right", series, "length"
    )
    return replace(chart, trained=(min(lengths), max(lengths))) if lengths else chart


def _holds_out_lengths(test: str) -> bool:
    return TESTS[test].needs_examples and bool(TESTS[test].condition_title)


def series_of(
    card: Scorecard, test: str, curve: Callable[[str], Mapping[float, Estimate | None]]
) -> list[Series]:
    models = card.results.detailed
    series = [Series(name_of(model), curve(model), style) for style, model in enumerate(models)]
    rival = next((f.rival for m in models if (f := card.finding(m, test)) and f.rival), None)
    if rival is not None and rival.name not in models:
        label = f"best shortcut: {name_of(rival.name)}"
        series.append(Series(label, curve(rival.name), 0, "reference"))
    return series


def lengths(card: Scorecard) -> list[Block]:
    """A heat map for each model. Those that would have one row share a table."""
    results = card.results
    if not results.scored_tests:
        return []
    maps = {model: parts for model in results.detailed if (parts := _lines(results, model))}
    blocks: list[Block] = []
    shared: dict[str, list[Line]] = {}
    for model, parts in maps.items():
        (_, rows), *more = (line for part in parts.values() for line in part)
        if more:
            blocks.append(
                _heat_map(results, f"-{slug(model)}", f"{name_of(model)}: percent", parts)
            )
        else:
            shared.setdefault(rows[0].test, []).append((name_of(model), rows))
    if shared:
        blocks.insert(0, _heat_map(results, "", "Percent", shared))
    test = results.scored_tests[0]
    series = series_of(card, test, lambda m: by_length(results.rows(m, test), hamming_of))
    name, caption = (
        f"hamming-by-length-{results.training}",
        f"Hamming distance in the test “{test}”",
    )
    chart = Chart(name, caption, LENGTH_AXIS, "mean Hamming distance", series, "length", "amount")
    return [*blocks, HAMMING, *plotted(chart)]


def _lines(results: Results, model: str) -> dict[str, list[Line]]:
    parts: dict[str, list[Line]] = {}
    plain: list[Line] = []
    for test in results.scored_tests:
        if not (rows := results.rows(model, test)):
            continue
        if title := TESTS[test].condition_title:
            parts[f"{test}: {title}"] = [*grouped(rows, lambda row: row.condition).items()]
            continue
        plain.append((test, rows))
        if TESTS[test].is_control and (typed := [row for row in rows if row.type]):
            parts[f"{test}: by type"] = sorted(grouped(typed, lambda row: row.type).items())
    return parts | ({"other tests" if parts else "tests": plain} if plain else {})


def _heat_map(results: Results, suffix: str, start: str, parts: dict[str, list[Line]]) -> Table:
    every = [row for part in parts.values() for _, rows in part for row in rows]
    groups = length_groups(map(length_of, every), _MOST_COLUMNS)
    columns = list(dict.fromkeys(groups.values()))
    body: list[Cells | Heading] = []
    for title, part in parts.items():
        body.append(Heading(title, left_out(len(part), _MOST_RANGES, "rows")))
        for name, rows in part[:_MOST_RANGES]:
            cells = grouped(rows, lambda row: groups[length_of(row)])
            trained = results.trained_lengths(rows[0].test, rows[0].condition)
            entries = (
                _TRAINED
                if c not in cells and c.start in trained
                else heat_entry(accuracy_of(cells.get(c, [])))
                for c in columns
            )
            body.append([name, *entries])
    note = "A dash marks a length that was not asked. Only a perfect score is rounded to 100."
    if any(_TRAINED in row for row in body if not isinstance(row, Heading)):
        note += " A dot marks one that was trained on. A range with 0 includes invalid hypotheses."
    if paired := [t for t in dict.fromkeys(r.test for r in every) if TESTS[t].comparison in SCORES]:
        note += f" Here each answer counts by itself, even in {listed(paired)}."
    return Table(
        f"heat-map-{results.training}{suffix}",
        f"{start} right by proof length",
        ["", *map(group_name, columns)],
        body,
        groups=[("", 1), ("tested on length", len(columns))],
        note=note,
    )

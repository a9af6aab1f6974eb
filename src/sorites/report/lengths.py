"""Results by proof length: the charts that open a report, and the heat maps."""

from collections.abc import Callable, Iterator, Mapping

from sorites.analysis.comparisons import SCORES
from sorites.analysis.intervals import Estimate
from sorites.analysis.paired import SIDES
from sorites.analysis.tables import Row
from sorites.report.document import Block, Cells, Entry, Heading, Table
from sorites.report.pictures import Chart, Series, plotted
from sorites.report.results import (
    INVALID,
    ResultSet,
    Sides,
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
    SIDE_NAMES,
    heat_entry,
    left_out,
    listed,
    name_of,
    share_entry,
    slug,
)
from sorites.suite.registry import TESTS

_MOST_COLUMNS = 20
_MOST_RANGES = 15
_TRAINED = Entry("·", quiet=True)
_VALIDATED = "Any score at a trained length is on the validation examples."

Line = tuple[str, list[Row]]
"""A row of a heat map: its name and its results."""


def opening(card: Scorecard) -> list[Block]:
    return [*plotted(*(_accuracy(card, *each) for each in _opening_tests(card.results)))]


def _opening_tests(results: ResultSet) -> Iterator[tuple[str, str, dict[str, set[int]]]]:
    """The first test, and the test of unseen lengths that trained on the fewest.

    Each comes with a name for its files, and with the trained lengths of its conditions.
    """
    ranged = [test for test in results.scored_tests if TESTS[test].is_a_range]
    tests = dict.fromkeys([*results.scored_tests[:1], *ranged[: 0 if results.is_untrained else 1]])
    for name, test in zip(
        ("accuracy-by-length", "accuracy-on-unseen-lengths"), tests, strict=False
    ):
        rows = (row for model in results.detailed for row in results.rows(model, test))
        trained = {row.condition: results.trained_lengths(test, row.condition) for row in rows}
        if trained and TESTS[test].is_a_range:
            narrowest = min(trained, key=lambda condition: len(trained[condition]))
            trained = {narrowest: trained[narrowest]}
        yield f"{name}-{results.key}", test, trained


def _accuracy(card: Scorecard, name: str, test: str, trained: dict[str, set[int]]) -> Chart:
    results = card.results
    sides = {model: results.sides(model, test, trained) for model in results.detailed}
    has_pairs = any(own["pairs"] for own in sides.values())
    series = series_of(card, test, lambda m: curve_of(results.sides(m, test, trained), has_pairs))
    subject = subject_of(test, results.is_untrained)
    caption = f"The test “{test}”{subject and ': '}{subject}"
    caption += f". {_VALIDATED}" * TESTS[test].is_a_range
    return length_chart(name, caption, series, set().union(*trained.values()), has_pairs)


def curve_of(sides: Sides, of_pairs: bool) -> dict[float, Estimate | None]:
    invalid = [row._replace(valid=False) for row in sides["invalid"]]
    return by_length(sides["pairs"] if of_pairs else sides["valid"] + invalid, accuracy_of)


def length_chart(
    name: str, caption: str, series: list[Series], trained: set[int], of_pairs: bool
) -> Chart:
    label = "percent of pairs right" if of_pairs else "percent right"
    return Chart(name, caption, LENGTH_AXIS, label, series, "length", trained=trained)


def length_table(
    name: str, caption: str, models: Mapping[str, Sides], trained: set[int], note: str = ""
) -> Table:
    """A column for each model, so that a paper's page holds any number of lengths."""
    body: list[Cells | Heading] = []
    for side in SIDES:
        every = [row for sides in models.values() for row in sides[side]]
        lengths = set(map(length_of, every))
        # No group joins trained lengths with unseen ones.
        parts = (lengths & trained, lengths - trained)
        groups = {
            length: (is_unseen, group)
            for is_unseen, part in enumerate(parts)
            for length, group in length_groups(part, _MOST_COLUMNS).items()
        }
        cells = [grouped(own[side], lambda r: groups[length_of(r)]) for own in models.values()]  # noqa: B023
        body += [Heading(SIDE_NAMES[side])] * bool(every)
        for key, members in grouped(sorted(lengths), groups.__getitem__).items():
            span = range(members[0], members[-1] + 1)
            seen = "" if INVALID in span else ("trained", "unseen")[key[0]]
            shares = (share_entry(accuracy_of(own.get(key, []))) for own in cells)
            body.append(
                ["any" if INVALID in span else group_name(span), *[seen] * bool(trained), *shares]
            )
    columns = ["length", *[""] * bool(trained), *models]
    return Table(name, caption, columns, body, words=range(1 + bool(trained)), note=note)


def _tables(results: ResultSet) -> Iterator[Table]:
    for name, test, trained in _opening_tests(results):
        models = {name_of(m): results.sides(m, test, trained) for m in results.detailed}
        caption = f"Percent right by proof length in the test “{test}”"
        note = _VALIDATED * TESTS[test].is_a_range
        yield length_table(f"{name}-table", caption, models, set().union(*trained.values()), note)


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
        f"hamming-by-length-{results.key}",
        f"Hamming distance in the test “{test}”",
    )
    chart = Chart(name, caption, LENGTH_AXIS, "mean Hamming distance", series, "length", "amount")
    return [*blocks, *_tables(results), HAMMING, *plotted(chart)]


def _lines(results: ResultSet, model: str) -> dict[str, list[Line]]:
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


def _heat_map(results: ResultSet, suffix: str, start: str, parts: dict[str, list[Line]]) -> Table:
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
        f"heat-map-{results.key}{suffix}",
        f"{start} right by proof length",
        ["", *map(group_name, columns)],
        body,
        groups=[("", 1), ("tested on length", len(columns))],
        note=note,
    )

"""Results by proof length, by kind of error, and by overlap with training."""

import re
from collections.abc import Callable, Iterable, Mapping

from sorites.analysis.intervals import Estimate
from sorites.analysis.tables import Row
from sorites.logic.verdict import Verdict
from sorites.report.document import Block, Cells, Entry, Heading, Table
from sorites.report.pictures import MOST_SERIES, Chart, Series, plotted
from sorites.report.results import (
    Results,
    accuracy_of,
    by_length,
    group_name,
    grouped,
    hamming_of,
    length_groups,
    length_of,
    mean_of,
)
from sorites.report.scorecard import Scorecard, subject_of
from sorites.report.wording import GAP, HAMMING, LENGTH_AXIS, heat_entry, points, slug

_MOST_COLUMNS = 20
_MOST_RANGES = 15
_FEWEST_PROOFS = 5
_RANGE_TESTS = ("longer", "shorter")
_TRAINED = Entry("·", quiet=True)
_ERRORS = {
    Verdict.MISSED: "says “no proof” of a valid hypothesis",
    Verdict.INCOMPLETE: "names premises that do not prove a valid hypothesis",
    Verdict.REDUNDANT: "proves it with spare premises",
    Verdict.SPURIOUS: "names premises for an invalid hypothesis",
    Verdict.INVENTED: "cites a premise that is not in the KB",
}


def detailed(results: Results) -> list[str]:
    """The models that get charts and tables of their own."""
    return results.models[:MOST_SERIES]


def lengths(card: Scorecard) -> list[Block]:
    results = card.results
    if not results.scored_tests:
        return []
    test, training = results.scored_tests[0], results.training
    accuracies = _series(card, test, lambda m: by_length(results.rows(m, test), accuracy_of))
    distances = _series(card, test, lambda m: by_length(results.rows(m, test), hamming_of))
    return [
        f"The charts are of the test {test}: {subject_of(test, results.is_untrained)}. {HAMMING}",
        *plotted(
            Chart(
                f"accuracy-by-length-{training}",
                "Accuracy by length",
                LENGTH_AXIS,
                "percent right",
                accuracies,
                "length",
            ),
            Chart(
                f"hamming-by-length-{training}",
                "Hamming distance by length",
                LENGTH_AXIS,
                "mean Hamming distance",
                distances,
                "length",
                "amount",
            ),
        ),
        *(table for model in detailed(results) if (table := _heat_map(results, model))),
    ]


def overlap(card: Scorecard) -> list[Block]:
    def curve(model: str) -> dict[float, Estimate | None]:
        measures = card.results.measures(model, "initial", "accuracy_at_overlap")
        groups = grouped((m for m in measures if (m.n or 0) >= _FEWEST_PROOFS), lambda m: m.at or 0)
        return {at: mean_of(group) for at, group in groups.items()}

    chart = Chart(
        f"accuracy-by-overlap-{card.results.training}",
        "Accuracy on held-out proofs, by overlap",
        "percent of the proof's parts that are training proofs",
        "percent right",
        _series(card, "initial", curve),
        "share",
    )
    text = (
        "A part of a proof is any run of its steps. A model that memorises does better the more "
        "of those parts it was trained on. Overlap and length often rise together. "
        f"A group of fewer than {_FEWEST_PROOFS} proofs is left out."
    )
    pictures = plotted(chart)
    return [text, *pictures] if pictures else []


def errors(results: Results) -> list[Block]:
    by_model = {
        model: {test: rows for test in results.scored_tests if (rows := results.rows(model, test))}
        for model in detailed(results)
    }
    every = [rows for tests in by_model.values() for rows in tests.values()]
    kinds = [kind for kind in _ERRORS if any(getattr(r, kind) for rows in every for r in rows)]
    if not kinds:
        return ["These models gave no wrong answer that could be read."] if every else []
    body: list[Cells | Heading] = []
    for model, tests in by_model.items():
        body.append(Heading(model))
        body += [[test, *_error_shares(rows, kinds)] for test, rows in tests.items()]
    return [
        Table(
            f"errors-{results.training}",
            "Percent of each test's wrong answers that are of each kind, over all runs",
            ["test", "asked", "wrong", *kinds],
            body,
            note=" ".join(f"“{kind.capitalize()}” {_ERRORS[kind]}." for kind in kinds),
        )
    ]


def _error_shares(rows: list[Row], kinds: list[Verdict]) -> Cells:
    counts = [sum(getattr(row, kind) for row in rows) for kind in kinds]
    wrong = sum(counts)
    shares = (Entry(points(n / wrong, 0), shade=n / wrong) if wrong else GAP for n in counts)
    return [f"{sum(row.n for row in rows):,}", f"{wrong:,}", *shares]


def _series(
    card: Scorecard, test: str, curve: Callable[[str], Mapping[float, Estimate | None]]
) -> list[Series]:
    models = detailed(card.results)
    series = [Series(model, curve(model), style) for style, model in enumerate(models)]
    rivals = (f.rival for model in models if (f := card.finding(model, test)) and f.rival)
    rival = next(rivals, None)
    if rival is not None and rival.name not in models:
        series.append(Series(f"best shortcut: {rival.name}", curve(rival.name), 0, "reference"))
    return series


def _heat_map(results: Results, model: str) -> Table | None:
    by_test = {test: rows for test in results.scored_tests if (rows := results.rows(model, test))}
    if not by_test:
        return None
    ranges = {
        test: grouped(by_test.pop(test), lambda row: row.condition)
        for test in _RANGE_TESTS
        if test in by_test
    }
    lines = {f"{test}: trained on": conditions for test, conditions in ranges.items()}
    if "transfer" in by_test:
        lines["transfer: new KBs"] = grouped(by_test.pop("transfer"), lambda row: row.condition)
    if typed := [row for row in by_test.get("initial", []) if row.type]:
        lines["initial: by type"] = dict(sorted(grouped(typed, lambda row: row.type).items()))
    if by_test:
        lines["other tests" if lines else "tests"] = by_test
    tested = {length_of(row) for part in lines.values() for rows in part.values() for row in rows}
    groups = length_groups(tested, _MOST_COLUMNS)
    columns = list(dict.fromkeys(groups.values()))
    body: list[Cells | Heading] = []
    for title, part in lines.items():
        body.append(Heading(title, _left_out(len(part))))
        for name, rows in list(part.items())[:_MOST_RANGES]:
            cells = grouped(rows, lambda row: groups[length_of(row)])
            trained = _trained_lengths(name) if rows[0].test in _RANGE_TESTS else range(0)
            body.append([name, *(_cell(cells.get(c, []), c, trained) for c in columns)])
    return Table(
        f"heat-map-{results.training}-{slug(model)}",
        f"{model}: percent right by proof length",
        ["", *map(group_name, columns)],
        body,
        groups=[("", 1), ("tested on length", len(columns))],
        note="A dot is a length that was trained on, and a dash one that was not asked. A range "
        "with 0 includes invalid hypotheses. Only a perfect score is rounded to 100. Each answer "
        "counts by itself here, also in localism and rewire.",
    )


def _left_out(count: int) -> str:
    return f"(the first {_MOST_RANGES} of {count})" if count > _MOST_RANGES else ""


def _trained_lengths(condition: str) -> range:
    """Empty where the range differs from one type of inference to another."""
    match = re.fullmatch(r"(?:0,)?(\d+)-(\d+)", condition)
    return range(int(match[1]), int(match[2]) + 1) if match else range(0)


def _cell(rows: Iterable[Row], lengths: range, trained: range) -> Entry:
    score = accuracy_of(rows)
    return _TRAINED if score is None and lengths.start in trained else heat_entry(score)

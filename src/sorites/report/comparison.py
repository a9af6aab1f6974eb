"""Several studies on one page."""

from collections import Counter
from collections.abc import Mapping, Sequence

from sorites.report import about
from sorites.report.document import Block, Cells, Document, Entry, Heading, Notice, Section, Table
from sorites.report.lengths import curve_of, length_chart, length_table
from sorites.report.paired import Paired, paired_table
from sorites.report.paper.claims import claims
from sorites.report.paper.reproduction import Reproduction
from sorites.report.pictures import Chart, Series, plotted
from sorites.report.results import MOST_SERIES, Sides, accuracy_of, by_length, parts_of
from sorites.report.scorecard import Scorecard, subject_of
from sorites.report.study_page import KEY, MOST_AT_A_GLANCE, figures, judged
from sorites.report.wording import (
    LENGTH_AXIS,
    left_out,
    listed,
    name_of,
)
from sorites.study.grading import Graded
from sorites.suite.registry import CONTROL, TESTS

Cards = list[tuple[str, Scorecard]]
"""Each scorecard with the name of its study."""

_MOST_WITH_INTERVALS = 40


def comparison(gradeds: Sequence[Graded], paired: Sequence[Paired]) -> Document:
    studies = dict(zip(study_names(gradeds), gradeds, strict=True))
    cards = [(name, Scorecard(r)) for name, graded in studies.items() for r in parts_of(graded)]
    tests = TESTS.in_order({test for _, card in cards for test in card.results.scored_tests})
    notices = [
        Notice(f"{name}: {notice.title}", notice.text)
        for name, graded in studies.items()
        for notice in [*about.run_notices(graded), *about.leaks(graded)]
    ]
    return Document(
        f"{len(studies)} studies compared" if len(studies) > 1 else "Models compared",
        about.task(gradeds[0]),
        [
            Section("lengths", "Accuracy by proof length", plotted(_by_length(cards))),
            Section("scores", "Scorecard", [_at_a_glance(cards, tests)] if tests else []),
            Section("paired", "Paired comparison", paired_table(paired)),
            Section("tests", "Test by test", [_by_test(cards, tests)] if tests else []),
            Section("findings", "The paper's claims", _claims(studies)),
            Section("about", "Settings and versions", [_settings(studies)]),
        ],
        [*_comparability(gradeds, tests), *notices],
    )


def study_names(gradeds: Sequence[Graded]) -> list[str]:
    names = [graded.folder.path.resolve().name for graded in gradeds]
    uses = Counter(names)
    return [name if uses[name] == 1 else f"{name} ({n})" for n, name in enumerate(names, 1)]


def _comparability(gradeds: Sequence[Graded], tests: list[str]) -> list[Notice]:
    def questions(graded: Graded, test: str) -> frozenset[str]:
        trials = graded.manifest.trials
        return frozenset(c.data for trial in trials for c in trial.conditions if c.test == test)

    differing = [t for t in tests if len({questions(g, t) for g in gradeds} - {frozenset()}) > 1]
    if not differing:
        return []
    text = (
        f"Their test sets differ in {listed(differing, len(TESTS))}, so a gap between two studies "
        "there may come from the data or the seeds rather than from the models."
    )
    return [Notice("The studies did not ask the same questions.", text)]


def _at_a_glance(cards: Cards, tests: list[str]) -> Table:
    most = max(1, MOST_AT_A_GLANCE // len(cards))
    rows: list[Cells | Heading] = []
    for name, card in cards:
        results = card.results
        extent = f"{results.title}, {about.extent(results.graded.manifest)}."
        rows.append(Heading(name, f"{extent} {left_out(len(results.models), most, 'models')}"))
        rows += [
            [name_of(model), *(judged(card.finding(model, test)) for test in tests)]
            for model in results.models[:most]
        ]
    caption = "Percent right on valid hypotheses (and on invalid ones)"
    return Table("scorecard", caption, ["model", *tests], rows, note=KEY)


def _by_test(cards: Cards, tests: list[str]) -> Table:
    entrants = [(name, card, model) for name, card in cards for model in card.results.models]
    rows: list[Cells | Heading] = []
    for test in tests:
        rows.append(Heading(test, subject_of(test, all(c.results.is_untrained for _, c in cards))))
        for name, card, model in entrants[:_MOST_WITH_INTERVALS]:
            if finding := card.finding(model, test):
                where = f"{name}, {card.results.title}"
                rows.append([Entry(name_of(model), where), *figures(finding)])
    return Table(
        "findings-by-test",
        "Percent right, with 95% intervals over seeds and KBs where a study has several",
        ["model", "valid", "invalid", "best shortcut", "verdict"],
        rows,
        words=(0, 4),
        note=left_out(len(entrants), _MOST_WITH_INTERVALS, "models"),
    )


def _by_length(cards: Cards) -> Chart:
    trainings = {(card.results.training, card.results.family) for _, card in cards}
    curves = [
        (f"{name}: {name_of(model)}" + f", {card.results.title}" * (len(trainings) > 1), rows)
        for name, card in cards
        for model in card.results.models
        if (rows := card.results.rows(model, CONTROL))
    ]
    series = [
        Series(label, by_length(rows, accuracy_of), style)
        for style, (label, rows) in enumerate(curves[:MOST_SERIES])
    ]
    caption = f"Accuracy on held-out hypotheses. {left_out(len(curves), MOST_SERIES, 'models')}"
    return Chart("accuracy-by-length", caption, LENGTH_AXIS, "percent right", series, "length")


def loop_comparison(
    models: Mapping[str, Sides], trained: set[int], paired: Sequence[Paired]
) -> Document:
    """Of answers that were graded outside any study."""
    shown = dict(list(models.items())[:MOST_SERIES])
    of_pairs = all(sides["pairs"] for sides in shown.values())
    series = [Series(m, curve_of(own, of_pairs), n) for n, (m, own) in enumerate(shown.items())]
    name, caption = "accuracy-by-length", "Percent right by proof length"
    blocks: list[Block] = [
        *plotted(length_chart(name, caption, series, trained, of_pairs)),
        length_table(
            f"{name}-table", caption, shown, trained, left_out(len(models), MOST_SERIES, "models")
        ),
    ]
    return Document(
        "Models compared",
        "Results are means over seeds. With several, ranges are 95% intervals (Student's t).",
        [
            Section("lengths", "Accuracy by proof length", blocks),
            Section("paired", "Paired comparison", paired_table(paired)),
        ],
    )


def _claims(studies: dict[str, Graded]) -> list[Table]:
    found = {
        name: claims(Reproduction(graded))
        for name, graded in studies.items()
        if graded.manifest.kind == "reproduce"
    }
    rows: list[Cells] = [
        [same[0].text, *(Entry(claim.verdict, tone=claim.tone) for claim in same)]
        for same in zip(*found.values(), strict=True)
    ]
    caption = "Each reproduction's own report gives the criteria and the evidence"
    words = range(len(found) + 1)
    return [Table("claims", caption, ["claim", *found], rows, words=words)] if found else []


def _settings(studies: dict[str, Graded]) -> Table:
    described = [
        {
            "knowledge bases": listed(kb.name for kb in graded.manifest.kbs),
            "runs": f"{len(graded.manifest.runs):,}, with {about.extent(graded.manifest)}",
            **{name: about.setting_text(value) for name, value in graded.manifest.settings.items()},
            **graded.manifest.versions,
        }
        for graded in studies.values()
    ]
    rows: list[Cells] = [
        [name, *values]
        for name in dict.fromkeys(name for study in described for name in study)
        if set(values := [study.get(name, "–") for study in described]) != {"default"}
    ]
    words = range(len(studies) + 1)
    return Table("settings", "How each was run", ["setting", *studies], rows, words=words)

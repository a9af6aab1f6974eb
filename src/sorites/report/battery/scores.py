"""The scorecard: at a glance, then test by test, then for each KB."""

from sorites.analysis.comparisons import SCORES
from sorites.analysis.scores import Score, scores
from sorites.report.about import left_out
from sorites.report.document import Block, Cells, Entry, Heading, Notice, Table
from sorites.report.results import Results, grouped
from sorites.report.scorecard import PASSES_FROM, Finding, Scorecard, subject_of
from sorites.report.wording import GAP, TRAININGS, listed, points, share_entry
from sorites.suite.registry import TESTS

# These keep the page of a huge study small. The CSV files hold every model.
MOST_AT_A_GLANCE = 400
_MOST_EXPLAINED = 12
_MOST_KB_ROWS = 300

KEY = (
    f"✓ passes: at least {PASSES_FROM:.0%} on valid and on invalid hypotheses. "
    "◐ partly: better than every shortcut on the valid ones. ✗ fails: little or no better. "
    "? settles nothing: the next table says why. A score is the mean over a test's conditions."
)


def scorecard(card: Scorecard) -> list[Block]:
    results = card.results
    if not results.scored_tests:
        return []
    return [_at_a_glance(card), *_caveat(card), _explained(card), *_by_kb(results)]


def pair(score: Score | None, *, quiet: bool = False) -> Entry:
    """The valid score, with the invalid one below it."""
    if score is None:
        return GAP
    note = "" if score.invalid is None else f"({points(score.invalid.mean)})"
    return Entry(share_entry(score.valid).text, note, quiet=quiet)


def judged(finding: Finding | None) -> Entry:
    if finding is None:
        return GAP
    entry = pair(finding.score)
    return Entry(entry.text, entry.note, tone=finding.tone)


def _at_a_glance(card: Scorecard) -> Table:
    results, tests = card.results, card.results.scored_tests
    rows: list[Cells | Heading] = [
        [model, *(judged(card.finding(model, test)) for test in tests)]
        for model in results.models[:MOST_AT_A_GLANCE]
    ]
    if results.baselines not in ([], results.models):
        rows.append(Heading("Baselines", "four shortcuts that compose nothing, and the prover"))
        rows += [
            [name, *(pair(card.score(name, test), quiet=True) for test in tests)]
            for name in results.baselines
        ]
    return Table(
        f"scorecard-{results.training}",
        f"Percent right on valid hypotheses (and on invalid ones), {TRAININGS[results.training]}",
        ["model", *tests],
        rows,
        note=f"{KEY} {left_out(len(results.models), MOST_AT_A_GLANCE, 'models')}".strip(),
    )


def _caveat(card: Scorecard) -> list[Block]:
    tests = [test for test in card.results.scored_tests if TESTS[test].needs_many_kbs]
    if card.results.training != "one" or not tests:
        return []
    return [
        Notice(
            "Training on one KB cannot teach a model to read it.",
            f"The premises never vary, so a low score on {listed(tests)} says nothing about the "
            "architecture. Use --training many for a fair test.",
        )
    ]


def _explained(card: Scorecard) -> Table:
    results = card.results
    rows: list[Cells | Heading] = []
    for test in results.scored_tests:
        findings = [f for m in results.models[:_MOST_EXPLAINED] if (f := card.finding(m, test))]
        if findings:
            kind = "" if TESTS[test].property == test else f"({TESTS[test].property}) "
            rows.append(Heading(test, kind + subject_of(test, results.is_untrained)))
            rows += map(_explanation, findings)
    return Table(
        f"findings-{results.training}",
        f"What each score means: {TRAININGS[results.training]}",
        ["model", "valid", "invalid", "best shortcut", "verdict", "meaning"],
        rows,
        words=(0, 4, 5),
        prose=True,
        note="The best shortcut is the one with the highest valid score on the very questions that "
        "the model answered; its invalid score is in brackets. "
        "“invalid” always says “no proof”. “lookup” picks the premises seen "
        "both in a training proof from the hypothesis's first constant and in one to its second. "
        "“linear” sees the hypothesis alone. “local” picks the premise that equals it. "
        + left_out(len(results.models), _MOST_EXPLAINED, "models"),
    )


def _explanation(finding: Finding) -> Cells:
    rival, agreement = finding.rival, finding.agreement
    shortcut = GAP
    if rival is not None:
        scores_of = pair(rival.score)
        shortcut = Entry(f"{rival.name} {scores_of.text}", scores_of.note, quiet=True)
    note = ""
    if agreement is not None:
        entry = share_entry(agreement)
        interval = f" ({entry.note})" if entry.note else ""
        note = (
            f"Agreement: on {entry.text}%{interval} of valid hypotheses, right or wrong, it gives "
            "the answer that it gave before the change."
        )
    return [
        finding.model,
        share_entry(finding.score.valid),
        share_entry(finding.score.invalid),
        shortcut,
        Entry(finding.verdict, tone=finding.tone),
        Entry(finding.sentence, f"{finding.unread} {note}".strip()),
    ]


def _by_kb(results: Results) -> list[Block]:
    manifest, tests = results.graded.manifest, results.scored_tests
    kbs = list(dict.fromkeys(t.kb for t in manifest.trials if t.training == results.training))
    if len(kbs) < 2:
        return []
    models = results.models[:_MOST_EXPLAINED]
    shown = kbs[: _MOST_KB_ROWS // len(models)]
    rows: list[Cells | Heading] = []
    for model in models:
        own = grouped((r for t in tests for r in results.rows(model, t)), lambda row: row.kb)
        measures = grouped(
            (m for t in tests for m in results.measures(model, t, *SCORES.values())), lambda m: m.kb
        )
        rows.append(Heading(model))
        for kb in shown:
            found = scores(own.get(kb, []), measures.get(kb, []))
            rows.append([kb, *(pair(found.get((model, test))) for test in tests)])
    caption = "For each KB: percent right on valid hypotheses (and on invalid ones)"
    note = left_out(len(kbs), len(shown), "KBs")
    return [Table(f"by-kb-{results.training}", caption, ["KB", *tests], rows, note=note)]

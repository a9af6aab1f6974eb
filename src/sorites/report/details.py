"""The sections that explain a score: errors, overlap, learning curves, leaks and wrong answers."""

import math
from collections.abc import Iterable
from itertools import islice

from sorites.analysis.audit import Audit
from sorites.analysis.intervals import Estimate
from sorites.analysis.tables import Measure, Row
from sorites.formats.drawing import Mark, graph_of, neighbourhood
from sorites.logic.verdict import Verdict
from sorites.report.document import Block, Bullets, Cells, Entry, Heading, Picture, Pictures, Table
from sorites.report.lengths import series_of
from sorites.report.pictures import Chart, Series, graph_picture, plotted
from sorites.report.results import ResultSet, grouped, mean_of
from sorites.report.scorecard import Scorecard
from sorites.report.wording import GAP, left_out, name_of, points, share_entry, shortened, slug
from sorites.study.grading import Mistake
from sorites.suite.registry import CONTROL, TESTS

_MOST_KBS = 6
_MOST_PICTURES = 6
_MOST_FOR_A_MODEL = 4
_LONGEST_HYPOTHESIS = 100
_FEWEST_PROOFS = 5
_ERRORS = {
    Verdict.MISSED: "says “no proof” of a valid hypothesis",
    Verdict.INCOMPLETE: "names premises that do not prove a valid hypothesis",
    Verdict.REDUNDANT: "gives a proof with spare premises",
    Verdict.SPURIOUS: "names premises for an invalid hypothesis",
    Verdict.INVENTED: "cites a premise that is not in the KB",
}


def overlap(card: Scorecard) -> list[Block]:
    results = card.results
    if not results.is_fitted:
        return []

    def curve(model: str) -> dict[float, Estimate | None]:
        measures = results.measures(model, CONTROL, "accuracy_at_overlap")
        groups = grouped((m for m in measures if (m.n or 0) >= _FEWEST_PROOFS), lambda m: m.at or 0)
        return {at: mean_of(group) for at, group in groups.items()}

    chart = Chart(
        f"accuracy-by-overlap-{card.results.key}",
        "Accuracy on held-out proofs, by overlap",
        "percent of the proof's parts that are training proofs",
        "percent right",
        series_of(card, CONTROL, curve),
        "share",
    )
    text = (
        "A part of a proof is any run of its steps. A model that memorises does better the more "
        "of those parts it was trained on. Overlap and length often rise together. "
        f"A group of fewer than {_FEWEST_PROOFS} proofs is left out."
    )
    pictures = plotted(chart)
    return [text, *pictures] if pictures else []


def errors(results: ResultSet) -> list[Block]:
    by_model = {
        model: {test: rows for test in results.scored_tests if (rows := results.rows(model, test))}
        for model in results.detailed
    }
    every = [rows for tests in by_model.values() for rows in tests.values()]
    kinds = [kind for kind in _ERRORS if any(getattr(r, kind) for rows in every for r in rows)]
    if not kinds:
        return []
    body: list[Cells | Heading] = []
    for model, tests in by_model.items():
        body.append(Heading(name_of(model)))
        body += [[test, *_error_shares(rows, kinds)] for test, rows in tests.items()]
    return [
        Table(
            f"errors-{results.key}",
            "Percent of each test's wrong answers that are of each kind, over all runs",
            ["test", "asked", "wrong", *kinds],
            body,
            note=" ".join(f"An answer is “{kind}” if it {_ERRORS[kind]}." for kind in kinds),
        )
    ]


def _error_shares(rows: list[Row], kinds: list[Verdict]) -> Cells:
    counts = [sum(getattr(row, kind) for row in rows) for kind in kinds]
    wrong = sum(counts)
    shares = (Entry(points(n / wrong, 0), shade=n / wrong) if wrong else GAP for n in counts)
    return [f"{sum(row.n for row in rows):,}", f"{wrong:,}", *shares]


def learning(results: ResultSet) -> list[Block]:
    """Of the first training that has curves, which is the one that most tests share."""
    models = results.detailed
    for test in results.tests:
        found = [results.measures(model, test, "loss", "validation_accuracy") for model in models]
        if any(found):
            break
    else:
        return []
    condition = next(measures[0].condition for measures in found if measures)
    losses, accuracies = [], []
    for style, (model, measures) in enumerate(zip(models, found, strict=True)):
        parts = grouped((m for m in measures if m.condition == condition), lambda m: m.valid)
        losses.append(Series(model, _curve(parts.get(None, []), math.inf), style))
        accuracies.append(Series(model, _curve(parts.get(True, [])), style))
    name = f"{test} {condition}" if TESTS[test].needs_examples else test
    training = results.key
    return [
        f"These curves show the training for the test “{name}”. The validation examples are held "
        "out from the training set, and none of them is a test question.",
        *plotted(
            Chart(f"loss-{training}", "Training loss", "epoch", "loss", losses, y_kind="loss"),
            Chart(
                f"validation-{training}",
                "Accuracy on valid validation examples",
                "epoch",
                "percent right",
                accuracies,
            ),
        ),
        *_unseen_curves(results),
    ]


def _unseen_curves(results: ResultSet) -> list[Block]:
    """Of the training that saw the fewest lengths."""
    found = [
        grouped(
            (m for t in results.tests for m in results.measures(model, t, "unseen_accuracy")),
            lambda m: (m.test, m.condition),
        )
        for model in results.detailed
    ]
    trainings = [training for own in found for training in own]
    if not trainings:
        return []
    test, condition = min(
        (t for t in trainings if t[0] == trainings[0][0]),
        key=lambda training: len(results.trained_lengths(*training)),
    )
    series = [
        Series(model, _curve(m for m in own.get((test, condition), []) if m.valid), style)
        for style, (model, own) in enumerate(zip(results.detailed, found, strict=True))
    ]
    caption = f"Accuracy on proofs of unseen lengths, in the test “{test}” ({condition})"
    name = f"unseen-lengths-in-training-{results.key}"
    return [
        "The weights of each checkpoint answered a sample of test questions after the training had "
        "ended. Do not choose the number of epochs by this curve: that would tune on the test.",
        *plotted(Chart(name, caption, "epoch", "percent right", series)),
    ]


def exceptions(results: ResultSet) -> list[Block]:
    series: list[Series] = []
    rows: list[Cells] = []
    diagnostics = [test for test in results.tests if TESTS[test].diagnostic]
    for style, model in enumerate(results.detailed):
        rule, label = (
            [m for test in diagnostics for m in results.measures(model, test, name)]
            for name in ("follows_rule", "follows_exception")
        )
        series.append(Series(f"{model}: rule", _curve(rule), style))
        series.append(Series(f"{model}: exception", _curve(label), style, "second"))
        if final := [mean_of(m for m in part if m.at is None) for part in (rule, label) if part]:
            rows.append([name_of(model), *map(share_entry, final)])
    if not rows:
        return []
    name = f"exceptions-{results.key}"
    columns = ["model", "follows the rule", "follows the exception"]
    return [
        "A few valid hypotheses were taught as invalid. A model that has learned the rule proves "
        "them all the same, at least for a while; one that memorises repeats the false label. "
        "This scores training examples, so it is not in the scorecard.",
        Table(
            f"exceptions-table-{results.key}",
            "Percent of the exceptions, at the end of training",
            columns,
            rows,
        ),
        *plotted(
            Chart(
                name,
                "Percent of the exceptions, over the epochs",
                "epoch",
                "percent of exceptions",
                series,
            )
        ),
    ]


def _curve(measures: Iterable[Measure], most: float = 1) -> dict[float, Estimate | None]:
    by_epoch = grouped(measures, lambda m: m.at)
    return {at: mean_of(group, most) for at, group in by_epoch.items() if at is not None}


def audits(results: ResultSet) -> list[Block]:
    audited = results.graded.audits.items()
    found = {kb: a for (kb, way), a in audited if way == results.training and kb in results.kbs}
    shown = dict(list(found.items())[:_MOST_KBS])
    if not shown or not results.is_fitted:
        return []
    findings = [
        f"{kb}: {finding}" if len(found) > 1 else finding
        for kb, audit in shown.items()
        for finding in audit.findings
    ]
    counts = {
        "valid training examples": "train_valid",
        "invalid training examples": "train_invalid",
        "valid test questions": "test_valid",
        "invalid test questions": "test_invalid",
        "test questions also trained on": "repeats",
        "test proofs inside a training proof": "inside_training_proofs",
    }
    rows: list[Cells | Heading] = [
        [title, *(_count(getattr(audit, field)) for audit in shown.values())]
        for title, field in counts.items()
    ]
    features = dict.fromkeys(name for audit in shown.values() for name in audit.predictors)
    if features:
        rows.append(Heading("Validity from one feature", "percent right"))
    rows += [[f, *(_accuracy(a, a.predictors.get(f)) for a in shown.values())] for f in features]
    if any(audit.combined is not None for audit in shown.values()):
        rows.append(Heading("Validity from all features", "percent right"))
        rows.append(["boosted trees", *(_accuracy(a, a.combined) for a in shown.values())])
    return [
        "The audit looks for anything that would let a model score without reasoning. It checks "
        f"the first seed's split for “{CONTROL}”{'' if findings else ', and finds nothing'}.",
        *([Bullets(findings)] if findings else []),
        Table(
            f"audit-{results.key}",
            "The split",
            ["", *shown],
            rows,
            note="Valid and invalid questions weigh the same, so guessing scores 50, and ✗ marks "
            f"a feature that gives validity away. {left_out(len(found), _MOST_KBS, 'KBs')}",
        ),
    ]


def _count(number: int | None) -> Entry:
    return GAP if number is None else Entry(f"{number:,}")


def _accuracy(audit: Audit, accuracy: float | None) -> Entry:
    if accuracy is None:
        return GAP
    return Entry(points(accuracy), tone="bad" if audit.leaks(accuracy) else None)


def mistakes(results: ResultSet) -> list[Block]:
    models = results.detailed[:_MOST_PICTURES]
    each = min(_MOST_FOR_A_MODEL, _MOST_PICTURES // len(models))
    found = (results.graded.mistakes.get((m, results.training, results.family), {}) for m in models)
    pictures = [_drawn(*pair, results.key) for own in found for pair in islice(own.items(), each)]
    text = (
        "Each picture shows one real answer of middling length, on the part of the KB around it. "
        "The hypothesis's constants have a double border. A thick arrow is a premise that the "
        "model rightly named. “Missing” marks a premise of a shortest proof that it left out, and "
        "“extra” marks one that it named outside that proof."
    )
    return [text, Pictures(pictures)] if pictures else []


def _drawn(kind: Verdict, mistake: Mistake, key: str) -> Picture:
    cell, data, item = mistake.cell, mistake.data, mistake.item
    kb, asked, proof = data.kb_of(item), data.hypotheses[item], data.proofs[item].tolist()
    ends = kb.syntax.constants(asked).tolist()
    marks = dict.fromkeys(proof, Mark.MISSING)
    marks |= {
        position: Mark.USED if position in proof else Mark.EXTRA for position in mistake.named
    }
    caption = (
        f"Asked “{shortened(str(kb.formula(asked)), _LONGEST_HYPOTHESIS)}”, {name_of(cell.model)} "
        f"{_ERRORS[kind]} ({cell.test}, {cell.condition}, seed {cell.seed})."
    )
    graph = graph_of(kb, neighbourhood(kb, marks, ends, each=2), marks, ends)
    return graph_picture(f"mistake-{key}-{slug(cell.model)}-{kind}", caption, graph)

"""The sections that explain a score: errors, overlap, learning curves, leaks and wrong answers."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from sorites.analysis.answered import Answered
from sorites.analysis.audit import Audit
from sorites.analysis.intervals import Estimate
from sorites.analysis.tables import Measure
from sorites.formats.drawing import Mark, graph_of, neighbourhood
from sorites.logic.verdict import Verdict
from sorites.report.about import left_out
from sorites.report.document import Block, Bullets, Cells, Entry, Heading, Picture, Pictures, Table
from sorites.report.lengths import detailed
from sorites.report.pictures import Chart, Series, graph_picture, plotted
from sorites.report.results import Results, grouped, mean_of
from sorites.report.wording import GAP, points, share_entry, shortened, slug
from sorites.study.manifest import ConditionEntry, RunEntry

_MOST_KBS = 6
_MOST_PICTURES = 6
_MOST_FOR_A_MODEL = 4
_MOST_MARKED = 16
_MOST_RUNS_OPENED = 20
_LONGEST_HYPOTHESIS = 100
_KINDS = {
    Verdict.INCOMPLETE: "its premises are no proof",
    Verdict.SPURIOUS: "there is no proof, yet it named premises",
    Verdict.MISSED: "it said “no proof”",
    Verdict.REDUNDANT: "its proof has spare premises",
}


def learning(results: Results) -> list[Block]:
    """Of the first training that has curves, which is the one that most tests share."""
    models = detailed(results)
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
    name = f"{test} {condition}" if test in ("longer", "shorter") else test
    training = results.training
    return [
        f"These curves are of the training for the test {name}. The validation examples are held "
        "out from the training set, and are no test questions.",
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
    ]


def exceptions(results: Results) -> list[Block]:
    series: list[Series] = []
    rows: list[Cells] = []
    for style, model in enumerate(detailed(results)):
        rule, label = (
            results.measures(model, "exceptions", name)
            for name in ("follows_rule", "follows_exception")
        )
        series.append(Series(f"{model}: rule", _curve(rule), style))
        series.append(Series(f"{model}: exception", _curve(label), style, "second"))
        if final := [mean_of(m for m in part if m.at is None) for part in (rule, label) if part]:
            rows.append([model, *map(share_entry, final)])
    if not rows:
        return []
    name = f"exceptions-{results.training}"
    columns = ["model", "follows the rule", "follows the exception"]
    return [
        "A few valid hypotheses were taught as invalid. A model that has learned the rule proves "
        "them all the same, at least for a while; one that memorises repeats the false label. "
        "This scores training examples, so it is not in the scorecard.",
        Table(
            f"exceptions-table-{results.training}",
            "Percent of the exceptions, at the end of training",
            columns,
            rows,
        ),
        *plotted(Chart(name, "The same over the epochs", "epoch", "percent of exceptions", series)),
    ]


def _curve(measures: Iterable[Measure], most: float = 1) -> dict[float, Estimate | None]:
    by_epoch = grouped(measures, lambda m: m.at)
    return {at: mean_of(group, most) for at, group in by_epoch.items() if at is not None}


def audits(results: Results) -> list[Block]:
    found = {kb: a for (kb, way), a in results.graded.audits.items() if way == results.training}
    shown = dict(list(found.items())[:_MOST_KBS])
    if not shown:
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
    rows += [[name, *(_predictor(audit, name) for audit in shown.values())] for name in features]
    return [
        "What would let a model score without reasoning? This checks the first seed's split for "
        f"the test initial{'.' if findings else ', and finds nothing.'}",
        *([Bullets(findings)] if findings else []),
        Table(
            f"audit-{results.training}",
            "The split",
            ["", *shown],
            rows,
            note="Valid and invalid questions weigh the same, so guessing scores 50, and ✗ marks "
            f"a feature that gives validity away. {left_out(len(found), _MOST_KBS, 'KBs')}",
        ),
    ]


def _count(number: int | None) -> Entry:
    return GAP if number is None else Entry(f"{number:,}")


def _predictor(audit: Audit, name: str) -> Entry:
    if name not in audit.predictors:
        return GAP
    leaks = name in audit.leaking_predictors
    return Entry(points(audit.predictors[name]), tone="bad" if leaks else None)


def mistakes(results: Results) -> list[Block]:
    manifest = results.graded.manifest
    own = (run for run in manifest.runs if manifest.trials[run.trial].training == results.training)
    runs = grouped(own, lambda run: run.model)
    models = detailed(results)[:_MOST_PICTURES]
    each = min(_MOST_FOR_A_MODEL, _MOST_PICTURES // len(models))
    pictures = [p for model in models for p in islice(_of_model(results, runs[model]), each)]
    text = (
        "Each picture is one real answer, on the part of the KB around it. The hypothesis's two "
        "constants have a double border. A thick arrow is a premise that the model rightly named. "
        "“Missing” is a premise of a shortest proof that it left out, and “extra” one that it "
        "named outside that proof. Each is an answer of middling length among those of its kind."
    )
    return [text, Pictures(pictures)] if pictures else []


def _of_model(results: Results, runs: list[RunEntry]) -> Iterator[Picture]:
    """One mistake of each kind, from the first test set that has it."""
    graded, wanted = results.graded, list(_KINDS)
    for run in runs[:_MOST_RUNS_OPENED]:
        record = graded.folder.run(run.key)
        for condition in graded.manifest.conditions_of(run):
            answers = None if record is None else record.answers.get(condition.data)
            if answers is None or condition.test not in results.scored_tests:
                continue
            answered = Answered.of(graded.folder.set(condition.data), answers)
            for kind in list(wanted):
                item = _typical(answered, kind)
                if item is not None:
                    wanted.remove(kind)
                    yield _picture(results, run, condition, answered, item, kind)
            if not wanted:
                return


def _typical(answered: Answered, kind: Verdict) -> int | None:
    data, answers = answered.data, answered.answers
    is_small = answers.sizes + data.proofs.sizes <= _MOST_MARKED
    # Where there are several proofs, the one to be drawn must be the nearest to the answer.
    items = [
        item
        for item in np.flatnonzero((answered.verdicts == kind.code) & is_small).tolist()
        if len({*answers[item].tolist()} ^ {*data.proofs[item].tolist()}) == answered.hamming[item]
    ]
    return sorted(items, key=lambda item: data.lengths[item])[len(items) // 2] if items else None


def _picture(
    results: Results,
    run: RunEntry,
    condition: ConditionEntry,
    answered: Answered,
    item: int,
    kind: Verdict,
) -> Picture:
    data, answers = answered.data, answered.answers
    kb = data.kb_of(item)
    ends = kb.syntax.constants(data.hypotheses[item]).tolist()
    named, proof = answers[item].tolist(), data.proofs[item].tolist()
    marks = dict.fromkeys(proof, Mark.MISSING)
    marks |= {position: Mark.USED if position in proof else Mark.EXTRA for position in named}
    hypothesis = shortened(str(kb.formula(data.hypotheses[item])), _LONGEST_HYPOTHESIS)
    seed = results.graded.manifest.trials[run.trial].seed
    where = f"{condition.test}, {condition.name}, seed {seed}"
    caption = f"{run.model} on “{hypothesis}”: {_KINDS[kind]} ({where})"
    name = f"mistake-{results.training}-{slug(run.model)}-{kind}"
    return graph_picture(
        name, caption, graph_of(kb, neighbourhood(kb, marks, ends, each=2), marks, ends)
    )

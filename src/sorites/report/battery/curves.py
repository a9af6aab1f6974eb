"""What happened over the epochs."""

import math
from collections.abc import Iterable

from sorites.analysis.intervals import Estimate
from sorites.analysis.tables import Measure
from sorites.report.battery.lengths import detailed
from sorites.report.charts import Chart, Series, plotted
from sorites.report.document import Block, Cells, Table
from sorites.report.results import Results, grouped, mean_of
from sorites.report.wording import share_entry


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

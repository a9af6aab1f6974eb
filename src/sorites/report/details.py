"""The sections that explain a scorecard: lengths, data size, errors, curves and the audit."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice, product, starmap
from statistics import fmean
from typing import NamedTuple

import numpy as np

from sorites.analysis import scores
from sorites.analysis.items import Answered, ItemTable
from sorites.analysis.scores import Difference, Estimate, Measures, mean_measure, mean_of
from sorites.base.declaring import label_of, parse_label
from sorites.base.errors import InputError
from sorites.formats.drawing import Mark, graph_of, neighbourhood
from sorites.logic.interface import Verdict, WrongStep, get_logic
from sorites.models.registry import BASELINES
from sorites.report import charts, page
from sorites.report.charts import Chart, Series, plotted
from sorites.report.page import GAP, Block, Cells, Entry, Table, TableRow, name_of, points, under
from sorites.report.scorecard import Scorecard, data_title, grouped, subject_of
from sorites.study.grading import Graded, Mistake
from sorites.study.manifest import ModelEntry
from sorites.suite.registry import CONTROL, TESTS

_MOST_ROWS, _MOST_KBS, _MOST_PAIRED = 15, 6, 400
_MOST_PICTURES, _MOST_FOR_A_MODEL = 6, 4
_FEWEST_PROOFS = 5
_SHARES_KEPT = (0.9, 0.95, 0.99)
_TRAINED = Entry("·", quiet=True)
_ERRORS = {
    Verdict.MISSED: "says “no proof” of a valid hypothesis",
    Verdict.INCOMPLETE: "gives steps that do not prove a valid hypothesis",
    Verdict.REDUNDANT: "gives a proof with spare steps",
    Verdict.SPURIOUS: "gives steps for an invalid hypothesis",
    Verdict.INVENTED: "cites what is not in the KB",
    Verdict.UNREADABLE: "is a reply in which no answer can be found",
    Verdict.TRUNCATED: "is a reply that was cut off",
}
_USUAL_KS = (1, 2, 4, 5, 8, 10, 16, 32, 64, 100)
_MEANINGS = {
    WrongStep.WRONG_BRANCH: "cites a premise that the proof does not need",
    WrongStep.SKIPPED_STEP: "does not connect to the steps before it",
    WrongStep.READ_BACKWARDS: "takes a premise against its direction",
    WrongStep.INVENTED_PREMISE: "cites what is not in the KB",
    WrongStep.REPEAT: "cites a premise, or derives a constant, a second time",
    WrongStep.EARLY_STOP: "is missing, at the end of an answer whose steps all follow",
}
_OF_DERIVATIONS = {
    WrongStep.WRONG_BRANCH: "derives an atom that the proof does not need",
    WrongStep.SKIPPED_STEP: "is true, but does not follow from the steps before it",
    WrongStep.READ_BACKWARDS: "",  # which the checker of derivations never finds
    WrongStep.REPEAT: "derives an atom a second time",
    WrongStep.WRONG_SIGN: "would follow if negation were ignored",
    WrongStep.SWAPPED_ARGUMENTS: "would follow if the order of arguments were ignored",
    WrongStep.UNMET_CONDITION: "derives an atom that no rule gives",
}
_CURVES = {
    "loss": ("loss", "Training loss"),
    "validation": ("validation_accuracy", "Accuracy on valid validation examples"),
    "unseen-lengths-in-training": ("unseen_accuracy", "Accuracy on proofs of unseen lengths"),
}

Lines = Mapping[str, Mapping[str, ItemTable]]
"""The items behind each row of a table, by its subheading and its name."""


def _drawn_models(card: Scorecard, test: str) -> tuple[dict[str, str], str | None]:
    """The models of a chart by their labels, and the label of the best shortcut among them."""
    models = {name_of(model): model for model in card.detailed}
    rival = next((f.rival for m in card.detailed if (f := card.finding(m, test)) and f.rival), None)
    if rival is None or rival.model in card.detailed:
        return models, None
    label = f"best shortcut: {name_of(rival.model)}"
    return models | {label: rival.model}, label


def _narrowest(card: Scorecard, test: str, conditions: Iterable[str]) -> str:
    sizes = {name: len(card.trained_lengths(test, [name])) for name in dict.fromkeys(conditions)}
    return min(sizes, key=sizes.__getitem__, default="")


def opening(card: Scorecard) -> Iterator[tuple[Chart, Table]]:
    """By length: the first test, and the test of unseen lengths that trained on the fewest."""
    ranged = [t for t in card.scored_tests if TESTS[t].is_a_range and not card.is_untrained]
    tests = dict.fromkeys(card.scored_tests[:1] + ranged[:1])
    names = "accuracy-by-length", "accuracy-on-unseen-lengths"
    for name, test in zip(names, tests, strict=False):
        cells = (cell for model in card.detailed for cell in card.table(model, test).blocks()[0])
        conditions = [cell.condition for cell in cells]
        caption = f"The test “{test}”: {subject_of(test, card.is_untrained)}".removesuffix(": ")
        if TESTS[test].is_a_range:
            conditions = [_narrowest(card, test, conditions)]
            caption += ". Any score at a trained length is on the validation examples."
        models, reference = _drawn_models(card, test)
        sides = {label: card.sides(model, test, conditions) for label, model in models.items()}
        trained = card.trained_lengths(test, conditions)
        yield charts.accuracy_by_length(f"{name}-{card.key}", caption, sides, trained, reference)


def heat_map(card: Scorecard) -> Table:
    """A row for each model and test, or for each of the conditions or types that matter there."""
    tables: dict[tuple[str, str], ItemTable] = {}
    for model, test in product(card.detailed, card.scored_tests):
        table, title = card.table(model, test), TESTS[test].condition_title
        own = {f"{test}, {title} {c}": rows for c, rows in table.by("condition").items()}
        own = own if title or not table else {test: table}
        if TESTS[test].is_control and table.type.any():
            types = get_logic(card.graded.logic).types
            own |= {f"{test}, type {types[n]}": rows for n, rows in table.by("type").items() if n}
        tables |= {(model, name): rows for name, rows in islice(own.items(), _MOST_ROWS)}
    groups = scores.by_length(tables, charts.MOST_COLUMNS)

    def row(key: tuple[str, str]) -> Cells:
        cell = tables[key].blocks()[0][0]
        trained = card.trained_lengths(cell.test, [cell.condition])
        shares = {group: mean_of(own.get(key)) for group, own in groups.items()}
        blanks = {group: _TRAINED if group.start in trained else GAP for group in groups}
        return [key[1], *(page.heat_entry(x.mean) if x else blanks[g] for g, x in shares.items())]

    by_model = grouped(tables, lambda key: key[0]).items()
    return Table(
        f"heat-map-{card.key}",
        "Percent right by proof length",
        ["", *map(charts.span_name, groups)],
        [each for model, keys in by_model for each in under(name_of(model), map(row, keys))],
        groups=[("", 1), ("tested on length", len(groups))],
        note="A dash marks a length that was not asked, and a dot one that was trained on. A range "
        "with 0 includes invalid hypotheses. Each answer counts by itself, even where a test "
        f"scores several together. A test has at most {_MOST_ROWS} rows.",
    )


def data_size(card: Scorecard) -> list[Block]:
    """Of models that differ only in how many examples they got."""
    # How many examples are left after a cut of the lengths is not stored.
    test, series, rows = next(iter(card.scored_tests), ""), list[Series](), list[TableRow]()
    entries = [e for m, e in card.entries.items() if card.table(m, test) and not e.cuts_lengths]
    trains = [t.train for t in card.trials if any(c.test == test for c in t.conditions)]
    for name, members in grouped(entries, _without_size).items():
        if len(members) < 2 or len(series) == charts.MOST_SERIES:
            continue
        whole = round(fmean(len(card.graded.folder.set(key)) for key in trains))
        tables = {min(m.train_size or whole, whole): card.table(m.label, test) for m in members}
        means = {n: mean for n in sorted(tables) if (mean := mean_of(tables[n].side("valid")))}
        if len(means) > 1:
            series.append(Series(name, {float(n): mean for n, mean in means.items()}, len(series)))
            fewest = (_fewest_examples(means, share) for share in _SHARES_KEPT)
            rows.append([name, f"{max(means):,}", page.share_entry(means[max(means)]), *fewest])
    if not rows:
        return []
    name, caption = f"data-size-{card.key}", "Accuracy on valid hypotheses by data size"
    return [
        "These models differ only in how many examples they were trained on. The test is "
        f"“{test}”, which asks about {TESTS[test].subject}.",
        *plotted(Chart(name, caption, series, "training examples", x_kind="size")),
        Table(
            f"data-size-table-{card.key}",
            "The fewest examples that keep a share of the full result on valid hypotheses",
            ["model", "examples", "percent right", *(f"{share:.0%}" for share in _SHARES_KEPT)],
            rows,
            groups=[("", 1), ("full result", 2), ("fewest examples that keep", len(_SHARES_KEPT))],
            note="The full result is that of the largest size tried. A size counts only if every "
            "larger one keeps the share too.",
        ),
    ]


def _without_size(entry: ModelEntry) -> str:
    """A label of the user's own choosing may hide other settings, so it stands alone."""
    try:
        name, settings = parse_label(entry.label)
    except InputError:
        return entry.label
    if entry.train_size is not None and "train_size" not in settings:
        return entry.label
    return label_of(name, {k: v for k, v in settings.items() if k != "train_size"})


def _fewest_examples(means: Mapping[int, Estimate], share: float) -> Entry:
    """A gap where the full result is 0, of which every size keeps any share."""
    full = means[max(means)].mean
    short = max((size for size, own in means.items() if own.mean < share * full - 1e-9), default=0)
    return Entry(f"{min(size for size in means if size > short):,}") if full else GAP


class Paired(NamedTuple):
    model: str
    other: str
    data: str
    test: str
    found: Difference

    @property
    def cells(self) -> Cells:
        found, interval = self.found, ""
        if found.low is not None and found.high is not None:
            mark = "†" if found.interval_over == "KBs" else ""
            interval = f"({_signed(found.low)} to {_signed(found.high)}{mark})"
        shares = points(found.accuracy), points(found.other_accuracy)
        difference = Entry(_signed(found.difference), interval)
        alone = f"{found.only_model:,}", f"{found.only_other:,}"
        return [self.test, found.items, f"{found.n:,}", *shares, difference, *alone]


def _signed(share: float) -> str:
    return "0.0" if abs(share) < 1e-9 else f"{'+' if share > 0 else '−'}{points(abs(share))}"


def paired_rows(
    model: str, other: str, ours: ItemTable, theirs: ItemTable, data: str = ""
) -> list[Paired]:
    """Two models' items, test by test. `data` says what they were asked about."""
    first, second = ours.by("test"), theirs.by("test")
    tests = TESTS.in_order([t for t in first if t in second and not TESTS[t].diagnostic])
    found = ((test, scores.differences(first[test], second[test])) for test in tests)
    return [Paired(model, other, data, test, each) for test, own in found for each in own]


def paired_table(paired: Sequence[Paired], name: str = "paired-comparison") -> list[Table]:
    rows: list[TableRow] = []
    for (model, other, data), own in grouped(paired[:_MOST_PAIRED], lambda p: p[:3]).items():
        rows += under(f"{model} against {other}{data and ', '}{data}", (each.cells for each in own))
    note = (
        "Each answer counts by itself, apart from pairs of twins. A 95% interval allows for the "
        "variation between runs where there are several, and between KBs where a test has 20 or "
        "more. One marked † rests on a single run, so it says nothing of another seed. "
    ) + page.left_out(len(paired), _MOST_PAIRED, "rows")
    columns = "test", "items", "asked", "first", "second", "difference", "only first", "only second"
    caption = "Two models on the same items: percent right, and how many only one got right"
    return [Table(name, caption, columns, rows, words=(0, 1), note=note)]


def paired(card: Scorecard) -> list[Table]:
    (model, ours), *others = ((name_of(m), card.table(m)) for m in card.detailed)
    rows = [row for m, table in others for row in paired_rows(model, m, ours, table, card.title)]
    return paired_table(rows, f"paired-comparison-{card.key}")


def errors_table(name: str, lines: Lines) -> list[Block]:
    """What share of the wrong answers has each verdict."""
    every = [table for own in lines.values() for table in own.values()]
    kinds = [kind for kind in _ERRORS if any(table.count(kind) for table in every)]

    def row(label: str, table: ItemTable) -> Cells:
        wrong = table.count(*kinds)
        shares = (page.heat_entry(table.count(kind) / wrong) if wrong else GAP for kind in kinds)
        return [label, f"{table.asked:,}", f"{wrong:,}", *shares]

    rows = [x for title, own in lines.items() for x in under(title, map(row, own, own.values()))]
    caption = "Percent of each test's wrong answers that are of each kind, over all runs"
    note = " ".join(f"An answer is “{kind}” if it {_ERRORS[kind]}." for kind in kinds)
    columns = ["test", "asked", "wrong", *kinds]
    return [Table(name, caption, columns, rows, note=note)] if kinds else []


def errors(card: Scorecard) -> list[Block]:
    lines = {
        name_of(model): {t: card.table(model, t) for t in card.scored_tests if card.table(model, t)}
        for model in card.detailed
    }
    return errors_table(f"errors-{card.key}", lines)


def _by_test(
    graded: Graded, names: Sequence[str], row: Callable[[list[Measures]], Cells]
) -> list[TableRow]:
    """A row for each model, test and kind of data, made from the measures with these names."""
    labels = [model.label for model in graded.manifest.models]
    own = [m for m in labels if m not in BASELINES or graded.manifest.kind != "test"] or labels
    found = (
        x for x in graded.measures if x[1].measure in names and not TESTS[x[0].test].diagnostic
    )
    by_model, rows = grouped(found, lambda x: x[0].model), list[TableRow]()
    families = graded.families
    kinds = {(trial.training, families[trial.kb]) for trial in graded.manifest.trials}
    for model in [model for model in own if model in by_model][: charts.MOST_SERIES]:
        rows.append(page.Subheading(name_of(model)))
        parts = grouped(by_model[model], lambda x: (x[0].test, x[0].training, families[x[0].kb]))
        for (test, training, family), part in parts.items():
            title = f"{test}, {data_title(training, family)}" if len(kinds) > 1 else test
            columns = grouped(part, lambda x: x[1].measure)
            rows.append([title, *row([columns.get(name, []) for name in names])])
    return rows


def wrong_steps(graded: Graded) -> Table:
    def row(columns: list[Measures]) -> Cells:
        counts = [sum(measure.value for _, measure in column) for column in columns]
        return [f"{sum(counts):,.0f}", *(page.heat_entry(n / sum(counts)) for n in counts)]

    derives = get_logic(graded.logic).syntax.has_derivations
    meanings = _MEANINGS | _OF_DERIVATIONS if derives else _MEANINGS
    kinds = [kind for kind in meanings if meanings[kind]]
    note = "; ".join(f"“{kind}” {meanings[kind]}" for kind in kinds) + "."
    if not derives:
        note += (
            " Only wrong answers that cite premises in an order are counted. A set or a mask has "
            "no order, and a proof may be written from either end."
        )
    caption = "Percent of wrong answers, by the kind of their first wrong step"
    rows = _by_test(graded, [scores.WRONG_STEP_MEASURES[kind] for kind in kinds], row)
    return Table("first-wrong-steps", caption, ["test", "answers", *kinds], rows, note=note)


def pass_at_k(graded: Graded) -> Table:
    most = max((run.samples for run in graded.manifest.runs), default=1)
    names = [f"{scores.PASS_AT}{k}" for k in (*(k for k in _USUAL_KS if k < most), most)]

    def row(columns: list[Measures]) -> Cells:
        valid = ([each for each in column if each[1].valid] for column in columns)
        return [page.share_entry(mean_measure(own)) for own in valid]

    caption = "Percent of valid hypotheses that at least one of k samples proves"
    note = (
        "Each figure is an unbiased estimate from all the samples. Every other score on this page "
        "is of the first sample alone. measures.csv has each k, and the invalid hypotheses too."
    )
    rows = _by_test(graded, names, row)
    return Table("pass-at-k", caption, ["test", *names], rows, note=note)


def _series(
    card: Scorecard, models: Mapping[str, str], name: str, test: str, condition: str | None = None
) -> list[Series]:
    """A measure against its `at`, for each model by its label. Invalid items are left out."""
    series, fewest = [], _FEWEST_PROOFS if name == "accuracy_at_overlap" else 0
    for style, (label, model) in enumerate(models.items()):
        found = (x for x in card.measures(model, test, name) if condition in (None, x[0].condition))
        kept = ((c, m) for c, m in found if m.valid is not False and (m.n or 0) >= fewest)
        groups, most = grouped(kept, lambda x: x[1].at), math.inf if name == "loss" else 1
        points = {at: mean_measure(own, most) for at, own in groups.items() if at is not None}
        is_own = model in card.detailed
        series.append(Series(label, points, style, "main" if is_own else "reference"))
    return series


def overlap(card: Scorecard) -> list[Block]:
    if not card.is_fitted:
        return []
    series = _series(card, _drawn_models(card, CONTROL)[0], "accuracy_at_overlap", CONTROL)
    name, caption = f"accuracy-by-overlap-{card.key}", "Accuracy on held-out proofs, by overlap"
    x_label = "percent of the proof's parts that are training proofs"
    pictures = plotted(Chart(name, caption, series, x_label, x_kind="share"))
    text = (
        "A part of a proof is any run of its steps. A model that memorises does better the more "
        "of those parts it was trained on. Overlap and length often rise together. "
        f"A group of fewer than {_FEWEST_PROOFS} proofs is left out."
    )
    return [text, *pictures] if pictures else []


def learning(card: Scorecard) -> list[Block]:
    """Each curve is of the first test that has it, and of its condition with the fewest lengths."""
    models, found = {name_of(model): model for model in card.detailed}, []
    for name, (measure, caption) in _CURVES.items():
        keys = product(card.tests, card.detailed)
        if cells := [cell for t, m in keys for cell, _ in card.measures(m, t, measure)]:
            test = cells[0].test
            condition = _narrowest(card, test, (c.condition for c in cells if c.test == test))
            series = _series(card, models, measure, test, condition)
            chart = Chart(f"{name}-{card.key}", f"{caption}, in “{test}” ({condition})", series)
            found.append(chart._replace(y_label=name, y_kind="loss") if name == "loss" else chart)
    text = (
        "The validation examples are held out from the training set, and none is a test question. "
        "Any curve on unseen lengths comes from checkpoints after the training had ended, so it "
        "steered nothing. To choose the number of epochs by it would tune on the test."
    )
    return [text, *plotted(*found)] if found else []


def exceptions(card: Scorecard) -> list[Block]:
    test = next((test for test in card.tests if TESTS[test].diagnostic), "")
    models = {name_of(model): model for model in card.detailed if card.table(model, test)}
    names, series = ("follows_rule", "follows_exception"), []
    for rule, taught in zip(*(_series(card, models, name, test) for name in names), strict=True):
        series.append(rule._replace(label=f"{rule.label}: rule"))
        series.append(taught._replace(label=f"{rule.label}: exception", role="second"))

    def final(model: str, name: str) -> Entry:
        measures = [each for each in card.measures(model, test, name) if each[1].at is None]
        return page.share_entry(mean_measure(measures))

    rows: list[Cells] = [
        [label, *(final(m, name) for name in names)] for label, m in models.items()
    ]
    columns = ["model", "follows the rule", "follows the exception"]
    caption = "Percent of the exceptions"
    blocks: list[Block] = [
        "A few valid hypotheses were taught as invalid. A model that has learned the rule proves "
        "them all the same, at least for a while; one that memorises repeats the false label. "
        "This scores training examples, so it is not in the scorecard.",
        Table(f"exceptions-table-{card.key}", f"{caption}, at the end of training", columns, rows),
        *plotted(Chart(f"exceptions-{card.key}", caption, series, y_label="percent")),
    ]
    return blocks if rows else []


def audits(card: Scorecard) -> list[Block]:
    found = {kb: audit for kb in card.kbs if (audit := card.graded.audits.get((kb, card.training)))}
    shown = ((kb, text) for kb in list(found)[:_MOST_KBS] for text in found[kb].findings)
    findings = [f"{kb}: {text}" if len(found) > 1 else text for kb, text in shown]
    text = (
        "The audit looks for anything that would let a model score without reasoning. It checks "
        f"the first seed's split for “{CONTROL}”{'' if findings else ', and finds nothing'}. The "
        f"command sorites audit gives every figure. {page.left_out(len(found), _MOST_KBS, 'KBs')}"
    )
    return [text, *findings] if found and card.is_fitted else []


def mistakes(card: Scorecard) -> list[Block]:
    models = card.detailed[:_MOST_PICTURES]
    each = min(_MOST_FOR_A_MODEL, _MOST_PICTURES // len(models))
    found = (card.graded.mistakes.get((m, card.training, card.family), {}) for m in models)
    shown = [pair for own in found for pair in islice(own.items(), each)]
    if get_logic(card.graded.logic).syntax.has_derivations:
        caption, columns = "Wrong answers of middling length", ["asked", "answer", "shortest proof"]
        rows = list(starmap(_written, shown))
        return [Table(f"mistakes-{card.key}", caption, columns, rows, words=(0, 1, 2), prose=True)]
    pictures = [_drawn(*pair, card.key) for pair in shown]
    text = (
        "Each picture shows one real answer of middling length, on the part of the KB around it. "
        "The hypothesis's constants have a double border. A thick arrow is a premise that the "
        "model rightly named. “Missing” marks a premise of a shortest proof that it left out, and "
        "“extra” marks one that it named outside that proof."
    )
    return [text, page.Pictures(pictures)] if pictures else []


def _written(kind: Verdict, mistake: Mistake) -> Cells:
    cell, item, steps = mistake
    assert cell.data is not None
    data = cell.data.take(np.array([item]))
    (wrong,), (place,) = Answered.of(data, data.syntax.answers([steps])).wrong_steps
    where = f": {list(WrongStep)[wrong]} at step {place + 1}" if wrong >= 0 else ""
    answer, proof = (
        page.shortened(", ".join(data.text_of(np.array(row)) for row in rows), 600) or "no proof"
        for rows in (steps, data.proofs[0])
    )
    asked = page.shortened(data.text_of(data.asked[0]), 100)
    return [Entry(asked, f"{name_of(cell.model)}, {cell.test}"), Entry(answer, kind + where), proof]


def _drawn(kind: Verdict, mistake: Mistake, key: str) -> page.Picture:
    cell, item, cited = mistake
    assert cell.data is not None
    kb, asked, proof = cell.data.kb_of(item), cell.data.hypotheses[item], cell.data.proofs[item]
    ends = kb.syntax.constants(asked).tolist()
    marks = dict.fromkeys(proof.tolist(), Mark.MISSING)
    marks |= {position: Mark.USED if position in proof else Mark.EXTRA for position in cited}
    caption = (
        f"Asked “{page.shortened(str(kb.formula(asked)), 100)}”, {name_of(cell.model)} "
        f"{_ERRORS[kind]} ({cell.test}, {cell.condition}, seed {cell.seed})."
    )
    graph = graph_of(kb, neighbourhood(kb, marks, ends, each=2), marks, ends)
    return charts.graph_picture(f"mistake-{key}-{page.slug(cell.model)}-{kind}", caption, graph)

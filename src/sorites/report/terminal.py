"""A study in a few lines of plain text."""

import textwrap
from collections.abc import Iterator
from itertools import chain

from rich.cells import cell_len, set_cell_size

from sorites.analysis.items import ItemTable
from sorites.analysis.scores import mean_of
from sorites.models.registry import BASELINES
from sorites.report import claims, page, study
from sorites.report.page import WIDTH, name_of, printable, share_entry
from sorites.report.paper import published
from sorites.report.reach import reach_summary
from sorites.report.replies import spending_lines
from sorites.report.scorecard import Scorecard, has_pairs, scorecards
from sorites.study.grading import Graded

_MOST_MODELS, _LONGEST_LABEL = 6, 28
_OPEN_VERDICTS = {
    "not taught": "one KB cannot teach a model to read the KB. Use --training many.",
    "not trained": "the model saw no examples, so the test held nothing out from it.",
    "too few": "it needs more questions. Use a larger --per-length, more seeds or more data.",
}


def summary(graded: Graded) -> str:
    """The main results, in lines of at most 100 columns."""
    if graded.manifest.kind == "reproduce":
        parts = _of_paper(claims.Reproduction(graded))
    elif graded.manifest.kind == "reach":
        parts = reach_summary(graded, WIDTH)
    else:
        cards = scorecards(graded)
        parts = list(map(_of_scorecard, cards[: study.MOST_PARTS]))
        parts.append(_wrapped(page.left_out(len(cards), study.MOST_PARTS, "kinds of data")))
    parts.append([line for remark in _remarks(graded) for line in _wrapped(printable(remark))])
    fitted = ([set_cell_size(line, WIDTH).rstrip() for line in lines] for lines in parts if lines)
    return "\n\n".join(map("\n".join, fitted))


def _of_paper(paper: claims.Reproduction) -> list[list[str]]:
    verdicts = [verdict for _, verdict, _ in claims.judgements(paper)]
    width = max(map(len, verdicts)) + 2
    judged = enumerate(zip(claims.CLAIMS, verdicts, strict=True), 1)
    return [
        page.as_lines(_main_figures(paper)),
        [line for n, (text, v) in judged for line in _wrapped(f"{n}. {text}", v.ljust(width))],
        [line for notice in paper.notices() for line in _wrapped(" ".join(notice))],
    ]


def _main_figures(paper: claims.Reproduction) -> page.Table:
    def figures(model: str) -> Iterator[tuple[str, ItemTable | None, float | None]]:
        yield "held out, overall", paper.card.table(model, "initial"), claims.OVERALL[model]
        yield "held out, valid", paper.valid(model, "initial"), claims.VALID[model]
        for test in ("longer", "shorter"):
            own, known = paper.unseen(model, test), claims.UNSEEN[model]
            for name in paper.conditions(test):
                yield f"{test}, trained on {name}", own.get(name), known.get(name)
        invalid = paper.card.table(model, "rename").side("invalid")
        yield "permuted, invalid", invalid, claims.PERMUTED[model][0]
        yield "permuted, valid", paper.valid(model, "rename"), claims.PERMUTED_VALID[model]

    rows: list[page.Cells] = []
    for row in zip(*map(figures, paper.models), strict=True):
        if any(ours for _, ours, _ in row):
            pairs = ((share_entry(mean_of(ours)), published(theirs, 1)) for _, ours, theirs in row)
            rows.append([row[0][0], *chain(*pairs)])
    columns = ["", *(text for model in paper.models for text in (model.upper(), "paper"))]
    note = "As in the paper, “longer” counts valid hypotheses alone, “shorter” invalid ones too."
    return page.Table("", "Percent right", columns, rows, note=note)


def _of_scorecard(card: Scorecard) -> list[str]:
    own_runs = {run for run in card.graded.manifest.runs if run.model not in BASELINES}
    all_failed = own_runs and own_runs <= {run for run, _ in card.graded.failures}
    if all_failed and card.models == card.baselines:
        return []  # the baselines' scores would bury the errors
    models, pairs = card.models[:_MOST_MODELS], ["pairs"] if has_pairs(card) else []
    # Cutting long labels short could make two of them alike.
    longest = _LONGEST_LABEL - 7 * len(pairs)
    stand_ins = {m: f"[{n}]" for n, m in enumerate(models, 1) if cell_len(m) > longest}
    rows: list[page.Cells] = []
    for test in card.scored_tests:
        findings = [f for m in models if (f := card.finding(m, test))]
        for number, (score, rival, _, verdict, _) in enumerate(findings):
            label = stand_ins.get(score.model, name_of(score.model))
            others = [score.invalid, mean_of(score.table.pairs())] if pairs else [score.invalid]
            shares: page.Cells = [share_entry(score.valid), *(share_entry(x).text for x in others)]
            shortcut = f"{name_of(rival.model)} {page.points(rival.merit):>5}" if rival else "-"
            rows.append(["" if number else test, label, *shares, shortcut, verdict])
    columns = ["test", "model", "valid", "invalid", *pairs, "best shortcut", "verdict"]
    note, words = page.left_out(len(card.models), _MOST_MODELS, "models"), (0, 1, len(columns) - 1)
    table = page.Table("", f"Percent right, {card.title}", columns, rows, words=words, note=note)
    verdicts = {row[-1] for row in rows}
    lines = [
        *page.as_lines(table),
        *(f"{mark} is {page.shortened(printable(m), WIDTH - 7)}" for m, mark in stand_ins.items()),
        *(f"“{v}” means that {text}" for v, text in _OPEN_VERDICTS.items() if v in verdicts),
    ]
    return lines if rows else []


def _remarks(graded: Graded) -> list[str]:
    manifest = graded.manifest
    notices = study.run_notices(graded) + (study.leaks(graded) if manifest.kind == "test" else [])
    remarks = [*study.without_search(graded), *map(" ".join, notices)]
    if (samples := max((run.samples for run in manifest.runs), default=1)) > 1:
        remarks.append(f"Scores are of the first of {samples:,} samples. The report has pass@k.")
    remarks += spending_lines(graded) if graded.is_in_words else []
    ran = {"", *(run.model for run in manifest.runs)}
    skips = [skip for skip in manifest.skips if skip.model not in BASELINES]
    absent = {skip.model: skip.reason for skip in reversed(skips) if skip.model not in ran}
    for model, reason in list(absent.items())[-_MOST_MODELS:]:
        remarks.append(f"{model} was skipped in every test: {reason}.")
    if tests := page.joined(dict.fromkeys(skip.test for skip in skips if skip.model in ran)):
        remarks.append(f"Some or all conditions of {tests} were skipped. The report says why.")
    return remarks if manifest.kind == "reach" else [*remarks, study.spread(graded)]


def _wrapped(text: str, start: str = "") -> list[str]:
    return textwrap.wrap(text, WIDTH, initial_indent=start, subsequent_indent=" " * len(start))

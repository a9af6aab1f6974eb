"""The page of a study, and what every page says of a study itself: its settings and problems."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import Any

from sorites.analysis.audit import USE_TWINS
from sorites.analysis.scores import FITS_FROM
from sorites.base.errors import counted
from sorites.families.family import USUAL_CONVERSES
from sorites.families.twins import Twins
from sorites.logic.interface import Verdict, get_logic
from sorites.logic.syntax import get_syntax
from sorites.models.registry import BASELINES
from sorites.report import details, page, replies, scorecard
from sorites.report.charts import MOST_SERIES, plotted
from sorites.report.page import Block, Cells, Document, Notice, Section, Table, joined, name_of
from sorites.report.scorecard import Scorecard, grouped
from sorites.study.grading import Graded, cells_of
from sorites.study.manifest import RunEntry
from sorites.suite.registry import TESTS
from sorites.text.reading import READER_VERSION

MOST_PARTS = 8
_MOST_DETAILED, _MOST_LISTED, _MOST_ROWS = 3, 40, 300
_ONE_SEED = "There is one seed, so there are no intervals. Use --seeds 5 before you quote a score."
_UNREAD = {
    Verdict.UNREADABLE: ("held no answer.", "They count as not right."),
    Verdict.TRUNCATED: ("got cut off.", "Raise max_tokens to let them finish."),
    Verdict.FAILED: ("never came.", "The scores leave them out."),
}
_NO_SEARCH = (
    "The questions of {} have no dead ends, so they measure execution and not search. Plain "
    "chaining answers them all, and does not count as a shortcut."
)


def study_document(
    graded: Graded,
    title: str,
    lead: str,
    sections: Sequence[Section],
    notices: Sequence[Notice] = (),
) -> Document:
    """These sections, and after them those that every kind of study has."""
    every = [
        *sections,
        Section("wrong-steps", "First wrong steps", [details.wrong_steps(graded)]),
        Section("samples", "Several samples", [details.pass_at_k(graded)]),
        *(replies.sections(graded) if graded.is_in_words else []),
        Section("gaps", "Skipped tests and problems", [_problems(graded)]),
        settings({"value": graded}),
    ]
    lead = " ".join([lead, *without_search(graded)])
    return Document(title, lead, every, [*run_notices(graded), *notices])


def without_search(graded: Graded) -> list[str]:
    """What a reader must be told where a family has no dead ends."""
    kbs = (kb for kb in graded.manifest.kbs if not kb.needs_search)
    names = dict.fromkeys(str((kb.dials or {}).get("family", kb.name)) for kb in kbs)
    return [_NO_SEARCH.format(joined(names))] if names else []


def study_page(graded: Graded) -> Document:
    cards, manifest = scorecard.scorecards(graded), graded.manifest
    first, later = [Section("data", "Across the data", _across(cards))], list[Section]()
    for number, card in enumerate(cards[:MOST_PARTS]):
        opening, where = list(details.opening(card)), f": {card.title}" if len(cards) > 1 else ""
        parts: dict[tuple[str, str], Sequence[Block]] = {
            ("opening", "Accuracy by proof length"): plotted(*(chart for chart, _ in opening)),
            ("scores", "Scorecard"): _scores(card) if card.scored_tests else [],
        }
        if number < _MOST_DETAILED:
            parts |= {
                ("sizes", "Data size"): details.data_size(card),
                ("paired", "Paired comparison"): details.paired(card),
                ("lengths", "Every length"): [details.heat_map(card), *(t for _, t in opening)],
                ("kinds", "Kinds of error"): details.errors(card),
                ("overlap", "Overlap with training"): details.overlap(card),
                ("learning", "Learning curves"): details.learning(card),
                ("rule", "Rule or exception"): details.exceptions(card),
                ("leaks", "Audit"): details.audits(card),
                ("mistakes", "Wrong answers"): details.mistakes(card),
            }
        own = [Section(f"{n}-{card.key}", title + where, b) for (n, title), b in parts.items()]
        first, later = first + own[:2], later + own[2:]

    models = list(dict.fromkeys(model for card in cards for model in card.models))
    who = "Do these models" if len(models) != 1 else f"Does {page.shortened(name_of(*models), 40)}"
    who = who if manifest.name == manifest.kind else f"{manifest.name}: do these models"
    notices = leaks(graded)
    if len(cards) > _MOST_DETAILED:
        title = f"Details are shown for the first {_MOST_DETAILED} of {len(cards):,} kinds of data."
        notices.append(Notice(title, "The first table and the CSV files hold them all."))
    if len(models) > MOST_SERIES:
        title = f"Charts and details show the first {MOST_SERIES} of {len(models):,} models."
        notices.append(Notice(title, "results.csv and measures.csv hold them all."))
    return study_document(graded, f"{who} compose proofs?", task(graded), first + later, notices)


def _scores(card: Scorecard) -> list[Block]:
    cards, key = {"": card}, f"-{card.key}"
    return [scorecard.at_a_glance(cards, key), spread(card.graded), scorecard.explained(cards, key)]


def _across(cards: list[Scorecard]) -> list[Block]:
    """Each model's scores on each kind of data."""
    if not cards or cards[0].is_only_family:
        return []
    tests = TESTS.in_order({test for card in cards for test in card.scored_tests})
    models = list(dict.fromkeys(model for card in cards for model in card.detailed))[:MOST_SERIES]
    most, rows = _MOST_ROWS // len(models), list[page.TableRow]()
    for model in models:
        rows.append(page.Subheading(name_of(model)))
        rows += [[c.title, *(c.score(model, test).entry() for test in tests)] for c in cards[:most]]
    caption = "For each kind of data: percent right on valid hypotheses (and on invalid ones)"
    note = f"Data of different kinds is never pooled. {page.left_out(len(cards), most, 'rows')}"
    return [Table("across-data", caption, ["", *tests], rows, note=note)]


def task(graded: Graded) -> str:
    """What a reader must know first."""
    logic = graded.logic
    plain, *others = (form.format(*ascii_uppercase) for form in get_syntax(logic).templates())
    length = f"its number of premises{' of that form' if others else ''}"
    work, nothing = "name the premises that prove it", "name none"
    if get_syntax(logic).has_derivations:
        work, nothing = "list what it derives on the way, in order", "derive nothing"
        plain = "q(Y) :- p(X), r(X,Y)" if logic == "datalog" else plain
    if get_logic(logic).rests_on_facts:
        length = "its depth: the most rules on a path from a fact to the hypothesis. A fact has 0"
    twins = (
        " Twins are a pair of hypotheses about a KB of their own, one valid and one invalid, that "
        "only the whole proof tells apart. Both have that proof's length, and a pair is right if "
        "both answers are."
    )
    if any(kb.dials and "family" in kb.dials for kb in graded.manifest.kbs):
        twins = " A pair of a valid and an invalid hypothesis is right if both answers are."
    elif any(c.test == "converse" for trial in graded.manifest.trials for c in trial.conditions):
        twins += (
            f" In the test “converse”, and in {USUAL_CONVERSES:.0%} of the training pairs, the "
            "invalid one follows only if the premises are read backwards."
        )
    text = (
        f"A model is shown a knowledge base (KB) of premises such as “{plain}”, and a hypothesis. "
        f"If the hypothesis follows, it is valid, and the model must {work}. If not, it is "
        f"invalid, and the model must {nothing}. A proof's length is {length}."
    )
    return text + twins if any(graded.families.values()) else text


def extent(graded: Graded) -> str:
    """What a study's intervals are over."""
    trials = graded.manifest.trials
    grounds = {(trial.training, trial.kb) for trial in trials}
    kbs = max(Counter((training, graded.families[kb]) for training, kb in grounds).values())
    seeds = counted(len({trial.seed for trial in trials}), "seed")
    return seeds if kbs == 1 else f"{seeds} on each of {kbs:,} KBs"


def spread(graded: Graded) -> str:
    if extent(graded) == "1 seed":
        return _ONE_SEED
    # Answers that came in a file do not grow with the study.
    covered = {(run.model, graded.manifest.trials[run.trial].seed) for run in graded.manifest.runs}
    is_even = len(set(Counter(model for model, _ in covered).values())) == 1
    over = "over" if is_even and not graded.failures and not graded.unfinished else "over up to"
    return f"Scores are means {over} {extent(graded)}, with 95% t intervals over those runs."


def run_notices(graded: Graded) -> list[Notice]:
    manifest, notices = graded.manifest, []
    runs = counted(len(manifest.runs), "run")
    if graded.failures:
        title = f"{len(graded.failures):,} of {runs} failed."
        notices.append(Notice(title, "The scores leave out what those runs did not answer."))
    if graded.unfinished:
        text = "Scores may rest on fewer seeds or conditions. Run the command again to resume."
        notices.append(Notice(f"{len(graded.unfinished):,} of {runs} did not finish.", text))
    if manifest.kind == "test" and (shots := manifest.settings.get("shots")):
        title = f"Every model got only the {counted(shots, 'example')} of a prompt."
        notices.append(Notice(title, "The baselines and any trained model got no more."))
    own = graded.table.where(lambda cell: cell.model not in BASELINES) or graded.table
    asked = counted(len(own), "reply", "replies")
    for verdict, (what, text) in _UNREAD.items():
        # A silent search tells of its own replies that hold no answer.
        if (count := own.count(verdict)) and (verdict == Verdict.FAILED or not manifest.is_silent):
            notices.append(Notice(f"{count:,} of {asked} {what}", text))
    if unfit := _unfit_runs(graded):
        text = "Their low scores show no failure to generalise. Train for more --epochs."
        notices.append(Notice(f"{counted(len(unfit), 'run')} did not fit the training set.", text))
    return notices


def leaks(graded: Graded) -> list[Notice]:
    """Of data that is not twins, where the audit found a leak or had no examples to look with."""
    is_given = graded.manifest.kbs[0].has_given_items
    audits = [audit for audit in graded.audits.values() if audit.twins_would_help or is_given]
    if found := [share for a in audits for share in a.leaking_predictors.values()]:
        text = f"They predict it at {page.percent(max(found))}, where chance is 50%."
        text += "" if is_given else f" {USE_TWINS}"
        return [Notice("Surface features give validity away in this data.", text)]
    generated = {kb.name for kb in graded.manifest.kbs if kb.origin == "generated"}
    for trial in (trial for trial in graded.manifest.trials if trial.kb in generated):
        audit = graded.audits.get((trial.kb, trial.training))
        if (audit is None or audit.combined is None) and graded.logic in Twins.logics:
            title = "In KBs of this shape, surface features may give validity away."
            return [Notice(title, USE_TWINS)]
    return []


def settings(studies: Mapping[str, Graded]) -> Section:
    """A column for each study."""
    described = [_described(graded) for graded in studies.values()]
    names = dict.fromkeys(name for study in described for name in study)
    rows = [[name, *(study.get(name, "–") for study in described)] for name in names]
    note = (
        "Other settings have their defaults. A study's folder holds results.csv and measures.csv, "
        "with every figure for each seed, and the folders figures (PDF) and tables (LaTeX)."
    )
    columns = ["setting", *studies]
    table = Table("settings", "How it was run", columns, rows, words=range(len(columns)), note=note)
    return Section("about", "Settings and versions", [table])


def _described(graded: Graded) -> dict[str, str]:
    manifest, is_read = graded.manifest, graded.replied and not graded.manifest.is_silent
    kbs = (f"{kb.name}, with its split" if kb.has_split else kb.name for kb in manifest.kbs)
    return {
        "models": joined((name_of(model.label) for model in manifest.models), _MOST_LISTED),
        "knowledge bases": joined(kbs, _MOST_LISTED),
        "tests": ", ".join(dict.fromkeys(c.test for t in manifest.trials for c in t.conditions)),
        "runs": f"{len(manifest.runs):,}, with {extent(graded)}",
        **{name: setting_text(v) for name, v in manifest.settings.items() if v is not None},
        "versions": ", ".join(f"{name} {version}" for name, version in manifest.versions.items()),
        **({"reply reader": f"version {READER_VERSION}"} if is_read else {}),
    }


def setting_text(value: Any) -> str:
    if isinstance(value, dict | list | tuple):
        return ", ".join(map(str, value))
    return "default" if value is None else value if isinstance(value, str) else json.dumps(value)


def _unfit_runs(graded: Graded) -> list[RunEntry]:
    """Not to learn the false labels of a diagnostic is a result, and no fault of a run."""
    fits = ((cell, m.value) for cell, m in graded.measures if m.measure == "train_accuracy")
    short = {cell[:6] for cell, fit in fits if fit < FITS_FROM and not TESTS[cell.test].diagnostic}
    runs = (run for run in graded.manifest.runs if short and run.model not in BASELINES)
    return [run for run in runs if any(c[:6] in short for c in cells_of(graded.manifest, run)[:1])]


def _problems(graded: Graded) -> Table:
    manifest = graded.manifest
    unfit = f"Under {FITS_FROM:.0%} of the valid or of the invalid training examples are right."
    runs = {
        "Failed runs": [(run, page.shortened(why.message, 600)) for run, why in graded.failures],
        "Unfinished runs": [(run, "Answers are missing or damaged.") for run in graded.unfinished],
        "Unfitted runs": [(run, unfit) for run in _unfit_runs(graded)],
    }
    problems: dict[str, list[Cells]] = defaultdict(list)
    for title, found in runs.items():
        for (_, why), own in grouped(found, lambda pair: (pair[0].model, pair[1])).items():
            more = f"and {len(own) - 1:,} more" if len(own) > 1 else ""
            problems[title].append([page.Entry(manifest.title_of(own[0][0]), more), why])
    skips = grouped(manifest.skips, lambda skip: (skip.test, skip.training, skip.reason))
    for (test, training, reason), same in skips.items():
        where = joined(dict.fromkeys(name_of(skip.model) or "every model" for skip in same))
        if len({(trial.training, trial.kb) for trial in manifest.trials}) > 1:
            where += f", on {joined(dict.fromkeys(s.kb for s in same))} with --training {training}"
        conditions = joined(dict.fromkeys(skip.condition for skip in same if skip.condition))
        problems["Skipped tests"].append([page.Entry(f"{test} {conditions}", where), reason])
    rows: list[page.TableRow] = []
    for title, lines in problems.items():
        more = page.left_out(len(lines), _MOST_LISTED, "rows")
        rows += page.under(title, lines[:_MOST_LISTED], more)
    return Table("problems", "What is missing", ["what", "why"], rows, words=(0, 1), prose=True)

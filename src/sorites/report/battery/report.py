"""The page of a study of tests: the scorecards first, then what lies behind them."""

from collections.abc import Callable
from dataclasses import replace

from sorites.report import about
from sorites.report.battery import curves, lengths
from sorites.report.battery.audits import audits
from sorites.report.battery.mistakes import mistakes
from sorites.report.battery.scores import scorecard
from sorites.report.battery.sizes import sizes
from sorites.report.charts import MOST_SERIES
from sorites.report.document import Block, Document, Notice, Section
from sorites.report.results import by_training
from sorites.report.scorecard import Scorecard
from sorites.report.wording import TRAININGS, counted, listed, shortened
from sorites.study.grading import Graded

_DETAILS: dict[str, tuple[str, Callable[[Scorecard], list[Block]]]] = {
    "sizes": ("Data size", lambda card: sizes(card.results)),
    "lengths": ("Proof length", lengths.lengths),
    "kinds": ("Kinds of error", lambda card: lengths.errors(card.results)),
    "overlap": ("Overlap with training", lengths.overlap),
    "learning": ("Learning curves", lambda card: curves.learning(card.results)),
    "rule": ("Rule or exception", lambda card: curves.exceptions(card.results)),
    "leaks": ("Audit", lambda card: audits(card.results)),
    "mistakes": ("Wrong answers", lambda card: mistakes(card.results)),
}


def battery_report(graded: Graded) -> Document:
    cards = [Scorecard(results) for results in by_training(graded)]

    def section(name: str, title: str, card: Scorecard, blocks: list[Block]) -> Section:
        training = card.results.training
        suffix = f": {TRAININGS[training]}" if len(cards) > 1 else ""
        return Section(f"{name}-{training}", title + suffix, blocks)

    sections = [section("scores", "Scorecard", card, scorecard(card)) for card in cards]
    if sections and sections[0].blocks:
        sections[0] = replace(sections[0], blocks=[about.spread(graded), *sections[0].blocks])
    sections.append(about.gaps(graded))
    sections += [
        section(name, title, card, blocks(card))
        for card in cards
        for name, (title, blocks) in _DETAILS.items()
    ]
    models = list(dict.fromkeys(model for card in cards for model in card.results.models))
    return Document(
        _title(graded, models),
        f"{about.task(graded)} Each test holds one kind of question out of training.",
        [*sections, about.settings(graded)],
        [*about.run_notices(graded), *_notices(graded, models)],
    )


def _title(graded: Graded, models: list[str]) -> str:
    if graded.manifest.name != graded.manifest.kind:
        return f"{graded.manifest.name}: do these models compose proofs?"
    if not 0 < len(models) <= 3:
        return "Do these models compose proofs?"
    names = listed(shortened(model, 40) for model in models)
    return f"{'Does' if len(models) == 1 else 'Do'} {names} compose proofs?"


def _notices(graded: Graded, models: list[str]) -> list[Notice]:
    notices = []
    if unfit := about.unfit_runs(graded):
        title = f"{counted(len(unfit), 'run')} did not fit the training set."
        text = "A low score there is no evidence of a failure to generalise. Train for longer."
        notices.append(Notice(title, text))
    if len(models) > MOST_SERIES:
        title = f"Charts and details show the first {MOST_SERIES} of {len(models):,} models."
        notices.append(Notice(title, "results.csv and measures.csv hold them all."))
    return notices

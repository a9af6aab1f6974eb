"""Each model's score on each test, beside the best shortcut, with what that means."""

import functools
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from dataclasses import replace
from itertools import product
from typing import NamedTuple, TypeVar

import numpy as np

from sorites.analysis import scores
from sorites.analysis.items import SIDES, Cell, ItemTable, Side, matched
from sorites.analysis.scores import FEWEST_QUESTIONS, Estimate, Measures, mean_of, run_means
from sorites.base.errors import counted
from sorites.logic.interface import Verdict
from sorites.models.registry import BASELINES, RANDOM_WALKS, SHORTCUTS, SLOPPY_PROVERS
from sorites.report import page
from sorites.report.charts import MOST_SERIES
from sorites.report.page import GAP, Cells, Entry, Table, TableRow, Tone, name_of, percent
from sorites.study.grading import Graded, cells_of
from sorites.study.job import TRAINED_ACCURACY, TRAINED_PAIRS
from sorites.suite.registry import CONTROL, TESTS

Thing = TypeVar("Thing")
Key = TypeVar("Key", bound=Hashable)

PASSES_FROM = 0.95
_SLIGHT_LEAD, _HALF, _ROUNDING = 0.05, 0.5, 1e-9
_NOTHING = ItemTable.blank()
# These keep the page of a huge study small. The CSV files hold every model.
MOST_AT_A_GLANCE, MOST_EXPLAINED = 400, 12
KEY = (
    f"A model passes (✓) with at least {PASSES_FROM:.0%} on valid and on invalid hypotheses. It "
    "partly passes (◐) if both scores beat the best shortcut, and fails (✗) if it is little "
    "or no better. A question mark means that the score settles nothing, and the next table says "
    "why. Each score is the mean over a test's conditions."
)
_SHORTCUTS = {
    "invalid": "always answers “no proof”; in results.csv and --models its name is “invalid”",
    "lookup": "picks the premises that were in one training proof from the hypothesis's first "
    "constant and in one to its last",
    "linear": "sees only the hypothesis",
    "local": "picks the premise that equals the hypothesis",
    "walk": "follows arrows, but gives up at the first dead end",
    "walks": "tries 8 random walks",
    "lookahead": "tries 4 that look 3 steps ahead",
    "undirected": "ignores the direction of the arrows",
    "shapes": "recalls training questions under any names",
    "mentions": "counts how often the hypothesis's entities are mentioned",
    "unsigned": "ignores negation",
    "unordered": "ignores the order of arguments",
    "anyone": "ignores which entity a property holds of",
}
_TONES: dict[str, Tone] = {
    "passes": "good",
    "partly": "mixed",
    "falls short": "mixed",
    "fails": "bad",
}


def grouped(things: Iterable[Thing], key: Callable[[Thing], Key]) -> dict[Key, list[Thing]]:
    groups: dict[Key, list[Thing]] = defaultdict(list)
    for thing in things:
        groups[key(thing)].append(thing)
    return dict(groups)


def data_title(training: str, family: str) -> str:
    return family or ("one KB" if training == "one" else "many KBs")


class Score:
    """A model's mean over a test's conditions, with its interval over seeds and KBs."""

    def __init__(self, model: str, test: str, table: ItemTable) -> None:
        self.model, self.table = model, table
        self.valid, self.invalid = (mean_of(table.side(side), "score") for side in SIDES[1:])
        self.means = [side.mean for side in (self.valid, self.invalid) if side]
        self.passes = min(self.means, default=0) >= PASSES_FROM - _ROUNDING
        # The valid score of such a test counts the invalid half of each pair already.
        self.is_of_pairs = TESTS[test].comparison == "both right"
        self.merit = min(self.means[: 1 if self.is_of_pairs else 2], default=0)
        """The lower of the two, since citing something every time wins on valid ones alone."""

    def entry(self, tone: Tone | None = None) -> Entry:
        """The valid score, with the invalid one below it."""
        note = f"({page.points(self.invalid.mean)})" if self.invalid else ""
        is_quiet = not self.means or (tone is None and self.model in BASELINES)
        return Entry(page.share_entry(self.valid).text, note, tone=tone, quiet=is_quiet)

    def lead_over(self, rival: "Score") -> Estimate | None:
        """Its valid score less the rival's merit, run by run."""
        own = run_means(self.table.side("valid"), "score")
        valid, invalid = (run_means(rival.table.side(side), "score") for side in SIDES[1:])
        merits = {r: min(x, 1 if self.is_of_pairs else invalid.get(r, 1)) for r, x in valid.items()}
        return scores.estimate((own[run] - merits[run] for run in own if run in merits), least=-1)

    def outdoes(self, rival: "Score") -> bool:
        """Random walks find most short proofs by luck, so a model may pass on those they miss."""
        ours, theirs = matched(self.table, rival.table)
        missed = ours[theirs.right == 0]
        is_enough = rival.model in RANDOM_WALKS and len(missed) >= FEWEST_QUESTIONS
        return is_enough and missed.accuracy >= PASSES_FROM - _ROUNDING


class Finding(NamedTuple):
    score: Score
    rival: Score | None
    """The best shortcut, scored on the very test sets of the model."""
    tone: Tone
    verdict: str
    sentence: str


class Scorecard:
    """The part of a study that may be pooled: one way of training, on one family of KBs."""

    def __init__(self, graded: Graded, training: str, family: str = "") -> None:
        self.graded, self.training, self.family = graded, training, family
        manifest = graded.manifest
        self.kbs = {kb.name: kb for kb in manifest.kbs if kb.family == family}
        self.trials = [t for t in manifest.trials if t.training == training and t.kb in self.kbs]
        self.is_only_family = len(self.kbs) == len(manifest.kbs)
        suffix = "" if self.is_only_family else page.slug(family)
        self.key = f"{training}-{suffix}" if suffix else training
        """What ends the names of its tables and pictures."""
        self._tables = graded.table.where(self._owns).by(lambda cell: (cell.model, cell.test))
        measures = (each for each in graded.measures if self._owns(each[0]))
        self._measures = grouped(measures, lambda x: (x[0].model, x[0].test, x[1].measure))
        models, tests = ({key[part] for key in self._tables} for part in (0, 1))
        self.entries = {entry.label: entry for entry in manifest.models if entry.label in models}
        self.baselines = [m for m, e in self.entries.items() if m == e.name and m in BASELINES]
        self.shortcuts = [label for label in self.baselines if label in SHORTCUTS]
        self.models = [m for m in self.entries if m not in self.baselines] or self.baselines
        """Those that the study is about, which are the baselines only if there is no other."""
        self.detailed = self.models[:MOST_SERIES]
        """Those that get charts and tables of their own."""
        self.is_untrained = graded.untrained.issuperset(self.models)
        self.is_fitted = not self.is_untrained and manifest.settings.get("shots") is None
        """Whether the models learned from the whole training set, and not from a prompt's few."""
        self.tests = TESTS.in_order(tests)
        self.scored_tests = [name for name in self.tests if not TESTS[name].diagnostic]
        self.dials = next((kb.dials for kb in self.kbs.values() if kb.dials), {})
        self.finding, self._rivals = functools.cache(self._find), functools.cache(self._shortcuts)

    def _owns(self, cell: Cell) -> bool:
        return cell.training == self.training and cell.kb in self.kbs

    @property
    def title(self) -> str:
        data = data_title(self.training, self.family)
        for name, value in self.dials.items():  # a name leaves out the dials at their defaults
            if f"{name}=" not in data and f"{name}=" in " ".join(self.graded.families.values()):
                data += f" {name}={value}"
        if self.is_fitted:
            is_part = self.family and all(TESTS[test].is_a_range for test in self.tests)
            return f"trained on part of {data}" if is_part else f"trained on {data}"
        shots = counted(self.graded.manifest.settings.get("shots") or 0, "example")
        return f"with {'no training' if self.is_untrained else shots}, on {data}"

    def table(self, model: str, test: str | None = None) -> ItemTable:
        if test is None:
            return self.graded.table.where(lambda cell: cell.model == model and self._owns(cell))
        return self._tables.get((model, test), _NOTHING)

    def measures(self, model: str, test: str, name: str) -> Measures:
        return self._measures.get((model, test, name), [])

    def score(self, model: str, test: str) -> Score:
        return Score(model, test, self.table(model, test))

    def trained_lengths(self, test: str, conditions: Collection[str]) -> set[int]:
        """With the first seed. Empty where the models were not trained, or not all alike."""
        if self.is_untrained or any(self.entries[model].cuts_lengths for model in self.detailed):
            return set()
        firsts = (trial for trial in self.trials if trial.seed == self.trials[0].seed)
        own = ((t.train, c.name) for t in firsts for c in t.conditions if c.test == test)
        sets = map(self.graded.folder.set, {key for key, name in own if name in conditions})
        return {length for data in sets for length in np.unique(data.lengths[data.valid]).tolist()}

    def sides(self, model: str, test: str, conditions: Collection[str]) -> dict[Side, ItemTable]:
        """The validation examples stand in at the trained lengths, which the test does not ask."""
        sides, asked = {}, self.table(model, test).where(lambda c: c.condition in conditions)
        for side in SIDES:
            name = TRAINED_PAIRS if side == "pairs" else TRAINED_ACCURACY
            own, others = asked.side(side), scores.as_items(self.measures(model, test, name))
            is_new = (others.valid == (side != "invalid")) & ~np.isin(others.length, own.length)
            others = others[is_new].where(lambda cell: cell.condition in conditions)
            sides[side] = ItemTable.join([own, others])
        return sides

    def _shortcuts(self, test: str, sets: frozenset[tuple[str, int, str]]) -> list[Score]:
        """Those that answered these test sets, the best first."""
        rivals = []
        for name in self.shortcuts:
            table = self.table(name, test).where(lambda c: (*c.run, c.condition) in sets)
            score = Score(name, test, table)
            # One that cites something every time is no rival in a test that cannot show it.
            usual = None if score.invalid else self.score(name, CONTROL).invalid
            if _sets_of(table) == sets and not (usual and usual.mean < _HALF):
                rivals.append(score)
        return sorted(rivals, key=lambda rival: (rival.merit, rival.means), reverse=True)

    def _find(self, model: str, test: str) -> Finding | None:
        score = self.score(model, test)
        if not score.means:
            return None
        rivals = self._rivals(test, _sets_of(score.table))
        verdict, reason = self._judge(score, rivals, test)
        subject = subject_of(test, model in self.graded.untrained) or "valid hypotheses"
        facts = f"It is right on {percent(score.means[0])} of {subject}"
        if score.valid is None:
            facts = f"It was asked only invalid hypotheses, and is right on {percent(score.merit)}"
        elif score.invalid and score.invalid.mean < PASSES_FROM:
            facts += f" ({percent(score.invalid.mean)} where there is no proof)"
        rival, tone = next(iter(rivals), None), _TONES.get(verdict, "open")
        sentence = f"{facts}, {reason}." if reason else f"{facts}."
        return Finding(score, rival, tone, verdict, sentence)

    def _judge(self, score: Score, rivals: list[Score], test: str) -> tuple[str, str]:
        """The verdict and the end of its sentence. The first that applies counts."""
        model, sides = score.model, [score.table.side(side) for side in SIDES[1:]]
        if model in self.shortcuts and model in SLOPPY_PROVERS:
            return "shortcut", f"though it {_SHORTCUTS[model]}"
        if model in self.shortcuts:
            searches = model in (*RANDOM_WALKS, "undirected")
            return "shortcut", f"without {'a full search' if searches else 'composing anything'}"
        if model in self.graded.untrained and _rests_on_training(test):
            return "not trained", "but it saw no examples, so this test held nothing out from it"
        if score.passes and self._is_unfinished(model, test):
            return "unfinished", "but it left a test set unanswered"
        if any(2 * side.count(Verdict.TRUNCATED) > side.asked for side in sides):
            return "cut off", "but most replies were cut off, so this measures the token limit"
        # A low valid score decides the verdict alone. A high one needs the invalid score too.
        is_high = score.valid is None or score.valid.mean >= PASSES_FROM - _ROUNDING
        deciding = {"valid": score.valid, "invalid": score.invalid if is_high else None}
        thin = [name for name, share in deciding.items() if share and share.is_thin]
        if score.passes and not thin:
            passing = [rival for rival in rivals if rival.passes]
            if equal := next((rival for rival in passing if not score.outdoes(rival)), None):
                is_luck = equal.model in RANDOM_WALKS
                more = ", so only longer proofs can tell them apart" if is_luck else ""
                return "too easy", f"but a shortcut passes too{more}"
            return "passes", "and passes on those that the best shortcut misses" if passing else ""
        if score.valid and is_high and not thin and score.merit < _HALF:
            return "fails", "so it finds proofs but cannot tell when there is none"
        fits = [measure.value for _, measure in self.measures(model, test, "train_accuracy")]
        if not score.passes and min(fits, default=1) < scores.FITS_FROM:
            unfit = f"a run did not fit its training set ({percent(min(fits))} right)"
            return "did not fit", f"but {unfit}, so this cannot show whether it generalises"
        # Only a model that was trained, or whose answers came in a file, has this excuse.
        is_trained = fits or (self.is_fitted and not self.entries[model].fingerprint)
        is_untaught = is_trained and TESTS[test].needs_many_kbs and self.training == "one"
        if not score.passes and is_untaught:
            cause = "training on one KB cannot teach a model to read the KB"
            return "not taught", f"but {cause}, so this says nothing about its architecture"
        if thin:
            return "too few", f"but it got fewer than {FEWEST_QUESTIONS} {thin[0]} questions"
        if not rivals or (lead := score.lead_over(rivals[0])) is None:
            return "falls short", "with no shortcut on the same questions to compare with"
        if lead.mean <= _ROUNDING:
            return "fails", "which is no better than the best shortcut"
        if score.merit <= rivals[0].merit + _ROUNDING:
            return "fails", "and its lower score is no better than the best shortcut's"
        low, high = lead.interval or (lead.mean, lead.mean)
        if high < _SLIGHT_LEAD:
            return "fails", f"which is within {100 * _SLIGHT_LEAD:.0f} points of a shortcut"
        above = f"which is {100 * lead.mean:.1f} points above the best shortcut"
        if low <= 0:
            return "unclear", f"{above} but within the variation between runs"
        return "partly", f"{above} but short of a pass"

    def _is_unfinished(self, model: str, test: str) -> bool:
        """More than a few missing replies count too, since the hard questions are lost first."""
        graded = self.graded
        runs = (r for r in (*dict(graded.failures), *graded.unfinished) if r.model == model)
        lost = (cell for run in runs for cell in cells_of(graded.manifest, run))
        tables = self.table(model, test).by(lambda cell: cell[:6])
        own = (tables.get(c[:6], _NOTHING) for c in lost if c.test == test and self._owns(c))
        return any(50 * table.count(Verdict.FAILED) >= len(table) for table in own)


def scorecards(graded: Graded) -> list[Scorecard]:
    found = {(cell.training, graded.families[cell.kb]) for cell in graded.table.blocks()[0]}
    parts = product(("one", "many"), dict.fromkeys(graded.families.values()))
    return [Scorecard(graded, *part) for part in parts if part in found]


def _sets_of(table: ItemTable) -> frozenset[tuple[str, int, str]]:
    return frozenset((*cell.run, cell.condition) for cell in table.blocks()[0])


def _rests_on_training(test: str) -> bool:
    return TESTS[test].needs_examples or TESTS[test].needs_all_examples


def subject_of(test: str, is_untrained: bool) -> str:
    """What a test asks about, or nothing where those words would be false of the models."""
    speaks_of_training = _rests_on_training(test) or "training" in TESTS[test].subject
    return "" if is_untrained and speaks_of_training else TESTS[test].subject


def at_a_glance(cards: Mapping[str, Scorecard], key: str = "") -> Table:
    """`cards` is by title. One with no title is alone, and has its baselines below it."""
    tests = TESTS.in_order({test for card in cards.values() for test in card.scored_tests})
    most, rows = max(1, MOST_AT_A_GLANCE // max(1, len(cards))), list[TableRow]()
    for title, card in cards.items():
        rows += [page.Subheading(title)] if title else []
        for model in card.models[:most]:
            findings = (card.finding(model, test) for test in tests)
            rows.append([name_of(model), *(f.score.entry(f.tone) if f else GAP for f in findings)])
        if not title and card.baselines not in ([], card.models):
            rows.append(page.Subheading("Baselines", "All but the oracle are shortcuts."))
            for name in card.baselines:
                rows.append([name_of(name), *(card.score(name, test).entry() for test in tests)])
    caption = "Percent right on valid hypotheses (and on invalid ones)"
    caption += f", {cards[''].title}" if "" in cards else ""
    count = max((len(card.models) for card in cards.values()), default=0)
    note = f"{KEY} {page.left_out(count, most, 'models')}".strip()
    return Table(f"scorecard{key}", caption, ["model", *tests], rows if tests else [], note=note)


def explained(cards: Mapping[str, Scorecard], key: str = "") -> Table:
    """A row for each test and model, with the verdict and its reason."""
    tests = TESTS.in_order({test for card in cards.values() for test in card.scored_tests})
    is_untrained = all(card.is_untrained for card in cards.values())
    pairs = ["pairs"] if any(map(has_pairs, cards.values())) else []
    rows: list[TableRow] = []
    for test in tests:
        subject, kind = subject_of(test, is_untrained), TESTS[test].property
        own = [
            _explanation(title, card, test, finding, bool(pairs))
            for title, card in cards.items()
            for model in card.models[:MOST_EXPLAINED]
            if (finding := card.finding(model, test))
        ]
        note = f"({kind}) {subject}" if subject and kind != test else subject
        rows += page.under(test, own, note)
    shortcuts = dict.fromkeys(name for card in cards.values() for name in card.shortcuts)
    count = max((len(card.models) for card in cards.values()), default=0)
    return Table(
        f"findings{key}",
        "What each score means" + (f", {cards[''].title}" if "" in cards else ""),
        ["model", "valid", "invalid", *pairs, "best shortcut", "verdict", "meaning"],
        rows,
        words=(0, 4 + len(pairs), 5 + len(pairs)),
        prose=True,
        note="The best shortcut is the one whose lower score is highest on the same questions, and "
        "its invalid score is in brackets. "
        + "".join(f"“{name_of(name)}” {_SHORTCUTS[name]}. " for name in shortcuts)
        + page.left_out(count, MOST_EXPLAINED, "models"),
    )


def has_pairs(card: Scorecard) -> bool:
    return any(card.table(model, test).pairs() for model in card.detailed for test in card.tests)


def _explanation(title: str, card: Scorecard, test: str, finding: Finding, pairs: bool) -> Cells:
    score, rival, shortcut = finding.score, finding.rival, GAP
    if rival is not None:
        shortcut = replace(rival.entry(), text=f"{name_of(rival.model)} {rival.entry().text}")
    meaning = Entry(finding.sentence)
    if agreements := [x for x in card.measures(score.model, test, "agreement") if x[1].valid]:
        same = page.share_entry(scores.mean_measure(agreements))
        share = f"On {same.text}%{same.note and f' ({same.note})'} of valid hypotheses"
        meaning = Entry(meaning.text, f"{share}, right or wrong, it answers as before the change.")
    shares = score.valid, score.invalid, *([mean_of(score.table.pairs())] if pairs else [])
    model, verdict = Entry(name_of(score.model), title), Entry(finding.verdict, tone=finding.tone)
    return [model, *map(page.share_entry, shares), shortcut, verdict, meaning]

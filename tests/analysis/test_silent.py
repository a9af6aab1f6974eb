"""The questions of a silent search, their grading, and the estimate that allows for chance."""

import runpy
from functools import partial

import networkx as nx
import numpy as np
import pytest
from support.studies import ROOT

from sorites.analysis.items import ItemTable
from sorites.analysis.reach import SILENT, Tally, pairs_in, reach_of
from sorites.analysis.silent import judged, spoilt_in
from sorites.data.mirrors import with_mirrors
from sorites.families.family import family_of
from sorites.study.silent import weighed
from sorites.text.reply import Reply
from sorites.text.silent import read_word

SIMULATION = runpy.run_path(str(ROOT / "benchmarks" / "reach_coverage.py"))


def pairs(count, family=None, logic="implication", length=3):
    return family_of(family, {"logic": logic, "length": length}).pairs(range(count), 0, "test")


def score(data, replies):
    (tally,) = pairs_in(ItemTable.of(judged(data, replies)), SILENT).values()
    return tally


class Weigher:
    def __init__(self, logprob):
        self.logprob, self.asked = logprob, []

    def weigh(self, choices):
        self.asked += choices
        return [Reply("", logprobs=tuple(self.logprob(c, e) for e in c.endings)) for c in choices]


@pytest.mark.parametrize("route", SIMULATION["GUESSES"])
def test_a_reach_is_found_above_chance(route):
    curves = [SIMULATION["CURVES"][n] for n in ("a fixed chance of error at each step", "a cliff")]
    runs = [(curve, reach) for curve in curves for reach in (2, 5, 12)]
    found = [(SIMULATION["silently"](partial(c, r), route, 2000 * r), r) for c, r in runs]
    assert sum(SIMULATION["covers"](*each) for each in found) >= 5
    assert sum(SIMULATION["is_near"](*each) for each in found) >= 5


def test_guessing_is_below_1_and_buys_no_long_prompts():
    for seed in range(2000, 2010):
        rounds = SIMULATION["silent_search"](lambda _: 0, "log-probabilities", seed)
        assert reach_of(rounds.posterior.tallies, None, SILENT).status == "below 1"
        assert max(rounds.posterior.tallies) <= 4 and rounds.requests < 500


def test_a_return_from_below_chance_is_no_rise():
    tallies = {1: Tally(98, 2), 2: Tally(10, 90), 4: Tally(52, 48)}
    found = reach_of(tallies, None, SILENT)
    assert (found.status, found.low, found.high) == ("found", 1, 2)


@pytest.mark.parametrize(
    ("reply", "read"),
    [
        ("Yes", True),
        (" **no**.", False),
        ("Answer: YES, since", True),
        ("no proof", False),
        ("Nope", None),
        ("not sure", None),
        ("no-one knows", None),
        ("yes or no", None),
        ("Yes/No", None),
        ("X1 -> X2, so yes", None),
        ("", None),
    ],
)
def test_only_the_first_word_counts(reply, read):
    assert read_word(reply) is read


def test_ties_and_replies_without_an_answer_count_as_chance():
    void, lost = Reply("yes", void=True), Reply("", "failed")
    spent = Reply("", "truncated", "Let me see")
    said = [
        "yes",
        "no",
        "no",
        "yes",
        "yes",
        "yes",
        "no",
        "no",
        void,
        "Hm",
        spent,
        spent,
        lost,
        "no",
    ]
    data, replies = pairs(7), [Reply(s) if isinstance(s, str) else s for s in said]
    assert score(data, replies) == Tally(1 + 0 + 0.5 * 4, 3)
    for may_think, unreadable in ((True, 1), (False, 3)):
        voids = [reply.void for reply in spoilt_in([judged(data, replies)], may_think)]
        assert (voids.count(True), voids.count(False)) == (1, unreadable)


def test_a_mirror_asks_from_the_other_start():
    data = with_mirrors(pairs(20, length=5))
    assert len(data.kbs) == 20
    for number, rows in enumerate(data.kbs):
        graph, asked = nx.DiGraph(rows.tolist()), data.hypotheses[4 * number :][:4].tolist()
        (start, goal), (_, twin), (other, _), _ = asked
        assert asked == [[start, goal], [start, twin], [other, twin], [other, goal]]
        assert [nx.has_path(graph, *each) for each in asked] == [True, False, True, False]
        assert nx.shortest_path_length(graph, other, twin) == 5


@pytest.mark.parametrize(
    ("family", "logic"),
    [(None, "implication"), (None, "horn"), (None, "datalog"), ("machine", "datalog")],
)
def test_every_family_has_mirrors_in_which_a_liking_cancels(family, logic):
    data = with_mirrors(pairs(12, family, logic, length=6))
    assert data.valid.tolist() == [True, False] * 24
    assert data.relabelled().lengths.tolist() == [6, 0] * 24
    if family is None:  # twins have another start, and only a fact may move
        kbs = data.kb_index.reshape(-1, 4)[:, ::2]
        assert max((data.kbs[a] != data.kbs[b]).any(axis=1).sum() for a, b in kbs) <= 1
        for liking in (lambda _, e: -sum(e.encode()), lambda c, e: c.prompt.count(e) / 10):
            assert score(data, weighed(Weigher(liking), data, None)) == (6, 6, 0)


def test_a_faint_signal_shows_through_a_strong_liking():
    def logprob(choice, ending):
        is_copied = f"{choice.lead.removeprefix('It follows that ')}{ending}\n" in choice.prompt
        return 0.01 * is_copied - choice.prompt.rfind(ending)

    data = with_mirrors(pairs(20, length=1))
    assert score(data, weighed(Weigher(logprob), data, None)) == (20, 0, 0)


def test_what_a_model_is_handed_does_not_depend_on_the_labels():
    data, models = with_mirrors(pairs(10)), [Weigher(lambda *_: 0.0) for _ in range(2)]
    weighed(models[0], data, None)
    weighed(models[1], data.take(np.arange(len(data))[::-1]), None)
    assert models[0].asked == models[1].asked

import numpy as np
import pytest
from scipy import stats
from support.report_reading import made_up
from support.trial_logics import TRIAL_LOGICS

import sorites
from sorites.analysis.items import Answered, Cell, ItemTable
from sorites.analysis.scores import (
    INVALID,
    by_length,
    differences,
    estimate,
    length_groups,
    mean_of,
)
from sorites.base.arrays import Ragged
from sorites.data.dataset import Dataset
from sorites.logic.syntax import LOGICS


def test_intervals_are_students():
    values = [0.4, 0.5, 0.45, 0.52]
    expected = stats.t.interval(0.95, 3, np.mean(values), stats.sem(values))
    assert estimate(values).interval == pytest.approx(expected)
    assert estimate([0.4]).interval is None


def test_each_run_weighs_the_same_and_so_does_each_of_its_conditions():
    parts = [
        made_up(Cell(condition="a"), correct=90),
        made_up(Cell(condition="b"), missed=10),
        made_up(Cell(condition="a", seed=1), correct=1, missed=3, failed=50),
    ]
    assert mean_of(ItemTable.join(parts)).mean == (0.5 + 0.25) / 2


def test_hamming_distance_is_over_the_answers_that_were_read():
    parts = [
        made_up(Cell(), hamming=1, redundant=100),
        made_up(Cell(), hamming=4, redundant=50, truncated=50),
        made_up(Cell(), failed=100),
    ]
    assert mean_of(ItemTable.join(parts), "hamming").mean == 2


def test_a_valid_hypothesis_of_length_0_is_not_taken_for_an_invalid_one():
    parts = (
        made_up(Cell(), 0, correct=1, missed=9),
        made_up(Cell(), 0, False, correct=9, spurious=1),
    )
    groups = by_length({"m": ItemTable.join(parts)}, 20, twins=True)
    assert {group: own["m"].accuracy for group, own in groups.items()} == {
        range(1): 0.1,
        INVALID: 0.9,
    }


def test_many_lengths_fall_into_few_groups_and_none_mixes_trained_with_unseen():
    groups = length_groups(range(1001), 20)
    assert len(groups) == 21 and groups[range(1)] == [0]
    assert [length for group in groups for length in group] == list(range(1001))
    assert list(length_groups(range(1, 9), 2, {1, 2})) == [range(1, 3), range(3, 5), range(5, 9)]


def table_of(data, chances, rng):
    """For each seed, each item is right by its chance."""
    nothing = Ragged.of([[]] * len(data))
    verdicts = (np.where(rng.random(len(data)) < chance, 0, 1) for chance in chances)
    answered = (Answered(data, nothing, own, own) for own in verdicts)
    return ItemTable.join(ItemTable.of(each, Cell(seed=n)) for n, each in enumerate(answered))


@pytest.mark.parametrize("seeds", [1, 8])
def test_the_interval_covers_the_truth_where_every_seed_gets_the_same_items(seeds):
    """The two models are equally good, but each KB favours one of them in every seed."""
    data, rng = Dataset.proved(sorites.generate(120, length=3)), np.random.default_rng(0)
    covered = []
    for _ in range(150):
        favours = rng.random(len(data.kbs))[data.kb_index]
        first, second = (table_of(data, [chance] * seeds, rng) for chance in (favours, 1 - favours))
        valid = differences(first, second)[1]
        covered.append(valid.low <= 0 <= valid.high)
    assert 0.9 <= np.mean(covered) < 1


def test_a_difference_stays_within_its_range():
    data, rng = Dataset.proved(sorites.generate(40, length=3)), np.random.default_rng(0)
    pairs = differences(table_of(data, [1], rng), table_of(data, [0], rng))[0]
    assert pairs.difference == pairs.accuracy == pairs.high == 1
    exact = stats.binomtest(pairs.n, pairs.n).proportion_ci().low
    assert pairs.low == pytest.approx(exact, abs=0.02)


class Citing:
    """Wrongly derives one premise's conclusion, chosen by its position or by its names."""

    def __init__(self, by_name):
        self.by_name = by_name

    def predict(self, questions):
        premises = (question.premises.tolist() for question in questions)
        return [[min(rows) if self.by_name else rows[0]] for rows in premises]


def test_a_derivation_agrees_with_itself_under_other_names(quick, monkeypatch):
    monkeypatch.setitem(LOGICS, "unary", TRIAL_LOGICS["unary"])
    facts = "red(bob)\nbig(ann)\ncold(cy)\nred(dee)\nbig(eve)\n"
    kb = sorites.parse(facts + "red(X) -> kind(X)\nkind(X) -> calm(X)", logic="unary")
    models = {"first": Citing(False), "lowest": Citing(True)}
    results = sorites.test(models, kb=kb, tests="rename,reorder")
    least = {}
    for row in (row for row in results.measures if row["measure"] == "agreement"):
        key = row["model"], row["test"]
        least[key] = min(least.get(key, 1), row["value"])
    assert not results.failures
    assert least["first", "rename"] == least["lowest", "reorder"] == 1
    assert least["first", "reorder"] == least["lowest", "rename"] == 0

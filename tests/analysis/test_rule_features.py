"""The audit of Datalog: its counts by hand, and generators that each leak in one way."""

from dataclasses import dataclass

import numpy as np
import pytest

import sorites
from sorites.analysis.audit import candidate_counts, predictability, surface_features
from sorites.data.dataset import Dataset
from sorites.families.family import Family

KB = """\
start(a). r(a,b). r(a,c). r(c,b). -r(d,e). -r(e,d). big(b). big(c). -q(c,c). -q(e,e).
q(X,Y) :- start(X), r(X,Y), big(Y).
q(X,Y) :- q(Y,X), big(b).
"""


def test_the_counts_are_those_of_the_text():
    kb = sorites.parse(KB.replace(". ", ".\n"), logic="datalog")
    data = Dataset.about(kb, np.array([kb.hypothesis_row(h) for h in ("q(a,b)", "-q(c,d)")]))
    found = {name: parts.tolist() for name, parts in surface_features(data).items()}
    assert found["sign"] == [[0], [1]]
    assert found["mentions of entities"] == [[3, 4], [5, 2]]
    # Alone, first, later, negated and in a rule, each for the first argument and the last.
    assert found["degrees of entities"] == [
        [1, 2, 2, 0, 0, 2, 0, 0, 0, 1],
        [1, 0, 2, 1, 2, 1, 2, 2, 0, 0],
    ]
    assert found["connectedness of entities"] == [[1, 1, 1], [0, 1, 0]]
    assert found["facts like the hypothesis"] == [[0] * 8, [1, 0, 1, 0, 0, 0, 0, 0]]
    assert found["facts for its rules"] == [[3, 2, 0, 2], [0] * 4]
    counts = candidate_counts(data)
    assert counts["mentions"].tolist() == [3, 2]
    assert counts["mentions of its conditions"].tolist() == [2 + 4 + 4 + 3 + 4, 0]


@dataclass(frozen=True, kw_only=True)
class Leaky(Family):
    """Two chains that look alike, of which the second is spoilt as `flaw` says."""

    logics = ("datalog",)
    splits_by_shape = False

    flaw: str = "none"

    def most_premises(self, length):
        return 4 * length + 3

    def draw(self, length, rng):
        premises = ["at(a0)", "idle(b0)", "at(Y) :- at(X), r(X,Y), ok(Y)"]
        for side in "ab":
            premises += [f"r({side}{n},{side}{n + 1})" for n in range(length)]
        premises = [*premises, *(f"ok({s}{n + 1})" for s in "ab" for n in range(length))]
        last, before = f"b{length}", f"b{length - 1}"
        old, new = {
            "none": ("", ""),
            "dropped": (f"ok({last})", "ok(other)"),
            "swapped": (f"r({before},{last})", f"r({last},{before})"),
            "negated": (f"ok({last})", f"-ok({last})"),
            "misnamed": (f"ok({last})", f"idle({last})"),
            "apart": ("idle(b0)", "ok(b0)"),
        }[self.flaw]
        return [new if p == old else p for p in premises], f"at(a{length})", f"at({last})"


def audited(family, **settings):
    train, test = (
        Dataset.proved(sorites.generate(200, length=3, family=family, split=split, **settings))
        for split in ("train", "test")
    )
    folds = [(np.arange(len(train)), np.ones(len(test), bool))]
    return predictability(train, test, folds, [])[0]


@pytest.mark.parametrize(
    ("flaw", "feature"),
    [
        ("dropped", "mentions of entities"),
        ("swapped", "degrees of entities"),
        ("negated", "degrees of entities"),
        ("misnamed", "facts for its rules"),
        ("apart", "connectedness of entities"),
    ],
)
def test_each_leak_is_found(flaw, feature):
    assert audited(Leaky, flaw=flaw)[feature] == 1


@pytest.mark.parametrize("family", [Leaky, "machine"])
def test_nothing_is_found_where_nothing_leaks(family):
    assert max(audited(family).values()) < 0.62

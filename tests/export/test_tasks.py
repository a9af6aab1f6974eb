"""Streams and examples in words, as `as_dataset` gives them."""

import pickle
from itertools import islice

import numpy as np
import pytest
from support.post_training import solved

import sorites


def test_a_stream_in_words_keeps_its_curriculum_and_share_in_every_process(imported):
    def dataset(**more):
        dials = {"length": lambda step: step + 1, "invalid": 0.25}
        return sorites.as_dataset(sorites.stream(8, **dials, **more), teach="search")

    rows = list(islice(dataset(), 32))
    assert [row["length"] for row in rows] == np.repeat([1, 2, 3, 4], 8).tolist()
    assert sum(row["valid"] for row in rows) == 24 and len({row["id"] for row in rows}) == 32
    problems = [row["problem"] for row in rows]
    theirs = [f"Answer: {solved(row['prompt'][0]['content'])}" for row in rows]
    for replies in (theirs, [row["completion"] for row in rows]):
        assert sorites.strict_reward(replies, problems) == [1] * 32
    never = sorites.strict_reward(["Answer: no proof"] * 32, problems)
    assert never == [0] * 32
    assert list(islice(pickle.loads(pickle.dumps(dataset(rank=1, world_size=2))), 32)) == rows
    assert list(islice(dataset(start=3), 8)) == rows[24:]


def test_long_proofs_come_with_few_converses_unless_a_share_is_given(imported):
    def converses(**more):
        rows = sorites.as_dataset(sorites.stream(200, length=20, invalid=1, **more)).take(200)
        return sum(row["completion"][0]["content"].count(",") < 15 for row in rows)

    assert 0 < converses() < 20 < 35 < converses(converses=0.25)


def test_bad_arguments_are_refused_before_training(imported):
    horn = sorites.stream(2, length=1, logic="horn")
    for data, more, message in [
        ([], {}, "Pass what sorites.stream"),
        (horn, {"teach": "serch"}, 'Did you mean "search"'),
        (horn, {"form": "all-are"}, "symbols, if-then"),
        (horn, {"layout": "x"}, "trl, verl"),
    ]:
        with pytest.raises(sorites.InputError, match=message):
            sorites.as_dataset(data, **more)

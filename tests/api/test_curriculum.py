"""The lengths of a stream follow a policy whose skill is known."""

import copy
import subprocess
import sys
from itertools import islice

import pytest
from support.studies import ROOT

import sorites


def trained(curriculum, stream, skill, steps):
    """The levels under a policy that is right up to `skill` steps, and never beyond."""
    levels = []
    for batch in islice(stream, steps):
        assert max(batch.lengths) <= curriculum.level
        curriculum.update(batch.lengths, [float(length <= skill) for length in batch.lengths])
        levels.append(curriculum.level)
    return levels


def test_the_level_climbs_to_the_policy_and_comes_back_when_it_forgets():
    curriculum = sorites.Curriculum(recent=4)
    stream = sorites.stream(16, length=curriculum)
    assert set(trained(curriculum, stream, 9, 30)[-10:]) == {9, 10}
    assert set(trained(curriculum, stream, 3, 30)[-10:]) == {3, 4}
    assert set(trained(curriculum, stream, 0, 10)[-5:]) == {1}


def test_only_enough_rewards_at_the_level_itself_move_it():
    curriculum = sorites.Curriculum(5, recent=10)
    assert curriculum(0) == [2, 3, 4, 5]
    curriculum.update([4] * 100 + [5] * 9, [1] * 109)
    assert curriculum.level == 5
    curriculum.update([5] * 10, [1] * 8 + [0] * 2)
    assert curriculum.level == 5
    curriculum.update([5] * 9, [1] * 9)
    assert curriculum.level == 6


def test_the_vocabulary_suits_the_longest_level_from_the_start():
    curriculum = sorites.Curriculum(95, longest=150, recent=1)
    stream = sorites.stream(8, length=curriculum)
    assert trained(curriculum, stream, 1000, 10)[-1] == 150
    assert next(stream).vocabulary == stream.vocabulary


def test_a_copied_stream_still_follows_and_another_process_is_refused(monkeypatch):
    curriculum = sorites.Curriculum(recent=2)
    stream = copy.deepcopy(sorites.stream(8, length=curriculum))
    assert trained(curriculum, stream, 100, 6)[-1] == 8
    monkeypatch.setattr("os.getpid", lambda: -1)
    with pytest.raises(sorites.InputError, match="num_workers=0"):
        next(stream)


@pytest.mark.parametrize("rewards", [[1], [1, -1], [1, None], [1, float("nan")]])
def test_rewards_that_it_cannot_use_are_refused(rewards):
    with pytest.raises(sorites.InputError, match="from 0 to 1 for each"):
        sorites.Curriculum().update([2, 2], rewards)


TWO_RANKS = """
import os, sys, torch.distributed as group, sorites
curriculum = sorites.Curriculum
rank = int(os.fork() == 0)
group.init_process_group("gloo", init_method=f"file://{sys.argv[1]}", rank=rank, world_size=2)
curriculum = curriculum(recent=4)
curriculum.update([2, 2], [1, 1])
curriculum.update([3] * 4 * rank, [1] * 4 * rank)
os.write(1, b"%d " % curriculum.level)
group.destroy_process_group()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it forks, and names the loopback device")
def test_distributed_processes_keep_one_level(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    command = [sys.executable, "-c", TWO_RANKS, tmp_path / "store"]
    assert subprocess.check_output(command, cwd=ROOT, timeout=120).split() == [b"4", b"4"]

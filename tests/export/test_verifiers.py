"""The real verifiers validates our taskset, and evaluates a model on 127.0.0.1 with it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.faulty_server import completion, faulty_server, in_full
from support.post_training import solved

# `make test` gives it an environment of its own.
PROGRAMS = Path(sys.prefix) / "verifiers" / "bin"


@pytest.fixture
def run(tmp_path, missing_component):
    if not (PROGRAMS / "vf-eval").exists():
        missing_component("verifiers is not installed")

    def lines(program, arguments, file):
        done = subprocess.run(
            [PROGRAMS / program, "sorites-proofs", "--no-rich", *arguments.split()],
            cwd=tmp_path,
            env=os.environ | {"HOME": str(tmp_path)},
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stderr[-3000:]
        (found,) = tmp_path.glob(f"outputs/*/{file}")
        return [json.loads(line) for line in found.read_text().splitlines()]

    return lines


def test_validation_accepts_each_right_reply_and_no_empty_one(run):
    arguments = "-n 8 --runtime.type subprocess --taskset.logic horn --taskset.length 2-3"
    rows = run("vf-validate", arguments, "results.jsonl")
    assert [(row["gold"]["valid"], row["noop"]["valid"]) for row in rows] == [(True, True)] * 8


def test_evaluation_rewards_only_finished_proofs_and_refutations(run):
    def behaviour(request):
        (message,) = request.body["messages"]
        right = f"Answer: {solved(message['content'])}"
        replies = [(right, "stop"), (right, "length"), ("Answer: no proof", "stop")]
        return in_full(completion(*replies[request.attempt - 1]))

    with faulty_server() as server:
        server.behave(behaviour)
        arguments = f"-n 8 -r 3 -m mock --no-push --client.base-url {server.url}"
        episodes = run("vf-eval", f"{arguments} --env.taskset.split test", "traces.jsonl")
    assert len(server.requests) == 24 and not any("tools" in r.body for r in server.requests)
    rewards, labels = {}, set()
    for (trace,) in (episode["traces"] for episode in episodes):
        data = trace["task"]["data"]
        rewards.setdefault(data["id"], []).append(trace["rewards"]["strict_reward"]["score"])
        labels.add(data["valid"])
    assert [sorted(each) for each in rewards.values()] == [[0, 0, 1]] * 8
    assert labels == {True, False}

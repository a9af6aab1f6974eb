"""The search for reach, against models whose reach is known."""

import hashlib
import json
import runpy
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import networkx as nx
import pytest
from support.faulty_server import HANG, completion, faulty_server, refusal
from support.studies import ROOT

import sorites
from sorites.analysis.reach import Tally, reach_of
from sorites.text.reading import READER_VERSION

SIMULATION = runpy.run_path(str(ROOT / "benchmarks" / "reach_coverage.py"))


def breaks_at(steps):
    def behaviour(request):
        proof = request.proof
        return completion(f"Answer: {proof if proof.count('->') <= steps else 'no proof'}")

    return behaviour


@contextmanager
def serving(behaviour):
    with faulty_server() as server:
        server.behave(behaviour)
        yield server


def asking(server, **settings):
    return sorites.reach("openai:mock", base_url=server.url, **settings)


class Searcher:
    """Right up to a number of steps, by networkx."""

    def __init__(self, steps):
        self.steps = steps

    def predict(self, questions):
        for question in questions:
            rows, (start, goal) = question.premises.tolist(), question.hypothesis.tolist()
            path = nx.single_source_shortest_path(nx.DiGraph(rows), start, self.steps).get(goal, [])
            yield [rows.index([a, b]) for a, b in nx.utils.pairwise(path)]


@pytest.mark.parametrize("curve", ["a fixed chance of error at each step", "a cliff"])
def test_intervals_cover_the_truth_and_are_narrow(curve):
    runs = [(reach, run) for reach in (3, 25, 300) for run in range(8)]
    found = [SIMULATION["simulated"](SIMULATION["CURVES"][curve], *run) for run in runs]
    covered = [f.low <= reach <= f.high for f, (reach, _) in zip(found, runs, strict=True)]
    assert sum(covered) >= 0.9 * len(runs)
    assert max(map(SIMULATION["factor"], found)) <= 1.3


def test_cut_off_pairs_withhold_the_reach_only_where_they_decide_it():
    short = {length: Tally(20) for length in (4, 8)}
    assert reach_of(short | {9: Tally(0, 0, 20), 16: Tally(0, 0, 20)}).status == "cut off"
    assert reach_of(short | {9: Tally(0, 19, 1), 16: Tally(0, 18, 2)}).status == "found"


def test_models_are_compared_on_shared_items_and_reported_in_the_order_named(quick, cli):
    models = [{"name": Searcher, "steps": 7, "label": "seven"}, "oracle", "invalid"]
    first = sorites.reach(models, longest=60, out="r")
    seven, perfect, never = first.models
    assert (seven["low"], seven["high"], seven["status"]) == (7, 8, "found")
    assert (perfect["status"], perfect["reach"], perfect["high"]) == ("at least", 60, None)
    assert (never["reach"], never["low"], never["status"]) == (None, None, "below 1")
    assert all(model["requests"] < 500 for model in first.models)
    trials = json.loads(Path("r/study.json").read_text())["trials"]
    assert len({trial["conditions"][0]["data"] for trial in trials}) == 1

    status, out, err = cli(
        "reach", "--models", "invalid,oracle", "--longest", 60, "--out", "r", "--json"
    )
    assert status == 0 and json.loads(out)["models"] == [never, perfect], err
    assert "seven" in cli("report", "r")[1]
    assert cli("reach", "--models", "invalid", "--forks", 3, "--out", "r")[0] == 2
    assert cli("reach", "--models", "invalid", "--forks", 3, "--out", "other")[0] == 0
    assert cli("report", "r", "other", "--out", "both.html")[0] == 0
    assert all(text in Path("both.html").read_text() for text in ("seven (r)", "protocols differ"))


def test_a_model_with_fit_is_trained_once_on_short_proofs_that_it_is_never_asked(quick):
    class Learner(Searcher):
        def fit(self, train, context):
            with Path("log").open("a") as log:
                print(sorted(set(train.lengths.tolist())), len(context.vocabulary), file=log)
            self.seen = {rows.tobytes() for rows in train.kbs}

        def predict(self, questions):
            if questions.sizes.max() > 28:
                assert not self.seen & {rows.tobytes() for rows in questions.kbs}
            return list(super().predict(questions))

    for _ in range(2):
        (found,) = sorites.reach([{"name": Learner, "steps": 12}], examples=100, longest=30).models
        assert (found["low"], found["high"], found["trained_up_to"]) == (12, 13, 5)
    assert Path("log").read_text() == "[1, 2, 3, 4, 5] 124\n"


@pytest.mark.parametrize("model", ["mlp(hidden=8)", "gnn", "fixpoint(restarts=2)"])
def test_built_in_learners_are_measured_and_resume_from_their_weights(quick, model):
    settings = {"examples": 40, "epochs": 1, "longest": 4, "train_lengths": "1-2", "out": "r"}
    few = sorites.reach(model, budget=20, **settings)
    (weights,) = Path("r/weights").iterdir()
    written = weights.read_bytes()
    more = sorites.reach(model, budget=40, **settings)
    assert not more.failures and weights.read_bytes() == written
    assert few.models[0]["requests"] == 20 < more.models[0]["requests"]


def test_one_command_finds_a_server_that_breaks_and_survives_being_killed(tmp_path):
    def command(url, out):
        options = ["--models", "openai:mock(concurrency=1)", "--base-url", url, "--json"]
        return [sys.executable, "-m", "sorites", "reach", *options, "--out", tmp_path / out]

    def hanging_once(request):
        return HANG if (request.number, request.attempt) == (70, 1) else breaks_at(25)(request)

    with serving(hanging_once) as server:
        killed = subprocess.Popen(command(server.url, "killed"))
        while len(server.asked) <= 70 and killed.poll() is None:
            time.sleep(0.05)
        killed.send_signal(signal.SIGKILL)
        killed.wait()
        resumed = subprocess.run(command(server.url, "killed"), capture_output=True, check=True)
        # Only the request that was under way, and never answered, came again.
        assert sorted(server.asked.values())[-2:] == [1, 2]
        whole = asking(server, out=tmp_path / "whole")
    (found,) = json.loads(resumed.stdout)["models"]
    assert found == whole.models[0] and 24 <= found["low"] <= 25 < found["high"] <= 27
    assert found["requests"] <= 500
    assert (tmp_path / "whole" / "figures" / "reach.pdf").exists()


def test_a_full_context_gives_at_least_and_cut_off_replies_give_no_reach(quick):
    def limited(request):
        if request.prompt.count("->") > 100:
            return refusal(400, "This model's maximum context length is 4096 tokens.")
        return breaks_at(1000)(request)

    def talkative(request):
        is_long = request.prompt.count("->") > 40
        return completion("Let me see", "length") if is_long else breaks_at(1000)(request)

    with serving(limited) as server:
        bounded = asking(server, out="limited")
    assert bounded.models[0]["status"] == "at least" and 17 <= bounded.reach <= 22
    assert "do not fit in its context" in " ".join(str(bounded).split())
    with serving(talkative) as server:
        cut = asking(server, out="talkative", budget=160)
    assert (cut.models[0]["status"], cut.reach, cut.failures) == ("cut off", None, [])


def test_the_summary_says_why_a_search_stopped_early(quick):
    with serving(breaks_at(1000)) as server:
        summary = " ".join(str(asking(server, token_cap=3000)).split())
    assert "stopped early" in summary and "--token-cap" in summary and "--longest" not in summary


def test_a_model_that_fails_costs_the_others_nothing(quick):
    class Broken:
        def predict(self, questions):
            raise ZeroDivisionError

    results = sorites.reach([Broken, "invalid"])
    assert [model["status"] for model in results.models] == ["not measured", "below 1"]
    assert "ZeroDivisionError" in results.failures[0]


def test_a_mistyped_model_gets_its_error_and_leaves_no_trace(tmp_path, cli):
    def reach(name):
        arguments = ("--base-url", server.url, "--budget", 20, "--out", tmp_path)
        status, out, err = cli("reach", "--models", name, *arguments)
        assert "could not be drawn" not in err
        return status, " ".join(out.split()), (tmp_path / "report.html").read_text()

    with serving(lambda _: refusal(404, "The model does not exist.")) as server:
        status, out, page = reach("openai:mokc")
        assert status == 2 and "does not exist" in out and "does not exist" in page
        server.behave(breaks_at(0))
        status, out, page = reach("openai:mock")
    assert status == 0 and "mokc" not in out + page
    assert not (tmp_path / "failures.log").exists()


def test_the_protocol_keeps_its_bytes(quick):
    """A paper cites it by name. If this fails, leave reach-1 as it was and name a new one."""
    found = []
    for seed in (0, 1):
        with serving(breaks_at(1000)) as server:
            results = asking(server, budget=42, seed=seed, out=f"seed-{seed}")
        found.append({prompt for prompt in server.asked if "Hypothesis" in prompt})
    assert not found[0] & found[1] and len(found[0]) == 42
    digest = hashlib.sha256("".join(sorted(found[0])).encode()).hexdigest()[:16]
    assert (results.protocol, READER_VERSION, digest) == ("reach-1, seed 1", 2, "2d9f2ee119f36317")


def test_a_changed_default_is_part_of_the_protocols_name(quick):
    results = sorites.reach("oracle", logic="horn", forks=3, longest=4, budget=20)
    assert results.protocol == "reach-1 with forks 3, logic horn, seed 0"
    results = sorites.reach("oracle", train_lengths="1-3", longest=4, budget=20)
    assert results.protocol == "reach-1 with train_lengths 1-3, seed 0"
    with pytest.raises(sorites.InputError, match="no setting"):
        sorites.reach("oracle", tests="initial")

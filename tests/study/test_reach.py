"""The search for reach, against models whose reach is known."""

import hashlib
import json
import re
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import cloudpickle
import networkx as nx
import pytest
from support.faulty_server import HANG, completion, faulty_server, refusal
from support.studies import ROOT, InlineBackend

import sorites
from sorites.logic.syntax import NO_NAME
from sorites.models.language.prompted import estimated_tokens
from sorites.text.reading import READER_VERSION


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


class Learner(Searcher):
    def fit(self, train, context):
        with Path("log").open("a") as log:
            print(sorted(set(train.lengths.tolist())), len(context.vocabulary), file=log)
        self.seen = {rows.tobytes() for rows in train.kbs}
        self.names = set(train.kbs.values.flat)
        converses = sum(
            nx.has_path(nx.DiGraph(each.premises.tolist()), *each.hypothesis.tolist()[::-1])
            for each in train
        )
        assert 30 < converses < 70  # of 200 invalid questions

    def predict(self, questions):
        if len(questions) <= 20:  # a round, and no measure of its fit
            assert not self.seen & {rows.tobytes() for rows in questions.kbs}
        assert self.names >= set(questions.kbs.values.flat)
        return list(super().predict(questions))


class EitherWay:
    """A search along the arrows. If it fails, it may try again with every premise reversed."""

    def __init__(self, shortest=1, every=1):
        self.shortest, self.every = shortest, every

    def predict(self, questions):
        names = questions.syntax.names
        for question in questions:
            rows = [[n for n in row if n != NO_NAME] for row in names(question.premises).tolist()]
            *given, goal = (n for n in names(question.hypothesis).tolist() if n != NO_NAME)
            rules = [(p, row[:-1], row[-1]) for p, row in enumerate(rows)]
            back = [(p, [head], n) for p, body, head in rules for n in body]
            facts = [rule for rule in rules if not rule[1]]
            proof, wrong = derive(rules, given, goal), derive(back + facts, given, goal)
            is_fooled = len(wrong) >= self.shortest and goal % self.every == 0
            yield proof or wrong * is_fooled


def derive(rules, given, goal):
    proofs = {name: set() for name in given}
    while goal not in proofs:
        new = {
            head: {p}.union(*(proofs[n] for n in body))
            for p, body, head in rules
            if head not in proofs and all(n in proofs for n in body)
        }
        if not new:
            return []
        proofs |= new
    return sorted(proofs[goal])


@pytest.mark.parametrize("logic", ["implication", "horn"])
def test_a_search_that_also_reads_premises_backwards_gets_no_reach(quick, no_shortcuts, logic):
    settings = {"always": {}, "from 2": {"shortest": 2}, "half": {"every": 2}}
    settings["never"] = {"shortest": 10**6}
    models = [{"name": EitherWay, "label": label, **own} for label, own in settings.items()]
    *fooled, sound = sorites.reach(models, logic=logic, longest=8, out="r").models
    assert [(each["status"], each["reach"]) for each in fooled] == [("accepts converses", None)] * 3
    assert (sound["status"], sound["reach"]) == ("at least", 8)


def test_converses_are_counted_shown_and_resumed_but_are_no_pairs(
    tmp_path, cli, inline, no_shortcuts
):
    options = ("--models", "undirected", "--longest", 4, "--out", tmp_path, "--json")
    first, again = (cli("reach", *options, "--budget", budget)[1] for budget in (200, 400))
    (found,) = json.loads(first)["models"]
    assert [found] == json.loads(again)["models"]
    assert (found["status"], found["reach"]) == ("accepts converses", None)
    shown = json.loads(cli("show", tmp_path, "--test", "converse", "--json", "--limit", 0)[1])
    assert shown and {(item["valid"], item["verdict"]) for item in shown} == {(False, "spurious")}
    measures = sorites.open_results(tmp_path).measures
    pairs = sum(m["n"] for m in measures if m["measure"] == "pairs_right")
    assert found["requests"] == 2 * pairs + len(shown)
    reason = f"a proof for {len(shown)} of {len(shown)} converses"
    assert reason in " ".join(cli("report", tmp_path)[1].split())
    assert reason in (tmp_path / "report.html").read_text()


def test_unreadable_replies_are_no_accepted_converses(quick, no_shortcuts):
    def slipping(request):
        return completion("Hm.") if request.number % 6 == 0 else breaks_at(4)(request)

    with serving(slipping) as server:
        (found,) = asking(server, budget=240).models
    assert found["status"] == "found" and found["low"] <= 4.5 <= found["high"]
    assert found["requests"] == len(server.requests) <= 240


def test_every_reach_stands_beside_that_of_the_best_shortcut(quick, cli, monkeypatch):
    results = sorites.reach("walks,lookahead,oracle", longest=60, out="r")
    walks, lookahead, oracle = results.models
    best = {key: lookahead[key] for key in ("model", "status", "reach", "low", "high")}
    assert walks["status"] == lookahead["status"] == "found" and results.reach == walks["reach"]
    assert all(each["shortcut"] == best for each in results.models)
    assert [each["beyond_shortcut"] for each in results.models] == [False, False, True]
    assert " ".join(str(results).split()).count("not shown to get further than the shortcut") == 2
    (poor,) = sorites.reach("oracle", longest=60, budget=20, out="poor").models
    assert poor["shortcut"] == oracle["shortcut"] and not poor["beyond_shortcut"]

    monkeypatch.delattr("sorites.models.baselines.Walks.predict")  # a report only reads
    assert cli("report", "r", "poor", "--out", "both.html")[0] == 0
    assert Path("both.html").read_text().count(f"lookahead: {int(best['reach'])}") >= 4
    next(Path("poor/shortcuts").iterdir()).write_text("{")
    status, out, _ = cli("report", "poor")
    assert status == 0 and "lookahead" not in out


def test_a_folder_of_the_first_protocol_keeps_its_numbers(tmp_path, cli):
    folder = shutil.copytree(ROOT / "tests" / "stored" / "format-2" / "reach", tmp_path / "old")
    status, out, _ = cli("report", folder)
    assert (
        status == 0
        and "reach-1" in out
        and "openai:mock 3.5 3 to 4 - - 30" in " ".join(out.split())
    )


def test_models_are_compared_on_shared_items_and_reported_in_the_order_named(
    quick, no_shortcuts, cli
):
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


def test_a_model_with_fit_is_trained_once_on_short_proofs_that_it_is_never_asked(
    quick, no_shortcuts
):
    for _ in range(2):
        (found,) = sorites.reach(f"{__file__}:Learner(steps=12)", examples=400, longest=30).models
        assert (found["low"], found["high"], found["trained_up_to"]) == (12, 13, 5)
    assert Path("log").read_text() == "[1, 2, 3, 4, 5] 360\n"


@pytest.mark.parametrize("model", ["mlp(hidden=8)", "gnn", "fixpoint(restarts=2)"])
def test_built_in_learners_are_measured_and_resume_from_their_weights(quick, no_shortcuts, model):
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


def test_a_full_context_gives_at_least_and_cut_off_replies_give_no_reach(quick, no_shortcuts):
    def limited(request):
        if request.prompt.count("->") > 250:
            return refusal(400, "This model's maximum context length is 4096 tokens.")
        return breaks_at(1000)(request)

    def talkative(request):
        is_long = request.prompt.count("->") > 90
        return completion("Let me see", "length") if is_long else breaks_at(1000)(request)

    with serving(limited) as server:
        bounded = asking(server, out="limited")
    assert bounded.models[0]["status"] == "at least" and 17 <= bounded.reach <= 22
    assert "do not fit in its context" in " ".join(str(bounded).split())
    with serving(talkative) as server:
        cut = asking(server, out="talkative", budget=160)
    assert (cut.models[0]["status"], cut.reach, cut.failures) == ("cut off", None, [])


def test_the_summary_says_why_a_search_stopped_early(quick, no_shortcuts):
    with serving(breaks_at(1000)) as server:
        summary = " ".join(str(asking(server, token_cap=3000)).split())
    assert "stopped early" in summary and "--token-cap" in summary and "--longest" not in summary


def test_a_model_that_fails_costs_the_others_nothing(quick, no_shortcuts):
    class Broken:
        def predict(self, questions):
            raise ZeroDivisionError

    results = sorites.reach([Broken, "invalid"])
    assert [model["status"] for model in results.models] == ["not measured", "below 1"]
    assert "ZeroDivisionError" in results.failures[0]


def test_a_mistyped_model_gets_its_error_and_leaves_no_trace(tmp_path, cli, inline, no_shortcuts):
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


def test_the_protocol_keeps_its_bytes(quick, no_shortcuts):
    """A paper cites it by name. If this fails, leave reach-2 as it was and name a new one."""
    found = []
    for seed in (0, 1):
        with serving(breaks_at(1000)) as server:
            results = asking(server, budget=42, seed=seed, out=f"seed-{seed}")
        found.append({prompt for prompt in server.asked if "Hypothesis" in prompt})
    assert not found[0] & found[1] and len(found[0]) == 42
    digest = hashlib.sha256("".join(sorted(found[0])).encode()).hexdigest()[:16]
    assert (results.protocol, READER_VERSION, digest) == (
        "reach-2 with budget 42, max_tokens 1024, seed 1",
        4,
        "fb0700a6041cd1a2",
    )


def test_a_changed_default_is_part_of_the_protocols_name(quick, no_shortcuts):
    results = sorites.reach("oracle", logic="horn", forks=3, longest=4, budget=20)
    assert results.protocol == "reach-2 with forks 3, logic horn, budget 20, longest 4, seed 0"
    results = sorites.reach("lookup", train_lengths="1-3", longest=4, budget=20, examples=20)
    assert (
        results.protocol
        == "reach-2 with examples 20, train_lengths 1-3, budget 20, longest 4, seed 0"
    )
    with pytest.raises(sorites.InputError, match="no setting"):
        sorites.reach("oracle", tests="initial")


def test_a_long_name_costs_the_summary_no_column(quick):
    label = "a-publisher/a-model-with-a-long-name-8B-Instruct(max_tokens=8192)"
    results = sorites.reach({label: Searcher(3)}, budget=100, longest=3)
    header, row = str(results).splitlines()[2:4]
    assert header.endswith("requests") and row.endswith(str(results.models[0]["requests"]))
    assert f"[1] is {label}" in str(results) and "pairs right at the longest" in str(results)


class Lucky(Searcher):
    """Its reach is decided by its training's seed."""

    def __init__(self, steps):
        self.by_seed = steps

    def fit(self, train, context):
        self.steps = self.by_seed[context.seed]


def lucky(*steps, label="lucky"):
    return {"name": Lucky, "steps": steps, "label": label}


def test_each_seed_is_the_search_that_it_would_be_alone(no_shortcuts, tmp_path, inline):
    settings = {"longest": 16, "budget": 160, "examples": 20}
    results = sorites.reach([lucky(9, 2, 4, 8)], seed=1, seeds=3, out=tmp_path / "r", **settings)
    (found,) = results.models
    assert [(each["seed"], each["low"]) for each in found["seeds"]] == [(1, 2), (2, 4), (3, 8)]
    assert found["low"] < 2 < 4 < found["reach"] < 5 < 9 < found["high"]
    assert found["requests"] == sum(each["requests"] for each in found["seeds"])
    alone = sorites.reach([lucky(9, 2, 4, 8)], seed=2, out=tmp_path / "alone", **settings)
    assert alone.models[0]["seeds"] == found["seeds"][1:2]
    assert results.protocol.endswith("seeds 1-3") and re.search(r"seed 3 +8.5", str(results))
    with pytest.raises(sorites.InputError, match="leaves out its finished run"):
        sorites.reach([lucky(9, 2, 4, 8)], seed=1, seeds=2, out=tmp_path / "r", **settings)


def test_further_seeds_and_models_resume_and_the_protocol_says_whose_they_are(quick, no_shortcuts):
    def reach(*models, out="r", **settings):
        return sorites.reach(list(models), longest=8, examples=20, out=out, **settings)

    first = reach(lucky(2, 4), "oracle", budget=120)
    more = reach(lucky(2, 4), budget=100, seeds=2)
    fresh = reach(lucky(2, 4), budget=100, seed=1, out="fresh")
    assert more.models[0]["seeds"] == first.models[0]["seeds"] + fresh.models[0]["seeds"]
    assert "budget 120 for lucky, seed 0, budget 100 for lucky, seed 1" in more.protocol
    assert more.protocol.endswith("seeds 0 for oracle, seeds 0-1 for lucky")


def test_a_seed_that_did_not_learn_withholds_the_mean(no_shortcuts, tmp_path, inline):
    results = sorites.reach([lucky(3, 0)], seeds=2, longest=8, examples=20, out=tmp_path)
    assert (results.models[0]["status"], results.reach) == ("seeds differ", None)
    assert "With seed 1: It gets under half" in " ".join(str(results).split())
    page, table = (tmp_path / "report.html").read_text(), tmp_path / "tables" / "reach-table.tex"
    assert "would flatter" in page and "seeds differ" in table.read_text()
    assert "missed" in (tmp_path / "tables" / "errors.tex").read_text()


def test_no_table_advises_on_options(no_shortcuts, tmp_path, inline):
    sorites.reach("oracle", longest=2, budget=60, out=tmp_path)
    assert "--longest" in (tmp_path / "report.html").read_text()
    assert not any("--longest" in table.read_text() for table in tmp_path.glob("tables/*"))


def test_two_models_are_compared_on_the_pairs_that_both_were_asked(quick, no_shortcuts):
    """The second is trained, so its pairs have other names."""
    models = [{"name": Searcher, "steps": 4, "label": "four"}, lucky(3)]
    results = sorites.reach(models, longest=16, budget=200, examples=20)
    asked = {"four": Counter(), "lucky": Counter()}
    for measure in results.measures:
        if measure["measure"] == "pairs_right":
            asked[measure["model"]][measure["length"]] += measure["n"]
    shared = asked["four"] & asked["lucky"]
    (found,) = results.comparisons
    assert (found["model"], found["other"], found["n"]) == ("four", "lucky", shared.total())
    assert (found["only_model"], found["only_other"]) == (shared[4], 0)
    assert found["low"] < found["difference"] == pytest.approx(found["only_model"] / found["n"])
    assert f"Of the {found['n']} pairs that both were asked" in str(results)


def test_a_dry_run_foretells_the_requests_and_tokens(quick, no_shortcuts, cli):
    with serving(breaks_at(1000)) as server:
        options = "--models", "openai:m(max_tokens=100)", "--base-url", server.url
        options += "--longest", 8, "--prompt-price", 1000, "--completion-price", 0
        out = cli("reach", *options, "--dry-run")[1].replace(",", "")
        assert not server.requests and not Path("results").exists()
        assert cli("reach", *options)[0] == 0
        prompts = [request.prompt for request in server.requests if "Hypothesis" in request.prompt]
    forecast = re.search(
        r"no mistake: (\d+) requests about (\d+) .* most (\d+) .*\n.* ([\d.]+) to", out
    )
    requests, tokens, replies, cost = map(float, forecast.groups())
    assert (requests, replies) == (len(prompts), 100 * len(prompts)) and "its reach is 3" in out
    assert tokens == pytest.approx(sum(estimated_tokens(Mock(turns=[p])) for p in prompts), 0.1)
    assert cost == pytest.approx(tokens / 1000, abs=0.01)
    assert ": 0 requests" in cli("reach", *options, "--dry-run")[1]


def test_progress_moves_with_each_reply_and_a_job_holds_no_test_label(
    quick, no_shortcuts, monkeypatch
):
    jobs, shown, submit = [], [], InlineBackend.submit

    def watching(backend, given):
        jobs.append((given[0], cloudpickle.dumps(replace(given[0], train=None, validation=None))))
        return submit(backend, given)

    def noting(request):
        shown.append(jobs[-1][0].progress_file.read_text().splitlines()[1])
        return breaks_at(1000)(request)

    monkeypatch.setattr(InlineBackend, "submit", watching)
    with serving(noting) as server:
        for budget in (20, 30):
            sorites.reach("openai:m(concurrency=1)", base_url=server.url, budget=budget)
    assert len({stage for stage in shown if " of 20 " in stage}) > 10  # it has four rounds
    _, (resumed, pickled) = jobs
    assert resumed.search.answers and b"Dataset" not in pickled


def test_another_family_is_searched_and_named(quick, no_shortcuts):
    family = f"{ROOT / 'tests/families/ladder.py'}:Ladder(width=3)"
    results = sorites.reach({"four": Searcher(4)}, family=family, longest=8, budget=200)
    assert (results.low, results.high) == (4, 5) and "family Ladder(width=3)" in results.protocol


def test_folders_of_a_family_that_has_changed_are_not_paired(quick, no_shortcuts, cli):
    for out in ("a", "b"):
        sorites.reach("oracle", longest=2, budget=20, out=out)

    def is_paired():
        assert cli("report", "a", "b", "--out", "both.html")[0] == 0
        page = Path("both.html").read_text()
        assert ("Paired comparison" in page) != ("protocols differ" in page)
        return "Paired comparison" in page

    assert is_paired()
    stored = json.loads(Path("b/study.json").read_text())
    stored["kbs"][0]["key"] += " of other questions"
    Path("b/study.json").write_text(json.dumps(stored))
    assert not is_paired()

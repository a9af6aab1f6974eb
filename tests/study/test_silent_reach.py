"""Silent searches from end to end, against servers whose reach is known."""

import json
import random
import re
from contextlib import contextmanager
from pathlib import Path

import networkx as nx
import pytest
from support.faulty_server import completion, counted, faulty_server, refusal, weighing

import sorites


def steps_in(text):
    """Of the last implication in the text, from those before it; None if it does not follow."""
    *premises, (start, goal) = re.findall(r"(X\d+) -> (X\d+)", text)
    return nx.single_source_shortest_path_length(nx.DiGraph(premises), start).get(goal)


def saying(policy, **counting):
    def behaviour(request):
        is_yes = policy(request.body["messages"][-1]["content"], request)
        return counted(request, completion("Yes." if is_yes else "No."), **counting)

    return behaviour


def up_to(steps):
    return lambda text, *_: "->" in text and (steps_in(text) or steps + 1) <= steps


@contextmanager
def serving(behaviour=None, logprob=None):
    with faulty_server() as server:
        server.behave(behaviour)
        server.endpoints = weighing(logprob) if logprob else {}
        yield server


def asking(server, model="openai:mock", **settings):
    return sorites.reach(model, base_url=server.url, silent=True, **settings)


def test_one_word_gives_a_reach_and_resumes(quick, cli):
    with serving(saying(up_to(2))) as server:
        options = "--models", "openai:mock", "--base-url", server.url, "--silent", "--longest", 6
        assert "if its reach is 3" in cli("reach", *options, "--dry-run")[1]
        assert not server.requests
        asking(server, budget=60, longest=6, out="r")
        status, out, err = cli("reach", *options, "--out", "r", "--json")
        assert max(server.asked.values()) == 1
    assert status == 0, err
    (found,) = json.loads(out)["models"]
    assert (found["protocol"], found["low"], found["high"]) == ("silent-word-1", 2, 3)
    assert found["void"] == found["unchecked"] == 0 and 60 < found["requests"] <= len(
        server.requests
    )
    assert found["shortcut"]["status"] == "at least" and not found["beyond_shortcut"]
    first = json.loads(Path("r/transcripts.jsonl").read_text().splitlines()[0])
    assert first["prompt"] in [request.body["messages"] for request in server.requests]


def test_log_probabilities_give_a_reach_and_are_never_pooled_with_words(quick, no_shortcuts):
    def logprob(text):  # it likes a late name far more than a right one
        return up_to(1)(text) - 1 - 5 * text.index(text.split()[-1])

    with serving(saying(up_to(1)), lambda text: logprob(text) if "->" in text else -3) as server:
        results = asking(server, "openai:mock,openai:mock(logprobs=false)", budget=120, out="r")
        server.endpoints = {}
        (failure,) = asking(server, budget=140, out="r").failures
    weighed, worded = results.models
    assert (weighed["protocol"], worded["protocol"]) == ("silent-logprobs-1", "silent-word-1")
    assert all((m["low"] <= 1, 2 <= m["high"] < 2.6) == (True, True) for m in results.models)
    assert weighed["requests"] == 120 and not results.comparisons
    assert "Copying can answer length 1" in " ".join(str(results).split())
    assert "gives none now" in failure


LAZY = {
    "yes": lambda text, _: True,
    "a name": lambda text, _: int(re.findall(r"X(\d+)", text)[-1]) % 2,
    "a position": lambda text, _: 2 * text.index(re.findall(r"X\d+", text)[-1]) < len(text),
    "a coin": lambda text, _: random.Random(text).random() < 0.5,
}


@pytest.mark.parametrize("policy", LAZY)
def test_a_lazy_policy_is_below_1(quick, no_shortcuts, policy):
    with serving(saying(LAZY[policy])) as server:
        results = asking(server)
    (found,) = results.models
    assert (found["status"], found["reach"]) == ("below 1", None)
    assert re.search("openai:mock +below 1", str(results))


def said(results):
    return " ".join(str(results).split())


def thinks_aloud(request):
    return completion("Yes", reasoning="Hmm. " * 99)


@pytest.mark.parametrize(
    ("behaviour", "thinking", "status", "advice"),
    [
        (saying(up_to(9), hidden=200), None, "hidden thinking", "or give it --thinking"),
        (thinks_aloud, "0", "hidden thinking", "off at the server. "),
        (thinks_aloud, "8", "hidden thinking", "beyond its budget of 8 tokens"),
        (lambda _: completion("First,\nwe", "length"), None, "unreadable", "was “First, we”"),
    ],
)
def test_a_model_that_is_not_silent_gets_no_score(
    quick, no_shortcuts, behaviour, thinking, status, advice
):
    with serving(behaviour) as server:
        results = asking(server, "openai:mock,oracle,invalid", thinking=thinking, longest=2)
    found = results.models[0]
    assert (found["status"], found["reach"]) == (status, None)
    assert found["unreadable" if status == "unreadable" else "void"] == found["requests"] == 16
    assert all(text in said(results) for text in ("Of 16 replies", advice, "new --out"))
    (compared,) = results.comparisons
    assert (compared["model"], compared["other"]) == ("oracle", "invalid")
    assert compared["low"] < compared["difference"] == pytest.approx(0.5)
    scored = {row["model"] for row in results.measures if row["measure"] == "pair_score"}
    assert scored == {"oracle", "invalid"}


def test_a_reach_without_token_counts_is_marked(tmp_path, inline, no_shortcuts):
    def uncounted(request):
        return completion("Yes" if up_to(2)(request.body["messages"][-1]["content"]) else "No")

    with serving(uncounted) as server:
        results = asking(server, budget=120, longest=4, out=tmp_path)
    (found,) = results.models
    assert found["reach"] and found["unchecked"] == found["requests"]
    assert "budget 120 requests" in results.protocol and "could not check" in said(results)
    files = (tmp_path / name for name in ("report.html", "tables/reach-table.tex"))
    assert all("(unchecked)" in text for text in (said(results), *map(Path.read_text, files)))


def test_the_ninth_model_is_drawn_and_priced(tmp_path, inline, no_shortcuts):
    models = [f"openai:m{number}(prompt_price=1000,completion_price=0)" for number in range(9)]
    with serving(saying(up_to(1))) as server:
        results = asking(server, models, budget=20, longest=1, out=tmp_path)
    *costs, total = map(float, re.findall(r"cost ([\d.]+)", said(results)))
    assert len(costs) == 9 and total == pytest.approx(sum(costs), abs=0.05)
    assert (tmp_path / "figures/reach-2.pdf").exists()


@pytest.mark.parametrize("silent", [True, False])
def test_an_outage_is_told_by_its_cause(quick, no_shortcuts, silent):
    model = "openai:mock(retries=0,concurrency=1)"
    with serving(lambda request: refusal(503)) as server:
        for seed in range(3):  # which question is asked first depends on it
            settings = {"base_url": server.url, "silent": silent, "seed": seed, "out": f"r{seed}"}
            (failure,) = sorites.reach(model, **settings).failures
            assert "503" in failure


def test_reach_is_drawn_against_the_thinking_budget(tmp_path, inline, no_shortcuts, cli):
    def thinker(text, request):
        return up_to(1 if request.max_tokens < 50 else 3)(text)

    with serving(saying(thinker)) as server:
        models = "openai:mock,oracle"
        settings = {"base_url": server.url, "budget": 140, "longest": 6, "out": tmp_path / "r"}
        results = sorites.reach(models, thinking="64,0", **settings)
    none, some, oracle = results.models
    assert [(m["thinking"], int(m["reach"])) for m in (none, some)] == [(0, 1), (64, 3)]
    assert (some["model"], some["protocol"]) == ("openai:mock(thinking=64)", "thinking-word-1")
    assert oracle["status"] == "at least" and len(results.comparisons) == 2
    assert (tmp_path / "r/figures/thinking.pdf").exists()


def test_a_model_that_ignores_direction_gets_no_number(quick, no_shortcuts):
    (found,) = sorites.reach("undirected", silent=True, budget=200).models
    assert (found["status"], found["reach"]) == ("accepts converses", None)


class Classifier:
    def predict(self, questions):
        for question in questions:
            graph, (start, goal) = nx.DiGraph(question.premises.tolist()), question.hypothesis
            yield goal in nx.single_source_shortest_path_length(graph, start, 4)


def test_a_study_file_measures_a_classifier_over_seeds(quick, no_shortcuts, cli):
    Path("s.toml").write_text(f"models = '{__file__}:Classifier'\nsilent = true\nseeds = 2\n")
    (found,) = sorites.run("s.toml", out="silent").models
    assert (found["status"], len(found["seeds"])) == ("found", 2) and 4 < found["reach"] < 5
    sorites.reach("oracle", longest=2, budget=20, out="loud")
    assert cli("reach", "--models", "oracle", "--silent", "--longest", 2, "--out", "loud")[0] == 2
    assert cli("report", "silent", "loud", "--out", "both.html")[0] == 0
    page = Path("both.html").read_text()
    assert all(text in page for text in ("protocols differ", "silent-word-1", "reach-2"))


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ("oracle", {"thinking": "0,64"}, "needs a language model"),
        ("openai:m", {"silent": True, "shots": 2}, "Leave out --shots"),
        ("openai:m(silent=true)", {}, "Use reach --silent"),
        ("openai:m(thinking=8)", {"thinking": "0,64"}, "--thinking sets"),
    ],
)
def test_settings_that_would_mislead_are_refused(quick, model, settings, message):
    with serving() as server, pytest.raises(sorites.InputError, match=message):
        sorites.reach(model, base_url=server.url if ":" in model else None, **settings)

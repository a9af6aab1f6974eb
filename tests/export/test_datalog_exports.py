"""Every export of both Datalog families, answered by clingo from the files alone."""

import csv
import gzip
import json

import clingo
import pytest
from support.exports import lines

import sorites
from sorites.api.export import score_answers
from sorites.export.files import EXPORTS, write_export
from sorites.export.harness import process_results
from sorites.study.folder import Folder
from sorites.text.prompts import Style


@pytest.fixture(
    scope="module", params=[("twins", None), ("machine", "english")], ids=lambda p: p[0]
)
def study(request, tmp_path_factory):
    pytest.importorskip("pyarrow")
    family, form = request.param
    small = {"length": "2-3", "examples": 20, "per_length": 2, "tests": ["initial"], "jobs": 1}
    out = tmp_path_factory.mktemp("datalog") / "study"
    folder = Folder(sorites.test([], logic="datalog", family=family, out=out, **small).folder)
    for name in EXPORTS:
        write_export(name, folder, Style(form, teach="steps"))
    return folder.path


def spelled(formula):
    head, *body = (
        f"{'-' * sign}{name}({','.join(t if isinstance(t, str) else f'V{-t}' for t in terms)})"
        for sign, name, *terms in formula
    )
    return f"{head} :- {', '.join(body)}." if body else f"{head}."


def scored(study, answers):
    file = study.parent / "answers.jsonl"
    file.write_text("".join(json.dumps(answer) + "\n" for answer in answers))
    score_answers(study, [file], "mine")
    rows = csv.DictReader((study / "results.csv").read_text().splitlines())
    return {(row["valid"], row["correct"] == row["n"]) for row in rows if row["model"] == "mine"}


def test_the_formulas_in_files_mean_the_same_to_clingo_and_are_taken_back_as_answers(study):
    kbs = {kb["kb"]: kb["premises"] for kb in lines(*study.glob("questions/*/kbs.jsonl"))}
    programs = {name: "\n".join(map(spelled, premises)) for name, premises in kbs.items()}
    for line in lines(*study.glob("questions/*/train.jsonl")):
        control = clingo.Control(["--warn=none"])
        control.add(programs[line["kb"]])
        control.ground()
        model = {f"{atom.symbol}." for atom in control.symbolic_atoms}
        assert model.issuperset(map(spelled, line["proof"]))
        assert (spelled(line["hypothesis"]) in model) == (
            line["proof"][-1:] == [line["hypothesis"]]
        )
    answers = []
    for line in lines(*study.glob("questions/*/questions.jsonl")):
        proof = sorites.parse(programs[line["kb"]], logic="datalog").prove(
            spelled(line["hypothesis"])
        )
        steps = (
            [[[int(a.is_negated), a.predicate, *a.arguments]] for a in proof.derived]
            if proof
            else []
        )
        answers.append({"id": line["id"], "answer": steps})
    assert scored(study, answers) == {("true", True), ("false", True)}
    invented = [each | {"answer": [[[0, "zork"]], *each["answer"]]} for each in answers]
    assert scored(study, invented) == {("true", False), ("false", False)}
    for step in (3, "p(a)", [[0, 1, 2]], [[2, "p"]], [[0]], [[0, *"abcdef"]]):
        with pytest.raises(sorites.InputError, match=r"line 1: .* is no derived atom"):
            scored(study, [answers[0] | {"answer": [step]}])


def test_the_replies_in_files_earn_their_rewards_and_scores(study):
    (file,) = study.glob("datasets/*/train.jsonl.gz")
    rows = list(map(json.loads, gzip.decompress(file.read_bytes()).splitlines()))
    chats = [chat["messages"] for chat in lines(*study.glob("chat/*/train.jsonl"))]
    problems = [row["problem"] for row in rows]
    assert set(sorites.strict_reward(chats, problems)) == {1}
    assert set(sorites.strict_reward(["Answer: no proof"] * len(rows), problems)) == {0}
    docs = lines(*study.glob("lm-eval/*.jsonl"))
    assert {process_results(doc, [doc["answer"]])["acc"] for doc in docs} == {1}
    assert not any("Reached" in doc["prompt"] + doc["answer"] for doc in docs)
    replies = [{"id": doc["id"], "reply": doc["answer"]} for doc in docs]
    assert scored(study, replies) == {("true", True), ("false", True)}

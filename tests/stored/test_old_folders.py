"""A folder of an earlier release shows what was asked, and is never given other questions."""

import json
import shutil
from pathlib import Path

import pytest
from support.faulty_server import faulty_server
from support.studies import ROOT, read_csv

STORED = Path(__file__).parent / "format-2"
ANIMALS = ("--kb", ROOT / "examples" / "animals.kb", "--tests", "initial")
TWINS = (
    "--length",
    "1-2",
    "--forks",
    1,
    "--examples",
    120,
    "--per-length",
    4,
    "--tests",
    "initial",
)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


@pytest.mark.parametrize("version", [1, 2])
def test_transcripts_keep_the_prompts_that_were_sent(cli, tmp_path, version):
    file = shutil.copytree(STORED / "prompted", tmp_path / "study") / "study.json"
    manifest = json.loads(file.read_text()) | {"format": version}
    for model in manifest["models"] if version == 1 else ():
        del model["asking"]
    file.write_text(json.dumps(manifest))
    status, out, _ = cli("show", file.parent, "--json", "--limit", 0)
    lines = (STORED / "prompted" / "transcripts.jsonl").read_text().splitlines()
    assert status == 0 and json.loads(out) == [json.loads(line) | {"pair": None} for line in lines]


def test_shots_with_the_steps_of_an_earlier_release_are_not_written_again(cli, tmp_path):
    file = shutil.copytree(STORED / "prompted", tmp_path / "study") / "study.json"
    manifest = json.loads(file.read_text())
    for model in filter(lambda model: model["asking"], manifest["models"]):
        model["asking"]["style"]["teach"] = "steps"
    file.write_text(json.dumps(manifest))
    status, out, _ = cli("show", file.parent, "--json", "--limit", 0)
    replied = [row for row in json.loads(out) if row["reply"]]
    assert status == 0 and replied and all(r["premises"] and not r["prompt"] for r in replied)


@pytest.mark.parametrize(
    ("name", "reason", "command"),
    [
        ("prompted", "its prompts", ("test", *ANIMALS, "--shots", 2, "--models", "openai:m")),
        ("export", "its exported prompts", ("export", *ANIMALS)),
        ("twins", "its questions", ("test", "--models", "local", *TWINS)),
        ("reach", "another study", ("reach", "--models", "walk", "--budget", 20, "--longest", 2)),
    ],
)
def test_other_questions_go_to_another_folder(quick, cli, name, reason, command):
    folder = shutil.copytree(STORED / name, Path("results", command[0]))
    before = contents(folder)
    with faulty_server() as server:
        command += ("--base-url", server.url) * (name == "prompted")
        status, _, err = cli(*command, "--out", folder)
        assert status == 2 and reason in err and "--out" in err and not server.requests
        if name != "export":  # which has no default folder
            assert cli(*command)[0] == 0 and Path(f"{folder}-2", "study.json").exists()
    assert contents(folder) == before


def test_the_same_questions_are_resumed_and_old_prompts_are_remembered(quick, cli):
    folder = shutil.copytree(STORED / "export", Path("study"))
    assert cli("test", "--models", "fixpoint(restarts=1)", *ANIMALS, "--out", folder)[0] == 0
    then, now = (
        [row | {"reader": "of any version"} for row in read_csv(study / "results.csv")]
        for study in (STORED / "export", folder)
    )
    assert all(any(old.items() <= row.items() for row in now) for old in then)
    status, _, err = cli("export", *ANIMALS, "--out", folder)
    assert status == 2 and "exported prompts" in err


def test_answers_to_an_old_export_are_still_scored(quick, cli):
    folder = shutil.copytree(STORED / "export", Path("study"))
    (asked,) = folder.glob("questions/*/questions.jsonl")
    ids = [json.loads(line)["id"] for line in asked.read_text().splitlines()]
    Path("late.jsonl").write_text("".join(json.dumps({"id": i, "answer": []}) + "\n" for i in ids))
    assert cli("score", folder, "late.jsonl")[0] == 0
    assert {"late", "a"} <= {row["model"] for row in read_csv(folder / "results.csv")}

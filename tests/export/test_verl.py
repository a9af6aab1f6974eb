"""verl's files are read as verl reads them."""

import json
import runpy

from support.post_training import solved

import sorites


def verl_scores(datasets, file, reward_file):
    """By data source, as verl gets them: the function from a file, and its arguments by name."""
    score, found = runpy.run_path(str(reward_file))["compute_score"], {}
    for row in datasets.load_dataset("parquet", data_files=str(file))["train"]:
        right = f"Answer: {solved(row['prompt'][0]['content'])}"
        for reply in (right, row["extra_info"]["answer"], "Answer: no proof", f"{right} or not"):
            found.setdefault(row["data_source"], []).append(
                score(
                    data_source=row["data_source"],
                    solution_str=reply,
                    ground_truth=row["reward_model"]["ground_truth"],
                    extra_info=row["extra_info"],
                )
            )
    return {source: set(zip(*[iter(s)] * 4, strict=True)) for source, s in found.items()}


VERL_SCORES = {"sorites/valid": {(1, 1, 0, 0)}, "sorites/invalid": {(1, 1, 0, 0)}}


def test_a_stream_gives_rows_for_verl(imported, tmp_path):
    rows = sorites.as_dataset(sorites.stream(4, length=2), layout="verl")
    rows.take(10).to_parquet(tmp_path / "train.parquet")
    assert [row["extra_info"]["index"] for row in rows.take(10)] == list(range(10))
    file = sorites.export.verl.__file__
    assert verl_scores(imported("datasets"), tmp_path / "train.parquet", file) == VERL_SCORES


def test_export_takes_the_dials_and_a_study_file(imported, cli, tmp_path):
    file, out = tmp_path / "study.toml", tmp_path / "out"
    file.write_text('shape = "twin"\nlength = "1-2"\nteach = "search"\ntests = ["initial"]\n')
    more = ["--forks", "1", "--constants", "500", "--examples", "40", "--per-length", "4"]
    status, _, err = cli("export", file, *more, "--to", "chat,verl", "--out", out, "--jobs", "1")
    assert status == 0, err
    (train,) = out.glob("chat/*/train.jsonl")
    replies = [
        json.loads(line)["messages"][1]["content"] for line in train.read_text().splitlines()
    ]
    assert all(reply.startswith("Start at ") for reply in replies) and "Dead end" in str(replies)
    assert any("Answer: no proof. Reached: " in reply for reply in replies)
    (test,), (train,) = out.glob("verl/*/test.parquet"), out.glob("verl/*/train.parquet")
    datasets, reward = imported("datasets"), out / "verl" / "reward.py"
    assert verl_scores(datasets, train, reward) == VERL_SCORES
    assert verl_scores(datasets, test, reward) == VERL_SCORES | {"sorites/invalid": {(1, 1, 1, 0)}}
    for row in datasets.Dataset.from_parquet(str(test)):
        problem = json.loads(row["reward_model"]["ground_truth"])
        used = {name for premise in problem["premises"] for name in premise}
        assert used == set(range(len(problem["names"]))) and len(used) < 50

"""The real reasoning-gym takes our dataset."""

import importlib
import importlib.util
import json

import pytest
from support.post_training import solved

import sorites


@pytest.mark.filterwarnings("ignore")
def test_reasoning_gym_loads_and_scores_the_dataset(imported):
    gym = imported("reasoning_gym")
    importlib.import_module("sorites.export.reasoning_gym")
    data = gym.create_dataset("sorites", size=40, seed=1, max_length=4, invalid=0.25)
    entries, score = json.loads(json.dumps(list(data))), gym.get_score_answer_fn("sorites")
    assert [entry["metadata"]["length"] for entry in entries] == [1, 2, 3, 4] * 10
    assert 22 < sum(entry["metadata"]["valid"] for entry in entries) < 38
    assert data[7]["question"] == entries[7]["question"]
    for entry in entries:
        right = solved(entry["question"])
        given = gym.utils.extract_answer(f"<think>Hm.</think><answer>\n{right}\n</answer>")
        assert score(given, entry) == score(entry["answer"], entry) == 1
        for wrong in (
            None,
            "",
            "no proof",
            f"{right} or not",
            f"1\nAnswer: {right}",
            entry["question"],
        ):
            assert score(wrong, entry) == 0

    curriculum = gym.factory.create_curriculum("sorites")
    curriculum.set_global_level(3)
    config = curriculum.generate_configuration({"logic": "horn", "seed": 0})
    assert (config.min_length, config.max_length, config.forks) == (1, 5, 30)
    spec = gym.composite.DatasetSpec("sorites", 1, {"logic": "horn"})
    mixed = gym.create_dataset("composite", size=3, seed=0, datasets=[spec])
    assert [mixed.score_answer(entry["answer"], entry) for entry in mixed] == [1, 1, 1]
    with pytest.raises(sorites.InputError, match="max_length must be from 3"):
        gym.create_dataset("sorites", min_length=3, max_length=2)

"""The real TRL calls our reward, and exported problems keep their grades."""

import json
import re
import runpy
import sys

import pytest
from support.post_training import solved
from support.studies import ROOT
from support.tiny_models import CHAT, END_TOKEN, save_tiny

import sorites
from sorites.export.grader import problem_text


# The warnings are those of the libraries about one another.
@pytest.mark.filterwarnings("ignore")
def test_the_example_trains_with_trl_and_ends_in_a_reach(imported, tmp_path, monkeypatch, capsys):
    imported("trl")
    calls, reward = [], sorites.strict_reward

    def strict_reward(**columns):
        """A random model earns nothing, so its replies become right ones.

        Half of the first step's are cut off.
        """
        right = [f"Answer: {solved(prompt[0]['content'])}" for prompt in columns["prompts"]]
        columns["completions"] = right
        columns["completion_ids"] = [[5, 5, 5, END_TOKEN], [5, 5, 5, END_TOKEN if calls else 5]] * 2
        calls.append(columns)
        return reward(**columns)

    monkeypatch.setattr("sorites.api.curriculum.strict_reward", strict_reward)
    model = save_tiny(tmp_path / "tiny", chat=CHAT, num_hidden_layers=1, initializer_range=0.02)
    small = ["--steps=8", "--batch=4", "--max-tokens=4", "--budget=20", "--recent=4"]
    monkeypatch.setattr(sys, "argv", ["", model, *small, f"--out={tmp_path}/tuned"])
    names = runpy.run_path(str(ROOT / "examples" / "post_training.py"))

    imitation, reinforcement = names["imitation"], names["reinforcement"]
    assert imitation.state.global_step == reinforcement.state.global_step == 8
    batch = next(iter(imitation.get_train_dataloader()))
    taught = imitation.processing_class.decode([t for t in batch["labels"][0] if t >= 0])
    assert re.fullmatch(r"(?s)Start at .*\nAnswer: [^\n]*</s>.*", taught) and "1. " not in taught
    # Each step asks one question four times. Once length 3 was mastered, length 4 was asked too.
    assert [len(set(call["id"])) for call in calls] == [1] * 8
    assert names["curriculum"].level == 5
    log = {key: value for line in reinforcement.state.log_history for key, value in line.items()}
    assert log["rewards/reward/mean"] == 7.5 / 8
    before, after = (next(t.model.parameters()) for t in (imitation, reinforcement))
    assert not before.equal(after)
    assert "reach" in capsys.readouterr().out.lower()


def test_a_compact_problem_grades_as_a_whole_one_of_format_1():
    data = sorites.generate(6, length=2, logic="horn", constants=300)
    for index, example in enumerate(data):
        asked = example.hypothesis.tolist()
        whole = {"format": 1, "logic": "horn", "names": data.vocabulary, "asked": asked}
        whole |= {"premises": example.premises.tolist(), "hypothesis": asked}
        problems = [problem_text(data, index), json.dumps(whole)]
        assert 5 * len(problems[0]) < len(problems[1])
        cited = ", ".join(str(position + 1) for position in example.proof) or "no proof"
        unused = min(set(data.vocabulary) - set(json.loads(problems[0])["names"]))
        for reward in (sorites.strict_reward, sorites.proof_reward):
            assert reward([f"Answer: {cited}"] * 2, problems) == [1, 1]
            assert reward([f"Answer: {cited}, {unused} -> X1"] * 2, problems) == [0, 0]
        assert sorites.strict_reward([f"Answer: {cited}, {unused}"] * 2, problems) == [0, 0]
        if len(example.proof):  # after "no proof", the usual reader skips a word it does not know
            assert sorites.proof_reward([f"Answer: {cited}, {unused}"] * 2, problems) == [0, 0]


@pytest.mark.parametrize("premises", [[[0, 2]], [[0, -1]], [[0]], [[0, 1, 0]]])
def test_a_problem_with_a_row_that_is_no_formula_is_refused(premises):
    problem = {"format": 2, "logic": "implication", "names": ["a", "b"], "premises": premises}
    text = json.dumps(problem | {"hypothesis": [0, 1], "asked": [0, 1]})
    with pytest.raises(sorites.InputError, match="is not a problem"):
        sorites.strict_reward(["Answer: 1"], [text])


def test_the_reward_takes_text_and_messages(docs):
    answer, problem = docs[0]["answer"], docs[0]["problem"]
    completions = [
        answer,
        [{"role": "assistant", "content": [{"type": "text", "text": answer}]}],
        [{"role": "assistant", "content": None, "reasoning_content": answer}],
        [{"role": "assistant", "content": "Hm."}, {"role": "tool", "content": answer}],
        None,
    ]
    assert sorites.proof_reward(completions, [problem] * 5) == [1, 1, 0, 0, 0]
    for problems in (None, [], ["{}"], [problem.replace('"format":2', '"format":4')]):
        with pytest.raises(sorites.InputError):
            sorites.proof_reward([answer], problems)

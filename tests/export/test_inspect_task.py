"""The real Inspect finds our task, and scores replies as a study does."""

import json
import os
import subprocess
import sys

import pytest
from support.exports import lines
from support.faulty_server import completion, faulty_server, in_full

import sorites
from sorites.export.files import read_samples
from sorites.text.prompts import Prompt

INSPECT = """
from inspect_ai import eval
from inspect_ai.model import ModelOutput, ModelUsage, get_model

def run(reply, stop_reason="stop", **more):
    def answer(messages, *_):
        text = reply("\\n".join(message.text for message in messages))
        output = ModelOutput.from_content("mockllm", text, stop_reason=stop_reason)
        output.usage = ModelUsage()
        return output

    model = get_model("mockllm/model", custom_outputs=answer)
    arguments = {"folder": given["folder"]}
    (log,) = eval(
        "sorites/proofs", model, task_args=arguments, display="none", ctl_server=False, **more
    )
    assert log.status == "success", log.error
    return log

whole = run(given["replies"].get)
cut = run(lambda _: "no proof", "max_tokens", limit=3)
stopped = run(lambda _: "Answer: no proof\\nBut then", "unknown", limit=1)
unasked = [run(lambda _: "Error.", why, limit=2) for why in ("model_length", "content_filter")]
(local,) = eval(
    "sorites/proofs", "hf/" + given["tiny"], task_args={"folder": given["folder"]},
    display="none", ctl_server=False, limit=1, max_tokens=2,
)
assert local.status == "success", local.error
print(json.dumps({
    "scores": {name: m.value for s in whole.results.scores for name, m in s.metrics.items()},
    "ids": [sample.id for sample in whole.samples],
    "version": whole.eval.metadata["sorites"],
    "cut": [[s.scores["verdict"].value, s.scores["verdict"].answer] for s in cut.samples],
    "stopped": stopped.samples[0].scores["verdict"].answer,
    "unasked": [[s.scores["verdict"].answer for s in log.samples] for log in unasked],
    "unscored": [log.results.scores[0].unscored_samples for log in unasked],
    "local": [[s.output.completion, s.scores["verdict"].answer] for s in local.samples],
    "messages": [message.text for message in local.samples[0].input],
}))
"""


def test_inspect_finds_the_task_and_gives_our_scores(
    folder, replies, our_scores, run_with, tmp_path
):
    from support.tiny_models import CHAT, reference_replies, save_tiny

    tiny = save_tiny(tmp_path / "tiny", chat=CHAT)
    by_prompt = {
        "\n".join(message["content"] for message in line["messages"]): replies[line["id"]]
        for line in lines(*folder.path.glob("chat/*/questions.jsonl"))
    }
    found = run_with("inspect_ai", INSPECT, folder=str(folder.path), replies=by_prompt, tiny=tiny)
    assert {group: found["scores"][group] for group in our_scores} == pytest.approx(our_scores)
    assert {"length_3", "invalid", "accuracy", "stderr"} <= found["scores"].keys()
    assert sorted(found["ids"]) == sorted(replies)
    assert found["version"] == sorites.__version__
    assert found["cut"] == [["I", "truncated"]] * 3 and found["stopped"] == "truncated"
    assert (found["unasked"], found["unscored"]) == ([["failed"] * 2] * 2, [2, 2])
    greedy = reference_replies(tiny, [Prompt(tuple(found["messages"]))], 2)
    assert [(text.lstrip(), verdict) for text, verdict in found["local"]] == list(greedy)


def test_inspect_is_told_of_a_wrong_folder_or_task(folder, tmp_path):
    with pytest.raises(sorites.InputError, match="--to inspect"):
        read_samples(tmp_path, None)
    with pytest.raises(sorites.InputError, match="Choose from: task-"):
        read_samples(folder.path, "longer")


def test_inspect_eval_needs_no_arguments_and_scores_pairs(tmp_path):
    def behaviour(request):
        return in_full(completion(f"Answer: {request.proof if request.steps <= 8 else 'no proof'}"))

    with faulty_server() as server:
        server.behave(behaviour)
        model = ["--model", "openai-api/local/mock", "--model-base-url", server.url]
        rest = "--limit 21 --display none --log-format json --log-dir logs --ctl-server false"
        rest += " --max-retries 0"
        homes = dict.fromkeys(["XDG_DATA_HOME", "XDG_CACHE_HOME"], str(tmp_path))
        done = subprocess.run(
            [sys.executable, "-m", "inspect_ai", "eval", "sorites/proofs", *model, *rest.split()],
            cwd=tmp_path,
            env=os.environ | homes | {"LOCAL_API_KEY": "none"},
            capture_output=True,
            text=True,
            timeout=300,
        )
    assert done.returncode == 0, done.stderr[-3000:]
    (log,) = (json.loads(file.read_text()) for file in tmp_path.glob("logs/*proofs*.json"))
    found = {n: m["value"] for s in log["results"]["scores"] for n, m in s["metrics"].items()}
    assert log["eval"]["dataset"]["samples"] == 200 and len(server.requests) == 21
    assert (found["pair_accuracy"], found["accuracy"]) == pytest.approx((6 / 10, 17 / 21))
    assert [found[f"length_{length}"] for length in (2, 4, 8, 16, 32)] == [1, 1, 1, 0, 0]


def test_the_task_takes_arguments_as_the_command_line_of_inspect_gives_them(run_with):
    script = """
from sorites.export.inspect_task import proofs
task = proofs(length=["2", "4-5"], pairs=1, logic="horn", form="english")
print(json.dumps([[s.metadata["length"], "holds" in s.input[0].text] for s in task.dataset]))
"""
    assert run_with("inspect_ai", script) == [[length, True] for length in (2, 2, 4, 4, 5, 5)]

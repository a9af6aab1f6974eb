"""Reach against llama.cpp's real server, whose four slots share a context that is soon full."""

import json
import shutil

import pytest
from openai.resources.chat.completions import Completions
from support.chain_questions import fitted
from support.faulty_server import Request
from support.real_servers import running, save_gguf
from support.tiny_models import save_tiny

import sorites
from sorites.models.language.local import LocalModel
from sorites.models.language.prompted import PromptTooLongError
from sorites.models.language.server import ServedModel
from sorites.text.silent import Choice, choice

CONTEXT = 2048
TEMPLATE = (
    "{% for m in messages %}{{ m.role }}:{{ m.content }}</s>{% endfor %}"
    "{% if add_generation_prompt %}assistant:{% endif %}"
)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return save_tiny(tmp_path_factory.mktemp("tiny"), chat=TEMPLATE, initializer_range=0.2)


@pytest.fixture(scope="module")
def server(tiny, missing_component, tmp_path_factory):
    """Its base URL and its log."""
    if (program := shutil.which("llama-server")) is None:
        missing_component("llama-server is not on the PATH")
    folder = tmp_path_factory.mktemp("llama")
    command = [program, "--model", save_gguf(tiny, folder / "tiny.gguf"), "--offline"]
    command += ["--threads", 1, "--parallel", 4, "--kv-unified", "--ctx-size", CONTEXT]
    command += ["--cache-type-k", "f32", "--cache-type-v", "f32", "--flash-attn", "off"]
    with running(command, folder / "server.log") as url:
        yield url, folder / "server.log"


@pytest.fixture
def reach(server, quick, cli, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    return lambda model, *more: cli("reach", "--models", model, "--base-url", server[0], *more)


def test_a_perfect_solver_reaches_as_far_in_shared_slots_as_alone(server, reach, cli, monkeypatch):
    create = Completions.create

    def create_right_answer(self, *, messages, extra_body, **more):
        """The weights are random, so a grammar leaves the model only the right answer."""
        answer = f"Answer: {Request({'messages': messages}, {}, 1, 0).proof}"
        extra_body = extra_body | {"grammar": f"root ::= {json.dumps(answer)}"}
        return create(self, messages=messages, extra_body=extra_body, **more)

    monkeypatch.setattr(Completions, "create", create_right_answer)
    found = []
    for slots in (4, 1):
        more = ("--budget", 40, "--json", "--out", f"slots-{slots}")
        status, out, err = reach(f"openai:tiny(concurrency={slots})", *more)
        assert status == 0, err
        (model,) = json.loads(out)["models"]
        found.append({name: model[name] for name in ("status", "reach", "requests", "failed")})
        shown = json.loads(cli("show", f"slots-{slots}", "--limit", 0, "--json")[1])
        assert {question["verdict"] for question in shown} == {"correct"}
    # A step takes about 170 tokens, so four prompts of 3 steps already fill the context.
    assert found[0] == found[1] and found[0]["reach"] >= 7
    assert (found[0]["status"], found[0]["failed"]) == ("at least", 0)
    log = server[1].read_text()
    assert "Context size has been exceeded" in log and "exceeds the available context" in log


def test_a_reply_that_fills_the_context_is_not_held_against_the_model(reach):
    endless = f'openai:tiny(max_tokens={2 * CONTEXT},extra={{"ignore_eos": true}})'
    status, out, err = reach(endless, "--budget", 20)
    said = " ".join((out + err).split())
    assert status == 2 and "The prompt fits" in said and "Lower max_tokens" in said, said


@pytest.mark.parametrize("chat", [True, False])
def test_the_server_gives_the_logprobs_that_the_same_model_has_here(tiny, server, chat):
    twins = sorites.generate(6, length=1)
    choices = [choice(twins, [n, n + 1], None) for n in range(0, 6, 2)]
    served = fitted(ServedModel("tiny", base_url=server[0], silent=True, chat=chat))
    assert served.gives_logprobs()
    here = fitted(LocalModel(tiny, silent=True, chat=chat)).weigh(choices)
    for theirs, ours in zip(served.weigh(choices), here, strict=True):
        assert theirs.logprobs == pytest.approx(ours.logprobs, abs=1e-3)
        assert max(ours.logprobs) < -10  # far from the likeliest tokens
    with pytest.raises(PromptTooLongError):
        served.weigh([Choice("x" * CONTEXT, "So", (" a", " b"))])

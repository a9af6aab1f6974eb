"""Silent questions to servers: log-probabilities where there are any, and thinking in secret."""

import pytest
from support.chain_questions import chain_examples, fitted
from support.faulty_server import Response, completion, faulty_server, refusal, weighing

from sorites.base.errors import InputError
from sorites.models.language.server import ServedModel
from sorites.text.silent import Choice

CHOICES = [Choice("X1 -> X2", "So X1 ->", (" X2", " X37"))]
QUESTION = chain_examples(1)


def by_last_digit(text):
    return -float(text[-1])


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setattr("sorites.models.language.server._FIRST_WAIT", 0)
    with faulty_server() as running:
        yield running


def silent(server, **settings):
    return fitted(ServedModel("m", base_url=server.url, silent=True, **settings))


def said(text, finish="stop", tokens=None, total=None, thought=None, **message):
    usage = {"prompt_tokens": 100, "completion_tokens": tokens, "total_tokens": total}
    usage["completion_tokens_details"] = {"reasoning_tokens": thought}
    return completion(text, finish, usage, **message)


def llama(logprob, likeliest, is_likeliest=False):
    """The endpoints of llama.cpp, with these log-probabilities whatever the text."""

    def complete(body):
        token = body["logit_bias"][0][0]
        top = [{"id": token if is_likeliest else 0, "logprob": likeliest}]
        written = [{"id": token, "logprob": logprob, "top_logprobs": top}]
        read = len(body["prompt"])
        return Response({"completion_probabilities": written, "tokens_evaluated": read})

    return {
        "/apply-template": lambda body: Response({"prompt": body["messages"][-1]["content"]}),
        "/tokenize": lambda body: Response({"tokens": list(body.get("content", "").encode())}),
        "/completion": complete,
    }


@pytest.mark.parametrize("chat", [True, False])
def test_a_server_that_repeats_the_prompt_weighs_every_token_of_an_ending(server, chat):
    server.endpoints = weighing(by_last_digit)
    model = silent(server, chat=chat)
    assert model.gives_logprobs()
    (reply,) = model.weigh(CHOICES)
    assert (reply.logprobs, reply.void, reply.model) == ((-4, -10), False, "mock-1")
    assert not server.requests


def test_a_server_without_sound_logprobs_is_asked_for_a_word(server):
    vllm = weighing(by_last_digit)
    no_echo = {"/v1/completions": lambda body: vllm["/v1/completions"](body | {"echo": False})}
    page = {"/tokenize": lambda body: Response(b"<html>Welcome</html>")}
    for server.endpoints in ({}, vllm | no_echo, page, llama(0, 0, True), llama(-1, -2)):
        assert not silent(server).gives_logprobs()
    with pytest.raises(InputError, match="gives no log-probabilities"):
        silent(server, logprobs=True).gives_logprobs()
    server.endpoints = llama(-2, -1)
    assert silent(server).gives_logprobs()


def test_an_outage_does_not_choose_the_protocol(server):
    server.endpoints = {"/tokenize": lambda body: refusal(503)}
    with pytest.raises(InputError, match="answered 503"):
        silent(server).gives_logprobs()


@pytest.mark.parametrize("missing", [None, float("nan"), "-1", 3.0])
def test_an_ending_without_a_logprob_is_a_failure_and_no_answer(server, missing):
    server.endpoints = weighing(lambda text: missing if text.endswith("X37") else -1.0)
    (reply,) = silent(server).weigh(CHOICES)
    assert (reply.status, reply.logprobs) == ("failed", None)


@pytest.mark.parametrize(
    ("response", "budget", "void"),
    [
        (said("Yes", tokens=2, total=102, thought=0), None, False),
        (said("Yes"), None, False),
        (said("<think>\n\n</think>\n\nYes", tokens=6, thought=3), None, False),
        (said("Yes, because X1 leads to X2 and", "length", tokens=16), None, False),
        (said("Yes", tokens=2, reasoning_content="Easy."), None, True),
        (said("Yes", tokens=2, reasoning="Easy."), None, True),
        (said("<think>Easy.</think>Yes"), None, True),
        (said("Easy.</think>Yes"), None, True),
        (said("Yes", tokens=2, thought=1), None, True),
        (said("Yes", tokens=14), None, True),
        (said("Yes", tokens=1, total=140), None, True),
        (said("Yes, " + "and so on " * 6, "length", tokens=16, total=150), None, True),
        (said("", "length"), None, True),
        (said("Yes", tokens=68, thought=66), 64, False),
        (said("Yes", tokens=1, total=300), 64, True),
        (said("Yes", reasoning="and " * 90), 64, True),
        (said("", "length", tokens=96, reasoning="Let me see"), 64, True),
    ],
)
def test_thinking_beyond_the_budget_voids_a_reply(server, response, budget, void):
    server.behave(lambda request: response)
    (reply,) = silent(server, thinking=budget).predict(QUESTION)
    assert reply.status != "failed" and reply.void == void


def test_the_tokens_of_a_failed_try_are_not_taken_for_thinking(server):
    tries = [said("", "abort", tokens=15), said("No", tokens=2)]
    server.behave(lambda request: tries[request.attempt - 1])
    (reply,) = silent(server).predict(QUESTION)
    assert (reply.completion_tokens, reply.void) == (17, False)


@pytest.mark.parametrize("budget", [None, 64])
def test_thinking_is_bounded_by_the_fields_that_a_server_takes(server, budget):
    def strict(request):
        known = request.body.keys() & {"chat_template_kwargs", "thinking_budget_tokens"}
        return refusal(400, f"Unrecognized argument: {min(known)}") if known else said("Yes")

    server.behave(strict)
    (reply,) = silent(server, thinking=budget).predict(QUESTION)
    first, last = server.requests[0].body, server.requests[-1].body
    assert reply.text == "Yes" and first["chat_template_kwargs"]["enable_thinking"] == bool(budget)
    bounds = last.get("reasoning_effort"), last.get("thinking_token_budget"), last["max_tokens"]
    assert bounds == ((None, 64, 96) if budget else ("none", None, 16))

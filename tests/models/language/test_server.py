"""The served model against a server that goes wrong in every way that real ones do."""

import json
import socket
import threading
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest
from support.chain_questions import chain_examples, fitted
from support.faulty_server import (
    CACHE_FULL,
    DRIP,
    HANG,
    HANG_UP,
    NO_ANSWERS,
    Response,
    completion,
    count_words,
    counted,
    faulty_server,
    mixed,
    ollama,
    refusal,
    right,
    solver,
    with_context,
)

from sorites.base.errors import InputError
from sorites.models.language.prompted import PromptTooLongError, TokenCapError
from sorites.models.language.server import _FIRST_WAIT as FIRST_WAIT
from sorites.models.language.server import ServedModel
from sorites.models.spec import specify
from sorites.text.prompts import Style, answer_text, prompt
from sorites.text.reply import Reply

KEY = "sk-test-0123456789abcdef"
OUT_OF_TOKENS = "Could not finish the message because max_tokens or model output limit was reached."
NEUTRAL = {"repeat_penalty": 1, "repetition_penalty": 1, "presence_penalty": 0}
NEUTRAL |= {"frequency_penalty": 0, "temperature": 0}
FAULTS = {
    "empty 200": completion(""),
    "blank 200": completion("\n"),
    "refusal": completion("", refusal="I cannot."),
    "stream that ends early": replace(completion("X1 -> X2"), instead_of_the_end=b""),
    "stream that ends in half an event": replace(
        completion("X1 -> X2"), instead_of_the_end=b"data: {"
    ),
    "stream with no finish reason": replace(
        completion("X1 -> X2"), instead_of_the_end=b"data: [DONE]\n\n"
    ),
    "error in a stream": NO_ANSWERS["error in a stream"](completion("X1 -> X2")),
    "429": refusal(429),
    "500": refusal(500),
    "502 in HTML": Response(b"<html>Bad gateway</html>", 502),
    "time-out": HANG,
    "endless blanks": DRIP,
    "hang-up": HANG_UP,
    "broken body": Response(b'{"choices": [', headers={"Content-Length": "999"}),
    "no JSON": Response(b"<html>Welcome</html>"),
    "no choice": Response({"choices": []}),
    "error in a 200": Response({"error": {"code": 503, "message": "No provider."}}),
    "null content": completion(None),
    "aborted": completion("X1 ->", "abort"),
    "unknown finish reason": completion("X1 -> X2", "insufficient_system_resource"),
    "null finish reason": completion("X1 -> X2", None),
}


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setattr("sorites.models.language.server._FIRST_WAIT", 0.001)
    with faulty_server() as running:
        yield running


def served(server, cache=None, shots=None, **settings):
    return fitted(ServedModel("tiny", base_url=server.url, **settings), shots, cache=cache)


def right_replies(examples):
    taught = (answer_text(examples, index, Style()) for index in range(len(examples)))
    return [Reply(text.removeprefix("Answer: ")) for text in taught]


def test_replies_come_in_the_order_of_the_questions_with_our_own_sampling(server):
    questions, steps = chain_examples(20), []
    model = ServedModel("tiny", base_url=server.url, max_tokens=77)
    fitted(model, chain_examples(2), progress=lambda *step: steps.append(step))
    assert model.predict(questions) == right_replies(questions)
    assert steps == [(done, 20) for done in range(1, 21)]
    request = server.requests[0]
    assert len(request.body.pop("messages")) == 5
    assert request.body == NEUTRAL | {
        "model": "tiny",
        "max_tokens": 77,
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    assert f"Bearer {KEY}" in request.headers.values()


def test_requests_go_side_by_side_up_to_the_bound(server):
    three_at_once, under_way, most = threading.Barrier(3, timeout=20), set(), []

    def behaviour(request):
        under_way.add(request.prompt)
        three_at_once.wait()
        time.sleep(0.05)
        most.append(len(under_way))
        under_way.remove(request.prompt)
        return right(request)

    server.behave(behaviour)
    questions = chain_examples(12)
    assert served(server, concurrency=3, retries=0).predict(questions) == right_replies(questions)
    assert max(most) == 3


@pytest.mark.parametrize("fault", FAULTS)
def test_a_passing_fault_is_retried_and_a_lasting_one_fails(server, monkeypatch, fault):
    monkeypatch.setattr("sorites.models.language.responses._TIMEOUTS_OF_KEEP_ALIVES", 1)
    questions, timeout = chain_examples(2), 0.4 if FAULTS[fault] in (HANG, DRIP) else 60
    server.behave(lambda request: FAULTS[fault] if request.attempt == 1 else right(request))
    assert served(server, timeout=timeout).predict(questions) == right_replies(questions)

    server.behave(lambda request: FAULTS[fault])
    replies = served(server, timeout=timeout, retries=1).predict(questions)
    assert [reply.status for reply in replies] == ["failed", "failed"]
    assert list(server.asked.values()) == [2, 2]


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        (completion("X1 -> X2, X", "length"), Reply("X1 -> X2, X", "truncated")),
        (completion(None, "length", reasoning_content="X1 -> X2"), Reply("", "truncated")),
        (completion(None, reasoning="X1 -> X2"), Reply("", "truncated")),
        (completion("", reasoning="X1 -> X2"), Reply("", "truncated")),
        (completion("<think>Answer: X1 -> X2"), Reply("", "truncated")),
        (completion("X1 -> X2?</think>\n\nno proof"), Reply("no proof")),
        (completion("no proof", "eos"), Reply("no proof")),
        (completion("X1 -> X2", "MAX_TOKENS"), Reply("X1 -> X2", "truncated")),
        (refusal(400, OUT_OF_TOKENS), Reply("", "truncated")),
        (completion("no proof", reasoning_content="X1 -> X2"), Reply("no proof")),
        (completion("X1 -> X2, X1 -> X2", "repetition"), Reply("X1 -> X2, X1 -> X2", "truncated")),
        (completion("a\u2028b"), Reply("a\u2028b")),
        (Response(json.dumps(completion("whole").body, indent=1).encode()), Reply("whole")),
        (
            Response(
                b": wait\r\n\r\n"
                b'data:{"choices": [{"delta": {"content": "a"}, "finish_reason": "stop"}]}'
            ),
            Reply("a"),
        ),
        (
            completion([{"type": "thinking", "text": "a"}, {"type": "text", "text": "b"}]),
            Reply("b"),
        ),
        (completion("half \ud83d"), Reply("half ?")),
    ],
)
def test_what_the_model_itself_said_is_stored_and_not_asked_again(
    server, tmp_path, response, expected
):
    server.behave(lambda request: response)
    for _ in range(2):
        assert served(server, tmp_path).predict(chain_examples(1)) == [expected]
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("response", "probes"),
    [
        (refusal(400, "No.", "content_filter"), 4),
        (refusal(403, "This model requires moderation, and your input was flagged."), 4),
        (refusal(403, "A guardrail stopped this."), 8),
        (refusal(400, "Words that no list foresees."), 8),
    ],
)
def test_a_refused_question_fails_alone_on_every_run(server, tmp_path, response, probes):
    refused = tuple(f"X1 -> X{last}" for last in range(2, 6))

    def behaviour(request):
        is_refused = request.body["messages"][-1]["content"].endswith(refused)
        return response if is_refused else completion("no proof")

    for asked in (6, 4):
        server.behave(behaviour)
        replies = served(server, tmp_path, concurrency=1).predict(chain_examples(6))
        assert [reply.status for reply in replies] == 4 * ["failed"] + 2 * ["complete"]
        assert len(server.requests) == asked + probes


@pytest.fixture
def waits(monkeypatch):
    """The real waits between retries, recorded and skipped."""
    found = []

    class Impatient(threading.Event):
        def wait(self, seconds):
            found.append(seconds)

    fake = SimpleNamespace(Event=Impatient, Lock=threading.Lock, Thread=threading.Thread)
    monkeypatch.setattr("sorites.models.language.server.threading", fake)
    monkeypatch.setattr("sorites.models.language.server._FIRST_WAIT", FIRST_WAIT)
    return found


@pytest.mark.parametrize("retry_after", [None, "1"])
def test_the_usual_retries_outlast_a_limit_of_a_minute(server, waits, retry_after):
    limited = refusal(429, retry_after=retry_after)
    server.behave(lambda request: limited if sum(waits) < 60 else right(request))
    assert served(server).predict(chain_examples(1)) == [Reply("X1 -> X2")]


def gemini_limit(period):
    quota = {"violations": [{"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel-FreeTier"}]}
    delay = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "41s"}
    message = "You exceeded your current quota, please check your plan and billing details."
    return Response([{"error": {"code": 429, "message": message, "details": [quota, delay]}}], 429)


def test_geminis_delay_is_honoured_and_its_daily_quota_is_final(server, waits):
    server.behave(lambda request: right(request) if waits else gemini_limit("Minute"))
    assert served(server).predict(chain_examples(1)) == [Reply("X1 -> X2")]
    assert waits == [41]
    server.behave(lambda request: gemini_limit("Day"))
    with pytest.raises(InputError, match=r"429: You exceeded .* quota is spent"):
        served(server).predict(chain_examples(1))


def test_retry_after_is_honoured_unless_it_is_for_hours(server):
    times = []

    def behaviour(request):
        times.append(time.monotonic())
        return refusal(429, retry_after="0.3" if request.attempt == 1 else "7200")

    server.behave(behaviour)
    assert served(server).predict(chain_examples(1))[0].status == "failed"
    assert len(times) == 2
    assert times[1] - times[0] >= 0.3


@pytest.mark.parametrize(
    ("response", "advice"),
    [
        (refusal(401, f"Incorrect key: {KEY[:12]}***"), "Set OPENAI_API_KEY"),
        (refusal(403, f"{KEY} may not."), "may use this model"),
        (refusal(429, "You exceeded your quota.", "insufficient_quota"), "quota is spent"),
        (refusal(402), "quota is spent"),
        (refusal(404, "No such model."), "model's name"),
        (Response({"detail": "Pinned to another model."}, 422), "Pinned to another"),
    ],
)
def test_what_no_retry_can_mend_stops_the_asking_and_keeps_the_replies(
    server, tmp_path, response, advice
):
    server.behave(lambda request: right(request) if request.number < 5 else response)
    questions = chain_examples(30)
    with pytest.raises(InputError, match=advice) as raised:
        served(server, tmp_path).predict(questions)
    assert KEY[:12] not in str(raised.value)
    assert raised.value.__context__ is None
    assert len(server.requests) <= 5 + 4 + 2
    assert {request.attempt for request in server.requests if "Premises" in request.prompt} == {1}

    server.behave(right)
    assert served(server, tmp_path).predict(questions) == right_replies(questions)
    assert len(server.requests) == 25


def test_a_server_that_is_down_is_not_asked_every_question(server):
    server.behave(lambda request: refusal(503))
    model = served(server, concurrency=1, retries=2)
    for questions in (chain_examples(50), chain_examples(60)):
        assert {reply.status for reply in model.predict(questions)} == {"failed"}
    assert list(server.asked.values()) == [3, 3, 3]


def test_questions_that_fail_again_do_not_make_a_working_server_seem_down(server):
    def every_other(request):
        return refusal(503) if list(server.asked).index(request.prompt) % 2 else healthy(request)

    healthy = server.behaviour
    server.behave(every_other)
    model, questions = served(server, concurrency=1, retries=0), chain_examples(12)
    failed = [reply.status == "failed" for reply in model.predict(questions[:8])]
    assert sum(failed) == 4
    assert {reply.status for reply in model.predict(questions[:8][failed])} == {"failed"}
    assert "complete" in {reply.status for reply in model.predict(questions[8:])}


def test_a_closed_port_gives_failures_that_name_it():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{held.getsockname()[1]}/v1"
        replies = fitted(ServedModel("tiny", base_url=url, retries=0)).predict(chain_examples(20))
    assert {reply.status for reply in replies} == {"failed"}
    assert f"{url} could not be reached" in replies[0].text


def test_questions_that_always_fail_do_not_keep_the_others_unasked(server, tmp_path):
    server.behave(lambda request: refusal(500) if request.number < 3 else right(request))
    for _ in range(2):
        replies = served(server, tmp_path, concurrency=1, retries=0).predict(chain_examples(10))
    assert [reply.status for reply in replies] == 3 * ["failed"] + 7 * ["complete"]


def test_parameters_that_the_model_refuses_are_renamed_or_left_out(server, capsys):
    def behaviour(request):
        if "max_tokens" in request.body:
            return refusal(400, "'max_tokens' is not supported. Use 'max_completion_tokens'.")
        for name in {"temperature", "top_p"} & request.body.keys():
            return refusal(400, f"Unsupported parameter: '{name}'.")
        return right(request)

    server.behave(behaviour)
    questions = chain_examples(20)
    model = served(server, retries=0, max_tokens=9, temperature=0.5)
    assert model.predict(questions) == right_replies(questions)
    assert server.requests[-1].body["max_completion_tokens"] == 9
    assert len(server.requests) <= 20 + 3 * (4 + 1)
    assert capsys.readouterr().err.count("takes no temperature") == 1
    assert (
        model.predict(questions)[0].sampling.keys() & {"temperature", "top_p", "max_tokens"}
        == set()
    )


def words_in_first_prompt(shots):
    return count_words(prompt(chain_examples(1), 0, shots, Style()).messages)


@pytest.mark.parametrize(
    ("shots", "spare", "settings"),
    [
        (80, -1, {}),
        (80, -1, {"fingerprint": None}),
        (2, -30, {}),
        (0, -1, {}),
        (0, 100, {"reply_tokens": 200}),
    ],
)
def test_the_reply_to_a_prompt_that_the_server_cut_is_not_kept(
    server, tmp_path, shots, spare, settings
):
    shots = chain_examples(shots)
    server.behave(ollama(words_in_first_prompt(shots) + spare, **settings))
    with pytest.raises(PromptTooLongError, match="OLLAMA_CONTEXT_LENGTH"):
        served(server, tmp_path, shots).predict(chain_examples(8))
    assert {json.loads(file.read_text())["status"] for file in tmp_path.rglob("*.json")} == {
        "failed"
    }


@pytest.mark.parametrize(("spare", "probes"), [(30, 2), (3000, 1)])
def test_prompts_that_fit_cost_few_probes_and_longer_ones_are_still_caught(server, spare, probes):
    shots = chain_examples(80)
    server.behave(ollama(words_in_first_prompt(shots) + spare))
    model = served(server, shots=shots)
    assert model.predict(chain_examples(8)) == [Reply("no proof")] * 8
    assert len(server.requests) == 8 + probes
    with pytest.raises(PromptTooLongError):
        fitted(model, chain_examples(80, orders=6 * [range(10)])).predict(chain_examples(1))


def test_a_server_that_makes_up_its_token_counts_gets_one_warning(server, capsys):
    server.behave(lambda request: completion("no proof", usage={"prompt_tokens": 20}))
    assert served(server).predict(chain_examples(5)) == [Reply("no proof")] * 5
    assert capsys.readouterr().err.count("same token count") == 1


def test_thinking_that_the_servers_template_opened_and_a_reply_never_closed_is_cut_off(server):
    def statuses(closing):
        texts = closing * ["So.</think>no proof"] + (5 - closing) * ["Answer: X1 -> X2"]
        server.behave(lambda request: completion(texts[request.number]))
        return [r.status for r in served(server, concurrency=1).predict(chain_examples(5))]

    assert statuses(closing=4) == 4 * ["complete"] + ["truncated"]
    assert statuses(closing=1) == 5 * ["complete"]


def test_asking_stops_when_most_replies_are_cut_off(server, tmp_path):
    def cutting(tenths):
        return lambda request: completion("X", "length" if request.number % 10 < tenths else "stop")

    for requests in (20, 0):
        server.behave(cutting(9) if requests else right)
        with pytest.raises(InputError, match=r"of \d+ replies were cut off.* Raise max_tokens"):
            served(server, tmp_path, concurrency=1).predict(chain_examples(40))
        assert len(server.requests) <= requests
    assert len(served(server, tmp_path, stop_early=False).predict(chain_examples(40))) == 40
    server.behave(cutting(5))
    assert len(served(server).predict(chain_examples(40))) == 40


@pytest.mark.parametrize("silent", [False, True])
def test_the_timeout_is_for_silence(server, silent):
    server.behave(lambda request: replace(right(request), pause=0.6 if silent else 0.1))
    (reply,) = served(server, timeout=0.4, retries=0).predict(chain_examples(1))
    if silent:
        assert reply.status == "failed" and "silent for longer than timeout=0.4" in reply.text
    else:
        assert reply == Reply("X1 -> X2") and reply.seconds > 0.4


def tokens_of(replies):
    return sum((reply.prompt_tokens or 0) + (reply.completion_tokens or 0) for reply in replies)


@pytest.mark.parametrize("seed", range(3))
def test_any_mix_of_faults_changes_no_answer_and_loses_no_token(server, tmp_path, seed):
    questions, healthy = chain_examples(30), solver(4, thinking=3, hidden=50)
    server.behave(
        mixed(healthy, seed, 0.4, lasting=0.1, faults=sorted(NO_ANSWERS.keys() - {"shared cache"}))
    )
    first = served(server, tmp_path, retries=2).predict(questions)
    assert tokens_of(first) == sum(server.reported)
    server.behave(mixed(healthy, seed + 10, 0.2))
    second = served(server, tmp_path).predict(questions)
    assert tokens_of(second) == sum(server.reported)
    server.behave(healthy)
    assert second == served(server).predict(questions)
    assert {a == b or a.status for a, b in zip(first, second, strict=True)} == {True, "failed"}


@pytest.mark.parametrize("fault", [None, "empty 200"])
def test_a_cap_is_passed_only_by_the_requests_in_flight(server, tmp_path, fault):
    healthy = solver(hidden=5000)
    server.behave(mixed(healthy, 0, share=1, faults=[fault]) if fault else healthy)
    model = ServedModel("tiny", base_url=server.url, concurrency=3, retries=50)
    with pytest.raises(TokenCapError) as stop:
        fitted(model, cache=tmp_path, token_cap=50_000).predict(chain_examples(60))
    assert tokens_of(stop.value.replies) == sum(server.reported)
    assert 50_000 <= sum(server.reported) < 50_000 + 3 * max(server.reported)


def test_a_cap_holds_for_streams_that_break_before_their_count(server):
    server.behave(lambda request: replace(completion("word " * 900), instead_of_the_end=b""))
    model = ServedModel("tiny", base_url=server.url, concurrency=1, retries=50)
    with pytest.raises(TokenCapError):
        fitted(model, token_cap=2500).predict(chain_examples(5))
    assert len(server.requests) == 3


GEMINI_SIZE = "The input token count (9) exceeds the maximum number of tokens allowed (8)."
OPENAI_SIZE = "Request too large for gpt-4o on tokens per min (TPM): Limit 8, Requested 9."
SIZE_REFUSALS = {
    "by type": refusal(400, "No.", "exceed_context_size_error"),
    "by type, in a 500": refusal(500, "No.", "exceed_context_size_error"),
    "by status": refusal(413, "Slow down.", "rate_limit_exceeded"),
    "Gemini's": refusal(400, GEMINI_SIZE),
    "in a 429": refusal(429, OPENAI_SIZE, "tokens"),
    "in unknown words": refusal(400, "Zu lang."),
}


@pytest.mark.parametrize("error", SIZE_REFUSALS)
@pytest.mark.parametrize(("spare", "culprit"), [(-1, "prompt itself"), (30, "Lower max_tokens")])
def test_a_size_refusal_is_not_retried_and_says_what_does_not_fit(server, error, spare, culprit):
    context = words_in_first_prompt(None) + spare
    server.behave(with_context(right, context, SIZE_REFUSALS[error]))
    with pytest.raises(PromptTooLongError, match=culprit):
        served(server, max_tokens=40).predict(chain_examples(30))
    asked = [r for r in server.requests if "Premises" in r.prompt and r.max_tokens == 40]
    assert len(asked) <= 4 + 1


def test_a_max_tokens_that_no_prompt_has_room_for_is_named(server):
    server.behave(with_context(right, 500, refusal(400, "Zu lang.")))
    with pytest.raises(InputError, match="lower max_tokens"):
        served(server).predict(chain_examples(3))


def test_a_rate_limit_that_speaks_of_length_is_still_waited_out(server):
    limited = refusal(429, "Reduce the prompt length or the context window, or try again later.")
    server.behave(lambda request: limited if request.attempt < 4 else right(request))
    assert served(server).predict(chain_examples(1)) == [Reply("X1 -> X2")]


def test_a_cache_that_other_requests_fill_is_no_limit_of_the_model(server):
    def behaviour(request):
        time.sleep(0.03)
        return CACHE_FULL if request.beside else right(request)

    server.behave(behaviour)
    questions = chain_examples(8)
    assert served(server, retries=0).predict(questions) == right_replies(questions)
    assert len(server.requests) > 8
    server.behave(lambda request: CACHE_FULL if request.attempt < 4 else right(request))
    assert served(server).predict(chain_examples(1)) == [Reply("X1 -> X2")]
    server.behave(lambda request: CACHE_FULL)
    with pytest.raises(PromptTooLongError):
        served(server).predict(chain_examples(1))


def test_a_reply_that_the_context_ended_does_not_count_against_the_model(server):
    def ending_at(total):
        usage = {"prompt_tokens": 200, "completion_tokens": total - 200}
        server.behave(lambda request: completion("X1 ->", "length", usage))

    ending_at(512)
    with pytest.raises(PromptTooLongError, match=r"out of context.*Lower max_tokens"):
        served(server).predict(chain_examples(1))
    assert served(server, max_tokens=312).predict(chain_examples(1))[0].status == "truncated"


def test_raising_max_tokens_asks_only_what_was_cut_off(server, tmp_path):
    questions = chain_examples(9)  # of 1 to 9 steps
    for limit, asked, whole in ((30, 9, 3), (60, 6, 6), (90, 3, 9), (60, 0, 6), (20, 9, 2)):
        server.behave(solver(thinking=10))
        replies = served(server, tmp_path, max_tokens=limit).predict(questions)
        assert len(server.requests) == asked
        assert [r.status for r in replies] == whole * ["complete"] + (9 - whole) * ["truncated"]


def test_replies_of_two_versions_are_never_mixed(server, tmp_path):
    old, new = solver(version="old"), solver(0, version="new")
    server.behave(old)
    served(server, tmp_path).predict(chain_examples(5))
    server.behave(new)
    replies = served(server, tmp_path).predict(chain_examples(6))
    assert {(reply.text, reply.model) for reply in replies} == {("Answer: no proof", "new")}
    assert tokens_of(replies) == sum(server.reported)
    assert served(server, tmp_path).predict(chain_examples(5)) == replies[:5]
    assert len(server.requests) == 6

    server.behave(lambda request: (old, new)[request.number % 2](request))
    replies = served(server).predict(chain_examples(6))
    assert len({reply.model for reply in replies if reply.status != "failed"}) == 1
    assert sum("but the model is now" in reply.text for reply in replies) == 3


def test_one_version_may_have_several_fingerprints(server):
    def behaviour(request):
        response = counted(request, right(request))
        response.body["system_fingerprint"] = f"fp_{request.number}"
        return response

    server.behave(behaviour)
    assert served(server).predict(chain_examples(4)) == right_replies(chain_examples(4))
    assert len(server.requests) == 4


RARE = {"repeat_penalty", "repetition_penalty", "top_k", "min_p", "generation_config"}


@pytest.mark.parametrize(
    ("unknown", "complaint"),
    [
        (RARE, lambda names: refusal(400, f"Unknown parameter: '{max(names)}'.")),
        (
            RARE - {"generation_config"},
            lambda names: Response({"detail": f"Unexpected fields: {names}"}, 422),
        ),
        (RARE, lambda names: refusal(400, "Bad request.")),
        ({"min_p"}, lambda names: refusal(400, "min_p is not supported with speculation.")),
        ({"stream_options"}, lambda names: refusal(422, "stream_options: extra_forbidden")),
        (
            {"stream", "stream_options"},
            lambda names: refusal(400, "You must be verified to stream."),
        ),
    ],
)
def test_a_server_gets_all_of_our_sampling_that_it_takes(server, unknown, complaint):
    questions = chain_examples(6)
    served(server, temperature=0.5).predict(questions)
    expected = server.requests[0].body.keys() - unknown
    server.behave(lambda r: complaint(names) if (names := unknown & r.body.keys()) else right(r))
    replies = served(server, temperature=0.5).predict(questions)
    assert replies == right_replies(questions)
    assert server.requests[-1].body.keys() == expected
    for reply in replies:
        assert reply.sampling.keys() == expected - {"model", "messages", "stream", "stream_options"}


def test_sampling_that_the_user_chose_is_sent_or_is_an_error(server):
    model = served(server, temperature=1, extra={"top_k": 20})
    assert (
        model.predict(chain_examples(1))[0].sampling["top_k"]
        == server.requests[0].body["top_k"]
        == 20
    )
    server.behave(lambda r: refusal(400, "Unknown: top_k") if "top_k" in r.body else right(r))
    with pytest.raises(InputError, match="Unknown: top_k"):
        served(server, extra={"top_k": 20}).predict(chain_examples(1))


def test_extra_fields_reach_the_server_from_a_models_name(server):
    extra = '{"reasoning": {"enabled": true, "effort": null}, "stop": ["a,b)", "}"]}'
    name = f"openai:tiny(extra={extra}, chat_template_kwargs={{'enable_thinking': false}})"
    spec = specify(name, language={"base_url": server.url})
    assert specify(spec.recipe).fingerprint == spec.fingerprint
    (reply,) = fitted(spec.build()).predict(chain_examples(1))
    expected = json.loads(extra) | {"chat_template_kwargs": {"enable_thinking": False}}
    assert server.requests[0].body.items() >= expected.items()
    assert reply.sampling == expected | NEUTRAL | {"max_tokens": 1024}


def test_what_was_paid_for_is_kept_with_each_sample(server, tmp_path):
    def behaviour(request):
        details = {"completion_tokens_details": {"reasoning_tokens": 7}}
        usage = {"prompt_tokens": 110, "completion_tokens": 9} | details
        response = completion(f"Try {request.attempt}", usage=usage, reasoning_content="Hm.")
        response.body |= {"model": "tiny-2025", "system_fingerprint": "fp_1"}
        return response

    server.behave(behaviour)
    for sample in (0, 1, 0, 1):
        (reply,) = served(server, tmp_path, temperature=1).predict(chain_examples(1), sample)
        assert (reply.text, reply.reasoning) == (f"Try {sample + 1}", "Hm.")
        assert (reply.prompt_tokens, reply.completion_tokens, reply.reasoning_tokens) == (110, 9, 7)
        assert (reply.model, reply.backend) == ("tiny-2025", "fp_1")
        assert (
            reply.sampling.items()
            >= {"temperature": 1, "top_p": 1, "top_k": -1, "min_p": 0}.items()
        )
        assert reply.seconds > 0
    assert len(server.requests) == 2


def test_the_fingerprints_of_released_local_models_still_hold():
    """Those that 0.2.0 gave with teach=answer. Its fine-tuning taught no refutations."""
    assert specify("hf:some/model").fingerprint == "e8357ac908a78eb133a2"
    assert specify("hf:some/model(finetune=true)").fingerprint != "b193a975dc74c5b5f640"


def test_a_key_that_the_server_echoes_is_never_kept(server, tmp_path):
    echoes = [
        completion(f"You sent {KEY}", reasoning=KEY),
        refusal(500, "x" * 375 + KEY),
        Response(KEY, 503),
    ]
    server.behave(lambda request: echoes[request.number])
    model = served(server, tmp_path, retries=0)
    kept = [*model.predict(chain_examples(3)), model.identity()]
    kept += [file.read_text() for file in tmp_path.rglob("*.*")]
    assert len(kept) == 7
    assert KEY[:7] not in str(kept)


def test_a_key_is_optional_and_a_mangled_one_is_not_shown(server, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    assert served(server).predict(chain_examples(1)) == [Reply("X1 -> X2")]
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\n{KEY}")
    with pytest.raises(InputError, match="OPENAI_API_KEY") as raised:
        served(server).predict(chain_examples(1))
    assert KEY not in str(raised.value)


@pytest.mark.parametrize(
    ("settings", "asks_again"),
    [
        ({"concurrency": 1, "retries": 0, "timeout": 9}, False),
        ({"max_tokens": 9}, True),
        ({"temperature": 1}, True),
        ({"extra": {}, "stop_early": False}, False),
        ({"extra": {"seed": 1}}, True),
        ({"reasoning_effort": "low"}, True),
        ({"template": "Premises: {premises}\nHypothesis: {hypothesis}"}, True),
    ],
)
def test_only_what_decides_a_reply_makes_it_a_new_one(server, tmp_path, settings, asks_again):
    first, second = served(server, tmp_path), served(server, tmp_path, **settings)
    for model in (first, second):
        model.predict(chain_examples(1))
    assert len(server.requests) == 1 + asks_again
    assert (first.identity() != second.identity()) == asks_again


def test_an_estimate_counts_the_requests_that_would_be_made(server, tmp_path):
    shots, twice = chain_examples(2), chain_examples(10, orders=2 * [range(10)])
    model = served(server, tmp_path, shots, max_tokens=50)
    model.predict(chain_examples(4))
    server.behave(right)
    estimate = list(model.estimate(shots, twice, tmp_path))
    assert not server.requests
    model.predict(twice)
    assert [reply for _, _, reply in estimate] == [50] * len(server.requests) == [50] * 6
    assert not list(model.estimate(shots, twice, tmp_path))


@pytest.mark.parametrize(
    "settings",
    [
        {"base_url": None},
        {"base_url": "127.0.0.1:8000"},
        {"base_url": "http://127.0.0.1:port/v1"},
        {"base_url": f"http://me:{KEY}@127.0.0.1/v1"},
        {"base_url": f"http://127.0.0.1/v1?key={KEY}"},
        {"concurrency": 0},
        {"retries": -1},
        {"timeout": "long"},
        {"temperature": float("nan")},
        {"max_tokens": 1.5},
        {"form": "verse"},
        {"template": 3},
        {"extra": "{seed: 1}"},
        {"extra": {"messages": []}},
        {"chat_template_kwargs": {"a": {1}}},
    ],
)
def test_bad_settings_are_refused_when_the_model_is_built(settings):
    with pytest.raises(InputError) as raised:
        ServedModel("tiny", **{"base_url": "http://127.0.0.1/v1"} | settings)
    assert KEY not in str(raised.value)

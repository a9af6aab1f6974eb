"""A chat-completions server on loopback, which proves hypotheses and misbehaves on request."""

import json
import random
import re
import threading
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise

import networkx as nx


@dataclass
class Request:
    body: dict
    headers: dict
    attempt: int
    """How often this prompt has come, counting from 1."""
    number: int
    """How many prompts came before this one first did."""
    beside: int = 0
    """How many other requests were being worked on when it came."""

    @property
    def prompt(self):
        return json.dumps(self.body["messages"])

    @property
    def max_tokens(self):
        return self.body.get("max_tokens") or self.body["max_completion_tokens"]

    @property
    def steps(self):
        """Of the proof, so 0 for an invalid question."""
        return self.proof.count("->")

    @property
    def proof(self):
        turns = "\n".join(m["content"] for m in self.body["messages"] if m["role"] == "user")
        if "Hypothesis:" not in turns:
            return "Yes."
        graph = nx.DiGraph(re.findall(r"\. (\w+) -> (\w+)", turns.rpartition("Premises:")[2]))
        first, last = re.findall(r"Hypothesis: (\w+) -> (\w+)", turns)[-1]
        if not nx.has_path(graph, first, last):
            return "no proof"
        return ", ".join(f"{a} -> {b}" for a, b in pairwise(nx.shortest_path(graph, first, last)))


@dataclass
class Response:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)
    pause: float = 0
    """The seconds before each of a stream's eight or so chunks."""
    instead_of_the_end: bytes | None = None
    """What a stream sends after its text, in place of the finish reason."""


HANG = "sends nothing until the server stops"
HANG_UP = "closes the connection"
DRIP = "sends blanks until the server stops"


def completion(content, finish="stop", usage=None, **message):
    message = {"role": "assistant", "content": content, **message}
    return Response({"choices": [{"message": message, "finish_reason": finish}], "usage": usage})


def in_full(response):
    """With the fields that other people's clients insist on."""
    choices = [choice | {"index": 0} for choice in response.body["choices"]]
    about = {"id": "reply", "object": "chat.completion", "created": 0, "model": "mock-1"}
    return replace(response, body=about | response.body | {"choices": choices})


def refusal(status, message="Something is wrong.", kind=None, retry_after="0"):
    error = {"error": {"message": message, "type": kind}}
    return Response(error, status, {"Retry-After": retry_after} if retry_after else {})


def right(request):
    return completion(request.proof)


def count_words(messages):
    return sum(len(message["content"].split()) + 4 for message in messages)


def counted(request, response, thinking=0, hidden=0, version="mock-1"):
    """With a token for each word. Hidden tokens show only in the total, as at xAI and Gemini."""
    asked = count_words(request.body["messages"])
    said = thinking + len((response.body["choices"][0]["message"]["content"] or "").split())
    usage = {"prompt_tokens": asked, "completion_tokens": said}
    usage["total_tokens"] = asked + said + hidden
    return replace(response, body=response.body | {"usage": usage, "model": version})


def solver(reach=10**6, thinking=0, **counting):
    """Right up to `reach` steps, and says "no proof" beyond. Only the question decides its answer.

    It thinks for `thinking` tokens a step, and is cut off where those pass max_tokens.
    """

    def behaviour(request):
        thought = thinking * request.steps
        if thought > request.max_tokens:
            return counted(request, completion("", "length"), request.max_tokens, **counting)
        answer = request.proof if request.steps <= reach else "no proof"
        return counted(request, completion(f"Answer: {answer}"), thought, **counting)

    return behaviour


def saying(healthy, *said, **message):
    """The healthy response, with its token counts and version, but another message."""
    return replace(
        healthy, body=healthy.body | {"choices": completion(*said, **message).body["choices"]}
    )


def error_event(message, code=500):
    return f"data: {json.dumps({'error': {'code': code, 'message': message}})}\n\n".encode()


CACHE_FULL = refusal(500, "Context size has been exceeded.", "server_error")
# Each turns a healthy response into one that holds no answer from the model.
NO_ANSWERS = {
    "429": lambda healthy: refusal(429),
    "500": lambda healthy: refusal(500),
    "hang-up": lambda healthy: HANG_UP,
    "empty 200": lambda healthy: saying(healthy, ""),
    "refusal": lambda healthy: saying(healthy, None, refusal="I cannot help with that."),
    "filter": lambda healthy: saying(healthy, "Answer:", "content_filter"),
    "abort": lambda healthy: saying(healthy, "Answer: no proof", "abort"),
    "broken stream": lambda healthy: replace(healthy, instead_of_the_end=b""),
    "error in a stream": lambda healthy: replace(healthy, instead_of_the_end=error_event("Lost.")),
    "shared cache": lambda healthy: CACHE_FULL,
}


def mixed(healthy, seed, share=0.3, lasting=0.0, faults=tuple(NO_ANSWERS)):
    """`share` of the tries meet a random fault, and `lasting` of the prompts meet one on every try.

    The seed, the prompt and the number of the try decide, so the order of requests does not.
    """

    def behaviour(request):
        for chance, attempt in ((lasting, 0), (share, request.attempt)):
            rng = random.Random(f"{seed} {attempt} {request.prompt}")
            if rng.random() < chance:
                return NO_ANSWERS[rng.choice(faults)](healthy(request))
        return healthy(request)

    return behaviour


def with_context(healthy, tokens, error=None):
    """Refuses a prompt that, with max_tokens, passes `tokens`. By default as llama.cpp does."""
    error = error or refusal(400, "The request is refused.", "exceed_context_size_error")

    def behaviour(request):
        fits = count_words(request.body["messages"]) + request.max_tokens <= tokens
        return healthy(request) if fits else error

    return behaviour


def ollama(context, fingerprint="fp_ollama", reply_tokens=5):
    """As Ollama does: drop the oldest messages that do not fit, then cut the last, and count the
    rest."""

    def behaviour(request):
        messages = request.body["messages"]
        while len(messages) > 1 and count_words(messages) > context:
            messages = messages[1:]
        counted = min(count_words(messages), context)
        usage = {"prompt_tokens": counted, "completion_tokens": reply_tokens}
        response = completion("no proof", usage=usage)
        response.body["system_fingerprint"] = fingerprint
        return response

    return behaviour


def weighing(logprob):
    """The endpoints of vLLM, with a token for each character.

    `logprob(text)` gives the log-probability of the text's last character, and all others have
    -1. A line break parts the turns of a chat.
    """

    def tokenize(body):
        goes_on = body.get("continue_final_message") and not body.get("add_generation_prompt", True)
        if not (goes_on or "prompt" in body):
            return refusal(400)
        text = body.get("prompt") or "\n".join(turn["content"] for turn in body["messages"])
        return Response({"tokens": list(map(ord, text))})

    def complete(body):
        text = "".join(map(chr, body["prompt"]))
        echo = [None, *[-1.0] * (len(text) - 2), logprob(text)] if body.get("echo") else []
        choice = {"logprobs": {"token_logprobs": [*echo, -0.5]}}
        return Response({"choices": [choice], "model": "mock-1"})

    return {"/tokenize": tokenize, "/v1/completions": complete}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self.path.endswith("/chat/completions"):
            self._send(server.endpoints.get(self.path, lambda body: refusal(404))(body))
            return
        prompt = json.dumps(body["messages"])
        with server.lock:
            server.asked[prompt] += 1
            number = list(server.asked).index(prompt)
            attempt = server.asked[prompt]
            request = Request(body, dict(self.headers), attempt, number, server.working)
            server.requests.append(request)
            server.working += 1
        try:
            response = server.behaviour(request)
        finally:
            with server.lock:
                server.working -= 1
        with suppress(ConnectionError):
            match response:
                case Response(body={"choices": [_]}, status=200) if body.get("stream"):
                    self._stream(response, body.get("stream_options", {}).get("include_usage"))
                case _:
                    self._send(response)

    def _stream(self, response, with_usage):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        rest = dict(response.body)
        (choice,), usage = rest.pop("choices"), rest.pop("usage", None)

        def send(**fields):
            self.server.stopping.wait(response.pause)
            self.wfile.write(f"data: {json.dumps(rest | fields)}\n\n".encode())

        for name, value in choice["message"].items():
            size = len(value or "") // 4 + 1
            is_text = isinstance(value, str) and name != "role"
            for part in re.findall(f"(?s).{{1,{size}}}", value) if is_text else [value]:
                send(choices=[{"delta": {name: part}, "finish_reason": None}])
        if response.instead_of_the_end is not None:
            self.wfile.write(response.instead_of_the_end)
            return
        send(choices=[{"delta": {}, "finish_reason": choice["finish_reason"]}])
        if usage and with_usage:
            self._count(usage)
            send(choices=[], usage=usage)
        self.wfile.write(b"data: [DONE]\n\n")

    def _count(self, usage):
        parts = usage.get("prompt_tokens", 0) + usage.get("completion_tokens", 0)
        self.server.reported.append(usage.get("total_tokens", parts))

    def _send(self, response):
        if response == HANG:
            self.server.stopping.wait()
        elif response == DRIP:
            self.send_response(200)
            self.end_headers()
            while not self.server.stopping.wait(0.02):
                self.wfile.write(b" ")
        elif response != HANG_UP:
            body = response.body
            if isinstance(body, dict) and body.get("usage"):
                self._count(body["usage"])
            data = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(response.status)
            usual = {"Content-Type": "application/json", "Content-Length": str(len(data))}
            for name, value in (usual | response.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *arguments):
        pass


class FaultyServer(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.behaviour = right
        self.endpoints = {}
        """For each path beside the chat API's, a function from a request's body to a response."""
        self.requests, self.asked, self.working = [], Counter(), 0
        self.reported = []
        """The total tokens of each response that has counted them, whatever the behaviour."""
        self.lock, self.stopping = threading.Lock(), threading.Event()

    def behave(self, behaviour):
        """Behave like this from now on, and forget what was asked."""
        self.behaviour, self.requests, self.asked = behaviour, [], Counter()


@contextmanager
def faulty_server():
    with FaultyServer() as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server
        finally:
            server.stopping.set()
            server.shutdown()
            thread.join()

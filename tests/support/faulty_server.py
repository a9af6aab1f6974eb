"""A chat-completions server on loopback, which proves hypotheses and misbehaves on request."""

import json
import re
import threading
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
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

    @property
    def prompt(self):
        return json.dumps(self.body["messages"])

    @property
    def proof(self):
        turns = "\n".join(m["content"] for m in self.body["messages"] if m["role"] == "user")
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


HANG = "sends nothing until the server stops"
HANG_UP = "closes the connection"
DRIP = "sends blanks until the server stops"


def completion(content, finish="stop", usage=None, **message):
    message = {"role": "assistant", "content": content, **message}
    return Response({"choices": [{"message": message, "finish_reason": finish}], "usage": usage})


def refusal(status, message="Something is wrong.", kind=None, retry_after="0"):
    error = {"error": {"message": message, "type": kind}}
    return Response(error, status, {"Retry-After": retry_after} if retry_after else {})


def right(request):
    return completion(request.proof)


def count_words(messages):
    return sum(len(message["content"].split()) + 4 for message in messages)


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


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt = json.dumps(body["messages"])
        with server.lock:
            server.asked[prompt] += 1
            number = list(server.asked).index(prompt)
            request = Request(body, dict(self.headers), server.asked[prompt], number)
            server.requests.append(request)
        with suppress(ConnectionError):
            self._send(server.behaviour(request))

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
        self.requests, self.asked = [], Counter()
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

"""Reach on the family `machine`, of a served mock that slips once in 500 steps.

The mock knows only its prompt, counts GPT-2's tokens, and is cut off at `max_tokens`.

Run: python benchmarks/machine_reach.py [SEEDS]
"""

import json
import math
import random
import re
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from machine_leaks import Machine
from tokenizers import Tokenizer

import sorites

SLIP = 1 / 500
TOKENIZER = Tokenizer.from_pretrained("openai-community/gpt2")
prompt_sizes: list[int] = []


def answer(prompt: str) -> str:
    """A slip writes one wrong entity, which spoils the derivation."""
    hypothesis = prompt.rpartition("Hypothesis: ")[2]
    premises, rng = re.findall(r"(?m)^\d+\. (.*)$", prompt), random.Random(prompt)
    machine, steps = Machine({"premises": premises, "hypothesis": hypothesis}), []
    state = machine.start
    while state != machine.goal:
        if (state := machine.run(state, 1)[1]) == machine.start:
            return "Answer: no proof"
        last = rng.choice(sorted(set(machine.colour) - {state[-1]})) if rng.random() < SLIP else ""
        steps.append(",".join([*state[:-1], last or state[-1]]))
    return "Answer: " + ", ".join(f"{hypothesis.partition('(')[0]}({step})" for step in steps)


class Mock(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt = request["messages"][-1]["content"]
        text = answer(prompt) if "Hypothesis: " in prompt else "Yes."
        asked, said = (len(TOKENIZER.encode(each)) for each in (prompt, text))
        prompt_sizes.append(asked)
        finish = "stop" if said <= request["max_tokens"] else "length"
        choice = {"message": {"role": "assistant", "content": text}, "finish_reason": finish}
        usage = {"prompt_tokens": asked, "completion_tokens": min(said, request["max_tokens"])}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [choice], "usage": usage}).encode())

    def log_message(self, *_: object) -> None:
        pass


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), Mock)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url, truth = f"http://127.0.0.1:{server.server_port}/v1", math.log(0.5) / math.log(1 - SLIP)
    print(f"The true reach is {truth:.0f}.")
    for seed in range(int(sys.argv[1]) if sys.argv[1:] else 3):
        with tempfile.TemporaryDirectory() as out:
            asked = {"logic": "datalog", "family": "machine", "seed": seed}
            print(sorites.reach("openai:mock", base_url=url, out=out, **asked), flush=True)
    print(f"The longest prompt has {max(prompt_sizes):,} tokens.")

"""Time the log-probabilities of silent questions: ours, and lm-evaluation-harness's.

Both get the same texts, the same model in float32 and one thread. The harness is timed at each
batch size, with its cache of logits, and its best time counts. Loading is not timed.

    python benchmarks/silent_scoring.py [--pairs N] [--model NAME]
"""

import argparse
import os
import sys
import time

import numpy as np
import torch
from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM

from sorites.data.mirrors import with_mirrors
from sorites.data.questions import Questions
from sorites.families.family import family_of
from sorites.models.language.local import LocalModel
from sorites.text.silent import Choice, choice

TARGET, TOLERANCE = 2, 1e-3
BATCH_SIZES = (1, 8)
WARM_UP = [Choice("Warm up.", "So", (" a", " b"))]


def ours(name: str, choices: list[Choice]) -> tuple[list[float], float]:
    model = LocalModel(name, silent=True, chat=False, dtype="float32")
    model.weigh(WARM_UP)
    start = time.process_time()
    found = [logprob for reply in model.weigh(choices) for logprob in reply.logprobs or ()]
    return found, time.process_time() - start


def theirs(name: str, choices: list[Choice], batch_size: int) -> tuple[list[float], float]:
    model = HFLM(name, dtype="float32", batch_size=batch_size, logits_cache=True, device="cpu")

    def logprobs(asked: list[Choice]) -> list[float]:
        texts = [(each.text, ending) for each in asked for ending in each.endings]
        requests = [Instance("loglikelihood", {}, text, n) for n, text in enumerate(texts)]
        return [logprob for logprob, _ in model.loglikelihood(requests, disable_tqdm=True)]

    logprobs(WARM_UP)
    start = time.process_time()
    return logprobs(choices), time.process_time() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=6)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M")
    options = parser.parse_args()
    os.environ["CUDA_VISIBLE_DEVICES"] = ""  # CPU time says nothing of a GPU
    torch.set_num_threads(1)

    twins = family_of(None, {"length": (1, 2, 3)}).pairs(range(options.pairs), 0, "test", 0)
    data = with_mirrors(twins)
    questions = Questions(data.vocabulary, data.kbs, data.kb_index, data.hypotheses)
    choices = [choice(questions, (item, item + 1), None) for item in range(0, len(data), 2)]
    found, our_seconds = ours(options.model, choices)
    print(f"{len(found)} endings\nsorites              {our_seconds:7.1f} s of CPU")
    times, gap = [], 0.0
    for batch_size in BATCH_SIZES:
        expected, seconds = theirs(options.model, choices, batch_size)
        times.append(seconds)
        gap = max(gap, float(np.abs(np.subtract(found, expected)).max()))
        print(f"lm-eval, batches of {batch_size} {seconds:7.1f} s of CPU")
    ratio = min(times) / our_seconds
    print(f"{ratio:.1f} times faster (target: {TARGET}); the largest difference is {gap:.1e}")
    return 0 if ratio >= TARGET and gap < TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())

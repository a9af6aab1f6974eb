"""Real models, here and behind `transformers serve`. They are too weak to score."""

import csv
import json
import sys
from pathlib import Path

import pytest
import torch
from huggingface_hub import hf_hub_download
from support.chain_questions import chain_examples, fitted
from support.real_servers import running
from support.studies import finish
from support.tiny_models import reference_replies

from sorites.models.language.local import LocalModel
from sorites.text.prompts import Style, prompt

CHAT_MODEL, SEQ2SEQ_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct", "google/flan-t5-small"


@pytest.fixture(scope="module")
def downloaded(missing_component):
    def download(name):
        try:
            # Loading fetches the small files. A snapshot needs a listing, which a mirror may lack.
            hf_hub_download(name, "model.safetensors")
        except Exception as error:
            missing_component(f"{name} cannot be downloaded ({type(error).__name__})")
        return name

    return download


@pytest.fixture(scope="module")
def base_url(downloaded, tmp_path_factory):
    command = [Path(sys.executable).with_name("transformers"), "serve", downloaded(CHAT_MODEL)]
    command += ["--device", "cpu", "--dtype", "float32"]
    with running(command, tmp_path_factory.mktemp("server") / "server.log") as url:
        yield url


def test_a_chat_model_gets_the_same_report_here_and_through_a_server(base_url, tmp_path):
    kb, study = tmp_path / "small.kb", tmp_path / "study"
    kb.write_text("ant -> bee\nbee -> cat\ncat -> dog\nfox -> cat\n")
    local, served = (f"{kind}:{CHAT_MODEL}(max_tokens=8)" for kind in ("hf", "openai"))
    finish(
        *("test", "--models", f"{local},{served}", "--base-url", base_url, "--kb", kb),
        *("--tests", "longer", "--longer", 1, "--per-length", 1, "--shots", 2),
        *("--device", "cpu", "--jobs", 1, "--out", study),
        env={"OPENAI_API_KEY": ""},
    )
    assert CHAT_MODEL in (study / "report.html").read_text()
    with (study / "results.csv").open() as file:
        rows = list(csv.DictReader(file))
    here, there = ([r | {"model": ""} for r in rows if r["model"] == m] for m in (local, served))
    assert here == there
    assert [(row["length"], row["n"], row["failed"]) for row in here] == [
        (length, "1", "0") for length in "023"
    ]
    stored = [json.loads(path.read_text()) for path in study.glob("replies/*/*.json")]
    assert all(reply["model"].startswith(f"{CHAT_MODEL}@") for reply in stored)
    texts = [(r["text"], r["prompt_tokens"], r["completion_tokens"]) for r in stored]
    assert len(texts) == 6
    assert all(text[0] and texts.count(text) % 2 == 0 for text in texts)


def test_reach_runs_through_a_server_and_keeps_what_it_paid_for(base_url, tmp_path):
    arguments = ("reach", "--models", f"openai:{CHAT_MODEL}(max_tokens=6)", "--base-url", base_url)
    arguments += ("--budget", 20, "--json", "--out", tmp_path)
    out, _ = finish(*arguments, env={"OPENAI_API_KEY": ""})
    (found,) = json.loads(out)["models"]
    assert found["requests"] == 20 and found["reach"] is None
    assert found["failed"] == 0 and found["tokens"] > 20 * 100
    shown = json.loads(finish("show", tmp_path, "--limit", 0, "--json")[0])
    assert len(shown) == 20


def test_a_sequence_to_sequence_model_replies_as_it_does_to_each_prompt_alone(downloaded):
    torch.set_num_threads(1)
    name, questions = downloaded(SEQ2SEQ_MODEL), chain_examples(2, [range(3), range(4, 10)])
    replies = fitted(LocalModel(name, max_tokens=6)).predict(questions)
    prompts = [prompt(questions, index, None, Style()) for index in range(len(questions))]
    assert [(reply.text, reply.status) for reply in replies] == list(
        reference_replies(name, prompts, 6)
    )

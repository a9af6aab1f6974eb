"""Log-probabilities and silent replies of local models, against a plain forward pass."""

import numpy as np
import pytest
import torch
import transformers
from support.chain_questions import chain_examples, fitted
from support.tiny_models import CHAT, FAMILIES, reference_logprobs, save_tiny, thinking_template

from sorites.base.errors import InputError
from sorites.models.language import generation
from sorites.models.language.local import LocalModel
from sorites.models.language.pretrained import Pretrained, load
from sorites.models.language.prompted import PromptTooLongError
from sorites.text.silent import Choice, choice, read_word

_LONG = "X1 -> X2\nX2 -> X3\n" * 5
CHOICES = [
    Choice(_LONG + "Go.", "So X1 ->", (" X1", " X12")),  # one ending starts the other
    Choice("X4 -> X5", "So X4 ->", (" X5", " X91", " Y")),
    Choice(_LONG + "Go.", "So X22 ->", (" X1", " X12")),
    Choice(_LONG + "Stop.", "So p(", ("a,b)", "b")),
    Choice(_LONG + "Go.", "So X1", (" -> X3", "2")),  # its lead starts another's
]


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    torch.set_num_threads(1)


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    return save_tiny(tmp_path_factory.mktemp("llama"), chat=CHAT)


def weighed(name, choices, **settings):
    replies = fitted(LocalModel(name, silent=True, **settings)).weigh(choices)
    return [logprob for reply in replies for logprob in reply.logprobs]


@pytest.mark.parametrize("family", FAMILIES)
def test_logprobs_are_those_of_a_plain_pass_over_each_whole_text(tmp_path, family, monkeypatch):
    monkeypatch.setattr(generation, "_PIECE", 50)
    name = save_tiny(tmp_path, family, chat=CHAT if family == "llama" else None)
    expected = list(reference_logprobs(name, CHOICES))
    assert weighed(name, CHOICES) == pytest.approx(expected, abs=2e-3)
    assert weighed(name, CHOICES, batch_size=1) == pytest.approx(expected, abs=2e-3)


def test_an_ending_that_merges_with_the_lead_is_weighed_as_the_whole_text_is_written(tmp_path):
    name = save_tiny(tmp_path, vocab_size=99)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    tokenizer.add_tokens(["(a"])
    tokenizer.save_pretrained(name)
    merged, plain = weighed(name, [Choice("Go.", "So p(", ("a)", "b)"))])
    expected = reference_logprobs(name, [Choice("Go.", "So p", ("(a)", "(b)"))])
    assert [merged, plain] == pytest.approx(list(expected), abs=1e-3)


def test_a_prompt_is_read_once_and_only_the_needed_logits_are_made(llama, monkeypatch):
    counts, read = [], Pretrained.read

    def counting(self, tree, part, places, cache):
        counts.append((len(part), len(places)))
        return read(self, tree, part, places, cache)

    weighed(llama, CHOICES[1:2])  # loading tries a tree too
    monkeypatch.setattr(Pretrained, "read", counting)
    weighed(llama, [CHOICES[0], *CHOICES[2:4]])
    tokens, logits = np.sum(counts, axis=0)
    assert len(_LONG) < tokens < 2 * len(_LONG) and logits == 4 + 4 + 4


def test_a_choice_beyond_the_context_is_refused_and_never_cut(tmp_path):
    name = save_tiny(tmp_path, "gpt2", n_positions=len(CHOICES[0].text) + 3)
    with pytest.raises(PromptTooLongError, match="never cut"):
        weighed(name, CHOICES[:2])


def test_weighed_choices_are_stored_whole(llama, tmp_path, monkeypatch):
    first = fitted(LocalModel(llama, silent=True), cache=tmp_path).weigh(CHOICES)
    monkeypatch.delattr(Pretrained, "read")
    assert fitted(LocalModel(llama, silent=True), cache=tmp_path).weigh(CHOICES) == first


def test_thinking_that_the_template_opens_is_closed_before_the_lead(tmp_path):
    name = save_tiny(tmp_path, chat=CHAT + "{% if add_generation_prompt %}<think>{% endif %}")
    closed = [each._replace(lead=f"</think>{each.lead}") for each in CHOICES[:2]]
    expected = list(reference_logprobs(name, closed))
    assert weighed(name, CHOICES[:2]) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("opening", "budget", "written", "reasoning", "word", "void"),
    [
        ("<think>", 5, "Hmm, " + "?" * 9 + " no", "Hmm, \n</think>", False, False),
        ("", 9, "<think>Hm" + "?" * 9 + "yes", "<think>Hm\n</think>", True, False),
        ("<think>", 40, "Hm.</think>yes", "Hm.</think>", True, False),
        ("<think>", None, "yes", "", True, False),
        ("", None, "[THINK]a[/THINK]", "[THINK]a[/THINK]", None, True),
    ],
)
def test_thinking_is_closed_at_its_budget_and_is_void_without_one(
    tmp_path, monkeypatch, opening, budget, written, reasoning, word, void
):
    name = save_tiny(
        tmp_path, chat=thinking_template(opening, "" if opening else "<think></think>")
    )
    script = iter(torch.eye(98)[[*load(name, "auto", "cpu").encode(written), 1]])
    monkeypatch.setattr(generation, "next_logits", lambda *_: [next(script)])
    model = fitted(LocalModel(name, silent=True, thinking=budget, logprobs=False))
    (reply,) = model.predict(chain_examples(1, [range(2)]))
    assert (reply.reasoning, read_word(reply.text), reply.void) == (reasoning, word, void)


@pytest.mark.parametrize("logprobs", [True, False])
def test_silent_fine_tuning_teaches_the_answers(tmp_path, logprobs):
    name = save_tiny(tmp_path, chat=CHAT, initializer_range=0.2)
    train = chain_examples(2, [(0, 1)])  # X1 -> X2, and its converse
    tuning = {"finetune": True, "epochs": 150, "learning_rate": 5e-3}
    model = fitted(LocalModel(name, silent=True, logprobs=logprobs, **tuning), train)
    if logprobs:
        asked = [choice(train, [0], None)._replace(endings=(" X1", " X2"))]
        wrong, right = model.weigh(asked)[0].logprobs
        assert wrong + 2 < right and weighed(name, asked)[1] < -8 < -3 < right
    else:
        assert [read_word(reply.text) for reply in model.predict(train)] == [True, False]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"thinking": 64}, "Add --silent"),
        ({"logprobs": False}, "Add --silent"),
        ({"silent": True, "max_tokens": 9}, "Leave out max_tokens"),
        ({"silent": True, "logprobs": True, "temperature": 1}, "set logprobs=false"),
        ({"silent": True, "thinking": 64}, "no chat template with thinking"),
    ],
)
def test_a_silent_setting_without_effect_is_an_error(llama, settings, message):
    with pytest.raises(InputError, match=message):
        fitted(LocalModel(llama, **settings)).predict(chain_examples(1))

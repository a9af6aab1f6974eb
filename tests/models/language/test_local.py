"""Local models, on tiny networks, against what the library computes for one prompt at a time."""

import importlib.util
import json
import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers
from support.chain_questions import NAMES, chain_examples, fitted
from support.tiny_models import CHAT, FAMILIES, reference_replies, save_tiny, thinking_template

import sorites
from sorites.base.errors import InputError
from sorites.models.language import generation
from sorites.models.language.finetuning import accumulate
from sorites.models.language.local import LocalModel
from sorites.models.language.pretrained import ChatFormat, Pretrained, load
from sorites.study.folder import read_weights
from sorites.text.prompts import Prompt, Style, answer_text, prompt
from sorites.text.reply import Reply

SHORT = "{unnumbered_premises}\nProve {hypothesis}"
# Three ways in which templates treat thinking: a prompt's end, and the start of a finished turn.
THINKING = {
    "opened, and left out of turns": ("<think>\n", ""),
    "opened, and empty in turns": ("<think>", "<think> </think>"),
    "not opened, and empty in turns": ("", "<think></think>"),
}
CHAINS = [range(10), (11, 3, 9, 0), (11, 3, 5, 10, 2)]


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    torch.set_num_threads(1)


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    return save_tiny(tmp_path_factory.mktemp("llama"), chat=CHAT)


@pytest.fixture
def tokens_read(monkeypatch):
    counts, read = [], Pretrained.read

    def counting(self, tree, part, *rest):
        counts.append(len(part))
        return read(self, tree, part, *rest)

    monkeypatch.setattr(Pretrained, "read", counting)
    return counts


@pytest.mark.parametrize("family", FAMILIES)
def test_batched_replies_are_those_to_each_prompt_alone(tmp_path, family, monkeypatch):
    monkeypatch.setattr(generation, "_PIECE", 50)
    name = save_tiny(tmp_path, family, chat=CHAT if family == "llama" else None)
    questions, shots = chain_examples(5, CHAINS), chain_examples(1, CHAINS[1:2])
    model = fitted(LocalModel(name, template=SHORT, max_tokens=8, batch_size=4), shots)
    prompts = [prompt(questions, n, shots, Style(template=SHORT)) for n in range(len(questions))]
    expected = list(reference_replies(name, prompts, 8))
    assert len(set(expected)) > 2
    assert [(reply.text, reply.status) for reply in model.predict(questions)] == expected
    takes_trees = family in ("llama", "gpt2", "mistral3", "qwen3_vl")
    assert load(name, "auto", "cpu").reads_trees(300) == takes_trees


@pytest.mark.parametrize("family", ["mistral3", "qwen3_vl"])
def test_a_multimodal_checkpoint_gives_its_text_model_and_its_processor_s_template(
    tmp_path, family
):
    name = save_tiny(tmp_path, family)
    (tmp_path / "chat_template.json").write_text(json.dumps({"chat_template": CHAT}))
    model = load(name, "auto", "cpu")
    parts = {weight.removeprefix("model.").split(".")[0] for weight in model.network.state_dict()}
    assert parts == {"language_model", "lm_head"}
    tokens = ChatFormat(model, True, {}).prompt_tokens(Prompt(("Why?",)))
    assert model.text(tokens) == "[user]Why?</s>[assistant]"


def test_longrope_replies_are_right_where_a_reply_crosses_the_original_context(tmp_path):
    name, questions = (
        save_tiny(tmp_path, "longrope"),
        chain_examples(2, [range(n) for n in (8, 9, 10)]),
    )
    prompts = [prompt(questions, n, None, Style(template=SHORT)) for n in range(len(questions))]
    assert [len(asked.text) for asked in prompts[::2]] == [84, 93, 103]
    replies = fitted(LocalModel(name, template=SHORT, max_tokens=12)).predict(questions)
    assert [(r.text, r.status) for r in replies] == list(reference_replies(name, prompts, 12))


@pytest.mark.parametrize(
    ("written", "arguments", "expected", "reasoning"),
    [
        ("So.</think> no proof[end]", None, Reply("no proof"), "So.</think>"),
        ("no proof", None, Reply("", "truncated"), "no proof"),
        ("no proof", {"enable_thinking": False}, Reply("no proof"), ""),
    ],
)
def test_thinking_that_the_template_opens_must_be_closed(
    tmp_path, monkeypatch, written, arguments, expected, reasoning
):
    name = save_tiny(tmp_path, chat=thinking_template("<think>\n", ""))
    tokens = [*load(name, "auto", "cpu").encode(written), 1]
    script = iter(torch.eye(98)[tokens])
    monkeypatch.setattr(generation, "next_logits", lambda *_: [next(script)])
    model = fitted(LocalModel(name, template=SHORT, chat_template_kwargs=arguments))
    (reply,) = model.predict(chain_examples(1, [range(2)]))
    assert (reply, reply.reasoning) == (expected, reasoning)
    asked = "[user]X1 -> X2\nProve X1 -> X2[end]$\n[assistant]" + ("" if arguments else "<think>\n")
    counts = (reply.prompt_tokens, reply.completion_tokens, reply.reasoning_tokens)
    assert counts == (len(asked), len(tokens), len(reasoning))
    assert reply.sampling.get("chat_template_kwargs") == arguments
    assert reply.model.startswith(f"{name}@")


@pytest.mark.parametrize(
    ("kind", "taught"),
    list(zip(THINKING, ["</think>", " </think>", "<think></think>"], strict=True)),
)
def test_an_answer_is_taught_as_the_template_writes_it(tmp_path, kind, taught):
    model = load(save_tiny(tmp_path, chat=thinking_template(*THINKING[kind])), "auto", "cpu")
    asked, answer = ChatFormat(model, True, {}).training_pair(Prompt(("Why?",)), "a -> b")
    assert model.text(asked) == f"[user]Why?[end]</s>\n[assistant]{THINKING[kind][0]}"
    assert model.text(answer) == f"{taught}a -> b[end]</s>"


def test_samples_follow_the_models_probabilities_whatever_the_batch(llama, monkeypatch):
    questions = chain_examples(4, CHAINS[1:2])

    def replies(sample, **settings):
        model = LocalModel(llama, template=SHORT, max_tokens=4, temperature=2, **settings)
        return fitted(model).predict(questions, sample)

    first = replies(0)
    assert replies(0, batch_size=1) == first != replies(1)
    monkeypatch.setattr(Pretrained, "reads_trees", lambda *_: False)
    assert replies(0) == first

    model, chances = load(llama, "auto", "cpu"), torch.tensor([0.1, 0.3, 0.6])
    draft = generation._PendingReply(
        0, [5], generation.Decoding(model, ChatFormat(model, True, {}), 9, 2, 0)
    )
    for _ in range(3000):
        draft.extend(2 * chances.log())
    assert np.bincount(draft.tokens) / 3000 == pytest.approx(chances.tolist(), abs=0.03)


def test_an_adapter_folder_replies_as_its_merged_model(tmp_path, missing_component):
    if importlib.util.find_spec("peft") is None:
        missing_component("peft is not installed")
    import peft

    base, adapter, merged = (str(tmp_path / name) for name in ("base", "adapter", "merged"))
    save_tiny(base, chat=CHAT), save_tiny(merged, chat=CHAT)
    lora = peft.LoraConfig(r=2, target_modules=["q_proj", "v_proj"], init_lora_weights=False)
    adapted = peft.get_peft_model(transformers.AutoModelForCausalLM.from_pretrained(base), lora)
    adapted.save_pretrained(adapter)
    adapted.merge_and_unload().save_pretrained(merged)

    def replies(name):
        return fitted(LocalModel(name, template=SHORT, max_tokens=6)).predict(chain_examples(4))

    assert replies(adapter) == replies(merged) != replies(base)
    tuned = fitted(LocalModel(adapter, template=SHORT, finetune=True), chain_examples(2))
    assert "model.layers.0.self_attn.q_proj.weight" in tuned.weights()

    identity = LocalModel(adapter).identity()
    save_tiny(base, chat=CHAT, num_hidden_layers=3)
    assert LocalModel(adapter).identity() != identity
    with pytest.raises(InputError, match="missing adapter keys"):
        replies(adapter)


def test_a_kb_is_read_once_for_all_batches(llama, tokens_read):
    questions = chain_examples(40)
    fitted(LocalModel(llama, max_tokens=1, batch_size=4, stop_early=False)).predict(questions)
    one_prompt = len(prompt(questions, 0, None, Style()).text)
    assert one_prompt < sum(tokens_read) < one_prompt + 40 * len("X1 -> X10</s>[assistant]")


def test_stored_replies_are_reused_until_the_weights_change(tmp_path, tokens_read):
    def replies(count):
        model = LocalModel(str(tmp_path / "model"), max_tokens=4)
        fitted(model, cache=tmp_path / "replies")
        missing = len(list(model.estimate(None, chain_examples(count), tmp_path / "replies")))
        return model.identity(), missing, model.predict(chain_examples(count))

    save_tiny(tmp_path / "model")
    identity, _, first = replies(6)
    tokens_read.clear()
    assert replies(4) == (identity, 0, first[:4])
    assert not tokens_read

    save_tiny(tmp_path / "model", seed=1)
    new_identity, missing, second = replies(6)
    assert (new_identity != identity, missing, second != first) == (True, 6, True)


@pytest.mark.parametrize("in_trees", [True, False])
def test_a_model_that_only_continues_text_stops_at_a_blank_line(tmp_path, monkeypatch, in_trees):
    monkeypatch.setattr(Pretrained, "reads_trees", lambda *_: in_trees)
    monkeypatch.setattr(Pretrained, "text", lambda _, tokens: "\n\nno\n\nMore"[: len(tokens)])
    model = fitted(LocalModel(save_tiny(tmp_path), max_tokens=9))
    assert model.predict(chain_examples(2)) == [Reply("no")] * 2


@pytest.mark.parametrize(
    ("family", "limit"), [("gpt2", {"n_positions": 110}), ("t5", {"n_positions": 100})]
)
def test_a_prompt_that_does_not_fit_is_refused(tmp_path, family, limit):
    model = fitted(LocalModel(save_tiny(tmp_path, family, **limit), template=SHORT, max_tokens=12))
    assert len(model.predict(chain_examples(1, CHAINS[1:]))) == 2
    with pytest.raises(InputError, match=r"prompt of 103 tokens .* never cut"):
        model.predict(chain_examples(1))


def test_a_name_that_would_end_the_turn_is_refused(llama):
    with pytest.raises(InputError, match='cannot spell the name "a</s>"'):
        fitted(LocalModel(llama)).predict(chain_examples(1, names=("a</s>", *NAMES[1:])))


def test_a_folder_without_a_whole_model_is_refused(tmp_path):
    with pytest.raises(InputError, match="could not be loaded"):
        fitted(LocalModel(str(tmp_path))).predict(chain_examples(1))
    save_tiny(tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | {"num_hidden_layers": 3}))
    with pytest.raises(InputError, match="has no weights for"):
        fitted(LocalModel(str(tmp_path))).predict(chain_examples(1))


@pytest.mark.parametrize("in_trees", [True, False])
def test_the_gradient_is_that_of_the_answers_read_one_at_a_time(llama, in_trees):
    pairs = [([5, 6, 7, 8], [9, 10, 1]), ([5, 6, 7, 11, 12], [13, 1]), ([5, 14], [15, 16, 17, 1])]
    pairs.append(([5, 6, 7, 8], [9, 18, 1]))
    ours, theirs = load(llama, "auto", "cpu"), load(llama, "auto", "cpu").network
    loss = accumulate(ours, pairs, in_trees)
    expected = sum(
        theirs(torch.tensor([p + a]), labels=torch.tensor([[-100] * len(p) + a])).loss * len(a) / 12
        for p, a in pairs
    )
    expected.backward()
    assert loss == pytest.approx(expected.item(), rel=1e-4)
    for found, wanted in zip(ours.network.parameters(), theirs.parameters(), strict=True):
        torch.testing.assert_close(found.grad, wanted.grad, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize(
    ("family", "calm"),
    [
        ("llama", {"initializer_range": 0.15}),
        ("t5", {"initializer_factor": 1.0, "dropout_rate": 0.0}),
    ],
)
def test_fine_tuning_teaches_the_answers_and_leaves_the_base_model_alone(tmp_path, family, calm):
    name, train = save_tiny(tmp_path / "model", family, **calm), chain_examples(4, [range(3)])
    settings, losses = {"template": SHORT, "max_tokens": 40}, []
    before = fitted(LocalModel(name, **settings)).predict(train)
    tuned = LocalModel(name, finetune=True, learning_rate=1e-2, **settings)
    fitted(tuned, train, epochs=200, checkpoint=lambda *p: losses.append(p), cache=tmp_path / "r")
    assert tuned.predict(train) == [Reply(answer_text(train, n, Style(), True)) for n in range(4)]
    assert [point[:2] for point in losses] == [(epoch, 200) for epoch in range(1, 201)]
    assert not (tmp_path / "r").exists()
    restored = LocalModel(name, finetune=True, **settings)
    restored.restore({key: weight.numpy() for key, weight in tuned.weights().items()})
    assert restored.predict(train) == tuned.predict(train) != before
    assert fitted(LocalModel(name, **settings)).predict(train) == before


def test_only_the_named_weights_are_trained_also_in_bfloat16(llama):
    train, settings = chain_examples(4, CHAINS[1:]), {"finetune": True, "dtype": "bfloat16"}
    model = fitted(LocalModel(llama, only="attn", max_tokens=50, **settings), train)
    tuned = dict(model._tuned.network.named_parameters())
    for name, weight in load(llama, "auto", "cpu").network.named_parameters():
        assert torch.equal(weight.to(tuned[name].dtype), tuned[name]) == ("attn" not in name)
    assert len(model.predict(train)) == 8
    with pytest.raises(InputError, match="leaves no weight"):
        fitted(LocalModel(llama, only="atention", **settings), train)


def test_a_study_stores_tuned_weights_that_can_be_asked(llama, tmp_path, quick, cli):
    kb = sorites.parse("a -> b\nb -> c\nc -> d\nd -> e")
    name = f"hf:{llama}(finetune=true,only=q_proj,max_tokens=40,template={SHORT!r})"
    sorites.test(name, kb=kb, tests="initial", per_length=1, jobs=1, out=tmp_path)
    (file,) = (path for path in tmp_path.glob("weights/*") if b"q_proj" in path.read_bytes())
    assert len(read_weights(file).arrays) == 2
    _, out, _ = cli("ask", tmp_path, "a -> c", "--model", f"hf:{llama}")
    assert out.startswith(("truncated", "unreadable"))  # as a random network replies


def test_fine_tuning_follows_its_seed(tmp_path):
    name = save_tiny(tmp_path, "gpt2")

    def losses(seed):
        model = LocalModel(name, template=SHORT, finetune=True, epochs=2, batch_size=2)
        found = []
        fitted(model, chain_examples(3, CHAINS), seed, checkpoint=lambda *p: found.append(p))
        return found

    assert losses(0) == losses(0) != losses(1)


@pytest.mark.parametrize(
    "settings",
    [
        {"name": ""},
        {"name": "./no/such/folder"},
        {"batch_size": 0},
        {"dtype": "int4"},
        {"epochs": 2},
        {"finetune": "yes"},
        {"learning_rate": 0},
    ],
)
def test_bad_settings_are_refused_when_the_model_is_built(settings):
    with pytest.raises(InputError):
        LocalModel(**{"name": "some/model"} | settings)


def test_building_a_model_imports_nothing_heavy():
    code = (
        "import sys; from sorites.models.spec import specify; specify('hf:some/model');"
        "specify('openai:some', {'base_url': 'http://127.0.0.1/v1'});"
        "print({'torch', 'transformers', 'openai'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"

"""Tiny networks of several families with random weights, saved as a user's folder would be."""

from copy import deepcopy

import torch
import transformers as t
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

CHAT = "{% for m in messages %}[{{ m.role }}]{{ m.content }}</s>{% endfor %}[assistant]"
END_TOKEN = 1
_LAYERS = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
}
# Large weights make each reply depend on every token of its prompt.
_UNTIED = {"tie_word_embeddings": False}
_WILD = {"initializer_range": 0.5} | _UNTIED
_LONG_ROPE = {"rope_type": "longrope", "short_factor": [1.0] * 4, "long_factor": [9.0] * 4}
_MROPE = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [2, 1, 1]}
_VISION = {"hidden_size": 16, "intermediate_size": 16}
# These wrap their family's text model.
_MULTIMODAL = {
    "mistral3": (t.Mistral3Config, _VISION | {"num_hidden_layers": 1, "num_attention_heads": 2}),
    "qwen3_vl": (t.Qwen3VLConfig, _VISION | {"depth": 1, "num_heads": 2, "out_hidden_size": 32}),
}
FAMILIES = {
    "llama": (t.LlamaConfig, _LAYERS | _WILD),
    "gpt2": (t.GPT2Config, {"n_embd": 32, "n_layer": 2, "n_head": 4} | _WILD),
    "windowed": (t.MistralConfig, _LAYERS | _WILD | {"sliding_window": 48}),
    "alibi": (t.FalconConfig, _LAYERS | _WILD | {"alibi": True}),
    # Past 100 tokens it encodes positions in another way. The tests have prompts on both sides.
    "longrope": (
        t.Phi3Config,
        _LAYERS | _WILD | {"original_max_position_embeddings": 100, "rope_parameters": _LONG_ROPE},
    ),
    "mistral3": (t.MistralConfig, _LAYERS | _WILD | {"sliding_window": None}),
    "qwen3_vl": (t.Qwen3VLTextConfig, _LAYERS | _WILD | {"head_dim": 8, "rope_parameters": _MROPE}),
    "t5": (
        t.T5Config,
        {"d_model": 32, "d_kv": 8, "d_ff": 64, "num_layers": 2, "num_heads": 4}
        | {"decoder_start_token_id": 0, "initializer_factor": 3.0},
    ),
}


def save_tiny(folder, family="llama", chat=None, seed=0, **settings):
    # The last two stand for a space and a line break.
    alphabet = ["<pad>", "</s>", *map(chr, range(33, 127)), "Ġ", "Ċ"]
    letters = Tokenizer(models.BPE({piece: n for n, piece in enumerate(alphabet)}, []))
    letters.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    letters.decoder = decoders.ByteLevel()
    tokenizer = t.PreTrainedTokenizerFast(
        tokenizer_object=letters, eos_token="</s>", pad_token="<pad>", chat_template=chat
    )
    kind, usual = FAMILIES[family]
    tokens = {"vocab_size": len(alphabet), "pad_token_id": 0, "bos_token_id": 0, "eos_token_id": 1}
    torch.manual_seed(seed)
    config = kind(**deepcopy(tokens | usual | settings))
    if family in _MULTIMODAL:
        whole, vision = _MULTIMODAL[family]
        config = whole(text_config=config.to_dict(), vision_config=dict(vision), **_UNTIED)
    _auto(config).from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def thinking_template(opening, in_turn):
    return (
        "{% for m in messages %}[{{ m.role }}]{% if m.role == 'assistant' %}"
        + in_turn
        + "{% endif %}{{ m.content }}[end]</s>\n{% endfor %}"
        "{% if add_generation_prompt %}[assistant]"
        "{% if enable_thinking is not false %}{{ " + repr(opening) + " }}{% endif %}{% endif %}"
    )


def _auto(config):
    if config.model_type in _MULTIMODAL:
        return t.AutoModelForImageTextToText
    return t.AutoModelForSeq2SeqLM if config.is_encoder_decoder else t.AutoModelForCausalLM


def reference_replies(name, prompts, max_tokens):
    """Text and status by the library's own `generate`, a prompt at a time, with no padding."""
    tokenizer = t.AutoTokenizer.from_pretrained(name)
    config = t.AutoConfig.from_pretrained(name)
    is_seq2seq = config.is_encoder_decoder
    network = _auto(config).from_pretrained(name, dtype="float32")
    for asked in prompts:
        if tokenizer.chat_template:
            row = tokenizer.apply_chat_template(asked.messages, add_generation_prompt=True)
        else:
            row = tokenizer(asked.text)
        given = torch.tensor([row["input_ids"]])
        made = network.generate(
            given, attention_mask=torch.ones_like(given), max_new_tokens=max_tokens, do_sample=False
        )
        reply = made[0, 1 if is_seq2seq else given.shape[1] :].tolist()
        has_ended = reply[-1] == tokenizer.eos_token_id
        text = tokenizer.decode(reply[: len(reply) - has_ended], clean_up_tokenization_spaces=False)
        yield text.lstrip(), "complete" if has_ended else "truncated"


@torch.no_grad()
def reference_logprobs(name, choices):
    """Of each ending, by one forward pass over its whole text, with no cache, mask or padding."""
    tokenizer = t.AutoTokenizer.from_pretrained(name)
    config = t.AutoConfig.from_pretrained(name)
    network = _auto(config).from_pretrained(name, dtype="float32")
    is_plain = not (tokenizer.chat_template or config.is_encoder_decoder)
    for asked in choices:
        start = asked.text if is_plain else asked.lead
        if tokenizer.chat_template:
            turn = [{"role": "user", "content": asked.prompt}]
            start = tokenizer.apply_chat_template(turn, add_generation_prompt=True, tokenize=False)
            start += asked.lead
        for ending in asked.endings:
            before, row = tokenizer([start, start + ending], add_special_tokens=is_plain).input_ids
            assert row[: len(before)] == before
            if config.is_encoder_decoder:
                given = torch.tensor([tokenizer.encode(asked.prompt)])
                logits = network(given, labels=torch.tensor([row])).logits[0, len(before) :]
            else:
                logits = network(torch.tensor([row[:-1]])).logits[0, len(before) - 1 :]
            yield float(logits.log_softmax(-1)[range(len(logits)), row[len(before) :]].sum())

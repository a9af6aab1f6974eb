"""Tiny networks of several families with random weights, saved as a user's folder would be."""

from copy import deepcopy

import torch
import transformers as t
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

CHAT = "{% for m in messages %}[{{ m.role }}]{{ m.content }}</s>{% endfor %}[assistant]"
_LAYERS = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
}
# Large weights make each reply depend on every token of its prompt.
_WILD = {"initializer_range": 0.5, "tie_word_embeddings": False}
_LONG_ROPE = {"rope_type": "longrope", "short_factor": [1.0] * 4, "long_factor": [9.0] * 4}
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
    auto = t.AutoModelForSeq2SeqLM if family == "t5" else t.AutoModelForCausalLM
    auto.from_config(kind(**deepcopy(tokens | usual | settings))).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def reference_replies(name, prompts, max_tokens):
    """Text and status by the library's own `generate`, a prompt at a time, with no padding."""
    tokenizer = t.AutoTokenizer.from_pretrained(name)
    is_seq2seq = t.AutoConfig.from_pretrained(name).is_encoder_decoder
    auto = t.AutoModelForSeq2SeqLM if is_seq2seq else t.AutoModelForCausalLM
    network = auto.from_pretrained(name, dtype="float32")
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

"""Real chat-completions servers on a free local port, and models for llama.cpp's."""

import json
import os
import socket
import subprocess
from contextlib import contextmanager
from http.client import HTTPConnection

import gguf
import torch
import transformers
from support.studies import wait_until

_QUIET = {"OMP_NUM_THREADS": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1"}


@contextmanager
def running(command, log_file):
    """The base URL of a server that takes --host and --port, once it is healthy."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [*map(str, command), "--host", "127.0.0.1", "--port", str(port)]

    def is_ready():
        assert server.poll() is None, log_file.read_text()
        connection = HTTPConnection("127.0.0.1", port, timeout=5)
        try:
            connection.request("GET", "/health")
            return connection.getresponse().status == 200
        except OSError:
            return False
        finally:
            connection.close()

    with (
        log_file.open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | _QUIET) as server,
    ):
        try:
            wait_until(is_ready, seconds=300)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def save_gguf(name, file, splits_like="gpt-2"):
    """A Llama of Hugging Face, with a byte-level tokenizer, as llama.cpp reads it."""
    network = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    config, tokenizer = network.config, transformers.AutoTokenizer.from_pretrained(name)
    writer = gguf.GGUFWriter(file, "llama")
    writer.add_context_length(8192)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(splits_like)
    tokens = range(config.vocab_size)
    kinds = dict.fromkeys(tokenizer.added_tokens_decoder, gguf.TokenType.CONTROL)
    writer.add_token_list(tokenizer.convert_ids_to_tokens(list(tokens)))
    writer.add_token_types([kinds.get(token, gguf.TokenType.NORMAL) for token in tokens])
    merges = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]
    # The format needs a merge. That of a tokenizer with none is never used.
    writer.add_token_merges([" ".join(merge) for merge in merges] or ["Ġ Ċ"])
    writer.add_add_bos_token(False)
    writer.add_bos_token_id(config.bos_token_id)
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_chat_template(tokenizer.chat_template)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    half_head = config.hidden_size // config.num_attention_heads // 2
    for key, weight in network.state_dict().items():
        if "q_proj" in key or "k_proj" in key:  # llama.cpp rotates neighbours, and not halves
            weight = weight.unflatten(0, (-1, 2, half_head)).transpose(1, 2).flatten(0, 2)
        writer.add_tensor(names.get_name(key, [".weight"]), weight.numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return file

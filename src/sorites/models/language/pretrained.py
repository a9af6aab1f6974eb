"""A network with its tokenizer: how it is loaded, what it can take, and text to tokens and back."""

import gc
import inspect
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import torch
import transformers

from sorites.base.errors import InputError, excerpt
from sorites.models.language.prefix_tree import Tokens, Tree
from sorites.models.neural.devices import choose_device
from sorites.text.prompts import Prompt

_NO_LIMIT = 10**9
_shared: dict[tuple[str | None, ...], "Pretrained"] = {}


class Pretrained:
    def __init__(self, name: str, network: Any, tokenizer: Any) -> None:
        self.name, self.network, self.tokenizer = name, network.eval(), tokenizer
        self.is_seq2seq = bool(network.config.is_encoder_decoder)
        self._config = network.config.get_text_config()
        self.autocasts = False
        # The argument has had two names.
        takes = inspect.signature(network.forward).parameters
        self._cache_argument = "cache" if "cache" in takes else "past_key_values"
        listed = network.generation_config.eos_token_id
        ends = [tokenizer.eos_token_id, *(listed if isinstance(listed, list) else [listed])]
        self.ends: Tokens = [token for token in dict.fromkeys(ends) if token is not None]
        """The tokens that end a reply."""
        if not self.ends:
            raise InputError(f"{name} has no token that ends a reply. Choose a generative model.")
        self._takes_trees = not self.is_seq2seq and self._obeys_masks_and_positions()

    def precision(self) -> AbstractContextManager[Any]:
        return torch.autocast(self.network.device.type, torch.bfloat16, enabled=self.autocasts)

    def read(self, tree: Tree, part: range, places: list[int], cache: Any = None) -> torch.Tensor:
        """The logits after `places`, which lie in `part`. The cache holds all before the part."""
        with self.precision():
            return self.network(
                **tree.inputs(part, self.network.dtype, self.network.device),
                **{self._cache_argument: cache},
                use_cache=cache is not None,
                logits_to_keep=torch.tensor(places, device=self.network.device) - part.start,
            ).logits[0]

    def takes_turns(self, chat: bool) -> bool:
        """Whether it ends its reply by itself, rather than continuing a text."""
        return self.is_seq2seq or self._uses_template(chat)

    def prompt_tokens(self, asked: Prompt, chat: bool) -> Tokens:
        if not self._uses_template(chat):
            return self._encode(asked.text, add_special_tokens=True)
        return self._encode(
            self.tokenizer.apply_chat_template(
                asked.messages, add_generation_prompt=True, tokenize=False
            )
        )

    def answer_tokens(self, answer: str, chat: bool) -> Tokens:
        return [*self._encode(answer if self.takes_turns(chat) else f" {answer}"), self.ends[0]]

    def text(self, tokens: Tokens) -> str:
        # Special tokens stay, since some models mark their thinking with them.
        return self.tokenizer.decode(tokens, clean_up_tokenization_spaces=False)

    def require_readable(self, names: Iterable[str]) -> None:
        special = set(self.tokenizer.all_special_ids)
        for name in sorted(names):
            if special.intersection(self._encode(name)):
                raise InputError(
                    f"The tokenizer of {self.name} cannot spell the name {excerpt(name)}. "
                    "Use --names nonsense, or another model."
                )

    def require_room(self, prompt_tokens: int, reply_tokens: int) -> None:
        limit = self._least("max_position_embeddings", "n_positions", "max_seq_len")
        if limit == _NO_LIMIT:
            limit = self.tokenizer.model_max_length
        needed = (max if self.is_seq2seq else sum)([prompt_tokens, reply_tokens])
        if needed > limit:
            lower = "Lower max_tokens, or use" if prompt_tokens < limit else "Use"
            raise InputError(
                f"A prompt of {prompt_tokens:,} tokens with a reply of up to {reply_tokens:,} is "
                f"too long for {self.name}, which takes {limit:,}. Prompts are never cut. "
                f"{lower} fewer --shots, a smaller KB (sorites kb cut) or another model."
            )

    def reads_trees(self, longest: int) -> bool:
        """Whether sequences of this length can be packed. A tree's mask knows no windows."""
        window = self._least("sliding_window", "attention_chunk_size")
        return self._takes_trees and longest <= window

    def _obeys_masks_and_positions(self) -> bool:
        """Tried, since nothing declares it: recurrent layers and ALiBi, for example, do not."""
        if self.network.config._attn_implementation != "sdpa":
            return False
        tree, cache = Tree([[5, *range(10, 40)], [5, 9, 8]]), transformers.DynamicCache()
        last = len(tree) - 1
        with torch.no_grad():
            row = torch.tensor([[5, 9, 8]], device=self.network.device)
            alone = self.network(row).logits[0, -1:]
            try:
                self.read(tree, range(last), [0], cache)
                packed = self.read(tree, range(last, last + 1), [last], cache)
            except Exception:  # each kind of network has its own way to refuse these arguments
                return False
        tolerance = 1e-3 if packed.dtype == torch.float32 else 5e-2
        return bool((packed - alone).norm() <= tolerance * alone.norm())

    def _uses_template(self, chat: bool) -> bool:
        return chat and bool(self.tokenizer.chat_template)

    def _encode(self, text: str, add_special_tokens: bool = False) -> Tokens:
        return self.tokenizer.encode(text, add_special_tokens=add_special_tokens, verbose=False)

    def _least(self, *settings: str) -> int:
        values = (getattr(self._config, setting, None) for setting in settings)
        return min((v for v in values if isinstance(v, int) and v > 0), default=_NO_LIMIT)


def load(name: str, dtype: str, device: str, *, to_train: bool = False) -> Pretrained:
    """Training keeps float32 weights, since small updates vanish in bfloat16."""
    place = choose_device(device)
    # The last model goes first, since a device may have room for only one.
    _shared.clear()
    gc.collect()
    # Most CPUs multiply bfloat16, in which most models come, several times slower than float32.
    is_full = to_train or (dtype == "auto" and place.type == "cpu")
    path = str(Path(name).expanduser()) if name.startswith("~") else name
    transformers.logging.disable_progress_bar()
    try:
        config = transformers.AutoConfig.from_pretrained(path, trust_remote_code=False)
        kind: Any = (
            transformers.AutoModelForSeq2SeqLM
            if config.is_encoder_decoder
            else transformers.AutoModelForCausalLM
        )
        network, found = kind.from_pretrained(
            path,
            dtype="float32" if is_full else dtype,
            trust_remote_code=False,
            output_loading_info=True,
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(path, trust_remote_code=False)
    except Exception as error:  # the hub, JSON, safetensors and tokenizers each have their own
        cause = str(error).strip().partition("\n")[0][:300]
        raise InputError(
            f"{name} could not be loaded ({cause}). Name a causal or sequence-to-sequence model "
            "of the Hugging Face hub, or a folder from save_pretrained."
        ) from None
    if found["missing_keys"]:
        raise InputError(
            f"{name} has no weights for {min(found['missing_keys'])}, so it would reply at "
            "random. Choose a model that generates text."
        )
    model = Pretrained(name, network.to(place), tokenizer)
    model.autocasts = to_train and dtype == "bfloat16"
    return model


def load_shared(name: str, files: str | None, dtype: str, device: str) -> Pretrained:
    """For the runs of this process that train nothing. A change in `files` loads it anew."""
    key = name, files, dtype, device
    if key not in _shared:
        _shared[key] = load(name, dtype, device)
    return _shared[key]

"""A network with its tokenizer: how it is loaded, what it can take, and text to tokens and back."""

import functools
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import torch
import transformers

from sorites.base.errors import InputError, excerpt
from sorites.corpus.language.prompts import Prompt
from sorites.models.language.tree import Tokens, Tree
from sorites.models.neural.devices import choose_device

_NO_LIMIT = 10**9


class Pretrained:
    def __init__(self, name: str, network: Any, tokenizer: Any, autocast: bool = False) -> None:
        self.name, self.network, self.tokenizer = name, network.eval(), tokenizer
        self.is_seq2seq = bool(network.config.is_encoder_decoder)
        self._config = network.config.get_text_config()
        self._autocast = autocast
        listed = network.generation_config.eos_token_id
        ends = [tokenizer.eos_token_id, *(listed if isinstance(listed, list) else [listed])]
        self.ends: Tokens = [token for token in dict.fromkeys(ends) if token is not None]
        """The tokens that end a reply."""
        if not self.ends:
            raise InputError(f"{name} has no token that ends a reply. Choose a generative model.")

    def precision(self) -> AbstractContextManager[Any]:
        return torch.autocast(self.network.device.type, torch.bfloat16, enabled=self._autocast)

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
        return not self.is_seq2seq and longest <= window and self._obeys_masks_and_positions

    @functools.cached_property
    def _obeys_masks_and_positions(self) -> bool:
        """Tried, since nothing declares it: recurrent layers and ALiBi, for example, do not."""
        if self.network.config._attn_implementation != "sdpa":
            return False

        def logits_in_tree() -> torch.Tensor:
            tree = Tree([[5, *range(10, 40)], [5, 9, 8]])
            cache, last = transformers.DynamicCache(), len(tree) - 1
            self.network(**tree.inputs(0, last, self.network), past_key_values=cache)
            inputs = tree.inputs(last, len(tree), self.network)
            kept = torch.tensor([0], device=self.network.device)
            return self.network(**inputs, past_key_values=cache, logits_to_keep=kept).logits[0]

        tolerance = 1e-3 if self.network.dtype == torch.float32 else 5e-2
        with torch.no_grad():
            alone = self.network(torch.tensor([[5, 9, 8]], device=self.network.device)).logits[0]
            try:
                packed = logits_in_tree()
            except Exception:  # each kind of network has its own way to refuse these arguments
                return False
        return bool((packed - alone[-1]).norm() <= tolerance * alone[-1].norm())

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
    return Pretrained(name, network.to(place), tokenizer, to_train and dtype == "bfloat16")


@functools.lru_cache(maxsize=1)
def load_shared(name: str, files: str | None, dtype: str, device: str) -> Pretrained:
    """For the runs of this process that train nothing. A change in `files` loads it anew."""
    return load(name, dtype, device)

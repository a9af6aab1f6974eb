"""`hf:NAME`: a Hugging Face model on this machine, prompted or fine-tuned."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from sorites.base.arrays import Floats
from sorites.base.errors import InputError
from sorites.base.seeds import digest
from sorites.data.questions import Examples, Questions
from sorites.models.interface import Context
from sorites.models.language.prompted import (
    Keep,
    PromptedModel,
    checked_fields,
    require_extra,
    those_in_use,
)
from sorites.models.language.silence import with_thinking_judged
from sorites.models.learner import foreign_weights
from sorites.models.registry import LANGUAGE_MODELS
from sorites.models.user_code import files_digest
from sorites.text.prompts import Prompt, lesson
from sorites.text.reply import Reply
from sorites.text.silent import NO, YES, Choice, choice, yes_or_no

if TYPE_CHECKING:
    from sorites.models.language.pretrained import ChatFormat, Pretrained, TokenPair

_LEARNING_RATE = 1e-4
_OWN_ARGUMENTS = ("conversation", "add_generation_prompt", "continue_final_message", "tokenize")
_ADAPTER_CONFIG = "adapter_config.json"
_FILES_OF_A_MODEL = {".safetensors", ".bin", ".json", ".jinja", ".model", ".txt", ".tiktoken"}


@dataclass(kw_only=True, eq=False, repr=False)
class LocalModel(PromptedModel):
    """With `finetune` it learns from the training set. Without, that set is its shots.

    Attributes:
        dtype: "auto" is float32 on a CPU, and elsewhere the model's own.
        chat: Use the chat template, if there is one.
        only: Train only the weights whose names hold this text, such as "attn".
        keep_weights: Store the tuned weights with the study, for `sorites ask`.
    """

    batch_size: int = 16
    dtype: Literal["auto", "float32", "bfloat16"] = "auto"
    chat: bool = True
    chat_template_kwargs: dict[str, Any] | None = None
    finetune: bool = False
    learning_rate: float = _LEARNING_RATE
    epochs: int | None = None
    only: str | None = None
    keep_weights: bool = True

    _usual_tokens = 256

    def __post_init__(self) -> None:
        require_extra("hf", "torch", "transformers")
        super().__post_init__()
        if not self.name.strip():
            raise InputError("Name a model or its folder, as in hf:google/flan-t5-small.")
        if (self.epochs or self.only or self.learning_rate != _LEARNING_RATE) and not self.finetune:
            raise InputError(
                "learning_rate, epochs and only are settings of fine-tuning. Add finetune=true."
            )
        self._for_template = checked_fields(
            "chat_template_kwargs", self.chat_template_kwargs, _OWN_ARGUMENTS
        )
        self.in_context = not self.finetune
        # A tuned model was taught to end in time, so a reply that does not is a result.
        self.stop_early &= not self.finetune
        self.weights = self._tuned_weights if self.finetune and self.keep_weights else None
        """A study stores the weights of each model that has this method."""
        self._tuning = {
            n: getattr(self, n) for n in ("learning_rate", "epochs", "batch_size", "only")
        }
        self._files = _state_of_folder(self.name)
        self._device = "auto"
        self._tuned: Pretrained | None = None
        self._names: set[str] = set()

    def fit(self, train: Examples, context: Context) -> None:
        self._device = context.device
        if not self.finetune:
            super().fit(train, context)
            return
        from sorites.models.language.finetuning import finetune
        from sorites.models.language.pretrained import load

        self._progress = context.progress
        self._tuned = model = load(self.name, self.dtype, self._device, to_train=True)
        model.require_readable(_names_in(train))
        if self.gives_logprobs():  # an invalid hypothesis is no conclusion to teach
            train = train[train.valid]
        _, chat = self._loaded()
        pairs = [self._lesson(chat, train, index) for index in range(len(train))]
        if not self.silent:
            self._require_room_for(len(reply) for _, reply in pairs)
        finetune(model, pairs, train.kb_index, context, self._tuning)

    def _lesson(self, chat: "ChatFormat", train: Examples, index: int) -> "TokenPair":
        if self.gives_logprobs():
            return chat.continuations(choice(train, [index], self.form))[0]
        if self.silent:
            word = YES if len(train[index].proof) else NO
            return chat.training_pair(yes_or_no(train, index, self.form), word)
        return chat.training_pair(*lesson(train, index, self.style))

    def predict(self, questions: Questions, sample: int = 0) -> list[Reply]:
        self._names = _names_in(questions)
        return super().predict(questions, sample)

    def states_after(self, choices: Sequence[Choice]) -> Floats:
        """At the last token of each ending, with the shape (choices, endings, layers, units)."""
        from sorites.models.language.scoring import states_after

        model, chat = self._loaded()
        states = states_after(
            model, [pair for each in choices for pair in chat.continuations(each)]
        )
        return states.reshape(len(choices), -1, *states.shape[1:])

    def restore(self, weights: Mapping[str, Any]) -> None:
        """Load the pretrained model, and put the tuned `weights` in place of its own."""
        import torch

        from sorites.models.language.finetuning import unfreeze
        from sorites.models.language.pretrained import load

        self._tuned = load(self.name, self.dtype, self._device, to_train=True)
        unfreeze(self._tuned, self.only)
        own = self._tuned_weights()
        if {n: w.shape for n, w in own.items()} != {n: w.shape for n, w in weights.items()}:
            raise foreign_weights(self.name)
        for name, weight in own.items():
            weight.copy_(torch.tensor(weights[name]))

    def _tuned_weights(self) -> dict[str, Any]:
        """Only those that training changes. The rest are the pretrained model's."""
        named = self._tuned.network.named_parameters() if self._tuned else ()
        return {name: weight.detach() for name, weight in named if weight.requires_grad}

    def _source(self) -> dict[str, Any]:
        return {
            "hf": self.name,
            "revision": LANGUAGE_MODELS["hf"].revision,
            "files": self._files,
            "max_tokens": self.limit,
            "dtype": self.dtype,
            "chat": self.chat,
            "finetune": self._tuning | {"refutations": True} if self.finetune else None,
            "teach": self.style.teach,
        } | those_in_use(temperature=self.temperature, chat_template_kwargs=self._for_template)

    def _ask(self, prompts: list[Prompt], keep: Keep, sample: int) -> None:
        from sorites.models.language.generation import Decoding, generate

        model, chat = self._loaded()
        model.require_readable(self._names)
        rows = [chat.prompt_tokens(asked) for asked in prompts]
        model.require_room(max(map(len, rows)), self.limit)
        decoding = Decoding(model, chat, self.limit, self.temperature, sample, self.thinking)
        sampling = {"max_tokens": self.limit, "temperature": self.temperature}
        sampling |= those_in_use(chat_template_kwargs=self._for_template)
        version = self._version()
        for position, reply in generate(rows, decoding, self.batch_size):
            if self.silent:
                reply = with_thinking_judged(reply, self.thinking or 0)
            keep(position, replace(reply, model=version, sampling=sampling))

    def _weigh(self, choices: list[Choice], keep: Keep) -> None:
        from sorites.models.language.scoring import weigh

        model, chat = self._loaded()
        model.require_readable({ending.strip() for each in choices for ending in each.endings})
        version = self._version()
        for position, reply in weigh(model, chat, choices, self.batch_size):
            keep(position, replace(reply, model=version))

    def _loaded(self) -> tuple["Pretrained", "ChatFormat"]:
        from sorites.models.language.pretrained import ChatFormat, load_shared

        model = self._tuned or load_shared(self.name, self._files, self.dtype, self._device)
        thinks = bool(self.thinking) if self.silent else None
        return model, ChatFormat(model, self.chat, self._for_template, thinks)

    def _version(self) -> str:
        revision = self._files or _hub_revision(self.name)
        return f"{self.name}@{revision}" if revision else self.name


def _hub_revision(name: str) -> str | None:
    """The commit that was downloaded, which names its folder in the cache."""
    from huggingface_hub import try_to_load_from_cache

    files = (try_to_load_from_cache(name, file) for file in ("config.json", _ADAPTER_CONFIG))
    return next((Path(file).parent.name for file in files if isinstance(file, str)), None)


def _names_in(questions: Questions) -> set[str]:
    rows = (questions.kbs.values, questions.hypotheses)
    numbers = {number for part in rows for number in questions.syntax.constants(part).tolist()}
    return {questions.vocabulary[number] for number in numbers}


def _state_of_folder(name: str) -> str | None:
    """Changes with the files of a local model, without reading gigabytes. None for a hub's."""
    folder = Path(name).expanduser()
    try:
        if not folder.is_dir():
            if name.startswith((".", "/", "~")):
                raise InputError.at(name, None, "is no folder. Name one from save_pretrained.")
            return None
        files = _state_of_files(folder)
    except OSError as error:
        raise InputError.at(name, None, f"cannot be read ({error.strerror}).") from None
    if not (folder / "config.json").exists():  # an adapter's replies depend on its base model too
        with suppress(OSError, ValueError, KeyError, TypeError):  # loading says what is wrong
            base = json.loads((folder / _ADAPTER_CONFIG).read_bytes())["base_model_name_or_path"]
            return digest(files, _state_of_files(Path(base)))
    return files


def _state_of_files(folder: Path) -> str:
    return files_digest(sorted(f for f in folder.iterdir() if f.suffix in _FILES_OF_A_MODEL))

"""`hf:NAME`: a Hugging Face model on this machine, prompted or fine-tuned."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sorites.base.errors import InputError
from sorites.base.hashing import digest
from sorites.data.questions import Examples, Questions
from sorites.models.interface import Context
from sorites.models.language.prompted import Keep, PromptedModel, require_extra
from sorites.models.neural.checks import (
    require_choice,
    require_counts,
    require_flag,
    require_positive,
)
from sorites.models.registry import LANGUAGE_MODELS
from sorites.text.prompts import Prompt, answer_text, prompt
from sorites.text.reply import Reply

if TYPE_CHECKING:
    from sorites.models.language.pretrained import Pretrained

_LEARNING_RATE = 1e-4
_DTYPES = ("auto", "float32", "bfloat16")
_FILES_OF_A_MODEL = {".safetensors", ".bin", ".json", ".jinja", ".model", ".txt"}


@dataclass(frozen=True)
class Tuning:
    learning_rate: float
    epochs: int | None
    batch_size: int
    only: str | None
    """Train only the weights whose names hold this."""


class LocalModel(PromptedModel):
    """Replies greedily. With `finetune` it learns from the training set; else that is its shots."""

    def __init__(
        self,
        name: str,
        *,
        form: str | None = None,
        template: str | None = None,
        max_tokens: int = 256,
        batch_size: int = 16,
        dtype: str = "auto",
        chat: bool = True,
        finetune: bool = False,
        learning_rate: float = _LEARNING_RATE,
        epochs: int | None = None,
        only: str | None = None,
    ) -> None:
        require_extra("hf", "torch", "transformers")
        if not name.strip():
            raise InputError("Name a model or its folder, as in hf:google/flan-t5-small.")
        super().__init__(name, form, template, max_tokens)
        require_counts(batch_size=batch_size, epochs=1 if epochs is None else epochs)
        require_choice("dtype", dtype, _DTYPES)
        require_flag("chat", chat)
        require_flag("finetune", finetune)
        require_positive("learning_rate", learning_rate)
        if not isinstance(only, str | None):
            raise InputError(f"only is part of a weight's name, such as attn, not {only!r}.")
        if (epochs or only or learning_rate != _LEARNING_RATE) and not finetune:
            raise InputError(
                "learning_rate, epochs and only are settings of fine-tuning. Add finetune=true."
            )
        self.batch_size, self.dtype, self.chat = batch_size, dtype, chat
        self.in_context = not finetune
        self._tuning = Tuning(learning_rate, epochs, batch_size, only) if finetune else None
        self._files = _state_of_folder(name)
        self._device = "auto"
        self._tuned: Pretrained | None = None
        self._names: set[str] = set()

    def fit(self, train: Examples, context: Context) -> None:
        self._device = context.device
        if self._tuning is None:
            super().fit(train, context)
            return
        from sorites.models.language.finetuning import finetune
        from sorites.models.language.pretrained import load

        self._progress = context.progress
        self._tuned = model = load(self.name, self.dtype, self._device, to_train=True)
        model.require_readable(_names_in(train))
        lessons = [
            (
                model.prompt_tokens(prompt(train, index, None, self.style), self.chat),
                model.answer_tokens(answer_text(train, index, self.style), self.chat),
            )
            for index in range(len(train))
        ]
        finetune(model, lessons, train.kb_index, context, **asdict(self._tuning))

    def predict(self, questions: Questions) -> list[Reply]:
        self._names = _names_in(questions)
        return super().predict(questions)

    def _source(self) -> dict[str, Any]:
        return {
            "hf": self.name,
            "revision": LANGUAGE_MODELS["hf"].revision,
            "files": self._files,
            "max_tokens": self.max_tokens,
            "dtype": self.dtype,
            "chat": self.chat,
            "finetune": self._tuning and asdict(self._tuning),
        }

    def _ask(self, prompts: list[Prompt], keep: Keep) -> None:
        from sorites.models.language.generation import Limits, generate
        from sorites.models.language.pretrained import load_shared

        model = self._tuned or load_shared(self.name, self._files, self.dtype, self._device)
        model.require_readable(self._names)
        rows = [model.prompt_tokens(asked, self.chat) for asked in prompts]
        model.require_room(max(map(len, rows)), self.max_tokens)
        # A model that only continues text would go on to make up the next question.
        limits = Limits(self.max_tokens, one_paragraph=not model.takes_turns(self.chat))
        for position, reply in generate(model, rows, limits, self.batch_size):
            keep(position, reply)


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
        files = {f.name: f.stat() for f in folder.iterdir() if f.suffix in _FILES_OF_A_MODEL}
    except OSError as error:
        raise InputError.at(name, None, f"cannot be read ({error.strerror}).") from None
    return digest({file: (state.st_size, state.st_mtime_ns) for file, state in files.items()})

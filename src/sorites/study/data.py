"""The knowledge bases of a study: what each is called, and where its items come from."""

import os
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any, Literal

from sorites.base.errors import InputError
from sorites.base.hashing import digest
from sorites.base.ragged import Ints
from sorites.data.generated import generated_kb
from sorites.formats.default import DEFAULT_NAME, default_kb, load_or_default, means_default
from sorites.formats.loading import load
from sorites.formats.paper_files import read_split
from sorites.logic.interface import Recipe, get_logic
from sorites.logic.kb import KnowledgeBase
from sorites.logic.registry import DEFAULT_LOGIC
from sorites.study.manifest import KBEntry, Training
from sorites.suite.source import CopiesOfKB, Design, FreshKBs, OneKB, Source


@dataclass(frozen=True, eq=False)
class StudyKB:
    name: str
    kb: KnowledgeBase
    origin: Literal["default", "file", "generated"] = "file"
    split: Ints | None = None
    """The hypotheses to train on in `initial`, where the user chose them."""
    recipe: Recipe | None = None
    """Of a generated KB. Training on many then means fresh ones, and not copies."""
    seed: int = 0
    """Of a generated KB."""

    @classmethod
    def given(cls, source: Any, *, folder: Path = Path(), **reading: Any) -> "StudyKB":
        """From a KB, the word `default`, or anything that `load` reads."""
        if isinstance(source, cls):
            return source
        if isinstance(source, KnowledgeBase):
            return cls("kb", source)
        if not isinstance(source, str | os.PathLike):
            return cls("kb", load(source, **reading))
        file = Path(source)
        kb = load_or_default(file, folder, **reading)
        return cls(file.stem, kb, "default" if means_default(file, folder) else "file")

    @classmethod
    def generated(
        cls, recipe: Recipe, logic: str | None, seed: int = 0, name: str | None = None
    ) -> "StudyKB":
        parts = [str(part) for part in astuple(recipe) if part is not None]
        name = name or "-".join([*parts, f"seed{seed}"] if seed else parts)
        kb = generated_kb(recipe, seed, logic or DEFAULT_LOGIC)
        return cls(name, kb, "generated", recipe=recipe, seed=seed)

    @classmethod
    def usual(cls, training: Training, logic: str | None = None) -> "StudyKB":
        """What a study runs on when it names no KB."""
        if training == "many":
            return cls.generated(get_logic(logic or DEFAULT_LOGIC).small, logic, name="fresh")
        default = cls(DEFAULT_NAME, default_kb(), "default")
        if logic in (None, default.kb.logic):
            return default
        return cls.generated(Recipe(), logic, name="generated")

    def with_split(self, split: Path | None) -> "StudyKB":
        if split is None:
            return self
        return StudyKB(self.name, self.kb, self.origin, read_split(split, self.kb))

    @property
    def entry(self) -> KBEntry:
        recipe = self.recipe and astuple(self.recipe)
        key = digest(list(self.kb.constants), self.kb.rows, self.split, recipe)
        return KBEntry(
            name=self.name, key=key, origin=self.origin, has_split=self.split is not None
        )

    def require_at_most(self, constants: int, premises: int, command: str) -> None:
        if len(self.kb.constants) > constants or len(self.kb) > premises:
            raise InputError(
                f"{self.name} has {len(self.kb.constants):,} constants and {len(self.kb):,} "
                f"premises, and {command} takes up to {constants:,} and {premises:,}. Cut a "
                "smaller KB out of it: sorites kb cut FILE --constants 70 --out small.kb"
            )

    def source(self, training: Training, design: Design, seed: int) -> Source:
        if training == "one":
            return OneKB(self.kb, design, seed, self.split)
        if self.recipe is None:
            return CopiesOfKB(self.kb, design, seed, self.split)
        return FreshKBs(get_logic(self.kb.logic), self.recipe, design, seed, self.seed)

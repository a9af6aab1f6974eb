"""Options that several commands share. Commands import their work late, so --help is quick."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter, validators

from sorites.base.errors import InputError, excerpt

if TYPE_CHECKING:
    from sorites.logic.kb import KnowledgeBase
    from sorites.study.data import StudyKB

KBFile = Annotated[Path, Parameter(help="A knowledge base in any format, or the word default.")]
Json = Annotated[bool, Parameter(help="Print JSON alone.")]
Seed = Annotated[
    int, Parameter(help="The same seed gives the same bytes.", validator=validators.Number(gte=0))
]


@Parameter(name="*", group="Reading the KB")
@dataclass(frozen=True, kw_only=True)
class Reading:
    format: str | None = None
    """Its format, where the extension does not tell."""
    logic: str | None = None
    """implication or syllogistic, where the file does not tell. Also that of generated KBs."""
    child: str | None = None
    """The column of antecedents, by name or by number from 1."""
    parent: str | None = None
    """The column of consequents."""
    reverse: bool = False
    """Turn every premise round."""
    relation: tuple[str, ...] = ()
    """The kind of edge to read, in place of is_a or subClassOf. May be repeated."""
    sheet: str | None = None
    """The worksheet, by name or by number from 1."""
    reduce: bool = False
    """Drop the premises that the others imply."""

    def load(self, file: Path) -> "KnowledgeBase":
        from sorites.formats.default import load_or_default

        return load_or_default(file, **asdict(self))

    def for_study(self, file: Path | None) -> "StudyKB | None":
        from sorites.study.data import StudyKB

        if file is None and self != Reading(logic=self.logic):
            raise InputError("The options for reading a KB need --kb FILE. Add it.")
        return None if file is None else StudyKB.given(file, **asdict(self))


PLAINLY = Reading()


@Parameter(name="*", group="The data")
@dataclass(frozen=True, kw_only=True)
class Data:
    kb: Path | None = None
    """Your knowledge base. Without it: the default KB, or fresh ones for --training many."""
    split: Path | None = None
    """A file of the hypotheses to train on, in place of a random 75%."""
    training: str = "one"
    """one: a single KB, as in the paper. many: fresh KBs, or renamed, shuffled copies of --kb."""
    per_length: int | None = None
    """The most items of each length in a test set."""
    examples: int | None = None
    """About how many examples to draw, from many KBs or from a large one."""
    hard: bool = False
    """Draw as many hard invalid hypotheses as valid ones, in place of listing them all."""

    def arguments(self, reading: Reading) -> dict[str, Any]:
        return vars(self) | {"kb": reading.for_study(self.kb), "logic": reading.logic}


@Parameter(name="*", group="The tests")
@dataclass(frozen=True, kw_only=True)
class Battery:
    tests: str | None = None
    """Some of: initial, longer, shorter, recombine, rename, synonym, reorder, localism,
    exceptions, rewire, transfer, type, labels. Without it: all that can apply."""
    longer: str | None = None
    """The longest trained length in each condition of longer, as in 2,5."""
    shorter: str | None = None
    """The shortest trained length in each condition of shorter."""
    transfer_to: tuple[Path, ...] = ()
    """A further KB for transfer. May be repeated."""
    seeds: int = 1
    """How many seeds to run. Intervals need at least 2."""

    def arguments(self) -> dict[str, Any]:
        ranges = {name: numbers(getattr(self, name), f"--{name}") for name in ("longer", "shorter")}
        return vars(self) | ranges


@Parameter(name="*", group="In words")
@dataclass(frozen=True, kw_only=True)
class Wording:
    shots: int | None = None
    """How many solved examples a prompt holds. Every other model gets only those too."""
    names: str | None = None
    """What to call the constants: symbols, nonsense or labels. Without it: the KB's own names."""
    form: str | None = None
    """How premises read: symbols, if-then or all-are."""
    template: Path | None = None
    """A file that replaces the prompt template."""


def numbers(text: str | None, option: str) -> tuple[int, ...]:
    try:
        return () if text is None else tuple(int(part) for part in text.split(","))
    except ValueError:
        raise InputError(
            f"{option} takes whole numbers and commas, as in 2,5, not {excerpt(text or '')}."
        ) from None

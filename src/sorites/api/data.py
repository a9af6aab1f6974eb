"""Data for a training loop of one's own, and grading in the same process."""

from collections.abc import Iterable

from sorites.base.errors import InputError, unknown_choice
from sorites.data.questions import Examples
from sorites.data.twins import twin_batch
from sorites.logic.dials import SPLITS, Dials, Order, Split, whole
from sorites.logic.registry import DEFAULT_LOGIC

_MOST_ITEMS = 20_000_000
_MOST_SEED = 2**64 - 1


def generate(
    size: int,
    *,
    length: int | Iterable[int],
    forks: int = Dials.forks,
    distractors: int = 0,
    order: Order = "shuffled",
    premises: int | None = None,
    constants: int | None = None,
    invalid: float = 0.5,
    split: Split = "test",
    seed: int = 0,
    logic: str = DEFAULT_LOGIC,
) -> Examples:
    """Twins in random order: valid hypotheses, each with an invalid one that looks the same.

    Each pair has a fresh KB, and the prover confirms every label.

    Args:
        size: The number of questions. A pair is two.
        length: Steps in the proof: a number, or several, such as `range(1, 6)`.
        forks: Dead ends that leave the proof, and as many that join it; at most one a step.
        distractors: Further premises that touch no proof.
        order: Where the proof's premises stand: "shuffled", "forward" or "backward".
        premises: Add distractors until every KB has this many premises.
        constants: The size of the vocabulary. By default, the least that the dials need.
        invalid: The share of invalid questions. Away from 0.5, some lose their twin.
        split: "train", "validation" or "test". No KB is in two of them, whatever the seeds.
        seed: The same seed gives the same questions.
        logic: The logic of the questions.
    """
    dials = Dials(length, forks, distractors, order, premises, constants)
    _check(invalid, split, seed)
    return twin_batch(dials, whole("size", size, 0, _MOST_ITEMS), 0, invalid, seed, split, logic)


def _check(invalid: float, split: Split, seed: int) -> None:
    whole("seed", seed, 0, _MOST_SEED)
    if split not in SPLITS:
        raise unknown_choice("split", str(split), SPLITS)
    if not isinstance(invalid, int | float) or not 0 <= invalid <= 1:
        raise InputError("invalid is the share of invalid questions, so it must be from 0 to 1.")

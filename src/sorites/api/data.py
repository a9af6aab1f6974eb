"""Data for a training loop of one's own, and grading in the same process."""

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn, Self

import cloudpickle

from sorites.analysis.grading import Grading
from sorites.api.curriculum import Curriculum
from sorites.base.declaring import takes, whole
from sorites.base.errors import InputError
from sorites.base.seeds import rng_for
from sorites.data.questions import Examples, Questions
from sorites.families.family import (
    MOST_SEED,
    Family,
    Split,
    batch_maker,
    checked_lengths,
    family_of,
)
from sorites.families.lifts import Lifts
from sorites.logic.interface import KnowledgeBase, Problems, get_logic
from sorites.settings import Shape, TwinDials

Lengths = int | Iterable[int] | str

_MOST_ITEMS = 20_000_000
_MOST_STEPS = 10**10
_MOST_RANKS = 100_000


@takes(TwinDials, (Shape, "constants premises"))
def generate(
    size: int,
    *,
    length: Lengths,
    family: Any = None,
    kb: KnowledgeBase | None = None,
    invalid: float = 0.5,
    converses: float = 0.0,
    split: Split = "test",
    seed: int = 0,
    logic: str | None = None,
    **dials: Any,
) -> Examples:
    """Twins in random order: valid hypotheses, each with an invalid one that looks the same.

    Each pair has a fresh KB, and the prover confirms every label.

    Args:
        size: The number of questions. A pair is two.
        length: Steps in the proof: a number, or several, such as `range(1, 6)` or "1-5".
        family: Another family than twins: its name, "FILE.py:Class", or a subclass of `Family`.
            Its own settings are further arguments, or go in brackets, as in "ladder(width=3)".
        kb: Make each pair's KB from two copies of this one. Then `order` is the only other dial.
        invalid: The share of invalid questions. Unless it is 0.5, each KB is asked only once.
        converses: The share of the invalid questions that ask a valid one backwards, in place of
            its twin.
        split: "train", "validation" or "test". No KB is in two of them, whatever the seeds, and
            no fresh one even under other names.
        seed: The same seed gives the same questions.
        logic: The logic of the fresh KBs. By default the family's first, which for twins is
            implication.
    """
    asked = _family(family, kb, {"length": length, "logic": logic, **dials})
    make = batch_maker(asked, seed, split, invalid, converses)
    return make(whole("size", size, 0, _MOST_ITEMS), 0)


def stream(
    size: int,
    *,
    length: Lengths | Callable[[int], Lengths],
    family: Any = None,
    kb: KnowledgeBase | None = None,
    invalid: float = 0.5,
    converses: float | None = None,
    split: Split = "train",
    seed: int = 0,
    logic: str | None = None,
    start: int = 0,
    rank: int | None = None,
    world_size: int | None = None,
    **dials: Any,
) -> "Stream":
    """Endless batches of twins. Iterate over it, or give it to `DataLoader(batch_size=None)`.

    The arguments that are not listed here are those of `generate`.

    Args:
        size: The number of questions in a batch.
        length: As for `generate`, or a `Curriculum`, which follows the reward, or a function from
            the step to lengths. Any dial may be such a function. The vocabulary stays that of the
            first step.
        converses: As for `generate`. Without any, a model that ignores direction loses nothing.
            By default 0.25, and in `as_dataset` at most 1 divided by the longest length.
        start: The step to resume from. The first step is 0.
        rank: Which share of the batches this process takes. By default, its rank in
            `torch.distributed` if that is initialised, and otherwise 0.
        world_size: The number of processes that share the batches; by default likewise.
    """
    if (rank is None) != (world_size is None):
        raise InputError("Give both rank and world_size, or neither.")
    if world_size is None:
        group = sys.modules.get("torch.distributed")
        rank, world_size = 0, 1
        if group is not None and group.is_available() and group.is_initialized():
            rank, world_size = group.get_rank(), group.get_world_size()
    world_size = whole("world_size", world_size, 1, _MOST_RANKS)
    rank = whole("rank", rank, 0, world_size - 1)
    size = whole("size", size, 1, _MOST_ITEMS)
    start = whole("start", start, 0, _MOST_STEPS)
    if callable(dials.get("constants")):
        raise InputError("The vocabulary cannot change in a stream. Give constants as a number.")
    # An iterator of lengths could be read only once.
    dials |= {"length": length if callable(length) else checked_lengths(length, 1), "logic": logic}
    is_curriculum = any(map(callable, dials.values()))
    first = latest = _family(family, kb, _at(start, dials))
    if isinstance(length, Curriculum):
        hardest = _family(family, kb, _at(start, dials) | {"length": length.longest})
        if len(hardest.vocabulary) > len(first.vocabulary):
            dials["constants"] = len(hardest.vocabulary)
            first = latest = _family(family, kb, _at(start, dials))
    make = batch_maker(first, seed, split, invalid, converses)

    def batch_at(step: int, number: int, for_rewards: bool) -> Examples:
        nonlocal latest, make
        if is_curriculum and (asked := _family(family, kb, _at(step, dials))) != latest:
            if len(asked.vocabulary) > len(first.vocabulary):
                raise InputError(
                    f"Step {step:,} needs {len(asked.vocabulary):,} constants, and the stream "
                    f"began with {len(first.vocabulary):,}. Set constants to what the hardest "
                    "dials need."
                )
            latest, make = asked, batch_maker(asked, seed, split, invalid, converses)
        return make(size, number, for_rewards)

    vocabulary = first.pairs([0], seed, split).vocabulary  # which also tries the dials
    return Stream(size, start, start, rank, world_size, vocabulary, batch_at)


@dataclass(eq=False)
class Stream:
    """What `stream` returns: an iterator, and a dataset whose item `i` is the step `start + i`.

    Unless it has a `Curriculum`, a batch depends only on its step and rank, so a `DataLoader`'s
    workers share nothing.
    """

    size: int
    start: int
    step: int
    """The step of the batch that iteration gives next. Pass it as `start` to resume."""
    rank: int
    world_size: int
    vocabulary: tuple[str, ...] = field(repr=False)
    _batch_at: Callable[[int, int, bool], Examples] = field(repr=False)
    """From a step, and the batch's number among those of all ranks."""
    _for_rewards: bool = field(default=False, repr=False)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Examples:
        batch = self[self.step - self.start]
        self.step += 1
        return batch

    def __getitem__(self, index: int) -> Examples:
        step = self.start + whole("The index of a batch", index, 0, _MOST_STEPS)
        return self._batch_at(step, step * self.world_size + self.rank, self._for_rewards)

    def __getitems__(self, _: list[int]) -> NoReturn:
        """A `DataLoader` calls this when it wants to make the batches itself."""
        raise InputError("The stream gives whole batches. Use DataLoader(stream, batch_size=None).")

    def __len__(self) -> int:
        """It has no end, but a `DataLoader` asks."""
        return sys.maxsize

    def __deepcopy__(self, _: Any) -> Self:
        """Datasets copy their sources, and a copy of a `Curriculum` would never see a reward."""
        return replace(self)

    def __getstate__(self) -> bytes:
        """A curriculum is often a lambda, which `pickle` cannot send to a spawned worker."""
        return cloudpickle.dumps(vars(self))

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(cloudpickle.loads(state))


def _at(step: int, dials: dict[str, Any]) -> dict[str, Any]:
    return {name: dial(step) if callable(dial) else dial for name, dial in dials.items()}


def _family(named: Any, kb: KnowledgeBase | None, settings: dict[str, Any]) -> Family:
    family = family_of(named, settings)
    return family if kb is None else Lifts.of_kb(_require_kb(kb), family)


def _require_kb(kb: Any) -> KnowledgeBase:
    if not isinstance(kb, KnowledgeBase):
        raise InputError(f"The KB is a {type(kb).__name__}. Get one from sorites.load or parse.")
    return kb


def sample(
    kb: KnowledgeBase,
    per_length: int = 100,
    *,
    invalid: int | None = None,
    hard: bool = False,
    lengths: Lengths | None = None,
    seed: int = 0,
) -> Examples:
    """Distinct labelled hypotheses about one KB of any size, in random order.

    Args:
        kb: From `sorites.load` or `parse`.
        per_length: The most valid hypotheses of each length.
        invalid: The number of invalid ones. By default, as many as there are valid ones.
        hard: Make the invalid ones resemble the valid ones. Twins leak less: see `generate`.
        lengths: Keep the valid ones to these lengths.
        seed: The same seed gives the same hypotheses, which are those of `sorites kb sample`.
    """
    _require_kb(kb)
    kb.require_consistent()
    rng = rng_for(whole("seed", seed, 0, MOST_SEED), "sample")
    hypotheses, labels = get_logic(kb.logic).sample(
        kb.rows,
        whole("per_length", per_length, 0, sys.maxsize),
        None if invalid is None else whole("invalid", invalid, 0, sys.maxsize),
        hard,
        rng,
        None if lengths is None else checked_lengths(lengths, least=0),
    )
    if not len(hypotheses):
        raise InputError("No hypothesis fits that request. See `kb.stats()` for the lengths.")
    order = rng.permutation(len(hypotheses))
    problems = Problems.about(kb.rows, hypotheses[order])
    return Examples(
        tuple(kb.constants),
        problems.kbs,
        problems.kb_index,
        problems.hypotheses,
        f"sample-{seed}",
        kb.logic,
        proofs=labels.proofs.take(order),
        lengths=labels.lengths[order],
    )


def grade(data: Questions, answers: Any) -> Grading:
    """Verify an answer to each question, in this process.

    The result has `verdicts`, `correct`, `accuracy`, `by_class`, `by_length`, `pair_accuracy`,
    `pairs_by_length`, `first_wrong_steps` and `wrong_at`.

    Args:
        data: `Examples`, as `generate`, `stream` and `sample` give them, or `Questions`.
        answers: What a model's `predict` may return. For each question, that is the positions of
            the premises cited, a bool or probability for each premise, or a reply in words.
            Or a classifier's True or False for each question, in one flat list or array: then
            validity alone is graded, and the result's `validity_only` is true.
    """
    if not isinstance(data, Questions):
        raise InputError(
            f"The data is a {type(data).__name__}. Pass Examples first, and then the answers."
        )
    return Grading.of(data, answers)

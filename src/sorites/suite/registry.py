"""The tests by name, in the order in which reports show them.

The properties are those of Hupkes et al., JAIR 67, 2020, and a few more.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

from sorites.logic.interface import UnsupportedError
from sorites.suite.consistency import exceptions, labels, localism, rename, reorder, rewire, synonym
from sorites.suite.generalisation import (
    converse,
    harder,
    held_out_type,
    initial,
    longer,
    recombine,
    shorter,
    transfer,
)
from sorites.suite.sources import Skip, Source, Trial

Comparison = Literal["same positions", "same premises", "union of parts", "both right"]


@dataclass(frozen=True)
class Test:
    build: Callable[[Source], Iterable[Trial | Skip]]
    property: str
    subject: str
    """What it asks about, worded to follow "right on"."""
    comparison: Comparison | None = None
    """How answers are compared with those to the companion questions."""
    applies: Callable[[Source], object] = lambda source: True
    """Whether a study that names no test runs it. Where it cannot be built, it is skipped."""
    needs_many_kbs: bool = False
    """Whether training on one KB cannot teach what it asks for."""
    needs_names: bool = False
    """Whether it applies only to a model that sees names and learns from examples."""
    needs_all_examples: bool = False
    """Whether its promise rests on particular training examples."""
    needs_examples: bool = False
    """Whether it is defined by what training leaves out, and so means nothing zero-shot."""
    needs_words: bool = False
    """Whether it applies only to a prompted language model."""
    is_a_range: bool = False
    """Whether each condition is a range of trained lengths, with a training set of its own."""
    takes_targets: bool = False
    """Whether it has a condition for each KB of the setting `transfer_to`."""
    scores_invalid: bool = False
    """Whether a test set of invalid hypotheses alone still answers its question."""
    is_control: bool = False
    """Whether it holds out items at random, so that its split is the one to audit."""
    condition_title: str = ""
    """What its conditions differ in, where a report should show each by itself."""
    diagnostic: bool = False
    """Whether it scores training items, over the epochs and outside the scorecard."""

    def trials(self, source: Source) -> Iterator[Trial | Skip]:
        """What `build` gives, and a `Skip` where the source or its logic lacks what it needs."""
        try:
            yield from self.build(source)
        except UnsupportedError as error:
            yield Skip(str(error))


class _TestTable(dict[str, Test]):
    def __missing__(self, name: str) -> Test:
        """Results may name a user's own test, of which nothing more is known."""
        return Test(lambda source: (), "your own test", f"the questions of {name}")

    def in_order(self, names: Collection[str]) -> list[str]:
        return [name for name in self if name in names] + sorted(set(names) - self.keys())


def _harder(name: str, property: str, subject: str, needs: str, title: str = "tested with") -> Test:
    """A test that turns up a setting of any family that offers it."""
    return Test(
        partial(harder, name, needs),
        property,
        subject,
        applies=lambda source: source.family and name in source.family.harder(),
        condition_title=title,
    )


_range = partial(Test, needs_examples=True, is_a_range=True, condition_title="trained on")

_BUILT_IN = {
    "initial": Test(
        initial, "control", "held-out hypotheses like those in training", is_control=True
    ),
    "longer": _range(longer, "productivity", "proofs longer than any in training"),
    "shorter": _range(
        shorter, "taking apart", "proofs shorter than any in training", scores_invalid=True
    ),
    "recombine": Test(
        recombine,
        "systematicity",
        "proofs that join two known premises in a new way",
        needs_all_examples=True,
    ),
    "rename": Test(
        rename,
        "substitutivity",
        "the same questions with the names permuted",
        comparison="same positions",
        needs_many_kbs=True,
    ),
    "synonym": Test(
        synonym,
        "substitutivity",
        "questions that use a constant's rare second name",
        comparison="same positions",
        needs_names=True,
        needs_all_examples=True,
    ),
    "reorder": Test(
        reorder,
        "order invariance",
        "the same questions with the premises shuffled",
        comparison="same premises",
        needs_many_kbs=True,
    ),
    "localism": Test(
        localism,
        "localism",
        "proofs that must also equal its own answers for their two parts",
        comparison="union of parts",
    ),
    "exceptions": Test(
        exceptions,
        "overgeneralisation",
        "valid hypotheses taught as invalid",
        needs_all_examples=True,
        diagnostic=True,
    ),
    "rewire": Test(
        rewire,
        "reading the KB",
        "both halves of pairs where one changed premise flips the answer",
        comparison="both right",
        scores_invalid=True,
        needs_many_kbs=True,
    ),
    "converse": Test(
        converse,
        "direction",
        "hypotheses whose converses are asked too",
        applies=lambda source: source.family and source.family.has_converses,
    ),
    "transfer": Test(
        transfer,
        "abstraction",
        "new knowledge bases",
        needs_many_kbs=True,
        takes_targets=True,
        condition_title="new KBs",
    ),
    "forks": _harder(
        "forks",
        "search",
        "proofs that are long enough to have more dead ends than in training",
        "fresh twins with more steps than forks",
    ),
    "distractors": _harder(
        "distractors", "robustness", "KBs with more irrelevant premises", "fresh twins"
    ),
    "order": _harder(
        "order", "order invariance", "proofs whose premises stand in another order", "twins"
    ),
    "wider": _harder(
        "wider",
        "productivity",
        "rules with more conditions than any in training",
        "Horn or Datalog twins whose rules can take more conditions",
        title="",
    ),
    "type": Test(
        held_out_type,
        "systematicity",
        "a type of inference that training never shows",
        needs_examples=True,
        applies=lambda source: len(source.logic.types) > 1,
    ),
    "labels": Test(
        labels,
        "using the premises",
        "the same questions under the KB's own labels and under nonsense words",
        comparison="same positions",
        needs_words=True,
    ),
}

TESTS = _TestTable(_BUILT_IN)
CONTROL = next(name for name, test in TESTS.items() if test.is_control)
PAPER_TESTS = ("initial", "longer", "shorter", "rename")


def usual_tests(source: Source, is_prompted: bool) -> list[str]:
    """Those that a study runs when it names none."""
    return [
        name
        for name, test in TESTS.items()
        if test.applies(source)
        and (test.is_control or not source.has_own_split)
        and (is_prompted or not test.needs_words)
    ]

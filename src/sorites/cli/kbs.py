"""The commands about one knowledge base: `prove`, `check` and `kb ...`."""

from dataclasses import asdict
from json import dumps
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from sorites.api import InputError, settings
from sorites.cli.options import Hypothesis, Json, KBFile, Seed, numbers, options

Out = Annotated[Path, Parameter(help="The file to write. Its extension gives the format.")]
Answer = Annotated[
    str,
    Parameter(
        help='Premises, or in Datalog the derived atoms in order. None means "no proof".',
        allow_leading_hyphen=True,
    ),
]

_MOST_LENGTHS_SHOWN = 40
MEANINGS = {
    "correct": "the answer is right",
    "redundant": "the premises prove it, but some are spare",
    "incomplete": "it is valid, but these premises do not prove it",
    "missed": "it is valid, but no premise was named",
    "spurious": "it is invalid, so no premises prove it",
    "invented": "a premise is not in the knowledge base",
    "unreadable": "the reply holds no answer",
    "truncated": "the reply was cut off",
    "failed": "no reply came",
}


@options(settings.Reading)
def prove(file: KBFile, hypothesis: Hypothesis, /, *, json: Json = False, **reading: Any) -> None:
    """Print a shortest proof of a hypothesis, or say that there is none."""
    from sorites.api.kbs import open_kb, proof_fields, proof_text

    kb = open_kb(file, **reading)
    proof = kb.prove(hypothesis)
    print(dumps(proof_fields(proof)) if json else proof_text(kb, proof))


@options(settings.Reading)
def check(
    file: KBFile,
    hypothesis: Hypothesis,
    /,
    *premises: Answer,
    json: Json = False,
    **reading: Any,
) -> None:
    """Grade an answer: do these premises prove the hypothesis, with none to spare?"""
    from sorites.api.kbs import open_kb, wrong_step

    kb = open_kb(file, **reading)
    kb.hypothesis_row(hypothesis)
    try:
        verdict = kb.check(hypothesis, premises)
    except InputError as error:
        advice = 'Give each premise as its own argument, or none for "no proof".'
        raise InputError(f"{error} {advice}") from None
    wrong = wrong_step(kb, hypothesis, premises)
    print(dumps({"verdict": verdict, **wrong}) if json else f"{verdict}: {MEANINGS[verdict]}.")
    if wrong and not json:
        print(f"The first wrong step is number {wrong['step']}: {wrong['wrong_step']}.")
    if verdict == "invented" and not json:
        for premise in premises:
            if kb.check(hypothesis, [premise]) == "invented":
                print(f"  {premise}")


@options(settings.Reading)
def stats(file: KBFile, /, *, json: Json = False, **reading: Any) -> None:
    """Count the constants, the premises, and the hypotheses by the length of their proof."""
    from sorites.api.kbs import open_kb

    counts = open_kb(file, **reading).stats()
    if json:
        print(dumps(asdict(counts)))
        return
    lengths = list(counts.lengths.items())
    lines = {
        "constants": counts.constants,
        "premises": counts.premises,
        "invalid hypotheses": counts.invalid,
        "valid hypotheses": counts.valid,
        "  with several proofs": counts.several_proofs,
    }
    lines |= {f"  of type {name}": count for name, count in counts.types.items()}
    lines |= {f"  of length {length}": count for length, count in lengths[:_MOST_LENGTHS_SHOWN]}
    for name, count in lines.items():
        if count is not None:
            print(f"{name:<22}{count:>18,}")
    if len(lengths) > _MOST_LENGTHS_SHOWN:
        print(f"  and so on, up to length {lengths[-1][0]:,}. --json lists them all.")
    if counts.cyclic:
        print("The premises form cycles.")
    if not counts.exact:
        print("The counts of hypotheses are estimates, from a sample of the constants.")


@options(settings.Shape)
def generate(
    *,
    out: Out,
    layers: str | None = None,
    lengths: str | None = None,
    logic: str = "implication",
    seed: Seed = 0,
    **sizes: Any,
) -> None:
    """Make a random knowledge base. A size that is left out is chosen to suit the others.

    Args:
        layers: The widths of the layers, as in 5,7,7. It goes with --lengths.
        lengths: Search for this many valid hypotheses of length 1, 2 and so on, as in 18,14.
        logic: implication, syllogistic or horn.
    """
    from sorites.api.kbs import generate_kb, save_kb

    searched = numbers(layers, "--layers"), numbers(lengths, "--lengths")
    save_kb(generate_kb(*searched, seed, logic, **sizes), out)


@options(settings.Reading)
def convert(file: KBFile, /, *, out: Out, **reading: Any) -> None:
    """Write a knowledge base, as it was read, in another format."""
    from sorites.api.kbs import open_kb, save_kb

    save_kb(open_kb(file, out, **reading), out)


@options(settings.Reading)
def cut(file: KBFile, /, *, out: Out, constants: int = 70, seed: Seed = 0, **reading: Any) -> None:
    """Cut a model-sized knowledge base out of a large one, keeping its deep proofs.

    Args:
        constants: The most constants to keep.
    """
    from sorites.api.kbs import cut_kb, open_kb, save_kb

    save_kb(cut_kb(open_kb(file, out, **reading), constants, seed), out)


@options(settings.Reading)
def sample(
    file: KBFile,
    /,
    *,
    out: Annotated[Path, Parameter(help="The JSON Lines file to write.")],
    per_length: int = 100,
    invalid: int | None = None,
    hard: bool = False,
    lengths: str | None = None,
    seed: Seed = 0,
    **reading: Any,
) -> None:
    """Draw labelled hypotheses from a knowledge base of any size.

    Args:
        per_length: The most valid hypotheses of each length.
        invalid: The number of invalid ones. By default, as many as there are valid ones.
        hard: Make the invalid ones resemble the valid ones.
        lengths: Keep to these lengths, as in 1,2,10.
    """
    from sorites.api.kbs import open_kb, write_sample

    chosen = numbers(lengths, "--lengths") or None
    write_sample(open_kb(file, out, **reading), out, per_length, invalid, hard, chosen, seed)


@options(settings.Reading)
def draw(
    file: KBFile,
    /,
    *,
    out: Annotated[Path, Parameter(help="The picture to write: .svg, .pdf, .png or .dot.")],
    proof: str | None = None,
    **reading: Any,
) -> None:
    """Draw a knowledge base as a graph.

    Args:
        proof: A hypothesis whose proof is highlighted, such as 'cat -> animal'.
    """
    from sorites.api.kbs import draw_kb, open_kb

    draw_kb(open_kb(file, out, **reading), out, proof)

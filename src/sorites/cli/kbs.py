"""The `kb` commands."""

import os
from dataclasses import asdict
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from sorites.base.errors import InputError, excerpt
from sorites.base.files import require_apart, write_output
from sorites.base.progress import note
from sorites.cli.options import PLAINLY, Json, KBFile, Reading, Seed, numbers

if TYPE_CHECKING:
    from sorites.logic.kb import KnowledgeBase

Out = Annotated[Path, Parameter(help="The file to write. Its extension gives the format.")]

_MOST_LENGTHS_SHOWN = 40


def stats(file: KBFile, /, *, json: Json = False, reading: Reading = PLAINLY) -> None:
    """Count the constants, the premises, and the hypotheses by the length of their proof."""
    counts = reading.load(file).stats()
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


def generate(
    *,
    out: Out,
    shape: str = "layered",
    constants: int | None = None,
    premises: int | None = None,
    depth: int | None = None,
    layers: str | None = None,
    lengths: str | None = None,
    logic: str = "implication",
    seed: Seed = 0,
) -> None:
    """Make a random knowledge base. A size that is left out is chosen to suit the others.

    Args:
        shape: layered, tree, chain, star or dag.
        constants: How many constants.
        premises: How many premises.
        depth: The length of the longest proof.
        layers: The widths of the layers, as in 5,7,7. Goes with --lengths.
        lengths: Search for this many valid hypotheses of length 1, 2 and so on, as in 18,14.
        logic: implication or syllogistic.
    """
    from sorites.api.kbs import searched_kb
    from sorites.data.generated import generated_kb
    from sorites.logic.interface import Recipe

    recipe = Recipe(shape, constants, premises, depth)
    if layers is None and lengths is None:
        _save(generated_kb(recipe, seed, logic), out)
    elif layers is None or lengths is None or recipe != Recipe() or logic != "implication":
        raise InputError(
            "--layers and --lengths go together, and settle the logic, shape and sizes."
        )
    else:
        _save(searched_kb(numbers(layers, "--layers"), numbers(lengths, "--lengths"), seed), out)


def convert(file: KBFile, /, *, out: Out, reading: Reading = PLAINLY) -> None:
    """Write a knowledge base, as it was read, in another format."""
    require_apart(file, out)
    _save(reading.load(file), out)


def cut(
    file: KBFile, /, *, out: Out, constants: int = 70, seed: Seed = 0, reading: Reading = PLAINLY
) -> None:
    """Cut a model-sized knowledge base out of a large one, keeping its deep proofs.

    Args:
        constants: The most constants to keep.
    """
    from sorites.api.kbs import cut_kb

    require_apart(file, out)
    _save(cut_kb(reading.load(file), constants, seed), out)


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
    reading: Reading = PLAINLY,
) -> None:
    """Draw labelled hypotheses from a knowledge base of any size.

    Args:
        per_length: The most valid hypotheses of each length.
        invalid: How many invalid ones. Without it: as many as there are valid ones.
        hard: Make the invalid ones resemble the valid ones.
        lengths: Keep to these lengths, as in 1,2,10.
    """
    from sorites.api.kbs import sampled_lines

    require_apart(file, out)
    chosen = numbers(lengths, "--lengths") or None
    lines = sampled_lines(reading.load(file), per_length, invalid, hard, chosen, seed)
    wrote = _wrote(out)
    write_output(out, "".join(dumps(line) + "\n" for line in lines))
    valid = sum(line["valid"] for line in lines)
    note(f"{wrote}: {valid:,} valid hypotheses and {len(lines) - valid:,} invalid ones.")


def draw(
    file: KBFile,
    /,
    *,
    out: Annotated[Path, Parameter(help="The picture to write: .svg, .pdf, .png or .dot.")],
    proof: str | None = None,
    reading: Reading = PLAINLY,
) -> None:
    """Draw a knowledge base as a graph.

    Args:
        proof: A hypothesis whose proof is highlighted, such as 'cat -> animal'.
    """
    from sorites.formats import drawing

    require_apart(file, out)
    kb = reading.load(file)
    found = None if proof is None else kb.prove(proof)
    if proof is not None and found is None:
        note(f"{excerpt(proof)} is not provable, so nothing is highlighted.")
    wrote = _wrote(out)
    drawing.draw(kb, out, () if found is None else found.positions)
    note(f"{wrote}.")


def _save(kb: "KnowledgeBase", out: Path) -> None:
    from sorites.formats.saving import losses, save

    wrote = _wrote(out)
    save(kb, out)
    for notice in losses(kb, out):
        note(notice)
    note(f"{wrote}: {len(kb.constants):,} constants, {len(kb):,} premises.")


def _wrote(out: Path) -> str:
    """To be called before the file is written."""
    return f"{'Replaced' if os.path.isfile(out) else 'Wrote'} {out}"  # noqa: PTH113

"""Knowledge bases as the commands open, make and write them."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sorites.base.errors import InputError, counted, excerpt
from sorites.base.files import require_apart, write_output
from sorites.base.progress import Progress, note
from sorites.base.seeds import rng_for
from sorites.formats.files import load_or_default, save
from sorites.formats.registry import by_extension
from sorites.logic.interface import KnowledgeBase, Proof, Recipe, get_logic
from sorites.logic.syntax import DEFAULT_LOGIC
from sorites.text.trees import proof_tree


def open_kb(file: Path, out: Path | None = None, **reading: Any) -> KnowledgeBase:
    """`out` is a file that will be written, and so must not be this one."""
    if out is not None:
        require_apart(file, out)
    return load_or_default(file, **reading)


def save_kb(kb: KnowledgeBase, out: Path) -> None:
    wrote = _wrote(out)
    save(kb, out)
    lost = sum(label != name for name, label in kb.labels.items())
    if lost and by_extension(out).writer in ("formulas:write", "rule_files:write"):
        fix = " To keep them, save as .csv, .xlsx or .json." if kb.logic == DEFAULT_LOGIC else ""
        note(f"Left out {counted(lost, 'label')}, which a {out.suffix} file cannot hold.{fix}")
    note(f"{wrote}: {len(kb.constants):,} constants, {len(kb):,} premises.")


def proof_fields(proof: Proof | None) -> dict[str, Any]:
    """What `prove --json` prints. A tree is a flat list of inferences, since it may be deep."""
    if proof is None:
        return {"valid": False, "premises": []}
    inferences = [
        {"conclusion": str(conclusion), "rule": str(rule), "conditions": [*map(str, conditions)]}
        for conclusion, rule, _, conditions in proof.inferences
    ]
    derived = list(map(str, proof.derived))
    parts = {"type": proof.type, "steps": proof.steps, "derived": derived, "inferences": inferences}
    fields = {"valid": True, "premises": list(map(str, proof.premises))}
    fields |= {"length": proof.length} if derived else {}
    return fields | {key: part for key, part in parts.items() if part}


def proof_text(kb: KnowledgeBase, proof: Proof | None) -> str:
    if proof is None:
        return "Not provable."
    if proof.inferences:
        return "\n".join(proof_tree(proof))
    lines = list(map(str, proof.premises))
    if kb.labels:
        for at, row in enumerate(kb.syntax.names(kb.rows[list(proof.positions)]).tolist()):
            names = (kb.constants[constant] for constant in row if constant >= 0)
            lines[at] += f"    ({', '.join(excerpt(kb.labels.get(n, n)) for n in names)})"
    if proof.steps:
        lines += ["", f"Inference type {proof.type}:" if proof.type else "Steps:"]
        lines += [f"  {step}".rstrip() for step in proof_tree(proof) or proof.steps]
    return "\n".join(lines)


def wrong_step(kb: KnowledgeBase, hypothesis: str, steps: Sequence[str]) -> dict[str, Any]:
    """What `check` adds about a wrong derivation. Steps count from 1."""
    find = getattr(kb, "first_wrong_step", None)
    found = find(hypothesis, list(steps)) if find and steps else None
    return {} if found is None else {"wrong_step": found[0], "step": found[1] + 1}


def generate_kb(
    layers: Sequence[int], counts: Sequence[int], seed: int, logic: str, **sizes: Any
) -> KnowledgeBase:
    """With `layers`, a layered KB with exactly `counts[k - 1]` valid hypotheses of length `k`."""
    from sorites.data.names import numbered_names  # late, so that `sorites prove` starts sooner
    from sorites.data.sampling import generated_kb
    from sorites.logic.implication.annealing import layered_with_counts

    recipe = Recipe(**sizes)
    if not layers and not counts:
        return generated_kb(recipe, seed, logic)
    if not layers or not counts or recipe != Recipe() or logic != DEFAULT_LOGIC:
        raise InputError(
            "--layers and --lengths go together, and settle the logic, shape and sizes."
        )
    with Progress("Searching, in percent of the allowance", 100) as progress:
        rows = layered_with_counts(
            layers, counts, rng_for(seed, "generate"), lambda spent: progress.show(int(100 * spent))
        )
    return get_logic(logic).kb(numbered_names(sum(layers)), rows)


def cut_kb(kb: KnowledgeBase, constants: int, seed: int) -> KnowledgeBase:
    logic = get_logic(kb.logic)
    rows = kb.rows[logic.cut(kb.rows, len(kb.constants), constants, rng_for(seed, "cut"))]
    used, rows = kb.syntax.compacted(rows)
    names = [kb.constants[constant] for constant in used.tolist()]
    labels = {name: kb.labels[name] for name in names if name in kb.labels}
    return type(kb)(names, rows, labels)


def write_sample(
    kb: KnowledgeBase,
    out: Path,
    per_length: int,
    invalid: int | None,
    hard: bool,
    lengths: Sequence[int] | None,
    seed: int,
) -> None:
    """Labelled hypotheses in shuffled order, as JSON Lines.

    A proof is positions of premises, or else the formulas of a derivation.
    """
    kb.require_consistent()
    logic, rng = get_logic(kb.logic), rng_for(seed, "sample")
    hypotheses, labels = logic.sample(kb.rows, per_length, invalid, hard, rng, lengths)
    if not len(hypotheses):
        raise InputError("No hypothesis fits that request. See `sorites kb stats` for the lengths.")
    lines = (
        {
            "hypothesis": str(kb.formula(hypotheses[item])),
            "valid": bool(labels.valid[item]),
            "type": logic.types[0 if labels.types is None else labels.types[item]],
            "length": int(labels.lengths[item]),
            "proof": [str(kb.formula(step)) for step in labels.proofs[item].tolist()]
            if kb.syntax.has_derivations
            else labels.proofs[item].tolist(),
        }
        for item in rng.permutation(len(hypotheses)).tolist()
    )
    wrote, valid = _wrote(out), int(labels.valid.sum())
    write_output(out, "".join(json.dumps(line) + "\n" for line in lines))
    note(f"{wrote}: {valid:,} valid hypotheses and {len(hypotheses) - valid:,} invalid ones.")


def draw_kb(kb: KnowledgeBase, out: Path, hypothesis: str | None) -> None:
    from sorites.formats import drawing

    found = None if hypothesis is None else kb.prove(hypothesis)
    if hypothesis is not None and found is None:
        note(f"{excerpt(hypothesis)} is not provable, so nothing is highlighted.")
    wrote = _wrote(out)
    drawing.draw(kb, out, () if found is None else found.positions)
    note(f"{wrote}.")


def _wrote(out: Path) -> str:
    """To be called before the file is written."""
    return f"{'Replaced' if os.path.isfile(out) else 'Wrote'} {out}"  # noqa: PTH113

"""New knowledge bases and samples, as the `kb` commands make them."""

from collections.abc import Sequence
from typing import Any

from sorites.base.errors import InputError
from sorites.base.progress import Progress
from sorites.base.seeds import stream
from sorites.data.names import numbered_names
from sorites.logic.implication.generators.search import layered_with_counts
from sorites.logic.implication.kb import ImplicationKB
from sorites.logic.interface import get_logic
from sorites.logic.kb import KnowledgeBase


def searched_kb(layers: Sequence[int], counts: Sequence[int], seed: int) -> KnowledgeBase:
    """A layered KB with exactly `counts[k - 1]` valid hypotheses of length `k`."""
    with Progress("Searching, in percent of the allowance", 100) as progress:
        rows = layered_with_counts(
            layers, counts, stream(seed, "generate"), lambda spent: progress.show(int(100 * spent))
        )
    return ImplicationKB(numbered_names(sum(layers)), rows)


def cut_kb(kb: KnowledgeBase, constants: int, seed: int) -> KnowledgeBase:
    logic = get_logic(kb.logic)
    rows = kb.rows[logic.cut(kb.rows, len(kb.constants), constants, stream(seed, "cut"))]
    used, rows = kb.syntax.compacted(rows)
    names = [kb.constants[constant] for constant in used.tolist()]
    labels = {name: kb.labels[name] for name in names if name in kb.labels}
    return type(kb)(names, rows, labels)


def sampled_lines(
    kb: KnowledgeBase,
    per_length: int,
    invalid: int | None,
    hard: bool,
    lengths: Sequence[int] | None,
    seed: int,
) -> list[dict[str, Any]]:
    """Labelled hypotheses in shuffled order. A proof is positions of premises."""
    logic, rng = get_logic(kb.logic), stream(seed, "sample")
    hypotheses, labels = logic.sample(kb.rows, per_length, invalid, hard, rng, lengths)
    if not len(hypotheses):
        raise InputError("No hypothesis fits that request. See `sorites kb stats` for the lengths.")
    return [
        {
            "hypothesis": str(kb.formula(hypotheses[item])),
            "valid": bool(labels.valid[item]),
            "type": logic.types[0 if labels.types is None else labels.types[item]],
            "length": int(labels.lengths[item]),
            "proof": labels.proofs[item].tolist(),
        }
        for item in rng.permutation(len(hypotheses)).tolist()
    ]

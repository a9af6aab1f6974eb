"""A proof as a tree, with the hypothesis at the top."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence

from sorites.logic.horn.syntax import Clause, quote
from sorites.logic.interface import Proof

MOST_LEVELS = 10
"""A deeper branch starts again at the margin, so that the text grows only with the steps."""

Steps = Mapping[str, tuple[str, Sequence[str]]]
"""For each atom, its line and its conditions. The hypothesis is last."""


def proof_tree(proof: Proof) -> list[str]:
    """Empty for a proof that is not made of facts and rules."""
    steps = {
        str(step.conclusion): (f"{step.conclusion}    by {step.rule}", [*map(str, step.conditions)])
        for step in proof.inferences
        if step.conditions
    } or {str(step.conclusion): (f"{step.conclusion}    fact", []) for step in proof.inferences}
    for premise, words in zip(proof.premises, proof.steps, strict=False):
        if isinstance(premise, Clause):
            steps[quote(premise.conclusion)] = words, [*map(quote, premise.conditions)]
    return list(_lines(steps)) if steps else []


def _lines(steps: Steps) -> Iterator[str]:
    roots, shown = deque([next(reversed(list(steps)))]), set[str]()
    while roots:
        if (root := roots.popleft()) in shown:
            continue
        if shown:
            yield ""
        stack = [(root, "", "", 0)]
        while stack:
            atom, branch, margin, level = stack.pop()
            line, conditions = steps.get(atom, (f"{atom}    fact", ()))
            if conditions and atom in shown:
                yield f"{branch}{atom}    proved above"
            elif conditions and level == MOST_LEVELS:
                yield f"{branch}{atom}    proved below"
                roots.append(atom)
            else:
                yield branch + line
                shown.add(atom)
                for place, condition in enumerate(reversed(conditions)):
                    fork, stem = ("├─ ", "│  ") if place else ("└─ ", "   ")
                    stack.append((condition, margin + fork, margin + stem, level + 1))

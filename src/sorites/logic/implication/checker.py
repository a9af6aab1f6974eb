"""The checker for one answer. It shares no code with the prover.

It works from the meaning of the formulas: premises entail `A -> B` when B is true in the least
model that makes A and all of them true.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable

from sorites.logic.verdict import Verdict

Pair = tuple[int, int]


def entails(premises: Iterable[Pair], hypothesis: Pair) -> bool:
    consequences = defaultdict(list)
    for antecedent, consequent in premises:
        consequences[antecedent].append(consequent)
    true, pending = {hypothesis[0]}, [hypothesis[0]]
    while pending:
        for consequent in consequences.pop(pending.pop(), ()):
            true.add(consequent)
            pending.append(consequent)
    return hypothesis[1] in true


def verdict(kb: Collection[Pair], hypothesis: Pair, answer: set[Pair]) -> Verdict:
    if not answer.issubset(kb):
        return Verdict.INVENTED
    if entails(answer, hypothesis):
        return Verdict.CORRECT if _is_one_chain(answer, hypothesis) else Verdict.REDUNDANT
    if entails(kb, hypothesis):
        return Verdict.INCOMPLETE if answer else Verdict.MISSED
    return Verdict.SPURIOUS if answer else Verdict.CORRECT


def _is_one_chain(proof: set[Pair], hypothesis: Pair) -> bool:
    """A proof has no spare premise when following it from A to B uses every one."""
    following = dict(proof)
    if len(following) < len(proof):
        return False
    constant = hypothesis[0]
    while constant != hypothesis[1]:
        constant = following.pop(constant)
    return not following

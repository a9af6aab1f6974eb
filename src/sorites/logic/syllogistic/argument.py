"""A minimal proof read as an argument: what follows after each of its premises."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from sorites.logic.syllogistic.prover import CONVERSE, MOVES, NONE
from sorites.logic.syllogistic.syntax import A, I, Row


def path(premises: Sequence[Row], subject: int) -> tuple[list[Row], list[int]]:
    """The premises in order from the subject on, and the terms that they pass."""
    touching = defaultdict(set)
    for premise in premises:
        for term in premise[:2]:
            touching[term].add(premise)
    ordered, terms = [], [subject]
    for _ in premises:
        premise = touching[terms[-1]].pop()
        ordered.append(premise)
        terms.append(premise[premise[0] == terms[-1]])
        touching[terms[-1]].remove(premise)
    return ordered, terms


def conclusions(premises: Sequence[Row], terms: Sequence[int]) -> list[Row]:
    """The strongest formula that each beginning of a path proves about its two ends."""
    subject, found = terms[0], []
    state = A if MOVES[A, premises[0][2], int(premises[0][0] != subject)] != NONE else CONVERSE
    for premise, term in zip(premises, terms[1:], strict=True):
        state = int(MOVES[state, premise[2], int(premise[0] == term)])
        found.append((term, subject, A) if state == CONVERSE else (subject, term, state))
    return found


def steps(
    proof: Sequence[Row], hypothesis: Row, say: Callable[[Row], str], name: Callable[[int], str]
) -> list[str]:
    """A line for each inference, of which the last concludes the hypothesis."""
    premises, terms = path(proof, hypothesis[0])
    found = conclusions(premises, terms)
    lines, known = [], premises[0]
    for premise, conclusion, middle in zip(premises[1:], found[1:], terms[1:], strict=False):
        reasons = [say(known), say(premise)]
        if max(known[2], premise[2]) < I <= conclusion[2]:
            reasons.append(f"there are {name(middle)}")
        lines.append(f"{', and '.join(reasons)}, so {say(conclusion)}")
        known = conclusion
    if known[2] != hypothesis[2]:
        lines.append(f"{say(known)}, and there are {name(found[-1][0])}, so {say(hypothesis)}")
    elif known != hypothesis:
        lines.append(f"{say(known)}, so {say(hypothesis)}")
    return lines or [f"{say(hypothesis)} is a premise"]

"""The checker for one answer. It shares no code with the prover, and knows no syllogism.

Premises entail a hypothesis when they have no model together with its negation. One model is
enough to try: a new individual for each term and for each `some` formula, put into no more sets
than the `all` formulas demand. Every model holds such individuals, in at least those sets, so a
`no` or `some … not` formula that fails here fails everywhere.
"""

from collections import defaultdict
from collections.abc import Sequence

from sorites.logic.syllogistic.syntax import A, E, I, O, Row, negation
from sorites.logic.verdict import Verdict


def least_model(formulas: Sequence[Row]) -> dict[int, int]:
    """The individuals of each term, as the bits of a number."""
    members: dict[int, int] = defaultdict(int)
    individual = 1
    for term in {term for formula in formulas for term in formula[:2]}:
        members[term], individual = individual, individual << 1
    for subject, predicate, kind in formulas:
        if kind in (I, O):
            members[subject] |= individual
            members[predicate] |= individual if kind == I else 0
            individual <<= 1
    inclusions = [formula[:2] for formula in formulas if formula[2] == A]
    grown = True
    while grown:
        grown = False
        for subject, predicate in inclusions:
            if (wider := members[predicate] | members[subject]) != members[predicate]:
                members[predicate], grown = wider, True
    return members


def is_true(formula: Row, members: dict[int, int]) -> bool:
    subjects, predicates, kind = members[formula[0]], members[formula[1]], formula[2]
    examples = subjects & (predicates if kind in (E, I) else ~predicates)
    return bool(examples) == (kind in (I, O))


def false_formula(formulas: Sequence[Row]) -> Row | None:
    """A formula that the others contradict, or None if they all have a model."""
    members = least_model(formulas)
    return next((formula for formula in formulas if not is_true(formula, members)), None)


def entails(premises: Sequence[Row], hypothesis: Row) -> bool:
    return false_formula([*premises, negation(hypothesis)]) is not None


def verdict(kb: Sequence[Row], hypothesis: Row, answer: set[Row]) -> Verdict:
    if not answer.issubset(kb):
        return Verdict.INVENTED
    # With small sets first, each further model is built in a sweep or two.
    members = least_model(kb)
    cited = sorted(answer, key=lambda formula: members[formula[0]].bit_count())
    if entails(cited, hypothesis):
        spare = any(entails(cited[:n] + cited[n + 1 :], hypothesis) for n in range(len(cited)))
        return Verdict.REDUNDANT if spare else Verdict.CORRECT
    if entails(kb, hypothesis):
        return Verdict.INCOMPLETE if answer else Verdict.MISSED
    return Verdict.SPURIOUS if answer else Verdict.CORRECT

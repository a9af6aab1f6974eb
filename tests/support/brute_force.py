"""Validity by a search through models, with no rule of inference.

A region is a set of terms that one individual could belong to, and a model is a set of regions.
"""

import functools
import itertools

import numpy as np

A, E, I, O = range(4)  # noqa: E741


def bits(flags):
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


@functools.cache
def regions(terms, first, second, kind):
    """Those that would refute a universal formula or bear out a particular one, as bits."""
    every = np.arange(1 << terms)
    return bits((every >> first & 1 == 1) & (every >> second & 1 == (kind in (E, I))))


@functools.cache
def models(terms, first, second, kind):
    """Which of all 2 ** 2 ** terms models make the formula true, as bits."""
    occupied = np.arange(1 << (1 << terms)) & regions(terms, first, second, kind) != 0
    return bits(occupied == (kind in (I, O)))


def with_inhabitants(terms, formulas):
    return [*formulas, *((term, term, I) for term in range(terms))]


def satisfiable_in_any_model(terms, formulas):
    """Tries every model, so up to four terms."""
    left = -1
    for formula in with_inhabitants(terms, formulas):
        left &= models(terms, *formula)
    return left != 0


def satisfiable_in_fullest_model(terms, formulas):
    """Tries every region, and occupies all that no universal formula forbids."""
    formulas, allowed = with_inhabitants(terms, formulas), -1
    for formula in formulas:
        if formula[2] in (A, E):
            allowed &= ~regions(terms, *formula)
    return all(allowed & regions(terms, *f) for f in formulas if f[2] in (I, O))


def satisfiable(terms, formulas):
    search = satisfiable_in_any_model if terms <= 4 else satisfiable_in_fullest_model
    return search(terms, formulas)


def subsets(count):
    for size in range(count + 1):
        yield from map(frozenset, itertools.combinations(range(count), size))


def minimal_proofs(terms, premises, hypothesis):
    denial = (*hypothesis[:2], {A: O, E: I, I: E, O: A}[hypothesis[2]])
    if satisfiable(terms, [*premises, denial]):
        return []
    found = []
    for subset in subsets(len(premises)):
        if not any(proof <= subset for proof in found) and not satisfiable(
            terms, [*(premises[p] for p in subset), denial]
        ):
            found.append(subset)
    return found


def verdict(proofs, answer):
    if not proofs:
        return "spurious" if answer else "correct"
    if answer in proofs:
        return "correct"
    if any(proof < answer for proof in proofs):
        return "redundant"
    return "incomplete" if answer else "missed"


def random_premises(terms, count, rng):
    """Distinct premises, which may clash, repeat each other's work or form cycles."""
    premises = {}
    while len(premises) < count:
        first, second = rng.choice(terms, 2, replace=False).tolist()
        kind = int(rng.choice(4, p=[0.58, 0.15, 0.15, 0.12]))
        ends = frozenset((first, second)) if kind in (E, I) else (first, second)
        premises[ends, kind] = (first, second, kind)
    return list(premises.values())

"""Horn KBs as plain Python, with brute force and clingo to judge them.

A KB is a list of (conditions, conclusion).
"""

from itertools import combinations

import clingo
import numpy as np


def random_kb(rng, atoms, premises):
    """Distinct premises, with cycles and rival rules wherever chance puts them."""
    found = {}
    while len(found) < premises:
        *conditions, conclusion = rng.permutation(atoms)[: rng.choice([1, 2, 2, 3, 4])].tolist()
        found.setdefault((frozenset(conditions), conclusion), (tuple(conditions), conclusion))
    return list(found.values())


def rows_of(kb):
    return np.array([[*body, *[-1] * (16 - len(body)), head] for body, head in kb], np.int32)


def kb_of(rows):
    return [(tuple(atom for atom in row[:-1] if atom >= 0), row[-1]) for row in rows.tolist()]


def text_of(kb):
    return [
        " & ".join(f"x{atom}" for atom in body) + " -> " * bool(body) + f"x{head}"
        for body, head in kb
    ]


def rounds(kb):
    """From each atom that follows to the round of naive forward chaining that first gives it."""
    known, number = {}, 0
    while new := {head for body, head in kb if head not in known and known.keys() >= set(body)}:
        known |= dict.fromkeys(new, number)
        number += 1
    return known


def all_proofs(kb):
    """From each atom that follows to every least set of positions that derives it."""
    proofs = {}
    for size in range(1, len(kb) + 1):
        for chosen in map(frozenset, combinations(range(len(kb)), size)):
            for atom in rounds([kb[position] for position in chosen]):
                if not any(proof < chosen for proof in proofs.setdefault(atom, [])):
                    proofs[atom].append(chosen)
    return proofs


def clingo_model(kb):
    control = clingo.Control(["--warn=none"])
    control.add("".join(f"p({h}) :- {', '.join(f'p({a})' for a in body)}." for body, h in kb))
    control.ground([("base", [])])
    with control.solve(yield_=True) as models:
        (model,) = [model.symbols(atoms=True) for model in models]
    return {symbol.arguments[0].number for symbol in model}

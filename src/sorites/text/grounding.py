"""The ground rules that fire in a Datalog KB. Models import traces, so no prover may find them."""

from collections import defaultdict
from collections.abc import Iterator

from sorites.base.errors import InputError

MOST_MATCHES = 2_000_000

GroundAtom = tuple[int, ...]
"""Its sign, its predicate and its arguments. In a rule, the negative ones are variables."""
Clause = tuple[GroundAtom, ...]
"""The conclusion, and then any conditions."""


def fired_rules(premises: list[Clause]) -> list[Clause]:
    """Each way in which a rule's conditions come to hold, in the order of the rules."""
    needing: dict[GroundAtom, list[tuple[int, int]]] = defaultdict(list)
    for position, (_, *conditions) in enumerate(premises):
        for place, condition in enumerate(conditions):
            needing[_keys(condition)[0]].append((position, place))
    atoms = list(dict.fromkeys(premise[0] for premise in premises if len(premise) == 1))
    known, matches = set(atoms), 0
    listed: dict[GroundAtom, list[GroundAtom]] = defaultdict(list)

    def candidates(condition: GroundAtom) -> list[GroundAtom]:
        return min((listed[key] for key in _keys(condition)), key=len)

    def instances(rule: Clause, unmet: list[int], place: int, atom: GroundAtom) -> Iterator[Clause]:
        """Those in which `atom` meets the condition at `place`, and listed atoms the others."""
        nonlocal matches
        if (matches := matches + 1) > MOST_MATCHES:
            raise InputError(
                f"A search of this KB takes more than the limit of {MOST_MATCHES:,} matches of a "
                "condition, so no reply can show it. Use a smaller KB."
            )
        binding = {term: name for term, name in zip(rule[place], atom, strict=True) if term < 0}
        rule = tuple(tuple([binding.get(term, term) for term in each]) for each in rule)
        if rule[place] != atom:
            return
        if not (unmet := [other for other in unmet if other != place]):
            yield rule
            return
        place, fewest = min(((p, candidates(rule[p])) for p in unmet), key=lambda way: len(way[1]))
        for other in fewest:
            yield from instances(rule, unmet, place, other)

    fired: list[list[Clause]] = [[] for _ in premises]
    for atom in atoms:  # which grows
        for key in _keys(atom):
            listed[key].append(atom)
        for position, place in needing[_keys(atom)[0]]:
            rule = premises[position]
            for instance in instances(rule, [*range(1, len(rule))], place + 1, atom):
                fired[position].append(instance)
                if instance[0] not in known:
                    known.add(instance[0])
                    atoms.append(instance[0])
    return [instance for of_one_rule in fired for instance in of_one_rule]


def _keys(atom: GroundAtom) -> list[GroundAtom]:
    """Its predicate alone, and then with each argument that is no variable."""
    predicate = atom[0], atom[1], len(atom)
    return [predicate, *((*predicate, at, atom[at]) for at in range(2, len(atom)) if atom[at] >= 0)]

"""Datalog twins, compiled. A skeleton's nodes become entities, and its arrows become facts.

Each KB has a few rules of its own. A rule passes a *state* along a *link*, and some have *guards*:

    q(Y) :- p(X), r(Y,X).        -p(Y) :- q(X), -s(X,Y), c(Y).

Each rule has a *mirror*, in which every sign is the opposite, so no sign is the usual one. A
relation belongs to one rule and its mirror, and no rule leads from a predicate to itself. So an
entity gets at most one state, and a link gives nothing that it was not laid for.

The KB is two copies of the entities, and one fact that starts the proof in the first. No rule
applies to the *near misses*, which lead to the other copy:

    r(a,b)     -r(a,b')                                a flipped sign
    r(a,b)      r(b',a)                                swapped arguments
    r(a,b)  c(b)  s(b,d)     r(a,z')  c(a)  s(z',d')   a guard that holds of another entity

Here z is a *shadow* of b, with all of its links and the opposite guard. Each kind of near miss goes
with every link of one relation, on the proof and off it, so that none is rare or marks the way.
The proof has an odd number of links of the first two kinds, so that steady mistakes cannot cancel.
So does the way through the skeleton's bypass, which misleads whoever reads rules backwards.

A *literal* is twice a predicate's number, plus 1 if it is negated. Without negation the odd ones
are predicates of their own, and a mirror swaps its link's arguments.
"""

from typing import NamedTuple

import numpy as np

from sorites.base.arrays import Ints
from sorites.base.jit import kernel
from sorites.families import skeletons
from sorites.families.drafts import MOST_PREMISES, Batch, begin
from sorites.families.twins import PREDICATE_NAMES, SHORT, SHORTEST_DISTRACTOR
from sorites.logic.datalog.syntax import ATOM, MOST_ARGUMENTS, MOST_CONDITIONS, SIGNS, WIDTH
from sorites.logic.splitmix import SplitMix, below, mix, shuffle_front
from sorites.logic.syntax import FIRST_VARIABLE, NO_NAME

_STATES, _GUARDS = 4, MOST_CONDITIONS - 2  # the most predicates of state, and guards of a rule
_RULES = 4 * _STATES
"""Rule `2 * s` leaves the state `s`, and so does the next, which has guards."""
_MIRROR = 2
_PLAIN = 0x5555  # a bit for each rule without guards
_FIRST_GUARD = 6 * _STATES
_FLIPPED, _SWAPPED, _SHADOWED = 1, 2, 4
_SPARE = 64  # more facts than one arrow or one node brings
_ARROWS_TO_A_GUARD, _TRIES = 4, 8

# The columns of a rule, of which an arrow has the first three. Its link has X at place `_PLACES`, Y
# at the next, and then bystanders. A guard's side is `_SOURCE` for X, and `_TARGET` for Y.
_SOURCE, _TARGET, _LINK, _IS_USED, _MISSES, _PLACES = range(6)
_RULE = _LINK
_LITERALS = _PLACES + MOST_ARGUMENTS
_SIDES = _LITERALS + _GUARDS
# The columns of a node. `_ODD` has a bit for each relation that the way from the start uses an odd
# number of times. From `_MARKS`, each predicate of guard has a column, with its literal or 0.
_STATE, _LEVEL, _ODD, _SHADOW, _BLOCKED, _MARKS = range(6)


class Draft(NamedTuple):
    """One pair, and the dials that its parts need."""

    rules: Ints
    nodes: Ints
    arrows: Ints
    """The proof's come first. Their ends are entities: `2 * node + copy`."""
    facts: Ints
    """A literal, its arguments, and the level. Entities are numbered after the predicates."""
    arity: int
    signed: int
    """1 with negation, and else 0."""


@kernel()
def pairs(
    table: Ints,
    key: np.uint64,
    indices: Ints,
    split: int,
    converses: float,
    dials: tuple[int, int, bool],
) -> Batch:
    """`dials` is the arity, 1 for negation, and whether short proofs lose some dead ends."""
    total = largest = 0
    for index in indices:
        total += table[index % len(table), MOST_PREMISES]
        largest = max(largest, table[index % len(table), MOST_PREMISES])
    batch = Batch(
        np.zeros(len(indices) + 1, np.int64),
        np.empty((total, WIDTH), np.int32),
        np.empty(total, np.int32),
        np.empty((2 * len(indices), WIDTH), np.int32),
    )
    draft = Draft(
        np.empty((_RULES, _SIDES + _GUARDS), np.int64),
        np.empty((largest, _MARKS + _STATES * _GUARDS), np.int64),
        np.empty((largest, 3), np.int64),
        np.empty((largest + _SPARE, ATOM + 1), np.int64),
        dials[0],
        dials[1],
    )
    state, scratch = np.empty(1, np.uint64), skeletons.new_scratch(largest)
    for pair, index in enumerate(indices):
        length, forks, usual, room, distractors, least, _, pool, width = table[index % len(table)]
        is_converse, guards = begin(state, key, index, length, converses), width - 2
        is_small = dials[2] and length <= SHORT and not guards
        most = 4 * length + 11 if is_small else room * width - _RULES - 1 - is_converse
        size, names, thirds = 0, 0, 1 + max(length - SHORT, 0) if dials[2] else 3
        while size == 0 or _split_of(draft, size, names, guards) != split:
            extent = length, forks, usual, room
            count = skeletons.draw(state, scratch, extent, skeletons.ANY_SPLIT, False)
            skeleton, size = scratch.nodes[:count], 0
            states = 2 if length <= SHORT else _STATES - below(state, 2)
            _draw_rules(state, draft, states)
            nodes, arrows, odd = _label(state, draft, skeleton, length, states, thirds, is_converse)
            # A guard would betray the sign of its link.
            plain = odd & _PLAIN if guards and length > 1 else odd
            if plain:
                _choose_misses(state, draft, odd, plain, length)
                nodes = _mark(state, draft, nodes, arrows, length, guards)
                if 0 < 2 * nodes <= room * 5 // 4:
                    size = _state_facts(state, draft, nodes, arrows, most)
                names = PREDICATE_NAMES + 2 * nodes
        # A converse states what each twin leads to, so rules read backwards would give both.
        for copy in range(2 * is_converse):
            size = _put(draft, size, draft.nodes[length + 1, _STATE], 2 * length + 2 + copy, 0)
        rules = draft.rules[:, _IS_USED].sum()
        stop = max(size + distractors, least - rules)
        names = _add_distractors(state, draft, size, stop, names, length)
        for copy in range(2):
            _put(draft, stop + copy, draft.nodes[length, _STATE], 2 * length + copy, 0)
        _finish(state, draft, (stop, rules, guards, names, pool), batch, pair)
    return batch


@kernel()
def _draw_rules(state: SplitMix, draft: Draft, states: int) -> None:
    """The rules of each kind lead round the predicates of state, in an order of their own."""
    cycle, places = np.arange(states), np.arange(draft.arity)
    for kind in range(2):
        shuffle_front(state, cycle, states)
        for turn in range(states):
            source, bits = cycle[turn - 1], below(state, 2**16)
            relation = _STATES + 2 * source + kind
            shuffle_front(state, places, draft.arity)
            for sign in range(2):
                rule = draft.rules[4 * source + 2 * sign + kind]
                rule[_SOURCE] = 2 * source + sign
                rule[_TARGET] = 2 * cycle[turn] + (bits & 1 ^ sign)
                rule[_LINK] = 2 * relation + ((bits >> 1 ^ sign) & draft.signed)
                for term in range(draft.arity):
                    is_swapped = term < 2 and sign > draft.signed
                    rule[_PLACES + term] = places[term ^ is_swapped]
                for guard in range(_GUARDS):
                    first, own = _FIRST_GUARD + 2 * _GUARDS * source, bits >> 2 + 2 * guard
                    rule[_LITERALS + guard] = first + 2 * guard + (own & 1 ^ sign)
                    rule[_SIDES + guard] = own >> 1 & 1
    draft.rules[:, _IS_USED:_PLACES] = 0


@kernel()
def _label(
    state: SplitMix, draft: Draft, skeleton: Ints, length: int, states: int, thirds: int, more: int
) -> tuple[int, int, int]:
    """Give each node a state and each arrow a rule, and return how many there are of both.

    Third come the relations that both the proof and its bypass use an odd number of times, as bits.
    There are none if no rule fits the arrow that crosses. It keeps the proof, `more` nodes beyond
    it, the first step of each dead end that leaves it, and so many `thirds` of the other nodes.
    """
    rules, nodes, arrows = draft.rules, draft.nodes, draft.arrows
    numbers, count = np.zeros(len(skeleton), np.int64), 1
    nodes[0, _STATE], nodes[0, _LEVEL] = below(state, 2 * states), skeleton[0, skeletons.LEVEL]
    nodes[0, _ODD] = 0
    for node in range(1, len(skeleton)):
        own = _TARGET if skeleton[node, _TARGET] >> 1 == node else _SOURCE
        parent = numbers[skeleton[node, 1 - own] >> 1]
        # A single step keeps its way in instead, or all conclusions but the twin would refute it.
        is_kept = node <= length + more or (parent < length and (own == _TARGET) == (length > 1))
        if parent < 0 or (node > length and below(state, 3) >= thirds and not is_kept):
            numbers[node] = -1
            continue
        rule = int(below(state, _ARROWS_TO_A_GUARD) == 0)
        while rules[rule, 1 - own] != nodes[parent, _STATE]:
            rule += 2
        nodes[count, _STATE] = rules[rule, own]
        nodes[count, _LEVEL] = skeleton[node, skeletons.LEVEL]
        nodes[count, _ODD] = nodes[parent, _ODD] ^ 1 << (rule & ~_MIRROR)
        arrow = arrows[count - 1]
        arrow[own], arrow[1 - own], arrow[_RULE] = 2 * count, 2 * parent, rule
        numbers[node], count = count, count + 1
    source, target = numbers[skeleton[0, _SOURCE] >> 1], numbers[skeleton[0, _TARGET] >> 1]
    if min(source, target) < 0:
        return count, count - 1, nodes[length, _ODD]
    rule = 2 * nodes[source, _STATE] + (below(state, _ARROWS_TO_A_GUARD) == 0)
    rule ^= rules[rule, _TARGET] != nodes[target, _STATE]
    arrow, fits = arrows[count - 1], rules[rule, _TARGET] == nodes[target, _STATE]
    arrow[_SOURCE], arrow[_TARGET], arrow[_RULE] = 2 * source + 1, 2 * target, rule
    cycle = nodes[source, _ODD] ^ nodes[target, _ODD] ^ 1 << (rule & ~_MIRROR)
    return count, count, (nodes[length, _ODD] & ~cycle) * fits


@kernel()
def _choose_misses(state: SplitMix, draft: Draft, odd: int, plain: int, length: int) -> None:
    """Choose a relation for each kind of near miss, from the bits of `plain` and then of `odd`."""
    first = _any_bit(state, plain)
    second = _any_bit(state, odd ^ 1 << first) if draft.signed and odd != 1 << first else first
    used = 0
    for step in range(length):
        used |= 1 << draft.arrows[step, _RULE]
    guarded = _any_bit(state, used & ~_PLAIN) if used & ~_PLAIN else 1
    for rule, miss in ((first, _FLIPPED * draft.signed), (second, _SWAPPED), (guarded, _SHADOWED)):
        draft.rules[rule, _MISSES] |= miss
        draft.rules[rule ^ _MIRROR, _MISSES] |= miss
    # The mirror takes these near misses for links, so only the state rules them out.
    draft.rules[first, _IS_USED] = draft.rules[first ^ _MIRROR, _IS_USED] = 1


@kernel()
def _any_bit(state: SplitMix, bits: int) -> int:
    bit = below(state, _RULES)
    while not bits >> bit & 1:
        bit = below(state, _RULES)
    return bit


@kernel()
def _mark(state: SplitMix, draft: Draft, count: int, arrows: int, length: int, guards: int) -> int:
    """Give the nodes their guards and add the shadows. It returns the new number of nodes, or 0 if
    the proof has room for a shadow and got none."""
    nodes, plain, is_met = draft.nodes, count, guards == 0 or length == 1
    nodes[:count, _SHADOW:] = 0
    for number in range(arrows):
        arrow = draft.arrows[number]
        rule, own = draft.rules[arrow[_RULE]], guards * (arrow[_RULE] & 1)
        rule[_IS_USED] = 1
        for guard in range(own):
            literal = rule[_LITERALS + guard]
            nodes[arrow[rule[_SIDES + guard]] >> 1, _column(literal)] = literal
        if not (own and rule[_MISSES] & _SHADOWED):
            continue
        guard = below(state, own)
        literal, side = rule[_LITERALS + guard], rule[_SIDES + guard]
        holder, other = arrow[side] >> 1, arrow[1 - side] >> 1
        # Unless the proof needs this guard, a shadow on it would make a second proof.
        is_needed = number < length and 0 < holder < length
        if nodes[holder, _SHADOW] == 0 and (is_needed or holder > length):
            nodes[holder, _SHADOW], nodes[holder, _BLOCKED] = count, literal
            nodes[other, _column(literal)] = literal
            count, is_met = count + 1, is_met or is_needed
    for node in range(plain):
        if nodes[node, _SHADOW]:
            blocked = nodes[node, _BLOCKED]
            # Some other node gets the opposite guard too, so that it is not the rarer one.
            for _ in range(_TRIES):
                other = below(state, plain)
                if nodes[other, _column(blocked)] == 0:
                    nodes[other, _column(blocked)] = blocked ^ 1
                    break
    for node in range(plain):
        shadow = nodes[node, _SHADOW]
        if shadow:
            for column in range(nodes.shape[1]):
                nodes[shadow, column] = nodes[node, column]
            nodes[shadow, _column(nodes[node, _BLOCKED])] ^= 1
    return count * is_met


@kernel()
def _column(literal: int) -> int:
    return _MARKS + (literal - _FIRST_GUARD) // 2


@kernel()
def _state_facts(state: SplitMix, draft: Draft, count: int, arrows: int, most: int) -> int:
    """Write the start, the links and the guards. It returns how many, or 0 if that is too many."""
    nodes, terms = draft.nodes, np.empty(MOST_ARGUMENTS, np.int64)
    size = _put(draft, 0, nodes[0, _STATE], 0, 0)
    for number in range(arrows):
        source, target, which = draft.arrows[number]
        rule, level = draft.rules[which], nodes[target >> 1, _LEVEL]
        for term in range(2, draft.arity):
            terms[term] = below(state, 2 * count)
        for shadows in range(4):
            terms[_SOURCE] = _end(nodes, source, shadows & 1, which)
            terms[_TARGET] = _end(nodes, target, shadows >> 1, which)
            for miss in range(4 * (min(terms[_SOURCE], terms[_TARGET]) >= 0)):
                for copy in range(2 * (miss & rule[_MISSES] == miss)):
                    size = _link(draft, size, which, terms, copy, miss, level)
        if size > most:
            return 0
    for node in range(count):
        for column in range(_MARKS, nodes.shape[1]):
            for copy in range(2 * (nodes[node, column] > 0)):
                size = _put(draft, size, nodes[node, column], 2 * node + copy, nodes[node, _LEVEL])
        if size > most:
            return 0
    return size


@kernel()
def _end(nodes: Ints, entity: int, is_shadow: int, rule: int) -> int:
    """The entity, or its shadow (-1 if it has none), which changes copy where its guard fails."""
    node = nodes[entity >> 1]
    if not is_shadow or not node[_SHADOW]:
        return -1 if is_shadow else entity
    is_blocked = rule & 1 and (node[_BLOCKED] - _FIRST_GUARD) // (2 * _GUARDS) == rule // 4
    return 2 * node[_SHADOW] + (entity & 1 ^ is_blocked)


@kernel()
def _put(draft: Draft, size: int, literal: int, entity: int, level: int) -> int:
    fact = draft.facts[size]
    fact[0], fact[1], fact[ATOM] = literal, PREDICATE_NAMES + entity, level
    fact[2:ATOM] = NO_NAME
    return size + 1


@kernel()
def _link(draft: Draft, size: int, rule: int, terms: Ints, copy: int, miss: int, level: int) -> int:
    """A link with both mistakes stays in its copy, so that both copies have as many links."""
    _put(draft, size, draft.rules[rule, _LINK] ^ (miss & _FLIPPED), 0, level)
    for term in range(draft.arity):
        place = draft.rules[rule, _PLACES + (term ^ (term < 2 and miss >= _SWAPPED))]
        crosses = term == _TARGET and miss in (_FLIPPED, _SWAPPED)
        draft.facts[size, 1 + place] = PREDICATE_NAMES + (terms[term] ^ copy ^ crosses)
    return size + 1


@kernel()
def _add_distractors(
    state: SplitMix, draft: Draft, start: int, stop: int, names: int, length: int
) -> int:
    """Chains of links like the proof's, which nothing starts. Returns the new number of names."""
    terms, first = np.empty(MOST_ARGUMENTS, np.int64), names - PREDICATE_NAMES
    entities = 0
    for size in range(start, stop):
        step = (size - start) % max(length, SHORTEST_DISTRACTOR)
        entities += 1 + (step == 0)
        for term in range(draft.arity):
            terms[term] = first + (entities - 2 + term if term < 2 else below(state, entities))
        rule, level = draft.arrows[step % length, _RULE], draft.nodes[1, _LEVEL] + step
        _link(draft, size, rule, terms, 0, 0, level)
    return names + entities


@kernel()
def _split_of(draft: Draft, size: int, names: int, guards: int) -> int:
    """The one split that may hold this KB, by a hash that ignores names and order.

    It also ignores the signs and the places of links, so that every split has each as often.
    """
    colours, signed = np.zeros(names, np.uint64), draft.signed
    for number in range(_RULES):
        rule = draft.rules[number]
        if rule[_IS_USED]:
            own = mix(np.uint64(1 + (rule[_SOURCE] & signed) + 2 * (rule[_TARGET] & signed)))
            for guard in range(guards * (number & 1)):
                sign, side = rule[_LITERALS + guard] & signed, rule[_SIDES + guard]
                own += mix(np.uint64(8 + sign + 2 * side))
            for part in (_SOURCE, _TARGET, _LINK):
                colours[rule[part] & ~signed] += mix(own + np.uint64(part))
    total = np.uint64(0)
    for is_second in (False, True):
        for fact in draft.facts[:size]:
            own = colours[fact[0] & ~signed] + np.uint64(1 + (fact[0] & signed) * (fact[2] < 0))
            for slot in range(1, ATOM):
                if fact[slot] >= 0 and is_second:
                    own += mix(colours[fact[slot]])
                elif fact[slot] >= 0:
                    colours[fact[slot]] += mix(own)
            total += mix(own)
    return skeletons.split_of_hash(mix(total))


@kernel()
def _finish(
    state: SplitMix, draft: Draft, sizes: tuple[int, int, int, int, int], batch: Batch, pair: int
) -> None:
    """Add the facts, the rules and the hypotheses to the batch, shuffled and named at random."""
    facts, rules, guards, used, pool = sizes
    batch.offsets[pair + 1] = batch.offsets[pair] + facts + rules
    names, order = np.arange(pool), np.arange(batch.offsets[pair], batch.offsets[pair + 1])
    shuffle_front(state, names, used)
    shuffle_front(state, order, len(order))
    for number in range(facts + 2):
        fact, is_asked = draft.facts[number], number >= facts
        row = batch.hypotheses[2 * pair + number - facts] if is_asked else batch.rows[order[number]]
        row[:SIGNS], row[SIGNS] = NO_NAME, 0
        _predicate(row, 0, fact[0], draft.signed, names)
        for slot in range(1, ATOM):
            row[slot] = names[fact[slot]] if fact[slot] >= 0 else NO_NAME
        if not is_asked:
            batch.levels[order[number]] = fact[ATOM]
    for number in range(_RULES):
        if draft.rules[number, _IS_USED]:
            place, facts = order[facts], facts + 1
            _write_rule(state, draft, number, guards * (number & 1), names, batch.rows[place])
            batch.levels[place] = 0


@kernel()
def _write_rule(
    state: SplitMix, draft: Draft, number: int, guards: int, names: Ints, row: Ints
) -> None:
    """With its conditions in random order, and its variables numbered as those bring them."""
    rule, places = draft.rules[number], np.arange(1, 3 + guards)
    shuffle_front(state, places, len(places))
    row[:SIGNS], row[SIGNS] = NO_NAME, 0
    for atom in range(3 + guards):
        column = (_TARGET, _SOURCE, _LINK)[atom] if atom < 3 else _LITERALS + atom - 3
        place = places[atom - 1] if atom else 0
        _predicate(row, place, rule[column], draft.signed, names)
        if column == _LINK:
            for term in range(draft.arity):
                row[place * ATOM + 1 + rule[_PLACES + term]] = FIRST_VARIABLE - term
        else:
            side = column if atom < 3 else rule[_SIDES + atom - 3]
            row[place * ATOM + 1] = FIRST_VARIABLE - side
    variables, count = np.zeros(MOST_ARGUMENTS, np.int64), 0
    for turn in range(SIGNS):
        slot = (turn + ATOM) % SIGNS  # the conclusion comes last
        term = FIRST_VARIABLE - row[slot]
        if term >= 0:
            if variables[term] == 0:
                variables[term], count = FIRST_VARIABLE - count, count + 1
            row[slot] = variables[term]


@kernel()
def _predicate(row: Ints, place: int, literal: int, signed: int, names: Ints) -> None:
    row[place * ATOM] = names[literal & ~signed]
    row[SIGNS] |= (literal & signed) << place

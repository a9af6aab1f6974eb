"""The first wrong step of each answer, where premises lead from conditions to a conclusion.

A row's last name is its conclusion, and its other names are conditions. The conditions of the
hypothesis are given. Whether a step follows is judged from all that the answer cites, so the order
decides only which fault comes first, and whether the proof is written from the goal backwards.
"""

from typing import NamedTuple

import numpy as np

from sorites.base.arrays import Bools, Ints, Ragged
from sorites.base.jit import compiled, jitable
from sorites.logic.interface import REVERSED, Arrays, Problems, WrongStep, WrongSteps

_BRANCH, _SKIPPED, _BACKWARDS, _INVENTED, _REPEAT, _STOP, *_ = range(len(WrongStep))
_ABSENT, _GIVEN = -2, -1


class _SlotLists(NamedTuple):
    """For each constant, a linked list of the slots of one KB that name it."""

    as_condition: Ints
    as_conclusion: Ints
    following: Ints


class _ConstantSet(NamedTuple):
    """A set of constants, which is cleared in time proportional to its size."""

    by: Ints
    """For each constant, the premise that added it, `_GIVEN` or `_ABSENT`."""
    members: Ints
    size: Ints


def wrong_steps(problems: Problems, written: Ragged, items: Ints) -> WrongSteps:
    """Of these items, whose answers must be wrong. The others get none."""
    _, rows, kb_index, hypotheses, constants = arrays = problems.arrays()
    most = int(problems.kbs.sizes.max(initial=0))
    links = _SlotLists(
        *(np.full(size, -1) for size in (constants, constants, most * rows.shape[1]))
    )
    sets = tuple(
        _ConstantSet(np.full(constants, _ABSENT), np.empty(constants, int), np.zeros(1, int))
        for _ in range(5)
    )
    order = items[np.lexsort((hypotheses[items, 0], kb_index[items]))]
    given, found = (order, written.offsets, written.values), WrongSteps.none(len(written))
    compiled(_find_all)(arrays, given, links, sets, np.zeros(most, bool), found)
    return found


@jitable
def _clear(found: _ConstantSet) -> None:
    for place in range(found.size[0]):
        found.by[found.members[place]] = _ABSENT
    found.size[0] = 0


@jitable
def _add(found: _ConstantSet, constant: int, by: int) -> None:
    if constant >= 0 and found.by[constant] == _ABSENT:
        found.by[constant], found.members[found.size[0]] = by, constant
        found.size[0] += 1


@jitable
def _applies(row: Ints, by: Ints) -> bool:
    missing = 0
    for slot in range(len(row) - 1):
        missing += row[slot] >= 0 and by[row[slot]] == _ABSENT
    return missing == 0


@jitable
def _derive(kb: Ints, links: _SlotLists, allowed: Bools, found: _ConstantSet) -> None:
    """Add all that follows by the allowed premises. An empty `allowed` allows them all."""
    head = 0
    while head < found.size[0]:
        slot = links.as_condition[found.members[head]]
        head += 1
        while slot >= 0:
            premise = slot // kb.shape[1]
            if (len(allowed) == 0 or allowed[premise]) and _applies(kb[premise], found.by):
                _add(found, kb[premise, -1], premise)
            slot = links.following[slot]


@jitable
def _need(
    kb: Ints, links: _SlotLists, allowed: Bools, by: Ints, is_proof: bool, found: _ConstantSet
) -> None:
    """Add the conditions of the allowed premises that conclude a member.

    With all allowed, only those that apply under `by`. With `is_proof`, only those that `by` names.
    """
    head = 0
    while head < found.size[0]:
        constant = found.members[head]
        slot, head = links.as_conclusion[constant], head + 1
        while slot >= 0:
            premise = slot // kb.shape[1]
            counts = allowed[premise] if len(allowed) else _applies(kb[premise], by)
            if counts and (not is_proof or by[constant] == premise):
                for column in range(kb.shape[1] - 1):
                    _add(found, kb[premise, column], premise)
            slot = links.following[slot]


@jitable
def _link(kb: Ints, links: _SlotLists, is_on: bool) -> None:
    for premise in range(len(kb)):
        for column in range(kb.shape[1]):
            constant, slot = kb[premise, column], premise * kb.shape[1] + column
            if constant >= 0:
                firsts = links.as_conclusion if column == kb.shape[1] - 1 else links.as_condition
                links.following[slot] = firsts[constant]
                firsts[constant] = slot if is_on else -1


def _find_all(
    arrays: Arrays,
    given: tuple[Ints, ...],
    links: _SlotLists,
    sets: tuple[_ConstantSet, ...],
    cited: Bools,
    wrong: WrongSteps,
) -> None:
    """`derivable` and `useful` are searched in the KB, `derived` and `needed` in the answer."""
    (offsets, rows, kb_index, hypotheses, _), (items, bounds, answers) = arrays, given
    derivable, useful, derived, needed, reached = sets
    kb, number, assumed = rows[:0], -1, -1
    for item in items:
        start, goal = hypotheses[item, 0], hypotheses[item, -1]
        if kb_index[item] != number or start != assumed:
            if kb_index[item] != number:
                _link(kb, links, False)
                number = kb_index[item]
                kb = rows[offsets[number] : offsets[number + 1]]
                _link(kb, links, True)
            assumed = start
            _clear(derivable)
            _add(derivable, start, _GIVEN)
            for premise in range(len(kb) if start < 0 else 0):
                if kb[premise, 0] < 0:
                    _add(derivable, kb[premise, -1], premise)
            _derive(kb, links, cited[:0], derivable)
        steps = answers[bounds[item] : bounds[item + 1]]
        for found in (useful, derived, needed, reached):
            _clear(found)
        _add(derived, start, _GIVEN)
        for step in steps:
            if 0 <= step < len(kb):
                cited[step] = True
                if kb[step, 0] < 0:
                    _add(derived, kb[step, -1], step)
        _derive(kb, links, cited, derived)
        is_valid, is_proved = derivable.by[goal] != _ABSENT, derived.by[goal] != _ABSENT
        _add(needed, goal, _GIVEN)
        _need(kb, links, cited, derived.by, is_proved, needed)
        if is_valid and not is_proved:
            _add(useful, goal, _GIVEN)
            _need(kb, links, cited[:0], derivable.by, is_proved, useful)

        from_goal = False
        if 0 <= steps[0] < len(kb) and not _applies(kb[steps[0]], derived.by):
            for constant in kb[steps[0]]:
                from_goal |= constant == goal
        _add(reached, goal if from_goal else start, _GIVEN)
        kind, place = -1, 0
        while kind < 0 and place < len(steps):
            step = steps[place]
            if not 0 <= step < len(kb):
                kind = _BACKWARDS if step == REVERSED else _INVENTED
            elif not cited[step]:
                kind = _REPEAT
            elif is_proved:
                conclusion = kb[step, -1]
                is_used = needed.by[conclusion] != _ABSENT and derived.by[conclusion] == step
                kind = -1 if is_used else _BRANCH
            else:
                row, conclusion = kb[step], kb[step, -1]
                is_useful = useful.by[conclusion] != _ABSENT and _applies(row, derivable.by)
                follows, meets = _applies(row, derived.by), reached.by[conclusion] != _ABSENT
                if from_goal:
                    follows, meets = needed.by[conclusion] != _ABSENT, False
                    for condition in row[:-1]:
                        meets |= condition >= 0 and reached.by[condition] != _ABSENT
                        _add(reached, condition, step)
                else:
                    _add(reached, conclusion, step)
                if meets and not follows and not is_useful:
                    kind = _BACKWARDS
                elif is_valid and not is_useful:
                    kind = _BRANCH
                elif not follows:
                    kind = _SKIPPED
                elif meets and not from_goal:
                    kind = _REPEAT
            if kind < 0:
                cited[step] = False
                place += 1
        wrong.kinds[item], wrong.places[item] = _STOP if kind < 0 else kind, place
        for step in steps:
            if 0 <= step < len(kb):
                cited[step] = False

"""The checker for many answers at once, with each answer's Hamming distance."""

import numpy as np

from sorites.base.jit import kernel
from sorites.base.ragged import Bools, Ints, Ragged
from sorites.logic.implication.graph import group_arcs
from sorites.logic.interface import Grades, Problems
from sorites.logic.verdict import Verdict

Graph = tuple[Ints, Ints, Ints]

_CORRECT, _REDUNDANT = Verdict.CORRECT.code, Verdict.REDUNDANT.code
_INCOMPLETE, _MISSED = Verdict.INCOMPLETE.code, Verdict.MISSED.code
_SPURIOUS, _INVENTED = Verdict.SPURIOUS.code, Verdict.INVENTED.code
_FAR = 1 << 30

_group_arcs = kernel()(group_arcs)


def grade(problems: Problems, answers: Ragged) -> Grades:
    """No answer may repeat a position. One outside its KB is an invented premise."""
    if len(answers) != len(problems.hypotheses):
        raise ValueError("each hypothesis needs one answer")
    return Grades(
        *_grade_all(*problems.arrays(), problems.grouped(), answers.offsets, answers.values)
    )


@kernel()
def _distances(graph: Graph, source: int, allowed: Bools) -> Ints:
    """The fewest allowed premises that lead from `source` to each constant."""
    starts, targets, positions = graph
    distances = np.full(len(starts) - 1, _FAR, np.int32)
    distances[source] = 0
    reached = [np.int64(source)]
    for constant in reached:
        for arc in range(starts[constant], starts[constant + 1]):
            if allowed[positions[arc]] and distances[targets[arc]] == _FAR:
                distances[targets[arc]] = distances[constant] + 1
                reached.append(np.int64(targets[arc]))
    return distances


@kernel()
def _topological_order(graph: Graph, source: int, distances: Ints) -> Ints:
    """The constants reached from `source`, antecedents first; empty if they hold a cycle."""
    starts, targets, _ = graph
    waiting = np.zeros(len(distances), np.int32)
    reached = 0
    for constant in range(len(distances)):
        if distances[constant] < _FAR:
            reached += 1
            for arc in range(starts[constant], starts[constant + 1]):
                waiting[targets[arc]] += 1
    order = np.empty(reached, np.int32)
    order[0] = source
    head, tail = 0, 1 if waiting[source] == 0 else 0
    while head < tail:
        for arc in range(starts[order[head]], starts[order[head] + 1]):
            waiting[targets[arc]] -= 1
            if waiting[targets[arc]] == 0:
                order[tail] = targets[arc]
                tail += 1
        head += 1
    return order[: reached if tail == reached else 0]


@kernel()
def _least_change(graph: Graph, order: Ints, goal: int, chosen: Bools) -> int:
    """The least, over all proofs, of premises not chosen less premises chosen."""
    starts, targets, positions = graph
    costs = np.full(len(starts) - 1, _FAR, np.int32)
    costs[order[0]] = 0
    for constant in order:
        for arc in range(starts[constant], starts[constant + 1]):
            cost = costs[constant] + (-1 if chosen[positions[arc]] else 1)
            costs[targets[arc]] = min(costs[targets[arc]], cost)
    return costs[goal]


@kernel()
def _small_change(graph: Graph, source: int, goal: int, chosen: Bools) -> int:
    """The same sum for one proof that adds the fewest premises.

    With cycles the least sum is a longest-path problem, so this bound stands in for it.
    """
    starts, targets, positions = graph
    costs = np.full(len(starts) - 1, _FAR, np.int32)
    costs[source] = 0
    reached = [np.int64(source)]
    level_start = 0
    while costs[goal] == _FAR:
        level_end = len(reached)
        for adding in (False, True):
            turn = level_start
            while turn < (level_end if adding else len(reached)):
                constant = reached[turn]
                for arc in range(starts[constant], starts[constant + 1]):
                    if chosen[positions[arc]] != adding and costs[targets[arc]] == _FAR:
                        costs[targets[arc]] = costs[constant] + (1 if adding else -1)
                        reached.append(np.int64(targets[arc]))
                turn += 1
            level_end = turn
        level_start = level_end
    return costs[goal]


@kernel()
def _grade_all(
    offsets: Ints,
    premises: Ints,
    kb_index: Ints,
    hypotheses: Ints,
    constants: int,
    order: Ints,
    answer_offsets: Ints,
    cited: Ints,
) -> tuple[Ints, Ints]:
    verdicts = np.empty(len(order), np.int8)
    hamming = np.empty(len(order), np.int32)
    kb, source = -1, -1
    for item in order:
        if kb_index[item] != kb:
            kb, source = kb_index[item], -1
            rows = premises[offsets[kb] : offsets[kb + 1]]
            graph = _group_arcs(rows[:, 0], rows[:, 1], constants)
            everything = np.ones(len(rows), np.bool_)
        if hypotheses[item, 0] != source:
            source = hypotheses[item, 0]
            distances = _distances(graph, source, everything)
            topological = _topological_order(graph, source, distances)
        goal = hypotheses[item, 1]
        answer = cited[answer_offsets[item] : answer_offsets[item + 1]]
        chosen = np.zeros(len(rows), np.bool_)
        invented = False
        for position in answer:
            if 0 <= position < len(rows):
                chosen[position] = True
            else:
                invented = True

        if distances[goal] == _FAR:
            verdict, change = (_SPURIOUS if len(answer) else _CORRECT), 0
        elif len(answer) == 0:
            verdict, change = _MISSED, distances[goal]
        else:
            needed = _distances(graph, source, chosen)[goal]
            if needed == len(answer):
                verdict, change = _CORRECT, -needed
            else:
                verdict = _INCOMPLETE if needed == _FAR else _REDUNDANT
                if len(topological):
                    change = _least_change(graph, topological, goal, chosen)
                else:
                    change = min(distances[goal], _small_change(graph, source, goal, chosen))
        verdicts[item] = _INVENTED if invented else verdict
        hamming[item] = len(answer) + change
    return verdicts, hamming

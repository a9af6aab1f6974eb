"""Baselines that score without reasoning. A model's score means something only above them.

The first few look at the hypothesis alone or remember their training set. The rest search the KB,
but never backtrack or ignore the direction of the arrows.
"""

import operator
from collections import defaultdict
from dataclasses import dataclass
from functools import reduce
from typing import Annotated

import numpy as np

from sorites.base.arrays import Bools, Ints, Ragged
from sorites.base.jit import sized
from sorites.base.seeds import Hashes, scramble, sum_by
from sorites.data.isomorphism import TRUTH, Incidence, colours, incidence, item_shapes
from sorites.data.questions import Examples, Question, Questions
from sorites.logic.syntax import NO_NAME, Syntax
from sorites.models.chaining import walked
from sorites.models.interface import Context
from sorites.models.settings import Between, Configured

_PREMISES_AT_ONCE = 5_000_000

Ways = dict[int, list[tuple[int, list[int]]]]
"""From a constant to the premises that lead on from it: each one's position, and where it leads."""

_MODULUS, _MULTIPLIER = 2**31 - 1, 48_271  # Park and Miller's generator, which never overflows
_OPEN, _DONE = 1, 2


class AlwaysInvalid:
    """Always answers "no proof"."""

    def predict(self, questions: Questions) -> list[list[int]]:
        return [[] for _ in range(len(questions))]


class Local:
    """Picks the premise that equals the hypothesis, if there is one."""

    def predict(self, questions: Questions) -> list[list[int]]:
        premises, hypotheses = (
            _hashes(questions.syntax.canonical(rows))
            for rows in (questions.kbs.values, questions.hypotheses)
        )
        return _cite(questions, premises, np.arange(len(questions)), hypotheses)


class Lookup:
    """For A -> B, picks the premises seen both in a training proof from A and in one to B."""

    def fit(self, train: Examples, context: Context) -> None:
        from scipy import sparse

        self._known, features, proofs = _training_table(train, context)
        steps = np.concatenate([_step_hashes(train), _step_hashes(context.validation)])
        self._premises = np.unique(steps)
        uses = sparse.csr_array(
            (np.ones(len(steps), bool), self._premises.searchsorted(steps), proofs.offsets),
            shape=(len(proofs), len(self._premises)),
        )
        slots, items = np.nonzero(features < len(self._known))
        mentions = sparse.csr_array(
            (np.ones(len(items), bool), (features[slots, items], items)),
            shape=(len(self._known) + 1, len(proofs)),
        )
        self._seen = mentions @ uses  # by feature and premise

    def predict(self, questions: Questions) -> list[list[int]]:
        ends = _ends(questions)
        ends = np.where(ends == NO_NAME, ends.max(axis=1, keepdims=True), ends)  # rules out nothing
        first, *others = (self._seen[slot] for slot in _places(self._known, ends.T))
        asked, shared = reduce(operator.mul, others, first).nonzero()
        return _cite(questions, _hashes(questions.kbs.values), asked, self._premises[shared])


class Linear:
    """A logistic regression for each premise position, on the one-hot hypothesis alone."""

    def fit(self, train: Examples, context: Context) -> None:
        from sorites.models.logistic import fit_logistic

        self._known, features, proofs = _training_table(train, context)
        # Positions that the same proofs use share one regression, as do all that no proof uses.
        targets = np.packbits(proofs.to_mask(context.max_premises), axis=0).T
        distinct: dict[bytes, int] = {}
        numbers = [distinct.setdefault(column.tobytes(), len(distinct)) for column in targets]
        self._regressions = np.array(numbers, int)
        weights = np.zeros((len(distinct), len(self._known) + 2), np.float32)
        weights[:, -1] = -1  # a position that no proof uses is never picked
        for number, packed in enumerate(distinct):
            is_used = np.unpackbits(np.frombuffer(packed, np.uint8), count=len(proofs)).view(bool)
            if is_used.any():
                weights[number] = fit_logistic(features, is_used, len(self._known))
        self._weights = weights.T.copy()

    def predict(self, questions: Questions) -> Bools:
        slots = _places(self._known, _ends(questions).T)
        picked = sum(self._weights[slot] for slot in slots) + self._weights[-1] > 0
        return picked.take(self._regressions[: questions.sizes.max(initial=0)], axis=1)


def _ends(questions: Questions) -> Ints:
    """A number for each slot of each hypothesis, from its constant, its role and the kind."""
    syntax, rows = questions.syntax, questions.hypotheses.astype(np.int64)
    names, roles = syntax.names(rows), np.array(syntax.roles)
    ends = (syntax.kinds_of(rows)[:, None] << 32) + (roles[-1] + 1) * names + roles
    return np.where(names == NO_NAME, NO_NAME, ends)


def _training_table(train: Examples, context: Context) -> tuple[Ints, Ints, Ragged]:
    """The ends that occur; by slot and example, the place of each among those; and the proofs.

    With nothing to tune, a baseline learns from the validation examples too.
    """
    ends = np.concatenate([_ends(train), _ends(context.validation)])
    known = np.unique(ends[ends != NO_NAME])
    features = np.ascontiguousarray(_places(known, ends.T), np.uint32)
    return known, features, Ragged.join([train.proofs, context.validation.proofs])


def _places(known: Ints, values: Ints) -> Ints:
    """Where each value stands in `known`, which ascends; one past its end if it is not there."""
    places = known.searchsorted(values)
    padded = np.append(known, np.zeros(1, known.dtype))
    return np.where(padded[places] == values, places, len(known))


def _hashes(rows: Ints) -> Hashes:
    return scramble(*rows.T)


def _step_hashes(examples: Examples) -> Hashes:
    starts = np.repeat(examples.kbs.offsets[examples.kb_index], examples.proofs.sizes)
    return _hashes(examples.kbs.values)[starts + examples.proofs.values]


def _cite(questions: Questions, premises: Hashes, asked: Ints, wanted: Hashes) -> list[list[int]]:
    """For question `asked[i]`, cite the premise `wanted[i]` if its KB has it. `asked` ascends."""
    kbs, distinct = questions.kbs, np.unique(wanted)
    numbers = _places(distinct, premises)
    rows = np.flatnonzero(numbers < len(distinct))[::-1]  # of equal premises, the last is cited
    keys, first = np.unique(kbs.owners[rows] * len(distinct) + numbers[rows], return_index=True)
    kb = questions.kb_index[asked].astype(np.int64)
    places = _places(keys, kb * len(distinct) + distinct.searchsorted(wanted))
    is_there = places < len(keys)
    positions = rows[first[places[is_there]]] - kbs.offsets[kb[is_there]]
    sizes = np.bincount(asked[is_there], minlength=len(questions))
    return [answer.tolist() for answer in Ragged.from_sizes(sizes, positions)]


class Shapes:
    """Carries a training proof over to the same question under other names, and knows no other."""

    sees_names = False

    def fit(self, train: Examples, context: Context) -> None:
        parts = (examples[examples.valid] for examples in (train, context.validation))
        self._tables = [(part, *np.unique(item_shapes(part), return_index=True)) for part in parts]
        self._sizes = np.append(train.kbs.sizes, context.validation.kbs.sizes)

    def predict(self, questions: Questions) -> list[list[int]]:
        answers: list[list[int]] = [[] for _ in range(len(questions))]
        asked = np.flatnonzero(np.isin(questions.sizes, self._sizes))
        shapes = item_shapes(questions[asked])
        for examples, known, firsts in self._tables:
            found = np.flatnonzero(np.isin(shapes, known))
            parts = 1 + questions.sizes[asked[found]].sum() // _PREMISES_AT_ONCE
            for part in np.array_split(found, parts):
                new, old = (
                    questions[asked[part]],
                    examples[firsts[known.searchsorted(shapes[part])]],
                )
                rows = asked[part], new, _premise_colours(new), old.proofs, _premise_colours(old)
                for index, question, own, proof, stored in zip(*rows, strict=True):
                    answers[index] = _carried(stored[proof], question, own, questions.syntax)
        return answers


def _premise_colours(questions: Questions) -> list[Hashes]:
    premises = colours(questions, incidence(questions), with_premises=True).premises
    return np.split(premises, questions.sizes.cumsum())[:-1]


def _carried(proof: Hashes, question: Question, premises: Hashes, syntax: Syntax) -> list[int]:
    """A premise of each colour. Among equals, it takes one that joins the later steps."""
    steps: list[int] = []
    names: Ints = syntax.names(question.premises)
    met = set(syntax.names(question.hypothesis).tolist())
    for colour in proof[::-1]:
        equals = [p for p in np.flatnonzero(premises == colour).tolist() if p not in steps]
        if not equals:
            return []
        steps.append(max(equals, key=lambda p: len(met.intersection(names[p].tolist()))))
        met = met.union(names[steps[-1]].tolist()) - {NO_NAME}
    return steps[::-1]


class Walk:
    """Walks from a hypothesis's first constant, and answers "no proof" at the first dead end.

    At a fork it takes the premise that ends the walk, or else the one with most ways on. A
    hypothesis of a single constant is walked backwards, to premises without conditions.
    """

    def predict(self, questions: Questions) -> list[list[int]] | list[Ints]:
        if questions.syntax.has_derivations:
            return walked(questions, self.predict, backwards=True)
        answers: list[list[int]] = [[] for _ in range(len(questions))]
        syntax = questions.syntax
        ends = syntax.names(questions.hypotheses)[:, [0, -1]].tolist()
        for premises, indices in questions.by_kb():
            forward, backward = _ways(premises, syntax)
            for index in indices[syntax.kinds_of(questions.hypotheses[indices]) == 0].tolist():
                first, last = ends[index]
                if first == NO_NAME:
                    answers[index] = _walk(backward, last, first)[::-1]
                else:
                    answers[index] = _walk(forward, first, last)
        return answers


def _ways(premises: Ints, syntax: Syntax) -> tuple[Ways, Ways]:
    """Forwards and backwards. Only formulas of the first kind are arrows."""
    forward: Ways = defaultdict(list)
    backward: Ways = defaultdict(list)
    rows = zip(syntax.names(premises).tolist(), syntax.kinds_of(premises).tolist(), strict=True)
    for position, ((*slots, last), kind) in enumerate(rows):
        if kind == 0:
            conditions = [constant for constant in slots if constant != NO_NAME]
            backward[last].append((position, conditions))
            for constant in conditions:
                forward[constant].append((position, [last]))
    return forward, backward


def _walk(ways: Ways, start: int, goal: int) -> list[int]:
    def outlook(way: tuple[int, list[int]]) -> tuple[bool, int]:
        onward = [len(ways[constant]) for constant in way[1] if constant != goal]
        return not onward, min(onward, default=0)

    steps, pending, visited = [], [start], {goal}
    while pending:
        constant = pending.pop()
        if constant not in visited:
            visited.add(constant)
            usable = [w for w in ways[constant] if w[1] in ([], [goal]) or set(w[1]) - visited]
            if not usable:
                return []
            position, onward = max(usable, key=outlook)
            steps.append(position)
            pending += onward
    return steps


@dataclass(eq=False)
class Walks(Configured):
    """Cites the first of `count` random walks that arrives, or else answers "no proof".

    A walk takes a premise that meets the goal within `ahead` steps, or else any that goes on for
    that many. It starts at the hypothesis's last constant if it goes `backwards`, as it always
    does from a single constant: it then picks a rule for each constant that it needs.
    """

    count: Annotated[int, Between(1, 1_000_000)] = 8
    ahead: Annotated[int, Between(0, 1_000_000)] = 0
    backwards: bool = False

    def predict(self, questions: Questions) -> list[Ints]:
        if questions.syntax.has_derivations:
            return walked(questions, self.predict, self.backwards)
        graph, syntax, kbs = incidence(questions), questions.syntax, questions.kbs
        contents = sum_by(kbs.owners, scramble(*kbs.values.T), len(kbs))[questions.kb_index]
        seeds = 1 + (scramble(contents, *questions.hypotheses.T) % (_MODULUS - 1)).astype(np.int64)
        first, last = graph.ends[:, 0], graph.ends[:, -1]
        is_backward = self.backwards | (graph.kinds[first] == TRUTH)
        origins, goals = np.where(is_backward, [last, first], [first, last])
        answers: list[Ints] = [np.zeros(0, int)] * len(questions)
        for backwards in np.unique(is_backward).tolist():
            is_arrow = syntax.kinds_of(questions.hypotheses) == 0
            asked = np.flatnonzero(is_arrow & (is_backward == backwards))
            asked = asked[np.argsort(goals[asked])]  # one look ahead serves all with that goal
            is_out = (graph.roles == syntax.roles[-1]) == backwards
            ways = graph, is_out, _goes_on(graph, is_out, self.ahead)
            walk = sized(_walk_at_random, 10 * self.count * int(questions.sizes[asked].sum()))
            found = walk(*ways, origins[asked], goals[asked], seeds[asked], self.count, self.ahead)
            for index, steps in zip(asked, Ragged.from_sizes(*found), strict=True):
                positions = steps - graph.starts[questions.kb_index[index]]
                answers[index] = positions if backwards else positions[::-1]
        return answers


@dataclass(eq=False)
class Lookahead(Walks):
    count: Annotated[int, Between(1, 1_000_000)] = 4
    ahead: Annotated[int, Between(0, 1_000_000)] = 3


def _goes_on(graph: Incidence, is_out: Bools, steps: int) -> Bools:
    """Which nodes are arrows that begin a walk of so many steps, or one that ends in facts."""
    nodes = np.repeat(np.arange(len(graph.kinds)), np.diff(graph.offsets))
    goes_on: Bools = graph.kinds == 0
    for _ in range(steps - 1):
        has_way = graph.kinds == TRUTH
        has_way[graph.neighbours[goes_on[nodes] & is_out]] = True
        stuck = nodes[goes_on[nodes] & ~is_out & ~has_way[graph.neighbours]]
        if not len(stuck):
            break
        goes_on[stuck] = False
    return goes_on


def _walk_at_random(
    graph: Incidence,
    is_out: Bools,
    goes_on: Bools,
    origins: Ints,
    goals: Ints,
    seeds: Ints,
    count: int,
    ahead: int,
) -> tuple[Ints, Ints]:
    """The size of each answer, and their premises' nodes, from the goal to the origin.

    A walk leaves a constant, and enters a premise, by an edge that `is_out`.
    """
    offsets, neighbours, far = graph.offsets, graph.neighbours, ahead + 1
    distances, states = np.full(len(goes_on), far), np.zeros(len(goes_on), np.int64)
    ways = np.zeros(len(goes_on), np.int64)
    sizes = np.zeros(len(goals), np.int64)
    cited, near = [0] * 0, [0] * 0  # empty lists whose type Numba can tell
    for question in range(len(goals)):
        goal, draw = goals[question], seeds[question]
        if not near or near[0] != goal:  # find what lies within `ahead` steps of the goal
            for node in near:
                distances[node] = far
            near, distances[goal], head = [goal], 0, 0
            while head < len(near):
                node, head = near[head], head + 1
                is_premise, distance = graph.kinds[node] >= 0, distances[node]
                if distance == ahead and not is_premise:
                    continue
                for edge in range(offsets[node], offsets[node + 1]):
                    other = neighbours[edge]
                    if is_out[edge] == is_premise and distances[other] == far:
                        is_near = is_premise or graph.kinds[other] == 0
                        if not is_premise:
                            for on in range(offsets[other], offsets[other + 1]):
                                is_near &= is_out[on] or distances[neighbours[on]] <= distance
                        if is_near:
                            distances[other] = distance + (not is_premise)
                            near.append(other)
        for _ in range(count):
            pending, visited, before = [origins[question]], [goal], len(cited)
            states[goal] = _DONE
            while pending:
                node = pending[-1]
                if states[node]:
                    if states[pending.pop()] == _OPEN:
                        states[node] = _DONE
                        cited.append(ways[node])
                    continue
                states[node], best, ties = _OPEN, far, 0
                visited.append(node)
                for edge in range(offsets[node], offsets[node + 1]):
                    way = neighbours[edge]
                    distance = distances[way]
                    if is_out[edge] and distance <= best and (distance < far or goes_on[way]):
                        is_circular = False
                        for on in range(offsets[way], offsets[way + 1]):
                            is_circular |= not is_out[on] and states[neighbours[on]] == _OPEN
                        if not is_circular:
                            best, ties = distance, 1 + ties * (distance == best)
                            draw = draw * _MULTIPLIER % _MODULUS
                            if draw % ties == 0:
                                ways[node] = way
                if not ties:
                    break
                for on in range(offsets[ways[node]], offsets[ways[node] + 1]):
                    if not is_out[on] and not states[neighbours[on]]:
                        pending.append(neighbours[on])
            for node in visited:
                states[node] = 0
            if not pending:
                sizes[question] = len(cited) - before
                break
            del cited[before:]
    return sizes, np.array(cited, np.int64)


class Undirected:
    """Cites a shortest path between the hypothesis's ends, along the arrows or against them.

    It answers "no proof" if there is none, or if a constant that looks the same as the goal is
    nearer. The path to a single constant starts at any fact.
    """

    def predict(self, questions: Questions) -> Ragged:
        graph = incidence(questions)
        looks = colours(questions, graph, with_items=False).nodes
        search = sized(_search_undirected, 40 * int(questions.sizes.sum()))
        return Ragged.from_sizes(*search(graph, looks, questions.kb_index))


def _search_undirected(graph: Incidence, looks: Hashes, kb_index: Ints) -> tuple[Ints, Ints]:
    """The size of each answer, and their positions."""
    sizes, cited = np.zeros(len(kb_index), np.int64), [0] * 0
    askers = np.full(len(looks), -1)  # the last question that reached each node
    parents, queue = np.zeros_like(askers), np.zeros_like(askers)
    for question, kb in enumerate(kb_index):
        origin, goal = graph.ends[question, 0], graph.ends[question, -1]
        queue[0], askers[origin], head, tail, is_met = origin, question, 0, 1, False
        while head < tail and not is_met:
            layer, head = queue[head:tail], tail
            for node in layer:
                for other in graph.neighbours[graph.offsets[node] : graph.offsets[node + 1]]:
                    if askers[other] != question:
                        queue[tail], askers[other], parents[other] = other, question, node
                        tail, is_met = tail + 1, is_met or looks[other] == looks[goal]
        path = [0] * 0
        while askers[goal] == question and goal != origin:
            path.append(parents[goal] - graph.starts[kb])
            goal = parents[parents[goal]]
        sizes[question] = len(path)
        cited.extend(path[::-1])
    return sizes, np.array(cited, np.int64)

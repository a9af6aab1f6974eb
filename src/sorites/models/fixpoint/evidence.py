"""What the examples say about walks: which must be accepted, and where none may be."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from sorites.base.jit import kernel
from sorites.base.ragged import Bools, Ints
from sorites.data.questions import Examples
from sorites.models.fixpoint.graph import graph_of
from sorites.models.fixpoint.walker import Layout, Word
from sorites.models.fixpoint.words import Words

_MOST = 16_384
"""Examples of each validity."""
_NONE = -1


class _Searches(NamedTuple):
    """Search `i` is for a walk in KB `kb_index[i]` that avoids its premise `without[i]`."""

    offsets: Ints
    premises: Ints
    kb_index: Ints
    hypotheses: Ints
    without: Ints


class Evidence:
    def __init__(self, train: Examples, layout: Layout, rng: np.random.Generator) -> None:
        self._layout = layout
        order = rng.permutation(len(train))
        is_valid = train.proofs.sizes[order] > 0
        valid, invalid = order[is_valid][:_MOST], order[~is_valid][:_MOST]
        self.answers = _spell_answers(train, valid, layout.kinds)
        """How many answers spell each word."""
        self._listed = sorted(self.answers, key=len)
        self._words = Words.of(self._listed, layout)

        without = np.full(len(invalid), _NONE, np.int32)
        if not len(invalid):
            # With nothing to refuse, "any walk" would fit best. So take each answer for the only
            # proof: its KB, less one of its premises, then has none.
            places = train.proofs.offsets[valid] + rng.integers(train.proofs.sizes[valid])
            invalid, without = valid, train.proofs.values[places]
        by_kb = np.argsort(train.kb_index[invalid], kind="stable")
        invalid, kbs = invalid[by_kb], train.kbs
        self._unprovable = _Searches(
            kbs.offsets,
            kbs.values,
            train.kb_index[invalid],
            train.hypotheses[invalid],
            without[by_kb],
        )
        self.size = self.answers.total() + len(invalid)

    def mistakes(self, walker: Bools) -> tuple[Counter[Word], Counter[Word]]:
        """The answers that it refuses, and a walk for each invalid example where it accepts one."""
        accepted = self._words.accepted(walker, self._layout)
        refused = (word for word, fits in zip(self._listed, accepted, strict=False) if not fits)
        missed = Counter({word: self.answers[word] for word in refused})
        found = _shortest_words(self._unprovable, *self._layout.layers(walker))
        return missed, Counter(filter(None, found))


def _spell_answers(train: Examples, valid: Ints, kinds: int) -> Counter[Word]:
    """The order of an answer is not used. One that is no single walk is left out."""
    proofs = train.proofs.take(valid)
    rows = train.kbs.values[train.kbs.offsets[train.kb_index[valid]][proofs.owners] + proofs.values]
    each = np.arange(len(valid), dtype=np.int32)
    searches = _Searches(
        proofs.offsets, rows, each, train.hypotheses[valid], np.full_like(each, _NONE)
    )
    anywhere = Layout(kinds, 2)
    words = _shortest_words(searches, *anywhere.layers(np.ones(len(anywhere.gates), dtype=bool)))
    return Counter(w for w, size in zip(words, proofs.sizes, strict=True) if len(w) == size + 2)


def _shortest_words(searches: _Searches, begin: Bools, step: Bools, finish: Bools) -> list[Word]:
    """For each search, the shortest accepted walk, or else the empty word."""
    constants = max(rows[:, :2].max(initial=0) for rows in (searches.premises, searches.hypotheses))
    sizes, letters = _search_all(searches, int(constants) + 1, begin, step, finish)
    words: list[Word] = [()] * len(sizes)
    ends = np.cumsum(sizes).tolist()
    for i in np.flatnonzero(sizes).tolist():
        words[i] = tuple(letters[ends[i] - sizes[i] : ends[i]])
    return words


@kernel()
def _search_all(
    searches: _Searches, constants: int, begin: Bools, step: Bools, finish: Bools
) -> tuple[Ints, list[int]]:
    """Breadth first, over *places*: `constant * states + state`."""
    offsets, rows, kb_index, hypotheses, without = searches
    kinds, states = begin.shape
    sizes, letters = np.zeros(len(hypotheses), np.int64), [0][:0]
    seen_in = np.full(constants * states, _NONE, np.int32)
    # For each place in the queue: itself, where in the queue it was reached from, and how.
    queue = np.empty((constants * states, 3), np.int32)
    for i in range(len(hypotheses)):
        if i == 0 or kb_index[i] != kb_index[i - 1]:
            kb = rows[offsets[kb_index[i]] : offsets[kb_index[i] + 1]]
            premises, latest, earlier = graph_of(kb, constants)
        first, second, kind = hypotheses[i, 0], hypotheses[i, 1], hypotheses[i, 2]
        head = tail = 0
        for state in range(states):
            if begin[kind, state]:
                place = first * states + state
                queue[tail, 0], queue[tail, 1], queue[tail, 2] = place, _NONE, 2 * kinds + kind
                seen_in[place], tail = i, tail + 1
        while head < tail:
            constant, state = divmod(queue[head, 0], states)
            if constant == second and finish[kind, state]:
                break
            mention = latest[constant]
            while mention >= 0:
                p, end = mention >> 1, mention & 1
                letter = 2 * premises[p, 2] + end
                for target in range(states):
                    place = premises[p, 1 - end] * states + target
                    if step[letter, state, target] and seen_in[place] != i and p != without[i]:
                        queue[tail, 0], queue[tail, 1], queue[tail, 2] = place, head, letter
                        seen_in[place], tail = i, tail + 1
                mention = earlier[mention]
            head += 1
        if head < tail:
            backwards = [3 * kinds + kind]
            while head != _NONE:
                backwards.append(queue[head, 2])
                head = queue[head, 1]
            sizes[i] = len(backwards)
            for n in range(sizes[i]):
                letters.append(backwards[-1 - n])
    return sizes, letters

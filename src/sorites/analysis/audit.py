"""What would let a model score without reasoning: repeats, overlap and surface features."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sorites.analysis.rule_features import entity_features, without_arguments
from sorites.analysis.scores import Measure
from sorites.base.arrays import Bools, Floats, Ints
from sorites.base.jit import sized
from sorites.base.seeds import Hashes, scramble
from sorites.data.dataset import Dataset
from sorites.data.isomorphism import item_shapes
from sorites.families.twins import Twins
from sorites.logic import graph
from sorites.logic.graph import Adjacency, adjacency
from sorites.logic.interface import Logic, get_logic
from sorites.logic.syntax import NO_NAME

Features = dict[str, Floats]
"""For each feature, an array with a row an item and a column for each of its parts."""
Folds = Sequence[tuple[Ints, Bools]]
"""In each, the known items to fit on, and which of the new ones to guess."""

USE_TWINS = "Twins, the default data, have no such leak. --shape twin makes them of a hierarchy."
LEAK_THRESHOLD = 0.55
MOST_FITTED = 20_000
_LEAST_FITTED, _MOST_FITTED_QUICKLY, _MANY_KBS = 200, 4_000, 10
_TREES = "boosted trees"
_BINS, _OVERLAP_GROUPS = 8, 5
# Counting stops after this many steps, so that a large KB is audited as quickly as a small one.
_MOST_REACHED = 1000
# A proof of n steps has n(n+1)/2 contiguous parts, so very deep ones are left out.
_MOST_PARTS = 20_000_000


def is_above_chance(accuracy: float, inverse_size: float) -> bool:
    """Above the threshold, and by more than three standard errors."""
    return bool(accuracy > max(LEAK_THRESHOLD, 0.5 + 1.5 * np.sqrt(inverse_size)))


@dataclass(frozen=True)
class Leaks:
    """How well surface features tell valid items from invalid ones, in a split or a benchmark."""

    predictors: dict[str, float]
    """For each feature, its balanced accuracy on items that it was not fitted on."""
    combined: float | None
    """That of boosted trees on all the features; None where they were not fitted."""

    @property
    def sizes(self) -> tuple[int, int]:
        """The numbers of valid and of invalid items that were guessed."""
        raise NotImplementedError

    @property
    def guesses(self) -> dict[str, float]:
        return self.predictors | ({} if self.combined is None else {_TREES: self.combined})

    @property
    def leaking_predictors(self) -> dict[str, float]:
        inverse_size = sum(1 / max(size, 1) for size in self.sizes) / 4
        return {name: x for name, x in self.guesses.items() if is_above_chance(x, inverse_size)}

    @property
    def findings(self) -> list[str]:
        """A sentence for each way to score without reasoning."""
        trees = "Boosted trees on all surface features predict"
        return [
            (trees if name == _TREES else f'"{name.capitalize()}" alone predicts')
            + f" validity at {accuracy:.1%}, where chance is 50%."
            for name, accuracy in self.leaking_predictors.items()
        ]


@dataclass(frozen=True)
class Audit(Leaks):
    """Of a split into training and test items."""

    train_valid: int
    train_invalid: int
    test_valid: int
    test_invalid: int
    repeats: int
    """Test items that are training items, on the original constants."""
    renamed_repeats: int
    """Of many KBs: test items that a renaming turns into a training item."""
    inside_training_proofs: int | None
    """Test proofs that are part of a training proof; None if proofs are too long to tell."""
    twins_would_help: bool
    """Whether the items can be made as twins, and are not pairs on KBs of their own already."""

    @property
    def sizes(self) -> tuple[int, int]:
        return self.test_valid, self.test_invalid

    @property
    def findings(self) -> list[str]:
        found, leaks, total = [], super().findings, sum(self.sizes)
        if self.repeats:
            found.append(f"{self.repeats:,} test items are also training items.")
        if self.renamed_repeats:
            found.append(
                f"{self.renamed_repeats:,} of {total:,} test items are training items under other "
                "names, so a name-free model has seen them."
            )
        if inside := self.inside_training_proofs:
            found.append(
                f"{inside:,} of {self.test_valid:,} test proofs lie inside a training proof."
            )
        if self.test_invalid > LEAK_THRESHOLD * total:
            found.append(f'Always answering "no proof" scores {self.test_invalid / total:.1%}.')
        if leaks and self.twins_would_help:
            leaks[-1] += f" {USE_TWINS}"
        return found + leaks


def audit(
    train: Dataset, test: Dataset, *, quick: bool = False, has_given_items: bool = False
) -> Audit:
    """`quick` fits the boosted trees only where there are many KBs, and on fewer items.

    `has_given_items` says that the user brought the items, so that no option makes them twins.
    """
    counts = [int((data.valid == side).sum()) for data in (train, test) for side in (True, False)]
    whole = [(np.arange(len(train)), np.ones(len(test), bool))]
    folds = _folds(train, test, _MOST_FITTED_QUICKLY if quick else MOST_FITTED)
    is_enough = all(len(k) >= _LEAST_FITTED and len(set(train.valid[k])) > 1 for k, _ in folds)
    if not is_enough or (quick and len(train.original.kbs) < _MANY_KBS):
        folds = []
    predictors, combined = predictability(train, test, whole, folds) if all(counts) else ({}, None)
    seen, unseen, renamed = train.original, test.original, 0
    if len(seen.kbs) > 1 and len(test):
        renamed = int(np.isin(item_shapes(unseen), item_shapes(seen)).sum())
    is_paired = len(test) == 2 * len(test.kbs) == 2 * len(np.unique(test.kb_index[test.valid]))
    return Audit(
        predictors,
        combined,
        *(counts[0], counts[1], counts[2], counts[3]),
        int(np.isin(unseen.item_hashes, seen.item_hashes).sum()),
        renamed,
        _inside_training_proofs(seen, unseen) if is_countable(seen, unseen) else None,
        train.logic in Twins.logics and not is_paired and not has_given_items,
    )


def _folds(train: Dataset, test: Dataset, most: int) -> list[tuple[Ints, Bools]]:
    """Where there are many KBs, no item is guessed by trees that were fitted on its KB."""
    order, (known, new) = train.asking_order, (d.kb_hashes[d.kb_index] for d in (train, test))
    if len(train.kbs) < _MANY_KBS or not np.isin(new, known).any():
        return [(order[:most], np.ones(len(test), bool))]
    return [(order[known[order] % 2 != half][:most], new % 2 == half) for half in (0, 1)]


def predictability(
    train: Dataset, test: Dataset, folds: Folds, tree_folds: Folds
) -> tuple[dict[str, float], float | None]:
    """The balanced accuracy of each surface feature, and given `tree_folds`, of all together."""
    known = surface_features(train)
    new = known if test is train else surface_features(test)

    def accuracy(guess: Callable[..., Bools], names: Sequence[str], folds: Folds) -> float:
        ours, theirs = (np.hstack([features[name] for name in names]) for features in (known, new))
        guesses = np.zeros(len(test), bool)
        for fitted, asked in folds:
            if asked.any():
                guesses[asked] = guess(ours[fitted], train.valid[fitted], theirs[asked])
        return balanced_accuracy(guesses, test.valid)

    alone = {name: accuracy(voted, [name], folds) for name in known}
    return alone, accuracy(boosted, list(known), tree_folds) if tree_folds else None


def surface_features(data: Dataset) -> Features:
    """Those of each hypothesis's first and last constant, in its KB seen as a graph."""
    if data.logic == "datalog":
        of_entities = entity_features(data, _name_ranks(data.vocabulary))
        return surface_features(without_arguments(data)) | of_entities
    syntax, (rows, ends, nodes) = data.syntax, _as_one_kb(data)
    numbers = syntax.names(data.hypotheses)[:, [0, -1]]
    is_named = (numbers != NO_NAME).any(axis=0)
    numbers, ends = numbers[:, is_named], ends[:, is_named]
    _, sources, targets = syntax.edges(rows)
    edges = np.stack([sources, targets], axis=1)
    forward, backward = adjacency(edges, nodes), adjacency(edges, nodes, backwards=True)
    undirected = adjacency(np.vstack([edges, edges[:, ::-1]]), nodes)

    leaving, arriving = np.diff(forward.starts), np.diff(backward.starts)
    nearby = [
        np.bincount(here, degrees[there], nodes)[ends]
        for here, there in ((sources, targets), (targets, sources))
        for degrees in (leaving, arriving)
    ]
    premise, _, mentioned = syntax.mentions(rows)
    mentions = np.bincount(mentioned, minlength=nodes)
    places = data.kbs.ranks / data.kbs.sizes[data.kbs.owners]
    positions = (np.bincount(mentioned, places[premise], nodes) / np.maximum(mentions, 1))[ends]
    depths = get_logic(data.logic).depths(rows, nodes)[ends]
    heights = graph.depths(edges[:, ::-1], nodes)[ends]
    components = graph.components(undirected)
    largest = int(data.kbs.sizes.max(initial=0))
    names = _name_ranks(data.vocabulary)[numbers]
    features = {
        "kind of formula": data.hypotheses[:, syntax.slots :],
        "names": names,
        "order of names": np.sign(np.diff(names)),
        "order in the vocabulary": np.sign(np.diff(numbers)),
        "degrees": np.hstack([leaving[ends], arriving[ends]]),
        "degrees of neighbours": np.hstack(nearby),
        "mention counts": mentions[ends],
        "premise positions": positions,
        "difference in premise position": np.diff(positions),
        "depths": depths,
        "difference in depth": np.diff(depths),
        "heights": heights,
        "difference in height": np.diff(heights),
        "reachable counts": np.hstack([_reached(g, ends, largest) for g in (forward, backward)]),
        "connectedness": np.diff(components[ends]) == 0,
    }
    if ends.shape[1] == 1:  # the question rests on facts, and its name has none to be compared with
        is_fact = (syntax.names(rows)[:, :-1] == NO_NAME).all(axis=1)
        facts = np.bincount(data.kbs.owners, is_fact, len(data.kbs))
        features |= {
            "connectedness": np.isin(components[ends], components[rows[is_fact, syntax.slots - 1]]),
            "number of facts": facts[data.kb_index, None],
            "number of rules": (data.kbs.sizes - facts)[data.kb_index, None],
        }
    return {name: parts.astype(float) for name, parts in features.items() if parts.shape[1]}


def candidate_counts(data: Dataset) -> dict[str, Ints]:
    """Counts around each hypothesis's last constant, by which two candidates can be compared."""
    data = without_arguments(data) if data.logic == "datalog" else data
    rows, ends, nodes = _as_one_kb(data)
    _, sources, targets = data.syntax.edges(rows)
    mentions = np.bincount(data.syntax.mentions(rows).constant, minlength=nodes)
    counts = {
        "mentions": mentions,
        "incoming edges": np.bincount(targets, minlength=nodes),
        "outgoing edges": np.bincount(sources, minlength=nodes),
        "mentions of its conditions": np.bincount(targets, mentions[sources], nodes).astype(int),
    }
    return {name: count[ends[:, -1]] for name, count in counts.items()}


def voted(known: Floats, known_valid: Bools, new: Floats) -> Bools:
    """Guess validity from one feature, by a vote within each group of like values."""
    both = np.vstack([known, new])
    binned = [_bins(known[:, part], both[:, part]) for part in range(both.shape[1])]
    _, groups = np.unique(scramble(*binned), return_inverse=True)
    weights = np.where(known_valid, 1 / known_valid.sum(), -1 / (~known_valid).sum())
    votes = np.bincount(groups[: len(known)], weights, minlength=groups.max() + 1)
    return votes[groups[len(known) :]] > 0


def boosted(known: Floats, known_valid: Bools, new: Floats) -> Bools:
    """Guess validity from all features together, by gradient-boosted trees."""
    from sklearn.ensemble import HistGradientBoostingClassifier
    from threadpoolctl import threadpool_limits

    trees = HistGradientBoostingClassifier(
        learning_rate=0.2,
        max_iter=50,
        early_stopping=False,
        class_weight="balanced",
        random_state=0,
    )
    # On data this small, threads mostly wait for each other.
    with threadpool_limits(1, "openmp"):
        return trees.fit(known, known_valid).predict(new)


def balanced_accuracy(guesses: Bools | Ints, truth: Bools | Ints) -> float:
    """The mean, over the classes, of the share that is right. Of two, guessing scores one half."""
    return float(np.mean([(guesses[truth == c] == c).mean() for c in np.unique(truth)]))


def _bins(known: Floats, values: Floats) -> Ints:
    """Small whole numbers stand for themselves; other values go by quantile."""
    edges = np.unique(known)
    if len(edges) > 4 * _BINS:
        edges = np.quantile(known, np.linspace(0, 1, _BINS + 1)[1:-1])
    return np.searchsorted(edges, values)


def _name_ranks(vocabulary: tuple[str, ...]) -> Ints:
    """Ranks in natural order, where X9 comes before X10."""

    def key(number: int) -> str:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(30), vocabulary[number])

    return np.argsort(sorted(range(len(vocabulary)), key=key))


def _as_one_kb(data: Dataset) -> tuple[Ints, Ints, int]:
    """All premises and each hypothesis's ends, with no number in two KBs; and how many numbers."""
    rows = np.vstack([data.kbs.values, data.hypotheses]).astype(np.int32)
    names, premises = data.syntax.names(rows), len(data.kbs.values)
    owners = np.concatenate([data.kbs.owners, data.kb_index])[:, None].astype(np.int64)
    used, numbers = np.unique(owners * (len(data.vocabulary) + 1) + names, return_inverse=True)
    numbers = numbers.reshape(names.shape)
    names[:] = np.where(names == NO_NAME, NO_NAME, numbers)
    return rows[:premises], numbers[premises:, [0, -1]], len(used)


def _reached(arcs: Adjacency, ends: Ints, premises: int) -> Ints:
    """How many constants each end leads to, in KBs of up to this many premises."""
    distinct, inverse = np.unique(ends, return_inverse=True)
    count = sized(_count_reached, len(distinct) * min(premises, _MOST_REACHED))
    return count(arcs.starts, arcs.targets, distinct)[inverse].reshape(ends.shape)


def _count_reached(starts: Ints, targets: Ints, sources: Ints) -> Ints:
    counts = np.zeros(len(sources), np.int32)
    seen_from, queue = np.full(len(starts), -1), np.empty(_MOST_REACHED + 1, np.int64)
    for turn in range(len(sources)):
        queue[0], seen_from[sources[turn]] = sources[turn], turn
        head, tail, left = 0, 1, _MOST_REACHED
        while head < tail:
            first = starts[queue[head]]
            for target in targets[first : min(starts[queue[head] + 1], first + left)]:
                left -= 1
                if seen_from[target] != turn:
                    queue[tail], seen_from[target] = target, turn
                    tail += 1
            head += 1
        counts[turn] = tail - 1
    return counts


def is_countable(*datasets: Dataset) -> bool:
    lists_parts = type(get_logic(datasets[0].logic)).subproofs is not Logic.subproofs
    return lists_parts and all((data.proofs.sizes**2).sum() <= 2 * _MOST_PARTS for data in datasets)


class _HashedSubproofs(NamedTuple):
    """Every part of every proof that is a proof itself, whole proofs included."""

    item: Ints
    steps: Ints
    hashes: Hashes
    is_whole: Bools

    @classmethod
    def of(cls, data: Dataset) -> "_HashedSubproofs":
        proofs = data.proofs
        owners = proofs.owners
        first, steps, listed = get_logic(data.logic).subproofs(data.problems, proofs)
        # A proof has no premise twice, so the sum over its premises identifies it.
        premises = scramble(data.kb_hashes[data.kb_index[owners]], proofs.values)
        sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(premises[listed])])
        item = owners[listed[first]]
        return cls(item, steps, sums[first + steps] - sums[first], steps == proofs.sizes[item])


def training_overlap(train: Dataset) -> Iterator[Measure]:
    """The paper's Table 2: by length, the parts of training proofs that are training proofs too."""
    parts = _HashedSubproofs.of(train)
    known = np.isin(parts.hashes, parts.hashes[parts.is_whole])
    for length in np.unique(train.lengths).tolist():
        steps = parts.steps[known & (train.lengths[parts.item] == length)]
        n = int((train.lengths == length).sum())
        yield Measure("subproofs", len(steps), n, length=length)
        yield Measure("subproof_formulas", int(steps.sum()), n, length=length)


def _inside_training_proofs(train: Dataset, test: Dataset) -> int:
    parts = _HashedSubproofs.of(test)
    inside = parts.is_whole & np.isin(parts.hashes, _HashedSubproofs.of(train).hashes)
    return len(np.unique(parts.item[inside]))


def overlap_shares(train: Dataset, test: Dataset) -> Floats:
    """For each test item, the share of its proof's parts that are training proofs."""
    trained, parts = _HashedSubproofs.of(train), _HashedSubproofs.of(test)
    known = np.isin(parts.hashes, trained.hashes[trained.is_whole])
    totals = np.bincount(parts.item, minlength=len(test))
    return np.bincount(parts.item, known, minlength=len(test)) / np.maximum(totals, 1)


def accuracy_by_overlap(overlaps: Floats, correct: Bools, valid: Bools) -> Iterator[Measure]:
    groups = np.round(overlaps * _OVERLAP_GROUPS) / _OVERLAP_GROUPS
    for group in np.unique(groups[valid]).tolist():
        hits = correct[valid & (groups == group)]
        yield Measure("accuracy_at_overlap", float(hits.mean()), len(hits), True, at=group)

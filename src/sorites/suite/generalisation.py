"""Tests of generalisation. Each asks for a kind of proof or KB that training never shows."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from sorites.base.arrays import Bools, Ints, Ragged
from sorites.base.errors import InputError
from sorites.data.dataset import Dataset
from sorites.data.isomorphism import kb_shapes
from sorites.data.names import names_of
from sorites.data.sampling import (
    balanced_items,
    choose_share,
    evenly_spaced,
    fresh_items,
    generated_kb,
)
from sorites.families.family import Family
from sorites.logic.interface import KnowledgeBase, Recipe, UnsupportedError, get_logic
from sorites.suite.sources import (
    NOTHING_HELD_OUT,
    TRAINING_SHARE,
    Condition,
    FamilySource,
    Skip,
    Source,
    Target,
    Trial,
    draw_pairs,
    promise,
    skip_unless,
)

SCALES = {"same-size": 1, "larger": 2}
_MOST_CONDITIONS = 5
_TRANSFER_ITEMS = 1000
_PER_LENGTH_AND_KB = 3
_MOST_TRANSFER_LENGTHS = 40
_MOST_PAIRS = 30
_MOST_CANDIDATES = 300
# Of the proofs with two or more steps. The looser bound is for KBs where no pair meets the first.
_SHARES_HELD_OUT = (0.3, 0.7)
_NO_PAIR = "no two premises with a unique proof through them each have another partner"
_NEEDS_TWINS = "it needs twins: leave out the KB, or add --shape twin"


def initial(source: Source) -> Iterator[Trial | Skip]:
    """The control: held-out items of the very kinds that were trained on."""
    skip_unless(len(source.held_out), NOTHING_HELD_OUT.reason)
    yield source.initial


def longer(source: Source) -> Iterator[Trial | Skip]:
    longest = int(source.pool.lengths.max())
    skip_unless(longest > 1, "every proof in the KB has one step")
    usual = [] if source.design.longest_of_each_type else _spread(longest - 1, (longest + 1) // 2)
    for last in source.design.longer or usual:
        if last >= longest:
            yield Skip(f"no proof is longer than {longest}", f"0-{last}")
        else:
            yield _range_trial(source, f"0-{last}", 0, last, with_invalid=True)
    if held := source.design.longest_of_each_type:
        lasts = _lasts_by_type(source, held)
        yield _range_trial(source, f"0-(longest-{held})", 0, lasts, with_invalid=True)


def shorter(source: Source) -> Iterator[Trial | Skip]:
    longest = int(source.pool.lengths.max())
    shortest = int(source.pool.lengths[source.pool.valid].min())
    firsts = source.design.shorter or _spread(1, min(longest, max(2, longest // 2)))
    for first in firsts:
        if first > longest:
            yield Skip(f"no proof is longer than {longest}", f"{first}-{longest}")
        elif source.family is None:  # a twin is never parted from its pair
            yield _range_trial(source, f"{first}-{longest}", first, longest, with_invalid=False)
    for first in () if source.design.paper else firsts:
        if shortest < first <= longest:
            yield _range_trial(source, f"0,{first}-{longest}", first, longest, with_invalid=True)


def _spread(start: int, stop: int) -> list[int]:
    """Evenly spaced lengths. For proofs of up to 10 steps these are the paper's."""
    return list(dict.fromkeys(round(x) for x in np.linspace(start, stop, _MOST_CONDITIONS)))


def _lasts_by_type(source: Source, held: int) -> Ints:
    """The longest trained length of each type. Its shortest length is always trained on."""
    pool = source.pool
    lasts = np.zeros(len(source.logic.types), np.int32)
    for code in np.unique(pool.types[pool.valid]):
        lengths = np.unique(pool.lengths[pool.valid & (pool.types == code)])
        lasts[code] = lengths[max(len(lengths) - 1 - held, 0)]
    return lasts


def _range_trial(
    source: Source, name: str, first: int, last: int | Ints, *, with_invalid: bool
) -> Trial | Skip:
    pool = source.pool
    purpose = f"lengths {name}"
    lasts = np.broadcast_to(last, len(source.logic.types))
    seen = pool.valid & (first <= pool.lengths) & (pool.lengths <= lasts[pool.types])
    if with_invalid:
        seen |= source.trained_invalid(purpose)
    if seen.all() or not seen.any():
        return Skip("this range leaves nothing to train on or nothing to test on", name)
    trial = source.split_pool(seen, purpose, name)
    test = trial.conditions[0].data
    for data, trained in ((trial.train, True), (trial.validation, True), (test, False)):
        labels = source.proved_again(data)
        inside = ((first <= labels.lengths) & (labels.lengths <= lasts[labels.types]))[labels.valid]
        promise((inside == trained).all(), f"training has the lengths {name}, and the test none")
        if trained and not with_invalid:
            promise(labels.valid.all(), "no invalid hypothesis is trained on")
    return trial


def held_out_type(source: Source) -> Iterator[Trial | Skip]:
    """A whole type of inference that training never shows."""
    pool = source.pool
    present = np.unique(pool.types[pool.valid]).tolist()
    skip_unless(len(present) > 1, "every proof in the KB is of one type")
    for code in present:
        name = f"without-{source.logic.types[code]}"
        seen = (pool.valid & (pool.types != code)) | source.trained_invalid(name)
        trial = source.split_pool(seen, name, name)
        trained, tested = trial.seen.relabelled(), trial.conditions[0].data.relabelled()
        promise(code not in trained.types, "training has no proof of the held-out type")
        promise((tested.types[tested.valid] == code).all(), "each test proof is of that type")
        yield trial


class _ProofJoints(NamedTuple):
    """The joints of a set's proofs, with the proofs."""

    item: Ints
    first: Ints
    second: Ints
    proofs: Ragged
    owners: Ints

    @classmethod
    def of(cls, data: Dataset) -> "_ProofJoints":
        joints = get_logic(data.logic).joints(data.problems, data.proofs)
        return cls(*joints, data.proofs, data.proofs.owners)

    def through(self, pair: Ints) -> Ints:
        """The items whose proof has both, where the first then supplies the second."""
        return np.intersect1d(*(self.owners[self.proofs.values == premise] for premise in pair))

    def witnesses(self, pair: Ints, among: Bools) -> list[Ints]:
        """The items that leave the pair's first premise, and those that reach its second."""
        sides = self.first == pair[0], self.second == pair[1]
        return [self.item[side & among[self.item]] for side in sides]


def recombine(source: Source) -> Iterator[Trial | Skip]:
    """Two premises that were each used with others, of which one never supplied the other."""
    skip_unless(source.has_fixed_kb, "it holds out pairs of premises, which needs one fixed KB")
    skip_unless(
        not source.logic.rests_on_facts,
        "in one KB, a rule has the same suppliers in every unique proof that uses it",
    )
    pool = source.pool
    # This spares the next step in a chain, whose proofs are the longest.
    skip_unless(len(_pairs_with_other_partners(pool)), _NO_PAIR)
    pool = pool.take(~pool.valid | source.logic.has_one_proof(pool.problems, pool.proofs))
    candidates = _pairs_with_other_partners(pool)
    joints = _ProofJoints.of(pool)
    rng = source.rng("recombine")
    for share in _SHARES_HELD_OUT:
        pairs, held = _choose_pairs(candidates, joints, len(pool), share, rng)
        if pairs:
            break

    invalid_share = source.design.invalid_share or TRAINING_SHARE
    seen = np.where(pool.valid, ~held, choose_share(pool.valid, invalid_share, rng))
    protected = np.zeros(len(pool), dtype=bool)
    for pair in pairs:
        protected[[side[0] for side in joints.witnesses(pair, seen)]] = True
    train, validation = source.hold_out_validation(pool, "recombine", seen, protected)
    # Without this filter, a pair that lies on every long proof would make this `longer`.
    tested = ~seen & np.isin(pool.strata, train.strata)
    skip_unless((tested & pool.valid).any(), _NO_PAIR)
    test = source.test_set(pool.take(tested), "recombine")
    trial = source.trial(train, validation, "recombine", Condition("new-pairs", test))
    _check_recombined(trial, pairs)
    yield trial


def _pairs_with_other_partners(pool: Dataset) -> Ints:
    """In parts, since the proofs of a deep KB repeat a few joints millions of times."""
    premises = len(pool.kbs.values)
    codes = []
    for data in pool.in_parts(np.arange(len(pool))):
        _, first, second = get_logic(pool.logic).joints(data.problems, data.proofs)
        # Most premises always supply the same one. A table finds those, and a sort the rest.
        one_consumer = np.full(premises, -1)
        one_consumer[first] = second
        is_other = one_consumer.take(first) != second
        known = np.flatnonzero(one_consumer >= 0)
        codes.append(known * premises + one_consumer[known])
        codes.append(np.unique(first[is_other].astype(np.int64) * premises + second[is_other]))
    pairs = np.stack(np.divmod(np.unique(np.concatenate(codes)), premises), axis=1)
    partners = [np.bincount(side)[side] for side in pairs.T]
    return pairs[(partners[0] > 1) & (partners[1] > 1)]


def _choose_pairs(
    candidates: Ints, joints: _ProofJoints, items: int, share: float, rng: np.random.Generator
) -> tuple[list[Ints], Bools]:
    most_held = share * len(np.unique(joints.item))
    pairs: list[Ints] = []
    held = np.zeros(items, dtype=bool)
    for pair in rng.permutation(candidates)[:_MOST_CANDIDATES]:
        wider = held.copy()
        wider[joints.through(pair)] = True
        sides = (side for p in [*pairs, pair] for side in joints.witnesses(p, ~wider))
        if wider.sum() <= most_held and all(len(side) for side in sides):
            pairs.append(pair)
            held = wider
        if len(pairs) == _MOST_PAIRS:
            break
    return pairs, held


def _check_recombined(trial: Trial, pairs: list[Ints]) -> None:
    test = trial.conditions[0].data
    seen, trained, tested = map(_ProofJoints.of, (trial.seen, trial.train, test))
    covered = ~test.valid
    for pair in pairs:
        promise(not len(seen.through(pair)), "no training proof has a held-out pair")
        sides = trained.witnesses(pair, trial.train.valid)
        promise(all(len(side) for side in sides), "each held-out premise has another partner")
        covered[tested.through(pair)] = True
    promise(covered.all(), "each test proof has a held-out pair")
    promise(np.isin(test.strata, trial.train.strata).all(), "each tested length was trained on")


def transfer(source: Source) -> Iterator[Trial | Skip]:
    """New KBs: of the trained size, larger and deeper ones, and any that are named."""
    targets = {name: source.scaled(scale) for name, scale in SCALES.items()}
    targets |= {name: [target] for name, target in source.design.transfer_to}
    reason = "no more KBs like these can be made; name one with --transfer-to"
    skip_unless(any(targets.values()), reason)
    # Each condition's vocabulary extends the last, so that a constant keeps its number in all.
    vocabulary = source.pool.vocabulary
    conditions = []
    for name in filter(targets.get, targets):
        found = _first_possible(source, name, targets[name], vocabulary)
        if isinstance(found, Skip):
            yield found
        else:
            conditions.append(found)
            vocabulary = found.data.vocabulary
    if conditions:
        yield source.like_initial(*conditions)


def _first_possible(
    source: Source, name: str, choices: list[Target], vocabulary: tuple[str, ...]
) -> Condition | Skip:
    purpose = f"transfer {name}"
    reason = "each such KB is a copy of a training KB"
    for choice in choices:
        if isinstance(choice, Family):
            count = min(len(choice.length), _MOST_TRANSFER_LENGTHS)
            fewer = replace(choice, length=evenly_spaced(np.array(choice.length), count))
            return Condition(name, draw_pairs(source, fewer, vocabulary, purpose), family=choice)
        try:
            data = _new_items(source, choice, vocabulary, purpose)
        except InputError as error:
            reason = f"its items cannot be made. {error}"
            continue
        if len(data):
            data = _at_few_lengths(data, source.rng(f"thin {name}"))
            return Condition(name, source.limit(data, purpose))
    return Skip(reason, name)


def _at_few_lengths(data: Dataset, rng: np.random.Generator) -> Dataset:
    """Of a very deep KB, evenly spaced lengths up to the longest, and as many invalid items."""
    lengths = np.unique(data.lengths[data.valid])
    if len(lengths) <= _MOST_TRANSFER_LENGTHS:
        return data
    kept = data.valid & np.isin(data.lengths, evenly_spaced(lengths, _MOST_TRANSFER_LENGTHS))
    kept[rng.permutation(np.flatnonzero(~data.valid))[: kept.sum()]] = True
    return data.take(kept)


def _new_items(
    source: Source, target: KnowledgeBase | Recipe, vocabulary: tuple[str, ...], purpose: str
) -> Dataset:
    """Items about the target, but none about a KB of the pool under other names."""

    def without_copies(data: Dataset) -> Dataset:
        return data.take(~np.isin(kb_shapes(data), kb_shapes(source.pool))[data.kb_index])

    rng = source.rng(purpose)
    if isinstance(target, KnowledgeBase):
        names = names_of(target, source.design.names, source.seed)
        items = balanced_items(target, 2 * _TRANSFER_ITEMS, rng, _MOST_TRANSFER_LENGTHS)
        return without_copies(replace(items, vocabulary=names).under(vocabulary))
    first = generated_kb(target, rng, source.logic.name)
    # So deep a KB supplies every item by itself, at a cost that a copy is not worth.
    if (target.depth or 0) >= _TRANSFER_ITEMS:
        one_item = without_copies(Dataset.about(first, first.rows[:1]))
        if not len(one_item):
            return one_item
    names = source.more_names(vocabulary, len(first.constants))
    items = fresh_items(source.logic, target, names, _PER_LENGTH_AND_KB, _TRANSFER_ITEMS, rng)
    return without_copies(items)


def harder(test: str, needs: str, source: Source) -> Iterator[Trial | Skip]:
    """Pairs with one of their family's settings turned up, as the family says for this test."""
    if not isinstance(source, FamilySource):
        raise UnsupportedError(_NEEDS_TWINS)
    vocabulary = source.vocabulary
    conditions = []
    for name, family in source.family.harder().get(test, {}).items():
        data = draw_pairs(source, family, vocabulary, name)
        conditions.append(Condition(name, data, family=family))
        vocabulary = data.vocabulary
    skip_unless(conditions, f"it needs {needs}")
    yield source.like_initial(*conditions)


def converse(source: Source) -> Iterator[Trial | Skip]:
    """Valid hypotheses beside their converses: does the model heed the direction of a premise?"""
    if not isinstance(source, FamilySource):
        raise UnsupportedError(_NEEDS_TWINS)
    skip_unless(source.family.has_converses, f"the family {source.family.name} has no converses")
    draw = partial(draw_pairs, source, source.family, source.vocabulary, "converse")
    data, twins = draw(converses=1.0), draw()
    # In a KB with cycles, a pair keeps its twin where the converse holds.
    is_converse = (data.hypotheses != twins.hypotheses).any(axis=1)[1::2]
    skip_unless(is_converse.any(), "in this KB the converses hold too")
    yield source.like_initial(Condition("reversed", data.take(np.repeat(is_converse, 2))))

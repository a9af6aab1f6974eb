"""Random KBs that are consistent and non-redundant, and have all seven types of inference."""

import math

import numpy as np

from sorites.base.errors import InputError, unknown_choice
from sorites.base.ragged import Ints
from sorites.logic.interface import Recipe
from sorites.logic.syllogistic.forest import Forest, grow_forest
from sorites.logic.syllogistic.kb import MOST_PREMISES, MOST_TERMS, check_size
from sorites.logic.syllogistic.links import Links
from sorites.logic.syllogistic.syntax import SYMMETRIC, A, E, I, O, Row

SHAPES = ("layered",)
_USUAL_TERMS, _USUAL_PREMISES = 66, 78
_LEAST_TERMS, _LEAST_DEPTH = 6, 2
_LEAST_LINKS = 3  # an E, an I and an O premise
_KINDS_OF_LINK = (E, E, I, O, O, O)
_TRIES_PER_LINK = 60
_LEAST_ATTEMPTS, _TERMS_IN_ALL_ATTEMPTS = 5, 4_000


def generate(recipe: Recipe, rng: np.random.Generator) -> Ints:
    """The depth is the length of the longest proof, of whatever type."""
    terms, premises, depth = _settle(recipe)
    fewest, most = _trees(terms, premises, depth)
    trees = min(max(fewest, 3, round(math.sqrt(terms) / 2)), most)
    for attempt in range(max(_LEAST_ATTEMPTS, _TERMS_IN_ALL_ATTEMPTS // terms)):
        if attempt >= 3:
            trees = int(rng.integers(fewest, most + 1))
        forest = grow_forest(terms, trees, depth, rng)
        if forest and (links := _links(forest, premises - len(forest.inclusions), depth, rng)):
            return _shuffled([*((*pair, A) for pair in forest.inclusions), *links], terms, rng)
    raise InputError(
        f"No non-redundant knowledge base of {terms:,} terms, {premises:,} premises and depth "
        f"{depth:,} was found. Ask for more constants, fewer premises or less depth."
    )


def _settle(recipe: Recipe) -> tuple[int, int, int]:
    """The terms, premises and depth, with those left out chosen to suit the others."""
    if recipe.shape not in SHAPES:
        raise unknown_choice("syllogistic shape", recipe.shape, SHAPES)
    terms, premises, depth = recipe.constants, recipe.premises, recipe.depth
    if terms is None and premises is not None:
        usual = min(premises, MOST_PREMISES) * _USUAL_TERMS // _USUAL_PREMISES
        terms = min(max(usual, _LEAST_TERMS, (depth or 0) + 2), MOST_TERMS)
    elif terms is None:
        terms = _USUAL_TERMS if depth is None else min(max(3 * depth, 8), MOST_TERMS)
    if premises is None:
        premises = terms * _USUAL_PREMISES // _USUAL_TERMS
    check_size(terms, premises)
    if terms < _LEAST_TERMS:
        raise InputError(f"The generator needs at least {_LEAST_TERMS} constants, not {terms}.")
    least = (terms + 1) // 2 + _LEAST_LINKS
    if not least <= premises <= 2 * terms:
        raise InputError(
            f"{terms:,} constants take from {least:,} to {2 * terms:,} premises, not "
            f"{premises:,}: each is in an `all` premise, there is one of each other kind, and "
            "more premises leave too little room for every proof to be the only one."
        )
    deepest = min(terms - 2, premises - _LEAST_LINKS, 2 * premises - terms - 4)
    if depth is None:
        depth = min(round(terms / 3), round(2.7 * math.sqrt(terms)), deepest)
    if not _LEAST_DEPTH <= depth <= deepest:
        raise InputError(
            f"With {terms:,} constants and {premises:,} premises the depth can be from "
            f"{_LEAST_DEPTH} to {deepest:,}, not {depth:,}: it is the number of `all` premises in "
            "the longest proof. A greater depth needs more constants and premises."
        )
    return terms, premises, depth


def _trees(terms: int, premises: int, depth: int) -> tuple[int, int]:
    """The fewest and the most. The longest proof spans two, and each other takes two terms."""
    return max(2, terms - premises + _LEAST_LINKS), 2 + (terms - depth - 2) // 2


def _links(forest: Forest, count: int, depth: int, rng: np.random.Generator) -> list[Row] | None:
    links, terms = Links(forest, depth), len(forest.root)
    links.add(*forest.anchors, E)
    everyone = range(terms)
    leaves = [term for term in everyone if not forest.height[term]]
    # The first I premise must lead to the E premise, or there might be no inference of type 5.
    leading = [t for t in everyone if any(forest.includes(t, end) for end in forest.anchors)]
    for number in range(1, count):
        kinds = {1: (I,), 2: (O,)}.get(number, _KINDS_OF_LINK)
        for turn, (first, second, kind) in enumerate(rng.random((_TRIES_PER_LINK, 3)).tolist()):
            # A premise about a leaf proves little, so it fits where others no longer do.
            subjects = everyone if turn < _TRIES_PER_LINK // 3 else leaves
            predicates = leading if number == 1 else everyone
            if links.add(
                subjects[int(first * len(subjects))],
                predicates[int(second * len(predicates))],
                kinds[int(kind * len(kinds))],
            ):
                break
        else:
            return None
    return links.rows


def _shuffled(premises: list[Row], terms: int, rng: np.random.Generator) -> Ints:
    rows = np.array(premises, np.int32)[rng.permutation(len(premises))]
    turned = np.isin(rows[:, 2], SYMMETRIC) & (rng.random(len(rows)) < 0.5)
    rows[:, :2] = rng.permutation(terms)[np.where(turned[:, None], rows[:, 1::-1], rows[:, :2])]
    return rows

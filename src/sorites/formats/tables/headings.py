"""What a column's heading says about it: its role, or its rank, as Kingdom is above Phylum."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple, TypeGuard

Cells = list[str]

# From the top down. Words that share a step come in either order: a region may hold countries.
_LADDERS = (
    "domain / kingdom / phylum division / class / order / family / tribe / genus / species",
    "continent / region country territory / state province / county district / city town",
    "company / sector industry industrygroup segment division department group family line class "
    "category / product item commodity team",
)
_STEPS = [
    {word: step for step, words in enumerate(ladder.split("/")) for word in words.split()}
    for ladder in _LADDERS
]
_SHIFTS = {"super": -1, "main": -1, "top": -1, "": 0, "sub": 1, "subsub": 2, "infra": 2}
_PATTERNS = [
    re.compile(f"(?:product|item|gics)?({'|'.join(_SHIFTS)})({'|'.join(steps)})")
    for steps in _STEPS
]


class Role(Enum):
    PARENT = auto()
    CHILD = auto()
    SOURCE = auto()
    TARGET = auto()
    KEY = auto()
    """Says what the row is about: id, name, employee."""
    LEVEL = auto()
    """One of "Level 1", "Level 2", ..."""
    RELATION = auto()
    OTHER = auto()


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_IDS = _words("id ids key keys code codes uri uris iri iris uid uuid guid curie no number pk")
_NAMES = _words("name names label labels title preflabel")
_THINGS = _words(
    "class category type concept term node item entity topic taxon tax group employee emp person "
    "account unit org organization organisation department dept word synset genre tag slug"
)
# A heading with one of these words has the role: "Parent Account Key", "manager_email".
_WORDS = {
    Role.PARENT: _words(
        "parent parents manager managers mgr supervisor boss superior broader hypernym hypernyms "
        "superclass superclasses supertype supertypes supercategory superordinate super "
        "ancestor ancestors eltern oberbegriff vorgesetzter padre pai genitore ouder "
        "oberkategorie obergruppe"
    ),
    Role.CHILD: _words(
        "child children subordinate subordinates narrower hyponym hyponyms subclass subclasses "
        "subtype subtypes subcategory subcategories sub descendant descendants "
        "unterbegriff enfant hijo filho figlio unterkategorie untergruppe"
    ),
}
# A heading that is one of these, less any "id" or "name", has the role.
_STEMS = {
    Role.PARENT: _words(
        "isa pid reportsto subclassof rdfssubclassof subtypeof subcategoryof childof kindof "
        "partof belongsto implies"
    ),
    Role.CHILD: _words("parentof superclassof supertypeof managerof reports directreports"),
    Role.SOURCE: _words(
        "source src from subject subj antecedent premise if lhs specific head sourcenode fromnode "
        "node1"
    ),
    Role.TARGET: _words(
        "target tgt dst dest destination to object obj consequent tail targetnode tonode node2 "
        "conclusion then rhs general"
    ),
    Role.RELATION: _words(
        "relation relationship rel predicate pred interaction relationtype relationshiptype "
        "reltype edgetype linktype edgelabel"
    ),
}
_ABOUT_LINKS = _words("has is count num total level depth date type order sort index position rank")
_LEVEL = re.compile(
    r"(?:level|lvl|lv|l|tier|category|cat|categoryl|categorylevel|ebene|niveau|nivel)(\d{1,2})"
)
_TOKEN = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\da-zA-Z_]+")
_GLUED = re.compile(r"(.{3,}?)(id|key|code|name|label)")
_KNOWN = _THINGS.union(*_WORDS.values(), *_STEMS.values())
_LONGEST = 80


@dataclass(frozen=True)
class Heading:
    role: Role
    stem: str
    """The heading less any "id" or "name", which pairs parent_id with parent_name."""
    is_id: bool
    is_name: bool
    is_plural: bool


@lru_cache(maxsize=4096)
def heading(text: str) -> Heading:
    if len(text) > _LONGEST:
        return Heading(Role.OTHER, text, False, False, False)
    # Ontology exports head their columns with IRIs and prefixed names.
    local = re.sub(r"^\S*://\S*[/#]|^(?:skos|rdfs):", "", text).replace("(s)", "s")
    tokens = [part for token in _TOKEN.findall(local) for part in _unglued(token.casefold())]
    rest = [token for token in tokens if token not in _IDS | _NAMES]
    return Heading(
        _role(tokens, rest),
        "".join(rest),
        not _IDS.isdisjoint(tokens),
        not _NAMES.isdisjoint(tokens),
        any(_is_plural(token) for token in tokens),
    )


def is_heading_name(choice: str | int | None) -> TypeGuard[str]:
    return isinstance(choice, str) and not re.fullmatch(r"-?[0-9]{1,9}", choice.strip())


def plain(text: str) -> str:
    """The text without the case, spaces and punctuation in which two spellings differ."""
    return re.sub(r"[\W_]+", "", text).casefold() or text


def _unglued(token: str) -> tuple[str, ...]:
    glued = _GLUED.fullmatch(token)
    return glued.groups() if glued and glued[1] in _KNOWN else (token,)


def _is_plural(token: str) -> bool:
    singulars = {token.removesuffix("s"), token.removesuffix("es"), re.sub("ies$", "y", token)}
    return token == "children" or any(
        word in _KNOWN or word in _IDS or word in _NAMES for word in singulars - {token}
    )


def _role(tokens: list[str], rest: list[str]) -> Role:
    stem = "".join(rest)
    for role, stems in _STEMS.items():
        if stem in stems:
            return role
    for role, words in _WORDS.items():
        # "has_children" and "parent_count" describe the links, and do not name their ends.
        if stem in words or (not words.isdisjoint(rest) and _ABOUT_LINKS.isdisjoint(rest)):
            return role
    if stem in ("hasparent", "hasbroader"):
        return Role.PARENT
    if _LEVEL.fullmatch(stem):
        return Role.LEVEL
    if tokens and (len(rest) < len(tokens) or _THINGS.issuperset(rest) or stem == "preflabel"):
        return Role.KEY
    return Role.OTHER


class Rank(NamedTuple):
    step: int
    word: str
    shift: int
    """How far below the bare word: 1 for "subfamily"."""

    def is_above(self, other: "Rank") -> bool:
        return self.step < other.step or (self.word == other.word and self.shift < other.shift)


def ranks_of(header: Sequence[str]) -> dict[int, Rank]:
    """The columns on the ladder that has most of them. Of a code and a name, the name."""
    headings = list(map(heading, header))
    columns = sorted(range(len(header)), key=lambda c: (not headings[c].is_name, headings[c].is_id))
    best: dict[Rank, int] = {}
    for steps, pattern in zip(_STEPS, _PATTERNS, strict=True):
        found: dict[Rank, int] = {}
        for column in columns:
            if match := pattern.fullmatch(headings[column].stem):
                found.setdefault(Rank(steps[match[2]], match[2], _SHIFTS[match[1]]), column)
        best = max(best, found, key=len)
    return {column: rank for rank, column in best.items()}


def rank_pair(header: Sequence[str]) -> tuple[int, int] | None:
    """The upper and the lower column, if just two are ranks and their order is known."""
    ranks = ranks_of(header)
    pairs = ((a, b) for a in ranks for b in ranks if ranks[a].is_above(ranks[b]))
    return next(pairs, None) if len(ranks) == 2 else None

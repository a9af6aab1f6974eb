"""The words of the grammar, and the endings of nouns and verbs."""

import re

_RESERVED = """
    a an the is are do does not no and or if then whenever unless but all every each some most many
    few only any none both either neither nor that which who when except everything everyone nothing
    nobody everybody somebody anything anyone something someone thing things it they them he she may
    might never can cannot could must will rarely seldom often sometimes usually probably hardly
    also too very still always really of than as by for from
    there this these those we you several other others another
"""
RESERVED = frozenset(_RESERVED.split())
"""Never part of a name, so that a sentence which says more than the grammar can is refused."""
PREPOSITIONS = ("through", "to", "on", "in", "at", "with")
BEFORE_OBJECTS = ("", "to ", "with ")
"""What stands before the second, third and fourth argument of a verb."""

_IRREGULAR = {
    "has": "have",
    "goes": "go",
    "people": "person",
    "mice": "mouse",
    "geese": "goose",
    "children": "child",
}
_INFLECTED = {stem: word for word, stem in _IRREGULAR.items()}
_ODD_PLURALS = (("fe?$", "ves"), ("man$", "men"), ("us$", "i"), ("o$", "oes"))
_ENDING = re.compile(r"(?:(?<=[^aeo]us|.ss|.ch|.sh|..x|[^aeiou][eiou]z)es|(?<![su])s)$")


def inflected(word: str) -> str:
    """The plural of a noun, or the third person of a verb."""
    regular = re.sub(r"(?<=[^aeiou])y$", "ie", word) + "s"
    return _INFLECTED.get(word) or re.sub(r"(s|x|z|ch|sh)s$", r"\1es", regular)


def singulars(words: list[str]) -> dict[str, str]:
    """From whatever may be one of these words with its ending, to that word."""
    odd = ((re.sub(*plural, word), word) for plural in _ODD_PLURALS for word in words)
    return {inflected(word): word for word in words} | {a: b for a, b in odd if a != b}


def stem(word: str) -> str:
    """The likeliest word to be inflected so. Adjectives such as "luminous" stay as they are."""
    return _IRREGULAR.get(word) or _ENDING.sub("", re.sub("(?<=..)ies$", "y", word))

"""Formulas in words."""

import functools
import json
import re
from collections.abc import Sequence

from sorites.base.errors import unknown_choice
from sorites.logic.grammar import GRAMMARS

NO_PROOF = "no proof"

_FORM_WORDS = {
    word
    for grammar in GRAMMARS.values()
    for templates in grammar.forms.values()
    for word in re.findall("[a-z]+", " ".join(templates))
}
_REPLY_WORDS = "and or is every each implies so therefore answer proof premise premises hypothesis"
RESERVED = frozenset({*_FORM_WORDS, *_REPLY_WORDS.split(), "none", "invalid"})
"""Words that would blur where a name begins and ends."""

_PLAIN = re.compile(r"(?=\d*+[^\W\d_])[^\W_]++(?:[-_' ][^\W_]++){0,11}")


def templates_of(logic: str, form: str | None) -> tuple[str, ...]:
    """A template for each kind of formula. No form means the logic's usual one."""
    forms = GRAMMARS[logic].forms
    if form is None:
        return next(iter(forms.values()))
    if form not in forms:
        raise unknown_choice(f"{logic} form", form, forms)
    return forms[form]


def is_plain(name: str) -> bool:
    """Whether the name needs no quotes in a sentence."""
    return bool(_PLAIN.fullmatch(name)) and RESERVED.isdisjoint(name.casefold().split())


@functools.lru_cache(maxsize=1 << 16)
def shown(name: str) -> str:
    """The name itself if it is plain, else as a JSON string."""
    if is_plain(name):
        return name
    text = json.dumps(name, ensure_ascii=False)
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)


def sentence(row: Sequence[int], vocabulary: Sequence[str], templates: Sequence[str]) -> str:
    template = templates[row[2] if len(row) > 2 else 0]
    return template.format(shown(vocabulary[row[0]]), shown(vocabulary[row[1]]))

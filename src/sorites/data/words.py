"""Names that mean nothing, so that a model has only the premises to go by."""

from collections.abc import Iterable, Iterator
from itertools import count as counting
from itertools import islice

from sorites.base.seeds import stream

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_LINKS = "bdlmnrv"
# English words do not end like this, so none of the names is a word of a prompt or a reply.
_ENDINGS = ("av", "ev", "iv", "ov", "uv", "ez", "iz", "oz", "uz", "uk")
_BATCH = 1024


def nonsense_words(count: int, seed: int, avoid: Iterable[str] = ()) -> tuple[str, ...]:
    """Distinct pronounceable words, none in `avoid`. A longer list begins with the shorter."""
    taken = {word.casefold() for word in avoid}
    return tuple(islice((word for word in _words(seed) if word not in taken), count))


def _words(seed: int) -> Iterator[str]:
    """Half of the words of each length, so that drawing a new one stays quick."""
    for syllables in counting(1):
        parts = [*[_SYLLABLES] * syllables, _LINKS, _ENDINGS]
        half = len(_SYLLABLES) ** syllables * len(_LINKS) * len(_ENDINGS) // 2
        rng, seen = stream(seed, "nonsense words", syllables), set[str]()
        while len(seen) < half:
            for picks in rng.integers(list(map(len, parts)), size=(_BATCH, len(parts))).tolist():
                word = "".join(part[pick] for part, pick in zip(parts, picks, strict=True))
                if word not in seen:
                    seen.add(word)
                    yield word

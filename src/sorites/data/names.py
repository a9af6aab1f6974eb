"""What constants are called: symbols, nonsense words, or a KB's own labels."""

from collections import Counter
from collections.abc import Sequence
from itertools import count, islice

from sorites.base.seeds import stream
from sorites.data.words import nonsense_words
from sorites.logic.kb import KnowledgeBase
from sorites.settings import Naming


def numbered_names(size: int) -> tuple[str, ...]:
    return tuple(f"X{number}" for number in range(1, size + 1))


def extended(
    vocabulary: Sequence[str], size: int, naming: Naming | None = None, seed: int = 0
) -> tuple[str, ...]:
    """The vocabulary, with new names up to `size`."""
    missing, taken = max(size - len(vocabulary), 0), set(vocabulary)
    if naming in ("nonsense", "labels"):
        return (*vocabulary, *nonsense_words(missing, seed, avoid=taken))
    numbered = (f"X{number}" for number in count(len(vocabulary) + 1))
    return (*vocabulary, *islice((name for name in numbered if name not in taken), missing))


def names_of(kb: KnowledgeBase, naming: Naming | None, seed: int) -> tuple[str, ...]:
    """A distinct name for each constant; with no naming, its own."""
    size = len(kb.constants)
    if naming == "nonsense":
        return nonsense_words(size, seed, avoid=set(kb.constants))
    if naming == "symbols":
        # Shuffled, since a file tends to list its constants from the top down.
        return tuple(f"X{number + 1}" for number in stream(seed, "symbols").permutation(size))
    if naming is None:
        return tuple(kb.constants)
    labels = [" ".join(kb.labels.get(name, name).split()) or name for name in kb.constants]
    uses = Counter(labels)
    names = [
        label if uses[label] == 1 else f"{label} ({name})"
        for label, name in zip(labels, kb.constants, strict=True)
    ]
    return tuple(names if len(set(names)) == size else kb.constants)

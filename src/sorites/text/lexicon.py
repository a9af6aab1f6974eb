"""Which constants some words of a reply may name."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sorites.text.atoms import ARROW, QUOTED, Atom, atoms_of
from sorites.text.sentences import is_plain

_MOST_ATOMS = 32


class Meaning(NamedTuple):
    constants: tuple[int, ...]
    is_sure: bool
    """False for a name that needs quotes and has none: its words may be the reply's own."""


class _Entry(NamedTuple):
    constant: int
    spelling: str
    is_plain: bool


class Lexicon:
    """Several names may stand for one constant, and one label for several constants."""

    def __init__(self, names: Iterable[tuple[str, int]]) -> None:
        self._exact: dict[str, list[int]] = {}
        self._folded: dict[str, list[int]] = {}
        self._bare: dict[str, list[_Entry]] = {}
        self.longest = 1
        """The most atoms in a name without quotes."""
        for name, constant in names:
            self._exact.setdefault(name, []).append(constant)
            self._folded.setdefault(name.casefold(), []).append(constant)
            atoms = _atoms(name)
            if 0 < len(atoms) <= _MOST_ATOMS and all(a.key not in (ARROW, "\n") for a in atoms):
                entry = _Entry(constant, _spelling(atoms), is_plain(name))
                self._bare.setdefault(" ".join(atom.key for atom in atoms), []).append(entry)
                self.longest = max(self.longest, len(atoms))

    def is_name(self, text: str) -> bool:
        return text.casefold() in self._folded

    def meaning(self, atoms: Sequence[Atom]) -> Meaning | None:
        """Letter case counts only where it tells two names apart. So does a plural."""
        if len(atoms) == 1 and atoms[0].key == QUOTED:
            name = atoms[0].text
            return Meaning(tuple(self._exact.get(name) or self._folded[name.casefold()]), True)
        key = " ".join([atom.key for atom in atoms])
        entries = self._bare.get(key)
        if entries is None and key.endswith("s") and len(key) > 3:
            entries = self._bare.get(key[:-1]) or self._bare.get(key.removesuffix("es"))
        if entries is None and len(key) > 2:
            entries = self._bare.get(key + "s")
        if entries is None:
            return None
        if len(entries) > 1:
            spelling = _spelling(atoms)
            entries = [entry for entry in entries if entry.is_plain] or entries
            entries = [entry for entry in entries if entry.spelling == spelling] or entries
        return Meaning(tuple(entry.constant for entry in entries), entries[0].is_plain)


def _atoms(name: str) -> list[Atom]:
    if name.isascii() and name.isalnum():
        return [Atom(name.lower(), name)]
    return atoms_of(name, lambda _: False)


def _spelling(atoms: Sequence[Atom]) -> str:
    return " ".join(atom.text for atom in atoms)

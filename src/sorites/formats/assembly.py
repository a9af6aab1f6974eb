"""From what a reader found to a knowledge base: the steps that every format shares."""

import unicodedata
from collections.abc import Sequence

import numpy as np

from sorites.base.errors import InputError, counted, excerpt
from sorites.base.hashing import scramble
from sorites.base.ragged import Bools, Ints
from sorites.formats.interface import InputFile, Pair, RawPremises, listed
from sorites.formats.packed_names import PackedNames, take
from sorites.logic.horn.syntax import Clause
from sorites.logic.implication import structure
from sorites.logic.kb import KnowledgeBase, kb_class
from sorites.logic.registry import DEFAULT_LOGIC
from sorites.logic.syntax import NO_NAME, get_syntax

# Comparing more names in Python would take longer than reading them did.
_MOST_COMPARED = 100_000


def assemble(
    file: InputFile,
    raw: RawPremises,
    logic: str | None,
    *,
    reverse: bool,
    reduce: bool,
    facts: Sequence[str] = (),
) -> KnowledgeBase:
    """Plain pairs are inclusions, which every logic can state."""
    chosen = kb_class(logic or raw.logic)
    if raw.logic not in (logic or raw.logic, DEFAULT_LOGIC):
        raise file.error(None, f"is {raw.logic}, not {logic}. Leave out --logic.")
    if not len(raw.rows):
        raise file.error(None, "holds no premises. It needs at least one, such as A -> B.")
    if raw.logic == DEFAULT_LOGIC:
        names, rows = _hierarchy(file, raw, reverse, reduce)
        rows = get_syntax(chosen.logic).of_pairs(rows)
    elif reverse or reduce:
        option = "--reverse" if reverse else "--reduce"
        raise file.error(None, f"{option} does not apply to {raw.logic} formulas. Leave it out.")
    else:
        names, rows = _formulas(file, raw)
    labels = _labels(file, names, raw)
    if facts and chosen.logic != "horn":
        raise file.error(None, "--fact applies only to facts and rules. Add --logic horn.")
    if facts:
        kb = chosen(names, rows, labels)
        rows = np.vstack([rows, *(kb.hypothesis_row(Clause((), name)) for name in facts)])
        rows = np.delete(rows, _repeats(kb.syntax.canonical(rows)), axis=0)
    elif chosen.logic == "horn" and (rows[:, 0] != NO_NAME).all():
        file.notices.append(
            "Found no facts, so nothing follows. Add one with --fact NAME. In a file of rules, a "
            "fact is a name on its own line."
        )
    try:
        return chosen(names, rows, labels, file.notices)
    except InputError as error:
        raise file.error(None, str(error)) from None


def _formulas(file: InputFile, raw: RawPremises) -> tuple[Sequence[str], Ints]:
    """A self-loop that can be false is kept, for the logic to judge."""
    syntax = get_syntax(raw.logic)
    rows = _without_loops(file, raw.rows, syntax.is_trivial(raw.rows))
    repeats = _repeats(syntax.canonical(rows))
    _note_repeats(file, len(repeats))
    rows = np.delete(rows, repeats, axis=0)
    slots = syntax.names(rows)
    filled = slots != NO_NAME
    names, slots[filled] = _renumbered(raw.names, slots[filled])
    return names, rows


def _hierarchy(
    file: InputFile, raw: RawPremises, reverse: bool, reduce: bool
) -> tuple[Sequence[str], Ints]:
    rows, notices = raw.rows, file.notices
    if reverse:
        rows = np.ascontiguousarray(rows[:, ::-1])
        notices.append("Then reversed every premise, as --reverse asks.")
    rows = _without_loops(file, rows, rows[:, 0] == rows[:, 1])
    distinct = _without_repeats(rows)
    _note_repeats(file, len(rows) - len(distinct))

    names, rows = _renumbered(raw.names, distinct)
    if reduce:
        keep = structure.reduced(rows, len(names))
        implied = counted(len(rows) - int(keep.sum()), "premise")
        notices.append(f"Dropped {implied} that the others imply, as --reduce asks.")
        names, rows = _renumbered(names, rows[keep])
    elif structure.is_closed(rows, len(names)):
        notices.append(
            "The premises are transitively closed, so every shortest proof has one step. "
            "--reduce drops those that the others imply."
        )
    if len(cyclic := structure.cycle_constants(rows, len(names))):
        examples = listed((names[number] for number in cyclic), most=3)
        notices.append(f"Kept cycles through {counted(len(cyclic), 'constant')}: {examples}.")
    if reverse or not raw.are_formulas:
        _note_upside_down(file, rows, len(names), reverse)
    return names, rows


def _note_upside_down(file: InputFile, rows: Ints, constants: int, reverse: bool) -> None:
    roots, leaves = (int((np.bincount(end, minlength=constants) == 0).sum()) for end in rows.T)
    if roots > 2 and roots >= 2 * leaves:
        file.notices.append(
            f"There are {roots:,} roots and {leaves:,} {'leaf' if leaves == 1 else 'leaves'}, so "
            "the hierarchy may be upside down. If it is, "
            f"{'leave out' if reverse else 'give'} --reverse."
        )


def _labels(file: InputFile, names: Sequence[str], raw: RawPremises) -> dict[str, str]:
    """The labels of the names that are left, after a check of both."""
    labels = {}
    if raw.labels:
        found = ((name, raw.labels.get(name)) for name in names)
        labels = {name: label for name, label in found if label and label != name}
    if not isinstance(names, PackedNames):
        _check_unicode(file, [*names, *labels.values()])
    if len(names) <= _MOST_COMPARED and (twins := _lookalikes(names)):
        file.notices.append(
            f"Kept apart {counted(len(twins), 'pair')} of names that differ only in case, spacing, "
            f"a full stop or Unicode form, such as {listed(twins[0])}. "
            "Spell a name one way if it is one constant."
        )
    return labels


def _without_loops(file: InputFile, rows: Ints, loops: Bools) -> Ints:
    if loops.all():
        raise file.error(
            None, "holds no premises but self-loops. It needs one between two different names."
        )
    if not loops.any():
        return rows
    file.notices.append(f"Dropped {counted(int(loops.sum()), 'self-loop')}.")
    return rows[~loops]


def _note_repeats(file: InputFile, repeats: int) -> None:
    if repeats:
        file.notices.append(f"Dropped {counted(repeats, 'repeated premise')}.")


def _repeats(rows: Ints) -> Ints:
    """The rows that equal an earlier one. Wide rows sort slowly, so their hashes go first."""
    hashes = np.einsum("rs,s->r", rows.view(np.uint32), scramble(np.arange(rows.shape[1])))
    ordered = np.sort(hashes)
    alike = np.flatnonzero(np.isin(hashes, ordered[1:][ordered[1:] == ordered[:-1]]))
    return np.delete(alike, np.unique(rows[alike], axis=0, return_index=True)[1])


def _without_repeats(rows: Ints) -> Ints:
    keys = np.ascontiguousarray(rows, np.int32).view(np.int64).ravel()
    # Sorting values is several times faster than finding their order, and most files are clean.
    ordered = np.sort(keys)
    if not (ordered[1:] == ordered[:-1]).any():
        return rows
    order = np.argsort(keys)
    starts = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1]]))
    return rows[np.sort(np.minimum.reduceat(order, starts))]


def _renumbered(names: Sequence[str], rows: Ints) -> tuple[Sequence[str], Ints]:
    """Only the names in `rows`, numbered as they first appear."""
    flat = rows.ravel()
    highest = np.maximum.accumulate(flat)
    if flat[0] == 0 and highest[-1] == len(names) - 1 and (np.diff(highest) <= 1).all():
        return names, rows
    places = np.arange(len(flat), dtype=np.int32)
    first = np.full(len(names), len(flat), np.int32)
    np.minimum.at(first, flat, places)
    order = flat[first[flat] == places]
    numbers = np.empty(len(names), np.int32)
    numbers[order] = places[: len(order)]
    return take(names, order), numbers[rows]


def _lookalikes(names: Sequence[str]) -> list[Pair]:
    first: dict[str, str] = {}
    pairs = []
    for name in names:
        form = " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")
        if (other := first.setdefault(form, name)) != name:
            pairs.append((other, name))
    return pairs


def _check_unicode(file: InputFile, texts: list[str]) -> None:
    """Escapes can spell half a surrogate pair, which could never be printed or saved."""
    for text in texts:
        try:
            text.encode()
        except UnicodeEncodeError:
            raise file.error(None, f"{excerpt(text)} is not valid Unicode. Retype it.") from None

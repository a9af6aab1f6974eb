"""From what a reader found to a knowledge base: the steps that every format shares."""

import unicodedata
from collections.abc import Sequence

import numpy as np

from sorites.base.arrays import Bools, Ints
from sorites.base.errors import InputError, counted, excerpt
from sorites.base.seeds import scramble
from sorites.formats.interface import InputFile, PackedNames, RawPremises, listed, take
from sorites.logic import graph
from sorites.logic.datalog.syntax import ATOM, ATOMS, SIGNS
from sorites.logic.horn.syntax import Clause
from sorites.logic.interface import KnowledgeBase, kb_class
from sorites.logic.syntax import DEFAULT_LOGIC, NO_NAME, Syntax, get_syntax

# Comparing more names in Python would take longer than reading them did.
_MOST_COMPARED = 100_000


def assemble(file: InputFile, raw: RawPremises) -> KnowledgeBase:
    """Drop what says nothing new, and tell the user what looks wrong."""
    options, rows = file.options, raw.rows
    chosen, syntax = kb_class(options.logic or raw.logic), get_syntax(raw.logic)
    are_pairs = raw.logic == DEFAULT_LOGIC  # inclusions, which every logic can state
    if not are_pairs and raw.logic != chosen.logic:
        raise file.error(f"is {raw.logic}, not {chosen.logic}. Leave out --logic.")
    if not are_pairs and (options.reverse or options.reduce):
        option = "--reverse" if options.reverse else "--reduce"
        raise file.error(f"{option} does not apply to {raw.logic} formulas. Leave it out.")
    if options.fact and chosen.logic != "horn":
        fix = "State it in the file." if chosen.logic == "datalog" else "Add --logic horn."
        raise file.error(f"--fact applies only to Horn clauses. {fix}")
    if options.reverse:
        rows = rows[:, ::-1]
        file.notices.append("Then reversed every premise, as --reverse asks.")

    if (loops := syntax.is_trivial(rows)).all():
        raise file.error("holds no premises, or only self-loops. It needs one such as A -> B.")
    repeats = are_repeats(syntax, rows) & ~loops
    file.report(int(loops.sum()), "self-loop", "Dropped {}.")
    file.report(int(repeats.sum()), "repeated premise", "Dropped {}.")
    names, rows = _renumbered(syntax, raw.names, rows.compress(~(loops | repeats), axis=0))
    if options.reduce:
        keep = graph.reduced(rows, len(names))
        implied = counted(len(rows) - int(keep.sum()), "premise")
        file.notices.append(f"Dropped {implied} that the others imply, as --reduce asks.")
        names, rows = _renumbered(syntax, names, rows[keep])
    if are_pairs:
        _note_shape(file, names, rows, raw.are_formulas)
        rows = get_syntax(chosen.logic).of_pairs(rows)

    labels = _labels(file, names, raw)
    if options.fact:
        kb = chosen(names, rows, labels)
        rows = np.vstack([rows, *(kb.hypothesis_row(Clause((), name)) for name in options.fact)])
        rows = rows[~are_repeats(kb.syntax, rows)]
    elif chosen.logic == "horn" and (rows[:, 0] != NO_NAME).all():
        file.notices.append(
            "Found no facts, so nothing follows. Add one with --fact NAME. In a file of rules, a "
            "fact is a name on its own line."
        )
    elif chosen.logic in ("horn", "datalog"):
        notice = "No premise concludes {}, such as {first}, so the rules that need one never apply."
        file.report(_unmet(names, rows, chosen.logic), "condition", notice)
    try:
        return chosen(names, rows, labels, file.notices)
    except InputError as error:
        raise file.error(str(error)) from None


def are_repeats(syntax: Syntax, rows: Ints) -> Bools:
    """Which rows say what an earlier one says. Rows sort slowly, so their hashes are sorted."""
    rows = np.ascontiguousarray(syntax.canonical(rows), np.int32)
    hashes = np.einsum("rs,s->r", rows.view(np.uint32), scramble(np.arange(rows.shape[1])))
    # Sorting values is several times faster than finding their order, and most files are clean.
    if np.diff(np.sort(hashes)).all():
        return np.zeros(len(rows), bool)
    _, firsts, group = np.unique(hashes, return_index=True, return_inverse=True)
    first = firsts[group]
    return (first < np.arange(len(rows))) & (rows == rows.take(first, axis=0)).all(axis=1)


def _renumbered(syntax: Syntax, names: Sequence[str], rows: Ints) -> tuple[Sequence[str], Ints]:
    """Only the names in `rows`, numbered as they first appear."""
    flat = syntax.names(rows).ravel()
    highest = np.maximum.accumulate(flat)
    if highest[-1] == len(names) - 1 and (np.diff(highest, prepend=NO_NAME) <= 1).all():
        return names, rows
    flat = flat[flat >= 0]
    places = np.arange(len(flat), dtype=np.int32)
    first = np.full(len(names), len(flat), np.int32)
    np.minimum.at(first, flat, places)
    order = flat[first[flat] == places]
    numbers = np.empty(len(names), np.int32)
    numbers[order] = places[: len(order)]
    return take(names, order), syntax.renamed(rows, numbers)


def _unmet(names: Sequence[str], rows: Ints, logic: str) -> Sequence[str]:
    """The atoms, or the predicates such as `-parent/2`, that a rule needs and nothing gives."""
    if logic == "horn":
        needs = rows[:, :-1]
        return take(names, np.setdiff1d(needs[needs != NO_NAME], rows[:, -1]))
    atoms = rows[:, :SIGNS].reshape(-1, ATOMS, ATOM)
    arities = (atoms[..., 1:] != NO_NAME).sum(axis=2)
    keys = (atoms[..., 0] * ATOM + arities) * 2 + (rows[:, SIGNS:] >> np.arange(ATOMS) & 1)
    unmet = np.setdiff1d(keys[:, 1:][keys[:, 1:] >= 0], keys[:, 0]).tolist()
    return [f"{'-' * (key % 2)}{names[key // 2 // ATOM]}/{key // 2 % ATOM}" for key in unmet]


def _note_shape(file: InputFile, names: Sequence[str], rows: Ints, are_formulas: bool) -> None:
    if graph.is_closed(rows, len(names)):
        file.notices.append(
            "The premises are transitively closed, so every shortest proof has one step. "
            "--reduce drops those that the others imply."
        )
    cyclic = graph.cycle_constants(rows, len(names))
    examples = listed((names[number] for number in cyclic), most=3)
    file.report(len(cyclic), "constant", "Kept cycles through {}: {names}.", names=examples)
    if are_formulas and not file.options.reverse:
        return
    roots, leaves = (int((np.bincount(end, minlength=len(names)) == 0).sum()) for end in rows.T)
    if roots > 2 and roots >= 2 * leaves:
        fix = "leave out" if file.options.reverse else "give"
        file.notices.append(
            f"There are {roots:,} roots and {counted(leaves, 'leaf', 'leaves')}, so "
            f"the hierarchy may be upside down. If it is, {fix} --reverse."
        )


def _labels(file: InputFile, names: Sequence[str], raw: RawPremises) -> dict[str, str]:
    """The labels of the names that are left, after a check of both."""
    found = ((name, raw.labels.get(name)) for name in (names if raw.labels else ()))
    labels = {name: label for name, label in found if label and label != name}
    try:  # an escape can spell half a surrogate pair, which could never be printed or saved
        for text in () if isinstance(names, PackedNames) else (*names, *labels.values()):
            text.encode()
    except UnicodeEncodeError:
        raise file.error(f"{excerpt(text)} is not valid Unicode. Retype it.") from None
    first: dict[str, str] = {}
    alike = []
    for name in names if len(names) <= _MOST_COMPARED else ():
        form = " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")
        if (other := first.setdefault(form, name)) != name:
            alike.append((other, name))
    notice = (
        "Kept apart {} of names that differ only in case, spacing, a full stop or Unicode form, "
        "such as {pair}. Spell a name one way if it is one constant."
    )
    file.report(len(alike), "pair", notice, pair=alike and listed(alike[0]))
    return labels

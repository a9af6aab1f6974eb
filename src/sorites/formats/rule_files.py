"""Files of facts and rules: Horn clauses, Datalog, or a hierarchy of `is_a` facts."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from sorites.base.errors import InputError, excerpt
from sorites.base.migrations import HORN_HEADER, saved_horn_clauses
from sorites.formats.formulas import collect, declared_logic
from sorites.formats.interface import InputFile, RawPremises, named_pairs
from sorites.logic.datalog import syntax as datalog
from sorites.logic.horn import syntax as horn
from sorites.logic.interface import KnowledgeBase
from sorites.logic.rules import Atom, Rule
from sorites.logic.statements import RuleReader, is_bare
from sorites.logic.syntax import DEFAULT_LOGIC

_IS_A = re.compile("is_?a|subclass_?of", re.IGNORECASE)


def read(file: InputFile) -> RawPremises:
    """Unless it is told, the logic is the simplest that can hold the text."""
    logic = file.options.logic or declared_logic(file)
    if logic != "datalog" and (hierarchy := _hierarchy(file)):
        return hierarchy
    if logic not in ("horn", "datalog"):
        with _reading(file) as reader:
            atoms = (a for rule in reader.rules() for a in (rule.conclusion, *rule.conditions))
            logic = "datalog" if any(a.arguments or a.is_negated for a in atoms) else "horn"
    if logic == "horn":
        return _read_horn(file)
    with _reading(file) as reader:
        return collect(file, map(datalog.statement_of, reader.rules()), "datalog")


def write(kb: KnowledgeBase) -> str:
    if kb.logic == DEFAULT_LOGIC:
        return "".join(f"{Atom('is_a', pair)}.\n" for pair in named_pairs(kb.constants, kb.rows))
    rules = (
        Rule(Atom(each.conclusion), tuple(map(Atom, each.conditions)))
        if isinstance(each, horn.Clause)
        else each
        for each in kb
    )
    return "".join([f"% logic: {kb.logic}\n", *(f"{rule}\n" for rule in rules)])


@contextmanager
def _reading(file: InputFile) -> Iterator[RuleReader]:
    """A file that names its logic, as a saved one does, means just what it says."""
    is_horn = file.data.startswith(HORN_HEADER.encode())
    text = file.text[len(HORN_HEADER) - 1 :] if is_horn else file.text
    reader = RuleReader(text, checks_needs=is_horn or not declared_logic(file))
    try:
        yield reader
    except InputError as error:
        raise file.error(str(error), reader.line) from None


def _hierarchy(file: InputFile) -> RawPremises | None:
    """None unless every statement is a fact such as `is_a(child, parent)`, with one predicate."""
    if not _IS_A.search(file.head()):
        return None
    pairs, first = [], None
    with suppress(InputError):  # which the reader of rules will name
        for rule in RuleReader(file.text).rules():
            atom, first = rule.conclusion, first or rule.conclusion.predicate
            is_link = len(atom.arguments) == 2 and not atom.variables and _IS_A.fullmatch(first)
            if not is_link or rule != Rule(Atom(first, atom.arguments)):
                return None
            pairs.append((str(atom.arguments[0]), str(atom.arguments[1])))
        notice = "Read {} such as {first} as child -> parent. To keep them, give --logic datalog."
        file.report(len(pairs), "fact", notice, first=f"{first}(child, parent)")
        return RawPremises.of(pairs) if pairs else None
    return None


def _read_horn(file: InputFile) -> RawPremises:
    """Earlier releases saved odd names with no quotes, so `(rain` may be a name in such a file.

    It is taken for notation only where that joins it to the file's other names.
    """
    try:
        with _reading(file) as reader:
            raw = _collect_clauses(file, reader.clauses())
    except InputError:
        if (saved := _as_saved(file)) is None:
            raise
        plain = set(saved.names).difference(odd := _odd(file, saved))
        if all(plain.issuperset(re.findall(r"\w+", name) or [name]) for name in odd):
            raise
    else:
        if reader.is_plain or not (saved := _as_saved(file)) or saved.names == raw.names:
            return raw
        reuses = [(each.rows >= 0).sum() - len(each.names) for each in (raw, saved)]
        if reuses[0] > reuses[1]:
            example = excerpt(min(set(saved.names).difference(raw.names), default=""))
            file.notices.append(f"Did not take {example} for a name. Quote it if it is one.")
            return raw
        odd = _odd(file, saved)
    fix = "Quote them, or if they are not names, put a blank line after the first line."
    file.report(odd, "name", "Kept {} as an earlier release saved them, such as {first}. " + fix)
    return saved


def _as_saved(file: InputFile) -> RawPremises | None:
    with suppress(ValueError):
        return _collect_clauses(file, saved_horn_clauses(file.text))
    return None


def _collect_clauses(file: InputFile, clauses: Iterable[list[str]]) -> RawPremises:
    return collect(file, (horn.statement_of(names[:-1], names[-1]) for names in clauses), "horn")


def _odd(file: InputFile, saved: RawPremises) -> list[str]:
    """The names that would have quotes today, and have none."""
    quoted = set(map(json.loads, re.findall(r'"(?:[^"\\]|\\.)*+"', file.text)))
    return [name for name in saved.names if name not in quoted and not is_bare(name)]

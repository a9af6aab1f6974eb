"""Facts and rules in JSON. They are written out as a rule file, and read by its grammar."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from sorites.base.errors import excerpt
from sorites.formats import rule_files
from sorites.formats.documents import JsonObject
from sorites.formats.interface import InputFile, RawPremises
from sorites.logic.notations import QUOTE_IT, foreign_notation
from sorites.logic.statements import ONE_ATOM

_IF = {"if", "conditions", "premises", "premise", "antecedents", "antecedent", "body", "lhs"}
_THEN = {"then", "conclusions", "conclusion", "consequents", "consequent", "head", "rhs"}
_LISTS = {"facts", "rules", "premises", "data", "kb"}
_REMARKS = {"id", "name", "label", "title", "comment", "description", "note", "source", "version"}
_KEY = re.compile(f'"(?i:if|facts|{"|".join(sorted(_THEN))})"'.encode())
_ARGUMENT_OR_SIGN = re.compile(r"\w\(|(?<!\S)-\w")
_RULE_LOGICS = ("horn", "datalog")
FORM = 'Write a fact as "a", and a rule as {"if": ["a", "b"], "then": "c"}.'


def premises_of(file: InputFile, document: Any) -> RawPremises | None:
    """None only if there is no rule anywhere in the document. A data frame has no bytes."""
    logic = file.options.logic
    if (file.data and not _KEY.search(file.data)) or not _holds_rules(document, logic):
        return None
    file.refuse_options("a list of rules")
    text = "\n".join(_statements(file, document))
    if logic not in _RULE_LOGICS:
        logic = "datalog" if _ARGUMENT_OR_SIGN.search(text) else "horn"
    options, content = replace(file.options, logic=logic), text.encode(errors="backslashreplace")
    return rule_files.read(replace(file, content=content, options=options, has_lines=False))


def _holds_rules(document: Any, logic: str | None) -> bool:
    stack = [(document, False)]
    while stack:
        value, is_item = stack.pop()
        if isinstance(value, list) and (logic in _RULE_LOGICS or not all(map(_is_link, value))):
            stack += [(item, True) for item in value]
        elif isinstance(value, dict):
            keys = set(map(str.lower, value))
            is_doubtful = logic != "implication" and list in map(type, value.values())
            if sides := _sides(value):
                # {"body": ["arm"], "head": ["eye"]} may be two parents, or two columns.
                body, head = (value[key] for key in sides)
                is_evident = isinstance(body, list) and (is_item or isinstance(head, str))
                if is_evident or logic in _RULE_LOGICS or (logic is None and "if" in keys):
                    return True
            elif is_doubtful and (keys & {"if", "then"} or keys >= {"facts", "rules"}):
                return True
            stack += [(part, False) for part in value.values()]
    return False


def _is_link(item: Any) -> bool:
    """{"if": "cat", "then": "mammal"} is also a row of a table of implications."""
    sides = _sides(item) if isinstance(item, dict) else []
    keys = [key for key in item if key.lower() not in _REMARKS] if sides else []
    return len(keys) == 2 and all(isinstance(item[key], str) for key in keys)


def _sides(record: JsonObject) -> list[str]:
    """The keys of the conditions and of the conclusion, if it has both."""
    sides = [next((key for key in record if key.lower() in keys), "") for keys in (_IF, _THEN)]
    return sides if all(sides) else []


def _statements(file: InputFile, value: Any) -> Iterator[str]:
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, str):
            text = item.strip().removesuffix(".")
            yield from [text] if re.search("[-=]>|[:<]-|[→←⇒]", text) else _atoms(file, text)
            continue
        record = item if isinstance(item, dict) else {}
        keys = (sides := _sides(record)) or [key for key in record if key.lower() in _LISTS]
        if others := [key for key in record if key not in keys and key.lower() not in _REMARKS]:
            cause = f"the key {excerpt(others[0])} is no part of a fact or a whole rule"
            raise file.error(f"{cause}. {FORM}")
        if not keys or (sides and not record[sides[1]]):
            raise file.error(f"{excerpt(str(item))} is no fact or rule. {FORM}")
        if sides:
            body, heads = (_atoms(file, record[key]) for key in sides)
            yield from (f"{' & '.join(body)} -> {head}" if body else head for head in heads)
        else:
            for key in keys:
                yield from _statements(file, record[key])


def _atoms(file: InputFile, value: Any) -> list[str]:
    for text in (atoms := value if isinstance(value, list) else [value]):
        if not isinstance(text, str):
            raise file.error(f"{excerpt(str(text))} is no name. {FORM}")
        if not ONE_ATOM.fullmatch(text):
            cause = foreign_notation(text, "") or f"is not one atom. {QUOTE_IT}"
            raise file.error(f"{excerpt(text)} {cause}")
    return atoms

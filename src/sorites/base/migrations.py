"""Every reader of a format that an earlier release stored. Each takes and gives plain data."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from sorites.base.arrays import Bools, Ints

Stored = dict[str, Any]

_TEMPLATE_WITHOUT_TEACH = """\
List the premises that prove the hypothesis, and no others, or say "no proof". {rules} \
If you reason first, put your answer last, after "Answer:".

Premises:
{premises}

Hypothesis: {hypothesis}"""
_EXPORTS_WITHOUT_TEACH = ("questions", "chat", "datasets", "lm-eval", "inspect")

HORN_HEADER = "# logic: horn\n"
_HORN_NAME = re.compile(r'("(?:[^"\\]|\\.)*+"|[^"&>]+?)( & | -> |\Z)')
# The Horn names that 0.2.0 and 0.3.0 quoted, unless they were identifiers.
_QUOTED_THEN = re.compile(
    r"^(?:not[\s(]|[~¬!#\s]|if\s|(?:all|no|some)\s.*\sare\s)|[|∨<←↔⇒⊃^,;∧→]|\\[+/]|/\\|:-"
    r"|\s(?:or\s|and\s|#)|[-=\s]$",
    re.IGNORECASE,
)
_SAVED_NAME = r'("(?:[^"\\]|\\.)*+"|(?![#\s])(?:(?! #)[^">→\t])+?(?<![\s;,]))'
SAVED_FORMULA = re.compile(
    rf"{_SAVED_NAME} -> {_SAVED_NAME}|(?>(?:all|no|some) {_SAVED_NAME} are (?:not )?){_SAVED_NAME}"
)


def upgraded_study(
    stored: Stored, folder: Path, parse: Callable[[str], tuple[str, Stored]]
) -> Stored:
    """A study.json of format 1 or 2, in format 3. `parse` splits a label into name and settings."""
    settings = stored["settings"]
    for model in stored["models"]:
        asking = model.get("asking") or _asking_in_format_1(settings, model, parse)
        model["asking"] = asking and asking | _wording(asking["style"])
    if any((folder / name).is_dir() for name in _EXPORTS_WITHOUT_TEACH):
        stored["exported"] = {"gets_shots": True} | _wording(settings)
    if settings.get("teach") == "answer":  # a setting at its default is not stored
        del settings["teach"]
    return stored | {"format": 3}


def _asking_in_format_1(
    settings: Stored, model: Stored, parse: Callable[[str], Any]
) -> Stored | None:
    """A model's own settings are known only from its label."""
    name, label = model["name"], model["label"]
    if not model["fingerprint"] or name.partition(":")[0] not in ("hf", "openai"):
        return None
    known = settings | (parse(label)[1] if label.startswith(f"{name}(") else {})
    cuts = {cut: known.get(cut) for cut in ("train_from", "train_up_to")}
    return {"style": known, "gets_shots": not known.get("finetune")} | cuts


def _wording(known: Stored) -> Stored:
    """Without `teach`, prompts had another template, and their shots had no "Answer:"."""
    style = {name: known[name] for name in ("form", "template", "teach") if known.get(name)}
    if "teach" in style:
        return {"style": style}
    return {"style": {"template": _TEMPLATE_WITHOUT_TEACH} | style, "marks_shots": False}


def infer_pairs(kb_index: Ints, valid: Bools, lengths: Ints) -> Ints:
    """Pair ids for sets and examples that were stored without them.

    Only an invalid twin had a length but no proof, and its pair was the questions about its KB.
    """
    is_paired = np.isin(kb_index, kb_index[~valid & (lengths > 0)])
    return np.where(is_paired, kb_index, -1).astype(np.int32)


def upgraded_reply(stored: Stored | list[str]) -> Stored:
    """The first run files hold a reply as its text and status."""
    return {"text": stored[0], "status": stored[1]} if isinstance(stored, list) else stored


def saved_horn_clauses(text: str) -> Iterator[list[str]]:
    """The names in each line, if 0.2.0 or 0.3.0 could have saved the text. Else a ValueError."""
    if not (text.startswith(HORN_HEADER) and text.endswith("\n")):
        raise ValueError
    for line in text.split("\n")[1:-1]:
        names, links, at = [], [], 0
        while found := _HORN_NAME.match(line, at):
            name, at = found[1], found.end()
            if name[0] != '"' and (_QUOTED_THEN.search(name) or not name.isprintable()):
                raise ValueError
            names.append(json.loads(name) if name[0] == '"' else name)
            links.append(found[2])
        if links not in ([""], [*[" & "] * (len(names) - 2), " -> ", ""]):
            raise ValueError
        yield names


def saved_names(text: str) -> list[str]:
    """As they are written, if 0.2.0 or 0.3.0 could have saved these implications or syllogisms."""
    *lines, rest = text.removeprefix("# logic: syllogistic\n").split("\n")
    found = list(filter(None, map(SAVED_FORMULA.fullmatch, lines)))
    names = (name for each in found for name in each.groups() if name)
    return [] if rest or len(found) < len(lines) else list(dict.fromkeys(names))

"""The paper's own JSON, and lists of training hypotheses.

Their file is `{"sample 1": {"Premises": ["X1 -> X6", ...], "Proofs": {hypothesis: proofs}}}`,
where `proofs` is `["false"]` or a list of proofs, each a list of premises.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from sorites.base.errors import InputError, excerpt, suggestion
from sorites.base.ragged import Ints
from sorites.formats import json_text
from sorites.formats.reading import Pair, Reading, counted, named_pairs
from sorites.formats.source import Source
from sorites.logic.implication.formula import Implication, parse_implication
from sorites.logic.kb import KnowledgeBase
from sorites.logic.verdict import Verdict

_FIX = "Give the split together with the knowledge base that it was made from (--kb)."


def sample_of(source: Source, document: Any) -> dict[str, Any] | None:
    """The one sample in the authors' JSON, or None if the document is something else."""
    if not isinstance(document, dict):
        return None
    samples = [
        value
        for key, value in document.items()
        if re.fullmatch(r"sample \d+", key) and isinstance(value, dict) and "Premises" in value
    ]
    if len(samples) > 1:
        raise source.error(
            None, f"holds {len(samples)} samples, each a knowledge base. Keep only one of them."
        )
    return samples[0] if samples else None


def read_sample(source: Source, sample: dict[str, Any]) -> Reading:
    return Reading.of(formulas(source, sample["Premises"]))


def formulas(source: Source, texts: Any) -> list[Pair]:
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        raise source.error(None, f'{excerpt(str(texts))} should be a list such as ["A -> B"].')
    return [_pair(source, None, text) for text in texts]


def read_split(path: str | os.PathLike[str], kb: KnowledgeBase) -> Ints:
    """The distinct hypotheses in the file, in its order, as rows of `kb`'s constant numbers."""
    source = Source.open(Path(path))
    numbers = {name: number for number, name in enumerate(kb.constants)}
    is_json = Path(path).suffix.lower() == ".json" or re.match(rb'\s*\{\s*"', source.data)
    rows: dict[tuple[int, int], None] = {}
    for line, text, proofs in _stated(source, kb) if is_json else _listed(source):
        pair = _pair(source, line, text)
        for name in pair:
            if name not in numbers:
                hint = suggestion(name, kb.constants)
                raise source.error(
                    line, f"the knowledge base has no constant {excerpt(name)}.{hint} {_FIX}"
                )
        if pair[0] == pair[1]:
            raise source.error(line, f"{excerpt(text)} names one constant twice. Remove it.")
        if is_json:
            _check_proofs(source, kb, Implication(*pair), proofs)
        rows[numbers[pair[0]], numbers[pair[1]]] = None
    if not rows:
        raise source.error(None, "lists no hypotheses. It needs at least one, such as A -> B.")
    return np.array(list(rows), np.int32)


def _listed(source: Source) -> Iterator[tuple[int | None, str, Any]]:
    return ((number, line, None) for number, line in source.lines())


def _stated(source: Source, kb: KnowledgeBase) -> Iterator[tuple[int | None, str, Any]]:
    sample = sample_of(source, json_text.decode(source))
    if sample is None or not isinstance(sample.get("Proofs"), dict):
        raise source.error(
            None,
            'is not a split: it has no "sample 1" with "Premises" and "Proofs". '
            "Give the authors' JSON, or a text file with a hypothesis on each line.",
        )
    theirs = set(formulas(source, sample["Premises"]))
    ours = set(named_pairs(kb.constants, kb.rows))
    if theirs != ours:
        example = excerpt(str(Implication(*min(theirs - ours or ours - theirs))))
        raise source.error(
            None,
            f"is a split of another knowledge base: they differ in "
            f"{counted(len(theirs ^ ours), 'premise')}, such as {example}. {_FIX}",
        )
    return ((None, text, proofs) for text, proofs in sample["Proofs"].items())


def _check_proofs(source: Source, kb: KnowledgeBase, hypothesis: Implication, proofs: Any) -> None:
    says_invalid = proofs in (["false"], [])
    for proof in [[]] if says_invalid else proofs if isinstance(proofs, list) else [proofs]:
        premises = [Implication(*pair) for pair in formulas(source, proof)]
        if (verdict := kb.check(hypothesis, premises)) != Verdict.CORRECT:
            claim = (
                "is marked invalid, but has a proof"
                if says_invalid
                else f"has a proof that is {verdict}"
            )
            raise source.error(
                None, f"{excerpt(str(hypothesis))} {claim} in this knowledge base. {_FIX}"
            )


def _pair(source: Source, line: int | None, text: str) -> Pair:
    try:
        formula = parse_implication(text)
    except InputError as error:
        raise source.error(line, str(error)) from None
    return formula.antecedent, formula.consequent

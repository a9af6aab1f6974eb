"""The JSON of the paper and of its sequel, and lists of training hypotheses.

The paper's is `{"sample 1": {"Premises": ["X1 -> X6", ...], "Proofs": {hypothesis: proofs}}}`,
where `proofs` is `["false"]` or a list of proofs, each a list of premises. The sequel's is
`{"KB": {"premises": ["Ax61x54", ...]}, "inferences": ...}`.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from sorites.base.errors import InputError, counted, excerpt, suggestion
from sorites.base.ragged import Ints
from sorites.formats import formulas, json_text
from sorites.formats.interface import InputFile, RawPremises
from sorites.logic.kb import KnowledgeBase
from sorites.logic.syntax import Formula, Statement
from sorites.logic.verdict import Verdict

_FIX = "Give the split together with the knowledge base that it was made from (--kb)."
_UNSTATED = object()

_KINDS = "AEIO"
_CODE = re.compile(rf"([{_KINDS}])([a-z]+[0-9]+)([a-z]+[0-9]+)")


def sample_of(file: InputFile, document: Any) -> dict[str, Any] | None:
    """The one sample in the authors' JSON, or None if the document is something else."""
    if not isinstance(document, dict):
        return None
    samples = [
        value
        for key, value in document.items()
        if re.fullmatch(r"sample \d+", key) and isinstance(value, dict) and "Premises" in value
    ]
    if len(samples) > 1:
        raise file.error(
            None, f"holds {len(samples)} samples, each a knowledge base. Keep only one of them."
        )
    return samples[0] if samples else None


def texts_of(file: InputFile, texts: Any) -> list[str]:
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        raise file.error(None, f'{excerpt(str(texts))} should be a list such as ["A -> B"].')
    return texts


def read_split(path: str | os.PathLike[str], kb: KnowledgeBase) -> Ints:
    """The distinct hypotheses in the file, in its order, as rows of `kb`'s constant numbers."""
    file = InputFile.open(Path(path))
    parse = formulas.parser(file, kb.logic)
    numbers = {name: number for number, name in enumerate(kb.constants)}
    is_json = Path(path).suffix.lower() == ".json" or re.match(rb'\s*\{\s*"', file.data)
    rows: dict[tuple[int, ...], None] = {}
    for line, text, proofs in _stated(file, kb) if is_json else _listed(file):
        statement = parse(line, text)
        for name in statement[: kb.syntax.slots]:
            if name is not None and name not in numbers:
                hint = suggestion(name, kb.constants)
                raise file.error(
                    line, f"the knowledge base has no constant {excerpt(name)}.{hint} {_FIX}"
                )
        try:
            kb.syntax.require_hypothesis(statement)
        except InputError as error:
            raise file.error(line, str(error)) from None
        row = kb.syntax.row(statement, numbers.__getitem__)
        if proofs is not _UNSTATED:
            _check_proofs(file, kb, kb.formula(np.array(row)), proofs)
        rows[row] = None
    if not rows:
        raise file.error(None, "lists no hypotheses. It needs at least one, such as A -> B.")
    return np.array(list(rows), np.int32)


def _listed(file: InputFile) -> Iterator[tuple[int | None, str, Any]]:
    return ((number, line, _UNSTATED) for number, line in file.lines())


def _stated(file: InputFile, kb: KnowledgeBase) -> Iterator[tuple[int | None, str, Any]]:
    document = json_text.decode(file)
    if isinstance(document, list):
        return ((None, text, _UNSTATED) for text in texts_of(file, document))
    sample = sample_of(file, document)
    if sample is None or not isinstance(sample.get("Proofs"), dict):
        raise file.error(
            None,
            'is not a split: it has no "sample 1" with "Premises" and "Proofs". '
            "Give the authors' JSON, or a text file with a hypothesis on each line.",
        )
    theirs = _statements(file, kb, sample["Premises"])
    ours = _statements(file, kb, [str(premise) for premise in kb])
    if theirs.keys() != ours.keys():
        example = (theirs | ours)[min(theirs.keys() - ours.keys() or ours.keys() - theirs.keys())]
        raise file.error(
            None,
            f"is a split of another knowledge base: they differ in "
            f"{counted(len(theirs.keys() ^ ours.keys()), 'premise')}, such as "
            f"{excerpt(example)}. {_FIX}",
        )
    return ((None, text, proofs) for text, proofs in sample["Proofs"].items())


def _check_proofs(file: InputFile, kb: KnowledgeBase, hypothesis: Formula, proofs: Any) -> None:
    says_invalid = proofs in (["false"], [])
    for proof in [[]] if says_invalid else proofs if isinstance(proofs, list) else [proofs]:
        premises = _statements(file, kb, proof).values()
        if (verdict := kb.check(hypothesis, premises)) != Verdict.CORRECT:
            claim = (
                "is marked invalid, but has a proof"
                if says_invalid
                else f"has a proof that is {verdict}"
            )
            raise file.error(
                None, f"{excerpt(str(hypothesis))} {claim} in this knowledge base. {_FIX}"
            )


def _statements(file: InputFile, kb: KnowledgeBase, texts: Any) -> dict[Statement, str]:
    parse = formulas.parser(file, kb.logic)
    return {parse(None, text): text for text in texts_of(file, texts)}


def codes_of(document: Any) -> list[Any] | None:
    """The premises, or None if the document is something else."""
    kb = document.get("KB") if isinstance(document, dict) else None
    premises = kb.get("premises") if isinstance(kb, dict) else None
    return premises if isinstance(premises, list) else None


def read_codes(file: InputFile, codes: list[Any]) -> RawPremises:
    def statement(line: None, code: str) -> Statement:
        match = _CODE.fullmatch(code.strip())
        if match is None:
            raise file.error(
                line,
                f"{excerpt(code)} is not a premise. Write A, E, I or O and then two terms, "
                'as in "Ax1x2".',
            )
        return match[2], match[3], _KINDS.index(match[1])

    return formulas.collect(file, ((None, str(code)) for code in codes), statement, "syllogistic")

"""The files of the paper and of its sequel: their KBs, splits, and where to download them.

The paper's is `{"sample 1": {"Premises": ["X1 -> X6", ...], "Proofs": {hypothesis: proofs}}}`,
where `proofs` is `["false"]` or a list of proofs, each a list of premises. The sequel's is
`{"KB": {"premises": ["Ax61x54", ...]}, "inferences": ...}`.
"""

import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from sorites.base.arrays import Ints
from sorites.base.errors import InputError, counted, excerpt
from sorites.base.progress import note
from sorites.formats import formulas
from sorites.formats.documents import JsonObject, json_value
from sorites.formats.interface import InputFile, RawPremises
from sorites.logic.interface import KnowledgeBase
from sorites.logic.syntax import Formula, Statement

ADDRESS = (
    "https://raw.githubusercontent.com/MBoritchev/compostitionality-simple-corpus/"
    "6b8dd09dd1fd1c95629da8ad061539867d7dea5c/Knowledge-base/data/"
)
HASHES = {
    "kb.json": "867213e63b8526ad6c8eac0f04cdb0fd9e1f8f1d36c39d0a7044ae18f571ef53",
    "kb_train.json": "57e70fda1f41762e671ebdbdc3a07a03c8f67854f55cc01a7391fc17a6e8bafc",
}
"""SHA-256, of the KB and then of the split."""

_FIX = "Give the split together with the knowledge base that it was made from (--kb)."
_KINDS = "AEIO"
_CODE = re.compile(rf"([{_KINDS}])([a-z]+[0-9]+)([a-z]+[0-9]+)")


def original_files() -> list[Path]:
    """The KB and the split in the cache. One that is missing or damaged is downloaded."""
    import pooch

    cache = pooch.create(pooch.os_cache("sorites"), ADDRESS, registry=HASHES, env="SORITES_CACHE")
    paths = [Path(cache.abspath, name) for name in HASHES]
    if missing := [path.name for path in paths if not path.exists()]:
        note(f"Downloading the authors' {' and '.join(missing)} into {cache.abspath}.")
    logger = pooch.get_logger()
    was_disabled, logger.disabled = logger.disabled, True
    try:
        return [Path(cache.fetch(name)) for name in HASHES]
    except (OSError, ValueError) as error:
        cause = type(error).__name__ if isinstance(error, OSError) else "a wrong SHA-256"
        addresses = "".join(f"\n  {ADDRESS}{name}" for name in HASHES)
        raise InputError(
            f"The authors' files could not be downloaded ({cause}). Fetch these, put them in "
            f"{cache.abspath}, and run the command again:{addresses}"
        ) from None
    finally:
        logger.disabled = was_disabled


def premises_of(file: InputFile, document: Any) -> RawPremises | None:
    """None if the document is neither the paper's nor its sequel's."""
    if (sample := _sample(file, document)) is not None:
        return formulas.read_list(file, texts_of(file, sample["Premises"]))
    match document:
        case {"KB": {"premises": list(codes)}}:
            file.refuse_options("a list of formulas")
            return formulas.collect(file, (_decoded(file, str(c)) for c in codes), "syllogistic")
    return None


def _decoded(file: InputFile, code: str) -> Statement:
    if (match := _CODE.fullmatch(code.strip())) is None:
        fix = 'Write A, E, I or O and then two terms, as in "Ax1x2".'
        raise file.error(f"{excerpt(code)} is not a premise. {fix}")
    return match[2], match[3], _KINDS.index(match[1])


def _sample(file: InputFile, document: Any) -> JsonObject | None:
    samples = [
        value
        for key, value in (document.items() if isinstance(document, dict) else ())
        if re.fullmatch(r"sample \d+", key) and isinstance(value, dict) and "Premises" in value
    ]
    if len(samples) > 1:
        raise file.error(f"holds {len(samples)} samples, each a KB. Keep only one of them.")
    return samples[0] if samples else None


def texts_of(file: InputFile, texts: Any) -> list[str]:
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        raise file.error(f'{excerpt(str(texts))} should be a list such as ["A -> B"].')
    return texts


def read_split(path: str | os.PathLike[str], kb: KnowledgeBase) -> Ints:
    """The distinct hypotheses in the file, in its order, as rows of `kb`'s constant numbers."""
    file = InputFile.open(Path(path))
    is_json = Path(path).suffix.lower() == ".json" or re.match(rb'\s*\{\s*"', file.data)
    rows: dict[tuple[int, ...], None] = {}
    proofs = _proofs(file, kb) if is_json else {}
    for line, text in ((None, text) for text in proofs) if is_json else file.lines():
        try:
            row = kb.hypothesis_row(text)
        except InputError as error:
            raise file.error(f"{error} {_FIX}", line) from None
        if proofs.get(text) is not None:
            _check_proofs(file, kb, kb.formula(row), proofs[text])
        rows[tuple(row.tolist())] = None
    if not rows:
        raise file.error("lists no hypotheses. It needs at least one, such as A -> B.")
    return np.array(list(rows), np.int32)


def _proofs(file: InputFile, kb: KnowledgeBase) -> JsonObject:
    """For each hypothesis, its proofs if the file states any."""
    if isinstance(document := json_value(file), list):
        return dict.fromkeys(texts_of(file, document))
    sample = _sample(file, document)
    if sample is None or not isinstance(sample.get("Proofs"), dict):
        raise file.error(
            'is not a split: it has no "sample 1" with "Premises" and "Proofs". '
            "Give the authors' JSON, or a text file with a hypothesis on each line."
        )
    theirs = _statements(file, kb, sample["Premises"])
    ours = _statements(file, kb, [str(premise) for premise in kb])
    if theirs.keys() != ours.keys():
        example = (theirs | ours)[min(theirs.keys() - ours.keys() or ours.keys() - theirs.keys())]
        raise file.error(
            f"is a split of another knowledge base: they differ in "
            f"{counted(len(theirs.keys() ^ ours.keys()), 'premise')}, such as "
            f"{excerpt(example)}. {_FIX}"
        )
    return sample["Proofs"]


def _check_proofs(file: InputFile, kb: KnowledgeBase, hypothesis: Formula, proofs: Any) -> None:
    listed = proofs if isinstance(proofs, list) else [proofs]
    for proof in [[]] if proofs in (["false"], []) else listed:
        if (verdict := kb.check(hypothesis, _statements(file, kb, proof).values())) != "correct":
            claim = f"has a proof that is {verdict}" if proof else "is falsely marked invalid"
            raise file.error(f"{excerpt(str(hypothesis))} {claim} in this KB. {_FIX}")


def _statements(file: InputFile, kb: KnowledgeBase, texts: Any) -> dict[Statement, str]:
    return dict(zip(formulas.parsed(file, kb.logic, texts_of(file, texts)), texts, strict=True))

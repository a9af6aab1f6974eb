"""The JSON of the paper's sequel: `{"KB": {"premises": ["Ax61x54", ...]}, "inferences": ...}`."""

import re
from typing import Any

from sorites.base.errors import excerpt
from sorites.formats import formulas
from sorites.formats.reading import Reading
from sorites.formats.source import Source
from sorites.logic.syntax import Statement

_KINDS = "AEIO"
_CODE = re.compile(rf"([{_KINDS}])([a-z]+[0-9]+)([a-z]+[0-9]+)")


def codes_of(document: Any) -> list[Any] | None:
    """The premises, or None if the document is something else."""
    kb = document.get("KB") if isinstance(document, dict) else None
    premises = kb.get("premises") if isinstance(kb, dict) else None
    return premises if isinstance(premises, list) else None


def read(source: Source, codes: list[Any]) -> Reading:
    def statement(line: None, code: str) -> Statement:
        match = _CODE.fullmatch(code.strip())
        if match is None:
            raise source.error(
                line,
                f"{excerpt(code)} is not a premise. Write A, E, I or O and then two terms, "
                'as in "Ax1x2".',
            )
        return match[2], match[3], _KINDS.index(match[1])

    return formulas.collect(source, ((None, str(code)) for code in codes), statement, "syllogistic")

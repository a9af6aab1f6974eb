"""The answer that a reply in words gives."""

from collections.abc import Sequence

import numpy as np

from sorites.base.ragged import Ints
from sorites.corpus.language.sentences import NO_PROOF, sentence
from sorites.logic.grammar import GRAMMARS


def read_reply(
    text: str,
    premises_rows: Ints,
    vocabulary: Sequence[str],
    logic_name: str,
    hypothesis: Ints | None = None,
) -> Ints | None:
    """The positions cited: none for "no proof", -1 for a premise that is not in the KB.

    None if the reply holds no answer. Pass the `hypothesis` as it was asked, so that restating
    it is not taken for citing it.
    """
    answer = text.rpartition("Answer:")[2].strip().removesuffix(".")
    if answer.casefold() == NO_PROOF:
        return np.zeros(0, np.int32)
    positions = {
        sentence(row, vocabulary, templates): position
        for templates in GRAMMARS[logic_name].forms.values()
        for position, row in enumerate(premises_rows.tolist())
    }
    cited = [positions.get(part.strip(), -1) for part in answer.split(",")]
    return np.unique(cited).astype(np.int32) if max(cited) >= 0 else None

"""One question for a saved model."""

import numpy as np

from sorites.base.errors import InputError
from sorites.base.ragged import Ragged
from sorites.corpus.dataset import Dataset
from sorites.logic.kb import KnowledgeBase
from sorites.logic.verdict import Verdict
from sorites.study.folder import Folder
from sorites.study.saved import Choice, load_saved


def ask_saved(
    folder: Folder, choice: Choice, kb: KnowledgeBase | None, hypothesis: str
) -> tuple[str, list[str], Verdict]:
    """Which run was asked, the premises that it cites, and the verdict on them."""
    saved = load_saved(folder, choice)
    if kb is None:
        train = folder.set(saved.trial.train).original
        if len(train.kbs) > 1:
            raise InputError("This model was trained on many KBs. Name one to ask about with --kb.")
        kb = train.kb_of(0)
    row = kb.hypothesis_row(hypothesis)
    positions = saved.ask(kb, row)
    grades = Dataset.about(kb, np.array([row])).grade(Ragged.of([positions]))
    cited = [
        str(kb.formula(kb.rows[position])) if 0 <= position < len(kb) else f"premise {position}"
        for position in positions.tolist()
    ]
    return saved.title, cited, list(Verdict)[grades.verdicts[0]]

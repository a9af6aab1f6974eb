"""One question for a saved model."""

import numpy as np

from sorites.analysis.answered import Answered
from sorites.base.errors import InputError
from sorites.data.dataset import Dataset
from sorites.logic.kb import KnowledgeBase
from sorites.logic.verdict import Verdict
from sorites.models.answers import read_answers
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
    question = saved.question(kb, row)
    answer = read_answers(saved.model.predict(question), question)
    answered = Answered.of(Dataset.about(kb, np.array([row])), answer)
    cited = [
        str(kb.formula(kb.rows[position])) if 0 <= position < len(kb) else f"premise {position}"
        for position in answered.answers[0].tolist()
    ]
    return saved.title, cited, list(Verdict)[answered.verdicts[0]]

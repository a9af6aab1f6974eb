"""The commands about a trained model."""

import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING

from cyclopts import Parameter

from sorites.base.progress import note
from sorites.cli.options import PLAINLY, Json, Reading
from sorites.cli.proofs import MEANINGS, Hypothesis
from sorites.cli.studies import StudyFolder

if TYPE_CHECKING:
    from sorites.study.saved import Choice


@Parameter(name="*", group="Which run (the first that fits)")
@dataclass(frozen=True, kw_only=True)
class WhichRun:
    model: str | None = None
    """As the study names it. Your own model must be named, as FILE.py:Class."""
    trained_for: str | None = None
    """A test, or a training range such as 0-5."""
    trained_on: str | None = None
    """The name of one of the study's KBs."""
    training: str | None = None
    """one or many."""
    seed: int | None = None
    """One of the study's seeds, from 0."""

    def choice(self) -> "Choice":
        from sorites.study.saved import Choice

        return Choice(**vars(self))


FIRST_RUN = WhichRun()


def ask(
    folder: StudyFolder,
    hypothesis: Hypothesis,
    /,
    *,
    kb: Path | None = None,
    json: Json = False,
    which: WhichRun = FIRST_RUN,
    reading: Reading = PLAINLY,
) -> None:
    """Load a trained model from a study, ask it one question, and grade its answer.

    Args:
        kb: The knowledge base to ask about. Without it: the one that the model was trained on.
    """
    from sorites.api.asking import ask_saved
    from sorites.study.folder import Folder

    given = None if kb is None else reading.load(kb)
    with redirect_stdout(sys.stderr):  # a user's model may print
        title, premises, verdict = ask_saved(Folder(folder), which.choice(), given, hypothesis)
    note(f"Asking {title}.")
    if json:
        print(dumps({"premises": premises, "verdict": verdict}))
    else:
        print("\n".join(premises) or "No proof.")
        print(f"{verdict}: {MEANINGS[verdict]}.")

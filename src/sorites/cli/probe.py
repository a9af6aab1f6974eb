"""The command that probes a trained model's hidden states."""

import sys
from contextlib import redirect_stdout
from json import dumps
from pathlib import Path

from sorites.cli.options import Json
from sorites.cli.studies import StudyFolder
from sorites.cli.trained import FIRST_RUN, WhichRun


def probe(
    folder: StudyFolder,
    /,
    *,
    layers: str | None = None,
    out: Path | None = None,
    json: Json = False,
    which: WhichRun = FIRST_RUN,
) -> None:
    """Find what a trained model's layers hold: validity, length, depth and use of a premise.

    Every seed of the run is probed, unless --seed names one.

    Args:
        layers: Names with commas between, such as any submodule's. Without it: the main ones.
        out: The folder for probes.csv and probes.html. Without it: one in the study's probes/.
    """
    from sorites.api.trained import COLUMNS, probe_saved
    from sorites.report.probe.summary import summary
    from sorites.study.folder import Folder

    names = [] if layers is None else [name.strip() for name in layers.split(",")]
    with redirect_stdout(sys.stderr):  # a user's model may print
        written = probe_saved(Folder(folder), which.choice(), names, out)
    if json:
        rows = [dict(zip(COLUMNS, row, strict=True)) for row in written.rows]
        print(dumps({"page": str(written.page), "probes": rows}))
    else:
        print(f"{summary(written.probed)}\nPage: {written.page}")

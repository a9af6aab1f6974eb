"""The command that shows a study's single items."""

from itertools import islice
from json import dumps
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from sorites.api import InputError, listed, note
from sorites.cli.options import Json, StudyFolder, numbers

_USUAL_LIMIT = 10


def show(
    folder: StudyFolder,
    /,
    *,
    verdict: str | None = None,
    step: str | None = None,
    length: str | None = None,
    model: str | None = None,
    test: str | None = None,
    limit: Annotated[int | None, Parameter(validator=validators.Number(gte=0, lte=10**12))] = None,
    json: Json = False,
    csv: Path | None = None,
) -> None:
    """Show single items of a study: the prompt, the reply, what was read, and the verdict.

    Args:
        verdict: Only these verdicts, such as missed,spurious. The word wrong means any wrong one.
        step: Only these kinds of first wrong step, such as wrong-branch or early-stop.
        length: Only these lengths of proof, such as 5 or 3-7.
        model: Only these models. By default, all but the baselines.
        test: Only these tests.
        limit: The most items to show. The default is 10, and 0 shows all.
        csv: Write a table with a row for every item that fits, to this .csv or .csv.gz file.
    """
    from sorites.api.items import Filter, as_text, transcripts, write_items

    verdicts, steps, tests = (
        [] if text is None else list(map(str, listed(text))) for text in (verdict, step, test)
    )
    wanted = Filter(verdicts, steps, numbers(length, "--length"), model or "", tests)
    if csv is not None:
        if json or limit:
            raise InputError("--csv writes every item that fits. Leave out --json and --limit.")
        write_items(folder, wanted, csv)
        print(f"Wrote {csv}")
        return
    found, count = transcripts(folder, wanted), 0
    for count, each in enumerate(
        islice(found, _USUAL_LIMIT if limit is None else limit or None), 1
    ):
        if json:
            print("[" if count == 1 else ",\n", dumps(each), sep="", end="")
        else:
            print(as_text(each), end="\n\n")
    if json:
        print("]" if count else "[]")
    if not count:
        note("No item fits.")
    elif next(found, None):
        note("More items fit. Use --limit 0 to see them all.")

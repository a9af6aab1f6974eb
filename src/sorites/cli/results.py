"""The commands about a finished study: its single items, and its trained models."""

import sys
from contextlib import redirect_stdout
from dataclasses import fields
from itertools import islice
from json import dumps
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter, validators

from sorites.api import InputError, note, settings
from sorites.cli.kbs import MEANINGS
from sorites.cli.options import Hypothesis, Json, StudyFolder, numbers, options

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

    wanted = Filter(verdict or "", step or "", numbers(length, "--length"), model or "", test or "")
    if csv is not None:
        if json or limit:
            raise InputError("--csv writes every item that fits. Leave out --json and --limit.")
        write_items(folder, wanted, csv)
        print(f"Wrote {csv}")
        return
    found, count, most = transcripts(folder, wanted), 0, _USUAL_LIMIT if limit is None else limit
    for count, each in enumerate(islice(found, most or None), 1):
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


@options(settings.Choice, settings.Reading)
def ask(
    folder: StudyFolder,
    hypothesis: Hypothesis,
    /,
    *,
    kb: Path | None = None,
    json: Json = False,
    **given: Any,
) -> None:
    """Load a trained model from a study, ask it one question, and grade its answer.

    Args:
        kb: The knowledge base to ask about. By default, the one that the model was trained on.
    """
    from sorites.api.kbs import open_kb
    from sorites.api.trained import ask_saved

    choice = settings.Choice(**{f.name: given.pop(f.name, None) for f in fields(settings.Choice)})
    about = None if kb is None else open_kb(kb, **given)
    with redirect_stdout(sys.stderr):  # a user's model may print
        title, premises, verdict = ask_saved(folder, choice, about, hypothesis)
    note(f"Asking {title}.")
    if json:
        print(dumps({"premises": premises, "verdict": verdict}))
    else:
        if verdict not in ("unreadable", "truncated", "failed"):
            print("\n".join(premises) or "No proof.")
        print(f"{verdict}: {MEANINGS[verdict]}.")


@options(settings.Choice)
def probe(
    folder: Annotated[Path, Parameter(help="A study folder, or hf:NAME.")],
    /,
    *,
    layers: str | None = None,
    length: int | None = None,
    kbs: int | None = None,
    out: Path | None = None,
    json: Json = False,
    **choice: Any,
) -> None:
    """Find what a trained model's layers hold: validity, length, depth and use of a premise.

    Every seed of the run is probed, unless --seed names one. For hf:NAME, or a model that was
    fine-tuned with --silent, it finds the layer at which each step of a chain can first be read.

    Args:
        layers: Names with commas between, such as any submodule's. By default, the main ones.
        length: The steps of that chain. By default, 3.
        kbs: How many KBs the language model reads. Half are held out. By default, 400.
        out: The folder for probes.csv and probes.html. By default, one in the study's probes/.
    """
    from sorites.api.trained import probe_saved

    names = [] if layers is None else [name.strip() for name in layers.split(",")]
    chain = {name: n for name, n in (("length", length), ("kbs", kbs)) if n is not None}
    with redirect_stdout(sys.stderr):  # a user's model may print
        summary, page, rows = probe_saved(folder, settings.Choice(**choice), names, out, **chain)
    print(dumps({"page": str(page), "probes": rows}) if json else f"{summary}\nPage: {page}")

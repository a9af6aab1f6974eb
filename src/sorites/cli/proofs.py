"""The commands about one hypothesis."""

from json import dumps
from typing import Annotated, Any

from cyclopts import Parameter

from sorites.api import InputError, excerpt, settings
from sorites.cli.options import Hypothesis, Json, KBFile, options

MEANINGS = {
    "correct": "the answer is right",
    "redundant": "the premises prove it, but some are spare",
    "incomplete": "it is valid, but these premises do not prove it",
    "missed": "it is valid, but no premise was named",
    "spurious": "it is invalid, so no premises prove it",
    "invented": "a premise is not in the knowledge base",
    "unreadable": "the reply holds no answer",
    "truncated": "the reply was cut off",
    "failed": "no reply came",
}


@options(settings.Reading)
def prove(file: KBFile, hypothesis: Hypothesis, /, *, json: Json = False, **reading: Any) -> None:
    """Print a shortest proof of a hypothesis, or say that there is none."""
    from sorites.api.kbs import open_kb

    kb = open_kb(file, **reading)
    proof = kb.prove(hypothesis)
    premises = [] if proof is None else [str(premise) for premise in proof.premises]
    explained = {key: part for key in ("type", "steps") if (part := getattr(proof, key, None))}
    if json:
        print(dumps({"valid": proof is not None, "premises": premises, **explained}))
        return
    if proof is not None and kb.labels:
        rows = kb.syntax.names(kb.rows[list(proof.positions)]).tolist()
        names = ([kb.constants[constant] for constant in row if constant >= 0] for row in rows)
        labels = (", ".join(excerpt(kb.labels.get(n, n)) for n in row) for row in names)
        premises = [
            f"{premise}    ({each})" for premise, each in zip(premises, labels, strict=True)
        ]
    print("\n".join(premises) or "Not provable.")
    if proof and proof.steps:
        print(
            f"\nInference type {proof.type}:" if proof.type else "\nSteps:",
            *proof.steps,
            sep="\n  ",
        )


@options(settings.Reading)
def check(
    file: KBFile,
    hypothesis: Hypothesis,
    /,
    *premises: Annotated[str, Parameter(help='The answer. None at all means "no proof".')],
    json: Json = False,
    **reading: Any,
) -> None:
    """Grade an answer: do these premises prove the hypothesis, with none to spare?"""
    from sorites.api.kbs import open_kb

    kb = open_kb(file, **reading)
    kb.hypothesis_row(hypothesis)
    try:
        verdict = kb.check(hypothesis, premises)
    except InputError as error:
        advice = 'Give each premise as its own argument, or none for "no proof".'
        raise InputError(f"{error} {advice}") from None
    print(dumps({"verdict": verdict}) if json else f"{verdict}: {MEANINGS[verdict]}.")
    if verdict == "invented" and not json:
        for premise in premises:
            if kb.check(hypothesis, [premise]) == "invented":
                print(f"  {premise}")

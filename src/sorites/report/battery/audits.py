"""The audit of each split."""

from sorites.analysis.audit import Audit
from sorites.report.about import left_out
from sorites.report.document import Block, Bullets, Cells, Entry, Heading, Table
from sorites.report.results import Results
from sorites.report.wording import GAP, points

_MOST_KBS = 6


def audits(results: Results) -> list[Block]:
    found = {kb: a for (kb, way), a in results.graded.audits.items() if way == results.training}
    shown = dict(list(found.items())[:_MOST_KBS])
    if not shown:
        return []
    findings = [
        f"{kb}: {finding}" if len(found) > 1 else finding
        for kb, audit in shown.items()
        for finding in audit.findings
    ]
    counts = {
        "valid training examples": "train_valid",
        "invalid training examples": "train_invalid",
        "valid test questions": "test_valid",
        "invalid test questions": "test_invalid",
        "test questions also trained on": "repeats",
        "test proofs inside a training proof": "inside_training_proofs",
    }
    rows: list[Cells | Heading] = [
        [title, *(_count(getattr(audit, field)) for audit in shown.values())]
        for title, field in counts.items()
    ]
    features = dict.fromkeys(name for audit in shown.values() for name in audit.predictors)
    if features:
        rows.append(Heading("Validity from one feature", "percent right"))
    rows += [[name, *(_predictor(audit, name) for audit in shown.values())] for name in features]
    return [
        "What would let a model score without reasoning? This checks the first seed's split for "
        f"the test initial{'.' if findings else ', and finds nothing.'}",
        *([Bullets(findings)] if findings else []),
        Table(
            f"audit-{results.training}",
            "The split",
            ["", *shown],
            rows,
            note="Valid and invalid questions weigh the same, so guessing scores 50, and ✗ marks "
            f"a feature that gives validity away. {left_out(len(found), _MOST_KBS, 'KBs')}",
        ),
    ]


def _count(number: int | None) -> Entry:
    return GAP if number is None else Entry(f"{number:,}")


def _predictor(audit: Audit, name: str) -> Entry:
    if name not in audit.predictors:
        return GAP
    leaks = name in audit.leaking_predictors
    return Entry(points(audit.predictors[name]), tone="bad" if leaks else None)

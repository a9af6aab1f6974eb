"""The paper's tables, with the published figures beside ours."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from sorites.analysis.tables import Row
from sorites.report.document import Cells, Entry, Heading, Table
from sorites.report.paper import published
from sorites.report.paper.reproduction import Reproduction
from sorites.report.results import accuracy_of, side
from sorites.report.wording import GAP, points, share_entry

_DIGITS = 2
_PAIR = ["ours", "paper"]


def corpus(study: Reproduction) -> Table:
    parts = {"all": (study.counts, published.ALL)}
    if study.trained:
        parts["training"] = study.trained, published.TRAIN
        parts["test"] = study.counts - study.trained, published.TEST

    def row(length: int) -> Cells:
        pairs = ((f"{ours[length]:,}", _count(theirs, length)) for ours, theirs in parts.values())
        return [_length(length), *(cell for pair in pairs for cell in pair)]

    totals: list[Entry | str] = ["all"]
    for ours, theirs in parts.values():
        totals += [f"{ours.total():,}", Entry(f"{sum(theirs):,}", quiet=True)]
    return Table(
        "table-1",
        "Table 1. Hypotheses by the length of their proof",
        ["length", *_PAIR * len(parts)],
        [*map(row, sorted(study.counts)), totals],
        groups=[("", 1), *((name, 2) for name in parts)],
        note="A tenth of the training hypotheses is held out for validation." * bool(study.trained),
    )


def initial(study: Reproduction) -> Table:
    tested = study.counts - study.trained
    overlaps = [
        (study.overlap("subproofs"), published.SUBPROOFS),
        (study.overlap("subproof_formulas"), published.FORMULAS),
    ]
    rows: list[Cells] = []
    for length in sorted(study.counts):
        cells = _by_length(study, "initial", length, published.BY_LENGTH)
        cells.append(_always_invalid(Counter({length: tested[length]})))
        for ours, theirs in overlaps:
            cells += [f"{ours[length]:,}" if length in ours else GAP, _count(theirs, length)]
        rows.append(cells)
    valid = _scores(study, "initial", lambda row: row.valid, published.VALID)
    overall = _scores(study, "initial", lambda row: True, published.OVERALL)
    rows.append(["all valid", *valid, _always_invalid(_valid(tested)), *[""] * 4])
    rows.append(["overall", *overall, _always_invalid(tested), *[""] * 4])
    return Table(
        "table-2",
        "Table 2. Percent right on held-out hypotheses, and the overlap among training proofs",
        ["length", *_PAIR * len(study.models), "always “no proof”", *_PAIR * 2],
        rows,
        groups=[("", 1), *_model_groups(study, 2), ("", 1), ("sub-proofs", 2), ("formulas", 2)],
        note="“Sub-proofs” counts the contiguous parts of the training proofs of a length that "
        "are training proofs themselves, and “formulas” sums their lengths. Both are for the "
        "first seed's split.",
    )


def unseen(study: Reproduction) -> Table:
    rows: list[Cells | Heading] = []
    for test in ("longer", "shorter"):
        if test in study.planned:
            rows.append(Heading(f"Tested on {test} proofs"))
            rows += [_unseen_row(study, test, condition) for condition in study.conditions(test)]
    return Table(
        "table-3",
        "Table 3. Percent right on lengths that were not trained on",
        ["trained on", *[*_PAIR, "ours, valid only"] * len(study.models), "always “no proof”"],
        rows,
        groups=[("", 1), *_model_groups(study, 3), ("", 1)],
        note="“Ours” and the last column use the paper's measure. For longer proofs it counts "
        "valid hypotheses alone. For shorter ones it also counts every invalid hypothesis, of "
        "which the model saw none, so only “valid only” is about short proofs.",
    )


def permuted(study: Reproduction) -> Table:
    rows: list[Cells] = [
        _by_length(study, "rename", length, published.PERMUTED) for length in sorted(study.counts)
    ]
    valid = _scores(study, "rename", lambda row: row.valid, published.PERMUTED_VALID)
    rows.append(["all valid", *valid])
    return Table(
        "permutation",
        "Percent right after the constants are permuted",
        ["length", *_PAIR * len(study.models)],
        rows,
        groups=[("", 1), *_model_groups(study, 2)],
        note="Always answering “no proof” scores 100 on the first row and 0 on the others.",
    )


def _unseen_row(study: Reproduction, test: str, condition: str) -> Cells:
    cells: list[Entry | str] = [condition]
    for model in study.models:
        rows = study.unseen(model, test).get(condition, [])
        cells += [
            share_entry(accuracy_of(rows), _DIGITS),
            _published(published.UNSEEN[model].get(condition)),
            share_entry(accuracy_of(side(rows, True)), _DIGITS),
        ]
    first, last = map(int, condition.split("-"))
    tested = Counter({k: n for k, n in study.counts.items() if not first <= k <= last})
    return [*cells, _always_invalid(tested)]


def _by_length(
    study: Reproduction, test: str, length: int, theirs: Mapping[str, Sequence[float]]
) -> list[Entry | str]:
    known = {model: scores[length] for model, scores in theirs.items() if length < len(scores)}
    return [_length(length), *_scores(study, test, lambda row: row.length == length, known)]


def _scores(
    study: Reproduction, test: str, counts: Callable[[Row], bool], theirs: Mapping[str, float]
) -> list[Entry]:
    cells = []
    for model in study.models:
        ours = accuracy_of(filter(counts, study.results.rows(model, test)))
        cells += [share_entry(ours, _DIGITS), _published(theirs.get(model))]
    return cells


def _model_groups(study: Reproduction, span: int) -> list[tuple[str, int]]:
    return [(model.upper(), span) for model in study.models]


def _valid(counts: Counter[int]) -> Counter[int]:
    return Counter({length: n for length, n in counts.items() if length})


def _always_invalid(counts: Counter[int]) -> Entry:
    return Entry(points(counts[0] / counts.total(), _DIGITS), quiet=True) if counts.total() else GAP


def _length(length: int) -> str:
    return str(length) if length else "0 (invalid)"


def _count(theirs: Sequence[int], length: int) -> Entry:
    return Entry(f"{theirs[length]:,}", quiet=True) if length < len(theirs) else GAP


def _published(score: float | None) -> Entry:
    return GAP if score is None else Entry(f"{score:.2f}", quiet=True)

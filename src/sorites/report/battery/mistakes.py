"""Real wrong answers, drawn on the graph."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from sorites.analysis.answered import Answered
from sorites.formats.drawing import Mark, graph_of, neighbourhood
from sorites.logic.verdict import Verdict
from sorites.report.battery.lengths import detailed
from sorites.report.charts import graph_picture
from sorites.report.document import Block, Picture, Pictures
from sorites.report.results import Results, grouped
from sorites.report.wording import shortened, slug
from sorites.study.manifest import ConditionEntry, RunEntry

_MOST_PICTURES = 6
_MOST_FOR_A_MODEL = 4
_MOST_MARKED = 16
_MOST_RUNS_OPENED = 20
_LONGEST_HYPOTHESIS = 100
_KINDS = {
    Verdict.INCOMPLETE: "its premises are no proof",
    Verdict.SPURIOUS: "there is no proof, yet it named premises",
    Verdict.MISSED: "it said “no proof”",
    Verdict.REDUNDANT: "its proof has spare premises",
}


def mistakes(results: Results) -> list[Block]:
    manifest = results.graded.manifest
    own = (run for run in manifest.runs if manifest.trials[run.trial].training == results.training)
    runs = grouped(own, lambda run: run.model)
    models = detailed(results)[:_MOST_PICTURES]
    each = min(_MOST_FOR_A_MODEL, _MOST_PICTURES // len(models))
    pictures = [p for model in models for p in islice(_of_model(results, runs[model]), each)]
    text = (
        "Each picture is one real answer, on the part of the KB around it. The hypothesis's two "
        "constants have a double border. A thick arrow is a premise that the model rightly named. "
        "“Missing” is a premise of a shortest proof that it left out, and “extra” one that it "
        "named outside that proof. Each is an answer of middling length among those of its kind."
    )
    return [text, Pictures(pictures)] if pictures else []


def _of_model(results: Results, runs: list[RunEntry]) -> Iterator[Picture]:
    """One mistake of each kind, from the first test set that has it."""
    graded, wanted = results.graded, list(_KINDS)
    for run in runs[:_MOST_RUNS_OPENED]:
        record = graded.folder.run(run.key)
        for condition in graded.manifest.conditions_of(run):
            answers = None if record is None else record.answers.get(condition.data)
            if answers is None or condition.test not in results.scored_tests:
                continue
            answered = Answered.of(graded.folder.set(condition.data), answers)
            for kind in list(wanted):
                item = _typical(answered, kind)
                if item is not None:
                    wanted.remove(kind)
                    yield _picture(results, run, condition, answered, item, kind)
            if not wanted:
                return


def _typical(answered: Answered, kind: Verdict) -> int | None:
    data, answers = answered.data, answered.answers
    is_small = answers.sizes + data.proofs.sizes <= _MOST_MARKED
    # Where there are several proofs, the one to be drawn must be the nearest to the answer.
    items = [
        item
        for item in np.flatnonzero((answered.verdicts == kind.code) & is_small).tolist()
        if len({*answers[item].tolist()} ^ {*data.proofs[item].tolist()}) == answered.hamming[item]
    ]
    return sorted(items, key=lambda item: data.lengths[item])[len(items) // 2] if items else None


def _picture(
    results: Results,
    run: RunEntry,
    condition: ConditionEntry,
    answered: Answered,
    item: int,
    kind: Verdict,
) -> Picture:
    data, answers = answered.data, answered.answers
    kb = data.kb_of(item)
    ends = kb.syntax.constants(data.hypotheses[item]).tolist()
    named, proof = answers[item].tolist(), data.proofs[item].tolist()
    marks = dict.fromkeys(proof, Mark.MISSING)
    marks |= {position: Mark.USED if position in proof else Mark.EXTRA for position in named}
    hypothesis = shortened(str(kb.formula(data.hypotheses[item])), _LONGEST_HYPOTHESIS)
    seed = results.graded.manifest.trials[run.trial].seed
    where = f"{condition.test}, {condition.name}, seed {seed}"
    caption = f"{run.model} on “{hypothesis}”: {_KINDS[kind]} ({where})"
    name = f"mistake-{results.training}-{slug(run.model)}-{kind}"
    return graph_picture(
        name, caption, graph_of(kb, neighbourhood(kb, marks, ends, each=2), marks, ends)
    )

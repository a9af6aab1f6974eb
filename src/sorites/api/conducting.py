"""A study from start to finish: plan it, run what is missing, and write the report."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from sorites.api.defining import Location
from sorites.api.results import publish
from sorites.study.backends import Place
from sorites.study.config import Study
from sorites.study.folder import Folder
from sorites.study.grading import Graded
from sorites.study.job import pack, widened
from sorites.study.manifest import RunEntry
from sorites.study.plan import Plan, plan
from sorites.study.resume import choose_folder, continued
from sorites.study.runner import pending_runs, run_plan


def conduct(study: Study, out: Location | None, place: Place) -> Graded:
    planned, folder = _prepare(study, out)
    with folder.locked():
        # Checked again, since another command may have had the folder meanwhile.
        folder.save_manifest(continued(folder, planned.manifest))
        run_plan(planned, folder, place)
        return publish(folder)


def dry_run(study: Study, out: Location | None) -> Iterator[str]:
    """A line for each run, and for each thing that is skipped. Nothing is written."""
    planned, folder = _prepare(study, out)
    manifest, pending = planned.manifest, set(pending_runs(planned, folder))
    for run in manifest.runs:
        yield f"{'to run' if run in pending else 'done':8}{manifest.title_of(run)}"
    for skip in manifest.skips:
        what = ", ".join(filter(None, [skip.model, f"{skip.test} {skip.condition}".strip()]))
        yield f"{'skipped':8}{what} on {skip.kb}: {skip.reason}"
    yield from _requests(planned, folder, pending)
    yield f"{len(pending):,} of {len(manifest.runs):,} runs to do, in {folder.path}."


def _requests(planned: Plan, folder: Folder, pending: set[RunEntry]) -> Iterator[str]:
    """What each prompted language model would be asked that it has not yet answered."""
    for spec in (spec for spec in planned.study.models if spec.reads_text and spec.in_context):
        model, tokens = spec.build(), {}
        for run in (run for run in pending if run.model == spec.label):
            job = pack(planned, spec, [run], "cpu")
            shots = widened(job.train.examples(), job.reach)
            for questions in job.questions.values():
                for key, prompt, reply in model.estimate(shots, questions, folder.cache):
                    tokens[key] = prompt, reply
        prompts, replies = (sum(pair[side] for pair in tokens.values()) for side in (0, 1))
        yield (
            f"{spec.label}: {len(tokens):,} requests, about {prompts:,} prompt tokens "
            f"and at most {replies:,} reply tokens."
        )


def _prepare(study: Study, out: Location | None) -> tuple[Plan, Folder]:
    if out is None:
        planned = plan(study)
        stem = re.sub(r"[^\w-]+", "-", study.name).strip("-")[:80] or "study"
        folder = choose_folder(planned.manifest, stem)
        return _as_begun(planned, folder), folder
    folder = Folder(Path(out).expanduser())
    folder.manifest()  # refuses a folder of other files before the data is made
    planned = _as_begun(plan(study), folder)
    continued(folder, planned.manifest)
    return planned, folder


def _as_begun(planned: Plan, folder: Folder) -> Plan:
    """Version 0.1 cut hard invalid hypotheses to `per_length`. Its folders keep their questions."""
    old = folder.manifest()
    if old is None or not planned.study.design.balances_invalid:
        return planned
    asked = {key for run in old.runs for key in old.sets_of(run)}
    if asked <= planned.sets.keys():
        return planned
    unbalanced = plan(replace(planned.study, keeps_unbalanced_sets=True))
    return max(planned, unbalanced, key=lambda each: len(asked & each.sets.keys()))

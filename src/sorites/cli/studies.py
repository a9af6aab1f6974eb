"""The commands that run studies, and those that read their folders."""

from dataclasses import asdict, dataclass, replace
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from sorites.base.errors import InputError
from sorites.base.progress import note
from sorites.cli.options import PLAINLY, Battery, Data, Json, Reading, Seed, Wording

if TYPE_CHECKING:
    from sorites.study.backends import Place
    from sorites.study.config import Study
    from sorites.study.grading import Graded

Epochs = Annotated[int | None, Parameter(help="Train for this many, not each model's own number.")]
Device = Annotated[str, Parameter(help="For PyTorch models: auto, cpu, cuda, cuda:1 or mps.")]
Jobs = Annotated[int | None, Parameter(help="How many runs go at once. Without it: one a core.")]
StudyFolder = Annotated[Path, Parameter(help="A study folder.")]

_USUAL_DATA, _ALL_TESTS, _USUAL_WORDS = Data(), Battery(), Wording()


@Parameter(name="*", group="Running")
@dataclass(frozen=True, kw_only=True)
class Running:
    out: Path | None = None
    """The study folder. Without it: a folder under results/."""
    jobs: Jobs = None
    dry_run: bool = False
    """List the runs, and start none."""


_AS_USUAL = Running()


def reproduce(
    *,
    kb: Path | None = None,
    split: Path | None = None,
    models: str = "mlp,rnn",
    only: str = "initial,longer,shorter,rename",
    seeds: int = 1,
    epochs: Epochs = None,
    running: Running = _AS_USUAL,
    reading: Reading = PLAINLY,
) -> int:
    """Run the paper's experiments, and report them beside the published figures.

    Args:
        kb: A knowledge base, such as the authors' kb.json. Without it: the default KB.
        split: A file of the hypotheses to train on, such as the authors' kb_train.json.
        models: One of the paper's two models, or both.
        only: The experiments to run.
        seeds: How many seeds to run. Intervals need at least 2.
    """
    from sorites.api.defining import paper_study
    from sorites.study.backends import Place

    study = paper_study(reading.for_study(kb), split, models, only, seeds, epochs)
    return _conduct(study, running, Place(jobs=running.jobs))


def test(
    *,
    models: str,
    epochs: Epochs = None,
    device: Device = "auto",
    base_url: str | None = None,
    finetune: bool = False,
    data: Data = _USUAL_DATA,
    battery: Battery = _ALL_TESTS,
    wording: Wording = _USUAL_WORDS,
    running: Running = _AS_USUAL,
    reading: Reading = PLAINLY,
) -> int:
    """Put models through the compositionality tests, beside the shortcut baselines.

    Args:
        models: Some of mlp, rnn, transformer, lstm, gru, cnn, gnn, fixpoint, hf:NAME, openai:NAME
            and FILE.py:Class, with commas between. Settings go in brackets: 'gnn(epochs=5)'.
        base_url: The server of openai:NAME, such as http://127.0.0.1:8000/v1.
        finetune: Train hf:NAME on each test's training set, in place of prompting it.
    """
    from sorites.api.defining import battery_study
    from sorites.study.backends import Place

    if not models.strip(", "):
        raise InputError("--models names no model. Try --models fixpoint.")
    place = Place(jobs=running.jobs, device=device)
    shared = data.arguments(reading) | battery.arguments() | vars(wording)
    study = battery_study(models, epochs=epochs, base_url=base_url, finetune=finetune, **shared)
    return _conduct(study, running, place)


def run(
    study_file: Path,
    /,
    *,
    on: str = "local",
    scheduler: str | None = None,
    seeds: int | None = None,
    device: Device = "auto",
    running: Running = _AS_USUAL,
) -> int:
    """Run a grid of models, settings, KBs, tests and seeds, here or on a cluster.

    Args:
        study_file: A TOML file that describes the study.
        on: local, dask or slurm.
        scheduler: For --on dask, its address.
        seeds: How many seeds to run, in place of the file's number.
    """
    from sorites.api.defining import file_study
    from sorites.study.backends import Place

    study, place = file_study(study_file, seeds, Place(on, running.jobs, device), scheduler)
    return _conduct(study, running, place)


def report(
    folder: StudyFolder,
    /,
    *others: Annotated[Path, Parameter(help="Further study folders, to compare with it.")],
    out: Path | None = None,
) -> None:
    """Grade a study's stored answers again and rebuild its report, or compare several studies.

    Args:
        out: The page that compares them. Without it: results/comparison.html.
    """
    from sorites.api.results import rebuild
    from sorites.report import write_comparison
    from sorites.study.folder import Folder
    from sorites.study.grading import grade_study

    if not others and out is None:
        _summarise(rebuild(Folder(folder)))
        return
    page = out or Path("results/comparison.html")
    if page.suffix.lower() not in (".html", ".htm"):
        raise InputError.at(page, None, "the comparison is a web page. Name an .html file.")
    write_comparison([grade_study(Folder(path)) for path in (folder, *others)], page)
    print(f"Comparison: {page}")


def audit(
    file: Path | None = None,
    /,
    *,
    seed: Seed = 0,
    json: Json = False,
    data: Data = _USUAL_DATA,
    reading: Reading = PLAINLY,
) -> None:
    """Say what would let a model score on a split without reasoning.

    Args:
        file: The same as --kb.
    """
    from sorites.api.auditing import audit_split
    from sorites.api.defining import battery_study

    if file is not None and data.kb is not None:
        raise InputError("Two KBs are named. Give FILE or --kb, not both.")
    given = replace(data, kb=file or data.kb).arguments(reading)
    found = audit_split(battery_study([], **given, **_ALL_TESTS.arguments()), seed)
    if json:
        print(dumps(asdict(found) | {"findings": found.findings}))
        return
    print(f"Training items: {found.train_valid:,} valid, {found.train_invalid:,} invalid")
    print(f"Test items:     {found.test_valid:,} valid, {found.test_invalid:,} invalid")
    print(f"Test items that repeat a training item: {found.repeats:,}")
    if found.predictors:
        print("\nHow well each feature alone predicts validity on the test items (chance is 50%):")
    for name, accuracy in found.predictors.items():
        print(f"  {name:<32}{accuracy:>7.1%}")
    print("\nFindings:", *found.findings or ["None."], sep="\n  ")


def export(
    *,
    out: Annotated[Path, Parameter(help="The study folder to make.")],
    to: str = "jsonl",
    jobs: Jobs = None,
    data: Data = _USUAL_DATA,
    battery: Battery = _ALL_TESTS,
    wording: Wording = _USUAL_WORDS,
    reading: Reading = PLAINLY,
) -> None:
    """Write the tests' examples and questions as files, for any language or harness.

    Args:
        to: Some of jsonl, chat, datasets, lm-eval and inspect, with commas between.
    """
    from sorites.api.defining import battery_study
    from sorites.api.export import export_study
    from sorites.models.naming import split_list
    from sorites.study.backends import Place

    study = battery_study([], **data.arguments(reading), **battery.arguments(), **vars(wording))
    for written in export_study(study, split_list(to), out, Place(jobs=jobs)):
        print(f"Wrote {written}")
    note(f"Answer the questions of every task, then run: sorites score {out} ANSWERS.jsonl")


def score(
    folder: StudyFolder,
    answers: Annotated[Path, Parameter(help="A JSON Lines file with an answer for each id.")],
    /,
    *more: Annotated[Path, Parameter(help="Further files of answers by the same model.")],
    name: str | None = None,
) -> None:
    """Grade answers to exported questions, and add them to the study's report.

    Args:
        name: What to call the model. Without it: the first file's name.
    """
    from sorites.api.export import score_answers
    from sorites.study.folder import Folder

    _summarise(score_answers(Folder(folder), [answers, *more], name or answers.stem))


def _conduct(study: "Study", running: Running, place: "Place") -> int:
    from sorites.api.conducting import conduct, dry_run
    from sorites.study.grading import FAILURES

    if running.dry_run:
        print(*dry_run(study, running.out), sep="\n")
        return 0
    graded = conduct(study, running.out, place)
    _summarise(graded)
    if not graded.failures:
        return 0
    note(f"Each failure is in {graded.folder.path / FAILURES}. A rerun tries those runs again.")
    return 2 if all(failure.is_bad_input for _, failure in graded.failures) else 1


def _summarise(graded: "Graded") -> None:
    from sorites.report import summary

    print(f"{summary(graded)}\n\nReport: {graded.folder.path / 'report.html'}")

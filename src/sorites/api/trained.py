"""A trained model from a study folder: one question for it, or probes over its seeds."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from sorites.analysis.chain_probes import StepProbe, probe_chains
from sorites.analysis.items import Answered
from sorites.analysis.probes import Probe, Probing
from sorites.analysis.scores import FITS_FROM
from sorites.analysis.states import Sample
from sorites.base.declaring import whole
from sorites.base.errors import InputError
from sorites.base.files import write_output
from sorites.base.progress import Progress
from sorites.data.dataset import Dataset
from sorites.families.family import family_of
from sorites.logic.interface import KnowledgeBase, Verdict
from sorites.models.answers import read_answers
from sorites.models.interface import Context
from sorites.models.spec import specify
from sorites.report.page import Pictures, as_html, as_lines, slug
from sorites.report.probes import Probed, chain_page, probe_page
from sorites.settings import Choice
from sorites.study.folder import RESULTS, Folder, read_weights
from sorites.study.grading import as_csv
from sorites.study.items import cited_texts
from sorites.study.job import build_seeded
from sorites.study.manifest import Manifest, RunEntry, TrialEntry
from sorites.study.saved import SavedModel, load_saved
from sorites.suite.registry import CONTROL

COLUMNS = ("model", "training", "kb", "trained_for", *Probe._fields)
_CHAIN_STEPS, _CHAIN_KBS = 3, 400
Probes = tuple[str, Path, list[dict[str, Any]]]
"""The summary, the page, and the CSV's rows."""


def ask_saved(
    path: Path, choice: Choice, kb: KnowledgeBase | None, hypothesis: str
) -> tuple[str, list[str], Verdict]:
    """Which run was asked, the premises that it cites, and the verdict on them."""
    folder = Folder(path)
    saved = load_saved(folder, choice)
    if saved.spec.reads_text and saved.model.silent:
        raise InputError("This model was tuned for silent reach, so it cites no premises to show.")
    if kb is None:
        train = folder.set(saved.trial.train).original
        if len(train.kbs) > 1:
            raise InputError("This model was trained on many KBs. Name one to ask about with --kb.")
        kb = train.kb_of(0)
    row = kb.hypothesis_row(hypothesis)
    question = saved.question(kb, row)
    answer = read_answers(saved.model.predict(question), question)
    answered = Answered.of(Dataset.about(kb, np.array([row])), answer)
    cited = cited_texts(answered.data, 0, answered.answers[0])
    verdict = list(Verdict)[answered.verdicts[0]]
    return saved.title, [text or "(not in the KB)" for text in cited], verdict


def probe_saved(
    path: Path, choice: Choice, layers: Sequence[str] = (), out: Path | None = None, **chain: int
) -> Probes:
    """Probe every seed of the run, or the chosen one. `path` may also be `hf:NAME`."""
    if str(path).startswith("hf:"):
        if choice != Choice(seed=choice.seed):
            raise InputError("hf:NAME is no study, so it has no run to choose. Give only --seed.")
        spec = specify(str(path), language={"silent": True})
        place = out or RESULTS / "probes" / slug(spec.label)
        return _probe_chain(spec.build(), spec.label, choice.seed or 0, layers, place, **chain)
    folder = Folder(path)
    saved, manifest = load_saved(folder, choice), folder.study()
    if saved.spec.reads_text and saved.model.silent:
        place = out or folder.path / "probes" / slug(saved.title)
        return _probe_chain(saved.model, saved.title, saved.trial.seed, layers, place, **chain)
    if chain:
        raise InputError("--length and --kbs are for hf:NAME, or a model tuned with --silent.")
    runs = _seeds_of(folder, manifest, saved, choice.seed)
    probes, views = [], None
    # Sums come out differently on different numbers of threads.
    with threadpool_limits(1), Progress("Probing seeds", len(runs)) as progress:
        for done, run in enumerate(runs.values()):
            progress.show(done)
            probing = _probing(folder, manifest, run, saved, list(dict.fromkeys(layers)))
            probes += probing.probes()
            layers, views = probing.layers, views or probing.views()
    assert views is not None
    trial, model = saved.trial, next(iter(runs.values())).model
    title = saved.title.replace(f", seed {trial.seed}", "")
    unfit = [seed for seed, run in runs.items() if not _fits(folder, run)]
    probed = Probed(title, list(runs), probes, views, unfit)
    rows = [(model, trial.training, trial.kb, trial.title, *probe) for probe in probes]
    place = out or folder.path / "probes" / slug(title if choice.seed is None else saved.title)
    write_output(place / "probes.csv", as_csv([COLUMNS, *rows]))
    write_output(place / "probes.html", as_html(probe_page(probed)))
    dicts = [dict(zip(COLUMNS, row, strict=True)) for row in rows]
    return "\n".join([*as_lines(probed.table()), *probed.remarks()]), place / "probes.html", dicts


def _probe_chain(
    model: Any,
    title: str,
    seed: int,
    layers: Sequence[str],
    place: Path,
    length: int = _CHAIN_STEPS,
    kbs: int = _CHAIN_KBS,
) -> Probes:
    if not model.gives_logprobs() or (model.finetune and not model.weights()):
        raise InputError(
            f"{title} cannot be probed. Leave out logprobs, thinking and temperature. For a "
            "fine-tuned model, name the folder of its study."
        )
    # The chart has eight colours, and with fewer KBs chance alone might pass for a step.
    family = family_of(None, {"length": whole("length", length, 1, 8)})
    pairs = range(whole("kbs", kbs, 100, 5000))
    twins = family.pairs(pairs, whole("seed", seed, 0, 2**63 - 1), "test", 0)
    with Progress("Reading KBs", kbs) as progress:
        probes = probe_chains(model, twins, list(dict.fromkeys(layers)), progress.show)
    document, table = chain_page(title, probes)
    columns, rows = ("model", *StepProbe._fields), [(title, *probe) for probe in probes]
    write_output(place / "probes.csv", as_csv([columns, *rows]))
    write_output(place / "probes.html", as_html(document))
    if isinstance(figure := document.sections[0].blocks[0], Pictures) and figure.items[0].pdf:
        write_output(place / "layers.pdf", figure.items[0].pdf)
    dicts = [dict(zip(columns, row, strict=True)) for row in rows]
    return "\n".join(as_lines(table)), place / "probes.html", dicts


def _seeds_of(
    folder: Folder, manifest: Manifest, saved: SavedModel, only: int | None
) -> dict[int, RunEntry]:
    """The runs that differ from the saved one in their seed alone."""
    model = next(run.model for run in manifest.runs if manifest.title_of(run) == saved.title)
    runs: dict[int, RunEntry] = {}
    for run in manifest.runs:
        trial = manifest.trials[run.trial]
        is_alike = run.model == model and _kind(trial) == _kind(saved.trial)
        if is_alike and only in (None, trial.seed) and folder.weights_path(run.key).exists():
            runs.setdefault(trial.seed, run)
    return runs


def _kind(trial: TrialEntry) -> tuple[str, ...]:
    first = trial.conditions[0]
    return trial.kb, trial.training, first.test, first.name


def _probing(
    folder: Folder, manifest: Manifest, run: RunEntry, saved: SavedModel, layers: Sequence[str]
) -> Probing:
    trial, weights = manifest.trials[run.trial], read_weights(folder.weights_path(run.key))
    # From the chosen model's code, whatever these weights say that they are of.
    model = saved.spec.build()
    model.restore(weights.arrays)
    train, validation = folder.set(trial.train), folder.set(trial.validation)
    # Other tests' items are of another distribution than the one that the probe learns from.
    initial = [folder.set(c.data) for c in trial.conditions if c.test == CONTROL]
    sample = Sample.draw(train, sum(initial, validation), weights.vocabulary, trial.seed)

    met = (train, validation, *map(folder.set, manifest.sets_of(run)))
    largest = max(int(data.kbs.sizes.max(initial=0)) for data in met)
    examples, watched = (
        replace(data.examples(), vocabulary=weights.vocabulary) for data in (train, validation)
    )
    context = Context(trial.seed, watched, weights.vocabulary, largest, epochs=0, device="cpu")
    # Never by `fit`, which in a user's model may not look at the number of epochs.
    fresh = build_seeded(saved.spec, trial.seed) if hasattr(model, "initialise") else None
    if fresh is not None:
        fresh.initialise(examples, context)
    return Probing(model, fresh, sample, layers)


def _fits(folder: Folder, run: RunEntry) -> bool:
    record = folder.run(run.key)
    figures = record.figures if record else []
    return all(f.value >= FITS_FROM for f in figures if f.measure == "train_accuracy")

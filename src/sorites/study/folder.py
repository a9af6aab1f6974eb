"""A study folder, and what is stored in it. Every file is written atomically.

Sets and runs are named by a hash of what decides them, which is all that resuming needs.
"""

import io
import json
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy
from filelock import FileLock, Timeout

from sorites.analysis.items import Answers, failed_in
from sorites.analysis.scores import Measure
from sorites.base.arrays import Ragged
from sorites.base.declaring import parse_label
from sorites.base.errors import InputError
from sorites.base.files import PARTIAL_SUFFIX, Content, write_atomically
from sorites.base.migrations import upgraded_reply, upgraded_study
from sorites.base.progress import note
from sorites.base.seeds import digest
from sorites.data.dataset import Dataset
from sorites.data.questions import Cited, written_order
from sorites.study.manifest import FORMAT, Manifest, continued, differences, losses, successors
from sorites.text.reply import NOT_ASKED, Reply

RESULTS = Path("results")
WEIGHTS_FORMAT = 1

NamedArrays = dict[str, np.ndarray]

_MANIFEST = "study.json"
_TABLES_AND_REPORT = ("results.csv", "measures.csv", "report.html")
_LOCK = ".sorites-lock"
_CLUTTER = (_LOCK, ".DS_Store", "Thumbs.db", "desktop.ini")
_DAMAGE = (zipfile.BadZipFile, zlib.error, ValueError, KeyError, EOFError, OSError, RuntimeError)


@dataclass(frozen=True)
class Failure:
    message: str
    is_bad_input: bool = False
    """Whether the model broke the interface, rather than crashed."""
    traceback: str = ""


@dataclass
class Outcome:
    """What came of one run."""

    answers: dict[str, Answers] = field(default_factory=dict)
    """By the names in `Manifest.answers_of`. Once stored, in the order of each set's items."""
    figures: list[Measure] = field(default_factory=list)
    """Of the training: its curves, and how well it fits."""
    failure: Failure | None = None
    seconds: float = 0
    weights_digest: str | None = None
    too_long: str = ""
    """In a search for reach, what did not fit in the model's context."""
    weights: bytes | None = None
    sets: list[Dataset] = field(default_factory=list)
    """Those that a search made. They and the weights go into files of their own."""
    unseen: dict[int, Answers] = field(default_factory=dict)
    """By epoch, what that checkpoint answered to `Job.unseen`. Only its grades are stored."""

    @property
    def versions(self) -> list[str]:
        """Of the model, as each reply that came reports it."""
        replied = (each for each in self.answers.values() if not isinstance(each, Ragged))
        return [r.model for each in replied for r in each if r.model and r.status != "failed"]

    def fail_for_missing_replies(self) -> None:
        """They make the run one to try again, though its other replies are graded meanwhile."""
        if failed := [reply for each in self.answers.values() for reply in failed_in(each)]:
            share = f"{len(failed):,} of {sum(map(len, self.answers.values())):,}"
            cause = min(failed, key=lambda reply: reply.text.startswith(NOT_ASKED)).text
            self.failure = self.failure or Failure(f"{share} questions got no reply: {cause}")


class SavedWeights(NamedTuple):
    arrays: NamedArrays
    model: str
    """Its name and settings, as `--models` takes them."""
    vocabulary: tuple[str, ...]


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._sets: dict[str, Dataset] = {}

    def refuse(self, message: str) -> InputError:
        return InputError.at(self.path, None, message)

    def manifest(self) -> Manifest | None:
        """The study that the folder holds; None if it is absent or empty."""
        file = self.path / _MANIFEST
        try:
            names = [entry.name for entry in self.path.iterdir()] if self.path.exists() else []
            text = file.read_bytes() if _MANIFEST in names else None
        except OSError as error:
            raise self.refuse(f"cannot be used ({error.strerror}). Name a folder.") from None
        if text is None:
            if any(name not in _CLUTTER and not name.endswith(PARTIAL_SUFFIX) for name in names):
                raise self.refuse("it holds other files, and no study. Name a new or empty folder.")
            return None
        try:
            stored = json.loads(text)
            version = stored["format"]
            if version > FORMAT:
                raise self.refuse(f"its study has format {version}. Upgrade sorites to open it.")
            return Manifest.model_validate(
                stored if version == FORMAT else upgraded_study(stored, self.path, parse_label)
            )
        except InputError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError):
            message = "it is damaged, or is not a study of sorites. Name another folder."
            raise InputError.at(file, None, message) from None

    def study(self) -> Manifest:
        manifest = self.manifest() if os.path.lexists(self.path / _MANIFEST) else None
        if manifest is None:
            raise self.refuse(
                "there is no study here. Name the --out folder of an earlier command."
            )
        return manifest

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the folder's only writer. The system frees the lock if this process is killed."""
        lock = FileLock(self.path / _LOCK)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire(timeout=0)
        except Timeout:
            raise self.refuse(
                "another sorites command is using it. Wait for that to end."
            ) from None
        except OSError as error:
            message = f"cannot be written ({error.strerror}). Choose another folder with --out."
            raise self.refuse(message) from None
        try:
            for leftover in self.path.rglob(f".*{PARTIAL_SUFFIX}"):
                leftover.unlink()
            yield
        finally:
            lock.release()

    def write(self, name: str, content: Content) -> None:
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content)

    def resumed(self, new: Manifest, *, may_replace: bool = True) -> Manifest:
        """The manifest to store. Raises InputError rather than mix studies or lose a run."""
        old = self.manifest()
        if old is None:
            return new
        new = continued(old, new, self._has_answers)
        lost = (why for run, why in losses(old, new, may_replace) if self._has_answers(run.key))
        if reason := next(chain(differences(old, new), lost), None):
            version = old.versions.get("sorites")
            maker = "" if version == new.versions["sorites"] else f", from sorites {version}"
            raise self.refuse(
                f"it holds another study{maker}: {reason}. Name a new folder with --out."
            )
        return new

    def _has_answers(self, key: str) -> bool:
        return bool((self.run(key) or Outcome()).answers)

    def begin(self, new: Manifest) -> None:
        """Store the study in the locked folder, and say which results it replaces."""
        old, new = self.manifest(), self.resumed(new)
        for label, successor in successors(old, new).items() if old else ():
            other = "a changed model or search" if successor.label == label else successor.label
            note(f"The results of {label} are replaced by those of {other}.{self.keep_results()}")
        self.save_manifest(new)

    def save_manifest(self, manifest: Manifest) -> None:
        self.write(_MANIFEST, manifest.model_dump_json(indent=1) + "\n")

    def keep_results(self) -> str:
        """Copy the tables and the report, if it has any. Returns a sentence to add to a message."""
        if not (self.path / _TABLES_AND_REPORT[0]).is_file():
            return ""
        copies = f"earlier-{digest((self.path / _TABLES_AND_REPORT[0]).read_bytes())[:8]}"
        for name in _TABLES_AND_REPORT:
            if (self.path / name).is_file():
                self.write(f"{copies}/{name}", (self.path / name).read_bytes())
        return f" The earlier results are in {self.path / copies}."

    def save_set(self, data: Dataset) -> None:
        if self._read_set(data.key) is None:
            about = {"logic": data.logic, "vocabulary": data.vocabulary}
            self.write(f"sets/{data.key}.npz", _pack(about, data.arrays()))
        self._sets[data.key] = data

    def set(self, key: str) -> Dataset:
        if key not in self._sets:
            if (data := self._read_set(key)) is None:
                advice = "Run the study's command again to fix it."
                raise self.refuse(f"sets/{key}.npz is missing or damaged. {advice}")
            self._sets[key] = data
        return self._sets[key]

    def _read_set(self, key: str) -> Dataset | None:
        with suppress(*_DAMAGE):
            about, arrays = _unpack(self.path / "sets" / f"{key}.npz")
            return Dataset.from_arrays(about["logic"], tuple(about["vocabulary"]), arrays)
        return None

    @property
    def cache(self) -> Path:
        """Where language models keep each reply as it arrives."""
        return self.path.resolve() / "replies"

    def weights_path(self, key: str) -> Path:
        return self.path / "weights" / f"{key}.safetensors"

    def save_run(self, key: str, outcome: Outcome) -> None:
        """Its own file comes last, so that whatever it names is there."""
        for data in outcome.sets:
            self.save_set(data)
        if outcome.weights is not None:
            self.write(f"weights/{key}.safetensors", outcome.weights)
        cited = {name: a for name, a in outcome.answers.items() if isinstance(a, Ragged)}
        about = {
            "sets": {name: len(answers) for name, answers in cited.items()},
            "replies": {
                name: [reply.to_json() for reply in replies]
                for name, replies in outcome.answers.items()
                if not isinstance(replies, Ragged)
            },
            "figures": outcome.figures,
            "failure": outcome.failure and asdict(outcome.failure),
            "seconds": outcome.seconds,
            "weights_digest": outcome.weights_digest,
            "too_long": outcome.too_long,
        }
        joined = Ragged.join([Ragged.of([]), *cited.values()])
        arrays = {"sizes": joined.sizes.astype(np.int32), "positions": joined.values}
        written = Ragged.join([Ragged.of([]), *map(written_order, cited.values())])
        if len(written.values):
            arrays |= {"written_sizes": written.sizes.astype(np.int32), "written": written.values}
        self.write(f"runs/{key}.npz", _pack(about, arrays))

    def run(self, key: str) -> Outcome | None:
        """None if the run is missing or its file is damaged."""
        try:
            about, arrays = _unpack(self.path / "runs" / f"{key}.npz")
        except _DAMAGE:
            return None
        joined = Ragged.from_sizes(arrays["sizes"], arrays["positions"])
        if "written" in arrays:
            written = Ragged.from_sizes(arrays["written_sizes"], arrays["written"])
            joined = Cited(joined.offsets, joined.values, written)
        answers: dict[str, Answers] = {
            name: [Reply.from_json(upgraded_reply(reply)) for reply in replies]
            for name, replies in about.get("replies", {}).items()
        }
        start = 0
        for name, size in about["sets"].items():
            answers[name] = joined.take(np.arange(start, start + size))
            start += size
        return Outcome(
            answers,
            [Measure(*figure) for figure in about["figures"]],
            about["failure"] and Failure(**about["failure"]),
            about["seconds"],
            about["weights_digest"],
            about.get("too_long", ""),
        )

    def has_damaged_weights(self, key: str, outcome: Outcome) -> bool:
        """Weights that were deleted to save space do not count."""
        path = self.weights_path(key)
        return path.exists() and digest(path.read_bytes()) != outcome.weights_digest


def choose_folder(new: Manifest) -> Folder:
    """The first of results/NAME, results/NAME-2 and so on that can take the study."""
    stem = re.sub(r"[^\w-]+", "-", new.name).strip("-")[:80] or "study"
    if RESULTS.exists() and not RESULTS.is_dir():
        raise InputError.at(RESULTS, None, "it is no folder. Name one with --out.")
    for number in count(1):
        folder = Folder(RESULTS / (stem if number == 1 else f"{stem}-{number}"))
        try:
            folder.resumed(new, may_replace=False)
            break
        except InputError:
            if not os.path.lexists(folder.path):
                raise
    return folder


def pack_weights(saved: SavedWeights) -> bytes:
    about = {"format": WEIGHTS_FORMAT, "model": saved.model, "vocabulary": saved.vocabulary}
    # One key, since safetensors writes several in an order that changes from process to process.
    return safetensors.numpy.save(saved.arrays, {"sorites": json.dumps(about)})


def read_weights(path: Path) -> SavedWeights:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            about = json.loads(file.metadata()["sorites"])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        saved = SavedWeights(arrays, about["model"], tuple(about["vocabulary"]))
        is_newer = about["format"] > WEIGHTS_FORMAT
    except (OSError, ValueError, KeyError, TypeError, safetensors.SafetensorError):
        message = "these weights are damaged. Run the study's command again to fix them."
        raise InputError.at(path, None, message) from None
    if is_newer:
        raise InputError.at(path, None, "a later sorites wrote it. Upgrade sorites to open it.")
    return saved


def _pack(about: dict[str, Any], arrays: dict[str, Any]) -> bytes:
    buffer = io.BytesIO()
    np.savez_compressed(buffer, about=np.frombuffer(json.dumps(about).encode(), np.uint8), **arrays)
    return buffer.getvalue()


def _unpack(path: Path) -> tuple[dict[str, Any], NamedArrays]:
    """Each member is read whole, which is what makes the archive verify its checksum."""
    with zipfile.ZipFile(path) as archive:
        arrays = {
            name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name)))
            for name in archive.namelist()
        }
    return json.loads(arrays.pop("about").tobytes()), arrays

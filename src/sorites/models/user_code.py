"""Users' own models, as files or as objects: how they travel, and how a change in them shows."""

import ast
import importlib.util
import inspect
import sys
import sysconfig
import textwrap
import traceback
import types
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle

from sorites.base.errors import InputError, excerpt, suggestion
from sorites.base.hashing import digest

_PREFIX = "sorites_model_"
_INSTALLED = tuple(sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib"))
# The folder of the last model file that was run, with the modules that were loaded before it.
_entered: dict[str, set[str]] = {}


def require_no_model_file_running() -> None:
    if any(
        str(f.f_globals.get("__name__")).startswith(_PREFIX) for f, _ in traceback.walk_stack(None)
    ):
        raise InputError(
            'its file starts a study when it is read. Put that under if __name__ == "__main__":'
        )


def leave_model_folder() -> None:
    """Forget a model file's neighbours: the next one may have its own under the same names."""
    while _entered:
        folder, before = _entered.popitem()
        loaded = sys.modules.keys() - before
        own = {name for name in loaded if "." not in name and _lies_in(folder, name)}
        for name in loaded:
            if name.partition(".")[0] in own:
                del sys.modules[name]
        if folder in sys.path:
            sys.path.remove(folder)


def _lies_in(folder: str, name: str) -> bool:
    spec = getattr(sys.modules[name], "__spec__", None)
    places = [] if spec is None else [spec.origin, *(spec.submodule_search_locations or ())]
    expected = (str(Path(folder, name)), str(Path(folder, f"{name}.py")))
    return name != "sorites" and any(place in expected for place in places)


@dataclass(frozen=True)
class FromFile:
    """A class or function in a Python file. The text travels, so a worker needs no shared disk."""

    path: Path
    source: bytes
    name: str

    @classmethod
    def read(cls, path: Path, name: str) -> "FromFile":
        try:
            return cls(path.resolve(), path.read_bytes(), name)
        except OSError as error:
            message = f"cannot be read ({error.strerror}). Name a model as FILE.py:ClassName."
            raise InputError.at(path, None, message) from None

    def fingerprint(self) -> str:
        return digest(self.name, self.source, _neighbours_digest(self.path, self.source))

    def __call__(self) -> Any:
        """Run the file afresh, so that no state passes from one run to the next."""
        module = types.ModuleType(_PREFIX + self.path.stem)
        module.__file__ = str(self.path)
        sys.modules[module.__name__] = module
        leave_model_folder()
        sys.path.insert(0, str(self.path.parent))
        _entered[str(self.path.parent)] = set(sys.modules)
        exec(compile(self.source, self.path, "exec", dont_inherit=True), vars(module))
        if not hasattr(module, self.name):
            hint = suggestion(self.name, vars(module))
            raise InputError.at(self.path, None, f"it defines no {excerpt(self.name)}.{hint}")
        return getattr(module, self.name)


@dataclass(frozen=True)
class FromObject:
    """A class, function or instance from a script or notebook. Each run gets its own copy."""

    pickled: bytes
    source_digest: str

    @classmethod
    def of(cls, model: Any) -> "FromObject":
        # The user's own module goes by value, since workers may be unable to import it.
        module = inspect.getmodule(model if callable(model) else type(model))
        by_value = module if module is not None and _is_users(module) else None
        if by_value:
            cloudpickle.register_pickle_by_value(by_value)
        try:
            pickled = cloudpickle.dumps(model)
        except Exception as error:
            raise InputError(
                f"The model cannot be sent to a worker process ({error}). "
                "Pass its class, and open files or connections in fit."
            ) from None
        finally:
            if by_value:
                cloudpickle.unregister_pickle_by_value(by_value)
        files = [_file_digest(module) for module in _users_modules_in(pickled)]
        return cls(pickled, digest(files, _neighbours_digest(None, _source_of(model))))

    def fingerprint(self) -> str:
        # cloudpickle tags each class with a random id, which would make every process differ.
        pickled = self.pickled
        for tag in getattr(cloudpickle.cloudpickle, "_DYNAMIC_CLASS_TRACKER_BY_ID", {}):
            pickled = pickled.replace(tag.encode(), b"")
        return digest(pickled, self.source_digest)

    def __call__(self) -> Any:
        return cloudpickle.loads(self.pickled)


def place_in_own_code(error: BaseException) -> str:
    """The last line of the user's own that led to the error, to begin a message; or empty."""
    package = str(Path(__file__).parents[1])
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if _is_own_file(frame.filename) and not frame.filename.startswith((package, "<")):
            return f"{Path(frame.filename).name}, line {frame.lineno}: "
    return ""


def _is_own_file(file: str) -> bool:
    return "site-packages" not in file and not file.startswith(_INSTALLED)


def _is_users(module: types.ModuleType) -> bool:
    file = getattr(module, "__file__", None)
    is_ours = module.__name__.partition(".")[0] in ("sorites", "__main__")
    return isinstance(file, str) and not is_ours and _is_own_file(file)


def _users_modules_in(pickled: bytes) -> list[types.ModuleType]:
    """The user's own modules that the pickle may refer to by name."""
    modules = sorted(sys.modules.items(), key=lambda item: item[0])
    return [m for name, m in modules if name.encode() in pickled and m and _is_users(m)]


def _file_digest(module: types.ModuleType) -> str:
    path = Path(module.__file__ or "")
    source = path.read_bytes() if path.is_file() else b""
    return digest(source, _neighbours_digest(path, source))


def _source_of(model: Any) -> bytes:
    """The text of its functions, whose imports a pickle does not show. Notebooks keep it too."""
    kind = model if inspect.isclass(model) else type(model)
    texts = []
    for part in (model, *(member for base in kind.__mro__ for member in vars(base).values())):
        if inspect.isfunction(part) and _is_own_file(part.__code__.co_filename):
            with suppress(OSError):
                texts.append(textwrap.dedent(inspect.getsource(part)))
    return "\n".join(texts).encode()


def _neighbours_digest(path: Path | None, source: bytes) -> str:
    """Covers the user's own files that `source` imports, directly or not."""
    found: dict[Path, bytes] = {}
    names: set[str] = set()
    pending = [source]
    while pending:
        for name in _imported_names(pending.pop()):
            if name not in names:
                names.add(name)
                beside = [] if path is None else _files_at(path.parent / name)
                for file in beside or _own_files_named(name):
                    found[file] = file.read_bytes()
                    pending.append(found[file])
    return digest(*found.values())


def _files_at(stem: Path) -> list[Path]:
    package = sorted(stem.rglob("*.py")) if stem.is_dir() else []
    return [file for file in [*package, stem.with_suffix(".py")] if file.is_file()]


def _own_files_named(name: str) -> list[Path]:
    """Those of a module on the path, such as an editable install, unless it is a library."""
    spec = None
    with suppress(ImportError, ValueError):
        spec = None if name == "sorites" else importlib.util.find_spec(name)
    if spec is None or spec.origin is None or not spec.has_location:
        return []
    places = spec.submodule_search_locations or [spec.origin.removesuffix(".py")]
    return [file for place in places if _is_own_file(place) for file in _files_at(Path(place))]


def _imported_names(source: bytes) -> Iterator[str]:
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):  # reported when the file is run
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module.partition(".")[0]

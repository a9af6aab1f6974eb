"""Atomic writing: a file is either as it was, or complete."""

import errno
import os
import secrets
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from sorites.base.errors import InputError

PARTIAL_SUFFIX = ".sorites-partial"

Content = bytes | str | Iterable[bytes]
"""Text is written as UTF-8. A file too large for memory comes in parts."""


def write_atomically(path: Path, content: Content) -> None:
    """Replace `path` with `content`, keeping its owner and permissions.

    Raises OSError, leaving nothing behind.
    """
    partial = path.with_name(f".{secrets.token_hex(8)}{PARTIAL_SUFFIX}")
    try:
        with partial.open("xb") as file:
            if path.is_file():
                _copy_permissions(path, partial)
            file.writelines(_parts(content))
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except BaseException as error:
        partial.unlink(missing_ok=True)
        if isinstance(error, OSError):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise


def write_output(path: Path, content: Content) -> None:
    """Write to a place that the user named, making its folder. A bad place is bad input.

    A link is followed, and a pipe or device is written to: only a plain file is ever replaced.
    """
    target = _destination(path)
    try:
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
        elif not os.access(target, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        if os.path.lexists(target) and not target.is_file():
            with target.open("wb") as file:
                file.writelines(_parts(content))
        else:
            write_atomically(target, content)
    except OSError as error:
        raise InputError.at(
            path, None, f"cannot be written ({error.strerror}). Choose another place."
        ) from None


def require_apart(source: Path, out: Path) -> None:
    """Refuse an output that is the input, by whatever path or link it is reached."""
    with suppress(OSError):  # one of them does not exist
        if source.is_file() and _destination(out).samefile(source):
            raise InputError.at(
                out, None, "it is the input too, which would be lost. Choose another file."
            )


def _destination(path: Path) -> Path:
    """Without links and `..`. Behind /dev/stdout can be a pipe, which has no path of its own."""
    is_special = os.path.exists(path) and not path.is_file()  # noqa: PTH110 (never raises)
    return path if is_special else Path(os.path.realpath(path))


def _copy_permissions(old: Path, new: Path) -> None:
    status = old.stat()
    # Windows has no owners, only root may give a file away, and some mounts have no modes.
    with suppress(OSError, AttributeError):
        os.chown(new, -1, status.st_gid)
        os.chown(new, status.st_uid, -1)
    with suppress(OSError):
        new.chmod(status.st_mode & 0o777)


def _parts(content: Content) -> Iterable[bytes]:
    content = content.encode() if isinstance(content, str) else content
    return [content] if isinstance(content, bytes) else content

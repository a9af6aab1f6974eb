"""Atomic writing: a file is either as it was, or complete."""

import os
import secrets
from pathlib import Path

from sorites.base.errors import InputError

PARTIAL_SUFFIX = ".sorites-partial"


def write_atomically(path: Path, content: bytes | str) -> None:
    """Replace `path` with `content` (text as UTF-8). Raises OSError, leaving nothing behind."""
    data = content.encode() if isinstance(content, str) else content
    partial = path.with_name(f".{secrets.token_hex(8)}{PARTIAL_SUFFIX}")
    try:
        with partial.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except BaseException as error:
        partial.unlink(missing_ok=True)
        if isinstance(error, OSError):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise


def write_output(path: Path, content: bytes | str) -> None:
    """Write a file that the user named, making its folder. A bad place is bad input."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content)
    except OSError as error:
        raise InputError.at(
            path, None, f"cannot be written ({error.strerror}). Choose another place."
        ) from None

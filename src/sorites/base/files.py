"""Atomic writing: a file is either as it was, or complete."""

import codecs
import os
import secrets
from pathlib import Path

from sorites.base.errors import InputError

PARTIAL_SUFFIX = ".sorites-partial"
_MOST_SMALL_BYTES = 1_000_000


def read_small_text(path: Path, what: str) -> str:
    """A file of settings or wording, as editors on any system save it."""
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_SMALL_BYTES + 1)
    except OSError as error:
        raise InputError.at(
            path, None, f"cannot be read ({error.strerror}). Name {what}."
        ) from None
    if len(data) > _MOST_SMALL_BYTES:
        raise InputError.at(path, None, f"{what} holds at most {_MOST_SMALL_BYTES:,} bytes.")
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if is_wide else "utf-8-sig")
    except UnicodeDecodeError:
        raise InputError.at(path, None, "it is not UTF-8 text. Save it as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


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

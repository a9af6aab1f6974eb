"""Replies on disk, a file each, so that any number of processes may write and any may die."""

import json
from pathlib import Path

from sorites.base.files import write_output
from sorites.text.reply import Reply

_VERSION = 1


class ReplyStore:
    """Without a folder, it keeps nothing."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder

    def get(self, key: str) -> Reply | None:
        """A failure is no reply, and neither is a file that cannot be read."""
        if self._folder is None:
            return None
        try:
            stored = json.loads(_path(self._folder, key, has_failed=False).read_bytes())
        except (OSError, ValueError):
            return None
        match stored:
            case {"version": version, "text": str(text), "status": "complete" | "truncated"}:
                return Reply(text, stored["status"]) if version == _VERSION else None
        return None

    def has_failed(self, key: str) -> bool:
        return self._folder is not None and _path(self._folder, key, has_failed=True).exists()

    def put(self, key: str, reply: Reply) -> None:
        if self._folder is not None:
            content = {"version": _VERSION, "status": reply.status, "text": reply.text}
            write_output(_path(self._folder, key, reply.status == "failed"), json.dumps(content))


def _path(folder: Path, key: str, has_failed: bool) -> Path:
    # A failure has a file of its own, so it cannot replace a reply that another process got.
    return folder / key[:2] / f"{key}.{'failed' if has_failed else 'json'}"

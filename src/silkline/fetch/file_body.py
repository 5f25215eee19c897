"""A body that is to be a file: hashed as it arrives, and renamed into place once it is wanted."""

import fcntl
import os
import tempfile
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import IO, NamedTuple

from silkline.errors import UsageError
from silkline.fetch.file_folder import FileFolder

IN_MEMORY = 1 << 20  # the rest of a body goes straight to disk


class KeptFile(NamedTuple):
    """A file in its place. `path` starts from the folder. The order is part of the format."""

    path: str
    sha256: str
    size: int

    def is_in(self, folder: FileFolder) -> bool:
        return folder.has(self.path, self.size)


class FileBody:
    """Methods raise `OSError`. One that is dropped without `keep` leaves nothing behind."""

    def __init__(self, folder: FileFolder, kept: KeptFile | None = None) -> None:
        self.kept = kept
        self.head = bytearray()  # its first `IN_MEMORY` bytes
        self.size = kept.size if kept else 0
        self._folder = folder
        self._hash = sha256()
        self._draft: IO[bytes] | None = None

    def write(self, chunk: bytes) -> None:
        self._hash.update(chunk)
        self.size += len(chunk)
        if self.size > IN_MEMORY:
            self._opened().write(chunk)
        self.head += chunk[: IN_MEMORY - len(self.head)]

    def start(self) -> bytes:
        """Its `head`, also if it is from an earlier run."""
        if self.kept and self.size and not self.head:
            self.head += self._folder.read(self.kept.path, min(self.size, IN_MEMORY))
        return bytes(self.head)

    def _opened(self) -> IO[bytes]:
        if self._draft is None:
            self._draft = _new_draft(self._folder.drafts)
            self._draft.write(self.head)
        return self._draft

    def keep(self, ending: str) -> KeptFile:
        """Blocks until the file is safely on disk."""
        if self.kept is None:
            digest = self._hash.hexdigest()
            kept = KeptFile(f"{digest[:2]}/{digest}{ending}", digest, self.size)
            if not kept.is_in(self._folder):
                (draft := self._opened()).flush()
                self._folder.take(draft, kept.path)
            self.kept = kept
            self.discard()
        return self.kept

    def discard(self) -> None:
        if draft := self._draft:
            self._draft = None
            Path(draft.name).unlink(missing_ok=True)
            with suppress(OSError):  # on a full disk, it tries once more to write what it holds
                draft.close()

    def __del__(self) -> None:
        self.discard()


def _new_draft(folder: Path) -> IO[bytes]:
    """It is locked, so that `prepare` leaves it alone."""
    folder.mkdir(parents=True, exist_ok=True)
    while True:
        draft = tempfile.NamedTemporaryFile(dir=folder, delete=False)  # noqa: SIM115
        fcntl.flock(draft, fcntl.LOCK_EX)
        if os.fstat(draft.fileno()).st_nlink:  # or a worker that is starting came before the lock
            return draft
        draft.close()


def unwritable(folder: FileFolder | None, error: OSError) -> str:
    return f"cannot write a file in {folder}: {error.strerror}"


def prepare(folder: FileFolder) -> None:
    """Make the folder, and remove the drafts of workers that were killed."""
    try:
        folder.prepare()
    except OSError as error:
        raise UsageError(f"cannot use {folder} for --files: {error.strerror}") from None
    for path in folder.drafts.iterdir():
        with suppress(OSError), path.open("r+b") as draft:
            fcntl.flock(draft, fcntl.LOCK_EX | fcntl.LOCK_NB)
            path.unlink()

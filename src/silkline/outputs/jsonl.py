"""A JSON Lines file that holds each item once, whenever its writer is killed."""

import os
import shutil
import socket
from pathlib import Path

import msgspec

from silkline.errors import OutputUnreachableError, UsageError
from silkline.outputs import files
from silkline.outputs.protocol import (
    OutputEditedError,
    OutputLostError,
    Place,
    SinkDefaults,
    Written,
)

_SAMPLE = 256
_OVERWRITE = "--overwrite replaces it"


class _Mark(msgspec.Struct):
    """Enough of a file to know it again."""

    home: str
    partial: bool
    size: int = 0
    head: bytes = b""
    tail: bytes = b""
    sealed: bool = False


_decode = msgspec.msgpack.Decoder(_Mark).decode


class JsonLines(SinkDefaults):
    """See `silkline.outputs.protocol.Sink`. A `scratch` file has no earlier run worth keeping."""

    def __init__(self, name: str, path: Path, overwrite: bool, scratch: bool = False) -> None:
        self.name = name
        self._path = path
        self._partial = files.partial(path)
        self._overwrite = overwrite
        self._scratch = scratch
        self._mark = _Mark(f"{socket.gethostname()}:{path.resolve()}", partial=False)
        self._file: int | None = None
        self._run = ""
        self._found: int | None = None  # the file's size on opening, until it is cut back

    def where(self, mark: bytes) -> str:
        saved = _decode(mark) if mark else self._mark
        elsewhere = f"{saved.home}{'.partial' * saved.partial}"
        return str(self._where(saved)) if saved.home == self._mark.home else elsewhere

    def _where(self, mark: _Mark) -> Path:
        return self._partial if mark.partial else self._path

    def probe(self) -> bool:
        return files.probe(self._path)

    def published_items(self) -> int:
        return files.items_in(self._path)

    def can_take(self, mark: bytes) -> bool:
        if not mark:
            return True
        saved = _decode(mark)
        return saved.home == self._mark.home or _continues(self._where(saved), saved)

    def open(self, run: str, place: Place) -> Place:
        self._run, home = run, self._mark.home
        with files.errors(self._where(self._mark)):
            mark = self._resume(_decode(place.mark)) if place.mark else None
            spares_a_file = files.size(self._path) > 0 and not self._scratch
            self._mark = mark or _Mark(home, partial=spares_a_file)
            self._mark.home, self._mark.sealed = home, False
            self._file = os.open(self._where(self._mark), os.O_RDWR | os.O_CREAT, 0o666)
            self._found = os.fstat(self._file).st_size
        return Place(place.position if self._mark.size else 0, msgspec.msgpack.encode(self._mark))

    def _resume(self, mark: _Mark) -> _Mark | None:
        """The mark to go on from, or None if a new file must be begun."""
        path = self._where(mark)
        if mark.partial and not path.exists():  # perhaps published, which the store does not know
            if not _continues(self._path, mark):
                return None
            if files.size(self._path) == mark.size:
                return msgspec.structs.replace(mark, partial=False)
            return self._on_a_copy(mark) if files.is_signed(self._path, self._run) else None
        changed = f"{path} has changed since this crawl wrote it"
        if _continues(path, mark):
            grown = mark.sealed and files.size(path) > mark.size
            if not grown or self._scratch or files.is_signed(path, self._run):
                return mark
            if not self._overwrite:
                raise UsageError(f"{changed}; {_OVERWRITE}")
            return mark if mark.partial else self._on_a_copy(mark)
        if path.exists() and _is_cut_short(path, mark):
            return _Mark(mark.home, mark.partial)
        if self._is_in_the_way(path, mark):
            raise OutputEditedError(changed, _OVERWRITE)
        return None

    def _is_in_the_way(self, path: Path, mark: _Mark) -> bool:
        """Whether a file that is not as it was left may hold a user's work."""
        is_ours = _is_cut_short(path, mark) or files.is_signed(path, self._run)
        return path.exists() and not is_ours and not self._overwrite

    def _on_a_copy(self, mark: _Mark) -> _Mark:
        """Go on beside a published file, which stays whole until the run is."""
        draft = self._path.with_name(f".{self._path.name}.copying")
        try:
            shutil.copy(self._path, draft)
            with draft.open("rb+") as file:
                file.truncate(mark.size)
                os.fsync(file.fileno())
            files.replace(draft, self._partial)
        finally:
            draft.unlink(missing_ok=True)
        return msgspec.structs.replace(mark, partial=True)

    def undo(self) -> None:
        found, self._found = self._found, None
        assert self._file is not None
        with files.errors(self._where(self._mark)):
            # If its size has changed since, this worker stood still and another has taken over.
            if found and found > self._mark.size and os.fstat(self._file).st_size == found:
                os.ftruncate(self._file, self._mark.size)
                files.sign(self._file, self._run)

    def write(self, position: int, items: list[bytes]) -> Written:
        data, mark = b"\n".join(items) + b"\n", self._mark
        assert self._file is not None
        self.undo()
        self.verify()
        with files.errors(path := self._where(mark)):
            # A stale owner that wakes may only write the bytes that are already there.
            if not data.startswith(os.pread(self._file, len(data), mark.size)):
                raise OutputUnreachableError(f"{path} has had another writer")
            written = 0
            try:
                while written < len(data):
                    written += os.pwrite(self._file, data[written:], mark.size + written)
                files.sign(self._file, self._run)
                os.fsync(self._file)
            except OSError:  # leave no torn line behind on a full disk
                os.ftruncate(self._file, mark.size)
                raise
        self.verify()  # again, since the store may drop these items once it hears of them
        mark.size += len(data)
        mark.head = (mark.head + data[:_SAMPLE])[:_SAMPLE]
        mark.tail = (mark.tail + data[-_SAMPLE:])[-_SAMPLE:]
        return Written(msgspec.msgpack.encode(mark))

    def verify(self) -> None:
        """Writes to an open file succeed even after it has been removed or replaced."""
        assert self._file is not None
        with files.errors(path := self._where(self._mark)):
            try:
                found = path.stat() if _continues(path, self._mark) else None
            except FileNotFoundError:  # it went while it was being looked at
                found = None
            if found is None:
                raise self._lost()
            if not os.path.samestat(found, os.fstat(self._file)):  # by a copy of itself
                raise OutputUnreachableError(f"{path} was replaced")

    def _lost(self) -> OutputLostError:
        path = self._where(self._mark)
        flag = " with --overwrite" * self._is_in_the_way(path, self._mark)
        return OutputLostError(
            f"{path} was removed or changed while this crawl was writing it",
            f"run the same command{flag} to write it again",
        )

    def seal(self, publish: bool) -> bytes:
        self.undo()
        self.verify()
        if publish and self._mark.partial:
            with files.errors(self._where(self._mark)):
                files.replace(self._partial, self._path)
            self._mark.partial = False
        self._mark.sealed = True
        return msgspec.msgpack.encode(self._mark)

    def close(self) -> None:
        if self._file is not None:
            os.close(self._file)
            self._file = None


def _read(path: Path, offset: int, length: int) -> bytes:
    if not path.exists():
        return b""
    with path.open("rb") as file:
        file.seek(offset)
        return file.read(length)


def _is_cut_short(path: Path, mark: _Mark) -> bool:
    return files.size(path) < mark.size and mark.head.startswith(_read(path, 0, len(mark.head)))


def _continues(path: Path, mark: _Mark) -> bool:
    """Whether a file begins with all that a mark describes."""
    tail = _read(path, mark.size - len(mark.tail), len(mark.tail))
    return path.exists() and tail == mark.tail and _read(path, 0, len(mark.head)) == mark.head

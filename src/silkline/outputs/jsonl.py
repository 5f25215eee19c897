"""A JSON Lines file that holds each item once, whenever its writer is killed."""

import os
import socket
from pathlib import Path

import msgspec

from silkline.errors import OutputError, UsageError
from silkline.outputs import files
from silkline.outputs.protocol import Onward, Place, Written

_SAMPLE = 256


class _Mark(msgspec.Struct):
    """Enough of a file to know it again."""

    home: str
    partial: bool
    size: int = 0
    head: bytes = b""
    tail: bytes = b""
    sealed: bool = False


_decode = msgspec.msgpack.Decoder(_Mark).decode


class JsonLines(Onward):
    """See `silkline.outputs.protocol.Sink`. A `scratch` file has no earlier run worth keeping."""

    def __init__(self, name: str, path: Path, overwrite: bool, scratch: bool = False) -> None:
        self.name = name
        self._path = path
        self._partial = files.partial(path)
        self._overwrite = overwrite
        self._scratch = scratch
        self._mark = _Mark(f"{socket.gethostname()}:{path.resolve()}", partial=False)
        self._file: int | None = None

    def where(self, mark: bytes) -> str:
        saved = _decode(mark) if mark else self._mark
        elsewhere = f"{saved.home}{'.partial' * saved.partial}"
        return str(self._where(saved)) if saved.home == self._mark.home else elsewhere

    def _where(self, mark: _Mark) -> Path:
        return self._partial if mark.partial else self._path

    def probe(self) -> bool:
        return files.probe(self._path)

    def can_take(self, mark: bytes) -> bool:
        if not mark:
            return True
        saved = _decode(mark)
        return saved.home == self._mark.home or _continues(self._where(saved), saved)

    def open(self, run: str, place: Place) -> Place:
        with files.errors(self._where(self._mark)):
            mark = self._resume(_decode(place.mark)) if place.mark else None
            if self._scratch and not mark:
                self._path.unlink(missing_ok=True)
            home = self._mark.home
            self._mark = mark or _Mark(home, partial=files.size(self._path) > 0)
            self._mark.home, self._mark.sealed = home, False
            self._file = os.open(self._where(self._mark), os.O_WRONLY | os.O_CREAT, 0o666)
            if os.fstat(self._file).st_size != self._mark.size:
                os.ftruncate(self._file, self._mark.size)
        return Place(place.position if mark else 0, msgspec.msgpack.encode(self._mark))

    def _resume(self, mark: _Mark) -> _Mark | None:
        """The mark to go on from, or None if the file must be written again from the top."""
        path = self._where(mark)
        if mark.partial and not path.exists():  # perhaps renamed just before a kill
            mark.partial = False
            return (
                mark
                if files.size(self._path) == mark.size and _continues(self._path, mark)
                else None
            )
        edited = mark.sealed and files.size(path) > mark.size
        if _continues(path, mark) and not edited:
            return mark
        cut_short = files.size(path) < mark.size and mark.head.startswith(
            _read(path, 0, len(mark.head))
        )
        if cut_short and path.exists():
            os.truncate(path, 0)
        elif path.exists() and not self._overwrite:
            raise UsageError(
                f"{path} has changed since this crawl wrote it; --overwrite replaces it"
            )
        return None

    def write(self, position: int, items: list[bytes]) -> Written:
        data, mark = b"\n".join(items) + b"\n", self._mark
        assert self._file is not None
        with files.errors(self._where(self._mark)):
            # Always the same bytes at the same offset, so a stale owner that wakes does no harm.
            written = 0
            try:
                while written < len(data):
                    written += os.pwrite(self._file, data[written:], mark.size + written)
                os.fsync(self._file)
            except OSError:  # leave no torn line behind on a full disk
                os.ftruncate(self._file, mark.size)
                raise
        mark.size += len(data)
        mark.head = (mark.head + data[:_SAMPLE])[:_SAMPLE]
        mark.tail = (mark.tail + data[-_SAMPLE:])[-_SAMPLE:]
        return Written(msgspec.msgpack.encode(mark))

    def verify(self) -> None:
        """Writes to an open file succeed even after it has been removed or replaced."""
        with files.errors(path := self._where(self._mark)):
            if not _continues(path, self._mark):
                raise OutputError(f"{path} was removed or changed while this crawl was writing it")

    def seal(self, publish: bool) -> bytes:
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


def _continues(path: Path, mark: _Mark) -> bool:
    """Whether a file begins with all that a mark describes."""
    tail = _read(path, mark.size - len(mark.tail), len(mark.tail))
    return path.exists() and tail == mark.tail and _read(path, 0, len(mark.head)) == mark.head

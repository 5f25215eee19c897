"""A worker's WARC files: one gzip member a record, rotated by size, and mended after a kill.

A file ends in `.open`, and is locked, for as long as it is being written.
"""

import fcntl
import gzip
import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from silkline.errors import OutputError, UsageError

_OPEN = ".warc.gz.open"
_OURS = f"*-{'[0-9]' * 14}-{'[0-9a-f]' * 8}-[0-9]*"  # other crawlers use the same ending
_LEVEL = 4
_BLOCK = 64 * 1024


def prepare(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK):
            raise PermissionError(0, "it is read-only")
    except OSError as error:
        raise UsageError(f"cannot write to {folder} for --warc: {error.strerror}") from None


def pack(record: bytes) -> bytes:
    return gzip.compress(record, _LEVEL, mtime=0)


def mend(folder: Path) -> None:
    """Close the files of dead workers, without the record that each was in the middle of."""
    for path in folder.glob(_OURS + _OPEN):
        with suppress(OSError), path.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if size := _whole_records(file):
                file.truncate(size)
                path.rename(path.with_suffix(""))
            else:
                path.unlink()


def _whole_records(file: BinaryIO) -> int:
    whole, member, data = 0, zlib.decompressobj(wbits=31), b""
    with suppress(zlib.error):
        while data := data or file.read(_BLOCK):
            member.decompress(data)
            data = member.unused_data
            if member.eof:
                whole, member = file.tell() - len(data), zlib.decompressobj(wbits=31)
    return whole


class WarcFiles:
    """One worker's archive files. A new one begins after `max_size` bytes."""

    def __init__(self, folder: Path, stem: str, max_size: int) -> None:
        self._folder = folder
        self._stem = stem
        self._max_size = max_size
        self._id = os.urandom(4).hex()
        self._serial = 0
        self._path = folder
        self._file: int | None = None
        self._size = 0

    def append(self, records: bytes, first_record: Callable[[str], bytes]) -> bool:
        """Hand packed records to the system, and say whether they completed a file.

        `first_record` begins each file, given its name.
        """
        try:
            if self._file is None:
                self._file = self._begin()
            data = records if self._size else first_record(self._path.stem) + records
            written = 0
            while written < len(data):
                written += os.pwrite(self._file, data[written:], self._size + written)
            self._size += written
            if self._size >= self._max_size:
                self._end()
        except OSError as error:
            raise OutputError(f"cannot write {self._path}: {error.strerror}") from None
        return self._file is None

    def _begin(self) -> int:
        date = datetime.now(UTC).strftime("%Y%m%d%H%M%S")
        self._path = self._folder / f"{self._stem}-{date}-{self._id}-{self._serial:05}{_OPEN}"
        self._serial, self._size = self._serial + 1, 0
        # Locked before it has its name, or another worker could take it for a dead one's.
        draft = self._folder / f".{self._id}"
        file = os.open(draft, os.O_WRONLY | os.O_CREAT, 0o666)
        fcntl.flock(file, fcntl.LOCK_EX)
        draft.rename(self._path)
        return file

    def _end(self) -> None:
        if self._file is not None:
            os.ftruncate(self._file, self._size)  # what a full disk left of a record
            os.fsync(self._file)
            if self._size:
                self._path.rename(self._path.with_suffix(""))
            else:
                self._path.unlink()
            os.close(self._file)
            self._file = None

    def close(self) -> None:
        with suppress(OSError):  # then the next run mends it
            self._end()
        mend(self._folder)

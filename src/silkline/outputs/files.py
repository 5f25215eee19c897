"""What the file outputs have in common."""

import os
import shutil
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from silkline.errors import OutputError, UsageError

SQLITE_ENDINGS = (".sqlite", ".sqlite3")
_MILLISECOND = 1_000_000  # in nanoseconds


def partial(path: Path) -> Path:
    """Where a run writes while an earlier run's file is in place."""
    return path.with_name(path.name + ".partial")


def size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def replace(new: Path, path: Path) -> None:
    """Rename for good, and keep the permissions that the user gave the old file."""
    with suppress(OSError):
        shutil.copymode(path, new)
    new.replace(path)
    sync_folder(path.parent)


def sync_folder(path: Path) -> None:
    with suppress(OSError):  # not every file system can sync a folder
        folder = os.open(path, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def sign(file: Path | int, run: str) -> None:
    """Show that a run was the last to write a file, in the digits of its time below a millisecond.

    A store that has gone back in time cannot tell its own later writes from a user's edit. Any
    edit spoils this sign, and it leaves no second file about.
    """
    now = time.time_ns()
    with suppress(OSError):  # unsigned, the file is only treated with more care
        os.utime(file, ns=(now, now - now % _MILLISECOND + _signature(run)))


def is_signed(path: Path, run: str) -> bool:
    return path.exists() and path.stat().st_mtime_ns % _MILLISECOND == _signature(run)


def _signature(run: str) -> int:
    return 1 + zlib.crc32(run.encode()) % (_MILLISECOND - 1)


def probe(path: Path) -> bool:
    """Refuse a path that cannot be written, and say whether it holds anything."""
    try:
        if path.exists() and not path.is_file():
            raise UsageError(f"cannot write {path}: it is not a file")
        if not path.parent.is_dir():
            raise UsageError(f"cannot write {path}: there is no folder {path.parent}")
        trial = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
        trial.touch()
        trial.unlink()
        if path.exists() and not os.access(path, os.W_OK):
            raise UsageError(f"cannot write {path}: it is read-only")
        return size(path) > 0
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None


@contextmanager
def errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror or error}") from None


def items_in(path: Path) -> int:
    if not path.exists():
        return 0
    from silkline.outputs import counting  # few crawls need it, or what it imports

    return counting.items_in(path)

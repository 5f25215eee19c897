"""Calls to the operating system that Python lacks, each with a way to do without."""

import ctypes
import errno
import os
from pathlib import Path

_LIBC = ctypes.CDLL(None, use_errno=True)
_AT_FDCWD = -100
_EXCHANGE = 2  # Linux's RENAME_EXCHANGE, and macOS's RENAME_SWAP


def exchange(one: Path, other: Path) -> bool:
    """Swap two names in one step. False if that failed, as it does on NFS."""
    first, second = os.fsencode(one), os.fsencode(other)
    if hasattr(_LIBC, "renameat2"):
        return not _LIBC.renameat2(_AT_FDCWD, first, _AT_FDCWD, second, _EXCHANGE)
    return hasattr(_LIBC, "renamex_np") and not _LIBC.renamex_np(first, second, _EXCHANGE)


def sync_tree(folder: Path) -> None:
    """Linux syncs a whole file system far sooner than many files, one by one."""
    if hasattr(_LIBC, "syncfs"):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            if not _LIBC.syncfs(descriptor):
                return
        finally:
            os.close(descriptor)
    for parent, _, names in os.walk(folder):
        for name in names:
            with Path(parent, name).open("rb") as file:
                os.fsync(file.fileno())


def is_mount_point(folder: Path) -> bool:
    """`Path.is_mount` misses a bind mount, but Linux will not rename even nothing across one."""
    nothing = f".{os.urandom(16).hex()}"
    try:
        (folder / nothing).rename(folder.with_name(nothing))
    except OSError as error:
        if error.errno == errno.EXDEV:
            return True
    return folder.is_mount()

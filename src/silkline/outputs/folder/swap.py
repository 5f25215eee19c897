"""Puts one folder in another's place, so that a kill at any step can be mended.

Two hidden names beside the folder say how far a swap has got:

- `.NAME.leaving-…` is not needed, but may hold files of the user's, so it is cleared.
- `.NAME.silkline-aside` is the good folder, between the two renames that stand in for an exchange.
"""

import glob
import logging
import os
import shutil
from contextlib import suppress
from pathlib import Path

from silkline.errors import OutputError
from silkline.outputs import files
from silkline.outputs.folder import system
from silkline.outputs.folder.clearing import clear

log = logging.getLogger("silkline")


def replace(new: Path, path: Path) -> None:
    if new == path:
        return
    mend(path)
    if not os.path.lexists(path):
        files.replace(new, path)
        return
    if path.is_symlink() or not path.is_dir():
        raise OutputError(f"cannot write {path}/: it is no longer a folder; move {path} away")
    with suppress(OSError):
        shutil.copymode(path, new)
    # After an exchange this name holds the old folder, which must never be taken for a draft.
    leaving = new.rename(_leaving(path))
    try:
        if not system.exchange(leaving, path):
            path.rename(_aside(path))
            leaving.rename(path)
        files.sync_folder(path.parent)
    finally:
        mend(path)


def remove(old: Path, heir: Path) -> None:
    """Remove a folder's pages, and give its other files to `heir`."""
    if old.is_dir() and not old.is_symlink():
        old.rename(_leaving(heir))
        mend(heir)


def mend(path: Path) -> None:
    """Complete a swap, or take it back if the new folder was not yet in place."""
    if (aside := _aside(path)).is_dir():
        aside.rename(_leaving(path) if os.path.lexists(path) else path)
    for found in list(path.parent.glob(glob.escape(f".{path.name}.leaving-") + "?" * 8)):
        # Under a new name, a worker that was taken for dead cannot publish it half cleared.
        old = found.rename(_leaving(path))
        try:
            clear(old, path)
        except OSError as error:  # the new folder is whole, so the crawl has not failed
            log.warning("%s may hold files of yours that could not be moved: %s", old, error)


def _leaving(path: Path) -> Path:
    return path.with_name(f".{path.name}.leaving-{os.urandom(4).hex()}")


def _aside(path: Path) -> Path:
    return path.with_name(f".{path.name}.silkline-aside")

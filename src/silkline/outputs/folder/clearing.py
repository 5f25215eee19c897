"""Empties a folder that has been replaced. This is the only place where its files are deleted.

A page is deleted if it is still just as silkline wrote it. Everything else is the user's, and moves
to the same place in the new folder. Links are never followed, and any step can be repeated.
"""

import logging
import os
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from silkline.outputs.folder import manifest
from silkline.outputs.folder.manifest import Manifest

log = logging.getLogger("silkline")


def clear(old: Path, new: Path) -> None:
    """What cannot be moved holds up nothing else, and its error is raised at the end."""
    if errors := list(_clear(old, new, "", Manifest(old), Manifest(new))):
        raise errors[0]
    (old / manifest.NAME).unlink(missing_ok=True)  # last, as a second try would need it
    old.rmdir()


def _clear(
    old: Path, new: Path, inner: str, listed: Manifest, fresh: Manifest
) -> Iterator[OSError]:
    """`inner` is empty, or the path of a subfolder with a slash at its end.

    Only folders with pages, old or new, are entered. Others move whole, so two `.git` never mix.
    """
    names = {inner + path.name for path in (old / inner).iterdir()} - {manifest.NAME}

    def turn(name: str) -> tuple[bool, bool, str]:
        """What keeps its name goes first, so that nothing set aside can take that name.

        Folders of pages are slow, and wait so that a `.git` is back in place at once.
        """
        is_taken = listed.has_page(name) or os.path.lexists(new / name)
        return is_taken, listed.has_folder(name), name

    for name in sorted(names, key=turn):
        path = old / name
        try:
            if _is_folder(path) and (listed.has_folder(name) or fresh.has_folder(name)):
                yield from _clear(old, new, name + "/", listed, fresh)
                path.rmdir()
            elif listed.has_page(name) and listed.is_as_written(name):
                path.unlink()
            else:
                _move(path, new, name, is_edited=listed.has_page(name))
        except OSError as error:
            yield error


def _move(path: Path, new: Path, name: str, is_edited: bool) -> None:
    *folders, last = name.split("/")
    parent = new
    for folder in folders:
        parent /= folder
        if os.path.lexists(parent) and not _is_folder(parent):
            parent = _aside(parent)
    parent.mkdir(parents=True, exist_ok=True)
    target = parent / last
    if is_edited or os.path.lexists(target):
        target = _aside(target)
    path.rename(target)
    if target != new / name:
        why = "was edited" if is_edited else "was in the way"
        log.warning("%s %s, and is kept as %s", new / name, why, target)


def _aside(path: Path) -> Path:
    names = (path.with_name(f"{path.name}.kept{f'-{n}' * (n > 1)}") for n in count(1))
    return next(name for name in names if not os.path.lexists(name))


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()

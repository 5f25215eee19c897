"""Refuses a folder that cannot be replaced whole, or should not be, even with --overwrite."""

import os
from collections.abc import Mapping
from pathlib import Path

from silkline.errors import UsageError
from silkline.options import values
from silkline.outputs import files
from silkline.outputs.folder import manifest, system

# What a folder may hold and still count as empty.
_TOOLS = {".git", ".gitattributes", ".gitignore", ".gitkeep", ".DS_Store"}


def refuse_nesting(path: Path, others: Mapping[Path, str]) -> None:
    """`others` are resolved paths that are in use meanwhile, each with what it is."""
    in_use = {Path.cwd(): "the working folder", values.home_path("~").resolve(): "your home folder"}
    real = Path(os.path.realpath(path))
    for other, what in (in_use | dict(others)).items():
        if other.is_relative_to(real):
            verb = "is" if other == real else "holds"
            raise UsageError(_needs_its_own(path, f"{verb} {what}"))
        if other.is_relative_to(files.partial(real)):
            raise UsageError(f"cannot write {path}/: it needs {path}.partial/, which holds {what}")


def refuse_unfit(path: Path) -> None:
    partial = files.partial(path)
    try:
        if not path.parent.is_dir():
            raise UsageError(f"cannot write {path}/: there is no folder {path.parent}")
        if os.path.lexists(path):
            _refuse_existing(path)
        if os.path.lexists(partial) and (partial.is_symlink() or not _is_ours(partial)):
            raise UsageError(
                f"cannot write {path}/: it needs the name {partial}, and silkline did not write"
                " what is there; move that away or choose another name"
            )
        # As long as the longest name that a build will need.
        trial = path.with_name(f".{partial.name}.leaving.{os.urandom(4).hex()}")
        trial.mkdir()
        trial.rmdir()
    except PermissionError as error:
        raise UsageError(
            f"cannot write {path}/: {error.strerror}; it is built beside its place, so both it and"
            " the folder that holds it must be writable"
        ) from None
    except OSError as error:
        raise UsageError(f"cannot write {path}/: {error.strerror}") from None


def _refuse_existing(path: Path) -> None:
    if not path.is_dir():
        raise UsageError(f"cannot write {path}/: {path} is not a folder")
    if system.is_mount_point(path):
        raise UsageError(_needs_its_own(path, "is a mount point"))
    if not _is_ours(path):
        raise UsageError(_needs_its_own(path, "holds files that silkline did not write"))
    if not os.access(path, os.W_OK):
        raise UsageError(f"cannot write {path}/: it is read-only")


def _is_ours(path: Path) -> bool:
    if (path / manifest.NAME).is_file():
        return True
    return path.is_dir() and all(each.name in _TOOLS for each in path.iterdir())


def _needs_its_own(path: Path, problem: str) -> str:
    return (
        f"{str(path).rstrip('/')}/ {problem}, and an output folder is replaced whole;"
        f" give the pages one of their own, such as {path / 'pages'}/"
    )

"""Building a file under another name, so that a reader only ever sees a whole one."""

import glob
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

from silkline.errors import OutputError
from silkline.outputs import files

Lines: TypeAlias = Callable[[], Iterator[bytes]]
"""Gives the items as JSON, from the top each time it is called."""
Builder: TypeAlias = Callable[[Lines, Path], None]


class Draft:
    """Runs a builder on a hidden file, and renames that into place."""

    def __init__(self, path: Path, build: Builder) -> None:
        self._stem = path.with_name(f".{path.name}.building-")
        self._build = build
        self._building: Path | None = None

    def build(self, lines: Lines, target: Path) -> None:
        _remove(self._stem)  # what a kill left
        self._building = draft = Path(f"{self._stem}{os.urandom(4).hex()}")

        def while_wanted() -> Iterator[bytes]:
            for line in lines():
                if self._building != draft:
                    raise OutputError(f"{target} was not built, as the command was stopped")
                yield line

        try:
            with files.errors(target):
                self._build(while_wanted, draft)
                with draft.open("rb") as file:
                    os.fsync(file.fileno())
                files.replace(draft, target)
        except OutputError:
            raise
        except Exception as error:  # each format's library has errors of its own for a full disk
            raise OutputError(f"cannot write {target}: {error}") from error
        finally:
            _remove(draft)

    def abandon(self) -> None:
        """End a build that another thread is still at, and leave nothing of it."""
        draft, self._building = self._building, None
        if draft:
            _remove(draft)


def _remove(stem: Path) -> None:
    """By the start of its name, since a library may keep files beside it, such as a journal."""
    for path in stem.parent.glob(glob.escape(stem.name) + "*"):
        with suppress(OSError):
            path.unlink()

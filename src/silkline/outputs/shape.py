"""What a built output is on disk: one file, as here, or a folder (see `folder/shape.py`)."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Protocol

from silkline.outputs import files


class Found(NamedTuple):
    """How an output compares with what a crawl left there."""

    is_current: bool
    complaint: str | None = None  # if building it again would replace someone else's work


class Shape(Protocol):
    """The steps of publishing that differ between a file and a folder."""

    ending: str
    """What follows its path when it is shown."""

    def probe(self, path: Path) -> bool:
        """Refuse a path that cannot be written, and say whether it `is_occupied`."""

    def is_occupied(self, path: Path) -> bool:
        """Whether it holds items, which only a healthy run may replace."""

    def stamp(self, path: Path) -> int:
        """A number to know it again by."""

    def inspect(self, path: Path, stamp: int, run: str) -> Found:
        """Compare it with a stamp. It may have been built again since, by `run` itself."""

    def sign(self, path: Path, run: str) -> None:
        """Show that a run was the last to build it."""

    def sync(self, draft: Path) -> None:
        """Get all of a draft onto the disk."""

    def discard(self, draft: Path) -> None:
        """Delete a draft if possible."""

    def replace(self, new: Path, path: Path) -> None:
        """Put `new` in the place of whatever is at `path`."""

    def remove(self, old: Path, heir: Path) -> None:
        """Remove an earlier build, now that `heir` has all its items."""

    def mend(self, path: Path) -> None:
        """Put right what a kill during `replace` or `remove` left."""


class File:
    """See `Shape`."""

    ending = ""

    def probe(self, path: Path) -> bool:
        return files.probe(path)

    def is_occupied(self, path: Path) -> bool:
        return files.size(path) > 0

    def stamp(self, path: Path) -> int:
        return files.size(path)

    def inspect(self, path: Path, stamp: int, run: str) -> Found:
        is_current = path.exists() and files.size(path) == stamp
        if is_current or files.is_signed(path, run) or not files.size(path):
            return Found(is_current)
        return Found(
            False, f"{path} has changed since this crawl wrote it; --overwrite replaces it"
        )

    def sign(self, path: Path, run: str) -> None:
        files.sign(path, run)

    def sync(self, draft: Path) -> None:
        with draft.open("rb") as file:
            os.fsync(file.fileno())

    def discard(self, draft: Path) -> None:
        with suppress(OSError):
            draft.unlink()

    def replace(self, new: Path, path: Path) -> None:
        files.replace(new, path)

    def remove(self, old: Path, heir: Path) -> None:
        old.unlink(missing_ok=True)

    def mend(self, path: Path) -> None:
        pass  # a file is replaced or removed in one step

"""Building a file or folder under another name, so that a reader only ever sees a whole one."""

import glob
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

from silkline.errors import OutputError
from silkline.outputs import files
from silkline.outputs.shape import File, Shape

Lines: TypeAlias = Callable[[], Iterator[bytes]]
"""Gives the items as JSON, from the top each time it is called."""
Builder: TypeAlias = Callable[[Lines, Path], None]


class Format(NamedTuple):
    """One kind of built output."""

    build: Builder
    shape: Shape = File()
    rejected: Callable[[list[bytes]], list[tuple[int, str]]] = lambda _: []
    """The items that `build` will leave out: index, reason."""
    update: Callable[[Lines, Path, Sequence[Path]], None] | None = None
    """Builds too, but may save work by reading earlier builds. They may be missing or damaged."""


class Draft:
    """Runs a builder on a hidden path, and renames that into place."""

    def __init__(self, path: Path, kind: Format) -> None:
        self._stem = path.with_name(f".{path.name}.building-")
        self._build, self._update, self._shape = kind.build, kind.update, kind.shape
        self._building: Path | None = None

    def build(self, lines: Lines, target: Path, earlier: Sequence[Path] = ()) -> None:
        self._remove(self._stem)  # what a kill left
        self._building = draft = Path(f"{self._stem}{os.urandom(4).hex()}")

        def while_wanted() -> Iterator[bytes]:
            for line in lines():
                if self._building != draft:
                    raise OutputError(f"{target} was not built, as the command was stopped")
                yield line

        try:
            with files.errors(target):
                if self._update:
                    self._update(while_wanted, draft, earlier)
                else:
                    self._build(while_wanted, draft)
                self._shape.sync(draft)
                self._shape.replace(draft, target)
        except OutputError:
            raise
        except Exception as error:  # each format's library has errors of its own for a full disk
            raise OutputError(f"cannot write {target}: {error}") from error
        finally:
            self._remove(draft)

    def abandon(self) -> None:
        """End a build that another thread is still at, and leave nothing of it."""
        draft, self._building = self._building, None
        if draft:
            self._remove(draft)

    def _remove(self, stem: Path) -> None:
        """By the start of its name, since a library may keep files beside it, such as a journal."""
        for path in list(stem.parent.glob(glob.escape(stem.name) + "*")):
            self._shape.discard(path)

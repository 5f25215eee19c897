"""A file that cannot be appended to: items go to a spool, and it is built whole from that."""

import glob
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

import msgspec

from silkline.errors import OutputError, UsageError
from silkline.outputs import files
from silkline.outputs.jsonl import JsonLines
from silkline.outputs.protocol import Onward, Place, Written

Lines: TypeAlias = Callable[[], Iterator[bytes]]
"""Gives the items as JSON, from the top each time it is called."""
Builder: TypeAlias = Callable[[Lines, Path], None]


class _Mark(msgspec.Struct):
    spool: bytes
    partial: bool
    size: int | None = None  # of the file, while it has all that the spool has


_decode = msgspec.msgpack.Decoder(_Mark).decode


class Built(Onward):
    """See `silkline.outputs.protocol.Sink`."""

    def __init__(
        self, name: str, path: Path, overwrite: bool, build: Builder, spool: str = "spool"
    ) -> None:
        self.name = name
        self._path = path
        self._partial = files.partial(path)
        self._spool_path = path.with_name(f".{path.name}.{spool}")
        self._spool = JsonLines(name, self._spool_path, overwrite=True)
        self._overwrite = overwrite
        self._build = build
        self._mark = _Mark(b"", partial=False)
        self._is_current = False

    def where(self, mark: bytes) -> str:
        saved = _decode(mark) if mark else self._mark
        spool = self._spool.where(saved.spool).removesuffix(self._spool_path.name)
        return spool + self._where(saved).name

    def _where(self, mark: _Mark) -> Path:
        return self._partial if mark.partial else self._path

    def probe(self) -> bool:
        return files.probe(self._path)

    def can_take(self, mark: bytes) -> bool:
        return not mark or self._spool.can_take(_decode(mark).spool)

    def open(self, run: str, place: Place) -> Place:
        with files.errors(self._path):
            if place.mark:
                mark = _decode(place.mark)
            else:
                mark = _Mark(b"", partial=files.size(self._path) > 0)
                self._spool_path.unlink(missing_ok=True)
            path = self._where(mark)
            self._is_current = path.exists() and files.size(path) == mark.size
            edited = mark.size is not None and files.size(path) and not self._is_current
        if edited and not self._overwrite:
            raise UsageError(
                f"{path} has changed since this crawl wrote it; --overwrite replaces it"
            )
        spooled = self._spool.open(run, Place(place.position, mark.spool))
        self._mark = _Mark(spooled.mark, mark.partial)
        return Place(spooled.position, msgspec.msgpack.encode(self._mark))

    def write(self, position: int, items: list[bytes]) -> Written:
        self._is_current = False
        self._mark.spool = self._spool.write(position, items).mark
        return Written(msgspec.msgpack.encode(self._mark))

    def seal(self, publish: bool) -> bytes:
        mark, before = self._mark, self._where(self._mark)
        after = self._path if publish else before
        with files.errors(after):
            if self._is_current:
                before.replace(after)
            else:
                self._build_into(after)
                if after != before:
                    before.unlink(missing_ok=True)
            mark.partial, mark.size = after == self._partial, files.size(after)
        return msgspec.msgpack.encode(mark)

    def _build_into(self, path: Path) -> None:
        stem = f".{self._path.name}.building-"
        for leftover in path.parent.glob(glob.escape(stem) + "*"):  # from a kill
            leftover.unlink(missing_ok=True)
        draft = path.with_name(f"{stem}{os.getpid()}")
        try:
            self._build(self._lines, draft)
            with draft.open("rb") as file:
                os.fsync(file.fileno())
            draft.replace(path)
        except (OSError, OutputError):
            raise
        except Exception as error:  # each format's library has errors of its own for a full disk
            raise OutputError(f"cannot write {path}: {error}") from error
        finally:
            draft.unlink(missing_ok=True)

    def _lines(self) -> Iterator[bytes]:
        with self._spool_path.open("rb") as spool:
            for line in spool:
                yield line[:-1]

    def close(self) -> None:
        self._spool.close()

    def release(self, finished: bool) -> None:
        if finished:
            with suppress(OSError):
                self._spool_path.unlink()

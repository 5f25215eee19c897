"""A file that cannot be appended to: items go to a spool, and it is built whole from that."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import msgspec

from silkline.errors import UsageError
from silkline.outputs import files
from silkline.outputs.draft import Builder, Draft
from silkline.outputs.jsonl import JsonLines
from silkline.outputs.protocol import Onward, Place, Written


class _Mark(msgspec.Struct):
    """The spool's own mark, and the state of the file that is built from it."""

    spool: bytes
    partial: bool
    size: int | None = None  # of the file, while it has all that the spool has


_decode = msgspec.msgpack.Decoder(_Mark).decode


class Built(Onward):
    """See `silkline.outputs.protocol.Sink`."""

    def __init__(self, name: str, path: Path, overwrite: bool, build: Builder) -> None:
        self.name = name
        self._path = path
        self._partial = files.partial(path)
        self._spool_path = path.with_name(f".{path.name}.spool")
        self._spool = JsonLines(name, self._spool_path, overwrite=True, scratch=True)
        self._overwrite = overwrite
        self._draft = Draft(path, build)
        self._mark = _Mark(b"", partial=False)
        self._run = ""
        self._spooled = 0
        self._in_file: int | None = None  # how many items the file is known to have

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
        self._run = run
        with files.errors(self._path):
            mark = _decode(place.mark) if place.mark else _Mark(b"", files.size(self._path) > 0)
            path = self._where(mark)
            is_current = path.exists() and files.size(path) == mark.size
            is_ours = is_current or files.is_signed(path, run)  # perhaps built after this mark
            edited = mark.size is not None and files.size(path) and not is_ours
        if edited and not self._overwrite:
            raise UsageError(
                f"{path} has changed since this crawl wrote it; --overwrite replaces it"
            )
        spooled = self._spool.open(run, Place(place.position, mark.spool))
        self._spooled, self._in_file = spooled.position, place.position if is_current else None
        self._mark = _Mark(spooled.mark, mark.partial)
        return Place(spooled.position, msgspec.msgpack.encode(self._mark))

    def undo(self) -> None:
        self._spool.undo()

    def write(self, position: int, items: list[bytes]) -> Written:
        self._mark.spool = self._spool.write(position, items).mark
        self._spooled = position + len(items)
        return Written(msgspec.msgpack.encode(self._mark))

    def seal(self, publish: bool) -> bytes:
        mark, before = self._mark, self._where(self._mark)
        after = self._path if publish else before
        with files.errors(after):
            if self._in_file == self._spooled and before.exists():
                files.replace(before, after)
            else:
                self._spool.verify()
                self._draft.build(self._lines, after)
                files.sign(after, self._run)
                if after != before:
                    before.unlink(missing_ok=True)
            mark.partial, mark.size = after == self._partial, files.size(after)
        return msgspec.msgpack.encode(mark)

    def _lines(self) -> Iterator[bytes]:
        with self._spool_path.open("rb") as spool:
            for line in islice(spool, self._spooled):
                yield line[:-1]

    def close(self) -> None:
        self._spool.close()

    def release(self, finished: bool) -> None:
        self._draft.abandon()
        if finished:
            with suppress(OSError):
                self._spool_path.unlink()

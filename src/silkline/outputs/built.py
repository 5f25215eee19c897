"""A file or folder that cannot be appended to: items go to a spool, and it is built from that."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import msgspec

from silkline.errors import UsageError
from silkline.outputs import files
from silkline.outputs.draft import Draft, Format
from silkline.outputs.jsonl import JsonLines
from silkline.outputs.protocol import Place, SinkDefaults, Written
from silkline.outputs.shape import Found

_BLOCK = 1024 * 1024  # a line is often longer than the usual buffer


class _Mark(msgspec.Struct):
    """The spool's own mark, and the state of the file that is built from it."""

    spool: bytes
    partial: bool
    size: int | None = None  # the file's stamp, while it has all that the spool has
    vetted: int = 0  # items whose rejections are listed, so a spool made again lists none twice


_decode = msgspec.msgpack.Decoder(_Mark).decode


class Built(SinkDefaults):
    """See `silkline.outputs.protocol.Sink`."""

    def __init__(self, name: str, path: Path, overwrite: bool, kind: Format) -> None:
        self.name = name
        self._path = path
        self._partial = files.partial(path)
        self._spool_path = path.with_name(f".{path.name}.spool")
        self._spool = JsonLines(name, self._spool_path, overwrite=True, scratch=True)
        self._overwrite = overwrite
        self._shape, self._rejected = kind.shape, kind.rejected
        self._draft = Draft(path, kind)
        self._mark = _Mark(b"", partial=False)
        self._run = ""
        self._spooled = 0
        self._in_file: int | None = None  # how many items the file is known to have

    def where(self, mark: bytes) -> str:
        saved = _decode(mark) if mark else self._mark
        spool = self._spool.where(saved.spool).removesuffix(self._spool_path.name)
        return spool + self._where(saved).name + self._shape.ending

    def _where(self, mark: _Mark) -> Path:
        return self._partial if mark.partial else self._path

    def probe(self) -> bool:
        return self._shape.probe(self._path)

    def published_items(self) -> int:
        return files.items_in(self._path)

    def can_take(self, mark: bytes) -> bool:
        return not mark or self._spool.can_take(_decode(mark).spool)

    def open(self, run: str, place: Place) -> Place:
        self._run, shape = run, self._shape
        with files.errors(self._path):
            shape.mend(self._path)
            mark = _decode(place.mark) if place.mark else _Mark(b"", shape.is_occupied(self._path))
            found = Found(is_current=False)
            if mark.size is not None:
                found = shape.inspect(self._where(mark), mark.size, run)
        if found.complaint and not self._overwrite:
            raise UsageError(found.complaint)
        spooled = self._spool.open(run, Place(place.position, mark.spool))
        self._spooled = spooled.position
        self._in_file = place.position if found.is_current else None
        self._mark = _Mark(spooled.mark, mark.partial, vetted=mark.vetted)
        return Place(spooled.position, msgspec.msgpack.encode(self._mark))

    def undo(self) -> None:
        self._spool.undo()

    def write(self, position: int, items: list[bytes]) -> Written:
        self._mark.spool = self._spool.write(position, items).mark
        self._spooled = position + len(items)
        vetted, self._mark.vetted = self._mark.vetted, max(self._mark.vetted, self._spooled)
        rejected = [(at, why) for at, why in self._rejected(items) if position + at >= vetted]
        return Written(msgspec.msgpack.encode(self._mark), rejected)

    def seal(self, publish: bool) -> bytes:
        mark, before = self._mark, self._where(self._mark)
        after = self._path if publish else before
        with files.errors(after):
            if self._in_file == self._spooled and before.exists():
                self._shape.replace(before, after)
            else:
                self._spool.verify()
                self._draft.build(self._lines, after, earlier=(self._path, self._partial))
                self._shape.sign(after, self._run)
                if after != before:
                    self._shape.remove(before, after)
            mark.partial, mark.size = after == self._partial, self._shape.stamp(after)
        return msgspec.msgpack.encode(mark)

    def _lines(self) -> Iterator[bytes]:
        with self._spool_path.open("rb", buffering=_BLOCK) as spool:
            for line in islice(spool, self._spooled):
                yield line[:-1]

    def close(self) -> None:
        self._spool.close()

    def release(self, finished: bool) -> None:
        self._draft.abandon()
        if finished:
            with suppress(OSError):
                self._spool_path.unlink()

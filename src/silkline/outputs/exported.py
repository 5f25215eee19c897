"""A file or folder written in one go: it appears whole or not at all, and cannot be resumed."""

import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from silkline.outputs import files
from silkline.outputs.draft import Draft, Format
from silkline.outputs.protocol import Place, SinkDefaults, Written

_BLOCK = 1024 * 1024


class Exported(SinkDefaults):
    """See `silkline.outputs.protocol.Sink`. It leaves a crawl's spool and `.partial` alone."""

    def __init__(self, name: str, path: Path, kind: Format) -> None:
        self.name = name
        self._path = path
        self._kind = kind
        self._draft = Draft(path, kind)

    def where(self, mark: bytes) -> str:
        return f"{self._path}{self._kind.shape.ending}"

    def probe(self) -> bool:
        return self._kind.shape.probe(self._path)

    def open(self, run: str, place: Place) -> Place:
        with files.errors(self._path):  # it has no name, so not even a kill leaves it behind
            self._spool = tempfile.TemporaryFile(dir=self._path.parent)  # noqa: SIM115
        return place

    def write(self, position: int, items: list[bytes]) -> Written:
        with files.errors(self._path):
            self._spool.writelines(item + b"\n" for item in items)
        return Written(rejected=self._kind.rejected(items))

    def seal(self, publish: bool) -> bytes:
        self._draft.build(self._lines, self._path)
        return b""

    def _lines(self) -> Iterator[bytes]:
        self._spool.seek(0)
        while lines := self._spool.readlines(_BLOCK):
            offset = self._spool.tell()
            yield from (line[:-1] for line in lines)
            self._spool.seek(offset)  # another pass may have begun meanwhile

    def close(self) -> None:
        with suppress(OSError):  # on a full disk, it tries once more to write what it holds
            self._spool.close()

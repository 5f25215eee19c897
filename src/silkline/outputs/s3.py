"""An object in S3. Its spool is kept there too, in parts, so that any machine can complete it."""

import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from silkline.errors import OutputError, OutputUnreachableError, UsageError
from silkline.outputs import files
from silkline.outputs.bucket import ITEMS, Bucket
from silkline.outputs.draft import Draft, Format
from silkline.outputs.protocol import OutputLostError, Place, SinkDefaults, Written

_PUBLISHED, _PARTIAL = b"", b".partial"


class S3Object(SinkDefaults):
    """See `silkline.outputs.protocol.Sink`. Its mark is the ending of the object's name."""

    gathers_for = 5.0  # each write is a request, and a part to be read again

    def __init__(self, url: str, kind: Format) -> None:
        self._bucket = bucket = Bucket(url)
        self.name, self._key, self._kind = bucket.url, bucket.key, kind
        key = PurePosixPath(bucket.key)
        self._spools = str(key.with_name(f".{key.name}.spool"))
        self._run, self._position, self._mark = "", 0, _PARTIAL
        self._is_there = True  # until it is known not to be

    def where(self, mark: bytes) -> str:
        return self.name + mark.decode()

    def probe(self) -> bool:
        with suppress(OutputUnreachableError):  # then `open` waits for it
            self._is_there = self._bucket.vet(self._spools, self._key) is not None
            return self._is_there
        return False

    def published_items(self) -> int:
        found = self._is_there and self._bucket.vet(self._spools, self._key, count=True)
        count = found.metadata[ITEMS] if found else ""
        return int(count) if count.isdecimal() else 0

    def _parts(self) -> list[tuple[int, int, str]]:
        """The first position of each, the position after its last item, and its key."""
        keys = self._bucket.keys(f"{self._spools}/{self._run}")
        spans = ((key.rpartition("/")[2].partition("-"), key) for key in keys)
        return sorted((int(start), int(end), key) for (start, _, end), key in spans)

    def open(self, run: str, place: Place) -> Place:
        self._run, self._position = run, 0
        for start, end, _ in self._parts():
            if start <= self._position < end <= place.position:
                self._position = end
        self._mark = place.mark if place.position else _PARTIAL
        return Place(self._position, self._mark)

    def undo(self) -> None:
        """Also what earlier runs have left."""
        kept = {key for _, end, key in self._parts() if end <= self._position}
        self._bucket.delete([key for key in self._bucket.keys(self._spools) if key not in kept])

    def write(self, position: int, items: list[bytes]) -> Written:
        self._position = position + len(items)
        key = f"{self._spools}/{self._run}/{position:012}-{self._position:012}"
        self._bucket.put(key, b"\n".join(items))
        return Written(self._mark, self._kind.rejected(items))

    def seal(self, publish: bool) -> bytes:
        mark = _PUBLISHED if publish else _PARTIAL
        with files.errors(Path(tempfile.gettempdir())), tempfile.TemporaryDirectory() as folder:
            spool, built = Path(folder, "spool"), Path(folder, PurePosixPath(self._key).name)
            with spool.open("wb") as file:
                file.writelines(line + b"\n" for line in self._spooled())

            def lines() -> Iterator[bytes]:
                with spool.open("rb") as file:
                    yield from (line[:-1] for line in file)

            Draft(built, self._kind).build(lines, built)
            self._bucket.put(self._key + mark.decode(), built, **{ITEMS: str(self._position)})
        if publish:
            self._bucket.delete([self._key + _PARTIAL.decode()])
        self._mark = mark
        return mark

    def _spooled(self) -> Iterator[bytes]:
        """Parts overlap if a worker that was taken for dead has written one."""
        at = 0
        for start, end, key in self._parts():
            if start <= at < end <= self._position:
                yield from self._bucket.read(key).split(b"\n")[at - start :]
                at = end
        if at < self._position:
            what = f"the spool of {self.name} was removed while this crawl was writing it"
            raise OutputLostError(what, "run the same command to write it again")

    def release(self, finished: bool) -> None:
        if finished:
            with suppress(OutputError, UsageError):
                self._bucket.delete([key for *_, key in self._parts()])

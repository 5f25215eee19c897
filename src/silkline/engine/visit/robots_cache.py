"""A worker's parsed copies of the robots.txt files that the store holds."""

import os
import tempfile
import weakref
from contextlib import suppress

from silkline.rules.recent import Recent
from silkline.rules.robots import Robots
from silkline.store.protocol import Store

IN_MEMORY = 32 << 20  # bytes
ON_DISK = 1 << 30
_WORTH_A_PLACE = 16 << 10  # a smaller one is soon parsed again


class RobotsCache:
    """A copy is known by when it was read, so a newer one takes its place.

    Hosts take turns, so once they do not all fit in memory, nearly every page misses. Large copies
    are therefore also in a temporary file, from which they load far sooner than they parse.
    """

    def __init__(self, store: Store, user_agent: str) -> None:
        self._store = store
        self._user_agent = user_agent
        self._copies = Recent[str, tuple[float, Robots]](IN_MEMORY)
        self._overflow = _Overflow()

    async def rules(self, origin: str, read_at: float) -> Robots:
        cached = self._copies.get(origin)
        if cached and cached[0] == read_at:
            return cached[1]
        if on_disk := self._overflow.get(origin, read_at):
            robots, size = on_disk
            self._copies.put(origin, (read_at, robots), size)
            return robots
        return self.remember(origin, read_at, await self._store.robots(origin))

    def remember(self, origin: str, read_at: float, body: bytes) -> Robots:
        robots = Robots(body, self._user_agent)
        robots.sitemaps = []  # only a spider wants them, and it asks for itself
        size = robots.size + len(origin)
        self._copies.put(origin, (read_at, robots), size)
        if len(body) > _WORTH_A_PLACE:
            self._overflow.put(origin, read_at, robots, size)
        return robots


class _Overflow:
    """A nameless temporary file, begun afresh when it is full. Without it, parsing has to do."""

    def __init__(self) -> None:
        self._file: int | None = None
        self._end = 0
        self._places: dict[int, tuple[int, int, int]] = {}  # start, length, and size in memory

    def put(self, origin: str, read_at: float, robots: Robots, size: int) -> None:
        packed = robots.pack()
        if self._end + len(packed) > ON_DISK:
            self._end, self._places = 0, {}
        with suppress(OSError):
            if self._file is None:
                with tempfile.TemporaryFile(prefix="silkline-") as file:
                    self._file = os.dup(file.fileno())
                weakref.finalize(self, os.close, self._file)
            if os.pwrite(self._file, packed, self._end) == len(packed):
                self._places[hash((origin, read_at))] = self._end, len(packed), size
                self._end += max(len(packed), _WORTH_A_PLACE)  # which bounds `_places` too

    def get(self, origin: str, read_at: float) -> tuple[Robots, int] | None:
        if self._file is not None and (place := self._places.get(hash((origin, read_at)))):
            start, length, size = place
            with suppress(OSError):
                return Robots.unpack(os.pread(self._file, length, start)), size
        return None

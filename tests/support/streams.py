"""A site whose replies may be slow or endless."""

import itertools
import time
from collections.abc import Iterable
from dataclasses import dataclass

from support.site import Site

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"


@dataclass(frozen=True)
class Stream:
    """A route: `start`, then `piece` every `gap` seconds until the client leaves."""

    piece: bytes
    gap: float = 0.0
    start: bytes = HEAD + b"\r\n"

    def pieces(self) -> Iterable[bytes]:
        return itertools.chain([self.start], itertools.repeat(self.piece))


class StreamingSite(Site):
    def _answer(self, hit, connection):
        route = self.routes.get(hit.path)
        if not isinstance(route, Stream):
            return super()._answer(hit, connection)
        for piece in route.pieces():
            connection.sendall(piece)
            time.sleep(route.gap)
        return False

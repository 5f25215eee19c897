"""A site that grows until it is told to stop, and misbehaves on request."""

import itertools
import socket
import struct
import time
from collections import deque
from contextlib import suppress

from chaos.evidence import HostLog, Served
from chaos.schedule import Fault
from support.site import ROBOTS, Hit, Reply, Site, page, plain

DELAY, PER_HOST = 0.2, 2
_LANES = 4
# A host on hold is probed seldom, so faults would pile up and spoil every probe until --patience.
_MOST_IN_A_ROW = 2


class FlakyHost(Site):
    """Each page is the only way to the next in its lane, so a lost link loses a page."""

    def __init__(self, address: str, *, latency: float = 0.01, crawl_delay: float = 0.0) -> None:
        self.growing = True
        self.served: list[Served] = []
        self._latency = latency
        self._crawl_delay = crawl_delay
        self._numbers = itertools.count()
        self._links = {0: list(range(1, _LANES + 1))}
        self._troubles: deque[Fault] = deque()
        self._in_a_row = 0
        self._walled = False
        super().__init__(address=address)

    @property
    def seed(self) -> str:
        return self._page_url(0)

    def spoil(self, fault: Fault) -> None:
        """Answer one of the next requests with `fault`."""
        self._troubles.append(fault)

    def put_up_wall(self) -> None:
        """Answer every page, but not robots.txt, with a challenge."""
        self._walled = True

    def lift_wall(self) -> None:
        self._walled = False

    def down(self) -> None:
        now = time.monotonic()
        super().down()
        for served in list(self.served):
            served.end = min(served.end, max(now, served.start))

    def log(self) -> HostLog:
        pages = [self.seed, *map(self._link_to, itertools.chain(*self._links.values()))]
        served = sorted(self.served, key=lambda each: each.start)
        return HostLog(self.address, max(DELAY, self._crawl_delay), PER_HOST, pages, served)

    def _page_url(self, number: int) -> str:
        return str(self.url(f"/p{number}"))

    def _answer(self, hit: Hit, connection: socket.socket) -> bool:
        worker = hit.headers["User-Agent"]
        served = Served(next(self._numbers), worker, self.url(hit.path), hit.start)
        self.served.append(served)
        time.sleep(self._latency)
        answer, reply = self._healthy(hit.path, served.number)
        data = reply.encode()
        if served.end < time.monotonic():  # the host went down meanwhile
            return False
        fault = None
        if hit.is_probe and answer == "page":
            answer = "probe"
        if self._walled and answer != "robots":
            answer = "wall"
        elif fault := self._next_trouble():
            answer = fault.kind
        match answer:
            case "reset":
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            case "cut body":
                data = data[:-10]
            case "wall":
                data = Reply(403, {"cf-mitigated": "challenge"}).encode()
            case "500":
                data = Reply(500).encode()
            case "429" | "503" if fault:
                served.retry_after = round(fault.lasts)
                data = Reply(int(answer), {"Retry-After": served.retry_after}).encode()
        served.answer, served.end = answer, time.monotonic()
        if answer != "reset":
            connection.sendall(data)
        return answer not in ("reset", "cut body")

    def _next_trouble(self) -> Fault | None:
        with suppress(IndexError):
            if self._in_a_row < _MOST_IN_A_ROW:
                fault = self._troubles.popleft()
                self._in_a_row += 1
                return fault
        self._in_a_row = 0
        return None

    def _healthy(self, path: str, title: int) -> tuple[str, Reply]:
        if path == ROBOTS:
            return "robots", plain(f"User-agent: *\nCrawl-delay: {self._crawl_delay}\n")
        number = int(path.removeprefix("/p"))
        # Fixed at first sight, so a page that is fetched again has the same links.
        onward = self._links.setdefault(number, [number + _LANES] if self.growing else [])
        links = [self._link_to(each) for each in onward] + [f"/p{number}", "/p0"]
        return "page", Reply(body=page(*links, title=str(title)))

    def _link_to(self, number: int) -> str:
        return self._page_url(number)


class LinkedHost(FlakyHost):
    """One of a `ring`, in which the next page of each lane is on another host."""

    def __init__(self, ring: list["LinkedHost"]) -> None:
        self._ring, self._place = ring, len(ring)
        super().__init__(f"127.0.1.{len(ring) + 1}", crawl_delay=1.0)
        ring.append(self)

    def _link_to(self, number: int) -> str:
        return self._ring[(self._place + 1 + number % 97) % len(self._ring)]._page_url(number)

"""Starting the server, and reading its log."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from ipaddress import IPv4Address
from pathlib import Path
from typing import NamedTuple

from benchmarks.errors import BenchmarkError
from benchmarks.servers import free_port, wait_until_listening


class Hit(NamedTuple):
    """One line of the log."""

    time: float
    host: str
    path: str
    status: int


@dataclass(frozen=True)
class Sites:
    origins: list[str]
    log: Path

    @property
    def seeds(self) -> list[str]:
        return [f"{origin}/0" for origin in self.origins]

    def take_hits(self) -> list[Hit]:
        """The requests since the last call, in order of arrival."""
        time.sleep(0.3)  # the server flushes ten times a second
        with self.log.open() as lines:
            hits = sorted(
                Hit(float(moment), host, path, int(status))
                for moment, host, path, status in map(str.split, lines)
            )
        os.truncate(self.log, 0)
        if not hits:
            raise BenchmarkError("the server saw no request")
        return hits


@contextmanager
def serve(folder: Path, hosts: int, pages: int, latency: float = 0.0) -> Iterator[Sites]:
    """Serve `pages` pages on each of `hosts` loopback addresses, for the length of the block."""
    addresses = [str(IPv4Address("127.0.0.1") + number) for number in range(hosts)]
    port, log = free_port(), folder / "hits.log"
    script = Path(__file__).with_name("server.py")
    # -P keeps this folder's modules from hiding the standard library's.
    command = [sys.executable, "-P", script, str(port), str(pages), str(latency), log, *addresses]
    with subprocess.Popen(command) as server:
        try:
            wait_until_listening("the server", server, port)
            yield Sites([f"http://{address}:{port}" for address in addresses], log)
        finally:
            server.terminate()


def page_rate(hits: list[Hit], expected: int | None = None) -> float:
    """Pages a second from the first request to the last, if no page was served twice."""
    pages = [(hit.host, hit.path) for hit in hits if hit.status == 200]
    if repeats := len(pages) - len(set(pages)):
        raise BenchmarkError(f"{repeats:,} pages were asked for again")
    if len(pages) < 2 or expected not in (None, len(pages)):
        raise BenchmarkError(f"the server gave {len(pages):,} pages, not {expected or 'many'}")
    return len(pages) / (hits[-1].time - hits[0].time)

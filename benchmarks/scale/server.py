"""Many small sites in one light process: server.py PORT PAGES LATENCY LOG ADDRESS...

Each folder of each address is a tree of PAGES pages, named by number from 0. Those in /slow/ take
a second more, and those in /paused/ answer 429. In /linked/, each page also has two links to other
addresses. LOG gets a line for each request.
"""

import asyncio
import random
import resource
import socket
import struct
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import TextIO

import uvloop

_LIFETIME = 900
_FANOUT = 10
_SLOW = 1.0
_SO_TIMESTAMPNS = 35  # Linux's; the socket module lacks it
_TIMESPEC = struct.Struct("ll")
_TEXT = "<p>" + "A sentence that stands in for the text of a page. " * 40


def _reply(status: str, body: str = "", headers: str = "") -> bytes:
    return (
        f"HTTP/1.1 {status}\r\nContent-Type: text/html; charset=utf-8\r\n{headers}"
        f"Content-Length: {len(body)}\r\n\r\n{body}"
    ).encode()


class Server:
    def __init__(self, pages: int, latency: float, log: TextIO, origins: list[str]) -> None:
        self._origins = origins
        self._pages = pages
        self._latency = latency
        self._log = log
        self._loop = asyncio.get_running_loop()

    def listen(self, address: str, port: int) -> None:
        listener = socket.create_server((address, port), backlog=1024)
        # The kernel's time of arrival, which a delay in this process cannot bring closer to the
        # next one. Accepted sockets inherit the option.
        listener.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMPNS, 1)
        listener.setblocking(False)
        self._loop.add_reader(listener, self._accept, listener, address)

    def _accept(self, listener: socket.socket, address: str) -> None:
        with suppress(BlockingIOError, ConnectionError):
            peer, _ = listener.accept()
            peer.setblocking(False)
            self._loop.add_reader(peer, self._read, peer, address)

    def _read(self, peer: socket.socket, address: str) -> None:
        """On loopback a request comes in one piece, and a reply leaves in one."""
        try:
            request, stamps, _, _ = peer.recvmsg(8192, socket.CMSG_SPACE(_TIMESPEC.size))
        except ConnectionError:
            request = b""
        if not request:
            self._loop.remove_reader(peer)
            peer.close()
            return
        seconds, nanoseconds = _TIMESPEC.unpack(stamps[0][2]) if stamps else (time.time(), 0)
        path = request.split(b" ", 2)[1].decode()
        reply = self._answer(address, path)
        # A page that is asked for again to rule out a wall is logged with status 0.
        status = "0" if b"no-cache" in request else reply[9:12].decode()
        self._log.write(f"{seconds + nanoseconds / 1e9} {address} {path} {status}\n")
        if wait := self._latency + _SLOW * path.startswith("/slow/"):
            self._loop.call_later(wait, _send, peer, reply)
        else:
            _send(peer, reply)

    def _answer(self, address: str, path: str) -> bytes:
        name = path.rpartition("/")[2]
        if not name.isdecimal():
            return _reply("404 Not Found")
        if path.startswith("/paused/"):
            return _reply("429 Too Many Requests", headers=f"Retry-After: {_LIFETIME}\r\n")
        first = int(name) * _FANOUT + 1
        menu = range(min(_FANOUT, self._pages))
        children = range(first, min(first + _FANOUT, self._pages))
        links = "".join(f'<li><a href="{each}">Page {each}</a>' for each in (*menu, *children))
        if path.startswith("/linked/"):
            for origin in random.Random(address + name).sample(self._origins, 2):
                links += f'<li><a href="{origin}{path}">Elsewhere</a>'
        return _reply("200 OK", f"<!doctype html><title>Page {name}</title><ul>{links}</ul>{_TEXT}")


def _send(peer: socket.socket, reply: bytes) -> None:
    with suppress(OSError):  # the crawler has left
        peer.send(reply)


async def main(port: str, pages: str, latency: str, log_path: str, *addresses: str) -> None:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with Path(log_path).open("a") as log:  # noqa: ASYNC230
        server = Server(int(pages), float(latency), log, [f"http://{a}:{port}" for a in addresses])
        for address in reversed(addresses):  # the first one listening means that all are
            server.listen(address, int(port))
        for _ in range(_LIFETIME * 10):
            await asyncio.sleep(0.1)
            log.flush()


if __name__ == "__main__":
    uvloop.run(main(*sys.argv[1:]))

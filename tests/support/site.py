"""A scriptable HTTP/1.1 site on loopback that logs every request it gets.

A route is one of:

- a string, sent as an HTML page;
- a `Reply`;
- bytes, put on the wire as they are, after which the connection closes;
- a callable that takes the `Hit` and returns one of these. It may block.
"""

import contextlib
import html
import http.client
import itertools
import re
import socket
import threading
import time
from dataclasses import dataclass, field

from support.waiting import PATIENCE, wait_until

ROBOTS = "/robots.txt"


@dataclass(frozen=True)
class Reply:
    """A well-formed response, sent after `delay` seconds. It is HTML unless `headers` differ."""

    status: int = 200
    headers: dict = field(default_factory=dict)
    body: str | bytes = ""
    delay: float = 0.0

    def encode(self, *, with_body=True):
        body = self.body.encode() if isinstance(self.body, str) else self.body
        headers = {"Content-Type": "text/html; charset=utf-8", "Content-Length": len(body)}
        lines = [f"HTTP/1.1 {self.status} {http.client.responses.get(self.status, 'Unknown')}"]
        for name, value in (headers | self.headers).items():
            # A list repeats the header and None leaves it out.
            values = value if isinstance(value, list) else [value]
            lines += [f"{name}: {each}" for each in values if each is not None]
        return "\r\n".join([*lines, "", ""]).encode() + (body if with_body else b"")


@dataclass
class Hit:
    """One request as the server saw it. Times are from `time.monotonic()`."""

    method: str
    path: str
    headers: http.client.HTTPMessage
    body: bytes
    client_port: int
    start: float
    end: float | None = None
    status: int | None = None
    abandoned: bool = False  # The client hung up before the whole reply was written.

    @property
    def is_probe(self):
        return self.headers["Cache-Control"] == "no-cache"


def page(*links, title="A page", text=""):
    """An HTML page that links to each of `links`."""
    anchors = "\n".join(f'<a href="{html.escape(link)}">link</a>' for link in links)
    return (
        f'<!doctype html><html lang="en"><head><title>{title}</title></head>'
        f"<body><p>{text}</p>\n{anchors}</body></html>"
    )


def redirect(location, status=302):
    return Reply(status, {"Location": location})


def plain(text):
    return Reply(headers={"Content-Type": "text/plain"}, body=text)


def hub(count, *, delay=0.0, text=""):
    """Routes for `count` pages in all: `/`, which links to `/1`, `/2` and so on."""
    leaves = [f"/{number}" for number in range(1, count)]
    leaf = Reply(body=page(text=text), delay=delay)
    return {"/": page(*leaves)} | dict.fromkeys(leaves, leaf)


def tree(count, *, fanout=5, delay=0.0, text=""):
    """Routes for `count` pages, each linked from one parent only, so a lost page loses more."""
    paths = ["/", *(f"/{number}" for number in range(1, count))]
    return {
        path: Reply(body=page(*paths[n * fanout + 1 :][:fanout], text=text), delay=delay)
        for n, path in enumerate(paths)
    }


def endless(hit):
    """A fallback under which every page links to two new ones."""
    if hit.path == ROBOTS:
        return Reply(404)
    number = int(hit.path[1:] or 1)
    return page(f"/{2 * number}", f"/{2 * number + 1}")


def in_turn(*routes):
    """A route that gives each answer once, and the last one from then on."""
    turns = itertools.count()
    return lambda hit: routes[min(next(turns), len(routes) - 1)]


class Gate:
    """A route that holds its answer back until `open()` is called."""

    def __init__(self, route):
        self._route = route
        self._opened = threading.Event()

    def __call__(self, hit):
        self._opened.wait(PATIENCE)
        return self._route

    def open(self):
        self._opened.set()


def reserve_port(address):
    """A socket that keeps a free port from other tests, yet lets a server listen on it."""
    reservation = socket.socket()
    reservation.bind((address, 0))
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    return reservation


class Site:
    """A running server. `routes` and `fallback` may be changed at any time."""

    def __init__(self, routes=None, *, fallback=None, address="127.0.0.1"):
        self.routes = dict(routes or {})
        self.fallback = Reply(404) if fallback is None else fallback
        self.address = address
        self._reservation = reserve_port(address)
        self.port = self._reservation.getsockname()[1]
        self._hits = []
        self._connections = set()
        self._listener = None
        self.up()

    def url(self, path="/", *, host=None):
        """The URL of `path`; `host` is another name for this address, such as `a.localhost`."""
        return f"http://{host or self.address}:{self.port}{path}"

    def hits(self, path=None):
        """The requests so far, for one path or for all, in order of arrival."""
        return sorted(
            (hit for hit in list(self._hits) if path in (None, hit.path)),
            key=lambda hit: hit.start,
        )

    def count(self, path=None):
        """How many requests there have been: in all, or for one path but for `probes()`."""
        return sum(not hit.is_probe for hit in self.hits(path)) if path else len(self._hits)

    def paths(self):
        """Every path asked for, sorted, with its repeats, but for robots.txt and `probes()`."""
        return sorted(hit.path for hit in self.hits() if hit.path != ROBOTS and not hit.is_probe)

    def probes(self):
        """The paths that were asked for only to see whether there is a wall, in order."""
        return [hit.path for hit in self.hits() if hit.is_probe]

    def peak_concurrency(self):
        return peak_concurrency(self.hits())

    def busiest_second(self, *, jitter=0.0):
        """The most requests begun in any second, if each may be logged `jitter` seconds late."""
        starts = [hit.start for hit in self.hits()]
        windows = (sum(0 <= other - start < 1 - jitter for other in starts) for start in starts)
        return max(windows, default=0)

    def wait_for(self, count=1, path=None):
        """Block until `count` requests have arrived, for one path or for all."""
        wait_until(lambda: self.count(path) >= count, f"{count} requests to {path or 'the site'}")

    def forget(self):
        """Empty the log."""
        self._hits = []

    def up(self):
        """Listen, on the same port every time."""
        self._listener = socket.create_server((self.address, self.port), backlog=256)
        self._acceptor = threading.Thread(target=self._accept, args=[self._listener], daemon=True)
        self._acceptor.start()

    def down(self):
        """Refuse new connections and cut the open ones."""
        if self._listener is None:
            return
        self._listener.shutdown(socket.SHUT_RDWR)
        self._acceptor.join()
        self._listener.close()
        self._listener = None
        for connection in list(self._connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.down()
        self._reservation.close()

    def _accept(self, listener):
        with contextlib.suppress(OSError):
            while True:
                connection, (_, port) = listener.accept()
                self._connections.add(connection)
                threading.Thread(target=self._serve, args=[connection, port], daemon=True).start()

    def _serve(self, connection, client_port):
        with contextlib.suppress(OSError), connection, connection.makefile("rb") as stream:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while hit := _read_request(stream, client_port):
                self._hits.append(hit)
                if not self._answer(hit, connection):
                    break
        self._connections.discard(connection)

    def _answer(self, hit, connection):
        """Send the reply to `hit`, and say whether the connection stays open."""
        route = self.routes.get(hit.path, self.fallback)
        while callable(route):
            route = route(hit)
        if isinstance(route, str):
            route = Reply(body=route)
        if isinstance(route, Reply):
            time.sleep(route.delay)
            data = route.encode(with_body=hit.method != "HEAD")
            keep_alive = "close" not in (hit.headers["Connection"], route.headers.get("Connection"))
        else:
            data, keep_alive = route, False
        if status := re.match(rb"HTTP/\S+ (\d{3})", data):
            hit.status = int(status[1])
        # Ended before the write, so a request sent in answer to it never seems to overlap it.
        hit.end = time.monotonic()
        try:
            connection.sendall(data)
        except OSError:
            hit.abandoned = True
            return False
        return keep_alive


def peak_concurrency(hits):
    """The most of `hits` that were open at one moment. They may come from several sites."""
    changes = [(hit.start, 1) for hit in hits] + [(hit.end, -1) for hit in hits if hit.end]
    return max(itertools.accumulate(change for _, change in sorted(changes)), default=0)


def _read_request(stream, client_port):
    """The next request, or None if the client has left or does not speak plain HTTP."""
    if not stream.peek(1)[:1].isalpha():
        return None
    start = time.monotonic()
    words = stream.readline().decode("latin-1").split()
    if len(words) != 3:
        return None
    headers = http.client.parse_headers(stream)
    body = stream.read(int(headers.get("Content-Length", 0)))
    return Hit(words[0], words[1], headers, body, client_port, start)

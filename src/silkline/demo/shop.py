"""Serve the practice shop on loopback, from a background thread."""

import re
import threading
import zlib
from contextlib import suppress
from functools import partial
from http.server import BaseHTTPRequestHandler
from socket import socket
from socketserver import BaseServer, ThreadingTCPServer
from typing import Self
from urllib.parse import parse_qsl

from silkline.demo.routes import Reply, Routes

_MAX_FORM_BYTES = 65536


class Shop:
    """A small shop with flaky pages, served for the length of a `with` block.

        with Shop() as shop:
            print(shop.url)

    Port 0 takes any free port. Entering raises `OSError` if the port cannot be had.
    """

    def __init__(self, port: int = 0) -> None:
        self._port = port

    @property
    def url(self) -> str:
        """The home page, with its closing slash. Read it inside the `with` block."""
        return f"http://127.0.0.1:{self._server.server_address[1]}/"

    def __enter__(self) -> Self:
        self._server = _Server(("127.0.0.1", self._port), partial(_Handler, Routes()))
        serve = partial(self._server.serve_forever, poll_interval=0.05)
        threading.Thread(target=serve, name="practice-shop", daemon=True).start()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._server.shutdown()
        self._server.server_close()


# Not HTTPServer, whose reverse DNS look-up can stall start-up for seconds.
class _Server(ThreadingTCPServer):
    """A thread for each connection."""

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    """Passes each request to the routes."""

    protocol_version = "HTTP/1.1"
    # Head and body are two writes, and Nagle's algorithm would hold the second for 40 ms.
    disable_nagle_algorithm = True

    def __init__(
        self, routes: Routes, connection: socket, address: tuple[str, int], server: BaseServer
    ) -> None:
        self._routes = routes
        super().__init__(connection, address, server)

    def handle(self) -> None:
        # Crawlers hang up on downloads, and get killed: neither deserves a traceback.
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        """Stay silent: standard error belongs to the crawl's progress display."""

    def do_GET(self) -> None:
        self._send(self._routes.get(self.path, self._session()))

    def do_HEAD(self) -> None:
        self.do_GET()

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or int(length) > _MAX_FORM_BYTES:
            self.send_error(400, "Bad Content-Length")
            return
        form = dict(parse_qsl(self.rfile.read(int(length)).decode(errors="replace")))
        self._send(self._routes.post(self.path, self._session(), form))

    def _session(self) -> str:
        found = re.search(r"(?:^|;)\s*session=(\w+)", self.headers.get("Cookie", ""))
        return found[1] if found else ""

    def _send(self, reply: Reply) -> None:
        body = reply.body.encode()
        tag = f'"{zlib.crc32(body):08x}"' if reply.status == 200 and not reply.headers else None
        is_unchanged = tag is not None and tag == self.headers.get("If-None-Match")
        self.send_response(304 if is_unchanged else reply.status)
        if tag:
            self.send_header("ETag", tag)
        self.send_header("Content-Type", f"{reply.content_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        for name, value in reply.headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD" and not is_unchanged:
            self.wfile.write(body)

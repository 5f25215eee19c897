"""Starting servers of our own on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from benchmarks.errors import BenchmarkError

# One process: it keeps the user who started it, and so can read a private folder.
_NGINX_CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
events {{ worker_connections 1024; }}
http {{
    types {{
        text/html html; text/plain txt py; text/markdown md; text/css css; text/javascript js;
        application/json json; image/svg+xml svg; image/png png; font/woff2 woff2;
    }}
    default_type application/octet-stream;
    sendfile on;
    keepalive_requests 1000000;
    log_not_found off;
    log_format hits '$status\\t$sent_http_content_type\\t$request_uri\\t$http_cache_control'
        '\\t$bytes_sent';
    access_log access.log hits;
    # The built-in places for these are writable by root alone.
    client_body_temp_path temp;
    proxy_temp_path temp;
    fastcgi_temp_path temp;
    uwsgi_temp_path temp;
    scgi_temp_path temp;
    server {{
        listen 127.0.0.1:{port};
        {locations}
    }}
}}
"""


class Hit(NamedTuple):
    """One line of the access log."""

    status: str
    content_type: str
    target: str
    cache_control: str
    size: str  # bytes sent, with the head


@dataclass(frozen=True)
class Site:
    url: str
    access_log: Path

    def take_hits(self) -> list[Hit]:
        """The requests since the last call."""
        # nginx logs a request after it has answered, so a client can be gone first.
        time.sleep(0.1)
        lines = self.access_log.read_text().splitlines()
        os.truncate(self.access_log, 0)
        return [Hit(*line.split("\t")) for line in lines]


@contextmanager
def nginx(locations: str) -> Iterator[Site]:
    """An nginx with `locations` in its one server, for the length of the block."""
    if not (program := shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")):
        raise BenchmarkError("nginx is missing; run scripts/install-servers")
    with tempfile.TemporaryDirectory(prefix="silkline-nginx-") as name:
        folder, port = Path(name), free_port()
        (folder / "nginx.conf").write_text(_NGINX_CONFIG.format(port=port, locations=locations))
        with subprocess.Popen([program, "-p", name, "-c", "nginx.conf", "-e", "stderr"]) as server:
            try:
                wait_until_listening("nginx", server, port)
                yield Site(f"http://127.0.0.1:{port}/", folder / "access.log")
            finally:
                server.terminate()


@contextmanager
def fresh_redis() -> Iterator[str]:
    """The URL of an empty Redis with the append-only file on, for the length of the block."""
    if not (program := shutil.which("redis-server")):
        raise BenchmarkError("redis-server is missing; run scripts/install-servers")
    with tempfile.TemporaryDirectory(prefix="silkline-redis-") as folder:
        port = free_port()
        command = [program, "--bind", "127.0.0.1", "--port", str(port), "--dir", folder]
        command += ["--save", "", "--appendonly", "yes"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
            try:
                wait_until_listening("redis-server", server, port)
                yield f"redis://127.0.0.1:{port}/0"
            finally:
                server.terminate()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until_listening(name: str, server: subprocess.Popen[bytes], port: int) -> None:
    deadline = time.monotonic() + 10
    while server.poll() is None and time.monotonic() < deadline:
        try:
            socket.create_connection(("127.0.0.1", port), timeout=1).close()
        except OSError:
            time.sleep(0.02)
        else:
            return
    raise BenchmarkError(f"{name} did not start")

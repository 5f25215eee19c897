"""The site under test: Debian's PostgreSQL and Python manuals behind our own nginx."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from benchmarks.errors import BenchmarkError
from benchmarks.servers import free_port, wait_until_listening

POSTGRESQL = Path("/usr/share/doc/postgresql-doc-15/html")
PYTHON = Path("/usr/share/doc/python3.11/html")
MOUNTS = {f"postgresql-{copy}": POSTGRESQL for copy in range(1, 5)} | {"python": PYTHON}

_CONFIG = """
daemon off;
worker_processes 1;
pid nginx.pid;
events {{ worker_connections 1024; }}
http {{
    types {{ text/html html; text/plain txt py; image/svg+xml svg; }}
    default_type application/octet-stream;
    sendfile on;
    keepalive_requests 1000000;
    log_not_found off;
    log_format hits '$status\\t$sent_http_content_type\\t$request_uri\\t$http_cache_control';
    access_log access.log hits;
    # The built-in places for these are writable by root alone.
    client_body_temp_path temp;
    proxy_temp_path temp;
    fastcgi_temp_path temp;
    uwsgi_temp_path temp;
    scgi_temp_path temp;
    server {{
        listen 127.0.0.1:{port};
        location = / {{ default_type text/html; return 200 '{root_page}'; }}
        location / {{ return 404; }}
        {mounts}
    }}
}}
"""


class Hit(NamedTuple):
    """One line of the access log."""

    status: str
    content_type: str
    target: str
    cache_control: str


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
def serve() -> Iterator[Site]:
    """Serve the manuals on a free loopback port for the length of the block."""
    nginx = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if not nginx or not all(manual.is_dir() for manual in MOUNTS.values()):
        raise BenchmarkError("nginx or a manual is missing; run scripts/install-servers")
    with tempfile.TemporaryDirectory(prefix="silkline-nginx-") as name:
        folder, port = Path(name), free_port()
        (folder / "nginx.conf").write_text(_config(port))
        with subprocess.Popen([nginx, "-p", name, "-c", "nginx.conf", "-e", "stderr"]) as server:
            try:
                wait_until_listening("nginx", server, port)
                yield Site(f"http://127.0.0.1:{port}/", folder / "access.log")
            finally:
                server.terminate()


def _config(port: int) -> str:
    links = "".join(f'<li><a href="/{name}/index.html">{name}</a>' for name in MOUNTS)
    return _CONFIG.format(
        port=port,
        root_page=f"<!doctype html><title>Manuals</title><ul>{links}</ul>",
        mounts="\n".join(
            f"location /{name}/ {{ alias {path}/; }}" for name, path in MOUNTS.items()
        ),
    )

"""The site under test: Debian's PostgreSQL and Python manuals behind our own nginx."""

from contextlib import AbstractContextManager
from pathlib import Path

from benchmarks.errors import BenchmarkError
from benchmarks.servers import Site, nginx

POSTGRESQL = Path("/usr/share/doc/postgresql-doc-15/html")
PYTHON = Path("/usr/share/doc/python3.11/html")
MOUNTS = {f"postgresql-{copy}": POSTGRESQL for copy in range(1, 5)} | {"python": PYTHON}


def serve() -> AbstractContextManager[Site]:
    """Serve the manuals on a free loopback port for the length of the block."""
    if not all(manual.is_dir() for manual in MOUNTS.values()):
        raise BenchmarkError("a manual is missing; run scripts/install-servers")
    links = "".join(f'<li><a href="/{name}/index.html">{name}</a>' for name in MOUNTS)
    root_page = f"<!doctype html><title>Manuals</title><ul>{links}</ul>"
    locations = [
        f"location = / {{ default_type text/html; return 200 '{root_page}'; }}",
        "location / { return 404; }",
        *(f"location /{name}/ {{ alias {path}/; }}" for name, path in MOUNTS.items()),
    ]
    return nginx("\n".join(locations))

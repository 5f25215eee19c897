"""Memory while `crawl --files` keeps one very large file."""

import json
import threading
from collections.abc import Iterator
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks.errors import BenchmarkError
from benchmarks.scale.command import crawl
from benchmarks.scale.figures import Figure


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


def measure(folder: Path, quick: bool) -> Iterator[Figure]:
    size = 1 << (26 if quick else 30)
    (folder / "index.html").write_text('<a href="large.iso">A large file</a>')
    with (folder / "large.iso").open("wb") as file:
        file.truncate(size)
    handler = partial(_Quiet, directory=str(folder))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        limits = "--max-size", "2GB", "--timeout", "200"
        try:
            run = crawl(
                folder, f"http://127.0.0.1:{server.server_port}/", "--files", "kept", *limits
            )
        finally:
            server.shutdown()
    item = json.loads((folder / "pages.jsonl").read_text().splitlines()[-1])
    if "path" not in item or (folder / "kept" / item["path"]).stat().st_size != size:
        raise BenchmarkError("the file was not kept whole")
    row = f"A file of {size >> 20:,} MB: peak memory"
    yield Figure(row, "under 150 MB", f"{run.peak_mb:.0f} MB", run.peak_mb < 150)

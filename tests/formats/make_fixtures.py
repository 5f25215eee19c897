"""Writes the fixtures of the present formats into a new folder: make_fixtures.py FOLDER

Run it only when a format version is added. The folders of released formats never change.
"""

import gzip
import os
import shutil
import socket
import sys
import tempfile
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from silkline import Site as SiteCrawl
from silkline import crawl
from support.redis_server import RedisServer
from support.site import Site
from support.stored_crawl import FIRST_PAGES, SEED, Shop, routes


def main(folder):
    folder = Path(folder).absolute()
    folder.mkdir()
    # A state remembers where its output is. These keep this machine's names out of it.
    socket.gethostname = lambda: "fixture"
    Path.resolve = lambda path, strict=False: Path("/fixture", path.name)
    with tempfile.TemporaryDirectory() as scratch, closing(Site(routes(mended=False))) as site:
        os.chdir(scratch)
        options = {"proxy": site.url(""), "delay": 0, "per_host": 1, "retries": 0}
        begun = {**options, "name": "shop", "max_pages": FIRST_PAGES}
        crawl(Shop, output="sqlite.jsonl", state="state.db", **begun)
        with closing(RedisServer(scratch)) as server:
            crawl(Shop, output="redis.jsonl", state=server.url, shards=3, **begun)
            server.client.save()
        site.routes = routes(mended=True)
        crawl(SiteCrawl(SEED), output="pages.sqlite", **options)
        for name in ("sqlite.jsonl", "redis.jsonl"):
            shutil.copy(name, folder)
        for name in ("state.db", "dump.rdb", "pages.sqlite"):
            (folder / f"{name}.gz").write_bytes(gzip.compress(Path(name).read_bytes(), mtime=0))


if __name__ == "__main__":
    main(sys.argv[1])

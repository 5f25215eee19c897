"""Its file and its line for cron, with two kills of the command and one of each server."""

import io
import re
import shlex
import sys
from contextlib import closing
from pathlib import Path

import pyarrow.parquet as pq

from silkline.demo import Shop
from support.command import Running
from support.postgres_server import PASSWORD
from support.waiting import wait_until

GUIDE = (Path(__file__).parents[2] / "docs/guides/run-in-production.md").read_text()


def block(language):
    return re.search(rf"(?ms)^```{language}\n(.*?)^```", GUIDE)[1]


def test_a_night_of_kills_and_restarts_gives_each_page_once(database, bucket, tmp_path):
    postgres, s3 = database.server, bucket.server
    secrets = {"DB_PASSWORD": shlex.quote(PASSWORD), **s3.environment}
    lines = (line.partition("=") for line in block("ini").splitlines())
    Path("nightly.env").write_text("".join(f"{k}={secrets.get(k, v)}\n" for k, _, v in lines))
    Path(".venv").symlink_to(Path(sys.executable).parents[1])
    job = block("crontab").split(maxsplit=5)[5].replace("/srv/shop", str(tmp_path))

    def start():
        """`exec`, so that a kill is of the crawl itself."""
        return Running(
            ["sh", "-c", job.replace(".venv/", "exec .venv/")], env={"PATH": "/usr/bin:/bin"}
        )

    def rows():
        return "url" in database.types() and database.sql("SELECT count(*) FROM {s}.pages")[0][0]

    with Shop() as shop:
        text = block("toml").replace("http://127.0.0.1:8000", shop.url.rstrip("/"))
        text = text.replace("localhost:5432/shop?table=pages", database.url.rpartition("@")[2])
        Path("nightly.toml").write_text(text.replace("s3://crawls/shop/", bucket.url("")))
        for least in 3, 10:
            with closing(start()) as running:
                wait_until(lambda least=least: rows() >= least, f"{least} rows")
                running.kill()
        with closing(start()) as running:
            before = rows()
            wait_until(lambda: rows() > before, "the crawl to go on")
            for server in postgres, s3:
                server.kill()
            wait_until(lambda: "out of reach" in Path("nightly.log").read_text(), "it to notice")
            for server in postgres, s3:
                server.start()
            assert running.wait().stderr == ""
    in_table = sorted(url for (url,) in database.sql("SELECT url FROM {s}.pages_latest"))
    in_object = pq.read_table(io.BytesIO(bucket.read("pages.parquet")))["url"].to_pylist()
    assert in_table == sorted(in_object) == sorted(set(in_table))
    assert len(in_table) == rows() == 55
    kept = b"".join(path.read_bytes() for path in Path().glob("nightly.[dl]*"))
    assert b"s3cr" not in kept

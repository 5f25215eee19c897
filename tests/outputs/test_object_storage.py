"""An object appears whole, and replaces the last only after a healthy run."""

import gzip
import json
from pathlib import Path

from support.command import QUICK, json_lines, paths_of
from support.readers import FILES, read
from support.s3_server import KEY, SECRET
from support.site import Gate, Reply, page, tree
from support.waiting import wait_until


def items_in(bucket, name):
    (copy := Path(name.removesuffix(".partial"))).write_bytes(bucket.read(name))
    return read(copy.absolute())


def test_every_format_is_published_only_when_healthy(bucket, site, cli):
    site.routes = tree(12)
    command = "crawl", site.url(), *QUICK, *(f"-o{bucket.url(name)}" for name in FILES)
    cli.run(*command, "--max-pages", 3)
    assert not set(FILES) & set(bucket.names())
    cli.run(*command)
    assert bucket.names() == sorted(FILES)
    site.routes = {"/": page()}
    assert "--overwrite" in cli.refusal(*command, "--state", "new.db")
    assert "down from 12" in cli.run(*command, "--state", "new.db", "--overwrite", exits=1).stderr
    for name in FILES:
        assert paths_of(items_in(bucket, name)) == sorted(tree(12))
        assert len(items_in(bucket, f"{name}.partial")) == 1


def test_another_machine_completes_what_a_fleet_began(
    bucket, site, silkline, cli, elsewhere, server
):
    picture = Reply(headers={"Content-Type": "image/png"}, body=b"\x89PNG" * 400_000)
    site.routes = tree(20) | {"/19": page("/a.png"), "/a.png": picture}
    site.routes["/18"] = gate = Gate(site.routes["/18"])
    command = "crawl", site.url(), "-o", bucket.url("pages.jsonl"), "--state", server.url, *QUICK
    command += "--files", bucket.url("files"), "--warc", bucket.url("warc/"), "--warc-size", "1"
    running = silkline.start(*command)
    wait_until(lambda: any(".spool/" in key and "-0" in key for key in bucket.names()), "a part")
    running.kill()
    gate.open()
    elsewhere.run(*command, "--workers", 2)
    items = json_lines(bucket.read("pages.jsonl").decode())
    assert paths_of(items) == sorted(site.routes)
    (file,) = (item["path"] for item in items if "path" in item)
    assert bucket.read(f"files/{file}") == picture.body
    cli.run(*command)
    archive = b"".join(
        gzip.decompress(bucket.read(k)) for k in bucket.names() if k.startswith("warc/")
    )
    assert all(f"URI: {site.url(path)}\r".encode() in archive for path in site.routes)
    assert not list(Path().glob(".silkline/warc-*/*.gz*"))


def test_a_later_run_knows_its_files_and_feeds_its_changes(bucket, site, cli):
    def picture(hit):
        status = 304 if hit.headers["If-None-Match"] else 200
        return Reply(status, {"Content-Type": "image/png", "ETag": '"1"'}, b"PNG" * (status == 200))

    site.routes = {"/": page("/a.png"), "/a.png": picture}
    for _ in range(2):
        cli.crawl(
            site.url(),
            "--files",
            bucket.url(""),
            "--incremental",
            "--changes",
            bucket.url("feed.json"),
        )
    assert [hit.status for hit in site.hits("/a.png")] == [200, 304]
    assert (len(cli.items()), json.loads(bucket.read("feed.json"))) == (2, [])


def test_credentials_may_be_a_profiles_and_wrong_ones_are_named(bucket, site, cli, monkeypatch):
    site.routes = {"/": page()}
    command = "crawl", site.url(), "-o", bucket.url("pages.csv")
    assert "http://" in cli.refusal("crawl", site.url(), "-o", bucket.url("a.csv?endpoint=nowhere"))
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong\r")
    assert "SignatureDoesNotMatch" in cli.refusal(*command)
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    monkeypatch.setenv("HOME", str(Path.cwd()))
    assert "there are no credentials" in cli.refusal(*command)
    assert "whose ending is one of" in cli.refusal("crawl", site.url(), "-o", bucket.url("pages/"))
    assert not site.count()
    Path(".aws").mkdir()
    profile = f"[default]\naws_access_key_id = {KEY}\naws_secret_access_key = {SECRET}\n"
    Path(".aws/credentials").write_text(profile)
    bucket.write("pages.csv", b"url\n" + b"another tool's\n" * 9)
    assert "down from 9" in cli.run(*command, "--overwrite", exits=1).stderr

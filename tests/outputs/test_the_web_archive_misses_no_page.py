"""--warc, read back with warcio."""

import gzip
import io
import random
import resource
from contextlib import redirect_stdout
from dataclasses import dataclass
from urllib.parse import urlsplit

import pytest
from warcio.archiveiterator import ArchiveIterator
from warcio.cli import main as warcio

from support.fleets import wait_for_workers
from support.proxies import HttpProxy
from support.site import ROBOTS, Gate, Reply, hub, page, plain, redirect, tree

WARC = "--warc", "warc"
HTML = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"


@dataclass
class Record:
    warc: object
    http: object
    body: bytes

    @property
    def path(self):
        return urlsplit(self.warc["WARC-Target-URI"]).path


class Archive:
    """A folder whose files have passed `warcio check`."""

    def __init__(self, folder):
        self.files = sorted(folder.iterdir())
        assert all(file.name.endswith(".warc.gz") for file in self.files), self.files
        with redirect_stdout(io.StringIO()) as said, pytest.raises(SystemExit) as finishing:
            warcio(["check", "-v", *map(str, self.files)])
        assert finishing.value.code == 0, said.getvalue()
        assert "no digest" not in said.getvalue()
        self.text = b"".join(gzip.decompress(file.read_bytes()) for file in self.files)
        self.records = []
        for file in self.files:
            with file.open("rb") as stream:
                records = [
                    Record(each.rec_headers, each.http_headers, each.content_stream().read())
                    for each in ArchiveIterator(stream, check_digests="raise")
                ]
            assert records[0].warc["WARC-Filename"] == file.name
            self.records += records[1:]
        self.requests, self.responses = self._by_path("request"), self._by_path("response")

    def _by_path(self, kind):
        return {each.path: each for each in self.records if each.warc["WARC-Type"] == kind}


@pytest.fixture
def archive(tmp_path):
    return lambda: Archive(tmp_path / "warc")


def test_every_exchange_is_there_with_headers_that_fit_its_body(cli, site, archive):
    text = page(text="Some words. " * 50).encode()
    picture = random.Random(0).randbytes(400_000)
    chunks = b"%x\r\n%s\r\n0\r\nLate: trailer\r\n\r\n" % (len(text), text)
    same_text = {
        "/gzip": Reply(headers={"Content-Encoding": "gzip"}, body=gzip.compress(text)),
        "/not-gzip": Reply(headers={"Content-Encoding": "gzip"}, body=text),
        "/chunked": HTML + b"Connection: close\r\nTransfer-Encoding: chunked\r\n\r\n" + chunks,
        "/hinted": b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + HTML + b"\r\n" + text,
        "/bare": b"HTTP/1.0 200 OK\nContent-Type: text/html\n\n" + text,
    }
    site.routes = same_text | {
        "/": page(*same_text, "/moved", "/missing", "/picture"),
        ROBOTS: plain("User-agent: *\nAllow: /\n"),
        "/moved": redirect("/target", 301),
        "/target": page(),
        "/missing": Reply(404, body="gone"),
        "/picture": Reply(headers={"Content-Type": "image/png"}, body=picture),
    }
    cli.crawl(site.url(), *WARC)
    found = archive()
    responses = found.responses
    assert responses.keys() == found.requests.keys() == site.routes.keys()
    for path, response in responses.items():
        assert response.warc.protocol == "WARC/1.1"
        assert response.warc["WARC-IP-Address"] == site.address
        assert response.http["Content-Length"] == str(len(response.body))
        assert not response.http["Content-Encoding"]
        assert not response.http["Transfer-Encoding"]
        assert not response.warc["WARC-Truncated"]
        request = found.requests[path]
        assert request.warc["WARC-Concurrent-To"] == response.warc["WARC-Record-ID"]
        assert request.http.headers == site.hits(path)[-1].headers.items()
    assert {responses[path].body for path in same_text} == {text}
    assert responses["/gzip"].http["X-Archive-Orig-Content-Encoding"] == "gzip"
    assert responses["/hinted"].http.get_statuscode() == "200"
    assert responses["/moved"].http["Location"] == "/target"
    assert (responses["/missing"].body, responses["/picture"].body) == (b"gone", picture)
    assert responses[ROBOTS].body.startswith(b"User-agent")
    assert cli.paths() == sorted([*same_text, "/", "/target"])


def test_http_2_is_worded_as_readers_expect(silkline, make_nginx, archive):
    nginx = make_nginx({"/": page("/a.html"), "/a.html": page()}, tls=True, http2=True, gzip=True)
    silkline.environment["SSL_CERT_FILE"] = str(nginx.ca_file)
    silkline.crawl(nginx.url(), *WARC)
    nginx.close()
    assert {hit["protocol"] for hit in nginx.hits()} == {"HTTP/2.0"}
    found = archive()
    response = found.responses["/a.html"]
    assert (response.http.protocol, response.http.get_statuscode()) == ("HTTP/1.1", "200")
    assert response.body.decode() == page()
    assert b"GET /a.html HTTP/1.1\r\n" in found.text


def test_an_unwanted_body_past_max_size_is_cut_and_fails_nothing(cli, site, archive):
    film = Reply(headers={"Content-Type": "video/mp4"}, body=bytes(500_000))
    site.routes = {"/": page("/film"), "/film": film}
    cli.crawl(site.url(), *WARC, "--max-size", 100_000)
    response = archive().responses["/film"]
    assert (response.warc["WARC-Truncated"], response.body) == ("length", bytes(100_000))
    assert response.http["X-Archive-Orig-Content-Length"] == "500000"
    assert not cli.failures()


SHOP = """
import silkline

class Shop(silkline.Spider):
    def login(self):
        yield silkline.Request(self.site + "login", self.inside, form={"password": "hush-form"})

    def inside(self, response):
        pass

    def start(self):
        yield silkline.Request(self.site + "search", json={"q": "tea"})
        yield silkline.Request(self.site + "head", method="HEAD")

    def parse(self, response):
        yield {"url": response.url}
"""


def test_a_post_is_archived_but_a_login_and_its_cookie_are_not(cli, site, archive, tmp_path):
    welcome = Reply(headers={"Set-Cookie": "id=hush-cookie"}, body="hello")
    site.routes = dict.fromkeys(["/login", "/search", "/head"], welcome)
    (tmp_path / "shop.py").write_text(SHOP)
    cli.run("run", "shop.py", "-a", f"site={site.url()}", "--delay", 0, *WARC)
    found = archive()
    assert site.hits("/search")[0].headers["Cookie"] == "id=hush-cookie"
    assert found.responses.keys() == {ROBOTS, "/search", "/head"}
    assert found.requests["/search"].body == site.hits("/search")[0].body
    assert found.responses["/head"].http["Content-Length"] == "5"
    assert b"hush" not in found.text


def test_no_credential_of_the_command_is_archived(cli, site, archive):
    site.routes = hub(1)
    seed = site.url().replace("//", "//me:hush@")
    with HttpProxy("you:hush") as proxy:
        headers = "-H", "X-Api-Key: hush", "-H", "X-Auth-Token: hush", "-H", "X-Author: me"
        cli.crawl(seed, *WARC, *headers, "--proxy", proxy.url("you:hush"))
    found = archive()
    request = found.requests["/"]
    assert (request.http["Authorization"], request.http["X-Author"]) == ("(withheld)", "(withheld)")
    assert not request.warc["WARC-IP-Address"], "it would be the proxy's"
    assert b"hush" not in found.text
    assert b"Basic" not in found.text


def test_two_kills_and_rotation_lose_no_page(silkline, cli, site, state, archive, tmp_path):
    site.routes = tree(160, delay=0.005)
    site.routes["/159"] = last = Gate(page())
    command = site.url(), "--state", state, *WARC, "--warc-size", "30kB"
    for moment in (40, 100):
        crawl = silkline.start_crawl(*command)
        site.wait_for(moment)
        crawl.kill()
        for unfinished in tmp_path.glob("warc/*.open"):
            with unfinished.open("ab") as file:
                file.write(gzip.compress(b"WARC/1.1\r\nWARC-Type: resp")[:-9])
    last.open()
    cli.crawl(*command)
    found = archive()
    assert found.responses.keys() == {ROBOTS, *site.routes}
    assert len(found.files) > 4
    assert max(file.stat().st_size for file in found.files) < 35_000


def test_workers_share_a_folder_and_the_survivor_mends_it(silkline, site, server, archive):
    site.routes = tree(200, delay=0.005)
    site.routes["/"] = first = Gate(site.routes["/"])
    site.routes["/199"] = last = Gate(page())
    command = site.url(), "--state", server.url, *WARC
    doomed = silkline.start_crawl(*command)
    site.wait_for(path="/")
    survivor = silkline.start_crawl(*command)
    wait_for_workers(server.url, 2)
    first.open()
    site.wait_for(100)
    doomed.kill()
    last.open()
    survivor.wait()
    found = archive()
    assert found.responses.keys() == {ROBOTS, *site.routes}
    assert len(found.files) == 2


def test_a_page_that_found_no_room_is_fetched_again(silkline, cli, site, server, archive):
    site.routes = hub(40)
    command = "crawl", site.url(), "--delay", 0, "--state", server.url, *WARC, "--fields", "url"

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    assert "cannot write warc/" in silkline.run(*command, exits=3, preexec_fn=little_room).stderr
    cli.run(*command)
    assert archive().responses.keys() == {ROBOTS, *site.routes}


def test_another_crawlers_open_file_is_left_alone(cli, site, tmp_path):
    site.routes = hub(1)
    (tmp_path / "warc").mkdir()
    (other := tmp_path / "warc/other-00000.warc.gz.open").write_bytes(b"being written")
    cli.crawl(site.url(), *WARC)
    assert other.read_bytes() == b"being written"

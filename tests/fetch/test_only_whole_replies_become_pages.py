"""Sloppy headers and bodies are read, and half a page is never a result."""

import gzip
import random
import zlib

import brotli

from support.site import Reply, in_turn, page
from support.streams import HEAD

TEXT = random.Random(1).randbytes(20_000).hex()
BODY = page(text=TEXT).encode()
GZIP = gzip.compress(BODY)
CHUNKED = HEAD + b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%b\r\n" % (len(BODY), BODY)


def coded(coding, body, kind="text/html"):
    return Reply(headers={"Content-Encoding": coding, "Content-Type": kind}, body=body)


HALVES = {
    "/short": HEAD + b"Content-Length: 99999\r\n\r\n" + BODY,
    "/chunks": CHUNKED,
    "/headers": HEAD + b"Server: ngi",
    "/gzip": coded("gzip", GZIP[:9000]),
    "/gzip-xhtml": coded("gzip", GZIP[:9000], "application/xhtml+xml"),
    "/gzip-closed": HEAD + b"Content-Encoding: gzip\r\n\r\n" + GZIP[:9000],
    "/gzip-damaged": coded("gzip", GZIP[:-8] + bytes(8)),
    "/deflate": coded("deflate", zlib.compress(BODY)[:9000]),
    "/br": coded("br", brotli.compress(BODY)[:9000]),
}


def crawl_whole(site, cli, routes, *options):
    site.routes = routes | {"/": page(*routes)}
    cli.crawl(site.url(), *options, exits=None)
    assert cli.paths() == sorted(site.routes), cli.failures()
    assert [item["url"] for item in cli.items()[1:] if item["text"] != TEXT] == []


def test_sloppy_headers_cost_no_page(site, cli):
    lines = [
        b"X Powered By: me",
        "“X-Quoted”: yes".encode(),
        b"Content-Security-Policy: " + b"a" * 35_000,
        b"X-Folded: one\r\n two",
        b"X-Latin: caf\xe9\r\nX-Empty:",
        b"Set-Cookie: caf\xe9=th\xe9\r\nSet-Cookie: bare\r\nSet-Cookie: =",
        b"Content-Length: %d, %d" % (len(BODY), len(BODY)),
    ]
    routes = {f"/{n}": HEAD + line + b"\r\n\r\n" + BODY for n, line in enumerate(lines)}
    routes |= {
        "/bare": b"HTTP/1.0 200\nCONTENT-TYPE:TEXT/HTML\n\n" + BODY,
        "/untyped": b"http/1.1 200 ok\r\n\r\n" + BODY,
        "/hints": b"HTTP/1.1 103 Hints\r\nContent-Type: image/png\r\n\r\n" + HEAD + b"\r\n" + BODY,
        "/trailer": CHUNKED + b"0\r\nContent-Type: image/png\r\n\r\n",
    }
    crawl_whole(site, cli, routes, "--retries", 0)


def test_a_whole_body_is_read_whatever_its_content_encoding_says(site, cli):
    routes = {f"/false-{name}": coded(name, BODY) for name in ("UTF-8", "gzip", "br", "deflate")}
    routes |= {
        "/br": coded("br", brotli.compress(BODY)),
        "/raw-deflate": coded("deflate", zlib.compress(BODY, wbits=-15)),
        "/x-gzip": coded("X-GZIP", GZIP),
        "/twice": coded("gzip, gzip", gzip.compress(GZIP)),
        "/said-twice": coded(["gzip", "gzip"], GZIP),
        "/members": coded("gzip", gzip.compress(BODY[:99]) + gzip.compress(BODY[99:])),
        "/stray-bytes": coded("gzip", GZIP + b"\n<!-- served from the cache -->\n"),
    }
    crawl_whole(site, cli, routes, "--retries", 0)


def test_a_cut_reply_is_asked_for_again(site, cli):
    routes = {path: in_turn(half, Reply(body=BODY)) for path, half in HALVES.items()}
    crawl_whole(site, cli, routes)


def test_a_reply_that_is_always_cut_fails(site, cli):
    site.routes = HALVES | {"/zstd": coded("zstd", b"\x28\xb5\x2f\xfd" + bytes(9))}
    expected = {(site.url(path), "protocol") for path in site.routes}
    site.routes["/"] = page(*site.routes)
    cli.crawl(site.url(), "--retries", 1, exits=1)
    assert cli.paths() == ["/"]
    assert {(failure["url"], failure["kind"]) for failure in cli.failures()} == expected

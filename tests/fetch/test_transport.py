"""HTTPS, HTTP/2, compression and keep-alive."""

import gzip
import zlib

import pytest

from support.site import Reply, hub, in_turn, page

LEAVES = [f"/{number}.html" for number in range(12)]
PAGES = {"/": page(*LEAVES, title="Café")} | dict.fromkeys(LEAVES, page(title="Café"))


def test_a_trusted_site_is_crawled_over_http2_with_gzip_on_few_connections(make_nginx, silkline):
    nginx = make_nginx(PAGES, tls=True, http2=True, gzip=True)
    silkline.environment["SSL_CERT_FILE"] = str(nginx.ca_file)
    silkline.crawl(nginx.url())
    nginx.close()

    assert silkline.paths() == sorted(PAGES)
    assert {item["title"] for item in silkline.items()} == {"Café"}
    hits = [hit for hit in nginx.hits() if hit["path"] in PAGES and hit["cache"] != "no-cache"]
    assert sorted(hit["path"] for hit in hits) == sorted(PAGES)
    assert {(hit["protocol"], hit["encoding"]) for hit in hits} == {("HTTP/2.0", "gzip")}
    assert len({hit["connection"] for hit in hits}) <= 2


@pytest.mark.parametrize("flaw", ["unknown issuer", "wrong name"])
def test_a_bad_certificate_fails_as_tls_and_no_request_is_sent(make_nginx, silkline, flaw):
    if flaw == "wrong name":
        nginx = make_nginx(PAGES, tls=True, certified_name="other.localhost")
        silkline.environment["SSL_CERT_FILE"] = str(nginx.ca_file)
    else:
        nginx = make_nginx(PAGES, tls=True)
    result = silkline.crawl(nginx.url(), "--patience", 3600, exits=1)
    nginx.close()

    assert "certificate" in result.stderr.lower()
    assert [failure["kind"] for failure in silkline.failures()] == ["tls"]
    assert [hit for hit in nginx.hits() if hit["path"]] == []


def test_compressed_pages_are_decoded(site, cli):
    site.routes["/"] = page("/gzip", "/deflate", title="home")
    for name, compress in [("gzip", gzip.compress), ("deflate", zlib.compress)]:
        body = compress(page(title=name).encode())
        site.routes[f"/{name}"] = Reply(headers={"Content-Encoding": name}, body=body)
    cli.crawl(site.url())
    assert sorted(item["title"] for item in cli.items()) == ["deflate", "gzip", "home"]


def test_connections_are_kept_alive(site, cli):
    site.routes = hub(40)
    cli.crawl(site.url())
    assert site.paths() == sorted(site.routes)
    # Two at once, and one more should the 404 for robots.txt be dropped unread.
    assert len({hit.client_port for hit in site.hits()}) <= 3


def test_a_server_that_closes_every_connection_costs_no_attempt(site, cli):
    site.routes = {
        path: Reply(headers={"Connection": "close"}, body=text) for path, text in PAGES.items()
    }
    cli.crawl(site.url(), "--retries", 0)
    assert cli.paths() == site.paths() == sorted(PAGES)


def test_a_request_dropped_on_a_kept_connection_waits_its_turn(silkline, site):
    site.routes = {"/": page("/1"), "/1": in_turn(b"", page())}
    silkline.crawl(site.url(), "--delay", "0.6", "--retries", 0)
    dropped, again = site.hits("/1")
    assert dropped.client_port == site.hits("/")[0].client_port
    assert again.start - dropped.start > 0.3
    assert silkline.paths() == ["/", "/1"]

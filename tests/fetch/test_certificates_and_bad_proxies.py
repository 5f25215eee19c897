"""--ca-file and --insecure, and a proxy that is refused where another is not."""

import ssl
from contextlib import suppress
from pathlib import Path

import pytest
import trustme

from silkline.rules.proxies import FIRST_REST, Proxies
from support.proxies import HttpProxy
from support.site import ROBOTS, Reply, hub, page, plain


def test_an_own_authority_is_trusted_beside_the_usual_and_insecure_is_by_host(
    make_nginx, cli, monkeypatch
):
    own, usual = (make_nginx({"/": page()}, tls=True) for _ in range(2))
    monkeypatch.setenv("SSL_CERT_FILE", str(usual.ca_file))
    Path("own.cer").write_bytes(ssl.PEM_cert_to_DER_cert(own.ca_file.read_text()))
    Path("own.txt").write_text(own.ca_file.read_text(), encoding="utf-16", newline="\r\n")

    def errors(*options):
        cli.run("fetch", own.url(), usual.url(), "-o", "pages.jsonl", "--delay", 0, *options)
        return [item["error"] for item in cli.items() if item["error"]]

    (error,) = errors("--insecure", f"127.0.0.1:{usual.port},other.test")
    assert "--ca-file" in error
    assert "--insecure 127.0.0.1" in error
    for options in ("--insecure", "127.0.0.1"), ("--ca-file", "own.cer"), ("--ca-file", "own.txt"):
        assert errors(*options) == []
    assert "holds no certificate" in cli.refusal("fetch", own.url(), "--ca-file", "pages.jsonl")


class TlsProxy(HttpProxy):
    scheme = "https"

    def __init__(self, authority):
        self._context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("127.0.0.1").configure_cert(self._context)
        super().__init__()

    def finish_request(self, request, client_address):
        with suppress(OSError), self._context.wrap_socket(request, server_side=True) as secured:
            super().finish_request(secured, client_address)


def test_the_same_goes_for_an_https_proxy(site, cli):
    site.routes["/"] = page()
    (authority := trustme.CA()).cert_pem.write_to_path("ca.pem")
    with TlsProxy(authority) as proxy:
        command = site.url(), "--proxy", proxy.url(), "--again", "--patience", 0.1
        assert "--ca-file" in cli.crawl(*command, exits=3).stderr
        cli.crawl(*command, "--ca-file", "ca.pem")
        cli.crawl(*command, "--insecure", "127.0.0.1")


class Refused(HttpProxy):
    """As if the site had banned its address."""

    def __init__(self, answer):
        self._answer = answer
        super().__init__("jo:hunter2")

    def serve(self, client, stream):
        self.asked.append(stream.readline())
        while stream.readline().strip():
            pass
        client.sendall(self._answer)


CLOSE = {"Connection": "close"}


@pytest.mark.parametrize(
    "answer", [*(Reply(n, CLOSE).encode() for n in (403, 429, 502)), b""], ids=len
)
def test_a_proxy_that_is_refused_rests_at_no_cost_to_pages_or_host(site, cli, answer):
    def last(hit):
        """Gives its link once the bad proxies rest, so that neither has the last word on it."""
        site.wait_for(20)
        return page("/private")

    site.routes = hub(20) | {ROBOTS: plain("User-agent: *\nDisallow: /19")}
    site.routes |= {"/18": last, "/private": Reply(403)}
    with Refused(answer) as first, Refused(answer) as second, HttpProxy() as good:
        options = (f"--proxy={each.url()}" for each in (first, second, good))
        result = cli.crawl(site.url(), *options, "--retries", 0, "--max-failed", 10)
    assert len(cli.items()) == 19
    assert not {"retry/count", "host/pauses", "host/slowdowns"} & cli.status()["counters"].keys()
    assert len(first.asked) + len(second.asked) <= 8
    (failure,) = cli.failures()
    assert f"(through the proxy 127.0.0.1:{good.server_address[1]})" in failure["message"]
    assert "hunter2" not in result.stderr


def test_a_proxy_rests_for_one_host_and_longer_each_time():
    proxies, both, now = Proxies(), ["bad", "good"], 1.0
    for number, seconds in enumerate([FIRST_REST, 2 * FIRST_REST]):
        request = bytes([number])
        assert "bad" in proxies.choices(both, "a.test", request, now)
        assert proxies.failed("bad", both, "a.test", request, now)
        assert proxies.choices(both, "a.test", request, now) == ["good"]
        assert proxies.worked("good", "a.test", request, now) == {"bad": seconds}
        assert proxies.working(both, now + seconds - 1, "a.test") == ["good"]
        assert proxies.working(both, now, "b.test") == both
        now += seconds + 1


def test_what_every_proxy_gets_is_the_hosts_answer():
    proxies, both = Proxies(), ["one", "two"]
    assert [proxies.failed(each, both, "a.test", b"", 1.0) for each in both * 2] == [
        True,
        False,
        False,
        False,
    ]
    assert proxies.working(both, 1.0, "a.test") == both

"""A host may offer HTTP/2 and then reset every stream."""

from contextlib import closing

import pytest

from support.resetting import HTTP_1_1_REQUIRED, REFUSED_STREAM, ResettingSite
from support.site import hub

PROTOCOL_ERROR = 0x1


@pytest.mark.parametrize("delay", [0, 0.02])
@pytest.mark.parametrize("spared", [0, 1], ids=["from robots.txt", "from the first page"])
@pytest.mark.parametrize(
    ("code", "goaway", "retries"),
    [
        (HTTP_1_1_REQUIRED, False, 0),
        (REFUSED_STREAM, False, 0),
        (REFUSED_STREAM, True, 0),
        (PROTOCOL_ERROR, False, 1),
    ],
)
def test_the_crawl_goes_on_over_http1(
    cli, monkeypatch, tmp_path, code, goaway, retries, spared, delay
):
    ca_file = str(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", ca_file)
    with closing(ResettingSite(hub(6), code, ca_file, spared=spared, goaway=goaway)) as site:
        cli.crawl(site.url(), "--delay", delay, "--retries", retries)
    assert cli.paths() == site.paths() == sorted(hub(6))
    assert 1 <= site.resets <= 2

"""A fault is `local` if this machine or its proxy is the cause, and only then."""

import json
import socket
import socketserver
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress

import pytest

from silkline.fetch.curl import CurlFetcher
from silkline.fetch.protocol import Call
from support.proxies import HttpProxy, SocksProxy
from support.resetting import REFUSED_STREAM, ResettingSite
from support.site import Reply, reserve_port

SILENCE = None
SOCKS_HELLO = b"\5\0"


async def fetch(url, proxy=None, timeout=20):
    fetcher = CurlFetcher(1)
    try:
        return await fetcher.fetch(Call(url=url, proxy=proxy, timeout=timeout, max_size=1000))
    finally:
        await fetcher.close()


@pytest.fixture
def dead():
    with reserve_port("127.0.0.1") as port:
        yield f"127.0.0.1:{port.getsockname()[1]}"


@pytest.fixture
def scripted():
    """Start a server that gives each of some answers to whatever it is sent, then hangs up."""

    def start(*answers):
        def serve(client, *_):
            with suppress(OSError):
                for answer in answers:
                    client.recv(65536)
                    if answer is SILENCE:
                        client.recv(65536, socket.MSG_WAITALL)
                    client.sendall(answer or b"")

        server = servers.enter_context(socketserver.ThreadingTCPServer(("127.0.0.1", 0), serve))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        servers.callback(server.shutdown)
        return f"127.0.0.1:{server.server_address[1]}"

    with ExitStack() as servers:
        yield start


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize("kind", ["http", "https", "socks5h", "socks4a", "unknown"])
@pytest.mark.parametrize("from_environment", [False, True])
async def test_a_dead_proxy_is_local(site, dead, monkeypatch, scheme, kind, from_environment):
    proxy = f"{kind}://me:hunter2@{dead}"
    if from_environment:
        monkeypatch.setenv("all_proxy", proxy)
    fault = await fetch(site.url().replace("http", scheme), None if from_environment else proxy)
    assert fault.local
    assert f"the proxy {dead}" in fault.message
    assert "hunter2" not in fault.message


async def test_a_proxy_whose_name_does_not_resolve_is_local(site):
    fault = await fetch(site.url(), "http://proxy.onion:1")  # libcurl asks no resolver for these
    assert fault.local


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize("kind", [HttpProxy, SocksProxy])
async def test_refused_credentials_are_local(site, scheme, kind):
    with kind("me:right") as proxy:
        fault = await fetch(site.url().replace("http", scheme), proxy.url("me:hunter2"))
    assert fault.local
    assert "credentials" in fault.message or "rejected" in fault.message
    assert "hunter2" not in fault.message


@pytest.mark.parametrize(
    ("kind", "answers", "local"),
    [
        ("http", [b"SSH-2.0 hello\r\n\r\n"], True),
        ("https", [b"HTTP/1.1 400 Bad\r\n\r\n"], True),
        ("https", [SILENCE], True),
        ("socks5h", [b"HTTP/1.1 400 Bad\r\n\r\n"], True),
        ("socks5h", [b"\5\xff"], True),
        ("socks5h", [b""], True),
        ("socks5h", [SILENCE], True),
        ("http", [b"HTTP/1.1 502 No way there\r\n\r\n"], False),
        ("http", [b"HTTP/1.1 200 OK\r\n\r\n", b"not TLS at all"], False),
        ("http", [SILENCE], False),
        ("socks5h", [SOCKS_HELLO, b"\5\5\0\1" + bytes(6)], False),
        ("socks5h", [SOCKS_HELLO, b""], False),
        ("socks5h", [SOCKS_HELLO, SILENCE], False),
    ],
)
async def test_a_handshake_is_the_proxys_and_the_rest_the_hosts(
    scripted, dead, kind, answers, local
):
    timeout = 1 if SILENCE in answers else 20
    fault = await fetch(f"https://{dead}/", f"{kind}://{scripted(*answers)}", timeout)
    assert fault.local is local, fault


async def test_a_host_that_bypasses_the_proxy_answers_for_itself(site, dead, monkeypatch):
    site.routes["/"] = Reply(407)
    monkeypatch.setenv("http_proxy", f"http://{dead}")
    monkeypatch.setenv("no_proxy", "127.0.0.0/8")
    assert not (await fetch(f"http://{dead}/")).local
    assert (await fetch(site.url())).status == 407
    with SocksProxy() as proxy:
        assert (await fetch(site.url(), proxy.url())).status == 407


STARVED = """
import asyncio, contextlib, json, os, resource, sys
from silkline.fetch.curl import CurlFetcher
from silkline.fetch.protocol import Call

async def fetch(spare):
    fetcher, held = CurlFetcher(1), []
    resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))
    with contextlib.suppress(OSError):
        while True:
            held.append(os.open(os.devnull, os.O_RDONLY))
    for _ in range(spare):
        os.close(held.pop())
    result = await fetcher.fetch(Call(url=sys.argv[1], timeout=20, max_size=1000))
    for each in held:
        os.close(each)
    await fetcher.close()
    return result.status or (result.local and "file descriptors" in result.message) or repr(result)

print(json.dumps([asyncio.run(fetch(spare)) for spare in range(8)]))
"""


@pytest.mark.parametrize("secure", [False, True])
def test_having_no_file_descriptors_is_local(site, tmp_path, monkeypatch, secure):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    tls = ResettingSite({}, REFUSED_STREAM, tmp_path / "ca.pem", spared=99)
    command = [sys.executable, "-c", STARVED, tls.url() if secure else site.url(host="localhost")]
    results = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    tls.close()
    assert set(results) == {True, 404}

import http.client
import re
from contextlib import closing
from dataclasses import dataclass
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

from support.apps import BROWSER
from support.programs import require
from support.redis_server import RedisServer
from support.waiting import PATIENCE, wait_until

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@dataclass(frozen=True)
class Answer:
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def words(self):
        """The text of a page, without its tags."""
        return " ".join(re.sub(r"<[^>]*>", " ", self.text).split())


class Dashboard:
    """`silkline dashboard` on a free port of loopback, and a plain HTTP client for it."""

    def __init__(self, silkline, *arguments):
        self.silkline = silkline
        printed = silkline.directory / "dashboard.out"
        with printed.open("w") as stdout:
            self.running = silkline.start("dashboard", "--port", 0, *arguments, stdout=stdout)
        wait_until(lambda: "\n" in printed.read_text() or self.running.process.poll(), "its link")
        assert self.running.process.poll() is None, self.running.stderr
        self.link = printed.read_text().split()[-1]
        self.port = int(re.search(r":(\d+)/", self.link)[1])
        self.origin = f"http://127.0.0.1:{self.port}"
        self.token = self.link.partition("?token=")[2]

    def ask(self, path="/", method="GET", body=None, **headers):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, PATIENCE)) as connection:
            form = {"Content-Type": "application/x-www-form-urlencoded"} if body else {}
            connection.request(method, path, body, form | headers)
            reply = connection.getresponse()
            return Answer(reply.status, reply.headers, reply.read().decode())

    def steer(self, action, **form):
        return self.ask(f"/{action}", "POST", urlencode(form), Authorization=f"Bearer {self.token}")


@pytest.fixture(scope="session")
def start_dashboard():
    """Takes a `Silkline`, which will end the dashboard, and the command's arguments."""
    return Dashboard


@pytest.fixture
def redis(tmp_path_factory):
    with closing(RedisServer(tmp_path_factory.mktemp("redis"))) as server:
        yield server


@pytest.fixture(params=["sqlite", "redis"])
def state(request, tmp_path):
    """A value for `--state`, on each store."""
    if request.param == "redis":
        return request.getfixturevalue("redis").url
    return tmp_path / "crawl.db"


@pytest.fixture(scope="module")
def browser():
    chromium = require(BROWSER)
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def tab(browser):
    """A tab in which no script may fail and nothing may break the page's security policy."""
    complaints = []
    with browser.new_context(ignore_https_errors=True) as context:
        context.set_default_timeout(PATIENCE * 1000)
        tab = context.new_page()
        tab.on("pageerror", lambda error: complaints.append(error.message))
        tab.on("console", lambda line: "Policy" in line.text and complaints.append(line.text))
        tab.clock.install()
        yield tab
    assert not complaints

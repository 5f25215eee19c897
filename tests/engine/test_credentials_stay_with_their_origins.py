"""`-H` and `--auth` are for the origins of the spider's own seeds, however a URL arrives."""

import asyncio
import signal

import pytest

from silkline import Request, Spider
from support.fleets import wait_for_status
from support.site import page

SECRETS = {"auth": "user:secret", "headers": {"X-Key": "key"}}
FLAGS = ("--auth", "user:secret", "-H", "X-Key: key")


def secrets_at(site):
    """For each request that a site got, robots.txt included, the secret headers in it."""
    return {(hit.headers["Authorization"], hit.headers["X-Key"]) for hit in site.hits()}


GIVEN, WITHHELD = {("Basic dXNlcjpzZWNyZXQ=", "key")}, {(None, None)}


@pytest.fixture
def other(make_site, site):
    site.fallback = page()
    return make_site({"/": page("/linked"), "/linked": page()})


@pytest.mark.parametrize("hook", ["on_open", "on_idle"])
def test_add_request_takes_them_only_to_a_seeds_origin(run, site, other, state, hook):
    class Adds(Spider):
        async def start(self):
            await asyncio.sleep(1.2)
            yield site.url()

        def add(self):
            self.add_request(Request(other.url()))
            self.add_request(Request(site.url("/added")))

        def parse(self, response):
            yield {"url": response.url}
            yield from response.follow_all()

    setattr(Adds, hook, Adds.add)
    assert run(Adds, state=state, **SECRETS).items == 4
    assert (secrets_at(site), secrets_at(other)) == (GIVEN, WITHHELD)


def test_a_worker_that_did_not_read_the_seeds_knows_their_origins(
    silkline, site, other, spider, server
):
    command = spider("""
        def start(self):
            yield SITE + "/"

        def parse(self, response):
            yield {"url": response.url}
    """)
    command = (*command, *FLAGS, "--state", server.url, "--wait", "--allow-private")
    first = silkline.start(*command)
    wait_for_status(server.url, lambda snapshot: snapshot.totals.done, "the seed")
    first.signal(signal.SIGSTOP)  # it keeps the duty of reading the seeds, and leases nothing
    silkline.start(*command)
    silkline.run("add", other.url(), site.url("/added"), "--state", server.url)
    server.client.rpush("shop:start_urls", site.url("/pushed"), other.url("/pushed"))
    for where, path in (site, "/added"), (site, "/pushed"), (other, "/"), (other, "/pushed"):
        where.wait_for(path=path)
    assert (secrets_at(site), secrets_at(other)) == (GIVEN, WITHHELD)


def test_a_login_elsewhere_does_not_get_them(run, site, other):
    class SignsOn(Spider):
        def login(self):
            yield other.url()

        def start(self):
            yield from self.start_urls

        def parse(self, response):
            yield {"url": response.url}

    assert run(SignsOn, "/", **SECRETS).healthy
    assert (secrets_at(site), secrets_at(other)) == (GIVEN, WITHHELD)


def test_a_login_gets_them_where_nothing_else_names_the_site_in_time(run, site, other):
    class Staging(Spider):
        def login(self):
            yield site.url("/login")

        def start(self):
            yield site.url()

        def parse(self, response):
            yield {"url": response.url}

    assert run(Staging, **SECRETS).healthy
    assert (site.paths(), secrets_at(site)) == (["/", "/login"], GIVEN)

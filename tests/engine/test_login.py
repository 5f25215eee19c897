"""A shop with a CSRF login that expires, 200 products, and faults."""

import secrets
import stat
import threading
from urllib.parse import parse_qsl

import pytest

from silkline import LoggedOut, Request, Spider
from support.site import Gate, Reply, hub, in_turn, page, redirect
from support.waiting import wait_until

PASSWORD = "open-sesame"
BROKEN = {13, 77, 120, 199}
SPIDER = """
    class Shop(Spider):
        start_urls = [SITE + "/products"]

        def login(self):
            yield Request(SITE + "/login", self.fill_in)

        def fill_in(self, response):
            yield response.submit("form", {"password": self.password}, self.check)

        def check(self, response):
            if error := response.text_of(".error"):
                raise Stop(error)

        def parse(self, response):
            if response.css("form"):
                raise LoggedOut
            yield from response.follow_all(callback=self.product)

        def product(self, response):
            if response.css("form"):
                raise LoggedOut
            if not response.css("h1"):
                raise Retry("an error page")
            yield {"number": int(response.text_of("h1"))}

        def on_error(self, failure):
            if failure.status == 401:
                raise LoggedOut
"""


class Shop:
    """The first login ends after 100 products. Then each page is answered with `refusal`."""

    def __init__(self):
        self.refusal = redirect("/login")
        self.logins = 0
        self.served = 0
        self._sessions = set()
        self._flaky = set(range(5, 200, 20))
        self._lock = threading.Lock()

    def __call__(self, hit):
        session = (hit.headers["Cookie"] or "").removeprefix("id=")
        with self._lock:
            if hit.path == "/robots.txt":
                return Reply(404)
            if hit.path == "/login":
                return self._log_in(hit, session) if hit.method == "POST" else self._form()
            if session not in self._sessions:
                return self.refusal
            if hit.path.startswith("/products/"):
                return self._product(int(hit.path.rpartition("/")[2]))
            return page(*(f"/products/{number}" for number in range(200)))

    def _form(self):
        session = secrets.token_hex(8)
        form = f'<form method=post><input type=hidden name=csrf value="{session[::-1]}"></form>'
        return Reply(headers={"Set-Cookie": f"id={session}"}, body=form)

    def _log_in(self, hit, session):
        form = dict(parse_qsl(hit.body.decode()))
        if form["csrf"] != session[::-1]:
            return Reply(403)
        if form["password"] != PASSWORD:
            return '<p class="error">Wrong password</p>'
        self.logins += 1
        self._sessions.add(session := secrets.token_hex(8))
        return Reply(303, {"Location": "/welcome", "Set-Cookie": f"id={session}; HttpOnly"})

    def _product(self, number):
        if number in BROKEN:
            return Reply(500)
        if number in self._flaky:
            self._flaky.remove(number)
            return "<p>Oops</p>"
        self.served += 1
        if self.served == 100:
            self._sessions.clear()
        return f"<h1>{number}</h1>"


@pytest.fixture
def shop(site):
    site.fallback = Shop()
    return site.fallback


@pytest.fixture
def command(spider_file):
    return *spider_file(SPIDER), "--per-host", 8, "-a", f"password={PASSWORD}"


def assert_whole(silkline):
    assert sorted(item["number"] for item in silkline.items()) == sorted(set(range(200)) - BROKEN)
    failures = silkline.failures()
    assert sorted(int(each["url"].rpartition("/")[2]) for each in failures) == sorted(BROKEN)
    assert {(each["kind"], each["status"]) for each in failures} == {("http", 500)}


@pytest.mark.parametrize(
    "refusal", [redirect("/login"), "<form></form>", Reply(401)], ids=["redirect", "form", "401"]
)
def test_an_expired_login_is_renewed_once_and_loses_no_product(shop, cli, command, refusal):
    shop.refusal = refusal
    result = cli.run(*command)
    assert_whole(cli)
    assert shop.logins == 2
    assert PASSWORD not in result.stderr


def test_two_workers_share_each_login(shop, site, silkline, command):
    site.routes["/products/0"] = gate = Gate(shop)
    site.routes["/products/1"] = gate
    workers = [silkline.start(*command, "--per-host", 2)]
    site.wait_for(path="/products/1")
    workers.append(silkline.start(*command))
    wait_until(lambda: "Joining" in workers[1].stderr, "the second worker")
    gate.open()
    for worker in workers:
        worker.wait()
    assert_whole(silkline)
    assert shop.logins == 2


def test_a_login_survives_a_kill_in_a_private_state(shop, site, silkline, cli, command, tmp_path):
    site.routes["/products/50"] = gate = Gate(Reply(500))
    crawl = silkline.start(*command, "--per-host", 1)
    site.wait_for(path="/products/50")
    crawl.kill()
    for path in (tmp_path / ".silkline").glob("*.db*"):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path
    site.routes.clear()
    gate.open()
    cli.run(*command)
    assert_whole(silkline)
    assert shop.logins == 2


@pytest.mark.parametrize(("path", "nth"), [("/login", 2), ("/welcome", 1), ("/welcome", 2)])
def test_a_login_cut_short_by_a_kill_starts_over(shop, site, silkline, cli, command, path, nth):
    gate = Gate(Reply(500))
    site.routes[path] = in_turn(*[shop] * (nth - 1), gate, shop)
    crawl = silkline.start(*command)
    site.wait_for(nth, path)
    crawl.kill()
    gate.open()
    site.forget()
    cli.run(*command)
    steps = [(hit.method, hit.path) for hit in site.hits() if hit.path != "/robots.txt"]
    assert steps[:3] == [("GET", "/login"), ("POST", "/login"), ("GET", "/welcome")]
    assert_whole(silkline)


def test_a_wrong_password_stops_the_crawl_and_says_why(shop, site, silkline, spider_file):
    result = silkline.run(*spider_file(SPIDER), "-a", "password=hunter2", exits=3)
    assert "the login failed: Wrong password" in result.stderr
    assert "hunter2" not in result.stderr
    assert site.paths() == ["/login", "/login"]


@pytest.fixture
def member(site):
    site.routes["/login"] = page()

    class Member(Spider):
        def login(self):
            yield Request(site.url("/login"), self.welcome)

        def welcome(self, response):
            pass

        def parse(self, response):
            raise LoggedOut

    return Member


def test_a_page_that_is_always_logged_out_is_repeated_twice(site, run, member):
    site.routes["/"] = page()
    report = run(member, "/")
    assert (site.count("/"), report.counters["failed/rejected"]) == (3, 1)


def test_logins_that_never_help_stop_the_crawl(site, run, member):
    site.routes |= hub(50)
    report = run(member, *hub(50), per_host=1)
    assert report.exit_code == 3
    assert site.count("/login") == 5


def test_a_post_is_not_repeated_after_a_new_login(site, run, member):
    class Buyer(member):
        def start(self):
            yield Request(site.url("/buy"), form={"n": 1})

    site.routes |= {"/buy": redirect("/thanks"), "/thanks": page()}
    assert run(Buyer).counters["failed/rejected"] == 1
    assert site.count("/buy") == 1


def test_a_crawl_begun_inside_the_login_is_stopped_with_advice(site, run, member):
    class Wanderer(member):
        def welcome(self, response):
            yield response.follow("/login", self.welcome)

    assert "from start()" in run(Wanderer, "/").reason

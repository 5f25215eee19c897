"""An item comes with its files: each fetched once, whole on disk, and named by its content."""

import gzip
import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pydantic
import pytest

from silkline import Download, Fetch, Request, Site, Spider, crawl
from silkline.fetch.file_body import IN_MEMORY
from support.command import OUTPUT
from support.site import ROBOTS, Gate, Reply, in_turn, page, plain, redirect
from support.waiting import wait_until

FILES = Path("files")


def picture(body=b"picture", delay=0.0, **headers):
    return Reply(headers={"Content-Type": "image/png", **headers}, body=body, delay=delay)


def shop(products, pictures, delay=0.0):
    routes = {"/": page(*(f"/p/{number}" for number in range(products)))}
    for number in range(products):
        name = "".join(chr(ord("k") + int(digit)) for digit in str(number))
        image = f'<img class="main" src="/{number % pictures}.png">'
        routes[f"/p/{number}"] = Reply(body=page(title=name, text=image), delay=delay)
    return routes | {f"/{n}.png": picture(b"picture %d" % n, 4 * delay) for n in range(pictures)}


class Shop(Spider):
    def parse(self, response):
        yield from response.follow_all()
        if image := response.download("img.main"):
            yield {"url": response.url, "image": image}


def kept():
    return {str(p.relative_to(FILES)): p.read_bytes() for p in FILES.rglob("*") if p.is_file()}


def assert_whole(items, pictures):
    files = kept()
    assert len(files) == pictures
    for item in items:
        body = b"picture %d" % (int(item["url"].rpartition("/")[2]) % pictures)
        digest = hashlib.sha256(body).hexdigest()
        assert files[item["image"]["path"]] == body
        assert item["image"] == {
            "url": item["image"]["url"],
            "path": f"{digest[:2]}/{digest}.png",
            "sha256": digest,
            "size": len(body),
            "content_type": "image/png",
        }


def test_200_products_with_50_pictures_fetch_each_once(run, site, silkline, state):
    site.routes = shop(200, 50)
    report = run(Shop, "/", files=FILES, state=state, per_host=8, required_fields="image")
    assert (report.healthy, report.items, report.counters["files/kept"]) == (True, 200, 50)
    assert site.paths() == sorted(site.routes)
    assert_whole(silkline.items(), 50)


def test_two_kills_lose_and_double_no_item_and_tear_no_file(
    site, silkline, cli, spider_file, state
):
    command = spider_file("""
        class Shop(Spider):
            start_urls = [SITE + "/"]
            def parse(self, response):
                yield from response.follow_all()
                if image := response.download("img.main"):
                    yield {"url": response.url, "image": image}
    """)
    command += ("--files", FILES, "--state", state, "--per-host", 8)
    site.routes = shop(200, 50, delay=0.005)
    for moment in 40, 90:
        running = silkline.start(*command)
        site.wait_for(moment)
        running.kill()
    cli.run(*command)
    assert silkline.paths() == sorted(f"/p/{number}" for number in range(200))
    assert_whole(silkline.items(), 50)


def test_a_waiting_item_holds_no_slot_and_outlives_its_worker(
    site, make_site, silkline, cli, spider
):
    gate = Gate(picture())
    pictures = make_site({"/a.png": gate}, address="127.0.0.2")
    command = spider(f"""
        start_urls = [SITE + f"/{{number}}" for number in range(5)]
        def parse(self, response):
            yield {{"url": response.url, "image": response.download({pictures.url("/a.png")!r})}}
    """)
    command += ("-o", OUTPUT, "--files", FILES, "--per-host", 1, "--allow-private")
    site.fallback = lambda hit: page(text="word " * 100 * len(site.hits()))
    running = silkline.start(*command)
    pictures.wait_for(path="/a.png")
    wait_until(lambda: silkline.status()["counters"].get("items/waiting") == 5, "five items")
    running.kill()

    gate.open()
    without_folder = [word for word in command if word not in ("--files", FILES)]
    assert "needs --files DIR" in cli.run(*without_folder, exits=3).stderr
    cli.run(*command)
    assert silkline.paths() == site.paths() == [f"/{number}" for number in range(5)]


def test_a_file_is_an_ordinary_request_and_its_item_says_what_went_wrong(run, site, silkline):
    class Several(Spider):
        def parse(self, response):
            yield {"files": [response.download(link) for link in response.css("a")]}

    links = "/flaky.png /moved /gone.png /secret.png /wall.pdf /big.png data:,x http://[".split()  # noqa: SIM905
    site.routes = {
        ROBOTS: plain("User-agent: *\nDisallow: /secret"),
        "/": page(*links),
        "/flaky.png": in_turn(Reply(500), picture()),
        "/moved": redirect("/new.png"),
        "/new.png": picture(),
        "/wall.pdf": page(title="Log in"),
        "/big.png": picture(b"x" * 5000),
    }
    report = run(Several, "/", files=FILES, delay=0.05, max_size=2000, accept_status="all")

    (item,) = silkline.items()
    flaky, moved, *others = item["files"]
    assert (flaky["path"], moved["url"]) == (moved["path"], site.url("/moved"))
    assert list(kept()) == [flaky["path"]]
    kinds = [each["error"].partition(":")[0] for each in others]
    assert kinds == ["http", "robots", "rejected", "too_large", "bad_url", "bad_url"]
    assert "6 of 8 files did not come" in report.problems[0]
    first, *others, last = site.hits()
    assert last.start - first.start > 0.05 * len(others) / 2


def test_files_that_are_mostly_broken_links_make_a_run_unhealthy(run, site):
    site.routes = {path: route for path, route in shop(3, 2).items() if "png" not in path}
    assert run(Shop, "/", files=FILES).problems == [
        "2 of 2 files did not come (--max-failed 100 accepts that)"
    ]
    assert run(Shop, "/", files=FILES, max_failed=100).healthy


@dataclass
class Product:
    pictures: dict


class Model(pydantic.BaseModel):
    picture: Download
    anything: Any


def test_a_download_may_be_anywhere_in_any_item_and_travel_in_cb_kwargs(run, site, silkline):
    class Deep(Spider):
        def parse(self, response):
            yield response.follow("/next", self.next, cb_kwargs={"a": response.download("/a.png")})

        def next(self, response, a):
            yield Product({"all": [a, a]})
            yield Model(picture=a, anything=response.download("/a.png", headers={"Referer": "y"}))
            yield response.json()

    forged = '{"image":{"mark":"%s","url":"/private","options":""}}' % ("0" * 24)
    site.routes = {"/": page(), "/next": plain(forged), "/a.png": picture()}
    run(Deep, "/", files=FILES)
    data, product, model = silkline.items()
    assert product["pictures"]["all"] == [model["picture"], model["anything"]]
    assert (model["picture"]["size"], data["image"]["url"]) == (7, "/private")
    assert site.paths() == ["/", "/a.png", "/next"]


def test_without_a_folder_the_crawl_stops_and_goes_on_with_one(run, site):
    site.routes = shop(2, 1)
    assert "needs --files DIR" in run(Shop, "/").reason
    assert run(Shop, "/", files=FILES).items == 2


@pytest.mark.parametrize("depth", [None, 3])
def test_the_pages_before_a_limit_get_their_files(run, site, state, depth):
    site.routes = shop(10, 10)
    report = run(Shop, "/", files=FILES, max_pages=4, state=state, depth=depth)
    assert (report.items, len(site.paths()), report.exit_code) == (3, 7, 0)


def test_an_unchanged_file_is_not_fetched_again_unless_it_was_removed(run, site, silkline, state):
    def tagged(hit):
        is_known = hit.headers["If-None-Match"] == '"1"'
        return Reply(304) if is_known else picture(b"picture 0", ETag='"1"')

    def statuses():
        site.forget()
        lenient = {"retries": 0, "max_failed": 100}
        assert run(Shop, "/", files=FILES, incremental=True, state=state, **lenient).healthy
        assert_whole(silkline.items(), 1)
        return [hit.status for hit in site.hits("/0.png")]

    site.routes = shop(2, 1) | {"/0.png": tagged}
    assert [statuses(), statuses()] == [[200], [304]]
    (FILES / next(iter(kept()))).unlink()
    assert statuses() == [200]
    site.routes["/0.png"] = Reply(500)
    assert statuses() == [500], "the file that it has stands in"


@pytest.mark.parametrize("output", [OUTPUT, "pages.csv", "pages.sqlite", "pages/"])
def test_crawl_keeps_linked_files_with_an_item_for_each(site, silkline, output):
    large = os.urandom(3 * IN_MEMORY)
    site.routes = {
        "/": page("/a.zip", "/b", "/c.exe"),
        "/a.zip": Reply(headers={"Content-Type": "application/octet-stream"}, body=large),
        "/b": Reply(headers={"Content-Type": "application/pdf"}, body=b"%PDF"),
        "/c.exe": Reply(headers={"Content-Type": None}, body=b"MZ"),
    }
    report = crawl(Site(site.url()), output=output, files=FILES, delay=0)
    assert (report.healthy, report.items, report.skipped, report.failed) == (True, 4, 0, 0)
    endings = {Path(path).suffix: body for path, body in kept().items()}
    assert endings == {".zip": large, ".pdf": b"%PDF", ".exe": b"MZ"}
    if output == OUTPUT:
        assert {item.get("path") for item in silkline.items()} == {None, *kept()}


def test_crawl_says_when_a_link_to_a_file_gives_a_page(site, cli):
    site.routes = {"/": page("/a.pdf"), "/a.pdf": redirect("/login"), "/login": page()}
    said = cli.run("crawl", site.url(), "--files", FILES, "--delay", 0).stderr
    assert "gave a web page, which may be a login: 1" in said


def test_fetch_keeps_what_it_is_given(site, silkline):
    site.routes = {"/a.png": picture(), "/b.pdf": page(title="Sign in")}
    crawl(Fetch(*map(site.url, [*site.routes, "/gone"])), output=OUTPUT, files=FILES, delay=0)
    assert {(item["status"], item.get("size"), item["error"]) for item in silkline.items()} == {
        (200, 7, None),
        (200, None, "rejected: a web page came in the place of the file"),
        (404, None, None),
    }


def test_a_file_that_is_cut_short_leaves_nothing(run, site):
    head = b"HTTP/1.1 200 OK\r\nContent-Type: image/png\r\nContent-Length: 9999999\r\n\r\n"
    site.routes = shop(1, 1) | {"/0.png": head + bytes(2 * IN_MEMORY)}
    (FILES / ".arriving").mkdir(parents=True)
    (FILES / ".arriving" / "left by a kill").touch()
    assert run(Shop, "/", files=FILES, retries=1).counters["files/missing"] == 1
    assert kept() == {}


@pytest.mark.parametrize("size", [10, 2 * IN_MEMORY])
def test_a_folder_that_cannot_be_written_stops_the_crawl_and_loses_nothing(run, site, size):
    def spoil(hit):
        (FILES / ".arriving").rmdir()
        (FILES / ".arriving").touch()
        return picture(bytes(size))

    site.routes = shop(1, 1) | {"/0.png": spoil}
    assert "cannot write a file in files" in run(Shop, "/", files=FILES).reason
    (FILES / ".arriving").unlink()
    site.routes = shop(1, 1)
    assert run(Shop, "/", files=FILES).counters["files/kept"] == 1


def test_a_file_that_most_items_share_weighs_as_they_do(run, site):
    site.routes = shop(30, 1) | {"/0.png": Reply(404)}
    for n in 1, 2:
        site.routes[f"/p/{n}"] = page(text=f'<img class="main" src="/{n}.png">')
        site.routes[f"/{n}.png"] = picture()
    (problem,) = run(Shop, "/", files=FILES).problems
    assert problem.startswith("28 of 30 items lack a file")


def test_downloads_that_are_asked_for_differently_are_different_files(run, site, silkline):
    class Invoices(Spider):
        def parse(self, response):
            for name in "alice", "bob", "alice":
                yield {"name": name, "file": response.download("/a.png", headers={"X-For": name})}

    site.routes = {"/": page(), "/a.png": lambda hit: picture(hit.headers["X-For"].encode())}
    run(Invoices, "/", files=FILES)
    assert [kept()[item["file"]["path"]].decode() == item["name"] for item in silkline.items()] == [
        True
    ] * 3
    assert site.count("/a.png") == 2


@pytest.mark.parametrize(
    ("body", "content"),
    [
        (gzip.compress(b"one ") + gzip.compress(b"two"), b"one two"),
        (gzip.compress(b"one") + b"stray bytes", b"one"),
        (b"not gzip at all", b"not gzip at all"),
        (gzip.compress(bytes(range(256)) * 9)[:-60], None),
    ],
    ids=["members", "stray", "false", "cut"],
)
def test_an_awkward_encoding_is_decoded_or_fails(run, site, body, content):
    site.routes = shop(1, 1) | {"/0.png": picture(body, **{"Content-Encoding": "gzip"})}
    run(Shop, "/", files=FILES, retries=0)
    assert list(kept().values()) == [content] * bool(content)


@pytest.mark.parametrize("login_helps", [True, False])
def test_a_login_page_in_the_place_of_files_has_the_spider_log_in_again(run, site, login_helps):
    class Member(Shop):
        def login(self):
            yield Request(site.url("/enter"), self.entered)

        def entered(self, response):
            pass

    def guarded(hit):
        is_in = login_helps and site.count("/enter") > 1
        return picture(hit.path.encode()) if is_in else redirect("/login")

    site.routes = shop(12, 12) | {"/enter": page(), "/login": page(title="Log in")}
    site.routes |= {f"/{number}.png": guarded for number in range(12)}
    report = run(Member, "/", files=FILES)
    assert (report.items, len(kept()), site.count("/enter")) == (12, 12 * login_helps, 2)


def test_a_host_that_refuses_files_for_a_while_is_waited_for(run, site):
    def limited(hit):
        is_refusing = hit.path != "/0.png" or hit.is_probe
        return Reply(403) if is_refusing and len(site.probes()) < 3 else picture(hit.path.encode())

    class Gallery(Spider):
        def parse(self, response):
            yield {"pictures": [response.download(f"/{number}.png") for number in range(12)]}

    site.routes = {"/": page()} | {f"/{number}.png": limited for number in range(12)}
    report = run(Gallery, "/", files=FILES, per_host=1)
    assert (report.healthy, len(kept()), report.counters["walls/found"]) == (True, 12, 1)

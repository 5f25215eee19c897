import gzip
import json
from collections import Counter

import pytest
from scrapy.downloadermiddlewares.retry import RetryMiddleware

import scrapy
from silkline.errors import UsageError
from support.proxies import HttpProxy
from support.site import Reply, hub, in_turn, page, plain, redirect, reserve_port

CUT = b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nshort"
NO_PROBES = ["--ignore-walls"]  # replies that are alike would add to the server's log
STOCK = "scrapy.downloadermiddlewares."


def echo(*names):
    return lambda hit: plain(json.dumps([hit.headers[name] for name in names]))


def by_path(run):
    return {item.pop("path"): item for item in run.items}


class Pages(scrapy.Spider):
    name = "pages"

    def parse(self, response):
        yield {"url": response.url}
        yield from response.follow_all(css="a")


RECORDING = """
    from scrapy.exceptions import IgnoreRequest
    from scrapy.http import TextResponse

    def path_of(request):
        return request.url.removeprefix(SITE)

    class Recording(Recorded):
        name = "recording"

        def ask(self, path):
            return Request(SITE + path, self.got, errback=self.lost, cb_kwargs={"path": path})

        def got(self, response, path):
            kept = "note", "retry_times", "redirect_reasons", "depth"
            meta = {key: response.meta[key] for key in kept if response.meta.get(key)}
            yield {"path": path, "at": path_of(response), "text": response.text, **meta}

        def lost(self, failure):
            yield {"path": failure.request.cb_kwargs["path"], "error": failure.type.__name__}
"""
OWN = """
    import gzip
    from collections import defaultdict
    SEEN = defaultdict(list)

    class Watch:
        def process_request(self, request):
            headers = [name for name in ("User-Agent", "X-Default") if name in request.headers]
            # What was added for one attempt is kept for the next by Scrapy alone.
            if request.meta.keys() & {"retry_times", "redirect_times"} or request.dont_filter:
                headers = []
            self.note(request, "out", *headers)

        def process_response(self, request, response):
            self.note(request, response.status)
            return response

        def process_exception(self, request, exception):
            self.note(request, type(exception).__name__)

        def note(self, request, *what):
            if request.cb_kwargs:
                SEEN[request.cb_kwargs["path"]].append(" ".join(map(str, [self.place, *what])))

    class Outer(Watch): place = 10
    class Middle(Watch): place = 570
    class Inner(Watch): place = 950

    class Acting:
        async def process_request(self, request, spider):
            match path_of(request):
                case "/price":
                    request.cookies["member"] = "yes"
                    request.headers["Cookie"] = "lost=yes"
                    request.headers["X-Token"] = spider.name
                    request.meta["note"] = "going"
                case "/answered":
                    return TextResponse(SITE + "/elsewhere", body=b"mine")
                case "/answered-badly" if not request.meta.get("retry_times"):
                    return TextResponse(request.url, status=500)
                case "/replaced":
                    return request.replace(url=SITE + "/ok?replaced")
                case "/ignored" | "/rescued":
                    raise IgnoreRequest
                case "/packed":
                    headers = {"Content-Encoding": "gzip"}
                    return TextResponse(request.url, headers=headers, body=gzip.compress(b"mine"))
                case "/itself":
                    return request
                case "/shaky" if not request.meta.get("retry_times"):
                    raise ConnectionError
                case "/broken":
                    raise KeyError

        def process_response(self, request, response, spider):
            match path_of(request):
                case "/ok?edited":
                    request.meta["note"] = "coming"
                    return response.replace(body=b"edited")
                case "/gone":
                    return response.replace(status=200)
                case "/ok?again" if "note" not in request.meta:
                    return request.replace(meta=request.meta | {"note": "again"}, dont_filter=True)
                case "/ok?ignored":
                    raise IgnoreRequest
            return response

        def process_exception(self, request, exception, spider):
            match path_of(request):
                case "/rescued" | "/cut?answered":
                    return TextResponse(request.url, body=b"rescued")
                case "/cut?replaced":
                    return request.replace(url=SITE + "/ok?cut")

    class BeforeRetry:
        def process_response(self, request, response):
            if response.status == 500 and path_of(request) == "/picky":
                request.headers["X-Key"] = "spare"
            return response.replace(status=500) if response.body == b"captcha" else response

    class Deferring:
        def process_request(self, request):
            from twisted.internet import reactor, task, threads
            if path_of(request) == "/timer":
                return task.deferLater(reactor, 0.01, TextResponse, request.url, body=b"late")
            if path_of(request) == "/thread":
                return threads.deferToThread(TextResponse, request.url, body=b"threaded")

    class Shop(Recording):
        name = "shop"
        allowed_domains = ["127.0.0.1"]
        custom_settings = {
            "DOWNLOADER_MIDDLEWARES": {
                Outer: 10, Deferring: 540, Acting: 543, BeforeRetry: 560, Middle: 570, Inner: 950
            },
            "DEFAULT_REQUEST_HEADERS": {"X-Default": "d"},
            "USER_AGENT": "shopper",
        }

        async def start(self):
            yield Request(SITE + "/")

        def parse(self, response):
            yield from map(self.ask, response.css("a::attr(href)").getall())

        def closed(self, reason):
            pathlib.Path("stats.json").write_text(json.dumps(SEEN))
"""


def test_a_projects_own_get_their_turn_and_their_way(both, spider_file, site):
    def every_other(first):
        turns = Counter()

        def route(hit):
            turns.update([hit.path])
            return first if turns[hit.path] % 2 else hit.path

        return route

    site.fallback = lambda hit: {"/cut": CUT, "/dow": Reply(500)}.get(hit.path[:4], hit.path)
    site.routes = {
        "/price": echo("Cookie", "X-Token", "X-Default", "User-Agent", "Referer"),
        "/moved": redirect("/ok?moved"),
        "/away": redirect(site.url("/never", host="a.localhost")),
        "/flaky": every_other(Reply(500)),
        "/guarded": every_other(plain("captcha")),
        "/picky": lambda hit: hit.path if hit.headers["X-Key"] else Reply(500),
        "/gone": Reply(404, body="gone"),
        "/missing": Reply(404),
    }
    others = (
        "/answered /answered-badly /replaced /ignored /rescued /broken /ok?edited /ok?again"
        " /ok?ignored /cut /cut?answered /cut?replaced /down /timer /thread"
        " /packed /itself /shaky"
    )
    site.routes["/"] = page(*site.routes, *others.split())
    file = spider_file(RECORDING + OWN)
    theirs, ours = both(file, flags=NO_PROBES, exits=1)
    assert ours.hits == theirs.hits
    assert ours.stats == theirs.stats
    items = by_path(ours)
    assert json.loads(items["/price"]["text"]) == ["member=yes", "shop", "d", "shopper", site.url()]
    out = ["10 out", "570 out User-Agent X-Default", "950 out User-Agent X-Default"]
    assert ours.stats["/flaky"][:5] == [*out, "950 500", "570 500"]
    assert ours.stats["/moved"][3:5] == ["950 302", out[0]]
    assert all(items[path]["text"] == path for path in ("/picky", "/guarded", "/answered-badly"))


SUBCLASSES = """
    from scrapy.downloadermiddlewares import (
        cookies, httpcompression, offsite, redirect, retry, robotstxt, useragent
    )
    from scrapy.spidermiddlewares import httperror

    class Retry(retry.RetryMiddleware):
        def process_response(self, request, response):
            if response.body == b"captcha":
                return self._retry(request, "captcha") or response
            return super().process_response(request, response)

    class Redirect(redirect.RedirectMiddleware):
        def process_response(self, request, response):
            if response.headers.get("Location") == b"/login":
                raise IgnoreRequest
            return super().process_response(request, response)

    class Agent(useragent.UserAgentMiddleware):
        def process_request(self, request):
            request.headers.setdefault("User-Agent", "subclass")

    class Offsite(offsite.OffsiteMiddleware):
        def should_follow(self, request, spider):
            return "barred" not in request.url

    class Errors(httperror.HttpErrorMiddleware):
        def process_spider_input(self, response):
            if response.status != 410:
                super().process_spider_input(response)

    class Cookies(cookies.CookiesMiddleware): pass
    class Robots(robotstxt.RobotsTxtMiddleware): pass
    class Compression(httpcompression.HttpCompressionMiddleware): pass

    def in_place_of_their_parents(places):
        parents = {f"{k.__base__.__module__}.{k.__base__.__name__}": None for k in places}
        return parents | places

    class Shop(Recording):
        name = "shop"
        allowed_domains = ["shop.test"]
        custom_settings = {
            "DOWNLOADER_MIDDLEWARES": in_place_of_their_parents({
                Offsite: 50, Robots: 100, Agent: 500, Retry: 550, Compression: 590, Redirect: 600,
                Cookies: 700,
            }) | {
                "scrapy.downloadermiddlewares.defaultheaders.DefaultHeadersMiddleware": None,
                "scrapy.downloadermiddlewares.redirect.MetaRefreshMiddleware": None,
            },
            "SPIDER_MIDDLEWARES": in_place_of_their_parents({Errors: 50}),
            "DEFAULT_REQUEST_HEADERS": {"X-Default": "d"},
            "ROBOTSTXT_OBEY": True,
        }

        async def start(self):
            yield Request(SITE + "/")

        def parse(self, response):
            yield from map(self.ask, response.css("a::attr(href)").getall())
"""


def test_subclasses_take_the_place_of_scrapys_own(both, spider_file, site):
    site.routes = {
        "/headers": echo("User-Agent", "Cookie", "X-Default"),
        "/captcha": plain("captcha"),
        "/down": Reply(500),
        "/cut": CUT,
        "/moved": redirect("/on", 301),
        "/private": redirect("/login"),
        "/refresh": '<meta http-equiv="refresh" content="0; url=/never">',
        "/packed": Reply(headers={"Content-Encoding": "gzip"}, body=gzip.compress(b"packed")),
        "/gone": Reply(410),
        "/missing": Reply(404),
        "/barred": "barred",
        "/secret": "secret",
    }
    site.routes |= {
        "/": Reply(headers={"Set-Cookie": "sid=1"}, body=page(*site.routes)),
        "/on": echo("Referer", "Cookie"),
        "/robots.txt": plain("User-agent: *\nDisallow: /secret"),
    }
    theirs, ours = both(spider_file(RECORDING + SUBCLASSES), flags=NO_PROBES, exits=1)
    assert ours.hits == theirs.hits
    assert [ours.hits[path] for path in ("/captcha", "/down", "/cut", "/secret")] == [3, 3, 3, 0]
    assert json.loads(by_path(ours)["/headers"]["text"]) == ["subclass", "sid=1", None]
    for name in ("retry/count", "retry/reason_count/captcha"):
        assert ours.stats[name] == theirs.stats[name], name


def test_a_retry_after_pauses_the_host_under_a_retry_subclass(run, site, silkline):
    class Retry(RetryMiddleware):
        pass

    site.routes = hub(4) | {"/1": in_turn(Reply(429, {"Retry-After": "1"}), page())}
    settings = {
        "DOWNLOADER_MIDDLEWARES": {STOCK + "retry.RetryMiddleware": None, Retry: 550},
        "CONCURRENT_REQUESTS_PER_DOMAIN": 1,
    }
    assert run(Pages, "/", settings=settings).healthy
    refusal = site.hits("/1")[0]
    assert min(hit.start for hit in site.hits() if hit.start > refusal.start) >= refusal.end + 1
    assert silkline.paths() == ["/", "/1", "/2", "/3"]


def test_scrapys_own_can_be_switched_off(run, site, silkline):
    class Elsewhere(Pages):
        allowed_domains = ["shop.test"]

    site.routes = {
        "/": Reply(headers={"Set-Cookie": "sid=1"}, body=page("/moved", "/down")),
        "/moved": redirect("/never"),
        "/down": Reply(500),
        "/robots.txt": plain("User-agent: *\nDisallow: /"),
    }
    names = "retry.Retry redirect.Redirect cookies.Cookies robotstxt.RobotsTxt offsite.Offsite"
    settings = {
        "DOWNLOADER_MIDDLEWARES": {f"{STOCK}{name}Middleware": None for name in names.split()},
        "SPIDER_MIDDLEWARES": {
            "scrapy.spidermiddlewares.httperror.HttpErrorMiddleware": None,
            "scrapy.spidermiddlewares.referer.RefererMiddleware": None,
        },
    }
    run(Elsewhere, "/", settings=settings)
    assert site.paths() == silkline.paths() == ["/", "/down", "/moved"]
    assert {hit.headers[name] for hit in site.hits() for name in ("Cookie", "Referer")} == {None}


PYPI = """
    class Shop(Recorded):
        name = "shop"
        start_urls = [SITE + "/"]
        custom_settings = {
            "DOWNLOADER_MIDDLEWARES": {
                "scrapy.downloadermiddlewares.useragent.UserAgentMiddleware": None,
                "scrapy_user_agents.middlewares.RandomUserAgentMiddleware": 400,
                "rotating_proxies.middlewares.RotatingProxyMiddleware": 610,
                "rotating_proxies.middlewares.BanDetectionMiddleware": 620,
            },
            "RANDOM_UA_FILE": "agents.txt",
            "ROBOTSTXT_OBEY": True,
        }

        def parse(self, response):
            yield {"url": response.url, "text": response.css("p::text").get()}
            yield from response.follow_all(css="a")
"""
AGENT = (
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko)"
    " Chrome/120.0.0.0 Safari/537.36"
)


def test_middlewares_from_pypi_rotate_proxies_and_agents(both, spider_file, site, tmp_path):
    (tmp_path / "agents.txt").write_text(AGENT)
    direct = []

    def route(hit):
        if hit.headers["Connection"] != "close":  # which the proxies add
            direct.append(hit.path)
        links = [f"/{number}" for number in range(40)] if hit.path == "/" else []
        return page(*links, text=hit.headers["User-Agent"])

    site.fallback = route
    with HttpProxy() as one, HttpProxy("ann:secret") as two, reserve_port("127.0.0.1") as dead:
        proxies = f"{one.url()},{two.url()},127.0.0.1:{dead.getsockname()[1]}"
        theirs, ours = both(spider_file(PYPI), "-s", f"ROTATING_PROXY_LIST={proxies}")
    assert [item["text"] for item in ours.items] == [AGENT] * 41
    assert (ours.hits.keys(), direct) == (theirs.hits.keys(), [])
    assert (ours.stats["proxies/good"], ours.stats["proxies/dead"]) == (2, 1)


@pytest.mark.parametrize(
    "setting", ["DOWNLOADER_MIDDLEWARES", "SPIDER_MIDDLEWARES", "ITEM_PIPELINES", "ADDONS"]
)
def test_a_component_that_cannot_be_loaded_is_named_before_any_request(run, site, setting):
    with pytest.raises(UsageError, match=f"shop.Rotate, in {setting}, cannot be loaded: No module"):
        run(Pages, "/", settings={setting: {"shop.Rotate": 1}})
    assert not site.hits()

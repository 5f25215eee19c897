import scrapy
from support.command import OUTPUT, QUICK
from support.site import Reply, page, plain, redirect

MIDDLEWARES = """
    from scrapy.utils.request import fingerprint

    def path_of(request):
        return request.url.removeprefix(SITE)

    class Signed(Request):
        attributes = (*Request.attributes, "key")

        def __init__(self, *arguments, key=None, **named):
            super().__init__(*arguments, **named)
            self.key = key

    class ByLanguage:
        def fingerprint(self, request):
            return fingerprint(request, include_headers=["X-Language"])

    class Stamp:
        async def process_start(self, start):
            async for each in start:
                if not (isinstance(each, Request) and "unwanted" in each.url):
                    yield each
            yield {"path": "added by " + type(self).__name__}

        async def process_spider_output(self, response, result):
            async for each in result:
                if isinstance(each, dict):
                    yield each | {"by": [*each.get("by", []), type(self).__name__]}
                elif "unwanted" not in each.url:
                    yield each

    class Near(Stamp):
        def process_spider_exception(self, response, exception):
            if isinstance(exception, KeyError):
                return [{"path": path_of(response), "rescued": True}]

    class Far(Stamp):
        def process_spider_input(self, response, spider):
            response.meta["vetted"] = spider.name
            if response.body == b"captcha":
                raise KeyError

    class Addon:
        def update_settings(self, settings):
            settings["SPIDER_MIDDLEWARES"][Far] = 100
            settings.set("DEPTH_LIMIT", 2, "addon")

    class Shop(Recorded):
        name = "shop"
        custom_settings = {
            "ADDONS": {Addon: 1},
            "SPIDER_MIDDLEWARES": {Near: 950},
            "REQUEST_FINGERPRINTER_CLASS": ByLanguage,
            "URLLENGTH_LIMIT": 60,
        }

        async def start(self):
            yield {"path": "from start"}
            yield Request(SITE + "/unwanted")
            yield Request(SITE + "/", self.home)

        def home(self, response):
            yield from response.follow_all(css="a")
            for path in ("/captcha?heard", "/missing?heard"):
                yield Request(SITE + path, errback=self.lost)
            for language in ("de", "fr", "de"):
                yield Request(SITE + "/language", headers={"X-Language": language})
            yield Signed(SITE + "/moved", key={"id": 7})

        def parse(self, response):
            if path_of(response) == "/broken":
                raise KeyError
            request = response.request
            yield {
                "path": path_of(response),
                "text": response.text,
                "kind": [type(request).__name__, str(getattr(request, "key", None))],
                "has_referer": "Referer" in request.headers,
                **{key: response.meta[key] for key in ("vetted", "depth")},
            }
            yield from (Request(SITE + path) for path in response.text.split() if path[0] == "/")

        def lost(self, failure):
            yield {"path": path_of(failure.request), "error": failure.type.__name__}
"""


def test_they_give_the_same_items(both, spider_file, site):
    site.fallback = lambda hit: plain("captcha") if "captcha" in hit.path else Reply(404)
    site.routes = {
        "/": page("/1", "/broken", "/captcha", "/missing", "/unwanted", "/" + "long" * 20),
        "/1": lambda hit: plain("/2 " + hit.headers["Referer"]),
        "/2": plain("/too-deep"),
        "/broken": plain("broken"),
        "/moved": redirect("/signed"),
        "/signed": plain("signed"),
        "/language": lambda hit: plain(hit.headers["X-Language"]),
    }
    theirs, ours = both(spider_file(MIDDLEWARES), flags=["--max-failed=100", "--ignore-walls"])
    assert ours.hits == theirs.hits
    assert (ours.hits["/language"], ours.hits["/2"], ours.hits["/too-deep"]) == (2, 1, 0)
    items = {item["path"]: item for item in ours.items}
    assert (items["/1"]["by"], items["/broken"]["by"]) == (["Near", "Far"], ["Far"])
    assert items["/signed"]["kind"] == ["Signed", "{'id': 7}"]
    assert {"from start", "added by Near", "added by Far"} <= items.keys()


WAITING = """
    import asyncio
    from scrapy.exceptions import StopDownload

    async def text_of(crawler, path):
        response = await crawler.engine.download_async(Request(SITE + path))
        return [response.status, response.url.removeprefix(SITE), response.text]

    class Component:
        @classmethod
        def from_crawler(cls, crawler):
            self = cls()
            self.crawler, self.lock, self.token = crawler, asyncio.Lock(), None
            return self

    class Token(Component):
        async def process_request(self, request):
            if "/api/" in request.url:
                async with self.lock:
                    self.token = self.token or (await text_of(self.crawler, "/token"))[2]
                request.headers["X-Token"] = self.token

        def process_response(self, request, response):
            if response.status != 401:
                return response
            if request.headers["X-Token"].decode() == self.token:
                self.token = None
            return request.replace(dont_filter=True)

    class Stock(Component):
        async def process_item(self, item):
            return item | {"stock": await text_of(self.crawler, "/api/stock")}

    class Shop(Recorded):
        name = "shop"
        custom_settings = {
            "DOWNLOADER_MIDDLEWARES": {Token: 543},
            "ITEM_PIPELINES": {Stock: 1},
            "CONCURRENT_REQUESTS_PER_DOMAIN": 1,
            "ROBOTSTXT_OBEY": True,
        }

        @classmethod
        def from_crawler(cls, crawler):
            self = super().from_crawler(crawler)
            crawler.signals.connect(self.opened, signals.spider_opened)
            crawler.signals.connect(self.headers_came, signals.headers_received)
            crawler.signals.connect(self.bytes_came, signals.bytes_received)
            return self

        async def opened(self):
            self.greeting = await text_of(self.crawler, "/hello")

        def headers_came(self, headers, body_length, request):
            if headers.get("X-Stop"):
                request.meta["length"] = body_length
                raise StopDownload(fail=headers["X-Stop"] == b"fail")

        def bytes_came(self, data, request):
            if data.startswith(b"enough"):
                raise StopDownload(fail=False)

        async def start(self):
            yield {"opened": self.greeting, "start": await text_of(self.crawler, "/moved")}
            inline = await self.crawler.engine.download_async(Request("data:text/plain,in%20line"))
            yield {"text": inline.text}
            for path in ("/api/1", "/api/2", "/api/3"):
                yield Request(SITE + path)
            for path in ("/head", "/refused", "/long"):
                yield Request(SITE + path, self.stopped, errback=self.lost)

        async def parse(self, response):
            yield {"text": response.text, "missing": await text_of(self.crawler, "/missing")}
            for path in ("/secret", "/cut"):
                try:
                    await text_of(self.crawler, path)
                except Exception as error:
                    yield {"path": path, "error": type(error).__name__}

        def stopped(self, response):
            yield {
                "stopped": "download_stopped" in response.flags,
                "text": response.text[:6],
                "is_whole": len(response.body) > 5_000_000,
                "length": response.meta.get("length"),
            }

        def lost(self, failure):
            yield {"error": failure.type.__name__, "status": failure.value.response.status}
"""


def test_a_download_can_be_waited_for_anywhere_and_stopped(both, spider_file, site):
    def api(hit):
        return plain(hit.path) if hit.headers["X-Token"] == "2" else Reply(401)

    site.fallback = api
    site.routes = {
        "/robots.txt": plain("User-agent: *\nDisallow: /secret"),
        "/token": lambda hit: plain(str(site.count("/token"))),
        "/hello": plain("hello"),
        "/moved": redirect("/hello"),
        "/missing": Reply(404, body="missing"),
        "/cut": b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nshort",
        "/head": Reply(headers={"X-Stop": "keep"}, body="unread"),
        "/refused": Reply(headers={"X-Stop": "fail"}, body="unread"),
        "/long": plain("enough" * 1_000_000),
    }
    theirs, ours = both(spider_file(WAITING), "-s", "RETRY_TIMES=0", exits=1)
    for path in ("/token", "/hello", "/missing", "/cut", "/secret"):
        assert ours.hits[path] == theirs.hits[path], path
    assert (len(ours.items), ours.hits["/token"]) == (14, 2)
    assert {"stopped": True, "text": "enough", "is_whole": False, "length": None} in [
        {key: value for key, value in item.items() if key != "stock"} for item in ours.items
    ]


SEEDED = """
    class Shop(scrapy.Spider):
        name = "shop"

        async def start(self):
            yield {"url": "first"}
            yield Request(SITE + "/")
            yield {"url": "first"}
            yield Request(SITE + "/1")

        def parse(self, response):
            yield {"url": response.url}
"""


def test_items_from_start_come_once_however_often_the_command_is_run(cli, spider_file, site):
    site.fallback = page()
    command = "run", spider_file(SEEDED), "-o", OUTPUT, *QUICK
    for more in (["--max-pages", "1"], [], []):
        cli.run(*command, *more)
    assert cli.paths() == ["/", "/1", "first", "first"]


def test_a_middleware_with_a_plain_generator_still_runs(run, site, silkline):
    class Older:
        def process_spider_output(self, response, result, spider):
            yield from (item | {"by": spider.name} for item in result)

    class Pages(scrapy.Spider):
        name = "pages"

        def parse(self, response):
            yield {"status": response.status}

    site.routes = {"/": page()}
    assert run(Pages, "/", settings={"SPIDER_MIDDLEWARES": {Older: 543}}).healthy
    assert silkline.items() == [{"status": 200, "by": "pages"}]

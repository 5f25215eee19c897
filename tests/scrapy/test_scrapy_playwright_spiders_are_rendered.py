import json
import re
import sys

import pytest
from scrapy_playwright.page import PageMethod

import scrapy
from silkline import Click, Fill, Press, Response, Screenshot, Script, UsageError, Wait
from silkline.scrapy import adapt, replies, unread_settings
from silkline.spider import stored_arguments
from support.command import OUTPUT, QUICK
from support.programs import require
from support.site import page, redirect

URL = "http://shop.test/"
HANDLER = "scrapy_playwright.handler.ScrapyPlaywrightDownloadHandler"
ADDRESS = Script("location.href")


class Pages(scrapy.Spider):
    name = "pages"


@pytest.fixture
def adapter():
    return adapt(Pages)


def rendered(*methods, url=URL, **meta):
    meta = {"playwright": True, "playwright_page_methods": list(methods), **meta}
    return scrapy.Request(url, meta=meta)


def sent(adapter, request):
    """silkline's request, as it comes back from the store."""
    ours = adapter._translator.outward(request)
    ours.cb_kwargs = stored_arguments.unpack(stored_arguments.pack(ours.cb_kwargs))
    return ours


def answered(adapter, request, url=URL, **attributes):
    response = Response(url, page().encode(), request=sent(adapter, request))
    for name, value in {"rendered": True, **attributes}.items():
        setattr(response, name, value)
    return replies.response_for(adapter._translator.inward(response.request, response), response)


def named(adapter):
    unread_settings.name_them(adapter.crawler, adapter._mapped.honoured)
    return sorted(adapter.crawler.left_out._early)


@pytest.mark.parametrize(
    ("method", "steps"),
    [
        (PageMethod("wait_for_load_state", "networkidle"), True),
        (PageMethod("wait_for_selector", "p", state="attached"), [Wait("p")]),
        (PageMethod("wait_for_selector", selector="p", state="hidden"), [Wait("p", "hidden")]),
        (PageMethod("wait_for_timeout", timeout=1500), [Wait(1.5)]),
        (PageMethod("screenshot", path="a.png"), [Screenshot("a.png", full_page=False)]),
        (PageMethod("click", "a[b='>>']", force=True), [Click("a[b='>>']"), ADDRESS]),
        (PageMethod("click", "a:has-text('b')"), [Click("a:has-text('b')"), ADDRESS]),
        (PageMethod("fill", "#q", value="a"), [Fill("#q", "a"), ADDRESS]),
        (PageMethod("type", "#q", "a\n", delay=9), [Fill("#q", "a"), Press("#q"), ADDRESS]),
        (PageMethod("press", "#q", "Tab"), [Press("#q", "Tab"), ADDRESS]),
        (PageMethod("select_option", "#s", label=["A"]), [Fill("#s", "A"), ADDRESS]),
    ],
)
def test_a_method_becomes_steps(adapter, method, steps):
    assert sent(adapter, rendered(method)).render == steps


@pytest.mark.parametrize(
    ("theirs", "said"),
    [
        (rendered(playwright_include_page=True), "playwright_include_page"),
        (rendered(playwright_page_init_callback=print), "playwright_page_init_callback"),
        (rendered(playwright_context_kwargs={"locale": "de"}), "playwright_context_kwargs"),
        (rendered("click"), "holds a str"),
        (rendered(PageMethod(print)), "no Playwright page"),
        (rendered(PageMethod("pdf")), "the methods are"),
        (rendered(PageMethod("screenshot")), "needs a path"),
        (rendered(PageMethod("click", "a", button="right")), "left button"),
        (rendered(PageMethod("click", "a", modifiers=["Shift"])), "modifiers"),
        (rendered(PageMethod("click", "text=More >> nth=1")), "is not CSS"),
        (rendered(PageMethod("click", "role=button")), "is not CSS"),
        (rendered(PageMethod("click", "li:has-text('a') b:has-text('c')")), "is not CSS"),
        (rendered(PageMethod("press", "a", "Control+A")), "one of Enter"),
        (rendered(PageMethod("select_option", "#s", ["a", "b"])), "one option"),
        (rendered(PageMethod("evaluate", "a => a", {1})), "JSON"),
    ],
)
def test_what_would_give_another_page_is_refused(adapter, theirs, said):
    with pytest.raises(UsageError, match=re.escape(said)):
        sent(adapter, theirs)


def test_settings_are_mapped_or_named():
    settings = {
        "DOWNLOAD_HANDLERS": {"http": HANDLER, "https": HANDLER},
        "PLAYWRIGHT_ABORT_REQUEST": "shop.is_image",
        "PLAYWRIGHT_BROWSER_TYPE": "chromium",
        "PLAYWRIGHT_DEFAULT_NAVIGATION_TIMEOUT": "5000",
        "PLAYWRIGHT_LAUNCH_OPTIONS": {"executable_path": "/c", "headless": True, "slow_mo": 1},
        "PLAYWRIGHT_MAX_PAGES_PER_CONTEXT": 2,
    }
    adapter = adapt(Pages, settings)
    assert (adapter.settings.tabs, str(adapter.settings.browser)) == (2, "/c")
    assert sent(adapter, rendered()).timeout == 5
    assert sent(adapter, rendered(PageMethod("click", "a", timeout=9000))).timeout == 9
    assert named(adapter) == [
        "PLAYWRIGHT_LAUNCH_OPTIONS['slow_mo']",
        "the setting PLAYWRIGHT_ABORT_REQUEST",
    ]


def test_another_download_handler_is_still_named():
    adapter = adapt(Pages, {"DOWNLOAD_HANDLERS": {"http": HANDLER, "https": "shop.Handler"}})
    assert named(adapter) == ["the setting DOWNLOAD_HANDLERS"]


def test_a_context_has_its_own_cookies(adapter):
    requests = [rendered(playwright_context=name) for name in (None, "default", "ann")]
    assert [sent(adapter, each).cookie_jar for each in requests] == ["", "", "playwright:ann"]


def test_methods_do_nothing_without_the_key(adapter):
    request = rendered(PageMethod("pdf"), playwright=False, playwright_include_page=True)
    assert sent(adapter, request).render is None


def test_scrapy_playwright_is_not_needed(adapter, monkeypatch):
    for name in ("scrapy_playwright", "scrapy_playwright.page", "playwright"):
        monkeypatch.setitem(sys.modules, name, None)
    assert answered(adapter, rendered()).flags == ["playwright"]


def test_a_result_that_was_left_behind_is_named_and_not_mistaken(adapter):
    methods = PageMethod("evaluate", "1"), PageMethod("click", "a"), PageMethod("evaluate", "2")
    methods[0].result = "from the page before"
    response = answered(adapter, rendered(*methods), script_results=[2, URL])
    assert [each.result for each in response.meta["playwright_page_methods"]] == [None, None, 2]
    assert named(adapter) == ["the result of an evaluate on a page that was then left"]


def test_what_the_browser_did_not_see_is_named(adapter):
    answered(adapter, rendered(PageMethod("click", "a"), url=URL + "#page=2"), rendered=False)
    assert named(adapter) == [
        "a rendered URL's fragment, unless it begins with #/ or #!",
        "page methods on a reply that is not HTML with a 2xx status",
    ]


def test_a_plain_request_that_a_flag_has_rendered_has_its_route_once(adapter):
    hops = [(URL + "a#/x", 302), (URL + "b#/x", 302)]
    response = answered(adapter, scrapy.Request(URL + "a#/x"), URL + "#/x", redirects=hops)
    assert response.url == response.request.url == URL + "#/x"
    assert response.meta["redirect_urls"] == [URL + "a#/x", URL + "b#/x"]


FORM = """<!doctype html><h1>Search</h1>
<a href="/wrong">Go back</a>
<form action="/found"><input name="q"><select name="s"><option>a<option value="b">Bee</select>
<input type="checkbox" name="on"><input type="checkbox" name="kept" checked>
<label><input type="checkbox" name="off" checked>off</label><button>Go</button></form>"""
APP = """<!doctype html><h1></h1><p hidden>late</p><i>going</i>
<button onclick="history.pushState(0, '', '/pushed')">Push</button>
<script>
document.querySelector("h1").textContent = "At " + location.hash;
window.later = () => setTimeout(() => {
  document.querySelector("p").hidden = false;
  document.querySelector("i").remove();
}, 100);
</script>"""
SPIDER = """
    from scrapy_playwright.page import PageMethod as Do

    class Passing:
        def process_response(self, request, response):
            return response

    class App(scrapy.Spider):
        name = "app"

        async def start(self):
            yield Request(SITE + "/", self.home)

        def home(self, response):
            yield Request(SITE + "/moved#/a?n=1", meta={"playwright": True})
            yield Request(SITE + "/form", meta={"playwright": True, "playwright_page_methods": [
                Do("type", "[name=q]", "silk"),
                Do("select_option", "select", label="Bee"),
                Do("check", "[name=on]"),
                Do("check", "[name=kept]"),
                Do("uncheck", "label"),
                Do("click", 'text="Go"'),
                Do("wait_for_url", "**/found?*"),
                Do("evaluate", "function ({a}) { return [a, location.pathname] }", {"a": 1}),
            ]})
            meta = {"playwright": True, "playwright_page_methods": {
                "begin": Do("evaluate", "later(); 6 * 7"),
                "shown": Do("wait_for_selector", "p"),
                "gone": Do("wait_for_selector", "i", state="detached"),
                "ready": Do("wait_for_function", "tag => !document.querySelector(tag)", arg="i"),
                "hash": Do("evaluate", expression="async () => location.hash"),
                "push": Do("click", "button"),
            }}
            yield Request(SITE + "/app#/b?n=1", self.pass_on, meta=meta)

        def pass_on(self, response):
            yield from self.parse(response)
            yield Request(SITE + "/app#/b?n=2", meta=response.meta)

        def parse(self, response):
            methods = response.meta.get("playwright_page_methods", [])
            methods = methods.values() if isinstance(methods, dict) else methods
            yield {
                "asked": response.request.url.removeprefix(SITE),
                "url": response.url.removeprefix(SITE),
                "from": [url.removeprefix(SITE) for url in response.meta.get("redirect_urls", [])],
                "h1": response.css("h1::text").get(),
                "results": [each.result for each in methods if each.method == "evaluate"],
            }
"""


@pytest.mark.parametrize("own", [{}, {"spider.Passing": 543}])
def test_a_spider_gets_what_scrapy_playwright_gives_it(site, cli, spider_file, own):
    require("chromium-headless-shell")
    site.routes = {"/": page(), "/moved": redirect("/app"), "/app": APP, "/form": FORM}
    site.fallback = "<h1>Found</h1>"
    middlewares = "-s", f"DOWNLOADER_MIDDLEWARES={json.dumps(own)}"
    result = cli.run("run", spider_file(SPIDER), "-o", OUTPUT, *QUICK, *middlewares)
    assert "Not honoured" not in result.stderr
    assert sorted(tuple(item.values()) for item in cli.items()) == [
        ("/app#/b?n=1", "/pushed", [], "At #/b?n=1", [42, "#/b?n=1"]),
        ("/app#/b?n=2", "/pushed", [], "At #/b?n=2", [42, "#/b?n=2"]),
        ("/form", "/found?q=silk&s=b&on=on&kept=on", [], "Found", [[1, "/found"]]),
        ("/moved#/a?n=1", "/app#/a?n=1", ["/moved"], "At #/a?n=1", []),
    ]

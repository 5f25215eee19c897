"""A mistake in a spider or a call is answered with advice, and code that takes it works."""

import re
import sys
import textwrap
from contextlib import closing
from pathlib import Path

import pytest

from silkline import Output, Spider, UsageError, crawl
from silkline.testing import make_response, run_callback
from support.command import OUTPUT, QUICK, Running
from support.site import hub, page

PAGES = ["/", "/1", "/2"]
SHOP = """
class Shop(Spider):
    start_urls = [SITE + "/"]
    def parse(self, response, **more):
        yield {"url": response.url}
        yield from response.follow_all(css="a")
"""
SCRAPY = """
import scrapy
class Shop(scrapy.Spider):
    name = "shop"
    start_urls = [SITE + "/"]
    def parse(self, response, **more):
        yield {"url": response.url}
        yield from response.follow_all(css="a")
"""
URLS = 'start_urls = [SITE + "/"]'
LINKS = 'css="a"'
REMOTE = "ftp://127.0.0.1/pages.csv"
LOGIN = 'def login(self): yield Request(SITE + "/loop", callback=self.step)'
STEP = LOGIN.replace("login(self)", "step(self, response)")


@pytest.fixture(autouse=True)
def _three_pages(site):
    site.routes = hub(3)


def before_urls(text):
    return URLS, f"{text}\n    {URLS}"


# The advice; a spider; what is replaced in it by mistake; and what is then replaced as advised.
MISTAKES = {
    "did you forget .get()?": (
        SHOP,
        ("response.url}", 'response.url, "title": response.css("title::text")}'),
        ('::text")', '::text").get()'),
    ),
    "use `yield from` for several": (
        SHOP,
        ("yield from", "yield"),
        ("yield response", "yield from response"),
    ),
    "did you mean css='a'?": (SHOP, (LINKS, '"a"'), ('"a"', "css='a'")),
    "start_urls is a list of URLs": (
        SHOP,
        ('[SITE + "/"]', 'SITE + "/"'),
        ('SITE + "/"', '[SITE + "/"]'),
    ),
    "use start()": (
        SHOP,
        (URLS, 'def start_requests(self): yield Request(SITE + "/")'),
        ("start_requests", "start"),
    ),
    "use settings = Settings(...)": (
        SHOP,
        before_urls("custom_settings = dict(retries=1)"),
        ("custom_settings = dict", "settings = Settings"),
    ),
    "use settings = Settings(accept_status=...)": (
        SHOP,
        before_urls("handle_httpstatus_list = ([404])"),
        ("handle_httpstatus_list = (", "settings = Settings(accept_status="),
    ),
    "did you mean 'retries'?": (
        SHOP,
        before_urls("settings = Settings(retrys=1)"),
        ("retrys", "retries"),
    ),
    "a method of Shop, with any arguments in cb_kwargs": (
        SHOP,
        (LINKS, LINKS + ", callback=lambda r: self.parse(r, n=1)"),
        ("lambda r: self.parse(r, n=1)", "self.parse, cb_kwargs={'n': 1}"),
    ),
    "pass data such as text, numbers, lists or dicts": (
        SHOP,
        (LINKS, LINKS + ", cb_kwargs={'came': response}"),
        ("response})", "['text', 1, {'a': []}]})"),
    ),
    "yield the crawl's pages from start()": (
        SHOP,
        (URLS, f"{LOGIN}\n    {STEP}"),
        (STEP, "def step(self, response): pass\n    def start(self): yield SITE"),
    ),
    "it must be a method of Shop": (
        SCRAPY,
        (LINKS, LINKS + ", callback=lambda r: self.parse(r, n=1)"),
        ("lambda r: self.parse(r, n=1)", "self.parse, cb_kwargs={'n': 1}"),
    ),
}


@pytest.mark.parametrize("advice", MISTAKES)
def test_a_spider_that_is_mended_as_told_gets_every_page(cli, site, spider_file, advice):
    site.routes["/loop"] = page()
    source, mistake, mending = MISTAKES[advice]
    source = source.replace(*mistake)
    first = cli.run(*spider_file(source), exits=None)
    assert first.exit_status
    assert advice in first.stderr
    cli.run(*spider_file(source.replace(*mending)), *["--retry-failed"] * (first.exit_status == 1))
    assert cli.paths() == PAGES


def test_the_file_that_was_meant_can_be_run(cli, spider_file):
    _, _, *options = spider_file(SHOP)
    cli.run("run", re.search(r"did you mean (.+)\?", cli.refusal("run", "spider"))[1], *options)
    assert cli.paths() == PAGES


@pytest.mark.parametrize(
    "base", [SHOP, SHOP + '    name = "shop"', SCRAPY], ids=["own names", "one name", "scrapy"]
)
def test_each_spider_that_is_offered_can_be_chosen(cli, site, spider_file, base):
    spider_file(
        base
        + textwrap.dedent("""
            class One(Shop): start_urls = [SITE + "/1"]
            class Two(Shop): start_urls = [SITE + "/2"]
        """)
    )
    offered = cli.refusal("run", "spider.py").partition("--spider: ")[2].strip().split(", ")
    for number, name in enumerate(offered):
        own = "--state", f"{number}.db", "-o", f"{number}.jsonl"
        cli.run("run", "spider.py", *QUICK, "--spider", name, *own)
    assert [cli.paths(f"{number}.jsonl") for number in range(3)] == [PAGES, ["/1"], ["/2"]]


@pytest.mark.parametrize(
    ("wrong", "advice", "right"),
    [
        ("-s DEPTH_LIMIT=1", "takes flags instead", "--depth 1"),
        ("-a shelf", "-a takes NAME=VALUE", "-a shelf=kitchen"),
    ],
)
def test_a_spider_takes_its_options_as_told(cli, spider_file, wrong, advice, right):
    assert advice in cli.refusal(*spider_file(SHOP), *wrong.split())
    cli.run(*spider_file(SHOP), *right.split())
    assert cli.paths() == PAGES


@pytest.mark.parametrize(
    "settings",
    [
        {"FEEDS": {REMOTE: {"format": "csv"}}},
        {"FEED_URI": REMOTE, "FEED_FORMAT": "csv"},
        {"FEEDS": {REMOTE: {"format": "csv"}}, "FEED_URI": f"{REMOTE}.old", "FEED_FORMAT": "csv"},
    ],
    ids="+".join,
)
def test_a_feed_is_replaced_by_the_flags_that_are_named(cli, spider_file, settings):
    spider_file(f"{SCRAPY}    custom_settings = {settings}")
    flags = cli.refusal("run", "spider.py").partition("Replace it with ")[2]
    cli.type(f"silkline run spider.py --delay 0 {flags.replace('FILE', OUTPUT)}")
    assert cli.paths() == PAGES


@pytest.mark.parametrize(("wrong", "form"), [("shpo", r"mean '(.+)'\?"), ("zzz", r"it has (.+)")])
def test_the_spider_that_a_project_offers_can_be_run(cli, spider_file, monkeypatch, wrong, form):
    spider_file(SCRAPY)
    Path("shop_settings.py").write_text("SPIDER_MODULES = ['spider']")
    monkeypatch.setenv("SCRAPY_SETTINGS_MODULE", "shop_settings")
    monkeypatch.syspath_prepend(cli.directory)
    cli.run("run", re.search(form, cli.refusal("run", wrong))[1], "-o", OUTPUT, *QUICK)
    assert cli.paths() == PAGES


def test_what_the_shell_says_to_try_can_be_typed(silkline, cli, site):
    banner = silkline.run("shell", site.url())
    first, second = re.search(r"try (.+) or (.+)", banner.stdout + banner.stderr).groups()
    assert "A page" in cli.run("shell", site.url(), "-c", first).stdout
    assert site.url("/2") in cli.run("shell", site.url(), "-c", second).stdout


class Pages(Spider):
    def parse(self, response):
        yield {"title": response.css("title::text").get()}


class Kept(Output):
    def __init__(self):
        self.items = {}

    def write(self, items):
        self.items |= items


def test_a_saved_page_is_read_from_the_path_that_was_meant():
    Path("saved.html").write_text(page(title="Saved"))
    with pytest.raises(UsageError, match=re.escape("did you mean Path('saved.html')?")):
        make_response("saved.html")
    assert make_response(Path("saved.html")).css("title::text").get() == "Saved"


def test_a_callback_is_run_as_the_method_of_an_instance():
    with pytest.raises(UsageError, match=re.escape("such as Shop().parse")):
        run_callback(Pages.parse, page())
    assert run_callback(Pages().parse, page()).items == [{"title": "A page"}]


def test_arguments_go_with_the_class(site):
    arguments = {"start_urls": [site.url()]}
    with pytest.raises(UsageError, match="are for a spider class"):
        crawl(Pages(), arguments=arguments)
    assert crawl(Pages, arguments=arguments, output=OUTPUT, delay=0).items == 1


def test_workers_are_started_by_the_call_that_is_named(site, silkline):
    program = f"""
import asyncio, silkline
options = dict(output={OUTPUT!r}, delay=0, workers=2)
try:
    asyncio.run(silkline.acrawl(silkline.Site({site.url()!r}), **options))
except silkline.UsageError as error:
    print(error, flush=True)
silkline.crawl(silkline.Site({site.url()!r}), **options)
"""
    with closing(Running([sys.executable, "-c", program])) as running:
        assert "which crawl() can do" in running.wait().stdout
    assert silkline.paths() == PAGES


def test_a_scrapy_spider_runs_once_the_extra_that_is_named_is_there(cli, silkline, spider_file):
    absent = Path("scrapy.py")  # `python -m` looks in this folder first
    absent.write_text("raise ModuleNotFoundError(name='scrapy')")
    assert "with its `scrapy` extra" in silkline.run(*spider_file(SCRAPY), exits=2).stderr
    absent.unlink()
    cli.run(*spider_file(SCRAPY))
    assert cli.paths() == PAGES


def test_outputs_that_are_given_names_each_get_the_items(run):
    outputs = [Kept(), Kept()]
    with pytest.raises(UsageError, match="set `name` on each"):
        run(Pages, "/", output=outputs)
    outputs[0].name, outputs[1].name = "one", "two"
    run(Pages, "/", output=outputs)
    assert [len(each.items) for each in outputs] == [1, 1]


def test_an_output_that_is_given_the_method_it_needs_gets_the_items(run):
    class Bare(Output):
        pass

    with pytest.raises(UsageError, match=re.escape("needs a write(self, items) method")):
        run(Pages, "/", output=Bare())
    kept = []
    Bare.write = lambda _self, items: kept.extend(items.values())
    run(Pages, "/", output=Bare())
    assert kept == [{"title": "A page"}]

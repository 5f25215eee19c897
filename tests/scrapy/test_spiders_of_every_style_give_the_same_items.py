import gzip
import json
from pathlib import Path

import pytest

import scrapy
from support.site import Reply, page, plain, redirect

STYLES = Path(__file__).with_name("styles")
ITEMS = {
    "asynchronous": 3,
    "loaded": 3,
    "mapped": 6,
    "paginated": 6,
    "posting": 3,
    "redirected": 5,
    "ruled": 7,
    "xml_feed": 2,
}


def shelf(numbers, more=""):
    return "".join(f'<a class="book" href="/book/{n}">Book {n}</a>' for n in numbers) + more


def echo(hit):
    names = "Content-Type", "Cookie", "User-Agent", "X-Shop"
    seen = {name: hit.headers[name] for name in names} | {"body": hit.body.decode()}
    return Reply(headers={"Content-Type": "application/json"}, body=json.dumps(seen))


def shop(site):
    xml = {"Content-Type": "application/xml"}
    books = {f"/book/{n}": f'<h1>Book {n}</h1><p class="price">£{n}.50</p>' for n in range(1, 7)}
    listed = "".join(f"<url><loc>{site.url(path)}</loc></url>" for path in [*books, "/form"])
    index = f"<sitemapindex><sitemap><loc>{site.url('/map.xml.gz')}</loc></sitemap></sitemapindex>"
    form = '<form method="post" action="/echo"><input name="token" value="t"><input name="user">'
    return books | {
        "/": shelf([1, 2, 3], '<a class="next" href="/page/2">next</a>'),
        "/page/2": shelf([4, 5, 6], '<a class="next" href="/page/2">next</a>'),
        "/robots.txt": plain(f"Sitemap: {site.url('/index.xml')}"),
        "/index.xml": Reply(headers=xml, body=index),
        "/map.xml.gz": Reply(
            headers={"Content-Type": "application/gzip"},
            body=gzip.compress(f"<urlset>{listed}</urlset>".encode()),
        ),
        "/books.xml": Reply(headers=xml, body='<a><book id="1">É</book><book id="2">B</book></a>'),
        "/form": Reply(headers={"Set-Cookie": "session=7"}, body=form),
        "/echo": echo,
        "/moved": redirect("/moved/again", 301),
        "/moved/again": redirect("/book/1"),
        "/refreshed": '<meta http-equiv="refresh" content="0; url=/book/2">',
        "/latin": Reply(
            headers={"Content-Type": "text/html; charset=latin-1", "Content-Encoding": "gzip"},
            body=gzip.compress("<h1>Café</h1>".encode("latin-1")),
        ),
    }


@pytest.mark.parametrize("style", sorted(path.stem for path in STYLES.glob("*.py")))
def test_the_items_are_those_of_scrapy_runspider(both, site, style):
    site.routes = shop(site)
    site.fallback = "<h1>Any other page</h1>"
    _, ours = both(STYLES / f"{style}.py", "-a", f"site={site.url('')}", in_process=True)
    assert len(ours.items) == ITEMS[style]
    assert "Not honoured" not in ours.stderr


def test_the_older_start_requests_is_still_read(run, site, silkline):
    class Older(scrapy.Spider):
        name = "older"

        def start_requests(self):
            return [scrapy.Request(site.url("/asked"))]

        def parse(self, response):
            yield {"url": response.url}

    site.fallback = page()
    run(Older, "/unread")
    assert silkline.paths() == ["/asked"]


def test_allowed_domains_may_grow_and_a_request_may_be_let_past_them(run, site, silkline):
    class Roaming(scrapy.Spider):
        name = "roaming"
        allowed_domains = ["127.0.0.1"]

        def parse(self, response):
            self.allowed_domains = ["127.0.0.1", "a.localhost"]
            yield scrapy.Request(site.url("/added", host="a.localhost"), self.page)
            yield scrapy.Request(site.url("/let", host="b.localhost"), self.page, dont_filter=True)
            yield scrapy.Request(site.url("/offsite", host="b.localhost"), self.page)

        def page(self, response):
            yield {"url": response.url}

    site.fallback = page()
    report = run(Roaming, "/", allow_private=True)
    assert silkline.paths() == ["/added", "/let"]
    assert report.counters["offsite/filtered"] == 1

"""A part of a page that would be copied many times gives a small item, or `too_large`."""

import resource

import pytest

from silkline import Request, Response, Spider
from silkline.errors import PageLimitError
from support.site import Reply, page, redirect

LONG = "/" + "x" * 20_000 + "/"
BASE = f'<base href="{LONG}">'
LINKS = "".join(f"<a href={n}>{n}</a>" for n in range(5000))
WORDS = "word " * 20_000
PAGES = {
    "link round blocks": f'<a href="{LONG}">' + "<p>x" * 500,
    "link round many blocks": f'<a href="{LONG}">' + "<p>x" * 8000,
    "link that is reopened": f'<p><a href="{LONG}">' + "x<p>" * 8000,
    "reopened on a short page": f'<p><a href="{LONG[:14_000]}">' + "x<p>" * 3900,
    "font that is reopened": f'<p><font title="a>b{LONG}">' + "x<p>" * 8000,
    "link with many labels": f'<p><a href="{LONG}">' + "".join(f"{n}<p>" for n in range(500)),
    "base over links": BASE + LINKS,
    "base over images": BASE + "<img src=a>" * 5000,
    "base over few links": BASE + "<a href=a>b</a>" * 300,
    "deep quotes": "<blockquote>" * 40 + "<pre>" + "x\n" * 50_000,
    "deep lists": "<ol start=99999999><li>" * 40 + "<pre>" + "x\n" * 50_000,
    "spans": "<table>" + "<tr><td colspan=9999999 rowspan=9999999>x<td>y" * 2000,
    "headings in headings": "<h2><div>" * 1000 + WORDS,
    "links in links": "<a href=a><object>" * 1000 + WORDS,
    "language of code": f'<div class="language-{LONG[1:-1]}">' + "<pre>x</pre>" * 2000,
}


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


@pytest.mark.parametrize(
    "options",
    [
        ("--fields", "url,markdown"),
        ("--fields", "url,links,headings,text"),
        ("--fields", "url,text", "-o", "pages.sqlite"),
    ],
    ids=["markdown", "lists", "outline"],
)
def test_each_page_gives_little_or_fails_alone(site, silkline, tmp_path, options):
    site.routes = {f"/{n}": markup for n, markup in enumerate(PAGES.values())}
    site.routes["/"] = page(*site.routes)
    silkline.crawl(site.url(), "--depth", 1, *options, exits=1, preexec_fn=cap_memory)
    failures = silkline.failures()
    assert {line["kind"] for line in failures} == {"too_large"}
    assert len(failures) + len(silkline.items()) == len(site.routes)
    assert "/0" in silkline.paths()
    assert sum(path.stat().st_size for path in tmp_path.glob("pages.*")) < 2_000_000


def test_a_long_url_is_not_the_referrer_of_very_many_requests(site, silkline):
    absolute = page(*(site.url(f"/{n}") for n in range(1000)))
    site.routes = {"/": page("/moved"), "/moved": redirect(LONG), LONG: absolute}
    silkline.crawl(site.url(), exits=1)
    assert [line["kind"] for line in silkline.failures()] == ["too_large"]


def test_nor_is_it_inherited_by_them(site, run):
    failed = []

    class Many(Spider):
        def parse(self, response):
            paths = ["/list"] if response.depth == 0 else range(1000)
            yield from (Request(site.url(f"/{path}")) for path in paths)

        def on_error(self, failure):
            failed.append(failure.kind)

    site.fallback = page()
    run(Many, LONG)
    assert failed == ["too_large"]


def test_nor_is_it_the_base_of_a_sitemap(site, silkline):
    entries = "".join(f"<url><loc>{n}</loc></url>" for n in range(1000))
    sitemap = Reply(headers={"Content-Type": "text/xml"}, body=f"<urlset>{entries}</urlset>")
    site.routes = {"/sitemap.xml": redirect(LONG), LONG: sitemap}
    silkline.crawl(site.url("/sitemap.xml"), exits=1)
    assert [line["kind"] for line in silkline.failures()] == ["too_large"]


def test_a_spider_cannot_follow_or_submit_its_way_round_the_limits():
    with pytest.raises(PageLimitError, match="copied"):
        Response("http://a.test/", (BASE + LINKS).encode()).follow_all(css="a")
    form = f'<form><select multiple name="{LONG}">' + "<option selected>" * 2000
    with pytest.raises(PageLimitError, match="form"):
        Response("http://a.test/", form.encode()).submit()


def test_long_attributes_and_urls_that_are_not_copied_are_read():
    download = f'<a href="data:,{"x" * 500_000}">file</a>'
    response = Response("http://a.test/?" + "q" * 1500, (download + LINKS).encode())
    assert len(response.links()) == 5000

"""Past a limit, one page fails with its reason, and the crawl goes on."""

import gzip
import resource
import zlib
from contextlib import closing

import pytest

from silkline.errors import PageLimitError
from silkline.extract import document
from support.site import ROBOTS, Reply, hub, page, plain
from support.streams import HEAD, Stream, StreamingSite


@pytest.fixture
def site():
    with closing(StreamingSite()) as running:
        yield running


def reasons(lines):
    return {line["url"].rpartition("/")[2]: f"{line['kind']}: {line['message']}" for line in lines}


def gzip_bomb(megabytes):
    """Fully flushed blocks stand alone, so one can be repeated. The end is never reached."""
    packer = zlib.compressobj(wbits=31)
    first, block = (packer.compress(bytes(1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in "12")
    return first + block * (megabytes - 1)


def hostile_routes():
    bad = {
        "/bomb": Reply(headers={"Content-Encoding": "gzip"}, body=gzip_bomb(2048)),
        "/endless": Stream(b"<p>more</p>" * 10_000),
        "/drip": Stream(b".", gap=0.1),
        "/nested": "<div>" * 100_000,
    }
    deep = {"/deep/" + "more/" * n: page("more/") for n in range(50)}
    return hub(20) | bad | deep | {"/1": page(*bad, "/deep/")}


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


def test_a_hostile_site_ends_by_itself_within_a_gigabyte(site, silkline):
    site.routes = hostile_routes()
    silkline.crawl(site.url(), "--timeout", 5, exits=1, preexec_fn=cap_memory)
    assert silkline.paths() == sorted([*hub(20), *("/deep/" + "more/" * n for n in range(4))])
    why = reasons(silkline.failures())
    assert sorted(why) == ["bomb", "drip", "endless", "nested"]
    assert "--max-size" in why["bomb"]
    assert "--max-size" in why["endless"]
    assert why["drip"].startswith("timeout")
    assert "nests" in why["nested"]
    assert [line["kind"] for line in silkline.skipped()] == ["trap"]


def test_each_size_limit_names_itself_and_is_not_retried(site, silkline):
    members = gzip.compress(b" ") + gzip.compress(bytes(200_000))
    bad = {
        "/line": (HEAD + b"A: " + b"a" * 110_000 + b"\r\n\r\n", "headers"),
        "/lines": (HEAD + (b"A: " + b"a" * 4000 + b"\r\n") * 100 + b"\r\n", "headers"),
        "/many": (Stream(b"A: a\r\n" * 1000, start=HEAD), "headers"),
        "/declared": (HEAD + b"Content-Length: 99999999999\r\n\r\n<p>", "--max-size"),
        "/over": (Reply(body=b" " * 100_001), "--max-size"),
        "/members": (Reply(headers={"Content-Encoding": "gzip"}, body=members), "--max-size"),
        "/links": (page(*(f"/{n}" for n in range(11))), "--max-links"),
    }
    site.routes = {path: route for path, (route, _) in bad.items()}
    site.routes |= {"/": page(*bad, "/exact"), "/exact": Reply(body=b" " * 100_000)}
    silkline.crawl(site.url(), "--max-size", 100_000, "--max-links", 10, exits=1)
    assert silkline.paths() == ["/", "/exact"]
    failures = silkline.failures()
    assert {(line["kind"], line["attempts"]) for line in failures} == {("too_large", 1)}
    why = reasons(failures)
    assert [path for path, (_, word) in bad.items() if word not in why[path[1:]]] == []


def test_an_absurd_wait_is_not_waited_for(site, make_site, silkline):
    slow = make_site({ROBOTS: plain("User-agent: *\nCrawl-delay: 86400")}, address="127.0.0.2")
    site.routes = hub(5) | {"/1": Reply(429, {"Retry-After": 86400})}
    site.routes[ROBOTS] = Stream(b"# more\n" * 1000)
    silkline.crawl(site.url(), slow.url(), exits=1)
    assert silkline.paths() == ["/", "/2", "/3", "/4"]
    assert "--max-wait" in reasons(silkline.failures())["1"]
    assert "--max-crawl-delay" in reasons(silkline.skipped())[""]
    assert slow.paths() == []


@pytest.mark.parametrize("tags", ["<div>", "<B>", "<table><td>", "<ul><li>", "<svg>", "<template>"])
def test_deep_nesting_is_refused_wherever_it_starts(tags):
    with pytest.raises(PageLimitError, match="nests"):
        document.parse("<p>words</p>" * 20_000 + tags * 30_000)


@pytest.mark.parametrize(
    "row",
    ["<p>x", "<li><div>x", "<tr><td><font size=2>x", "<option>x", "<br>", "<b id={}>x</b><p>"],
)
def test_a_long_sloppy_page_is_not_refused(row):
    rows = "".join(row.format(n) for n in range(30_000))
    assert document.parse(("<table>" if "<tr>" in row else "") + rows).body


def test_pages_that_would_fill_the_memory_are_refused():
    with pytest.raises(PageLimitError, match="tags open"):
        document.parse("".join(f"<p><font color=#{n:06}>x" for n in range(2000)))
    with pytest.raises(PageLimitError, match="1,500,000 tags"):
        document.parse("<br>" * (document.MAX_TAGS + 1))

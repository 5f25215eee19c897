"""A crawl finds the pages that only a sitemap lists."""

from gzip import compress

from support.command import paths_of
from support.site import Reply, page, plain, redirect


def urlset(*links):
    return f"<urlset>{''.join(f'<url><loc>{each}</loc></url>' for each in links)}</urlset>"


def index(*links):
    entries = "".join(f"<sitemap><loc>{each}</loc></sitemap>" for each in links)
    return f"<sitemapindex>{entries}</sitemapindex>"


def xml(body, kind="application/xml", **headers):
    return Reply(headers={"Content-Type": kind, **headers}, body=body)


def pages(*paths):
    return dict.fromkeys(paths, page())


def test_gzip_is_read_however_it_is_sent(site, cli):
    a, b, c, d = (urlset(f"/{name}").encode() for name in "abcd")
    encoded = {"Content-Encoding": "gzip"}
    site.routes = pages("/", "/a", "/b", "/c", "/d") | {
        "/robots.txt": plain(f"sitemap: {site.url('/all')}\nSitemap: /4.xml.gz"),
        "/all": xml(index("/1.xml.gz", "/2.xml.gz", "/3.xml.gz", "/all")),
        "/1.xml.gz": xml(compress(a), "application/x-gzip"),
        "/2.xml.gz": xml(compress(b), **encoded),
        "/3.xml.gz": xml(compress(compress(c)), "application/gzip", **encoded),
        "/4.xml.gz": xml(d, "application/gzip"),
    }
    cli.crawl(site.url(), "--sitemap")
    assert cli.paths() == ["/", "/a", "/b", "/c", "/d"]
    assert site.count("/all") == 1


def test_sitemap_xml_is_tried_only_with_the_flag_and_even_if_the_seed_fails(site, cli):
    site.routes = pages("/", "/a") | {"/sitemap.xml": xml(urlset("/a"))}
    cli.crawl(site.url())
    assert site.paths() == ["/"]
    cli.crawl(site.url("/gone"), "--sitemap", "--overwrite", "--max-failed", 100)
    assert cli.paths() == ["/a"]


def test_a_missing_sitemap_is_flagged_but_is_no_failure(make_site, cli):
    answers = Reply(404), Reply(500), page(), redirect("/")
    sites = [make_site({"/": page(), "/sitemap.xml": each}) for each in answers]
    result = cli.crawl(*(each.url() for each in sites), "--sitemap")
    assert len(cli.items()) == 4
    assert "sitemaps missing or left unread: 4" in result.stderr


def test_a_seed_may_be_a_sitemap_with_or_without_the_flag(site, cli):
    seeds = {
        "/sitemap.xml": xml(urlset("/a")),
        "/sitemap.txt": plain(site.url("/b")),
        "/?feed=rss2": xml("<rss><item><link>/c</link></item></rss>", "application/rss+xml"),
        "/map.php": urlset("/d"),  # sent as HTML
        "/moved": redirect("/map"),
        "/feed/": page("/f"),  # only named like one
    }
    listed = ["/a", "/b", "/c", "/d", "/e", "/f"]
    site.routes = seeds | pages(*listed) | {"/map": xml(urlset("/e"))}
    for flag in [], ["--sitemap"]:
        cli.crawl(*map(site.url, seeds), *flag, "--overwrite")
        assert cli.paths() == [*listed, "/feed/"]


def test_listed_pages_are_at_depth_0_and_obey_scope_and_robots(site, make_site, cli):
    other = make_site()
    site.routes = {
        "/robots.txt": plain("User-agent: *\nDisallow: /closed"),
        "/sitemap.xml": xml(index("/inner.xml", "/foreign.xml")),
        "/inner.xml": xml(urlset("/a", "/closed", "/old", "http://[bad/")),
        "/foreign.xml": xml(urlset(other.url())),
        "/": page("/deeper"),
        "/a": page("/deeper"),
    }
    cli.crawl(site.url(), "--sitemap", "--depth", 0, "--exclude", "old")
    assert cli.paths() == ["/", "/a"]
    assert {item["depth"] for item in cli.items()} == {0}
    assert sorted(note["kind"] for note in cli.skipped()) == ["bad_url", "robots", "scope"]
    assert not other.count()


def test_sitemaps_do_not_use_up_max_pages(site, cli):
    listed = [f"/{n}" for n in range(6)]
    site.routes = pages(*listed) | {"/i.xml": xml(index("/s.xml")), "/s.xml": xml(urlset(*listed))}
    cli.crawl(site.url("/i.xml"), "--max-pages", 4)
    assert len(cli.items()) == 4
    cli.crawl(site.url("/i.xml"))
    assert cli.paths() == listed


def test_a_sitemap_past_a_limit_is_listed_and_the_crawl_goes_on(site, silkline):
    site.routes = {f"/{n}.xml": xml(index(f"/{n + 1}.xml")) for n in range(9)} | {
        "/sitemap.xml": xml(index("/2.xml", "/bomb.xml.gz", "/long.xml", "/good.xml")),
        "/bomb.xml.gz": xml(compress(bytes(1 << 20)) * 100),
        "/long.xml": xml(urlset(*range(11))),
        "/good.xml": xml(urlset("/a")),
        **pages("/", "/a"),
    }
    silkline.crawl(site.url(), "--sitemap", "--max-links", 10, "--max-failed", 100)
    assert silkline.paths() == ["/", "/a"]
    failures = silkline.failures()
    assert paths_of(failures) == ["/bomb.xml.gz", "/long.xml"]
    assert {note["kind"] for note in failures} == {"too_large"}
    assert paths_of(silkline.skipped()) == ["/6.xml"]

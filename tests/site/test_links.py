"""Which pages a crawl asks for, and what it writes about each."""

from datetime import datetime

from support.command import QUICK, json_lines, paths_of
from support.site import Reply, hub, page, redirect, tree
from support.waiting import wait_until


def test_every_reachable_page_is_fetched_and_written_once(site, cli):
    site.routes = {
        "/": page("/a", "/a#top", "a", site.url("/a"), "/b?x=1", "/b?x=2", "#top"),
        "/a": page("/", "/a", "/b?x=1"),
        "/b?x=1": page("/"),
        "/b?x=2": page("/a#end"),
        "/unlinked": page(),
    }
    cli.crawl(site.url())
    assert cli.paths() == site.paths() == ["/", "/a", "/b?x=1", "/b?x=2"]


def test_links_are_resolved_as_a_browser_does(site, cli):
    site.routes = {
        "/": page(" \t/spaced\n", "x\\..\\d\\a.html", "/café", "/x/../based", "/q?a=1&b=2"),
        "/based": '<base href="/docs/"><a href="a">a</a>',
    }
    site.fallback = page()
    cli.crawl(site.url())
    expected = ["/", "/based", "/caf%C3%A9", "/d/a.html", "/docs/a", "/q?a=1&b=2", "/spaced"]
    assert site.paths() == expected


def test_links_that_are_not_web_pages_do_not_spoil_the_rest(site, cli):
    bad = ["mailto:a@shop.localhost", "javascript:void(0)", "http://[your-ip/", "//localhost:abc/"]
    site.routes = {"/": page(*bad, "/good"), "/good": page()}
    cli.crawl(site.url())
    assert cli.paths() == ["/", "/good"]


def test_an_item_has_the_default_fields(site, cli):
    site.routes["/"] = (
        '<html lang="fr"><head><title>Thé</title><meta name="description" content="Du thé">'
        "<script>hidden()</script></head><body><p>Une tasse de thé.</p></body></html>"
    )
    cli.crawl(site.url())
    [item] = cli.items()
    datetime.fromisoformat(item.pop("fetched_at"))
    text = item.pop("text")
    assert "Une tasse de thé." in text
    assert "hidden" not in text
    assert item == {
        "url": site.url(),
        "status": 200,
        "title": "Thé",
        "description": "Du thé",
        "language": "fr",
        "depth": 0,
    }


def test_an_item_has_only_the_fields_asked_for_in_their_order(site, cli):
    site.routes = {"/": page("a", title="Home"), "/a": page()}
    cli.crawl(site.url(), "--fields", "title,url,links,html")
    home = cli.items()[0]
    assert list(home) == ["title", "url", "links", "html"]
    assert home["links"] == [site.url("/a")]
    assert home["html"] == site.routes["/"]


def test_without_an_output_standard_output_holds_the_items_alone(site, silkline):
    site.routes = hub(5)
    result = silkline.run("crawl", site.url(), *QUICK)
    assert paths_of(json_lines(result.stdout)) == sorted(site.routes)


def test_each_output_gets_every_item(site, cli):
    site.routes = tree(20)
    cli.crawl(site.url(), "-o", "copy.jsonl")
    assert cli.paths() == sorted(site.routes)
    assert cli.items("copy.jsonl") == cli.items()


def test_a_large_download_is_not_downloaded(site, silkline):
    # Under --max-size, yet far more than the sockets' buffers hold.
    download = Reply(headers={"Content-Type": "application/zip"}, body=bytes(30_000_000))
    site.routes = {"/": page("/download", "/a"), "/download": download, "/a": page()}
    silkline.crawl(site.url())
    assert silkline.paths() == ["/", "/a"]
    [skipped] = silkline.skipped()
    assert (skipped["url"], skipped["kind"]) == (site.url("/download"), "not_html")
    downloads = [hit for hit in site.hits("/download") if hit.method == "GET"]
    wait_until(lambda: all(hit.abandoned for hit in downloads), "the download to be dropped", 10)


def test_a_page_over_the_size_limit_fails_as_too_large(site, cli):
    site.routes = {"/": page("/big"), "/big": page(text="word " * 100_000)}
    cli.crawl(site.url(), "--max-size", 100_000, exits=1)
    assert cli.paths() == ["/"]
    assert [failure["kind"] for failure in cli.failures()] == ["too_large"]
    assert site.count("/big") == 1


def test_a_redirected_page_is_written_under_its_final_url_at_the_same_depth(site, cli):
    site.routes = {
        "/": page("/old"),
        "/old": redirect("/older", 301),
        "/older": redirect("/new/", 308),
        "/new/": page("child"),
        "/new/child": page(),
    }
    cli.crawl(site.url(), "--depth", 2)
    depths = {item["url"]: item["depth"] for item in cli.items()}
    assert depths == {site.url(): 0, site.url("/new/"): 1, site.url("/new/child"): 2}


def test_redirects_to_one_page_give_one_item(site, cli):
    site.routes = {
        "/": page("/a", "/b", "/c", "/target"),
        "/a": redirect("/target"),
        "/b": redirect("/target#part"),
        "/c": redirect("/"),
        "/target": page(),
    }
    cli.crawl(site.url())
    assert cli.paths() == ["/", "/target"]


def test_a_page_that_redirects_to_itself_fails_as_a_redirect_loop(site, cli):
    site.routes = {"/": page("/loop"), "/loop": redirect("/loop")}
    cli.crawl(site.url(), exits=1)
    [failure] = cli.failures()
    assert (failure["url"], failure["kind"]) == (site.url("/loop"), "redirect_loop")

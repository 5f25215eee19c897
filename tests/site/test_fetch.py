"""`fetch`: a list of URLs in, a status or an error for each out."""

from support.command import OUTPUT, QUICK, json_lines, paths_of
from support.site import Reply, page, plain, redirect


def fetch(silkline, *arguments, **options):
    result = silkline.run("fetch", *QUICK, "--retries", 0, *arguments, **options)
    return json_lines(result.stdout)


def test_each_url_gives_one_item_and_no_link_is_followed(site, cli):
    site.routes = {"/": page("/linked"), "/notes": plain("notes"), "/broken": Reply(500)}
    statuses = {"/": 200, "/notes": 200, "/missing": 404, "/broken": 500}
    items = fetch(cli, *map(site.url, statuses))
    assert paths_of(items) == site.paths() == sorted(statuses)
    assert all(item.keys() == {"url", "status", "error"} for item in items)
    assert {item["url"]: item["status"] for item in items} == {
        site.url(path): status for path, status in statuses.items()
    }
    assert all(item["error"] is None for item in items if item["status"] == 200)


def test_a_url_with_no_reply_has_an_error_and_no_status(site, cli):
    site.down()
    [item] = fetch(cli, site.url())
    assert (item["url"], item["status"]) == (site.url(), None)
    assert item["error"]


def test_urls_that_redirect_to_one_page_each_keep_their_item(site, cli):
    site.routes = {"/a": redirect("/c"), "/b": redirect("/c"), "/c": page()}
    items = fetch(cli, *map(site.url, site.routes))
    assert paths_of(items) == ["/a", "/b", "/c"]
    assert {item["status"] for item in items} == {200}


def test_urls_come_from_arguments_and_a_seed_file(site, cli, tmp_path):
    (tmp_path / "urls.txt").write_text(f"{site.url('/a')}\n\n{site.url('/b')}\n")
    assert paths_of(fetch(cli, site.url("/c"), "--seeds", "urls.txt")) == ["/a", "/b", "/c"]


def test_urls_come_from_standard_input(site, silkline, tmp_path):
    (tmp_path / "urls.txt").write_text(f"{site.url('/a')}\n{site.url('/b')}")
    with (tmp_path / "urls.txt").open() as urls:
        assert paths_of(fetch(silkline, "--seeds", "-", stdin=urls)) == ["/a", "/b"]


def test_a_second_fetch_asks_again_and_publishes_whatever_it_finds(site, cli):
    for status in (200, 500):
        site.routes["/"] = Reply(status)
        fetch(cli, site.url(), "-o", OUTPUT)
        assert [item["status"] for item in cli.items()] == [status]

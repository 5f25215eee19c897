"""`check` gives every broken link once, with every page that links to it."""

import os
from contextlib import closing
from pathlib import Path

import pytest

from support.command import QUICK, json_lines
from support.fleets import wait_for_workers
from support.redis_server import RedisServer
from support.site import Gate, Reply, page, plain, redirect

GIT_DOC = Path("/usr/share/doc/git-doc")


def broken(items, site):
    """The status and the linking pages of each link, without the site's own origin."""
    origin = site.url("")
    found = {
        item["url"].removeprefix(origin): (
            item["status"],
            [source.removeprefix(origin) for source in item["linked_from"]],
        )
        for item in items
    }
    assert len(found) == len(items)
    return found


def check(silkline, site, *options, exits=1):
    result = silkline.run("check", site.url(), *QUICK, *options, exits=exits)
    return broken(json_lines(result.stdout), site)


def test_every_linking_page_is_named_and_a_mended_site_passes(site, silkline):
    site.routes = {
        "/": page("/a", "/gone", "/error", "mailto:jo@localhost", "/file.pdf"),
        "/a": page("/gone#top", "/b"),
        "/b": '<meta name="robots" content="noindex,nofollow">' + page("/gone?utm_source=b"),
        "/error": Reply(500),
        "/file.pdf": Reply(headers={"Content-Type": "application/pdf"}),
    }
    assert check(silkline, site) == {"/gone": (404, ["/", "/a", "/b"]), "/error": (500, ["/"])}
    site.fallback = site.routes["/error"] = page()
    assert check(silkline, site, exits=0) == {}


def test_a_link_is_judged_by_where_it_leads(site, cli):
    site.routes = {
        "/": page("/old", "/older", "/gone", "/loop", "/moved", "/new"),
        "/old": redirect("/gone"),
        "/older": redirect("/old"),
        "/loop": redirect("/loop"),
        "/moved": redirect("/new"),
        "/new": page("/old"),
    }
    assert check(cli, site) == {
        "/gone": (404, ["/"]),
        "/old": (404, ["/", "/new"]),
        "/older": (404, ["/"]),
        "/loop": (302, ["/"]),
    }


def test_a_malformed_link_is_broken_unless_excluded(site, cli):
    site.routes = {"/": page("/a", "http://[your-ip/"), "/a": page("http://[your-ip/", "http://")}
    expected = {"http://[your-ip/": (None, ["/", "/a"]), "http://": (None, ["/a"])}
    assert check(cli, site) == expected
    assert check(cli, site, "--exclude", "your-ip|//$", exits=0) == {}


def test_an_example_address_is_listed_but_not_broken(site, cli):
    site.routes = {"/": page("http://<server>/repo.git")}
    assert check(cli, site, exits=0) == {}
    assert [note["kind"] for note in cli.skipped()] == ["placeholder"]


def test_outside_links_are_tried_on_request_and_never_followed(site, make_site, cli):
    other = make_site({"/": page("/deeper", "http://[x"), "/moved": redirect("/gone")})
    dead = make_site()
    dead.down()
    site.routes = {
        "/": page("/a", "/out", other.url(), other.url("/moved"), dead.url()),
        "/a": page(other.url("/moved")),
        "/out": redirect(other.url("/lost")),
    }
    assert check(cli, site, exits=0) == {}
    assert not other.count()
    assert check(cli, site, "--external", "--patience", 1) == {
        other.url("/moved"): (404, ["/", "/a"]),
        "/out": (404, ["/"]),
        dead.url(): (None, ["/"]),
    }
    assert other.paths() == ["/", "/gone", "/lost", "/moved"]


def test_a_sitemap_counts_as_a_linking_page(site, cli):
    listed = plain(f"{site.url('/gone')}\n{site.url('/stale')}")
    site.routes = {"/": page("/gone"), "/sitemap.xml": listed}
    assert check(cli, site, "--sitemap") == {
        "/gone": (404, ["/", "/sitemap.xml"]),
        "/stale": (404, ["/sitemap.xml"]),
    }


def held_site(make_site):
    """A site whose last page waits at a gate, and what `check` should find on it."""
    paths = [f"/p{number:02}" for number in range(20)]
    gate = Gate(page("/gone", "/late", "http://[x"))
    routes = {path: page("/gone", f"{path}/gone", "http://[x") for path in paths}
    site = make_site(routes | {"/": page(*paths, "/slow"), "/slow": gate})
    expected = {f"{path}/gone": (404, [path]) for path in paths} | {"/late": (404, ["/slow"])}
    everywhere = [*paths, "/slow"]
    return site, gate, expected | {"/gone": (404, everywhere), "http://[x": (None, everywhere)}


def test_a_kill_loses_no_link_and_no_linking_page(make_site, silkline, cli):
    site, gate, expected = held_site(make_site)
    command = "check", site.url(), "-o", "broken.jsonl", *QUICK
    running = silkline.start(*command)
    site.wait_for(1, "/slow")
    site.wait_for(1, "/p10/gone")
    running.kill()
    gate.open()
    cli.run(*command, exits=1)
    assert broken(silkline.items("broken.jsonl"), site) == expected
    assert site.count("/") == 1


def test_two_workers_on_redis_write_one_report(make_site, silkline, tmp_path_factory):
    site, gate, expected = held_site(make_site)
    with closing(RedisServer(tmp_path_factory.mktemp("redis"))) as server:
        command = "check", site.url(), "-o", "broken.jsonl", "--state", server.url, *QUICK
        workers = [silkline.start(*command) for _ in range(2)]
        wait_for_workers(server.url, 2)
        gate.open()
        for worker in workers:
            worker.wait(exits=1)
    assert broken(silkline.items("broken.jsonl"), site) == expected


def test_the_git_manual_has_one_broken_target(make_site, cli):
    if not (GIT_DOC / "git.html").exists():
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("git-doc is not installed; see scripts/install-servers")
    files = {f"/{path.relative_to(GIT_DOC)}": path for path in GIT_DOC.rglob("*") if path.is_file()}

    def serve(hit):
        if not (path := files.get(hit.path)):
            return Reply(404)
        return Reply(body=path.read_bytes()) if path.suffix == ".html" else plain("")

    site = make_site(fallback=serve)
    linking = sorted(name for name, path in files.items() if b'"git-p4.html' in path.read_bytes())
    assert linking == ["/git.html", "/index.html"]
    result = cli.run("check", site.url("/index.html"), *QUICK, exits=1)
    assert broken(json_lines(result.stdout), site) == {"/git-p4.html": (404, linking)}

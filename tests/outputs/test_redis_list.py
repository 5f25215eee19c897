"""`-o redis://…`"""

import json
import shutil

import pytest

from support.command import QUICK, paths_of
from support.site import Gate, hub, page, tree
from support.waiting import wait_until


@pytest.fixture
def crawl(site):
    return "crawl", site.url(), *QUICK, "--per-host", 8, "--name", "shop"


def pop_all(server):
    return [json.loads(each) for each in server.client.lpop("shop:items", 10_000) or []]


def test_a_reader_that_pops_gets_each_item_once_across_kills(site, silkline, cli, server, crawl):
    pages = tree(600, delay=0.005)
    gates = {path: Gate(pages[path]) for path in ("/1", "/2", "/599")}
    site.routes = pages | gates
    items = []
    for path in ("/1", "/2"):
        running = silkline.start(*crawl, "-o", server.url)
        gates[path].open()
        items += wait_until(lambda: pop_all(server), "more items")
        running.kill()
        items += pop_all(server)
    gates["/599"].open()
    cli.run(*crawl, "-o", server.url)
    assert paths_of(items + pop_all(server)) == sorted(pages)


def test_items_that_the_state_does_not_know_were_pushed_are_not_pushed_again(
    site, cli, server, crawl, tmp_path
):
    site.routes = hub(6)
    command = (*crawl, "-o", server.url, "--concurrency", 1)
    cli.run(*command, "--max-pages", 2)
    shutil.copytree(tmp_path / ".silkline", tmp_path / "earlier")
    cli.run(*command, "--max-pages", 2)
    items = pop_all(server)
    cli.run(*command, "--state", "earlier/shop.db")
    assert paths_of(items + pop_all(server)) == sorted(site.routes)


def test_a_restart_and_a_full_server_are_waited_out(site, silkline, server, crawl):
    first, second = Gate(page()), Gate(page())
    site.routes = hub(4) | {"/2": first, "/3": second}
    running = silkline.start(*crawl, "-o", server.url)
    wait_until(lambda: server.client.llen("shop:items") == 2, "the first items")

    server.kill()
    first.open()
    wait_until(lambda: "out of reach" in running.stderr, "the outage to be noticed")
    server.start()
    wait_until(lambda: "is back" in running.stderr, "the outage to end")

    server.client.config_set("maxmemory", 1)
    second.open()
    wait_until(lambda: "maxmemory" in running.stderr, "the full server to be noticed")
    server.client.config_set("maxmemory", 0)
    running.wait()
    assert paths_of(pop_all(server)) == sorted(site.routes)


def test_wrong_urls_are_refused_without_showing_the_password(site, silkline, server, crawl):
    site.routes = hub(2)
    server.client.set("text", "taken")
    server.client.execute_command("ACL", "SETUSER", "ann", "on", ">s3cret", "~*", "+@all")

    def run(password, query="", exits=2):
        url = server.url.replace("://", f"://ann:{password}@") + query
        result = silkline.run(*crawl, "-o", url, exits=exits)
        assert "s3cret" not in result.stdout + result.stderr
        return result.stderr

    assert "password" in run("s3cret-wrong")
    assert "percent-encoded" in run("s3cret?x")
    assert "cannot read" in run("s3cret", "?kee=items")
    assert "not a list" in run("s3cret", "?key=text")
    assert not site.count()
    run("s3cret", exits=0)
    assert paths_of(pop_all(server)) == ["/", "/1"]

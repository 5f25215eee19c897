"""MediaWiki, cgit and Django's admin, with no --exclude."""

from contextlib import closing
from itertools import count

import pytest

from support.command import QUICK, json_lines
from support.real_sites import Cgit, DjangoAdmin, MediaWiki

PLACES = ["Rivers", "Lakes", "Hills", "Forests", "Towns"]


@pytest.mark.timeout(300)
def test_check_ends_on_a_wiki_and_finds_what_is_lost(site, cli, tmp_path_factory):
    articles = {
        title: f"{title} are by [[{PLACES[n - 1]}]].\n== History ==\n[[{PLACES[n - 3]}#History]]"
        for n, title in enumerate(PLACES)
    }
    articles["Main Page"] = "Welcome to [[Rivers]] and [[Lakes]]. [[Category:Places]]"
    articles["Towns"] += " [[Atlantis]] [[File:Map.png]] [[Rivers#Mouth|the mouth]]"
    with closing(MediaWiki(tmp_path_factory.mktemp("wiki"), site.url(""), articles)) as wiki:
        site.fallback = wiki
        wiki.picture.unlink()
        result = cli.run("check", site.url(), "--assets", "--fragments", *QUICK, exits=1)
    found = {item["url"].rpartition("/")[2]: item for item in json_lines(result.stdout)}
    assert site.count() < 600
    assert found["Atlantis"]["status"] == found["Map.png"]["status"] == 404
    assert site.url("/index.php/Towns") in found["Map.png"]["linked_from"]
    assert [name for name in found if name.partition("#")[0] in PLACES] == ["Rivers#Mouth"]
    assert {f"/index.php/{title}" for title in PLACES} <= set(site.paths())


def test_a_code_browser_gives_each_of_its_texts_once(site, cli, tmp_path_factory):
    site.fallback = Cgit(tmp_path_factory.mktemp("cgit"), commits=3)
    cli.crawl(site.url(), "--ignore-meta-robots", "--max-barren", 10**6)
    every = [item["text"] for item in cli.items()]
    cli.crawl(site.url(), "--ignore-meta-robots", "--unique", "--overwrite", "--max-shrink", 100)
    assert sorted(item["text"] for item in cli.items()) == sorted(set(every))
    assert len(every) > 2 * len(set(every))


def test_an_admin_is_read_whole_and_left_unchanged_though_its_sessions_go(
    site, cli, tmp_path_factory
):
    password, hits = "pä ss&word", count()
    with closing(DjangoAdmin(tmp_path_factory.mktemp("shop"), password, 1, 0)) as admin:

        def serve(hit):
            if next(hits) in (8, 30):
                admin.sql("DELETE FROM django_session")
            return admin

        site.fallback, before = serve, admin.contents()
        login = "--login", site.url("/admin/login/"), "--login-field", "username=admin"
        login += "--login-field", f"password={password}"
        cli.crawl(site.url("/admin/"), *login, "--max-barren", 1)  # which spares sorted lists
        assert admin.contents() == before
    users = [f"auth/user/{n}/{view}/" for n in (1, 2) for view in ("change", "history")]
    lists = ["", "auth/", "auth/user/", "auth/user/add/", "auth/group/", "auth/group/add/"]
    assert {f"/admin/{path}" for path in [*lists, *users, "password_change/"]} <= set(cli.paths())
    assert not [item for item in cli.items() if item["title"].startswith("Log in")]
    assert [hit.path for hit in site.hits() if hit.method != "GET"] == ["/admin/login/"] * 3
    assert not [path for path in site.paths() if "/delete/" in path]

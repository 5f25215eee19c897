"""Shapes that give nothing new are cut, real pages are not, and --unique keeps a text once."""

import re

import pytest

from silkline import Response, Site, crawl
from support.command import QUICK, json_lines
from support.site import Gate, Reply, page, plain, redirect

NOINDEX = '<meta name="robots" content="noindex">'
SAME = "The very same words are here."


def number_in(hit):
    return int(re.findall(r"\d+", hit.path)[-1])


def article(name, *links):
    return page(*links, title=f"On {name}", text=f"All that is known of {name}.")


def canonical(url, html):
    return html.replace("<head>", f'<head><link rel="canonical" href="{url}">')


def traps(cli, *where):
    return [line for line in cli.skipped(*where) if line["kind"] == "trap"]


def endless(form, make):
    def serve(hit):
        n = number_in(hit)
        return make(n, [form.format(3 * n + step) for step in (1, 2, 3)])

    return form, serve


ENDLESS = {
    "noindex": endless("/log?from={}", lambda n, links: NOINDEX + article(n, *links)),
    "one text": endless("/s/a{}/home", lambda n, links: page(*links, text=SAME)),
    "one canonical": endless(
        "/shoes?view={}", lambda n, links: canonical("/shoes", page(*links, text=f"View {n} it"))
    ),
    "one list in any order": endless(
        "/list?o={}",
        lambda n, links: page(
            *links, text=" ".join(sorted("abcdefgh", key=lambda c: hash((c, n))))
        ),
    ),
}


@pytest.mark.parametrize("fields", ["url,text", "url"])
@pytest.mark.parametrize("kind", ENDLESS)
def test_an_endless_shape_is_cut_and_listed_with_the_reason(site, cli, kind, fields):
    form, serve = ENDLESS[kind]
    site.routes = {"/": article("home", form.format(0), "/real"), "/real": article("it")}
    site.routes["/robots.txt"], site.fallback = Reply(404), serve
    result = cli.crawl(site.url(), "--fields", fields, "--ignore-walls")
    # With no need of their text, the first ten pages of a title pass for new, and widen the budget.
    assert site.count() < (200 if (kind, fields) == ("one text", "url") else 100)
    assert "/real" in cli.paths()
    assert "likely trap" in result.stderr
    assert all("--max-barren" in line["message"] for line in traps(cli))


def test_a_crawl_of_titles_reads_no_text_of_a_manual_in_ten_versions(site, cli, monkeypatch):
    read = []
    monkeypatch.setattr(Response, "main_text", property(lambda self: read.append(self.url) or ""))
    paths = [f"/v{n}/intro" for n in range(11)]
    site.routes = {"/": article("home", *paths)} | dict.fromkeys(paths, article("intro"))
    cli.crawl(site.url(), "--fields", "url,title")
    assert len(cli.paths()) == 12
    assert len(read) == 1  # the eleventh


def under_one_title_and_canonical(path):
    return canonical("/", page(title="Shop", text=f"All that is known of {path}. " * 5))


@pytest.mark.parametrize("make", [article, under_one_title_and_canonical])
def test_a_site_is_not_cut_for_mirroring_another_seed(site, make_site, cli, make):
    paths = [f"/item?id={n}" for n in range(60)]
    mirror = make_site({})
    site.routes = mirror.routes = {"/": article("home", *paths)} | {
        path: make(path) for path in paths
    }
    seeds = site.url(), mirror.url(host="mirror.localhost")
    cli.crawl(*seeds, "--max-barren", 1, "--concurrency", 1)
    assert (len(cli.items()), traps(cli)) == (122, [])


def test_the_budgets_hold_across_restarts_and_workers(site, silkline, cli, state):
    form, serve = ENDLESS["noindex"]
    filters = [f"/shoes?a=1&b=1&c={n}" for n in range(30)]
    site.routes = {
        "/": article("home", form.format(0), "/shoes"),
        "/robots.txt": Reply(404),
        "/shoes": article("shoes", "?a=1"),
        "/shoes?a=1": article("a", "?a=1&b=1"),
        "/shoes?a=1&b=1": article("b", *filters),
    } | {path: article(path) for path in filters}
    site.fallback = serve
    command = site.url(), "--state", state, "--max-combinations", 12, "--ignore-walls"
    cli.crawl(*command, "--max-pages", 10)
    silkline.crawl(*command, "--workers", 2)
    assert sum("c=" in path for path in site.paths()) == 12
    assert 10 <= sum(path.startswith("/log") for path in site.paths()) <= 20


def test_a_catalogue_that_begins_with_sold_out_pages_loses_none(site, cli):
    site.routes = {"/": article("home", *(f"/item?id={n}" for n in range(400)))}
    site.routes["/robots.txt"] = Reply(404)
    site.fallback = lambda hit: NOINDEX * (number_in(hit) < 200) + article(number_in(hit))
    cli.crawl(site.url(), "--ignore-walls")
    assert (len(cli.items()), traps(cli)) == (201, [])


@pytest.mark.parametrize("depth", [(), ("--depth", 3)])
def test_noindex_lists_that_lead_to_real_pages_are_followed_to_their_end(site, cli, depth):
    def serve(hit):
        n = number_in(hit)
        onward = {"/year": f"/month?m={n}", "/month": f"/story?id={n}"}.get(hit.path.split("?")[0])
        return NOINDEX + article(hit.path, onward) if onward else article(n)

    site.routes = {"/": article("home", *(f"/year?y={n}" for n in range(80)))}
    site.routes["/robots.txt"], site.fallback = Reply(404), serve
    cli.crawl(site.url(), "--ignore-walls", *depth)
    assert (len(cli.items()), traps(cli)) == (81, [])


@pytest.mark.parametrize("mark", [lambda html: NOINDEX + html, lambda html: canonical("/", html)])
def test_a_long_list_is_read_on_past_the_entries_that_a_sitemap_has(site, cli, mark):
    posts = [f"/post/{n}" for n in range(100)]
    site.routes = {path: article(path) for path in posts} | {"/": page("/page/0")}
    for n in range(20):
        site.routes[f"/page/{n}"] = mark(page(*posts[5 * n :][:5], f"/page/{(n + 1) % 20}"))
    site.routes["/sitemap.xml"] = plain("\n".join(map(site.url, posts[:80])))
    cli.crawl(site.url(), "--sitemap", "--max-barren", 1, "--ignore-walls")
    assert set(posts) <= set(cli.paths())


def test_a_subclass_that_reads_noindex_pages_gets_them_all(site):
    class Every(Site):
        def parse(self, response):
            yield {"url": response.url}
            yield from super().parse(response)

    site.routes = {f"/{n}": NOINDEX + page() for n in range(20)}
    site.routes["/"] = NOINDEX + page(*site.routes)
    assert crawl(Every(site.url()), output="all.jsonl", delay=0, max_barren=1).items == 21


REAL = {
    "one canonical by mistake": (lambda n: canonical("/", article(n)), "url,text"),
    "canonical pages that no link leads to": (lambda n: canonical(f"/p/{n}", page()), "url,text"),
    "a canonical without the number": (lambda n: canonical("/item", page(text=n)), "url,text"),
    "posts under one canonical": (lambda n: canonical("/", page(text=f"post{n} " * 30)), "url"),
    "pictures with one caption": (
        lambda n: page(text=f"{SAME}<img src={n}.jpg alt=A>"),
        "markdown",
    ),
    "photos": (lambda n: page(text=f"<img src={n}.jpg>"), "url,text"),
    "data in scripts": (lambda n: page(text=f"{SAME}<script>id={n}</script>"), "url,html"),
}


@pytest.mark.parametrize("kind", REAL)
def test_pages_that_only_look_alike_are_not_cut(site, cli, kind):
    make, fields = REAL[kind]
    site.routes = {f"/item?id={n}": make(n) for n in range(40)}
    site.routes["/"] = article("home", *site.routes)
    cli.crawl(site.url(), "--fields", fields, "--max-barren", 1)
    assert len(cli.items()) == 41


@pytest.mark.parametrize(("home", "form"), [(NOINDEX, "/page?n={}"), ("", "/old/{}.html")])
def test_check_reads_all_of_a_staging_site_or_an_old_manual(site, cli, home, form):
    site.routes = {form.format(n): NOINDEX + article(n, form.format(n + 1)) for n in range(30)}
    site.routes["/"] = home + article("home", form.format(0))
    result = cli.run("check", site.url(), *QUICK, exits=1)
    assert [item["url"] for item in json_lines(result.stdout)] == [site.url(form.format(30))]


def test_check_tries_every_link_of_a_real_page(site, cli):
    links = [f"/edit?title={n}" for n in range(20)]
    site.routes = {"/": article("home", *links)} | dict.fromkeys(links[:-1], NOINDEX + page())
    result = cli.run("check", site.url(), "--max-barren", 1, *QUICK, exits=1)
    assert [item["url"] for item in json_lines(result.stdout)] == [site.url(links[-1])]


def test_unique_prefers_the_canonical_page_and_lists_the_rest(site, cli, state):
    site.routes = {
        "/": article("home", "/a?print", "/copy", "/b?old", "/list?page=2", "/c?x"),
        "/a?print": canonical("/a", article("a")),
        "/a": redirect("/a/"),
        "/a/": Reply(body=canonical("/a/", article("a")), delay=0.05),
        "/copy": article("home", "/d", "/d", "/e", "/f", "/g"),
        "/b?old": canonical("/gone", article("b")),
        "/list?page=2": canonical("/list", article("page 2")),
        "/list": article("page 1"),
        "/c?x": canonical("http://elsewhere.localhost/c", article("c")),
        "/d": article("d"),
    }
    cli.crawl(site.url(), "--unique", "--content", "p", "--state", state)
    assert cli.paths() == ["/", "/a/", "/b?old", "/c?x", "/d", "/list?page=2"]
    repeats = {line["url"]: line["message"] for line in cli.skipped("--state", state)}
    assert repeats == {
        site.url("/a?print"): f"it repeats {site.url('/a/')}",
        site.url("/copy"): f"it repeats {site.url()}",
    }


def test_unique_keeps_a_text_at_the_url_that_it_had_last_time(site, cli, state):
    site.routes = dict.fromkeys(["/a", "/b"], article("it"))
    for links in ("/a", "/b"), ("/b", "/a"), ("/b",):
        site.routes["/"] = page(*links)
        options = "--unique", "--content", "p", "--per-host", 1, "--again", "--state", state
        cli.crawl(site.url(), *options, "--changes", "changes.jsonl")
        assert cli.paths() == ["/", "/a"]
    assert cli.items("changes.jsonl") == []


def test_unique_gives_each_text_once_through_a_kill(site, silkline, state):
    site.routes = {f"/{n}": article(n % 10) for n in range(40)}
    site.routes["/"] = article("home", *site.routes)
    site.routes["/5"] = gate = Gate(article(5))
    command = site.url(), "--unique", "--state", state
    running = silkline.start_crawl(*command)
    site.wait_for(1, "/16")
    running.kill()
    gate.open()
    silkline.crawl(*command, "--workers", 2)
    titles = sorted(item["title"] for item in silkline.items())
    assert titles == [*(f"On {n}" for n in range(10)), "On home"]

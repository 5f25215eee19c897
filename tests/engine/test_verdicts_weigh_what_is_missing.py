import shlex

import pytest

from silkline import Site, crawl
from support.command import OUTPUT, QUICK
from support.site import ROBOTS, Reply, hub, page, plain, tree


@pytest.fixture
def again(state):
    def run(*seeds, **options):
        options = {"delay": 0, "backoff": 0.01, "again": True, "state": state} | options
        return crawl(Site(*seeds), output=OUTPUT, **options)

    return run


@pytest.mark.parametrize("refusal", [Reply(403), page(text="Log in")], ids=["403", "200"])
def test_a_lost_seed_weighs_what_it_held(make_site, cli, state, refusal):
    sites = [make_site(hub(30)) for _ in range(4)]
    command = *(each.url() for each in sites), "--state", state, "--again"
    cli.crawl(*command)
    for lost in (1, 2, 3):
        sites[lost].routes["/"] = refusal
        said = cli.crawl(*command, exits=1).stderr
        assert [f":{each.port} (" in said for each in sites] == [0 < n <= lost for n in range(4)]
        assert len(cli.items()) == 120
    assert "--max-shrink 100" in said
    cli.crawl(*command, "--max-shrink", 100, "--max-failed", 50)
    cli.crawl(*command, "--max-failed", 50)
    assert len(cli.items()) < 40


def test_a_failed_page_weighs_the_pages_behind_it(site, again):
    site.routes = tree(150)
    assert again(site.url()).healthy
    site.routes["/1"] = Reply(500)
    report = again(site.url())
    assert (report.failed, report.healthy) == (1, False)
    assert again(site.url(), max_missing=50).healthy


def test_a_few_small_hosts_may_be_lost(make_site, again):
    sites = [make_site(hub(4)) for _ in range(20)]
    seeds = [each.url() for each in sites]
    assert again(*seeds).healthy
    sites[0].down()
    assert again(*seeds).healthy


def test_the_baseline_does_not_slide(site, again):
    verdicts = []
    for size in (40, 25, 15):
        site.routes = hub(size)
        verdicts.append(again(site.url()).healthy)
    verdicts += [again(site.url(), **accept).healthy for accept in ({"max_shrink": 100}, {})]
    assert verdicts == [True, True, False, True, True]


def meta(word):
    return f'<meta name="robots" content="{word}">'


@pytest.mark.parametrize(
    ("routes", "words", "flag"),
    [
        (
            {"/a/": meta("nofollow") + hub(6)["/"]},
            "5 links are on nofollow",
            "--ignore-meta-robots",
        ),
        ({f"/{n}": meta("noindex") for n in range(1, 6)}, "5 pages say", "--ignore-meta-robots"),
        ({ROBOTS: plain("User-agent: *\nDisallow: /\nAllow: /a/")}, "forbids 5", "--ignore-robots"),
    ],
    ids=["nofollow", "noindex", "robots"],
)
def test_a_small_crawl_says_why_and_which_flag_changes_it(site, cli, routes, words, flag):
    site.routes = hub(6) | {"/a/": hub(6)["/"]} | routes
    said = cli.crawl(site.url("/a/")).stderr
    assert words in said
    assert flag in said
    assert " note " not in cli.crawl(site.url("/a/"), flag, "--again").stderr
    assert len(cli.items()) == 6


def test_so_does_one_that_its_scope_kept_small(site, cli):
    site.routes = hub(6) | {"/a/": hub(6)["/"]}
    said = cli.crawl(site.url("/a/"), "--scope", "prefix").stderr
    assert "5 links are out of scope; --scope" in said


def test_check_at_a_limit_gives_the_broken_links_so_far(site, cli, state):
    site.routes = hub(6) | {"/1": Reply(404), "/5": Reply(404)}
    command = "check", site.url(), "-o", OUTPUT, *QUICK, "--per-host", 1, "--state", state
    assert "broken links: 1" in cli.run(*command, "--max-pages", 2, exits=1).stderr
    assert cli.paths() == ["/1"]
    cli.run(*command, exits=1)
    assert cli.paths() == ["/1", "/5"]


def test_the_summarys_advice_after_a_wall_works(site, cli):
    leaves = {f"/{n}": page(text="Checking your browser") for n in range(1, 9)}
    site.routes = leaves | {"/": lambda hit: leaves["/1"] if hit.is_probe else hub(9)["/"]}
    said = cli.crawl(site.url(), "--patience", 0, exits=1).stderr
    site.routes = hub(9)
    cli.run(*shlex.split(said.partition("once the wall has gone: silkline")[2]))
    assert len(cli.items()) == 9

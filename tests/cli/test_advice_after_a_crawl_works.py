"""What a summary or a listed request says to do next gives the result that it promises."""

import re

import pytest

from support.command import OUTPUT, QUICK, json_lines, paths_of
from support.site import ROBOTS, Reply, hub, in_turn, page, plain

PAGES = ["/", "/1", "/2"]


@pytest.fixture(autouse=True)
def _three_pages(site):
    site.routes = hub(3)


def printed(result, holding):
    """The command under `next` that holds these words."""
    steps = result.stderr.partition("\n  next ")[2]
    found = [each for each in re.findall(r"silkline [^(\n]+", steps) if holding in each]
    assert len(found) == 1, result.stderr
    return found[0]


@pytest.mark.parametrize("flags", ["", "--again", "--fresh", "--no-persist"])
def test_the_printed_commands_list_the_failures_and_then_mend_them(cli, site, state, flags):
    site.routes["/1"] = in_turn(Reply(500), page())
    options = "--state", state, "--retries", 0, "--user-agent", "Ann's bot", *flags.split()
    result = cli.crawl(site.url(), *options, exits=1)
    assert site.url("/1") in cli.type(printed(result, "failures")).stdout
    site.forget()
    cli.type(printed(result, "--retry-failed"))
    assert (site.paths(), cli.paths()) == (["/1"], PAGES)


def test_the_printed_retry_reaches_a_site_that_was_down(cli, site, state):
    site.down()
    result = cli.crawl(site.url(), "--state", state, "--patience", 0, "--retries", 0, exits=1)
    site.up()
    cli.type(printed(result, "--retry-failed"))
    assert cli.paths() == PAGES


def test_the_printed_retry_of_a_crawl_to_standard_output_gives_what_was_missed(cli, site, state):
    site.routes["/1"] = in_turn(Reply(500), page())
    first = cli.run("crawl", site.url(), *QUICK, "--state", state, "--retries", 0, exits=1)
    second = cli.type(printed(first, "--retry-failed"))
    assert paths_of(json_lines(first.stdout + second.stdout)) == PAGES


@pytest.mark.parametrize("where", [[], ["--name", "shop"], ["--state", "my shop.db"]], ids=str)
@pytest.mark.parametrize("command", ["crawl", "check"])
def test_the_printed_failures_command_finds_its_crawl_among_others(cli, site, command, where):
    cli.run("fetch", site.url(), "--name", "shop-2")
    site.routes["/1"] = Reply(404)
    result = cli.run(command, site.url(), *QUICK, *where, exits=int(command == "check"))
    assert site.url("/1") in cli.type(printed(result, "failures")).stdout


def test_the_printed_command_lists_the_skips_that_left_no_items(cli, site, state):
    site.routes[ROBOTS] = plain("User-agent: *\nDisallow: /\n")
    result = cli.crawl(site.url(), "--state", state, exits=1)
    assert "robots" in cli.type(printed(result, "--skipped")).stdout


def test_the_printed_command_lists_the_warnings_with_skipped(cli, site):
    site.routes["/1"] = page("/gone", "/a/a/a/a/a")
    result = cli.crawl(site.url())
    assert "(and with --skipped, for the warnings)" in result.stderr
    assert "/a/a/a/a/a" in cli.type(printed(result, "failures") + "--skipped").stdout


def test_the_failures_that_the_log_leaves_out_are_listed(cli, site):
    site.routes = {"/": page(*(f"/{number}" for number in range(15)))}
    site.fallback = Reply(403)
    said = cli.crawl(site.url(), exits=1).stderr
    command = re.search(r"`(.+)` lists every failure", said)[1]
    assert cli.type(command).stdout.count("linked from") == 15


@pytest.mark.parametrize("flags", ["", "--no-persist"])
def test_the_printed_command_starts_a_new_run(cli, site, state, flags):
    cli.crawl(site.url(), "--state", state, *flags.split())
    result = cli.crawl(site.url(), "--state", state, *flags.split())
    assert "--again starts a new run" in result.stderr
    site.routes = hub(4)
    cli.type(printed(result, "--again"))
    assert cli.paths() == [*PAGES, "/3"]


def test_a_command_with_a_secret_is_followed_without_being_printed(cli, site):
    site.routes["/1"] = in_turn(Reply(500), page())
    command = site.url(), "--retries", 0, "-H", "Key: secret"
    result = cli.crawl(*command, exits=1)
    for flag, fetched in ("--retry-failed", ["/1"]), ("--again", PAGES):
        assert f"the same command with {flag}" in result.stderr
        site.forget()
        result = cli.crawl(*command, flag)
        assert (site.paths(), cli.paths()) == (fetched, PAGES)


@pytest.mark.parametrize(
    "flags", [f"-o {OUTPUT} --fresh", f"-o {OUTPUT} --again", f"-o {OUTPUT} --no-persist", ""]
)
def test_the_same_command_goes_on_from_a_limit(cli, site, state, flags):
    command = ["crawl", site.url(), *QUICK, "--state", state, "--max-pages", 2, *flags.split()]
    first = cli.run(*command)
    without = re.search(r"run the same command(?: without (\S+))? to go on", first.stderr)[1]
    second = cli.run(*(word for word in command if word != without))
    assert (cli.paths() if flags else paths_of(json_lines(first.stdout + second.stdout))) == PAGES
    assert site.count("/") == 1


@pytest.mark.parametrize(
    ("first", "advice", "flags"),
    [
        ("", "(33.3%), more than --max-failed 5%", "--max-failed 34"),
        ("--max-failed 34 --min-items 3", "2 items, fewer than", "--max-failed 34 --min-items 2"),
    ],
)
def test_the_flag_that_a_problem_names_accepts_it(cli, site, state, first, advice, flags):
    site.routes["/1"] = Reply(403)
    assert advice in cli.crawl(site.url(), "--state", state, *first.split(), exits=1).stderr
    site.forget()
    cli.crawl(site.url(), "--state", state, *flags.split())
    assert cli.status("--state", state)["healthy"]
    assert (site.count(), cli.paths()) == (0, ["/", "/2"])


def test_no_items_are_accepted_by_the_flag_that_is_named(cli, spider, state):
    command = spider("""
        start_urls = [SITE]
        def parse(self, response): pass
    """)
    command = *command, "-o", OUTPUT, "--state", state
    flags = re.search(r"\((.+) accepts that\)", cli.run(*command, exits=1).stderr)[1]
    assert ": healthy" in cli.run(*command, *flags.split()).stderr
    assert cli.items() == []


def test_callbacks_that_raise_are_accepted_by_the_flag_that_is_named(cli, site, spider, state):
    command = spider("""
        start_urls = [SITE + "/1", SITE + "/2"]
        def parse(self, response):
            yield {"inverse": 1 / (int(response.url[-1]) - 1)}
    """)
    command = *command, "-o", OUTPUT, "--state", state, "--max-failed", 50
    assert "1 callbacks raised (--max-callback-errors sets" in cli.run(*command, exits=1).stderr
    cli.run(*command, "--max-callback-errors", 1)
    assert cli.items() == [{"inverse": 1}]


def chain(between):
    """Routes on which each page leads to the next. The last is /end."""
    paths = ["/1", *between, "/end"]
    return {path: page(*paths[n + 1 : n + 2]) for n, path in enumerate(paths)}


def by_way_of(*paths):
    """Routes on which only the last of `paths` leads to /end."""
    return {"/1": page(*paths)} | dict.fromkeys(paths, page()) | {paths[-1]: page("/end")}


def sitemap(site):
    entries = "".join(f"<url><loc>{site.url(p)}</loc></url>" for p in ("/", "/1", "/2", "/end"))
    return Reply(headers={"Content-Type": "text/xml"}, body=f"<urlset>{entries}</urlset>")


# Routes on which a limit keeps a crawl from /end, and values of it that are too low and enough.
LIMITS = {
    "--max-size": ({"/1": page("/end", text="x" * 2000)}, 1000, 3000),
    "--max-links": (by_way_of("/a", "/b", "/c"), 2, 3),
    "--max-wait": ({"/1": [Reply(429, {"Retry-After": 1})] * 2 + [page("/end")]}, 0.5, 10),
    "--max-crawl-delay": (
        {"/1": page("/end"), ROBOTS: plain("User-agent: *\nCrawl-delay: 0.02")},
        0.01,
        0.02,
    ),
    "--max-url-length": (by_way_of("/" + "x" * 100), 100, 200),
    "--max-repeats": (by_way_of("/a/a/a/a/x"), 3, 4),
    "--max-chain": (chain(f"/list?page={n}" for n in range(1, 6)), 2, 10),
    "--max-calendar": (chain(f"/calendar?t={n}" for n in range(1, 6)), 2, 10),
    "--max-combinations": (
        chain("/s?" + "=1&".join("abcdef"[:n]) + "=1" for n in range(1, 7)),
        1,
        10,
    ),
}


@pytest.mark.parametrize("flag", LIMITS)
def test_raising_the_limit_that_is_named_lets_the_crawl_through(cli, site, state, flag):
    routes, low, enough = LIMITS[flag]
    site.routes |= {"/end": page()} | routes
    if isinstance(turns := routes["/1"], list):
        site.routes["/1"] = in_turn(*turns)
    command = site.url(), "--state", state
    cli.crawl(*command, flag, low, exits=None)
    failed, skipped = cli.failures("--state", state), cli.skipped("--state", state)
    assert flag in (failed or skipped)[0]["message"]
    assert site.count("/end") == 0
    cli.crawl(*command, flag, enough, "--retry-failed" if failed else "--again")
    assert "/end" in cli.paths()


def test_raising_max_links_lets_a_sitemap_through(cli, site, state):
    site.routes |= {"/sitemap.xml": sitemap(site), "/end": page()}
    command = site.url(), "--sitemap", "--state", state
    result = cli.crawl(*command, "--max-links", 3, exits=None)
    assert "more URLs than --max-links (3)" in cli.type(printed(result, "failures")).stdout
    cli.crawl(*command, "--max-links", 4, "--retry-failed")
    assert cli.paths() == [*PAGES, "/end"]


def test_a_private_address_is_reached_with_the_flag_that_it_needs(cli, site, make_site, state):
    inner = make_site({"/inner": page()}, address="127.0.0.2")
    site.routes["/1"] = page(inner.url("/inner"))
    command = site.url(), "--scope", "any", "--state", state
    result = cli.crawl(*command)
    assert "needs --allow-private" in cli.type(printed(result, "--skipped")).stdout
    cli.type(printed(result, "--again") + " --allow-private")
    assert cli.paths() == [*PAGES, "/inner"]


def test_a_slow_callback_ends_once_its_limit_is_raised(cli, spider):
    command = spider("""
        start_urls = [SITE]
        async def parse(self, response):
            import asyncio
            await asyncio.sleep(0.3)
            yield {"url": response.url}
    """)
    command = *command, "-o", OUTPUT, "--callback-timeout"
    result = cli.run(*command, 0.01, exits=1)
    assert "longer than --callback-timeout" in cli.type(printed(result, "failures")).stdout
    cli.type(printed(result, "--retry-failed") + " --callback-timeout 60")
    assert cli.paths() == ["/"]


def test_a_file_is_completed_in_the_folder_where_it_was_begun(cli, elsewhere, site, server):
    command = site.url(), "--state", server.url, "--patience", 0
    cli.crawl(*command, "--max-pages", 1)
    assert "run the same command there" in elsewhere.crawl(*command, exits=3).stderr
    cli.crawl(*command)
    assert cli.paths() == PAGES

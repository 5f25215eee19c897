from silkline import Request, Site, Spider
from support.apps import PROSE, app
from support.site import page

NEXT = (
    '<div id="__next"></div><script id="data" type="application/json">5</script><script></script>'
)


def test_a_few_shells_are_a_note_and_most_are_a_problem_unless_accepted(site, cli):
    site.routes = {"/": page("/1", "/app"), "/1": page(), "/app": app("")}
    assert "empty without scripts: 1; try --render auto" in cli.crawl(site.url()).stderr
    command = site.url("/app"), "-o", "app.jsonl", "--overwrite"
    assert "1 of 1 pages are empty until scripts fill them" in cli.crawl(*command, exits=1).stderr
    assert (
        "empty" not in cli.crawl(*command, "--again", "--render=never", "--max-shrink=100").stderr
    )


def test_a_spider_that_finds_its_data_in_a_shell_is_healthy(site, run):
    class Reading(Spider):
        def parse(self, response):
            yield {"url": response.url, "price": response.script_json(self.script)}

    site.routes["/"] = NEXT
    for name, is_healthy in ("data", True), ("missing", False):
        report = run(Reading(start_urls=[site.url()], script=name), overwrite=True)
        assert (report.counters["pages/shells"], report.healthy) == (1, is_healthy)


def test_auto_learns_where_rendering_adds_nothing(site, crawled):
    short = [f"/short/{n}" for n in range(10)]
    site.routes = {
        "/": page(*short, "/long", "/app"),
        "/long": f"{PROSE}<script>1</script>",
        "/app": app("show('Shown')"),
        **{path: f"<p>Page {path}</p><script>count({path[-1]})</script>" for path in short},
    }
    result = crawled(Site(site.url()), render="auto", per_host=1, ignore_walls=True)
    assert (len(result.items), result.text("/app"), result.report.healthy) == (13, "Shown", True)
    assert [result.report.counters[f"render/{name}"] for name in ("pages", "spared")] == [4, 7]


def test_a_missing_browser_is_named_before_any_request(site, cli, run, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    said = cli.refusal("crawl", site.url(), "--render", "auto")
    assert "apt install chromium-headless-shell" in said
    assert "--browser x is not a program" in cli.refusal("fetch", site.url(), "--browser", "x")
    assert site.count() == 0

    class Rendering(Spider):
        def start(self):
            yield Request(site.url(), render=True)

    report = run(Rendering)
    assert (report.exit_code, report.pending, site.paths()) == (3, 1, [])
    assert "apt install" in report.reason


def test_a_browser_starts_only_when_needed_and_one_that_cannot_blames_no_page(site, cli, tmp_path):
    (broken := tmp_path / "broken").write_text("#!/bin/sh\necho 'libnss3 is missing' >&2")
    broken.chmod(0o755)
    site.routes = {"/": page("/app"), "/app": app("")}
    options = site.url(), "--render", "auto", "--browser", broken
    cli.crawl(*options, "--max-pages", "1")
    assert "began with --render auto" in cli.crawl(site.url(), exits=2).stderr
    assert f"cannot start {broken}: libnss3 is missing" in cli.crawl(*options, exits=3).stderr
    assert cli.failures() == []


def test_an_app_is_not_downloaded_far_ahead_of_its_tabs(site, crawled):
    site.routes = {"/": page(*(f"/{n}" for n in range(99)))}
    site.fallback = app("show('Shown')")
    result = crawled(Site(site.url()), render="auto", tabs=1, max_pages=4, ignore_walls=True)
    assert len(result.items) == 4
    assert len(site.paths()) < 20

"""`-o DIR/`, from whole crawls."""

import json
from pathlib import Path

import pytest

from silkline import Spider
from silkline.errors import UsageError
from support.command import QUICK, paths_of
from support.site import Gate, Reply, hub, page, tree
from support.waiting import wait_until

FIELDS = "--fields", "url,title,markdown"


def pages_in(folder):
    """The path of each page's URL, sorted, with repeats."""
    lines = (path.read_text().split("\n")[1] for path in Path(folder).rglob("*.md"))
    return paths_of({"url": json.loads(line.removeprefix("url: "))} for line in lines)


def contents(folder):
    paths = filter(Path.is_file, Path(folder).rglob("*"))
    return {str(path.relative_to(folder)): path.read_text() for path in paths}


def beside():
    return {path.name for path in Path().iterdir()} - {".silkline"}


def spider_giving(items):
    class Things(Spider):
        def parse(self, response):
            yield from items

    return Things


def test_each_page_is_there_once_after_a_kill_and_only_a_healthy_run_replaces_it(
    silkline, cli, site, state
):
    site.routes = tree(40) | {"/39": (last := Gate(page()))}
    command = "crawl", site.url(), *QUICK, *FIELDS, "--state", state, "-o", "docs/"
    crawl = silkline.start(*command)
    spool = Path(".docs.spool")
    wait_until(lambda: spool.exists() and spool.stat().st_size, "items in the spool")
    crawl.kill()
    last.open()
    cli.run(*command)
    assert pages_in("docs") == sorted(tree(40))

    site.routes = hub(2)
    said = cli.run(*command, "--again", exits=1).stderr
    assert "2 in docs.partial/" in said
    assert "docs/ is untouched" in said
    assert (pages_in("docs"), pages_in("docs.partial")) == (sorted(tree(40)), sorted(hub(2)))

    site.routes = hub(38)
    cli.run(*command, "--again")
    assert pages_in("docs") == sorted(hub(38))
    assert beside() == {"docs"} | ({spool.name} if "redis" in state else set())


def test_a_kill_during_the_build_leaves_no_half_folder(silkline, cli, spider_of):
    spider = spider_of("({'url': f'https://h/{n}', 'text': 'x'} for n in range(1500))")
    crawl = silkline.start("run", spider, "-o", "docs/")
    wait_until(lambda: any(Path().glob(".docs.building-*")), "the build")
    crawl.kill()
    assert len(pages_in("docs")) in (0, 1500)
    cli.run("run", spider, "-o", "docs/")
    assert pages_in("docs") == sorted(f"/{n}" for n in range(1500))
    assert beside() == {"docs"}


def test_fetch_and_its_export_give_no_file_for_an_error(cli, site):
    site.routes = {"/": page(title="A: b", text="Words."), "/broken": Reply(500)}
    seeds = site.url(), site.url("/missing"), site.url("/broken")
    options = "--fields", "url,status,title,markdown", "--retries", 0
    assert "cannot hold" not in cli.run("fetch", *seeds, *QUICK, *options, "-o", "a/").stderr
    (file,) = Path("a").rglob("*.md")
    head = f'---\nurl: "{site.url()}"\nstatus: 200\ntitle: "A: b"\n---\n'
    assert (file.name, file.read_text()) == ("index.md", f"{head}\nWords.\n")

    cli.run("export", "-o", "b/")
    assert contents("b") == contents("a")
    assert "b/ exists" in cli.run("export", "-o", "b/", exits=2).stderr


def test_any_spiders_items_get_a_file_or_are_listed_once(run, site):
    site.routes = {"/": page()}
    good = [
        {"url": "https://h/a", "markdown": "# One", "text": "One", "links": [], "html": "<p>"},
        {"url": "https://h/a", "markdown": None, "text": "Two", "error": "a field like any other"},
        {"url": "https://h/%2e%2e/%2e%2e/" + "long/" * 1000, "text": ""},
    ]
    bad = [{"text": "x"}, {"url": "/a", "text": "x"}, {"url": "https://h/b", "markdown": None}]
    for _ in range(2):  # the second command makes the spool again
        report = run(spider_giving(good + bad), "/", output="docs/", max_failed=100)
        assert (report.counters["failed/output"], report.outputs) == (3, ["docs/"])
    assert len(pages_in("docs")) == 3
    assert '---\nurl: "https://h/a"\n---\n\n# One\n' in contents("docs").values()

    run(spider_giving(good[::-1]), "/", output="reversed/", name="b")
    assert contents("reversed") == contents("docs")
    assert beside() == {"docs", "reversed"}


def test_a_stopped_run_waits_beside_the_good_folder(run, site):
    class Follows(Spider):
        def parse(self, response):
            yield {"url": response.url, "text": "x"}
            yield from map(response.follow, response.links())

    site.routes = hub(5)
    run(Follows, "/", output="docs/")
    site.routes = hub(6)
    assert run(Follows, "/", output="docs/", again=True, max_pages=2).outputs == ["docs.partial/"]
    assert (len(pages_in("docs")), len(pages_in("docs.partial"))) == (5, 2)
    Path("docs.partial/notes.txt").write_text("mine")
    run(Follows, "/", output="docs/")
    assert pages_in("docs") == sorted(hub(6))
    assert (Path("docs/notes.txt").read_text(), beside()) == ("mine", {"docs"})

    with pytest.raises(UsageError, match="docs/ exists, and this crawl did not write it"):
        run(Follows, "/", output="docs/", name="another")
    with pytest.raises(UsageError, match="holds the --cache folder"):
        run(Follows, "/", output="docs/", cache="docs/cache")

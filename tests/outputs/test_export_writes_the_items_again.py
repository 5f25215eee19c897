"""`silkline export` needs only the state."""

from support.command import QUICK, json_lines, paths_of
from support.readers import FILES, into, names_in, read
from support.site import hub


def test_every_format_comes_from_the_state_alone(cli, site, state, expect, tmp_path):
    site.routes = hub(20, text="Some words.")
    cli.run("crawl", site.url(), *QUICK, "--state", state)
    site.down()
    result = cli.run("export", "--state", state, *into(*FILES, "-"))
    assert ": 20." in result.stderr
    assert paths_of(json_lines(result.stdout)) == sorted(site.routes)
    expect(site.routes)
    assert names_in(tmp_path) == set(FILES)


def test_it_matches_the_crawls_own_files_over_many_batches(silkline, cli, spider_of, tmp_path):
    spider = spider_of("({'n': n, 'pad': 'x' * 500} for n in range(2500))")
    cli.run("run", spider, *into("a.csv", "a.jsonl"))
    silkline.run("export", *into("b.csv", "b.jsonl"))
    for ending in ("csv", "jsonl"):
        assert (tmp_path / f"a.{ending}").read_bytes() == (tmp_path / f"b.{ending}").read_bytes()


def test_it_replaces_a_file_only_when_told_and_spares_the_partial(cli, site, tmp_path):
    site.routes = hub(6)
    names = "out.csv", "out.jsonl"
    command = "crawl", site.url(), *QUICK, *into(*names), "--again"
    cli.run(*command)
    cli.run(*command, "--max-pages", 2)
    before = names_in(tmp_path)
    assert "--overwrite" in cli.run("export", *into(*names), exits=2).stderr
    assert "has not finished" in cli.run("export", *into(*names), "--overwrite").stderr
    assert [len(read(tmp_path / name)) for name in names] == [2, 2]
    assert names_in(tmp_path) == before


def test_it_says_when_the_items_are_gone(cli, site, server, tmp_path):
    site.routes = hub(3)
    cli.crawl(site.url(), "--state", server.url)
    result = cli.run("export", "--state", server.url, "-o", "out.csv", exits=2)
    assert "dropped" in result.stderr

    cli.run("crawl", site.url(), *QUICK, "-o", "out.json", "--no-persist")
    assert "--no-persist" in cli.run("export", "-o", "out.csv", exits=2).stderr
    assert not (tmp_path / "out.csv").exists()

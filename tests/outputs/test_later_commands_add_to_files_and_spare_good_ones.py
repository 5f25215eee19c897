"""Limits, new seeds, --retry-failed and --again, with files that have to be built anew."""

import stat

from support.command import QUICK
from support.readers import BUILT, FILES, into, names_in, read
from support.site import Reply, hub, page

PARTIALS = [f"{name}.partial" for name in FILES]


def test_a_limit_retries_and_new_seeds_all_end_in_the_same_files(
    cli, site, state, expect, tmp_path
):
    site.routes = hub(30) | {"/7": Reply(500), "/island": page()}
    command = "crawl", site.url(), *QUICK, "--state", state, "--name", "a", "--retries", 0
    command += (*into(*FILES),)
    cli.run(*command, "--max-pages", 5)
    assert [len(read(tmp_path / name)) for name in FILES] == [5] * len(FILES)

    cli.run(*command)
    expect(set(hub(30)) - {"/7"})

    site.routes["/7"] = page()
    cli.run(*command, "--retry-failed")
    expect(hub(30))

    cli.run("crawl", site.url("/island"), *command[1:])
    expect(site.routes)


def test_only_a_healthy_run_replaces_the_files(cli, site, expect, tmp_path):
    site.routes = hub(10)
    command = "crawl", site.url(), *QUICK, *into(*FILES), "--again"
    cli.run(*command)
    for name in FILES:
        (tmp_path / name).chmod(0o600)

    site.routes = hub(2)
    assert "out.csv.partial" in cli.run(*command, exits=1).stderr
    expect(hub(10))
    expect(hub(2), PARTIALS)

    site.routes = hub(12)
    cli.run(*command, "--max-pages", 3)
    expect(hub(10))
    cli.run(*command)
    expect(hub(12))
    assert names_in(tmp_path) == set(FILES)
    assert {stat.S_IMODE((tmp_path / name).stat().st_mode) for name in FILES} == {0o600}


def test_a_finished_crawl_builds_only_the_files_that_are_missing(cli, site, expect, tmp_path):
    site.routes = hub(3)
    command = "crawl", site.url(), *QUICK, *into("out.csv", "out.json")
    cli.run(*command)
    before = (tmp_path / "out.csv").stat().st_mtime_ns
    (tmp_path / "out.json").unlink()
    cli.run(*command, "-o", "out.jsonl.gz")
    expect(site.routes, BUILT[:3])
    assert (tmp_path / "out.csv").stat().st_mtime_ns == before
    assert names_in(tmp_path) == set(BUILT[:3])


def test_a_file_of_the_users_or_edited_by_them_needs_overwrite(cli, site, expect, tmp_path):
    site.routes = hub(3)
    command = "crawl", site.url(), *QUICK, "-o", "out.csv"
    for complaint in ("did not write it", "has changed"):
        (tmp_path / "out.csv").write_text("mine")
        assert complaint in cli.run(*command, exits=2).stderr
        assert (tmp_path / "out.csv").read_text() == "mine"
        cli.run(*command, "--overwrite")
        expect(site.routes, ["out.csv"])


def test_a_lost_spool_on_redis_never_shrinks_the_file(cli, site, server, expect, tmp_path):
    site.routes = hub(5) | {"/island": page()}
    options = *QUICK, "--state", server.url, "--name", "a", "-o", "out.csv"
    cli.run("crawl", site.url(), *options)
    (tmp_path / ".out.csv.spool").unlink()
    result = cli.run("crawl", site.url("/island"), *options, exits=3)
    assert "dropped" in result.stderr
    expect(hub(5), ["out.csv"])

"""What the same command does the next time, and what becomes of earlier outputs."""

import pytest

from support.command import OUTPUT, QUICK
from support.site import Gate, Reply, hub, page, tree

PARTIAL = OUTPUT + ".partial"


@pytest.fixture
def good_file(site, cli, tmp_path):
    """The bytes that a healthy crawl of ten pages wrote. The site's log starts after it."""
    site.routes = hub(10)
    cli.crawl(site.url())
    site.forget()
    return (tmp_path / OUTPUT).read_bytes()


def test_a_finished_crawl_is_not_repeated_and_names_again(site, cli, tmp_path, good_file):
    result = cli.crawl(site.url())
    assert "--again" in result.stderr
    assert site.count() == 0
    assert (tmp_path / OUTPUT).read_bytes() == good_file


def test_a_finished_crawl_keeps_its_exit_status(site, cli):
    cli.crawl(site.url(), exits=1)
    site.routes = hub(3)
    cli.crawl(site.url(), exits=1)
    assert site.count("/") == 1


@pytest.mark.parametrize("flag", ["--again", "--fresh --overwrite"])
def test_a_new_run_replaces_the_file_only_at_its_end(site, silkline, tmp_path, good_file, flag):
    gate = Gate(page())
    site.routes = hub(12) | {"/11": gate}
    crawl = silkline.start_crawl(site.url(), *flag.split())
    site.wait_for(path="/11")
    assert (tmp_path / OUTPUT).read_bytes() == good_file

    gate.open()
    crawl.wait()
    assert silkline.paths() == site.paths() == sorted(site.routes)
    assert not (tmp_path / PARTIAL).exists()


def test_a_bad_run_never_replaces_a_good_file_until_mended(site, cli, tmp_path, good_file):
    site.routes = hub(12) | dict.fromkeys(["/1", "/2", "/3"], Reply(500))
    result = cli.crawl(site.url(), "--again", "--retries", 0, exits=1)
    assert (tmp_path / OUTPUT).read_bytes() == good_file
    assert len(cli.items(PARTIAL)) == 9
    assert PARTIAL in result.stderr

    site.routes = hub(12)
    cli.crawl(site.url(), "--retry-failed")
    assert cli.paths() == sorted(site.routes)
    assert not (tmp_path / PARTIAL).exists()


def test_a_site_that_shrank_by_half_is_unhealthy_until_accepted(site, cli, tmp_path, good_file):
    site.routes = hub(4)
    result = cli.crawl(site.url(), "--again", exits=1)
    assert "--max-shrink" in result.stderr
    assert (tmp_path / OUTPUT).read_bytes() == good_file

    cli.crawl(site.url(), "--again", "--max-shrink", 100)
    assert cli.paths() == sorted(site.routes)


def test_again_resumes_an_unfinished_run(site, cli):
    site.routes = tree(20)
    cli.crawl(site.url(), "--again", "--max-pages", 5)
    cli.crawl(site.url(), "--again")
    assert cli.paths() == sorted(site.routes)
    assert site.count("/") == 1


def test_fresh_discards_an_unfinished_run(site, cli):
    site.routes = tree(20)
    cli.crawl(site.url(), "--max-pages", 5)
    site.forget()
    cli.crawl(site.url(), "--fresh")
    assert cli.paths() == site.paths() == sorted(site.routes)


def test_a_crawl_with_no_output_file_runs_again_each_time(site, silkline):
    site.routes = hub(3)
    for _ in range(2):
        assert len(silkline.run("crawl", site.url(), *QUICK).stdout.splitlines()) == 3


def test_no_persist_keeps_no_pages_but_remembers_its_output(site, cli, tmp_path):
    site.routes = hub(10, text="unmistakable words")
    cli.crawl(site.url(), "--no-persist")
    assert cli.paths() == sorted(site.routes)
    for file in (tmp_path / ".silkline").iterdir():
        assert b"unmistakable words" not in file.read_bytes()

    site.routes = hub(12)
    cli.crawl(site.url(), "--no-persist", "--again")
    assert cli.paths() == sorted(site.routes)


def test_no_persist_keeps_an_unhealthy_run_for_retrying(site, cli):
    site.routes = hub(5) | {"/1": Reply(500)}
    cli.crawl(site.url(), "--no-persist", "--retries", 0, exits=1)
    assert [failure["url"] for failure in cli.failures()] == [site.url("/1")]


def test_a_file_that_the_crawl_did_not_write_needs_overwrite(site, cli, tmp_path):
    site.routes = hub(3)
    (tmp_path / OUTPUT).write_text("precious\n")
    result = cli.crawl(site.url(), exits=2)
    assert "--overwrite" in result.stderr
    assert site.count() == 0
    assert (tmp_path / OUTPUT).read_text() == "precious\n"

    cli.crawl(site.url(), "--overwrite")
    assert cli.paths() == sorted(site.routes)


def test_overwrite_spares_the_file_when_the_crawl_is_bad(site, cli, tmp_path):
    (tmp_path / OUTPUT).write_text("precious\n")
    cli.crawl(site.url(), "--overwrite", exits=1)
    assert (tmp_path / OUTPUT).read_text() == "precious\n"


def test_a_named_state_that_holds_another_crawl_is_refused_saying_what_differs(site, cli):
    site.routes = tree(10)
    cli.crawl(site.url(), "--state", "shop.db", "--depth", 1)
    site.forget()
    result = cli.crawl(site.url(), "--state", "shop.db", "--depth", 2, exits=2)
    assert "depth" in result.stderr
    assert site.count() == 0


def test_a_named_state_fetches_only_the_seeds_that_are_new(site, cli):
    site.routes = hub(3) | {"/new": page("/", "/newer"), "/newer": page()}
    cli.crawl(site.url(), "--name", "shop")
    site.forget()
    cli.crawl(site.url(), site.url("/new"), "--name", "shop")
    assert site.paths() == ["/new", "/newer"]
    assert cli.paths() == sorted(site.routes)


def test_crawls_in_one_directory_keep_apart_and_are_read_by_name(site, cli):
    site.routes = hub(3)
    cli.run("crawl", site.url(), *QUICK, "--name", "whole")
    cli.run("crawl", site.url(), *QUICK, "--name", "front", "--depth", 0)
    assert cli.status("--name", "front")["items"] == 1
    result = cli.run("status", exits=2)
    assert "whole" in result.stderr
    assert "front" in result.stderr

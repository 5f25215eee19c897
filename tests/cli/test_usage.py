"""Wrong usage exits 2, names the mistake and sends no request."""

import pytest

from silkline import UsageError
from silkline.cli.parser import parse
from support.site import hub


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ("--no-such-flag", "--no-such-flag"),
        ("--scope planet", "planet"),
        ("--fields url,colour", "colour"),
        ("--include (unclosed", "(unclosed"),
        ("--depth -1", "depth"),
        ("--per-host 0", "per-host"),
        ("--delay soon", "delay"),
        ("--retry-status 500,often", "often"),
        ("--fail-if sometimes", "sometimes"),
        ("-H no-colon", "--header"),
        ("--seeds missing.txt", "missing.txt"),
        ("-o pages.doc", ".doc"),
        ("-o file/pages.jsonl", "file/pages.jsonl"),
        ("-o folder.jsonl", "folder.jsonl"),
    ],
)
def test_a_wrong_option_is_refused_before_any_request(site, cli, tmp_path, options, named):
    # Paths that cannot be written even by root, which permissions do not stop.
    (tmp_path / "file").touch()
    (tmp_path / "folder.jsonl").mkdir()
    result = cli.run("crawl", site.url(), *options.split(), exits=2)
    assert named in result.stderr
    assert "Traceback" not in result.stderr
    assert result.stdout == ""
    assert site.count() == 0


def test_a_seed_that_is_not_http_is_refused(site, cli):
    seed = site.url().replace("http:", "ftp:")
    assert seed in cli.run("crawl", site.url(), seed, exits=2).stderr
    assert site.count() == 0


def test_a_crawl_needs_a_seed(cli):
    assert "Traceback" not in cli.run("crawl", exits=2).stderr


def test_a_file_that_is_not_a_state_is_refused_and_left_alone(site, cli, tmp_path):
    site.routes = hub(2)
    notes = "These are my notes, not a crawl.\n" * 100
    (tmp_path / "notes.db").write_text(notes)
    result = cli.crawl(site.url(), "--state", "notes.db", exits=None)
    assert result.exit_status in (2, 3)
    assert "notes.db" in result.stderr
    assert (tmp_path / "notes.db").read_text() == notes
    assert site.count() == 0


def test_status_with_no_crawl_is_refused_and_creates_none(cli, tmp_path):
    assert "Traceback" not in cli.run("status", exits=2).stderr
    assert list(tmp_path.rglob("*.db")) == []


def test_help_lists_the_commands(silkline):
    text = silkline.run("--help").stdout
    assert all(command in text for command in ("crawl", "fetch", "status", "failures", "demo"))


@pytest.mark.parametrize("command", ["crawl", "fetch", "check"])
@pytest.mark.parametrize(
    ("rule", "meant"), [("faild > 0", "'failed'"), ("status/5xx > 0", "'status/500'")]
)
def test_a_misspelt_counter_is_refused_with_a_suggestion(site, cli, command, rule, meant):
    assert meant in cli.run(command, site.url(), "--fail-if", rule, exits=2).stderr
    assert site.count() == 0


@pytest.mark.parametrize("name", ["pages.jsonl", "urls.txt"])
def test_a_file_name_is_not_taken_for_a_host(name):
    with pytest.raises(UsageError, match="-o names an output"):
        parse(["crawl", name])


def test_several_crawls_are_offered_with_what_tells_them_apart(site, cli, tmp_path):
    site.routes = hub(3)
    cli.crawl(site.url(), "--name", "whole")
    cli.run("fetch", site.url(), "--name", "list")
    (tmp_path / ".silkline/notes.db").write_text("not a crawl\n" * 100)
    offer = cli.run("status", exits=2).stderr
    assert "--name whole  crawl -o pages.jsonl: finished, items: 3" in offer
    assert "--name list   fetch: finished, items: 1" in offer
    assert "--name notes  cannot be read" in offer


def test_a_refused_command_leaves_no_second_crawl_to_choose_from(site, cli):
    site.routes = hub(3)
    cli.crawl(site.url())
    cli.crawl(site.url(), "--depth", 0, exits=2)
    assert cli.status()["items"] == 3


@pytest.mark.parametrize("seed", ["ann:hunter2@a.test", "https://ann:hunter2/x@a.test"])
def test_a_seed_that_is_no_url_does_not_show_its_password(silkline, seed):
    said = silkline.run("crawl", seed, exits=2).stderr
    assert "ann:***@a.test" in said
    assert "hunter2" not in said


def test_an_output_in_an_unknown_users_home_is_refused(site, cli):
    said = cli.run("crawl", site.url(), "-o", "~no-such-user/pages.jsonl", exits=2).stderr
    assert "there is no folder" in said


def test_a_rule_of_ones_own_does_not_excuse_a_broken_link(site, cli):
    site.routes["/"] = '<a href="/gone">gone</a>'
    cli.run("check", site.url(), "--delay", 0, "--fail-if", "retry/count > 5", exits=1)

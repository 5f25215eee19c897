"""However an option was given, the summary's advice holds and shows no secret."""

import re
from pathlib import Path

import pytest

from support.command import OUTPUT, QUICK
from support.site import Reply, page


@pytest.fixture(autouse=True)
def _two_pages(site):
    site.routes = {"/": page("/1"), "/1": page()}


def test_a_header_behind_another_short_flag_is_not_shown(cli, site):
    said = cli.crawl(site.url(), "--log-file", "log", "-vH", "Key: hunter2").stderr
    assert "the same command with --again" in said
    assert "hunter2" not in said + Path("log").read_text()


def test_a_printed_flag_goes_before_the_end_of_the_options(cli, site):
    said = cli.crawl("--", site.url()).stderr
    cli.type(re.search(r"for a new run: (.*)", said)[1])
    assert site.count("/") == 2


@pytest.mark.parametrize(
    ("flags", "exits", "advice"),
    [
        (["--max-pages", 1], 0, "run the same command without --fresh to go on"),
        (["--retries", 0], 1, "the same command with --retry-failed and without --fresh"),
    ],
    ids=["stopped", "failed"],
)
def test_a_configured_fresh_is_to_be_left_out(cli, site, monkeypatch, flags, exits, advice):
    site.routes["/1"] = Reply(500)
    monkeypatch.setenv("SILKLINE_FRESH", "true")
    assert advice in cli.crawl(site.url(), *flags, exits=exits).stderr


def test_check_names_a_configured_rule_that_was_broken(cli, site):
    Path("check.toml").write_text("fail_if = ['status/200 > 0']")
    result = cli.run("check", site.url(), *QUICK, "-o", OUTPUT, "--config", "check.toml", exits=1)
    assert "status/200 is 2" in result.stderr

"""An unattended command that cannot make its spider leaves the reason in --log-file."""

from pathlib import Path

import pytest


@pytest.mark.parametrize(
    "command",
    [
        "run missing.py",
        "crawl URL --fields nope",
        "fetch URL --fields nope",
        "check URL --scope no",
    ],
)
def test_the_refusal_is_logged(cli, site, command):
    said = cli.refusal(*command.replace("URL", site.url()).split(), "--log-file", "log")
    assert f" ERROR {said.removeprefix('silkline: ')}" in Path("log").read_text()

"""As in a folder that was unpacked from an old archive."""

import os

import pytest

LATIN = os.fsdecode(b"caf\xe9")


@pytest.mark.parametrize(
    "flags", [("-o", f"{LATIN}.jsonl"), ("-o", f"{LATIN}/"), ("--state", f"{LATIN}.db")]
)
def test_before_any_request(cli, site, flags):
    result = cli.run("crawl", site.url(), *flags, exits=2)
    assert "caf\ufffd" in result.stderr
    assert "is not UTF-8" in result.stderr
    assert not site.hits()


def test_by_search(cli, tmp_path):
    (tmp_path / f"{LATIN}.sqlite").touch()
    assert "is not UTF-8" in cli.run("search", f"{LATIN}.sqlite", "kettle", exits=2).stderr

import os
import pty
import sqlite3
from contextlib import closing

import pytest

from silkline import search
from silkline.cli.main import main
from support.command import QUICK, json_lines

HOSTILE = "red \x1b[2J\x9b2J\x07\u202e fox"


def html(title, body):
    return f"<!doctype html><title>{title}</title><main>{body}</main>"


@pytest.fixture
def run(capsys):
    def run(*arguments, exits=0):
        assert main(["search", *map(str, arguments)]) == exits
        return capsys.readouterr()

    return run


def test_a_crawl_can_be_searched(site, silkline):
    entries = "".join(f'<p>Locks {n}, <a href="/guide#locks">Guide, part {n}</a>' for n in range(9))
    site.routes |= {
        "/": html("Home", f'<p>Welcome.<p><a href="/guide">The handbook</a>{entries}'),
        "/guide": html(
            "Guide",
            '<h1>Guide</h1><p>Read on.<h2 id="start">Starting</h2><p>Install it.'
            '<h2 id="locks">Taking locks</h2><p>Writers wait for each other.',
        ),
    }
    silkline.crawl(site.url("/"), "-o", "site.sqlite")
    hits = json_lines(silkline.run("search", "site.sqlite", "locks", "--json").stdout)
    assert [hit["url"] for hit in hits] == [site.url("/guide#locks"), site.url("/")]
    assert list(hits[0]) == ["url", "title", "snippet", "score"]
    assert hits[0]["snippet"] == "Taking locks Writers wait for each other."
    assert search(silkline.directory / "site.sqlite", "handbook")[0].title == "Guide"
    with closing(sqlite3.connect(silkline.directory / "site.sqlite")) as db:
        db.row_factory = sqlite3.Row
        assert list(map(dict, db.execute("SELECT * FROM items"))) == silkline.items()


def test_an_export_can_be_searched(site, silkline, cli):
    site.routes["/"] = html("Home", "<p>Otters swim.")
    cli.run("crawl", site.url("/"), "-o", "pages.jsonl", *QUICK)
    silkline.run("export", "-o", "site.sqlite")
    assert search(silkline.directory / "site.sqlite", "otter")[0].url == site.url("/")


@pytest.mark.parametrize(
    ("words", "urls"),
    [
        (["fox", "-hen"], "a"),
        (["-hen", "fox"], "a"),
        (["fox -hen"], "a"),
        (["fox", "--limit", "1", "-hen"], "a"),
        (["fox", "--limit=1", "-hen"], "a"),
        (["--data-only"], "b"),
        (["--", "--json"], "b"),
        (["--"], ""),
        (["-"], ""),
    ],
)
def test_words_with_a_minus_are_part_of_the_query(run, index_of, words, urls):
    path = index_of(a="fox", b="fox hen --data-only --json")
    assert [hit["url"] for hit in json_lines(run(path, "--json", *words).out)] == urls.split()


def test_crawled_text_cannot_drive_the_terminal(run, make_file):
    path = make_file({"url": HOSTILE, "title": HOSTILE, "text": HOSTILE})
    plain, as_json = run(path, "fox").out, run(path, "fox", "--json").out
    assert (plain + as_json).replace("\n", "").isprintable()
    assert "**fox**" in plain
    assert json_lines(as_json)[0]["snippet"] == HOSTILE


def test_a_terminal_gets_colour(silkline, index_of):
    reader, writer = pty.openpty()
    try:
        silkline.run("search", index_of(a=HOSTILE), "fox", stdout=writer)
        shown = os.read(reader, 4096)
    finally:
        os.close(reader)
        os.close(writer)
    assert b"\x1b[1;33mfox\x1b[0m" in shown
    assert b"\x1b[2J" not in shown


def test_no_match_is_no_error(run, index_of):
    assert run(index_of(a="fox"), "hen") == ("", "No page matches.\n")


def test_a_missing_file_is_wrong_usage(run, tmp_path):
    assert "there is no file" in run(tmp_path / "missing.sqlite", "fox", exits=2).err

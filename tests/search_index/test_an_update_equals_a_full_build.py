"""A file that has followed a site through its changes answers as one built from nothing."""

import dataclasses
import random
import sqlite3
from contextlib import closing
from functools import reduce

import apsw
import msgspec
import pytest

from silkline import OutputError, search
from silkline.outputs import sqlite
from silkline.outputs.draft import Draft, Format
from silkline.rules.item_log import with_outline
from silkline.search_index import checksum, content, ranking
from support.command import QUICK
from support.readers import names_in, read
from support.site import hub

WORDS = ["fox", "foxes", "hen", "red", "running", "café", "c++", "work_mem", "東京", "the"]
QUERIES = [*WORDS, "red fox", '"red fox"', "fox -hen", "the hen running"]
FULL_TEXT = ("text", "titles", "headings", "links", "names", "openings", "spellings")


class Shop:
    """A site of few words, so that there are many ties. A page is an item, perhaps outlined."""

    def __init__(self, seed, size=40):
        self.random, self._size = random.Random(seed), size
        self.pages = [self._page() for _ in range(size)]

    def _words(self, most):
        return " ".join(self.random.choices(WORDS, k=self.random.randint(1, most)))

    def _url(self):
        """Some are met twice, and some never."""
        ending = self.random.choice(["", "/", "/index.html"])
        return f"http://shop.test/{self.random.randrange(self._size)}{ending}"

    def _links(self):
        return [[self._url(), self._words(2)] for _ in range(self.random.randrange(6))]

    def _page(self):
        heading, text = self._words(2), self._words(6)
        item = {"url": self._url(), "title": self._words(2), "description": self._words(3)}
        outline = {
            "sections": [["top", heading, 0], [None, self._words(1), 0]],
            "links": self._links(),
            "cells": [self._words(2)],
            "listing": self.random.choice([0, 0.6]),
        }
        return self.random.choice(
            [
                *[[item | {"text": f"{heading}\n{text}"}, outline]] * 5,
                [item | {"text": ""}, outline],
                [item | {"markdown": text, "headings": [heading]}],
                [{"name": "hen", "body": ["red fox", self._words(1)]}],
                [{"price": self.random.choice([1, 2.5, "free", None])}],
            ]
        )

    def change(self):
        pages, chance = self.pages, self.random
        pages.pop(chance.randrange(len(pages)))
        pages.append(chance.choice([self._page(), chance.choice(pages)]))
        edited = chance.randrange(len(pages))
        field = chance.choice(["text", "title", "description", "url", "Status"])
        pages[edited] = [pages[edited][0] | {field: self._words(4)}, *pages[edited][1:]]
        for part, value in ("links", self._links()), ("cells", [self._words(2)]):
            at = chance.choice([at for at, page in enumerate(pages) if page[1:]])
            pages[at] = [pages[at][0], pages[at][1] | {part: value}]

    def crawl(self):
        self.random.shuffle(self.pages)
        return [
            [item | {"depth": self.random.randrange(4), "at": self.random.random()}, *outline]
            for item, *outline in self.pages
        ]


def lines_of(pages):
    lines = [reduce(with_outline, map(msgspec.json.encode, page)) for page in pages]
    return lambda: iter(lines)


def numbered(numbers):
    return [[{"url": f"u{number}", "text": f"fox word{number}"}] for number in numbers]


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Bring a file up to date, and say how many pages had their text indexed."""
    added, add = [], content.add
    monkeypatch.setattr(content, "add", lambda *page: added.append(add(*page)))

    def follow(pages, path, earlier=None):
        added.clear()
        draft = tmp_path / "draft"
        sqlite.update(lines_of(pages), draft, [path] if earlier is None else earlier)
        draft.replace(path)
        return len(added)

    return follow


@pytest.fixture
def path(tmp_path):
    return tmp_path / "site?#%41.sqlite"


def answers(path, limit=100):
    found = (search(path, query, limit) for query in QUERIES)
    return [[dataclasses.replace(hit, row=0) for hit in hits] for hits in found]


def contents(path):
    """The items in the run's order, and every word in the index with the item that has it."""
    with closing(apsw.Connection(str(path), apsw.SQLITE_OPEN_READONLY)) as db:
        asked = [
            "SELECT * FROM fields",
            "SELECT items.* FROM items LEFT JOIN search_items ON id = items.oid ORDER BY position",
            "SELECT * FROM search_labels",
            "SELECT digest, standing FROM search_pages NATURAL LEFT JOIN search_items ORDER BY 1",
            *(f"SELECT count(*) FROM search_{each}" for each in ("sections", "kept_links")),
        ]
        for name in FULL_TEXT:
            db.execute(
                f"CREATE VIRTUAL TABLE temp.{name} USING fts5vocab(main, search_{name}, instance)"
            )
            asked.append(
                f"SELECT digest, term, col, offset FROM {name} LEFT JOIN search_items ON id = doc"
                " ORDER BY 1, 2, 3, 4"
            )
        return [db.execute(sql).fetchall() for sql in asked]


@pytest.mark.parametrize("seed", range(4))
def test_after_any_changes_it_has_the_same_items_words_hits_and_scores(follow, path, seed):
    shop, fresh = Shop(seed), path.with_name("fresh")
    follow(shop.crawl(), path)
    for _ in range(4):
        shop.change()
        pages = shop.crawl()
        assert follow(pages, path) <= 3 < follow(pages, fresh, [])
        assert contents(path) == contents(fresh)
    follow(shop.crawl(), fresh, [])  # in yet another order
    assert answers(path) == answers(fresh)
    assert all(answers(fresh, 1)[: len(WORDS)])
    with closing(apsw.Connection(str(path))) as db:
        assert db.pragma("integrity_check") == "ok"


def test_the_order_of_a_run_settles_no_tie(follow, path, monkeypatch):
    monkeypatch.setattr(ranking, "_FINALISTS", 2)
    pages = [*numbered(range(9)), *([{"text": f"fox word{number}"}] for number in range(9))]
    follow(pages, path, [])
    forwards = answers(path, 2)
    follow(pages[::-1], path, [])
    assert answers(path, 2) == forwards


def test_a_new_menu_on_every_page_indexes_no_text_again(follow, path):
    def with_menu(label):
        return [[item, {"links": [["u0", label]]}] for (item,) in numbered(range(5))]

    follow(with_menu("offers"), path)
    assert follow(with_menu("bargains"), path) == 0
    assert [hit.url for hit in search(path, "bargains")] == ["u0"]
    assert search(path, "offers") == []


def test_a_page_keeps_its_row_and_new_ones_follow(follow, path):
    follow(numbered(range(6)), path)
    follow(numbered([9, 5, 4, 3, 2, 1]), path)
    with closing(sqlite3.connect(path)) as db:
        assert [url for (url,) in db.execute("SELECT url FROM items")] == [
            f"u{number}" for number in (1, 2, 3, 4, 5, 9)
        ]
        joined = (
            "SELECT url FROM search_text('word9') JOIN items ON items.rowid = search_text.rowid"
        )
        assert db.execute(joined).fetchall() == [("u9",)]
    assert b"fox word0" not in path.read_bytes()


def test_fields_that_swap_columns_keep_their_values(follow, path):
    follow([[{"name": "a", "Name": "b", "text": "fox"}]], path)
    assert follow([[{"name": "a", "Name": "c", "text": "fox", "more": 1}]], path) == 0
    assert contents(path)[1] == [("a", "c", "fox", 1)]
    assert follow([[{"Name": "d", "name": "a", "text": "fox"}]], path) == 0
    assert contents(path)[:2] == [
        [("Name", "Name"), ("name", "name_2"), ("text", "text")],
        [("d", "a", "fox")],
    ]


def test_items_without_text_are_written_in_order_and_leave_no_index(follow, path):
    follow(numbered(range(3)), path)
    for order in "abc", "cba":
        lines = [{"change": "gone", "url": url} for url in order]
        follow([[line] for line in lines], path)
        with closing(sqlite3.connect(path)) as db:
            assert [url for (url,) in db.execute("SELECT url FROM items")] == [*order]
            assert not db.execute(
                "SELECT * FROM sqlite_master WHERE name LIKE 'search%'"
            ).fetchall()
    assert follow(numbered(range(3)), path) == 3


def test_it_starts_from_the_nearest_file_or_from_nothing(follow, path):
    good, partial = path.with_name("good"), path.with_name("partial")
    follow(numbered(range(20)), good)
    assert follow(numbered(range(3)), partial, [good, partial]) == 3
    assert follow(numbered(range(5)), partial, [good, partial]) == 2
    assert follow(numbered(range(21)), good, [good, partial]) == 1
    follow(numbered(range(19)), partial, [])
    spoil_a_word(good, None)
    assert follow(numbered(range(21)), good, [good, partial]) == 2


def test_it_does_not_grow_without_bound(follow, path):
    def night(number):
        texts = (
            " ".join(f"w{page}x{n}" for n in range(200)) for page in range(number, number + 20)
        )
        return [[{"text": text}] for text in texts]

    indexed, sizes = [], []
    for number in range(24):
        indexed.append(follow(night(number), path))
        sizes.append(path.stat().st_size)
    assert sorted(indexed) == [1] * 21 + [20] * 3
    assert max(sizes) < 1.5 * sizes[0]


def cut_short(path, _):
    path.write_bytes(path.read_bytes()[:-5000])


def spoil_a_word(path, _):
    path.write_bytes(path.read_bytes().replace(b"word0", b"wurd0"))


def overwrite(path, _):
    path.write_text("not a database")


def edit_a_row(path, _):
    with closing(sqlite3.connect(path)) as db:
        db.executescript("PRAGMA journal_mode = wal; UPDATE items SET text = 'hen' WHERE rowid = 1")


def upgrade(_, monkeypatch):
    monkeypatch.setattr(checksum, "_MAKER", b"a later release")


@pytest.mark.parametrize("spoil", [cut_short, spoil_a_word, overwrite, edit_a_row, upgrade])
def test_a_file_that_cannot_be_trusted_is_built_in_full(follow, path, monkeypatch, spoil):
    follow(numbered(range(9)), path)
    before = contents(path)
    spoil(path, monkeypatch)
    assert follow(numbered(range(9)), path) == 9
    assert contents(path) == before
    assert names_in(path.parent) == {path.name}


def test_the_good_file_is_searched_during_an_update_and_outlives_a_stop(follow, path):
    follow(numbered(range(9)), path)
    before, found = path.read_bytes(), []
    draft = Draft(path, Format(sqlite.build, update=sqlite.update))

    def lines():
        for line in lines_of(numbered(range(1, 10)))():
            if any(each.stat().st_size for each in path.parent.glob(".*.building-*")):
                found.extend(hit.url for hit in search(path, "word0"))
                draft.abandon()
            yield line

    with pytest.raises(OutputError, match="was stopped"):
        draft.build(lines, path, [path])
    assert found == ["u0"]
    assert path.read_bytes() == before
    assert names_in(path.parent) == {path.name}


def test_every_stop_of_a_crawl_updates(cli, site, tmp_path):
    def rows(name):
        with closing(sqlite3.connect(tmp_path / name)) as db:
            return dict(db.execute("SELECT url, rowid FROM items"))

    def text(words):
        return f"<!doctype html><title>A page</title><main><p>{words}"

    site.routes = hub(12) | {f"/{number}": text(f"Hen {number}.") for number in range(1, 12)}
    command = "crawl", site.url(), *QUICK, "--per-host", 1, "-o", "out.sqlite", "--again"
    cli.run(*command)
    first, good = rows("out.sqlite"), (tmp_path / "out.sqlite").read_bytes()

    site.routes["/1"] = text("Otters swim.")
    cli.run(*command, "--max-pages", len(first) - 1)
    assert (tmp_path / "out.sqlite").read_bytes() == good
    assert search(tmp_path / "out.sqlite.partial", "otter")[0].row > len(first) // 2
    assert rows("out.sqlite.partial")[site.url("/3")] == first[site.url("/3")]

    cli.run(*command)
    moved = {url for url, row in rows("out.sqlite").items() if row != first[url]}
    assert site.url("/1") in moved
    assert len(moved) <= 2  # and the page that the partial file lacked
    assert len(read(tmp_path / "out.sqlite")) == len(first)

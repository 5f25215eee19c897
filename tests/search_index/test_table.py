"""The file, as read by SQLite libraries other than the one that wrote it."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from silkline import OutputError, UsageError, search


def ask(path, sql):
    with closing(sqlite3.connect(path)) as db, db:
        db.row_factory = sqlite3.Row
        return [dict(row) for row in db.execute(sql)]


def rows(path):
    return ask(path, "SELECT * FROM items")


def test_a_late_field_gets_a_column(make_file):
    path = make_file({"name": "a"}, {"name": "b", "price": 1.5})
    assert rows(path) == [{"name": "a", "price": None}, {"name": "b", "price": 1.5}]
    assert [each["type"] for each in ask(path, "PRAGMA table_info(items)")] == ["TEXT", "REAL"]


def test_mixed_values_keep_their_types(make_file):
    values = [1, "007", 2.0, None, "a\0b", 2**63 - 1, -(2**63)]
    found = [row["x"] for row in rows(make_file(*({"x": value} for value in values)))]
    assert list(map(repr, found)) == list(map(repr, values))


def test_huge_integers_and_nested_values_are_json(make_file):
    item = {"huge": 2**63, "low": -(10**40), "nested": {"é": [1, None, 2**70]}, "yes": True}
    (row,) = rows(make_file(item))
    assert row.pop("yes") == item.pop("yes") == 1
    assert {name: json.loads(cell) for name, cell in row.items()} == item


def test_every_name_gets_a_column_of_its_own(make_file):
    names = ["name", "Name", "Name_2", "NAME", 'a "b"; --', "", "a\0", "select", "rowid", "_rowid_"]
    path = make_file({name: number + 5 for number, name in enumerate(names)} | {"text": "found"})
    columns = {each["field"]: each["column_name"] for each in ask(path, "SELECT * FROM fields")}
    (row,) = rows(path)
    assert [row[columns[name]] - 5 for name in names] == list(range(len(names)))
    assert [columns[name] for name in names[:4]] == ["name", "Name_3", "Name_2", "NAME_4"]
    assert search(path, "found")[0].snippet == "found"


def test_fields_beyond_sqlites_limit_are_kept_as_json(make_file):
    item = {f"f{number}": number for number in range(2100)} | {"text": "still found"}
    path = make_file(item)
    (row,) = rows(path)
    assert json.loads(row.pop("_more")) | row == item
    assert search(path, "found")[0].snippet == "still found"


@pytest.mark.parametrize("count", [0, 2])
def test_no_fields_still_make_a_table(make_file, count):
    assert len(rows(make_file(*[{}] * count))) == count


def test_the_file_is_whole_alone_and_says_what_it_is(index_of):
    path = index_of(a="Cafés")
    assert list(path.parent.glob(f"{path.name}*")) == [path]
    assert ask(path, "PRAGMA journal_mode") == [{"journal_mode": "delete"}]
    assert ask(path, "PRAGMA user_version") == [{"user_version": 2}]
    assert ask(path, "PRAGMA application_id") == [{"application_id": 0x534C4B6F}]
    assert ask(path, "PRAGMA integrity_check") == [{"integrity_check": "ok"}]
    assert ask(path, "SELECT rowid FROM search_text('café')") == [{"rowid": 1}]


@pytest.mark.skipif(not shutil.which("sqlite3"), reason="needs the sqlite3 shell")
def test_the_sqlite_shell_can_use_the_index(index_of):
    sql = "SELECT url FROM search_text('cats') JOIN items ON items.rowid = search_text.rowid"
    assert subprocess.check_output(["sqlite3", index_of(a="dog", b="cat"), sql]) == b"b\n"


def test_a_newer_format_is_refused(index_of):
    path = index_of(a="x")
    ask(path, "PRAGMA user_version = 3")
    with pytest.raises(UsageError, match=r"newer silkline \(format 3\)"):
        search(path, "x")


def test_a_missing_file_is_not_created(tmp_path):
    with pytest.raises(UsageError, match="there is no file"):
        search(tmp_path / "missing.sqlite", "x")
    assert not list(tmp_path.iterdir())


def test_foreign_files_are_refused(tmp_path):
    ask(tmp_path / "database", "CREATE TABLE items (text)")
    (tmp_path / "lines").write_text('{"text": "x"}\n' * 100)
    (tmp_path / "empty").touch()
    for name in "database", "lines", "empty":
        with pytest.raises(UsageError, match=r"not a \.sqlite output"):
            search(tmp_path / name, "x")


def test_a_file_with_no_text_says_so(make_file):
    with pytest.raises(UsageError, match="no text to search"):
        search(make_file({"url": "a", "title": "x", "text": 5}), "x")


def test_a_file_cut_short_is_an_error_of_silklines(index_of):
    path = index_of(a="x")
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(OutputError, match="cannot search"):
        search(path, "x")


def test_a_spiders_own_fields_are_searched(make_file):
    path = make_file({"price": 1}, {"name": "Kettle", "body": ["Boils", "water"]}, {"name": "Pot"})
    (hit,) = search(path, "boil")
    assert (hit.url, hit.title, hit.snippet, hit.row) == ("", "Kettle", "Boils water", 2)
    assert search(path, "pot")[0].row == 3

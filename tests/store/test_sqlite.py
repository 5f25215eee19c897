"""What is true only of a state in a SQLite file."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from silkline.errors import UsageError
from silkline.store.sqlite import SqliteStore
from silkline.store.sqlite.database import FORMAT
from support.stores import Member, names

JOIN = """
import asyncio, pathlib, sys
from silkline.store.protocol import Joining, Worker
from silkline.store.sqlite import SqliteStore

name = sys.argv[1]
print("ready", flush=True)
while path := sys.stdin.readline().strip():
    store = SqliteStore(pathlib.Path(path), clock=lambda: 0.0)
    joining = Joining(Worker(name, "machine", 1), name, b"crawl", fresh=True)
    joined = asyncio.run(store.join(joining))
    asyncio.run(store.close())
    print(joined.how, joined.run, flush=True)
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "crawl.db"


def execute(path, statement):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(statement)


async def test_only_the_owner_can_read_the_file_and_its_log(tmp_path):
    worker = await Member(SqliteStore(tmp_path / "new" / "crawl.db"), "worker").join()
    modes = {each.name: each.stat().st_mode & 0o777 for each in (tmp_path / "new").iterdir()}
    await worker.store.close()
    assert modes == dict.fromkeys(["crawl.db", "crawl.db-wal", "crawl.db-shm"], 0o600)


async def test_an_empty_file_becomes_a_private_state_that_outlives_its_store(path):
    path.touch(0o644)
    worker = await Member(SqliteStore(path), "first").join()
    await worker.add("a")
    await worker.store.close()
    heir = await Member(SqliteStore(path), "second").join()
    assert names(await heir.lease()) == ["a"]
    await heir.store.close()
    assert path.stat().st_mode & 0o777 == 0o600


async def test_a_newer_format_is_refused(path):
    await SqliteStore(path).close()
    execute(path, f"PRAGMA user_version = {FORMAT + 1}")
    with pytest.raises(UsageError, match=r"newer silkline.*upgrade"):
        SqliteStore(path)


@pytest.mark.parametrize("made_by", ["CREATE TABLE mine (x)", "PRAGMA user_version = 1", None])
def test_a_foreign_file_is_refused_and_left_as_it_was(path, made_by):
    if made_by:
        execute(path, made_by)
    else:
        path.write_text("some notes\n" * 100)
    before = path.read_bytes(), path.stat().st_mode
    with pytest.raises(UsageError, match="not a silkline state"):
        SqliteStore(path)
    assert (path.read_bytes(), path.stat().st_mode) == before


def test_a_folder_is_refused(tmp_path):
    with pytest.raises(UsageError, match="cannot open the state"):
        SqliteStore(tmp_path)


def test_processes_that_create_one_file_at_once_make_one_run(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    children = [subprocess.Popen([sys.executable, "-c", JOIN, str(n)], **pipes) for n in range(6)]
    try:
        assert [child.stdout.readline() for child in children] == ["ready\n"] * 6
        for attempt in range(10):
            for child in children:
                child.stdin.write(f"{tmp_path / str(attempt)}.db\n")
            answers = sorted(child.stdout.readline().split() for child in children)
            run = answers[0][-1:]
            assert answers == [["began", *run]] + [["joined", *run]] * 5
    finally:
        for child in children:
            child.kill()
            child.communicate()

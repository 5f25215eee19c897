"""The file's format: its tables, how it is recognised, and opening it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import apsw

from silkline.errors import OutputError, UsageError
from silkline.options.values import utf8_path
from silkline.search_index.words import TOKENIZER

APPLICATION_ID = int.from_bytes(b"SLKo")
VERSION = 2

_STEMMED = 'tokenize="{}"'.format(" ".join(f"'{word}'" for word in TOKENIZER))
# These only say whether a page has a key, so they keep no positions and no lengths.
_KEYS = "keys, content='', detail=none, columnsize=0"
_SEARCH_TABLES = f"""
CREATE TABLE search_pages (
    id INTEGER PRIMARY KEY, url TEXT, title TEXT, field TEXT, is_list INTEGER,
    listing REAL, standing REAL, length INTEGER, target TEXT
);
CREATE TABLE search_sections (
    page INTEGER, start INTEGER, anchor TEXT, heading TEXT, PRIMARY KEY (page, start)
) WITHOUT ROWID;
CREATE VIRTUAL TABLE search_text USING fts5(title, description, text, content='', {_STEMMED});
CREATE VIRTUAL TABLE search_titles USING fts5(words, content='', {_STEMMED});
CREATE VIRTUAL TABLE search_headings USING fts5(words, content='', {_STEMMED});
CREATE VIRTUAL TABLE search_links USING fts5(words, content='', {_STEMMED});
CREATE VIRTUAL TABLE search_names USING fts5({_KEYS}, tokenize="porter ascii tokenchars _");
CREATE VIRTUAL TABLE search_openings USING fts5({_KEYS}, tokenize="porter ascii tokenchars _");
CREATE VIRTUAL TABLE search_spellings USING fts5({_KEYS}, tokenize="ascii tokenchars _");
"""
# What an update needs, which format 1 lacks.
_UPDATE_TABLES = """
-- Every item: its place in the run, and what it is known again by (see survey.py).
CREATE TABLE search_items (
    id INTEGER PRIMARY KEY, position INTEGER, size INTEGER, digest BLOB, links BLOB
);
-- The size of all the items that have been taken out since the full build.
CREATE TABLE search_wear (size INTEGER);
INSERT INTO search_wear VALUES (0);
-- See kept.py: a page's lines besides its title and text, its links, and the links to it.
CREATE TABLE search_kept_lines (id INTEGER PRIMARY KEY, value BLOB);
CREATE TABLE search_kept_links (id INTEGER PRIMARY KEY, value BLOB);
CREATE TABLE search_kept_labels (id INTEGER PRIMARY KEY, value BLOB);
-- How many pages link to each target with each label.
CREATE TABLE search_labels (
    target TEXT, label TEXT, pages INTEGER, PRIMARY KEY (target, label)
) WITHOUT ROWID;
"""


@contextmanager
def open_to_write(path: Path) -> Iterator[apsw.Connection]:
    """Write a draft, new or copied, in one transaction. It has no journal, as none is resumed."""
    with closing(apsw.Connection(str(path.absolute()))) as db:
        db.pragma("journal_mode", "off")
        db.pragma("synchronous", "off")
        db.pragma("cache_size", -16_000)  # kB
        db.pragma("secure_delete", True)  # or a removed item could still be read in the bytes
        db.pragma("application_id", APPLICATION_ID)
        db.pragma("user_version", VERSION)
        db.execute("BEGIN")
        yield db
        db.execute("COMMIT")


def add_search_tables(db: apsw.Connection) -> None:
    db.execute(_SEARCH_TABLES + _UPDATE_TABLES)


@contextmanager
def open_to_search(path: Path) -> Iterator[apsw.Connection]:
    if not path.is_file():
        raise UsageError(f"there is no file {path}; `silkline crawl URL -o FILE.sqlite` writes one")
    try:
        with closing(
            apsw.Connection(str(utf8_path(path.absolute())), apsw.SQLITE_OPEN_READONLY)
        ) as db:
            db.set_busy_timeout(5000)
            db.execute("BEGIN")
            _check(db, path)
            yield db
    except apsw.NotADBError:
        raise _foreign(path) from None
    except apsw.Error as error:
        raise OutputError(f"cannot search {path}: {error}") from None


def _check(db: apsw.Connection, path: Path) -> None:
    if db.pragma("application_id") != APPLICATION_ID:
        raise _foreign(path)
    if (found := db.pragma("user_version")) > VERSION:
        raise UsageError(f"{path} is from a newer silkline (format {found}); upgrade to search it")
    if not db.table_exists("main", "search_pages"):
        raise UsageError(
            f"{path} has no text to search; its items need a field named"
            " text, content, body or markdown, as from --fields url,title,text --overwrite"
        )


def _foreign(path: Path) -> UsageError:
    return UsageError(
        f"{path} is not a .sqlite output of silkline;"
        " `silkline export -o FILE.sqlite` writes one from a crawl"
    )

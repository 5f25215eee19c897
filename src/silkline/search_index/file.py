"""The file's format: its tables, how it is recognised, and opening it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import apsw

from silkline.errors import OutputError, UsageError
from silkline.search_index.words import TOKENIZER

APPLICATION_ID = int.from_bytes(b"SLKo")
VERSION = 1

_STEMMED = 'tokenize="{}"'.format(" ".join(f"'{word}'" for word in TOKENIZER))
# These only say whether a page has a key, so they keep no positions and no lengths.
_KEYS = "keys, content='', detail=none, columnsize=0"
_SEARCH_TABLES = f"""
CREATE TABLE search_pages (
    id INTEGER PRIMARY KEY, url TEXT, title TEXT, field TEXT, is_list INTEGER,
    listing REAL, standing REAL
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


@contextmanager
def create(path: Path) -> Iterator[apsw.Connection]:
    """A new file, written in one transaction. It has no journal, as a draft is never resumed."""
    with closing(apsw.Connection(str(path.absolute()))) as db:
        db.pragma("journal_mode", "off")
        db.pragma("synchronous", "off")
        db.pragma("cache_size", -16_000)  # kB
        db.pragma("application_id", APPLICATION_ID)
        db.pragma("user_version", VERSION)
        db.execute("BEGIN; CREATE TABLE fields (field TEXT PRIMARY KEY, column_name TEXT)")
        yield db
        db.execute("COMMIT")


def add_search_tables(db: apsw.Connection) -> None:
    db.execute(_SEARCH_TABLES)


@contextmanager
def open_to_search(path: Path) -> Iterator[apsw.Connection]:
    if not path.is_file():
        raise UsageError(f"there is no file {path}; `silkline crawl URL -o FILE.sqlite` writes one")
    try:
        with closing(apsw.Connection(str(path.absolute()), apsw.SQLITE_OPEN_READONLY)) as db:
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

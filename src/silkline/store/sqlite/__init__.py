"""A crawl in one SQLite file, for any number of workers on one machine."""

from silkline.store.sqlite.store import SqliteStore

__all__ = ["SqliteStore"]

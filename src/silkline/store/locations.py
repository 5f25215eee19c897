"""Which store `--state` stands for."""

import os
from pathlib import Path

from silkline.errors import UsageError
from silkline.options.extras import extra
from silkline.options.messages import without_password
from silkline.options.values import utf8_path
from silkline.store.protocol import Store
from silkline.store.sqlite import SqliteStore

FOLDER = Path(".silkline")
_REDIS = ("redis://", "rediss://", "redis+sentinel://", "rediss+sentinel://")


def state_location(state: str | os.PathLike[str] | None, name: str) -> str:
    return os.fspath(state or FOLDER / f"{name}.db")


def is_redis(location: str) -> bool:
    return location.startswith(_REDIS)


def open_store(location: str, name: str, patience: float) -> Store:
    if is_redis(location):
        store: Store = extra("store.sharded", "redis").ShardedStore(location, name, patience)
        return store
    if "://" in location:
        raise UsageError(
            f"--state takes a file or a redis:// URL, not {without_password(location)}"
        )
    return SqliteStore(utf8_path(Path(location)))

"""Which store and which outputs a user's words stand for."""

import os
from importlib import import_module
from pathlib import Path
from typing import Any

from silkline.errors import UsageError
from silkline.outputs.jsonl import JsonLines
from silkline.outputs.protocol import Sink
from silkline.outputs.stdout import Stdout
from silkline.outputs.stream import StreamSink
from silkline.store.protocol import Store
from silkline.store.sqlite import SqliteStore
from silkline.values import without_password

FOLDER = Path(".silkline")
_REDIS = ("redis://", "rediss://")


def extra(module: str, name: str) -> Any:
    """A module of silkline that needs an optional dependency."""
    try:
        return import_module(f"silkline.{module}")
    except ModuleNotFoundError as error:
        raise UsageError(
            f"this needs {error.name}: install silkline with its `{name}` extra,"
            f" as in pip install '.[{name}]'"
        ) from None


def state_location(state: str | os.PathLike[str] | None, name: str) -> str:
    return os.fspath(state or FOLDER / f"{name}.db")


def is_redis(location: str) -> bool:
    return location.startswith(_REDIS)


def open_store(location: str, name: str, patience: float) -> Store:
    if is_redis(location):
        store: Store = extra("store.redis", "redis").RedisStore(location, name, patience)
        return store
    if "://" in location:
        raise UsageError(
            f"--state takes a file or a redis:// URL, not {without_password(location)}"
        )
    return SqliteStore(Path(location))


def open_sink(output: Any, location: str, spider_name: str, overwrite: bool) -> Sink:
    if isinstance(output, StreamSink):
        return output
    if not isinstance(output, str | os.PathLike):
        raise UsageError(f"an output is a path or a URL, not a {type(output).__name__}")
    text = os.fspath(output)
    sink: Sink
    if text == "-":
        sink = Stdout()
    elif text.startswith(("mongodb://", "mongodb+srv://")):
        sink = extra("outputs.mongo", "mongodb").Mongo(text)
    elif is_redis(text):
        sink = extra("outputs.redis_list", "redis").RedisList(text, f"{spider_name}:items")
    else:
        sink = _file_sink(text, location, overwrite)
    return sink


def _file_sink(text: str, location: str, overwrite: bool) -> Sink:
    path = Path(text).expanduser()
    if "://" in text or path.suffix.lower() not in (".jsonl", ".ndjson", ".jl"):
        raise UsageError(f"cannot tell what to write to {without_password(text)}; use NAME.jsonl")
    # A fleet knows a file as it was typed. A state file names it from its own folder, so that the
    # two can be moved together.
    if is_redis(location):
        name = os.path.normpath(text)
    else:
        name = os.path.relpath(path.absolute(), Path(location).absolute().parent)
    return JsonLines(name, path, overwrite)

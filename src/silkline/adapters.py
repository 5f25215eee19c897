"""Which store and which outputs a user's words stand for."""

import os
from pathlib import Path
from typing import Any

from silkline.errors import UsageError
from silkline.outputs.jsonl import JsonLines
from silkline.outputs.protocol import Sink
from silkline.outputs.stdout import Stdout
from silkline.outputs.stream import StreamSink
from silkline.settings import Settings
from silkline.store.protocol import Store
from silkline.store.sqlite import SqliteStore
from silkline.values import without_password

FOLDER = Path(".silkline")


def state_location(state: str | os.PathLike[str] | None, name: str) -> str:
    return os.fspath(state or FOLDER / f"{name}.db")


def open_store(location: str, name: str, patience: float) -> Store:
    if "://" in location:
        raise UsageError(f"--state takes a file, not {without_password(location)}")
    return SqliteStore(Path(location))


def open_sink(output: Any, location: str, settings: Settings) -> Sink:
    if isinstance(output, StreamSink):
        return output
    if not isinstance(output, str | os.PathLike):
        raise UsageError(f"an output is a path or a URL, not a {type(output).__name__}")
    text = os.fspath(output)
    if text == "-":
        return Stdout()
    path = Path(text).expanduser()
    if "://" in text or path.suffix.lower() not in (".jsonl", ".ndjson", ".jl"):
        raise UsageError(f"cannot tell what to write to {without_password(text)}; use NAME.jsonl")
    # Named from the state, so that the two can be moved together.
    name = os.path.relpath(path.absolute(), Path(location).absolute().parent)
    return JsonLines(name, path, settings.overwrite)

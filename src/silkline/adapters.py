"""Which store and which outputs a user's words stand for."""

import os
from pathlib import Path

from silkline.errors import UsageError
from silkline.outputs.jsonl import JsonLines
from silkline.outputs.protocol import Sink
from silkline.outputs.stdout import Stdout
from silkline.settings import Settings
from silkline.store.protocol import Store
from silkline.store.sqlite import SqliteStore
from silkline.values import without_password

FOLDER = Path(".silkline")


def state_location(state: str | None, name: str) -> str:
    return state or str(FOLDER / f"{name}.db")


def open_store(location: str, name: str, patience: float) -> Store:
    if "://" in location:
        raise UsageError(f"--state takes a file, not {without_password(location)}")
    return SqliteStore(Path(location))


def open_sink(output: str | os.PathLike[str], location: str, settings: Settings) -> Sink:
    text = os.fspath(output)
    if text == "-":
        return Stdout()
    path = Path(text).expanduser()
    if "://" in text or path.suffix.lower() not in (".jsonl", ".ndjson", ".jl"):
        raise UsageError(f"cannot tell what to write to {without_password(text)}; use NAME.jsonl")
    # Named from the state, so that the two can be moved together.
    name = os.path.relpath(path.absolute(), Path(location).absolute().parent)
    return JsonLines(name, path, settings.overwrite)

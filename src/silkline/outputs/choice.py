"""Which output each `-o` stands for."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from silkline.errors import UsageError
from silkline.options import values
from silkline.options.extras import extra
from silkline.outputs.built import Built
from silkline.outputs.exported import Exported
from silkline.outputs.jsonl import JsonLines
from silkline.outputs.own import Output, OwnSink
from silkline.outputs.protocol import Sink
from silkline.outputs.stdout import Stdout
from silkline.outputs.stream import StreamSink
from silkline.store.locations import is_redis

_LINES = (".jsonl", ".ndjson", ".jl")
_BUILT = {
    _LINES: ("json_files", "build_lines"),
    (".json",): ("json_files", "build_array"),
    tuple(f"{ending}.gz" for ending in _LINES): ("json_files", "build_gzip"),
    (".csv",): ("csv_file", "build"),
    (".parquet",): ("parquet", "build"),
    (".sqlite", ".sqlite3"): ("sqlite", "build"),
}
_CHOICES = "use .jsonl, .jsonl.gz, .json, .csv, .parquet, .sqlite, mongodb:// or redis://"


def open_sinks(
    outputs: Sequence[Any], location: str, known_as: str, overwrite: bool, once: bool = False
) -> list[Sink]:
    """`known_as` is the name that other programs know the crawl by.

    With `once`, files are written in one go and never resumed.
    """
    sinks: list[Sink] = []
    paths: set[Path] = set()
    for output in outputs or ["-"]:
        text = os.fspath(output) if isinstance(output, str | os.PathLike) else None
        if text and text != "-" and "://" not in text:
            if (path := values.home_path(text).resolve()) not in paths:
                paths.add(path)
                sinks.append(_file_sink(text, location, overwrite, once))
        else:
            sinks.append(_other_sink(text or output, known_as))
    own = [sink.name for sink in sinks if isinstance(sink, OwnSink)]
    if len(set(own)) < len(own):
        raise UsageError("two outputs of your own need different names; set `name` on each")
    return list({sink.name: sink for sink in sinks}.values())


def _other_sink(output: Any, known_as: str) -> Sink:
    sink: Sink
    if isinstance(output, StreamSink):
        sink = output
    elif isinstance(output, Output):
        sink = OwnSink(output)
    elif not isinstance(output, str):
        raise UsageError(f"an output is a path, a URL or an instance of Output, not {output!r}")
    elif output == "-":
        sink = Stdout()
    elif output.startswith(("mongodb://", "mongodb+srv://")):
        sink = extra("outputs.mongo", "mongodb").Mongo(output)
    elif is_redis(output):
        sink = extra("outputs.redis_list", "redis").RedisList(output, f"{known_as}:items")
    else:
        raise UsageError(f"cannot write to {output.partition('://')[0]!r}; {_CHOICES}")
    return sink


def _file_sink(text: str, location: str, overwrite: bool, once: bool) -> Sink:
    path = values.home_path(text)
    # A fleet knows a file as it was typed. A state file names it from its own folder, so that the
    # two can be moved together.
    if is_redis(location):
        name = os.path.normpath(text)
    elif path.resolve() == Path(location).resolve():
        raise UsageError(f"{text} is the crawl's state; the output needs a file of its own")
    else:
        name = os.path.relpath(path.absolute(), Path(location).absolute().parent)
    lower = path.name.lower()
    if lower.endswith(_LINES) and not once:
        return JsonLines(name, path, overwrite)
    for endings, (module, builder) in _BUILT.items():
        if lower.endswith(endings):
            build = getattr(extra(f"outputs.{module}", module), builder)
            sink = Exported(name, path, build) if once else Built(name, path, overwrite, build)
            sink.reads_outlines = module == "sqlite"
            return sink
    raise UsageError(f"cannot tell what to write to {text}; {_CHOICES}")

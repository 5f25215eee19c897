"""Which output each `-o` stands for."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from silkline.errors import UsageError
from silkline.options import values
from silkline.options.extras import extra
from silkline.outputs.built import Built
from silkline.outputs.draft import Builder, Format
from silkline.outputs.exported import Exported
from silkline.outputs.files import SQLITE_ENDINGS
from silkline.outputs.jsonl import JsonLines
from silkline.outputs.own import Output, OwnSink
from silkline.outputs.protocol import Sink
from silkline.outputs.stdout import Stdout
from silkline.outputs.stream import StreamSink
from silkline.rules.changes import FEED_FIELDS
from silkline.store.locations import is_redis

_LINES = (".jsonl", ".ndjson", ".jl")
# By a file's endings, the module that builds it and the function there. Each is loaded when used.
_BUILT = {
    _LINES: ("json_files", "build_lines"),
    (".json",): ("json_files", "build_array"),
    tuple(f"{ending}.gz" for ending in _LINES): ("json_files", "build_gzip"),
    (".csv",): ("csv_file", "build"),
    (".parquet",): ("parquet", "build"),
    SQLITE_ENDINGS: ("sqlite", "build"),
}
_FILES = ".jsonl, .jsonl.gz, .json, .csv, .parquet, .sqlite"
_CHOICES = f"use {_FILES}, DIR/, postgresql://, mongodb://, redis:// or s3://"


def is_folder(output: Any) -> bool:
    """Whether an output is a folder of Markdown files, which a slash at its end asks for."""
    text = _path_of(output)
    return text is not None and text.endswith("/")


def _path_of(output: Any) -> str | None:
    text = os.fspath(output) if isinstance(output, str | os.PathLike) else None
    return text if text and text != "-" and "://" not in text else None


def paths_of(outputs: Sequence[Any]) -> dict[Path, str]:
    """Those that are files or folders, each with what it is."""
    return {_resolved(text): f"the output {text}" for text in filter(None, map(_path_of, outputs))}


def open_sinks(
    outputs: Sequence[Any],
    location: str,
    known_as: str,
    overwrite: bool,
    *,
    once: bool = False,
    command: str | None = None,
    in_use: Mapping[Path, str] | None = None,
    is_feed: bool = False,
    builder_for: Callable[[str], Builder | None] | None = None,
) -> list[Sink]:
    """`known_as` is the name that other programs know the crawl by.

    With `once`, files are written in one go and never resumed. `command` is the one that made the
    items. `in_use` has the other paths that the crawl writes to, each with what it is. A feed
    of changes appears whole in every format, JSON Lines too. `builder_for` gives a file a
    format of the spider's own.
    """
    sinks: list[Sink] = []
    paths: set[tuple[Path, bool]] = set()
    for output in outputs or ["-"]:
        if not (text := _path_of(output)):
            plain = os.fspath(output) if isinstance(output, os.PathLike) else output
            is_object = isinstance(plain, str) and plain.startswith("s3://")
            sinks.append(
                _object_sink(plain, is_feed, builder_for)
                if is_object
                else _other_sink(plain, known_as, "changes" if is_feed else "items")
            )
        elif (key := (_resolved(text), is_folder(text))) not in paths:
            values.utf8_path(key[0])
            paths.add(key)
            if is_folder(text):
                others = _neighbours(text, outputs, location) | dict(in_use or {})
                sinks.append(_folder_sink(text, location, overwrite, once, command, others))
            else:
                own_builder = builder_for(text) if builder_for else None
                sinks.append(_file_sink(text, location, overwrite, once, is_feed, own_builder))
    own = [sink.name for sink in sinks if isinstance(sink, OwnSink)]
    if len(set(own)) < len(own):
        raise UsageError("two outputs of your own need different names; set `name` on each")
    return list({sink.name: sink for sink in sinks}.values())


def _other_sink(output: Any, known_as: str, what: str) -> Sink:
    sink: Sink
    if isinstance(output, StreamSink | Stdout):
        sink = output
    elif isinstance(output, Output):
        sink = OwnSink(output)
    elif not isinstance(output, str):
        raise UsageError(f"an output is a path, a URL or an instance of Output, not {output!r}")
    elif output == "-":
        sink = Stdout()
    elif output.startswith(("mongodb://", "mongodb+srv://")):
        sink = extra("outputs.mongo", "mongodb").Mongo(output)
    elif output.startswith(("postgresql://", "postgres://")):
        sink = extra("outputs.postgres", "postgres").Postgres(output, what)
    elif is_redis(output):
        sink = extra("outputs.redis_list", "redis").RedisList(output, f"{known_as}:{what}")
    else:
        raise UsageError(f"cannot write to {output.partition('://')[0]!r}; {_CHOICES}")
    return sink


def _resolved(text: str) -> Path:
    return Path(os.path.realpath(values.home_path(text)))  # `resolve` raises at a loop of links


def _name(text: str, location: str) -> str:
    # A fleet knows a file as it was typed. A state file names it from its own folder, so that the
    # two can be moved together.
    if is_redis(location):
        return os.path.normpath(text)
    return os.path.relpath(values.home_path(text).absolute(), Path(location).absolute().parent)


def _neighbours(folder: str, outputs: Sequence[Any], location: str) -> dict[Path, str]:
    """The state and the other outputs, none of which may lie in a folder that is replaced."""
    found = {} if is_redis(location) else {_resolved(location): "the crawl's state"}
    for text in filter(None, map(_path_of, outputs)):
        if not (is_folder(text) and _resolved(text) == _resolved(folder)):
            found[_resolved(text)] = f"the output {text}"
    return found


def _folder_sink(
    text: str,
    location: str,
    overwrite: bool,
    once: bool,
    command: str | None,
    others: Mapping[Path, str],
) -> Sink:
    # Like the builders of files, these are loaded only by a crawl that uses them.
    from silkline.outputs.folder import guards
    from silkline.outputs.folder.pages import Pages
    from silkline.outputs.folder.shape import Folder

    path, name = values.home_path(text), _name(text, location) + "/"
    if os.path.islink(path) or path.name == "..":  # noqa: PTH114 (`is_symlink` may raise)
        path = _resolved(text)  # the link stays, and what it leads to is replaced
    guards.refuse_nesting(path, others)
    guards.refuse_unfit(path)
    pages = Pages(error_rows=command == "fetch")
    kind = Format(pages.build, Folder(), pages.rejected)
    return Exported(name, path, kind) if once else Built(name, path, overwrite, kind)


def _file_sink(
    text: str,
    location: str,
    overwrite: bool,
    once: bool,
    is_feed: bool,
    own_builder: Builder | None,
) -> Sink:
    path, name = values.home_path(text), _name(text, location)
    if not is_redis(location) and _resolved(text) == Path(location).resolve():
        raise UsageError(f"{text} is the crawl's state; the output needs a file of its own")
    if os.path.isdir(path):  # noqa: PTH112 (`is_dir` may raise)
        raise UsageError(
            f"{text} is a folder; for a Markdown file of each page in it, add a slash: '{text}/'"
        )
    if own_builder:
        return Built(name, path, overwrite, Format(own_builder))
    if path.name.lower().endswith(_LINES) and not (once or is_feed):
        return JsonLines(name, path, overwrite)
    if not (kind := _format_of(path.name, is_feed)):
        raise UsageError(f"cannot tell what to write to {text}; {_CHOICES}")
    sink = Exported(name, path, kind) if once else Built(name, path, overwrite, kind)
    return _with_needs_of(path.name, sink)


def _object_sink(
    url: str, is_feed: bool, builder_for: Callable[[str], Builder | None] | None
) -> Sink:
    address = url.partition("?")[0]
    own_builder = builder_for(address) if builder_for else None
    kind = Format(own_builder) if own_builder else _format_of(address, is_feed)
    has_a_key = address.count("/") > 2
    if not (kind and has_a_key):
        raise UsageError(f"an output in S3 is s3://BUCKET/KEY, whose ending is one of {_FILES}")
    sink: Sink = extra("outputs.s3", "s3").S3Object(url, kind)
    return sink if own_builder else _with_needs_of(address, sink)


def _format_of(name: str, is_feed: bool) -> Format | None:
    for endings, (module, builder) in _BUILT.items():
        if name.lower().endswith(endings):
            code = extra(f"outputs.{module}", module)
            if is_feed and module != "json_files":  # a table has its columns even with no rows
                return Format(partial(getattr(code, builder), fields=FEED_FIELDS))
            return Format(getattr(code, builder), update=getattr(code, "update", None))
    return None


def _with_needs_of(name: str, sink: Sink) -> Sink:
    """Have the item log give a file's builder what it needs besides the items."""
    sink.reads_outlines = name.lower().endswith(SQLITE_ENDINGS)
    sink.reads_kinds = name.lower().endswith(".parquet")
    return sink

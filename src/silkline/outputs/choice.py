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
from silkline.outputs.jsonl import JsonLines
from silkline.outputs.own import Output, OwnSink
from silkline.outputs.protocol import Sink
from silkline.outputs.stdout import Stdout
from silkline.outputs.stream import StreamSink
from silkline.rules.changes import FEED_FIELDS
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
_CHOICES = "use .jsonl, .jsonl.gz, .json, .csv, .parquet, .sqlite, DIR/, mongodb:// or redis://"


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
            sinks.append(_other_sink(plain, f"{known_as}:{'changes' if is_feed else 'items'}"))
        elif (key := (_resolved(text), is_folder(text))) not in paths:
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


def _other_sink(output: Any, redis_key: str) -> Sink:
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
    elif is_redis(output):
        sink = extra("outputs.redis_list", "redis").RedisList(output, redis_key)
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
    lower = path.name.lower()
    if lower.endswith(_LINES) and not (once or is_feed):
        return JsonLines(name, path, overwrite)
    for endings, (module, builder) in _BUILT.items():
        if lower.endswith(endings):
            code = extra(f"outputs.{module}", module)
            kind = Format(getattr(code, builder), update=getattr(code, "update", None))
            if is_feed and module != "json_files":  # a table has its columns even with no rows
                kind = Format(partial(getattr(code, builder), fields=FEED_FIELDS))
            sink = Exported(name, path, kind) if once else Built(name, path, overwrite, kind)
            sink.reads_outlines = module == "sqlite"
            return sink
    raise UsageError(f"cannot tell what to write to {text}; {_CHOICES}")

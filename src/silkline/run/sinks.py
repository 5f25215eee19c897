"""A command's outputs, for its items and for its feed of changes, and how the two must differ."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from silkline.errors import UsageError
from silkline.outputs.choice import open_sinks, paths_of
from silkline.outputs.protocol import Sink
from silkline.spider import Spider


class Sinks(NamedTuple):
    """Those of `-o` and of `--changes`. `items` is empty only if a feed has standard output."""

    items: list[Sink]
    feeds: list[Sink]


def sinks_of(spider: Spider, outputs: Sequence[Any], location: str, command: str | None) -> Sinks:
    """Raises `UsageError`."""
    settings, changes = spider.settings, spider.settings.changes
    folders = {
        "the --warc folder": settings.warc,
        "the --cache folder": settings.cache,
        "the --files folder": settings.files,
    }
    in_use = {
        Path(os.path.realpath(at)): what
        for what, at in folders.items()
        if at and "://" not in str(at)
    }

    def opened(given: Sequence[Any], others: Sequence[Any], is_feed: bool) -> list[Sink]:
        return open_sinks(
            given,
            location,
            spider.name_in_redis(),
            settings.overwrite,
            command=command,
            in_use=in_use | paths_of(others),
            is_feed=is_feed,
            builder_for=None if is_feed else spider.builder_for,
        )

    if changes and settings.wait and not settings.max_idle:
        raise UsageError("--changes is written when a run finishes, so --wait needs --max-idle")
    feeds = opened(changes, outputs, True) if changes else []
    has_no_place = not outputs and any(feed.name == "-" for feed in feeds)
    items = [] if has_no_place else opened(outputs, changes, False)
    shared = {sink.name for sink in items} & {feed.name for feed in feeds}
    if shared or paths_of(outputs).keys() & paths_of(changes).keys():
        raise UsageError("the items and --changes each need an output of their own")
    return Sinks(items, feeds)

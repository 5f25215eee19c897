"""A file that an item wants, from the callback that names it to the value that takes its place."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NoReturn

import msgspec

from silkline.errors import UsageError
from silkline.options.request import RequestOptions, options_of
from silkline.spider.request import Request

# A download is found in its item's JSON, whatever kind of model made that. No page can know this
# mark, so none can make its own data pass for one.
_MARK = os.urandom(12).hex()
_MARK_IN_JSON = _MARK.encode()
_IN_JSON = re.compile(
    rb'\{"mark":"%b","url":("(?:[^"\\]|\\.)*+"),"options":"([0-9a-f]*)"\}' % _MARK_IN_JSON
)
OPTIONS = ("headers", "cookies", "cookie_jar", "proxy", "timeout", "max_size", "retries", "max_age")


@dataclass(frozen=True, repr=False)
class Download:
    """What `response.download()` gives. Put it anywhere in an item, or in `cb_kwargs`.

    The item is written once its files have ended. Each download is then a dict of `url`, `path`,
    `sha256`, `size` and `content_type`, or of `url` and `error`.
    """

    mark: str = field(default_factory=lambda: _MARK, init=False)
    url: str
    options: str = ""

    def __getitem__(self, name: str) -> NoReturn:
        raise UsageError(f"a download has no {name!r} yet: its file comes after process_item")

    def __repr__(self) -> str:
        return f"<Download {self.url}>"


def download_of(url: str, options: dict[str, Any]) -> Download:
    for name in options.keys() - OPTIONS:
        raise UsageError(f"download() takes no {name!r}; it takes {', '.join(OPTIONS)}")
    checked = RequestOptions(**options_of(Request(url, **options)))
    return Download(url, msgspec.msgpack.encode(checked).hex())


def has_downloads(entry: bytes) -> bool:
    return _MARK_IN_JSON in entry


def requests_in(entry: bytes) -> Iterator[Request]:
    """For the downloads in an entry of the item log."""
    return map(_request, _IN_JSON.finditer(entry))


def parts_of(entry: bytes, key_of: Callable[[Request], bytes]) -> list[bytes]:
    """The entry in pieces, with a key between each two where a download was."""
    parts, start = [], 0
    for found in _IN_JSON.finditer(entry):
        parts += [entry[start : found.start()], key_of(_request(found))]
        start = found.end()
    return [*parts, entry[start:]]


def _request(found: re.Match[bytes]) -> Request:
    options = msgspec.msgpack.decode(bytes.fromhex(found[2].decode()), type=RequestOptions)
    return Request(msgspec.json.decode(found[1]), **options_of(options))

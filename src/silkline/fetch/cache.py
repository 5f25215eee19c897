"""A fetcher that keeps replies in a folder, so that work on selectors asks a site only once."""

import os
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from silkline.errors import UsageError
from silkline.fetch.protocol import Call, Fault, Fetcher, Reply
from silkline.rules import answers, urls
from silkline.rules.headers import Headers, media_type


class _Kept(msgspec.Struct):
    """A reply as it is in its file."""

    status: int
    headers: list[tuple[str, str]]
    body: bytes | None  # None if it was not wanted, and so not downloaded


class CachingFetcher:
    """Only a request's `max_age` makes a reply expire.

    Files, a login's steps and errors that may pass are not kept. Cookies are not replayed.
    """

    def __init__(self, folder: Path, fetcher: Fetcher) -> None:
        self._folder = folder
        self._fetcher = fetcher
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(f"cannot use {folder} as --cache: {error.strerror}") from None

    async def fetch(self, call: Call) -> Reply | Fault:
        asked = call.for_the_record
        key = urls.fingerprint(asked.url, call.method, asked.body).hex()
        path = self._folder / key[:2] / key[2:]
        if not call.fresh and (reply := _read(path, call)):
            return reply
        result = await self._fetcher.fetch(call)
        if call.secret or not isinstance(result, Reply):
            return result
        if _is_lasting(result.status) and not result.is_cut:
            body = result.body if _wants(call, result.status, result.headers) else None
            _write(path, _Kept(result.status, result.headers.pairs, body))
        return result

    async def close(self) -> None:
        await self._fetcher.close()


def _is_lasting(status: int) -> bool:
    return (status < 400 and status != 304) or status in answers.GONE


def _wants(call: Call, status: int, headers: Headers) -> bool:
    return status >= 300 or not call.wants_body or call.wants_body(media_type(headers))


def _read(path: Path, call: Call) -> Reply | None:
    try:
        if call.max_age is not None and time.time() - path.stat().st_mtime >= call.max_age:
            return None
        kept = msgspec.msgpack.decode(path.read_bytes(), type=_Kept)
    except (OSError, msgspec.DecodeError):
        return None
    headers = Headers(kept.headers)
    if kept.body is None and (call.files or _wants(call, kept.status, headers)):
        return None
    return Reply(kept.status, headers, kept.body or b"", cached=True)


def _write(path: Path, kept: _Kept) -> None:
    with suppress(OSError):  # a cache that cannot be written only means asking again
        path.parent.mkdir(mode=0o700, exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}")
        draft.write_bytes(msgspec.msgpack.encode(kept))
        draft.replace(path)

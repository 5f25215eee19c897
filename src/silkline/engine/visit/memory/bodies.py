"""The stored form of a copy's body: compressed, and with what rendering gave besides."""

import zlib
from typing import Any

import msgspec

from silkline.fetch.file_body import KeptFile
from silkline.fetch.protocol import Rendition, Reply
from silkline.rules.copies import lasting
from silkline.rules.headers import Headers
from silkline.rules.page_calls import Kind, PageCall


class _DataCall(msgspec.Struct, array_like=True):
    """What was sent with it is left out, as that may hold a token."""

    url: str
    method: str
    status: int | None
    headers: list[tuple[str, str]]
    body: bytes


class _Rendered(msgspec.Struct, array_like=True):
    """A page as the browser had it."""

    html: bytes
    url: str | None
    calls: list[_DataCall]
    script_results: list[Any]


def pack(reply: Reply) -> bytes:
    if reply.file and reply.file.kept:
        return msgspec.msgpack.encode(reply.file.kept)
    if not (rendition := reply.rendition):
        return zlib.compress(reply.body)
    calls = [
        _DataCall(c.url, c.method, c.status, lasting(c.reply_headers or Headers()), c.reply_body)
        for c in rendition.calls
    ]
    rendered = _Rendered(reply.body, rendition.url, calls, rendition.script_results)
    return zlib.compress(msgspec.msgpack.encode(rendered))


def unpack_file(packed: bytes) -> KeptFile:
    return msgspec.msgpack.decode(packed, type=KeptFile)


def unpack(packed: bytes, is_rendered: bool) -> tuple[bytes, Rendition | None]:
    if not is_rendered:
        return zlib.decompress(packed), None
    rendered = msgspec.msgpack.decode(zlib.decompress(packed), type=_Rendered)
    calls = [
        PageCall(
            each.url,
            Kind.DATA,
            each.method,
            status=each.status,
            reply_headers=Headers(each.headers),
            reply_body=each.body,
        )
        for each in rendered.calls
    ]
    return rendered.html, Rendition(calls, rendered.script_results, url=rendered.url)

"""A fetcher that archives every exchange as WARC 1.1, before its page can settle."""

import asyncio
import re
import uuid
from base64 import b32encode
from collections.abc import Collection
from datetime import UTC, datetime
from hashlib import sha1

from silkline import __version__
from silkline.fetch.protocol import Call, Exchange, Fault, Fetcher, Reply
from silkline.fetch.warc_files import WarcFiles, pack
from silkline.fetch.warc_upload import WarcUpload
from silkline.outputs.threads import in_thread
from silkline.rules.urls import path_of

_ON_THE_LOOP = 256 * 1024  # packing a larger body there would hold up the other transfers
_FIELD_BREAK = re.compile(rb"\r?\n(?![ \t])")
_MULTIPLEXED = re.compile(rb"^HTTP/[23](?= |$)|(?<= )HTTP/[23]$")
_SECRET = re.compile(rb"authorization|cookie|passw|secret|token|api-?key|(?<![a-z])auth(?![a-z])")
_FRAMING = b"content-length", b"content-encoding", b"transfer-encoding"
_USER = re.compile(r"^(\w+://)[^/?#]*@")


class ArchivingFetcher:
    """Wraps another fetcher. The steps of a login are left out, as they may hold a password."""

    def __init__(
        self,
        files: WarcFiles,
        fetcher: Fetcher,
        upload: WarcUpload | None = None,
        secrets: Collection[str] = (),
    ) -> None:
        """`secrets` names more headers whose values are to be withheld."""
        self._files = files
        self._upload = upload
        self._uploading: asyncio.Task[None] | None = None
        self._secrets = secrets
        self._fetcher = fetcher

    async def fetch(self, call: Call) -> Reply | Fault:
        call.archive = not call.secret
        began = datetime.now(UTC)
        result = await self._fetcher.fetch(call)
        if isinstance(result, Reply) and (exchange := result.exchange):
            if len(exchange.body) <= _ON_THE_LOOP:
                records = _records(call, exchange, began, self._secrets)
            else:
                records = await in_thread(_records, call, exchange, began, self._secrets)
            if self._files.append(records, _info) and self._upload:
                if earlier := self._uploading:
                    await asyncio.shield(earlier)  # so that files do not pile up here
                if self._uploading is earlier:
                    self._uploading = asyncio.create_task(in_thread(self._upload.move_whole_files))
        return result

    async def close(self) -> None:
        self._files.close()
        if self._uploading:
            await asyncio.gather(self._uploading, return_exceptions=True)
        if self._upload:
            await in_thread(self._upload.move_whole_files)


def _info(file_name: str) -> bytes:
    about = f"software: silkline/{__version__}\r\nformat: WARC File Format 1.1\r\n".encode()
    fields = {"WARC-Filename": file_name, "Content-Type": "application/warc-fields"}
    return _record("warcinfo", _new_id(), datetime.now(UTC), fields, about)


def _records(call: Call, exchange: Exchange, date: datetime, secrets: Collection[str]) -> bytes:
    response_id, body, asked = _new_id(), exchange.body, call.for_the_record
    shared = {"WARC-Target-URI": _USER.sub(r"\1", asked.url)}
    if exchange.address:
        shared["WARC-IP-Address"] = exchange.address
    response = {
        **shared,
        "Content-Type": "application/http; msgtype=response",
        "WARC-Payload-Digest": _digest(body),
    }
    if exchange.truncated:
        response["WARC-Truncated"] = "length" if len(body) >= call.max_size else "unspecified"
    request = {
        **shared,
        "Content-Type": "application/http; msgtype=request",
        "WARC-Concurrent-To": response_id,
        "WARC-Payload-Digest": _digest(asked.body or b""),
    }
    lines = _lines(exchange.response_head)
    received = _message(lines if call.method == "HEAD" else _true_of(body, lines), body)
    head = _lines(exchange.request_head, {*asked.added_headers, *secrets})
    if asked.url != call.url:
        head[0] = f"{call.method} {path_of(asked.url)} HTTP/1.1".encode()
    sent = _message(head, asked.body or b"")
    return _record("response", response_id, date, response, received) + _record(
        "request", _new_id(), date, request, sent
    )


def _lines(head: bytes, secrets: Collection[str] = ()) -> list[bytes]:
    """In HTTP/1's wording, the only one that readers of WARC know, and without credentials."""
    first, *fields = _FIELD_BREAK.split(head.rstrip(b"\r\n"))
    return [_MULTIPLEXED.sub(b"HTTP/1.1", first), *(_discreet(each, secrets) for each in fields)]


def _discreet(field: bytes, secrets: Collection[str]) -> bytes:
    name = field.partition(b":")[0]
    is_secret = _SECRET.search(name.lower()) or name.lower().decode("latin-1") in secrets
    return name + b": (withheld)" if is_secret else field


def _true_of(body: bytes, lines: list[bytes]) -> list[bytes]:
    """The body is stored decoded, so fields that no longer describe it get another name."""
    length, head = b"%d" % len(body), []
    has_length = False
    for line in lines:
        name, _, value = (part.strip() for part in line.lower().partition(b":"))
        is_length = (name, value) == (b"content-length", length)
        has_length |= is_length
        head.append(b"X-Archive-Orig-" + line if name in _FRAMING and not is_length else line)
    return head if has_length else [*head, b"Content-Length: " + length]


def _message(lines: list[bytes], body: bytes) -> bytes:
    return b"\r\n".join([*lines, b"", body])


def _record(
    kind: str, record_id: str, date: datetime, fields: dict[str, str], block: bytes
) -> bytes:
    fields = {
        "WARC-Type": kind,
        "WARC-Record-ID": record_id,
        "WARC-Date": date.strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
        **fields,
        "WARC-Block-Digest": _digest(block),
        "Content-Length": str(len(block)),
    }
    head = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
    return pack(f"WARC/1.1\r\n{head}\r\n".encode() + block + b"\r\n\r\n")


def _new_id() -> str:
    return f"<urn:uuid:{uuid.uuid4()}>"


def _digest(data: bytes) -> str:
    return "sha1:" + b32encode(sha1(data, usedforsecurity=False).digest()).decode()

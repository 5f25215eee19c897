"""A fetcher that archives every exchange as WARC 1.1, before its page can settle."""

import re
import uuid
from base64 import b32encode
from datetime import UTC, datetime
from hashlib import sha1

from silkline.fetch.protocol import Call, Exchange, Fault, Fetcher, Reply
from silkline.fetch.warc_files import WarcFiles
from silkline.version import __version__

# The body is stored as it was decoded, so these would no longer be true of it.
_OUTDATED = re.compile(rb"(?im)^(?=(?:content-encoding|transfer-encoding|content-length)[ \t]*:)")
_SECRET = re.compile(rb"(?im)^((?:proxy-)?authorization|cookie)[ \t]*:[^\r\n]*")
_MULTIPLEXED = re.compile(rb"HTTP/[23](?= |\r)")


class ArchivingFetcher:
    def __init__(self, files: WarcFiles, fetcher: Fetcher) -> None:
        self._files = files
        self._fetcher = fetcher

    async def fetch(self, call: Call) -> Reply | Fault:
        call.archive = not call.secret
        began = datetime.now(UTC)
        result = await self._fetcher.fetch(call)
        if isinstance(result, Reply) and result.exchange:
            self._files.append(_records(call, result.exchange, began), _info)
        return result

    async def close(self) -> None:
        self._files.close()


def _info(file_name: str) -> bytes:
    about = f"software: silkline/{__version__}\r\nformat: WARC File Format 1.1\r\n".encode()
    fields = {"WARC-Filename": file_name, "Content-Type": "application/warc-fields"}
    return _record("warcinfo", _new_id(), datetime.now(UTC), fields, about)


def _records(call: Call, exchange: Exchange, date: datetime) -> list[bytes]:
    response_id = _new_id()
    shared = {"WARC-Target-URI": call.url}
    if exchange.address:
        shared["WARC-IP-Address"] = exchange.address
    head = _as_http_1(exchange.response_head).rstrip(b"\r\n")
    if call.method != "HEAD":
        head = _OUTDATED.sub(b"X-Archive-Orig-", head) + b"\r\nContent-Length: %d" % len(
            exchange.body
        )
    response = {
        **shared,
        "Content-Type": "application/http; msgtype=response",
        "WARC-Payload-Digest": _digest(exchange.body),
        **({"WARC-Truncated": "length"} if exchange.truncated else {}),
    }
    request = {
        **shared,
        "Content-Type": "application/http; msgtype=request",
        "WARC-Concurrent-To": response_id,
    }
    sent = _SECRET.sub(rb"\1: (withheld)", _as_http_1(exchange.request_head)) + (call.body or b"")
    return [
        _record("response", response_id, date, response, head + b"\r\n\r\n" + exchange.body),
        _record("request", _new_id(), date, request, sent),
    ]


def _as_http_1(head: bytes) -> bytes:
    """Readers of WARC know only HTTP/1's wording."""
    first, newline, rest = head.partition(b"\n")
    return _MULTIPLEXED.sub(b"HTTP/1.1", first) + newline + rest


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
    return f"WARC/1.1\r\n{head}\r\n".encode() + block + b"\r\n\r\n"


def _new_id() -> str:
    return f"<urn:uuid:{uuid.uuid4()}>"


def _digest(data: bytes) -> str:
    return "sha1:" + b32encode(sha1(data, usedforsecurity=False).digest()).decode()

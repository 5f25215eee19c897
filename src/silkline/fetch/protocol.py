"""What a fetcher does: one request on the wire, with no redirect and no retry."""

from collections.abc import Callable, Sequence
from typing import Protocol

from msgspec import Struct

from silkline.options.request import RequestOptions
from silkline.rules.headers import Headers


class Call(RequestOptions, kw_only=True):
    """A request ready to send: its options, with the crawl's own filled in and added."""

    url: str
    timeout: float
    max_size: int
    cookie_lines: Sequence[bytes] = ()  # all that it may send, as in a Netscape cookie file
    wants_body: Callable[[str], bool] | None = None  # given the media type of a 2xx reply
    truncate: bool = False  # keep the first `max_size` bytes of a longer body
    raw: bool = False  # ask for no compression, and disregard Content-Encoding
    public_only: bool = False  # refuse to connect to a private address
    archive: bool = False  # download any type of body, and give the reply its `exchange`
    secret: bool = False  # it is a step of a login, so it may hold a password
    fresh: bool = False  # a kept reply will not do
    paced: bool = False  # even a dropped keep-alive connection is no reason to resend it at once
    sent_at: float | None = None  # set by the fetcher, on the monotonic clock


class Exchange(Struct):
    """A request and its reply as they were on the wire, but for the body, which is decoded."""

    request_head: bytes
    response_head: bytes
    body: bytes
    truncated: bool
    address: str


class Reply(Struct):
    """A whole reply, whatever its status. The body is decompressed."""

    status: int
    headers: Headers
    body: bytes
    cookies: list[bytes] | None = None  # its `cookie_lines` as they now are, if the reply set any
    cached: bool = False  # the host was not asked
    exchange: Exchange | None = None


class Fault(Struct):
    """No whole reply came. `status` is there if the headers did."""

    kind: str
    message: str
    status: int | None = None
    final: bool = False  # past a limit, so another attempt would end the same way
    undecodable: bool = False  # it may come right as a `raw` call
    blameless: bool = False  # it says nothing of page or host, as when a kept connection is closed
    local: bool = False  # the cause is this machine or its proxy, and the host was not reached


class Fetcher(Protocol):
    """Sends calls, or wraps another fetcher to add something, as the cache and WARC do."""

    async def fetch(self, call: Call) -> Reply | Fault:
        """Send the call once. Cancelling it abandons the transfer."""

    async def close(self) -> None:
        """Close every connection."""

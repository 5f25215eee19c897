"""What a fetcher does: one request on the wire, with no redirect and no retry."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple, Protocol

from msgspec import Struct

from silkline.fetch.file_body import FileBody
from silkline.fetch.file_folder import FileFolder
from silkline.options.request import RequestOptions
from silkline.options.steps import Step
from silkline.rules.headers import Headers
from silkline.rules.page_calls import PageCall


class Listener(Protocol):
    """Hears of a reply as it arrives. It must not raise, and returns True to have no more of it."""

    def on_headers(self, status: int, headers: Headers) -> bool: ...

    def on_bytes(self, chunk: bytes) -> bool: ...


class Unhooked(NamedTuple):
    """What may be kept of a call that a hook has changed, perhaps by adding a secret."""

    url: str
    body: bytes | None
    added_headers: Collection[str]  # in lower case


class Call(RequestOptions, kw_only=True):
    """A request ready to send: its options, with the crawl's own filled in and added."""

    url: str
    timeout: float
    max_size: int
    cookie_lines: Sequence[bytes] = ()  # all that it may send, as in a Netscape cookie file
    wants_body: Callable[[str], bool] | None = None  # given the media type of a 2xx reply
    files: FileFolder | None = (
        None  # a body that is not wanted becomes `Reply.file`, for this folder
    )
    listener: Listener | None = None
    unhooked: Unhooked | None = None
    is_direct: bool = False  # it takes no proxy from the environment
    truncate: bool = False  # keep the first `max_size` bytes of a longer body
    raw: bool = False  # ask for no compression, and disregard Content-Encoding
    public_only: bool = False  # refuse to connect to a private address
    archive: bool = False  # download any type of body, and give the reply its `exchange`
    secret: bool = False  # it is a step of a login, so it may hold a password
    fresh: bool = False  # a kept reply will not do
    paced: bool = False  # even a dropped keep-alive connection is no reason to resend it at once
    sent_at: float | None = None  # set by the fetcher, on the monotonic clock

    @property
    def for_the_record(self) -> Unhooked:
        return self.unhooked or Unhooked(self.url, self.body, ())


class Exchange(Struct):
    """A request and its reply as they were on the wire, but for the body, which is decoded."""

    request_head: bytes
    response_head: bytes
    body: bytes
    truncated: bool
    address: str


class Departure(Struct):
    """How a rendered page went to another. Its reply is made a redirect."""

    status: int  # that the page itself had
    request: PageCall | None = None  # None if a script only changed the address
    steps_left: list[Step] = []
    storage: bytes = b""  # the page's web storage, which the next would find in a browser
    can_go_back: bool = False  # asking for the page again would do no harm


class Rendition(Struct):
    """What rendering gave besides the reply's body."""

    calls: list[PageCall] = []  # for data
    script_results: list[Any] = []
    status_from: PageCall | None = None  # the call whose status the reply has in place of its own
    departure: Departure | None = None
    is_blank: bool = False
    losses: list[PageCall] = []  # calls that failed, though the page looks none the worse
    url: str | None = None  # where its steps have taken it, without loading another
    is_typical: bool = True  # no call failed that might have added to it


class Reply(Struct):
    """A whole reply, whatever its status. The body is decompressed."""

    status: int
    headers: Headers
    body: bytes
    cookies: list[bytes] | None = None  # its `cookie_lines` as they now are, if the reply set any
    cached: bool = False  # the host was not asked
    exchange: Exchange | None = None
    rendition: Rendition | None = None
    remembered: bool = False  # it is a copy from an earlier run
    confirmed_at: float | None = None  # when the site last gave that copy, if not just now
    file: FileBody | None = None  # in place of `body`
    is_cut: bool = False  # its listener would have no more of it
    address: str = ""  # that it came from, which may be a proxy's
    protocol: str = ""  # such as HTTP/1.1
    proxy: str | None = None  # that it came through
    # Once it has been through a spider's hooks:
    hooked: Any = None  # what they made of its request
    original: "Reply | None" = None  # as they got it

    @property
    def size(self) -> int:
        return self.file.size if self.file else len(self.body)


class Fault(Struct):
    """No whole reply came. `status` is there if the headers did."""

    kind: str
    message: str
    status: int | None = None
    final: bool = False  # past a limit, so another attempt would end the same way
    undecodable: bool = False  # it may come right as a `raw` call
    blameless: bool = False  # it says nothing of page or host, as when a kept connection is closed
    local: bool = False  # the cause is this machine or its proxy, and the host was not reached
    call: PageCall | None = None  # of a rendered page, if that is what failed


class Fetcher(Protocol):
    """Sends calls, or wraps another fetcher to add something, as the cache and WARC do."""

    async def fetch(self, call: Call) -> Reply | Fault:
        """Send the call once. Cancelling it abandons the transfer."""

    async def close(self) -> None:
        """Close every connection."""

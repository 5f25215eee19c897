"""Answers the requests of one page, and knows whether it is still waiting for any."""

import asyncio
import math
import time
from base64 import b64decode, b64encode
from collections.abc import Callable
from contextlib import suppress
from http.client import responses

from w3lib.encoding import html_to_unicode

from silkline.fetch.browser.devtools import BROWSER, Message
from silkline.fetch.browser.protocol import Showing
from silkline.fetch.browser.tab import Tab
from silkline.fetch.protocol import Reply
from silkline.rules import page_calls, urls
from silkline.rules.headers import Headers
from silkline.rules.page_calls import Kind, PageCall, Setback

_KINDS = {
    **dict.fromkeys(("Script", "Other"), Kind.SCRIPT),  # a worker's script is `Other`
    **dict.fromkeys(("XHR", "Fetch", "Preflight"), Kind.DATA),
    **dict.fromkeys(("Image", "Font", "Media", "TextTrack", "Document"), Kind.MEDIA),
    "Stylesheet": Kind.STYLE,
}
_NOT_PASSED_ON = {
    *("content-encoding", "content-length", "transfer-encoding"),  # it is whole and decoded
    *("cache-control", "pragma"),
}
# The jar has the document's cookies already, and the rest would keep it from being shown here.
_NOT_OF_DOCUMENTS = {
    "set-cookie",
    "content-disposition",
    "cross-origin-opener-policy",
    "content-type",
}
# Cheaper than refusing each request. `page.js` keeps the page from noticing.
_NO_MEDIA = "content-security-policy", "img-src data: blob:; font-src data:; media-src data: blob:"
_HANDOVER = 1.0  # seconds for a request to get from the page to here, or for its reply to get back
_MOMENT = 0.04
_MOST_CALLS = 10_000


class Traffic:
    """`leave` is called when the page goes to another, and `fail` with an error of our own."""

    def __init__(
        self,
        tab: Tab,
        showing: Showing,
        leave: Callable[[PageCall], None],
        fail: Callable[[BaseException], None],
    ) -> None:
        self.calls: list[PageCall] = []
        self._tab = tab
        self._showing = showing
        self._leave = leave
        self._fail = fail
        self._has_begun = False
        self._frames = {tab.frame}
        self._by_id: dict[str, PageCall] = {}
        self._open: dict[str, float] = {}  # until when each request is waited for
        self._changed = asyncio.Event()
        self._sending: set[asyncio.Task[None]] = set()
        self._asked: dict[tuple[str, str, int], list[float]] = {}  # when, by `PageCall.subject`
        self._bytes, self._most_bytes = 0, page_calls.SIZES * showing.max_size
        self._ends_at = math.inf
        self._busy_at = 0.0

    def begin_phase(self, ends_at: float) -> None:
        """For the loading and for each step. Calls that are made now must end by then."""
        self._ends_at = ends_at
        self._asked.clear()

    def take(self, paused: Message) -> bool:
        """Deal with a paused request. False has it failed, unless another page takes it."""
        request, kind = paused["request"], _KINDS.get(paused["resourceType"])
        network_id: str = paused.get("networkId") or paused["requestId"]
        if paused.get("frameId") not in self._frames and network_id not in self._open:
            return False
        is_page = paused["resourceType"] == "Document" and paused["frameId"] == self._tab.frame
        if is_page and not self._has_begun:
            self._has_begun = True
            self._fulfil(paused, _as_document(self._showing), is_a_file=False)
            return True
        if is_page:
            if not self._showing.stays:
                url = request["url"] + request.get("urlFragment", "")
                self._leave(_call(request, Kind.DATA, url))
            return False
        if request["headers"].get("Accept") == "text/event-stream":
            self._record_stream(network_id, request["url"], "an event stream")
            kind = None
        if paused.get("frameId") in self._frames - {self._tab.frame}:
            kind = kind and Kind.MEDIA  # what a frame shows is no part of this page's text
        if not (kind and self._has_begun) or page_calls.is_ahead_of_need(request["headers"]):
            self._close(network_id)
            return False
        if kind is Kind.MEDIA and not self._showing.wants_media:
            return False
        self._send(paused, network_id, _call(request, kind, request["url"]))
        return True

    def _send(self, paused: Message, network_id: str, call: PageCall) -> None:
        self._bytes += len(call.url) + len(call.body or b"")
        if self.has_flooded:
            self._refuse(paused)
            return
        (times := self._asked.setdefault(call.subject, [])).append(time.monotonic())
        call.is_a_repeat = call.kind is Kind.DATA and len(times) > page_calls.POLLS
        self._record(network_id, call)
        self._wait_for(network_id, page_calls.patience(call, times[-1] - times[0]))
        self._sending.add(task := asyncio.create_task(self._answer(paused, network_id, call)))
        task.add_done_callback(self._sent)

    async def _answer(self, paused: Message, network_id: str, call: PageCall) -> None:
        reply = await self._showing.send(call, self._ends_at - time.monotonic())
        if self._open.get(network_id, 0) > time.monotonic():
            self._wait_for(network_id, _HANDOVER)
        if reply:
            self._fulfil(paused, reply, call.kind is not Kind.DATA)
        else:
            self._refuse(paused)

    def _sent(self, task: asyncio.Task[None]) -> None:
        self._sending.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self._fail(error)

    def _fulfil(self, paused: Message, reply: Reply, is_a_file: bool) -> None:
        """The tab keeps a file by our rule and not by the site's, which spares handing it over."""
        is_kept = is_a_file and page_calls.is_reusable(reply.status, reply.headers)
        lines = [f"{k}: {v}" for k, v in reply.headers.pairs if k not in _NOT_PASSED_ON]
        lines.append(
            f"cache-control: {f'max-age={page_calls.REUSED_FOR}' if is_kept else 'no-store'}"
        )
        self._tab.devtools.tell(
            BROWSER,
            "Fetch.fulfillRequest",
            requestId=paused["requestId"],
            responseCode=reply.status,
            responsePhrase=responses.get(reply.status, "Unknown"),
            binaryResponseHeaders=b64encode("\0".join(lines).encode("latin-1", "replace")).decode(),
            body=reply.body,  # as Base64
        )

    def _refuse(self, paused: Message) -> None:
        refusal = {"requestId": paused["requestId"], "errorReason": "Failed"}
        self._tab.devtools.tell(BROWSER, "Fetch.failRequest", **refusal)

    def hear(self, event: str, details: Message) -> None:
        """The page's own events come in order with its answers, which paused requests do not."""
        network_id = details.get("requestId", "")
        match event:
            case "Network.requestWillBeSent" if urls.is_web(details["request"]["url"]):
                if network_id not in self._by_id:
                    self._wait_for(network_id, _HANDOVER)
            case "Network.loadingFinished":
                self._close(network_id)
            case "Network.loadingFailed":
                self._close(network_id)
                self._note_failure(self._by_id.get(network_id), details)
            case "Network.webSocketCreated":
                self._record_stream(network_id, details["url"], "a WebSocket")
            case "Page.frameAttached":
                self._frames.add(details["frameId"])
            case "Page.frameRequestedNavigation" if details["frameId"] == self._tab.frame:
                self._wait_for("navigation", _HANDOVER)

    def _note_failure(self, call: PageCall | None, details: Message) -> None:
        """The reply may have come, and the browser kept it from the page."""
        rule = "CORS" if "corsErrorStatus" in details else details.get("blockedReason")
        if call and rule and not call.setback:
            call.setback = Setback(f"was blocked by the browser ({rule})", retries=0)

    def _record_stream(self, network_id: str, url: str, what: str) -> None:
        call = PageCall(url.replace("ws", "http", 1) if url[:2] == "ws" else url, Kind.STREAM)
        call.setback = Setback(f"is {what}, which silkline does not open", retries=0)
        self._record(network_id, call)

    def _record(self, network_id: str, call: PageCall) -> None:
        if len(self.calls) < _MOST_CALLS:
            self.calls.append(call)
            self._by_id[network_id] = call

    def _wait_for(self, network_id: str, seconds: float) -> None:
        self._open[network_id] = time.monotonic() + seconds
        if seconds:
            self._busy_at = time.monotonic()
        self._changed.set()

    def _close(self, network_id: str) -> None:
        if self._open.pop(network_id, 0) > (now := time.monotonic()):
            self._busy_at = now
        self._changed.set()

    @property
    def is_at_rest(self) -> bool:
        """Nothing is waited for, and the page has had a moment to act on its last reply."""
        now = time.monotonic()
        return now - self._busy_at >= _MOMENT and all(end <= now for end in self._open.values())

    async def drained(self) -> None:
        """Until no request is waited for."""
        while True:
            now = time.monotonic()
            self._open = {key: until for key, until in self._open.items() if until > now}
            if not self._open:
                return
            self._changed.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(min(max(self._open.values()) - now, 60)):
                    await self._changed.wait()

    @property
    def has_flooded(self) -> bool:
        """Whether it has asked for more than can be kept track of, and the rest was refused."""
        return len(self.calls) >= _MOST_CALLS or self._bytes > self._most_bytes

    async def stop(self) -> None:
        for call in self.calls:
            if not (call.status or call.setback):
                call.setback = Setback("had not been answered", retries=1, is_cut_off=True)
        for task in self._sending:
            task.cancel()
        if self._sending:
            await asyncio.wait(self._sending)


def _call(request: Message, kind: Kind, url: str) -> PageCall:
    parts = request.get("postDataEntries")
    body = b"".join(b64decode(part.get("bytes", "")) for part in parts) if parts else None
    return PageCall(url, kind, request["method"], request["headers"], body)


def _as_document(showing: Showing) -> Reply:
    """With the charset that it would be read in unrendered, where Chromium would guess another."""
    reply = showing.document
    stated = reply.headers.get("content-type")
    charset = html_to_unicode(stated, reply.body, url=showing.url)[0].replace("_", "-")
    kind = "application/xhtml+xml" if "xhtml" in (stated or "") else "text/html"
    if "charset" not in (stated or "").lower():
        stated = f"{kind}; charset={charset}"
    pairs = [pair for pair in reply.headers.pairs if pair[0] not in _NOT_OF_DOCUMENTS]
    pairs += [] if showing.wants_media else [_NO_MEDIA]
    return Reply(200, Headers([*pairs, ("content-type", stated)]), reply.body)

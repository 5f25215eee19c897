"""What passes between the engine and a spider's `before_send` and `after_reply`."""

from collections.abc import Sequence
from typing import Any

from silkline.fetch.protocol import Listener
from silkline.spider.request import Request


class Outgoing(Request):
    """A request as `before_send` gets it: one attempt at one hop, which the hook may change."""

    depth: int = 0
    referrer: str | None = None
    redirects: Sequence[tuple[str, int]] = ()
    attempts: int = 1  # with this one
    # For a spider that stands in front of another framework's:
    carried: Any = None  # its own, until the callback or the errback has run
    listener: Listener | None = None
    stores_cookies: bool = False  # those that the hook adds stay in the jar


class Instead(Exception):
    """Raised by a hook to have another request queued in this one's place."""

    def __init__(self, request: Request) -> None:
        self.request = request

"""The class that a user's spider extends."""

import logging
import operator
from collections.abc import Iterable, Sequence
from functools import lru_cache
from hashlib import blake2b
from inspect import isfunction
from typing import Any, Self

import msgspec

from silkline.errors import UsageError
from silkline.options import values
from silkline.options.settings import Settings
from silkline.report import Report
from silkline.rules import urls
from silkline.spider import tally
from silkline.spider.request import Request
from silkline.spider.response import Failure, Response

# Scrapy's names for what a spider here says in another way. Left alone, they would do nothing.
_INSTEAD = {
    "start_requests": ("start", "start()"),
    "custom_settings": ("settings", "settings = Settings(...)"),
    "handle_httpstatus_list": ("settings", "settings = Settings(accept_status=...)"),
}


class Spider:
    """Says where a crawl starts and what to make of each page.

    Callbacks, errbacks, `start` and `login` may be plain or async. They yield, or return, items
    and requests. Keyword arguments, as from `-a name=value`, become attributes.
    """

    name: str = "spider"
    """Names the crawl's state. It defaults to the class's name in lower case."""
    start_urls: Iterable[str] = ()
    allowed_domains: Sequence[str] = ()
    """If given, requests to hosts outside these domains are skipped."""
    settings: Settings = Settings()
    """The spider's own defaults. While it runs, these are the crawl's settings."""
    merge_redirects: bool = False
    """Drop a request that redirects to a page that another request will get."""
    counts_every_attempt: bool = False
    """A 429 or 503 with no Retry-After uses up an attempt even if the whole host sends them."""
    outputs: Sequence[Any] = ()
    """Written as well as any that the command or the call names."""
    always_publish: bool = False
    """Let even an unhealthy run replace the last one's files."""

    def __init_subclass__(cls) -> None:
        if not any("name" in vars(each) for each in cls.__mro__ if each is not Spider):
            cls.name = _ClassName()  # type: ignore[assignment]
        for theirs, (ours, advice) in _INSTEAD.items():
            if hasattr(cls, theirs) and getattr(cls, ours) is getattr(Spider, ours):
                raise UsageError(f"silkline does not read {cls.__name__}.{theirs}; use {advice}")

    def __new__(cls, *positional: Any, **arguments: Any) -> Self:
        self = super().__new__(cls)
        vars(self)["_arguments"] = {**dict(enumerate(positional)), **arguments}
        return self

    def __init__(self, **arguments: Any) -> None:
        for name in arguments:
            if name in ("logger", "settings") or isfunction(getattr(type(self), name, None)):
                raise UsageError(f"the argument {name!r} would hide the spider's own {name}")
        vars(self).update(arguments)

    def start(self) -> Any:
        """Yield the first URLs or requests. It is read as they are needed, so it may be endless.

        A resumed crawl reads it again from the top, and drops what it has already seen.
        """
        return self.start_urls

    def login(self) -> Any:
        """Yield the requests that log in. They and all that they lead to end before any other."""

    def parse(self, response: Response) -> Any:
        """The default callback."""
        raise NotImplementedError(f"{type(self).__name__} has no parse() for {response.url}")

    def on_error(self, failure: Failure) -> Any:
        """The default errback. Whatever it yields, the failure stays on the list."""

    def process_item(self, item: Any) -> Any:
        """Return the item, changed or not, or None to drop it."""
        return item

    def on_open(self) -> Any:
        """Called in each worker before its first request."""

    def on_attempt(self, counters: dict[str, int]) -> None:
        """Called with what one attempt at a request counted, which it may add to."""

    def on_idle(self) -> Any:
        """Called when the queue is empty. It may `add_request`, or return True to stay open."""

    def on_close(self, report: Report) -> Any:
        """Called in each worker when it has finished or stopped."""

    @property
    def logger(self) -> logging.Logger:
        """Its warnings and errors are counted as `log/warning` and `log/error`."""
        logger = logging.getLogger(f"silkline.spider.{self.name}")
        logger.addFilter(tally.count_log_record)
        return logger

    def count(self, name: str, change: int = 1) -> None:
        """Add to a counter of your own. In a callback, the count commits with the page."""
        tally.count(str(name), operator.index(change))

    def add_request(self, request: Request) -> None:
        """Queue a request from outside a callback. Unlike a yield, it commits with no page."""
        self._running().add_request(request)

    def stop_crawl(self, reason: str, *, at_limit: bool = False) -> None:
        """Stop as `Stop` does, but keep what the running callback gives.

        With `at_limit`, only this worker stops, and with status 0.
        """
        self._running().stop_crawl(reason, at_limit)

    def _running(self) -> Any:
        if "_control" not in vars(self):
            raise UsageError("the crawl has not begun")
        return vars(self)["_control"]

    def allows(self, url: str, home: str) -> bool:
        """Whether a request or a redirect may go to `url`. `home` is where its seed led."""
        if not self.allowed_domains:
            return True
        return f".{urls.host_of(url)}".endswith(domains(values.several(self.allowed_domains)))

    def wants_body(self, media_type: str) -> bool:
        """Whether `parse` has use for a 2xx body of this type. If not, it gets an empty one."""
        return True

    def fingerprint(self, url: str, method: str, body: bytes | None) -> bytes:
        """Requests with equal fingerprints are the same request."""
        return urls.fingerprint(urls.canonical(url), method, body)

    def definition(self) -> dict[str, Any]:
        """What makes this crawl the same one on the next command. Only `seeds` may differ."""
        found: dict[str, Any] = {"spider": self.name}
        for name, value in vars(self)["_arguments"].items():
            # Digested, since an argument may be a password.
            data = msgspec.json.encode(value, enc_hook=_describe, order="deterministic")
            found[f"argument {name}"] = blake2b(data, digest_size=6).hexdigest()
        return found


class _ClassName:
    def __get__(self, _spider: Spider | None, owner: type[Spider]) -> str:
        return owner.__name__.lower()


@lru_cache(maxsize=16)
def domains(written: tuple[str, ...]) -> tuple[str, ...]:
    """Each as `.example.com`, however it was written: with commas, a scheme or a port."""
    bare = (each.rpartition("://")[2].lstrip("*.") for each in values.words(written))
    try:
        return tuple("." + urls.host_of(urls.resolve(f"http://{each}")) for each in bare)
    except ValueError:
        raise UsageError(f"allowed_domains holds what is not a domain: {written!r}") from None


def _describe(value: Any) -> str:
    text = str(value)
    return type(value).__name__ if " at 0x" in text else text

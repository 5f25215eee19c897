"""The class that a user's spider extends."""

import logging
import operator
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property, lru_cache
from hashlib import blake2b
from inspect import isfunction
from typing import Any, NamedTuple, Protocol, Self

import msgspec

from silkline.errors import Skip, UsageError
from silkline.options import values
from silkline.options.settings import Settings
from silkline.report import ListedRequest, Report
from silkline.rules import urls
from silkline.rules.shapes import Gist
from silkline.spider import tally
from silkline.spider.redis_seed import request_from
from silkline.spider.request import Request
from silkline.spider.response import Failure, Response

# Scrapy's names for what a spider here says in another way. Left alone, they would do nothing.
_INSTEAD = {
    "start_requests": ("start", "start()"),
    "custom_settings": ("settings", "settings = Settings(...)"),
    "handle_httpstatus_list": ("settings", "settings = Settings(accept_status=...)"),
}
HOOKS = ("before_send", "after_reply", "after_fault")


class KnownSeeds(NamedTuple):
    """What can be known of a spider's seeds without running it."""

    urls: list[str]
    is_complete: bool  # there are no others
    is_from_pipe: bool = False  # so another worker's may differ


class RunningCrawl(Protocol):
    """What the engine does for a spider while it runs."""

    def add_request(self, request: Request) -> None: ...

    def stop_crawl(self, reason: str, at_limit: bool) -> None: ...

    async def fetch(self, request: Request) -> Response | Failure: ...

    async def reserve(self, key: bytes, value: str, take: bool) -> str: ...

    async def remembered(self, key: bytes) -> str: ...


class Spider:
    """Says where a crawl starts and what to make of each page.

    Callbacks, errbacks, `start`, `login`, `before_send`, `after_reply`, `process_item`, `on_open`,
    `on_idle` and `on_close` may be plain or async. Callbacks yield or return items and requests. An
    item is a dict, a dataclass, or a msgspec or pydantic model; decimals, dates and times keep
    their types in the outputs that have them.

    Keyword arguments become attributes, as text if they come from `-a name=value`. Other arguments
    make another crawl, with its own state. Changes to attributes do not survive a kill, so carry
    data in `cb_kwargs`.
    """

    name: str = "spider"
    """Names the crawl's state. It defaults to the class's name in lower case."""
    start_urls: Iterable[str] = ()
    """The first URLs, unless `start` is overridden."""
    allowed_domains: Sequence[str] = ()
    """If given, requests and redirects outside these domains and their subdomains are skipped."""
    settings: Settings = Settings()
    """The spider's defaults, which flags and options replace. While it runs, the crawl's own."""
    outputs: Sequence[Any] = ()
    """Written as well as any that the command or the call names."""
    always_publish: bool = False
    """Let even an unhealthy run replace the last one's files."""
    merge_redirects: bool = False
    """Drop a request that redirects to a page that another request will get."""
    counts_every_attempt: bool = False
    """A 429 or 503 with no Retry-After uses up an attempt even if the whole host sends them."""
    can_retry_failed: bool = True
    """False has `silkline retry` refused, for a spider whose failures are its result."""
    skips_with_items: Collection[str] = ()
    """The kinds of skipped request that `item_for_failure` is called for too."""
    gives_outlines: bool = False
    """Set by the crawl when an output builds a search index, for `Site` to describe its pages."""
    needs_visible_text: bool = False
    """A page that is empty until scripts fill it counts against health, whatever its items hold."""
    keeps_unread_files: bool = False
    """With `--files`, a body that `wants_body` turns down is streamed to disk all the same."""
    tries_every_link: bool = False
    """A site crawl cuts no link for its shape, unless the page that it is on gave nothing new."""
    one_item_per_url: bool = False
    """`item_for_failure` gives one item for a URL, even if several requests for it have failed."""
    _running_crawl: RunningCrawl | None = None
    _url_rule = urls.RULE  # that of the run, once it has been joined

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

        A resumed crawl reads it again from the top, and drops what it has already seen. It may
        yield items too, which are known by their order.
        """
        return self.start_urls

    def login(self) -> Any:
        """Yield the requests that log in. They and all that they lead to end before any other."""

    def needs_login_steps(self) -> bool:
        """Whether `login` is to be called."""
        return overrides(self, "login")

    def parse(self, response: Response) -> Any:
        """The default callback."""
        raise NotImplementedError(f"{type(self).__name__} has no parse() for {response.url}")

    def on_error(self, failure: Failure) -> Any:
        """The default errback. Whatever it yields, the failure stays on the list."""

    def before_send(self, request: Request) -> Any:
        """Called before each attempt and each redirect. Nothing that it changes is stored.

        Change the request, or return another to send. Return a `Response` to answer it without
        the site, or raise `Skip`. It is called for robots.txt too, which it cannot skip.
        """

    def after_reply(self, response: Response) -> Any:
        """Called with each reply, before its status is judged or its redirect followed.

        Return `response.replace(...)` to change it, or raise `Retry`, `Blocked`, `LoggedOut` or
        `Skip`. `response.request` is the request as it was sent.
        """

    def after_fault(self, failure: Failure) -> Any:
        """Called with each attempt that got no reply. It may return a `Response`, or raise."""

    def has_hooks(self) -> bool:
        """Whether the three methods above are to be called."""
        return self._overrides_a_hook

    @cached_property
    def _overrides_a_hook(self) -> bool:
        return any(overrides(self, name) for name in HOOKS)

    def process_item(self, item: Any) -> Any:
        """Return the item, changed or not, or None to drop it."""
        return item

    def on_open(self) -> Any:
        """Called in each worker before its first request."""

    def on_attempt(self, counters: dict[str, int]) -> None:
        """Called with what one attempt at a request counted, which it may add to."""

    def on_idle(self) -> Any:
        """Called when the queue empties. It may `add_request`, or return True to be asked again."""

    def on_close(self, report: Report) -> Any:
        """Called in each worker when it has finished or stopped."""

    @property
    def logger(self) -> logging.Logger:
        """Its warnings and errors are counted as `log/warning` and `log/error`."""
        logger = logging.getLogger(f"silkline.spider.{self.name}")
        logger.addFilter(tally.count_log_record)
        return logger

    def count(self, name: str, n: int = 1, *, change: int | None = None) -> None:
        """Add `n`, also called `change`, to a counter. In a callback, it commits with the page."""
        tally.count(str(name), operator.index(n if change is None else change))

    def add_request(self, request: Request) -> None:
        """Queue a request at depth 0 from outside a callback. It commits with no page."""
        self._running().add_request(request)

    def stop_crawl(self, reason: str, *, at_limit: bool = False) -> None:
        """Stop as `Stop` does, but keep what the running callback gives.

        With `at_limit`, only this worker stops, and with status 0.
        """
        self._running().stop_crawl(reason, at_limit)

    def _running(self) -> RunningCrawl:
        if self._running_crawl is None:
            raise UsageError("the crawl has not begun")
        return self._running_crawl

    def allows(self, url: str, home: str) -> bool:
        """Whether a request or a redirect may go to `url`. `home` is where its seed led."""
        if not self.allowed_domains:
            return True
        return f".{urls.host_of(url)}".endswith(domains(values.several(self.allowed_domains)))

    def wants_body(self, media_type: str) -> bool:
        """Whether `parse` has use for a 2xx body of this type. If not, it gets an empty one."""
        return True

    def obeys_noindex(self) -> bool:
        """Whether pages that say `noindex` give no item, so that a run of them may be a wall."""
        return False

    def gist_of(self, response: Response) -> Gist | None:
        """For a site crawl, what tells whether a page is new. It is asked before the callback."""
        return None

    def member_name(self) -> str:
        """Differs for each account that it may log in to, so that `--cache` keeps them apart."""
        return f"cookies {self.settings.cookies}" if self.settings.cookies else ""

    def settings_at(self, url: str, home: str) -> Settings:
        """The timeout, retries and waits for a request. `home` is where its seed led."""
        return self.settings

    def excuse_for(self, failure: Failure, url: str, home: str) -> Skip | None:
        """Why a request that has failed at `url` is to be listed as skipped instead, if it is."""
        return None

    def fingerprint(self, url: str, method: str, body: bytes | None) -> bytes:
        """Requests with equal fingerprints are the same request."""
        return urls.fingerprint(urls.canonical(url, self._url_rule), method, body)

    def fingerprint_request(self, request: Request) -> bytes:
        """Override this in place of `fingerprint` if headers or `cb_kwargs` tell requests apart."""
        return self.fingerprint(request.url, request.method, request.body)

    def definition(self) -> dict[str, Any]:
        """What makes this crawl the same one on the next command. Only `seeds` may differ."""
        found: dict[str, Any] = {"spider": self.name}
        for name, value in vars(self)["_arguments"].items():
            # Digested, since an argument may be a password.
            data = msgspec.json.encode(value, enc_hook=_describe, order="deterministic")
            found[f"argument {name}"] = blake2b(data, digest_size=6).hexdigest()
        return found

    def vet_settings(self, settings: Settings) -> Settings:
        """Have the last word on the crawl's settings: return them, or raise `UsageError`."""
        return settings

    def builder_for(self, path: str) -> Any:
        """What writes an output file, given its items as lines of JSON, or None for silkline's."""

    def prepare_for_folder(self) -> None:
        """Called first if an output is a folder, whose items need a `url` and `markdown`."""

    def seeds_known_beforehand(self) -> KnownSeeds:
        """The seeds that every worker knows without reading `start()`."""
        if isinstance(self.start_urls, str):
            raise UsageError("start_urls is a list of URLs, not one string")
        seeds = self.start_urls if isinstance(self.start_urls, Collection) else ()
        listed = [urls.seed_url(str(getattr(each, "url", each))) for each in seeds]
        return KnownSeeds(listed, bool(listed) and not overrides(self, "start"))

    def name_in_redis(self) -> str:
        """What the keys `NAME:start_urls` and `NAME:items` begin with."""
        return self.name

    def requests_from_seed(self, seed: bytes) -> Iterable[Request | str]:
        """The requests for a seed that another program has pushed to Redis."""
        return [request_from(seed, self.parse)]

    def item_for_failure(self, note: ListedRequest, linked_from: list[str]) -> Any:
        """If overridden, it returns an item or None for each failure once the queue is empty."""

    def gives_failure_items(self) -> bool:
        """Whether `item_for_failure` is to be called."""
        return overrides(self, "item_for_failure")


def overrides(spider: Spider, method: str, of: type[Spider] = Spider) -> bool:
    found = getattr(spider, method)
    return callable(found) and getattr(found, "__func__", found) is not getattr(of, method)


class _ClassName:
    """The default of `Spider.name`, which each subclass has for itself."""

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

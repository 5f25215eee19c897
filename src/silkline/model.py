"""A request as a spider writes it, and the same request as a store keeps it."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any, Literal, NamedTuple, TypeAlias
from urllib.parse import urlencode

import msgspec

from silkline import values
from silkline.errors import UsageError

Callback: TypeAlias = Callable[..., Any] | str
Form: TypeAlias = Mapping[str, Any] | Iterable[tuple[str, Any]]
SAFE_METHODS = frozenset({"GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE"})


class Request:
    """A page to fetch, and the method of the spider that reads it.

    - `callback` and `errback` are methods of the spider, by default `parse` and `on_error`.
    - `body`, `json` or `form` gives a body, and makes the default method POST.
    - `cb_kwargs` are passed to the callback. They are stored with the request, as data.
    - Among the requests for one origin, a higher `priority` goes first.
    - `dont_filter` fetches a URL even if it has been seen.
    - `idempotent=True` lets a POST be repeated after an error or a kill.
    - `retries`, `accept_status`, `timeout`, `max_size` and `proxy` replace the crawl's settings.
    - With `follow_redirects=False`, a redirect is a status like any other.
    - `cookies` are added to the crawl's. `cookie_jar` names a separate session; None uses no jar.
    - `aside=True` is for a request that serves the crawl without being one of its pages, such as a
      sitemap: scope and depth do not apply to it, and it adds no depth to what it leads to.
    """

    __slots__ = (
        "accept_status",
        "aside",
        "body",
        "callback",
        "cb_kwargs",
        "cookie_jar",
        "cookies",
        "dont_filter",
        "errback",
        "follow_redirects",
        "headers",
        "idempotent",
        "max_size",
        "method",
        "priority",
        "proxy",
        "retries",
        "timeout",
        "url",
    )

    def __init__(
        self,
        url: str,
        callback: Callback | None = None,
        *,
        errback: Callback | None = None,
        method: str | None = None,
        headers: Mapping[str, str] | None = None,
        body: bytes | str | None = None,
        json: Any = None,
        form: Form | None = None,
        cb_kwargs: Mapping[str, Any] | None = None,
        priority: int = 0,
        dont_filter: bool = False,
        retries: int | None = None,
        idempotent: bool | None = None,
        accept_status: Collection[int] | Literal["all"] | None = None,
        timeout: float | None = None,
        proxy: str | None = None,
        max_size: int | str | None = None,
        aside: bool = False,
        follow_redirects: bool = True,
        cookies: Mapping[Any, Any] | Iterable[Mapping[str, Any]] | None = None,
        cookie_jar: str | None = "",
    ) -> None:
        if not isinstance(url, str):
            raise UsageError(f"a request's URL is text, not {url!r}")
        self.url = url
        self.callback = callback
        self.errback = errback
        self.headers: dict[str, str] = _read("headers", values.headers, headers) or {}
        self.body = body.encode() if isinstance(body, str) else body
        if json is not None:
            self._set_body(msgspec.json.encode(json), "application/json")
        if form is not None:
            self._set_body(encode_form(form).encode(), "application/x-www-form-urlencoded")
        default = "GET" if self.body is None else "POST"
        self.method: str = (_read("method", values.token, method) or default).upper()
        self.cb_kwargs = dict(cb_kwargs or ())
        self.priority: int = priority and _read("priority", _priority, priority)
        self.dont_filter = dont_filter
        self.retries: int | None = _read("retries", _retries, retries)
        self.idempotent = self.method in SAFE_METHODS if idempotent is None else idempotent
        self.accept_status: frozenset[int] | Literal["all"] | None = _read(
            "accept_status", values.statuses_or_all, accept_status
        )
        self.timeout: float | None = _read("timeout", _timeout, timeout)
        self.proxy: str | None = proxy and _read("proxy", values.proxies, proxy)[0]
        self.max_size: int | None = _read("max_size", values.size, max_size)
        self.aside = aside
        self.follow_redirects = follow_redirects
        self.cookies: list[dict[str, Any]] = _read("cookies", values.cookies, cookies) or []
        self.cookie_jar = cookie_jar

    def _set_body(self, body: bytes, content_type: str) -> None:
        if self.body is not None:
            raise UsageError("a request takes one of body, json and form")
        self.body = body
        if "content-type" not in map(str.lower, self.headers):
            self.headers["Content-Type"] = content_type

    def __repr__(self) -> str:
        return f"<Request {self.method} {values.without_password(self.url)}>"


_priority = values.number(int, -(2**30), 2**30)
_retries = values.number(int, 0)
_timeout = values.number(float, 0.001)


def _read(name: str, read: Callable[[Any], Any], value: Any) -> Any:
    try:
        return None if value is None else read(value)
    except ValueError as error:
        raise UsageError(f"a request's {name}: {error}") from None


def encode_form(form: Form, encoding: str = "utf-8") -> str:
    pairs = list(form.items() if isinstance(form, Mapping) else form)
    return urlencode(pairs, doseq=True, encoding=encoding, errors="xmlcharrefreplace")


class Link(NamedTuple):
    """Yielded by a callback to have the store remember that its page links to `url`."""

    url: str


class Outlined(NamedTuple):
    """An item, with more about its page for a search index. Other outputs get the item alone."""

    item: Any
    outline: Any


OUTLINE = b"\x1e"  # in the item log, between an item and its outline; JSON never holds one


class Headers(Mapping[str, str]):
    """A reply's headers. Case is ignored, and a repeated header reads as its last value."""

    __slots__ = ("_last", "pairs")

    def __init__(self, pairs: Iterable[tuple[str, str]] = ()) -> None:
        self.pairs = [(name.lower(), value) for name, value in pairs]
        self._last = dict(self.pairs)

    def get_all(self, name: str) -> list[str]:
        """Every value of a header, in order."""
        name = name.lower()
        return [value for key, value in self.pairs if key == name] if name in self._last else []

    def __getitem__(self, name: str) -> str:
        return self._last[name.lower()]

    def __iter__(self) -> Iterator[str]:
        return iter(self._last)

    def __len__(self) -> int:
        return len(self._last)

    def __repr__(self) -> str:
        return f"Headers({self.pairs!r})"


class Tries(msgspec.Struct, frozen=True, omit_defaults=True):
    """What has gone wrong with one request so far."""

    sent: int = 0
    used: int = 0  # attempts that count against `retries`
    spared: int = 0  # attempts that did not count, although nothing showed the host to be at fault
    waited: float = 0.0
    refused: bool = False  # it has had a 429 or a 503
    to_blame: bool = False  # it had another 503 while the host served other pages
    outages: int = -1  # how many outages its origin had had when an attempt was last counted
    logouts: int = 0


class Job(msgspec.Struct, omit_defaults=True):
    """A request as data: the payload that a store keeps without reading it."""

    url: str
    seed: str  # the seed that it descends from
    home: str | None = None  # where that seed redirected to
    referrer: str | None = None  # None for a seed
    callback: str | None = None
    errback: str | None = None
    kwargs: bytes | None = None
    method: str = "GET"
    headers: dict[str, str] = {}
    body: bytes | None = None
    priority: int = 0
    once: bool = False  # not to be repeated once it may have reached the server
    retries: int | None = None
    accept: frozenset[int] | Literal["all"] | None = None
    timeout: float | None = None
    proxy: str | None = None
    tries: Tries | None = None
    max_size: int | None = None
    aside: bool = False
    unfiltered: bool = False
    follow: bool = True
    cookies: list[dict[str, Any]] = []
    jar: str | None = ""
    raw: bool = False  # its Content-Encoding proved false, so it is not to be decoded
    restart: bool = False  # a hop that is only waiting to go back to `first`
    hops: int = 0
    redirects: list[tuple[str, int]] = []  # each URL that was left, and its status
    session: int = 0  # for a hop: the login that its request was first sent under
    fed: bool = False  # its seed came through Redis, so no user is known to have named it
    first: "Job | None" = None  # the request as it was before its redirects

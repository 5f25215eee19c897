"""A request as a spider writes it. `options/request.py` says how to add an option."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Any, Literal, TypeAlias

import msgspec

from silkline.errors import UsageError
from silkline.extract.forms import Form, encode_form
from silkline.options import messages, values
from silkline.options.request import DIRECT, REQUEST_OPTIONS
from silkline.options.steps import Step, read_render

Callback: TypeAlias = Callable[..., Any] | str
SAFE_METHODS = frozenset({"GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE"})


class Request:
    """A page to fetch, and the method of the spider that reads it.

    - `url` may be relative to the page whose callback yields it.
    - `callback` and `errback` are methods of the spider, since they are stored by name. The
      defaults are `parse` and `on_error`.
    - `body`, `json` or `form` gives a body, and makes the default `method` POST. `headers` are
      added to the crawl's. One whose value is None, or that `omit_headers` names, is not sent.
    - `cb_kwargs` are passed to the callback, and keep their types: None, numbers, text, bytes,
      lists, tuples, sets, dicts, dates, times, `range`, `timedelta`, `Decimal`, `UUID` and `Path`,
      and enums, named tuples, dataclasses and models whose class is at the top level of a module.
      Other mappings arrive as dicts, and a time zone as its offset. Anything else raises
      `UsageError` at the `yield`.
    - Among the requests for one origin, a higher `priority` goes first.
    - `dont_filter` sends it even if the same method, URL and body have been seen.
    - `idempotent=True` lets a POST be repeated after an error or a kill.
    - `retries`, `accept_status`, `timeout`, `max_size` and `proxy` replace the crawl's settings.
      `proxy=False` uses none.
    - With `follow_redirects=False`, a redirect is a status like any other, and fails by default.
    - `cookies` are added to the jar: a dict, or a list of dicts with `name`, `value` and perhaps
      `domain`, `path` and `secure`. `cookie_jar` names a separate session, or None for no jar;
      the requests that it leads to do not inherit it.
    - `aside=True` is for what serves the crawl without being one of its pages, such as a sitemap.
      Scope does not apply to it, and it adds no depth.
    - `render=True` has a browser run the page's scripts, and False never does, whatever `--render`
      says. A list of steps, such as `[Click("button.more"), Wait(".price")]`, renders too.
    - `max_age` replaces the crawl's in an incremental run, and limits the age of a reply from
      `--cache`. With 0, the site is asked every time.
    """

    __slots__ = ("url", "callback", "errback", "cb_kwargs", *REQUEST_OPTIONS)
    is_probe: bool = False
    """In `before_send`, whether the crawl asks for it by itself, as for robots.txt."""

    def __init__(
        self,
        url: str,
        callback: Callback | None = None,
        *,
        errback: Callback | None = None,
        method: str | None = None,
        headers: Mapping[str, str | bytes | None] | None = None,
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
        proxy: str | Literal[False] | None = None,
        max_size: int | str | None = None,
        aside: bool = False,
        follow_redirects: bool = True,
        cookies: Mapping[Any, Any] | Iterable[Mapping[str, Any]] | None = None,
        cookie_jar: str | None = "",
        render: bool | Step | Sequence[Step] | None = None,
        max_age: float | str | timedelta | None = None,
        omit_headers: Iterable[str] = (),
    ) -> None:
        if not isinstance(url, str):
            raise UsageError(f"a request's URL is text, not {url!r}")
        self.url = url
        self.callback = callback
        self.errback = errback
        self.headers: dict[str, str] = {}
        self.omit_headers: list[str] = []
        if headers or omit_headers:
            self._set_headers(headers or {}, omit_headers)
        self.body = body.encode() if isinstance(body, str) else body
        if json is not None:
            self._set_body(msgspec.json.encode(json), "application/json")
        if form is not None:
            self._set_body(encode_form(form).encode(), "application/x-www-form-urlencoded")
        default = "GET" if self.body is None else "POST"
        self.method: str = (_read("method", values.token, method) or default).upper()
        self.cb_kwargs = dict(cb_kwargs or ())
        self.priority: int = priority and _read("priority", _priority, priority)
        self.dont_filter = bool(dont_filter)
        self.retries: int | None = _read("retries", _retries, retries)
        self.idempotent = self.method in SAFE_METHODS if idempotent is None else bool(idempotent)
        self.accept_status: frozenset[int] | Literal["all"] | None = _read(
            "accept_status", values.statuses_or_all, accept_status
        )
        self.timeout: float | None = _read("timeout", _timeout, timeout)
        self.proxy: str | None = None if proxy is None else _read("proxy", _proxy, proxy)
        self.max_size: int | None = _read("max_size", values.size, max_size)
        self.aside = bool(aside)
        self.follow_redirects = bool(follow_redirects)
        self.cookies: list[dict[str, Any]] = _read("cookies", values.cookies, cookies) or []
        self.cookie_jar = None if cookie_jar is None else str(cookie_jar)
        self.render: bool | list[Step] | None = _read("render", read_render, render)
        self.max_age: float | None = _read("max_age", values.span, max_age)

    def _set_headers(self, headers: Mapping[str, Any], omitted: Iterable[str]) -> None:
        omitted = values.several(omitted)
        if isinstance(headers, Mapping):
            omitted += tuple(name for name, value in headers.items() if value is None)
            headers = {name: value for name, value in headers.items() if value is not None}
        self.headers = _read("headers", values.headers, headers)
        names = {_read("headers", values.token, name).lower() for name in omitted}
        self.omit_headers = sorted(names.difference(map(str.lower, self.headers), ["cookie"]))

    def _set_body(self, body: bytes, content_type: str) -> None:
        if self.body is not None:
            raise UsageError("a request takes one of body, json and form")
        self.body = body
        if "content-type" not in map(str.lower, self.headers):
            self.headers["Content-Type"] = content_type

    def __repr__(self) -> str:
        return f"<Request {self.method} {messages.without_password(self.url)}>"


_priority = values.number(int, -(2**30), 2**30)
_retries = values.number(int, 0)
_timeout = values.number(float, 0.001)


def _proxy(value: Any) -> str:
    return DIRECT if value is False or value == DIRECT else value and values.proxies(value)[0]


def _read(name: str, read: Callable[[Any], Any], value: Any) -> Any:
    try:
        return None if value is None else read(value)
    except ValueError as error:
        raise UsageError(f"a request's {name}: {error}") from None

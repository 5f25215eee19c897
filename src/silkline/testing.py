"""Run a spider's callbacks on saved pages in your own tests, with no network and no state."""

import asyncio
import mimetypes
import os
import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from silkline.errors import Skip, UsageError
from silkline.rules.headers import Headers
from silkline.spider import Spider, stored_arguments, tally
from silkline.spider.callbacks import Given, KeptItem, drain
from silkline.spider.request import Request
from silkline.spider.response import Failure, Response

__all__ = ["Result", "make_response", "run_callback"]
Page = str | bytes | os.PathLike[str]


@dataclass
class Result:
    """What a callback gave."""

    items: list[Any] = field(default_factory=list)
    """As `process_item` returned them."""
    requests: list[Request] = field(default_factory=list)
    """As they were yielded: scope, depth and duplicates are not applied."""
    counters: dict[str, int] = field(default_factory=dict)
    """What it counted."""
    skips: list[Skip] = field(default_factory=list)
    """Each `Skip` that it yielded."""


def make_response(
    page: Page,
    url: str = "https://example.com/",
    *,
    status: int = 200,
    headers: dict[str, str] | None = None,
) -> Response:
    """A response from HTML as text or bytes, or from the `Path` of a saved page."""
    given = Headers((headers or {}).items())
    if isinstance(page, str):
        if re.fullmatch(r"[^<\s]+\.(html?|xml|json)", page):
            raise UsageError(f"text is taken as the page itself; did you mean Path({page!r})?")
        kind = given.get("content-type", "text/html").partition(";")[0] + "; charset=utf-8"
        body = page.encode()
    elif isinstance(page, bytes):
        kind, body = given.get("content-type", "text/html"), page
    else:
        kind = given.get("content-type") or mimetypes.guess_type(page)[0] or "text/html"
        body = Path(page).read_bytes()
    pairs = {**given, "content-type": kind}.items()
    return Response(url, body, status=status, headers=Headers(pairs))


def run_callback(
    callback: Any,
    page: Page | Response | Failure,
    /,
    url: str = "https://example.com/",
    *,
    cb_kwargs: Mapping[str, Any] | None = None,
) -> Result:
    """Call a method of a spider, such as `Shop().parse`, and gather what it gives.

    `page` is what `make_response` takes, a `Response`, or a `Failure` for an errback. What the
    callback raises is raised here, as is anything that a crawl would refuse to store.
    """
    spider = getattr(callback, "__self__", None)
    if not isinstance(spider, Spider):
        raise UsageError("pass a method of a spider instance, such as Shop().parse")
    subject = page if isinstance(page, Response | Failure) else make_response(page, url)

    result = Result()

    def take(given: Given) -> None:
        if isinstance(given, Request):
            stored_arguments.of(given, spider)
            result.requests.append(given)
        elif isinstance(given, KeptItem):
            result.items.append(given.value)
        elif isinstance(given, Skip):
            result.skips.append(given)

    async def run() -> None:
        tally.counters.set(result.counters)
        await drain(spider, callback(subject, **(cb_kwargs or {})), take)

    with ThreadPoolExecutor(1) as thread:  # so that it also works inside an async test
        thread.submit(lambda: asyncio.run(run())).result()
    return result

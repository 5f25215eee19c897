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

from silkline.engine.jobs import Jobs
from silkline.errors import UsageError
from silkline.rules.headers import Headers
from silkline.spider import Spider, tally
from silkline.spider.callbacks import awaited, each_of
from silkline.spider.items import checked, encode_item
from silkline.spider.request import Request
from silkline.spider.response import Failure, Response

__all__ = ["Result", "make_response", "run_callback"]
Page = str | bytes | os.PathLike[str]


@dataclass
class Result:
    """What a callback gave. Items have been through `process_item`."""

    items: list[Any] = field(default_factory=list)
    requests: list[Request] = field(default_factory=list)
    counters: dict[str, int] = field(default_factory=dict)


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

    What the callback raises is raised here, as is anything that a crawl would refuse to store.
    """
    spider = getattr(callback, "__self__", None)
    if not isinstance(spider, Spider):
        raise UsageError("pass a method of a spider instance, such as Shop().parse")
    subject = page if isinstance(page, Response | Failure) else make_response(page, url)

    async def gather() -> Result:
        result = Result()
        tally.counters.set(result.counters)
        async for each in each_of(callback(subject, **(cb_kwargs or {}))):
            if isinstance(each, Request):
                Jobs(spider, ()).job(each, "https://example.com/", None)
                result.requests.append(each)
            elif (item := await awaited(spider.process_item(checked(each)))) is not None:
                encode_item(checked(item))
                result.items.append(item)
            else:
                tally.count("items/dropped")
        return result

    with ThreadPoolExecutor(1) as thread:  # so that it also works inside an async test
        return thread.submit(lambda: asyncio.run(gather())).result()

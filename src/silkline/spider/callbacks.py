"""Reads what a spider's method gives, the same way in a crawl and in a user's test."""

import inspect
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Collection, Generator, Iterable
from contextlib import aclosing
from types import GeneratorType
from typing import Any, NamedTuple, TypeAlias

from msgspec import Struct

from silkline.errors import Skip, UsageError
from silkline.outputs.typed_values import kinds_in
from silkline.rules.item_log import with_outline
from silkline.spider import tally
from silkline.spider.items import checked, encode_item, is_item
from silkline.spider.request import Request
from silkline.spider.spider import Spider


class Link(NamedTuple):
    """Yielded by a callback to have the store remember that its page links to `url`.

    With a `fragment`, the link is to that place on the page, which its `Anchors` must have.
    """

    url: str
    text: str = ""
    fragment: str = ""


class Anchors(NamedTuple):
    """Yielded by a callback with the places on its page, or None if they cannot be seen."""

    names: Collection[str] | None


class Modified(NamedTuple):
    """Yielded by a callback to tell the memory of pages the `lastmod` that a sitemap gives."""

    url: str
    lastmod: str


class Remembered(NamedTuple):
    """Yielded by a callback to have the next run find a value by `RunningCrawl.remembered`."""

    key: bytes
    value: str


class Outlined(NamedTuple):
    """An item, with more about its page for a search index. Other outputs get the item alone."""

    item: Any
    outline: Any


class Later(NamedTuple):
    """Yielded by a plain callback that has to wait for more to give, which `values` then yields."""

    values: AsyncIterable[Any]


class Dropped:
    """Yielded by `start()` in place of an item that it has dropped, as items are known by order."""


class KeptItem(Struct):
    """An item that `process_item` has returned, and its entry for the item log."""

    value: Any
    encoded: bytes


Given: TypeAlias = Request | Skip | Link | Anchors | Modified | Remembered | KeptItem


async def drain(spider: Spider, returned: Any, take: Callable[[Given], None]) -> None:
    """Pass `take` each thing that a callback or an errback gives.

    What cannot be stored raises `UsageError` inside the callback, so the traceback shows its yield.
    """
    async with aclosing(each_of(returned)) as values:
        async for value in values:
            try:
                if isinstance(value, (Request, Skip, Link, Anchors, Modified, Remembered)):
                    take(value)
                    continue
                if isinstance(value, Later):
                    await drain(spider, value.values, take)
                    continue
                item, outline = value if isinstance(value, Outlined) else (value, None)
                if not isinstance(item := spider.process_item(checked(item)), dict):
                    item = await awaited(item)
                if item is None:
                    tally.count("items/dropped")
                else:
                    take(KeptItem(item, _encoded(checked(item), outline)))
            except UsageError as error:
                await values.athrow(error)
                raise


def _encoded(item: Any, outline: Any) -> bytes:
    encoded, kinds = encode_item(item), kinds_in(item)
    if not (outline or kinds):
        return encoded
    return with_outline(encoded, *(encode_item(each) if each else b"" for each in (outline, kinds)))


async def awaited(result: Any) -> Any:
    return await result if inspect.isawaitable(result) else result


async def each_of(result: Any) -> AsyncGenerator[Any, None]:
    """What a method yielded or returned. An error thrown in here is thrown on into the method."""
    if not isinstance(result, GeneratorType):  # as most are; the tests that follow are slow
        result = await awaited(result)
        if isinstance(result, AsyncIterable):
            async for each in result:
                try:
                    if each is not None:
                        yield each
                except UsageError as error:
                    if isinstance(result, AsyncGenerator):
                        await result.athrow(error)
                    raise
            return
        if is_item(result) or isinstance(result, str | bytes) or not isinstance(result, Iterable):
            result = [result]
    for each in result:
        try:
            if each is not None:
                yield each
        except UsageError as error:
            if isinstance(result, Generator):
                result.throw(error)
            raise

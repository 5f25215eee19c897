"""Runs a project's item pipelines, and gives each item the form that Scrapy's feeds would."""

import inspect
import json
from collections.abc import Callable
from contextlib import suppress
from datetime import date, time
from decimal import Decimal
from typing import Any

from itemadapter import ItemAdapter, is_item
from scrapy.exceptions import DropItem
from scrapy.http import Response
from scrapy.pipelines.media import MediaPipeline
from scrapy.utils.defer import ensure_awaitable
from scrapy.utils.serialize import ScrapyJSONEncoder
from twisted.python.failure import Failure

from scrapy import signals
from silkline.errors import UsageError
from silkline.outputs.typed_values import as_text
from silkline.scrapy import fleet, media
from silkline.scrapy.crawler import Crawler

_Method = tuple[Callable[..., Any], bool]  # and whether it takes the spider


class _Encoder(ScrapyJSONEncoder):
    """A spider that had no JSON feed may give bytes, or the `_id` that pymongo adds to a dict."""

    def default(self, o: Any) -> Any:
        with suppress(TypeError):
            return super().default(o)
        if isinstance(o, bytes):
            return o.decode(errors="backslashreplace")
        if not any("__str__" in vars(kind) for kind in type(o).__mro__[:-1]):
            raise UsageError(f"an item holds a {type(o).__name__}, which cannot be written")
        return str(o)


_encode = _Encoder().encode


class Pipelines:
    """`fields` maps the names that the feeds keep to the names that they get, if not all."""

    def __init__(self, crawler: Crawler, fields: dict[str, str] | None) -> None:
        self._crawler = crawler
        self._fields = fields
        self._built: list[Any] = []
        self._steps: list[_Method] = []

    async def open(self) -> None:
        for path in self._crawler.components.pipelines:
            if not fleet.is_redis_pipeline(path) and (built := self._crawler.build(path)):
                if isinstance(built, MediaPipeline):
                    media.fit(built)
                for method in _methods([built], "open_spider"):
                    await self._call(method)
                self._built.append(built)
        self._steps = _methods(self._built, "process_item")

    async def process(self, item: Any, response: Response | None) -> dict[str, Any] | None:
        """Any error but `DropItem` fails the page, so that the item is not lost."""
        crawler = self._crawler
        if not is_item(item):
            raise UsageError(f"a {type(item).__name__} is neither a request nor an item")
        try:
            for method in self._steps:
                item = await self._call(method, item)
        except DropItem as reason:
            crawler.stats.inc_value("item_dropped_count")
            crawler.stats.inc_value(f"item_dropped_reasons_count/{type(reason).__name__}")
            await crawler.send(signals.item_dropped, item=item, response=response, exception=reason)
            return None
        except Exception:
            await crawler.send(signals.item_error, item=item, response=response, failure=Failure())  # type: ignore[no-untyped-call]
            raise
        crawler.stats.inc_value("item_scraped_count")
        await crawler.send(signals.item_scraped, item=item, response=response)
        # A last pipeline that only stores often returns nothing. Scrapy's feeds then get nothing.
        return None if item is None else self._exported(ItemAdapter(item))

    def _exported(self, item: ItemAdapter) -> dict[str, Any]:
        names = self._fields or {name: name for name in item}
        values = {
            shown: item.get_field_meta(name).get("serializer", lambda value: value)(item[name])
            for name, shown in names.items()
            if name in item
        }
        exported: dict[str, Any] = json.loads(_encode(values))
        for name, value in values.items():  # so that a table can give it a column of its type
            if isinstance(value, Decimal | date | time) and exported.get(name) == as_text(value):
                exported[name] = value
        return exported

    async def close(self) -> None:
        for method in _methods(self._built[::-1], "close_spider"):
            await self._call(method)

    async def _call(self, method: _Method, *arguments: Any) -> Any:
        function, takes_spider = method
        owner = getattr(function, "__self__", None)
        outer = media.is_downloading.set(isinstance(owner, MediaPipeline))
        try:
            result = function(*arguments, *[self._crawler.spider] * takes_spider)
            return await ensure_awaitable(result) if inspect.isawaitable(result) else result
        finally:
            media.is_downloading.reset(outer)


def _methods(pipelines: list[Any], name: str) -> list[_Method]:
    found = (getattr(each, name) for each in pipelines if hasattr(each, name))
    return [(each, _needed_arguments(each) > (name == "process_item")) for each in found]


def _needed_arguments(method: Callable[..., Any]) -> int:
    """As in Scrapy, a method that can do without the spider is not given it."""
    parameters = inspect.signature(method).parameters.values()
    named = (p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD))
    return sum(each.default is each.empty for each in named)

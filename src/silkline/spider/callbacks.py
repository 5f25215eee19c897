"""Reads what a spider's method gives."""

import inspect
from collections.abc import AsyncGenerator, AsyncIterable, Generator, Iterable
from typing import Any

from silkline.errors import UsageError
from silkline.spider.items import is_item


async def awaited(result: Any) -> Any:
    return await result if inspect.isawaitable(result) else result


async def each_of(result: Any) -> AsyncGenerator[Any, None]:
    """What a method yielded or returned. An error thrown in here is thrown on into the method."""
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
    single = is_item(result) or isinstance(result, str | bytes) or not isinstance(result, Iterable)
    for each in [result] if single else result:
        try:
            if each is not None:
                yield each
        except UsageError as error:
            if isinstance(result, Generator):
                result.throw(error)
            raise

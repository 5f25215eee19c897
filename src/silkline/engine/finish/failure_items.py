"""Items that can be made only when the queue is empty: each failure, with all that links to it."""

from collections.abc import Awaitable, Callable

import msgspec

from silkline.outputs.item_log import identified
from silkline.report import ListedRequest
from silkline.spider.items import encode_item
from silkline.spider.spider import Spider, overrides
from silkline.store.protocol import Results, Store

_PAGE = 200


async def write_failure_items(store: Store, spider: Spider) -> bool:
    """Ask `Spider.item_for_failure` for its items. False until they are all written."""
    if not overrides(spider, "item_for_failure"):
        return True

    async def items_for(listed: ListedRequest, skipped: bool) -> list[bytes]:
        is_refused_item = listed.kind == "output"  # an item about it could be refused in turn
        if is_refused_item or (skipped and listed.kind not in spider.skips_with_items):
            return []
        sources = await store.links(spider.fingerprint(listed.url, "GET", None))
        item = encode_item(spider.item_for_failure(listed, sources))
        return identified([item], f"failure {skipped} {listed.url}".encode())

    return await _write(store, False, items_for) and await _write(store, True, items_for)


async def _write(
    store: Store, skipped: bool, items_for: Callable[[ListedRequest, bool], Awaitable[list[bytes]]]
) -> bool:
    """Go through one list from its saved position, which moves together with the items."""
    # The duties' names are part of the format.
    duty = await store.claim("epilogue of skips" if skipped else "epilogue", output=False)
    while duty.mine:
        page, items = await store.records(skipped, duty.position, _PAGE), []
        for duty.position, data in page:
            items += await items_for(msgspec.json.decode(data, type=ListedRequest), skipped)
        duty.done = not page
        if not await store.save(duty, Results(items=items)):
            return False
        if duty.done:
            return True
    return duty.done and not await store.records(skipped, duty.position, 1)

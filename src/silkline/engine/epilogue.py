"""Items that can be made only when the queue is empty: each failure, with all that links to it."""

from collections.abc import Awaitable, Callable

import msgspec

from silkline.report import ListedRequest
from silkline.spider import Spider
from silkline.spider.items import encode_item
from silkline.store.protocol import Results, Store

_PAGE = 200


async def write_epilogue(store: Store, spider: Spider) -> bool:
    """For a spider with `item_for_failure(note, linked_from)`. False until it is all written.

    Skipped URLs get an item too if their kind is in the spider's `skips_with_items`.
    """
    make_item = getattr(spider, "item_for_failure", None)
    if make_item is None:
        return True
    kinds = getattr(spider, "skips_with_items", ())

    async def items_for(note: ListedRequest, skipped: bool) -> list[bytes]:
        is_refused_item = note.kind == "output"  # an item about it could be refused in turn
        if is_refused_item or (skipped and note.kind not in kinds):
            return []
        sources = await store.links(spider.fingerprint(note.url, "GET", None))
        return [encode_item(make_item(note, sources))]

    return await _write(store, False, items_for) and await _write(store, True, items_for)


async def _write(
    store: Store, skipped: bool, items_for: Callable[[ListedRequest, bool], Awaitable[list[bytes]]]
) -> bool:
    """Go through one list from its saved position, which moves together with the items."""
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

"""Items that can be made only when the queue is empty: each failure, with all that links to it."""

from collections.abc import Awaitable, Callable

import msgspec

from silkline.engine.finish import anchors
from silkline.report import LinkingPage, ListedRequest
from silkline.rules import urls
from silkline.rules.item_log import identified
from silkline.spider.items import encode_item
from silkline.spider.spider import Spider
from silkline.store.protocol import HeldItem, Results, Store

_BATCH = 200


async def write_failure_items(store: Store, spider: Spider) -> bool:
    """Ask `Spider.item_for_failure` for its items. False until they are all written."""
    if not spider.gives_failure_items():
        return True

    async def items_for(listed: ListedRequest, skipped: bool) -> list[HeldItem]:
        is_refused_item = listed.kind == "output"  # an item about it could be refused in turn
        if is_refused_item or (skipped and listed.kind not in spider.skips_with_items):
            return []
        item = spider.item_for_failure(listed, [*await linking_pages(store, spider, listed)])
        if item is None:
            return []
        parts = identified([encode_item(item)], f"failure {skipped} {listed.url}".encode())
        key = urls.fingerprint(listed.url, "FAILURE") if spider.one_item_per_url else None
        return [HeldItem(parts, key)]

    if anchors.NO_ANCHOR in spider.skips_with_items and not await anchors.list_missing(store):
        return False
    return await _write(store, False, items_for) and await _write(store, True, items_for)


async def linking_pages(store: Store, spider: Spider, listed: ListedRequest) -> list[LinkingPage]:
    is_to_a_place = "#" in listed.url and not urls.route_of(listed.url) and listed.kind != "bad_url"
    if is_to_a_place:
        return LinkingPage.read(await store.links(anchors.link_key(listed.url)))
    return LinkingPage.read(await store.links(spider.fingerprint(listed.url, "GET", None)))


async def _write(
    store: Store,
    skipped: bool,
    items_for: Callable[[ListedRequest, bool], Awaitable[list[HeldItem]]],
) -> bool:
    """Go through one list from its saved position, which moves together with the items."""
    # The duties' names are part of the format.
    duty = await store.claim("epilogue of skips" if skipped else "epilogue", output=False)
    after = int(duty.mark or duty.position)  # format 1 has no mark
    while duty.mine:
        lines, items = await store.records(skipped, after, _BATCH), []
        for number, data in lines:
            after = number
            items += await items_for(msgspec.json.decode(data, type=ListedRequest), skipped)
        duty.mark, duty.done = b"%d" % after, not lines
        if not await store.save(duty, Results(held=items)):
            return False
        if duty.done:
            return True
    return duty.done and not await store.records(skipped, after, 1)

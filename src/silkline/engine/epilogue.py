"""Items that can be made only when the queue is empty: each failure, with all that links to it."""

import msgspec

from silkline.engine.items import encode_item
from silkline.report import Note
from silkline.spider import Spider
from silkline.store.protocol import Harvest, Store

_DUTY = "epilogue"
_PAGE = 200


async def write_epilogue(store: Store, spider: Spider) -> bool:
    """For a spider with `item_for_failure(note, linked_from)`. False until it is all written."""
    make_item = getattr(spider, "item_for_failure", None)
    if make_item is None:
        return True
    duty = await store.claim(_DUTY, output=False)
    while duty.mine:
        page, items = await store.records(False, duty.position, _PAGE), []
        for duty.position, data in page:
            note = msgspec.json.decode(data, type=Note)
            sources = await store.links(spider.fingerprint(note.url, "GET", None))
            items.append(encode_item(make_item(note, sources)))
        duty.done = not page
        if not await store.save(duty, Harvest(items=items)):
            return False
        if duty.done:
            return True
    return duty.done and not await store.records(False, duty.position, 1)

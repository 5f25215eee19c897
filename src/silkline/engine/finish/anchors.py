"""Finds the links to a place that its page does not have, once every page has been read.

Both sides wait on `Shelf.RUN`, since a page may be read before or after those that link to it.
"""

from collections.abc import Collection
from urllib.parse import unquote

import msgspec

from silkline.engine.records import skip_record
from silkline.errors import Skip
from silkline.rules import urls
from silkline.store.protocol import Record, Results, Shelf, Store

NO_ANCHOR = "no_anchor"
_OF_A_PAGE, _WANTED = b"anchors ", b"anchor? "
_decode = msgspec.msgpack.Decoder(frozenset[str] | None).decode


def of_page(key: bytes, names: Collection[str] | None) -> tuple[Shelf, bytes, bytes]:
    return Shelf.RUN, _OF_A_PAGE + key, msgspec.msgpack.encode(names)


def wanted(url: str, page_key: bytes) -> tuple[Shelf, bytes, bytes]:
    return Shelf.RUN, _WANTED + link_key(url) + page_key, url.encode()


def link_key(url: str) -> bytes:
    """For the pages that link to a URL with this very fragment."""
    return urls.fingerprint(url, "ANCHOR")


async def list_missing(store: Store) -> bool:
    """False until they are all listed. Its position is how many pages had been read by then."""
    duty, done = await store.claim("anchors", output=False), (await store.snapshot()).totals.done
    if not duty.mine or (duty.done and duty.position == done):
        return duty.done and duty.position == done
    cursor, duty.done = 0, False
    while not duty.done:
        cursor, some = await store.browse(Shelf.RUN, cursor)
        duty.position, duty.done = done, not cursor
        if not await store.save(duty, Results(records=await _judged(store, some))):
            return False
    return True


async def _judged(store: Store, shelved: dict[bytes, bytes]) -> list[Record]:
    links: dict[bytes, list[str]] = {}
    for key, url in shelved.items():
        if key.startswith(_WANTED):
            links.setdefault(_OF_A_PAGE + key[-urls.KEY_BYTES :], []).append(url.decode())
    found: list[Skip] = []
    for each, stored in zip(links.values(), await store.recall(Shelf.RUN, [*links]), strict=True):
        if stored:  # or else it failed, or is no web page
            names = _decode(stored)
            found += filter(None, (_skip_for(url, names) for url in each))
    return [skip_record(reason, None) for reason in found]


def _skip_for(url: str, names: frozenset[str] | None) -> Skip | None:
    """What to list for a link to a page with these anchors, if anything."""
    fragment = url.partition("#")[2]
    if names is None:
        return Skip("the page needs its scripts, or a login", kind="unjudged", url=url)
    if names.isdisjoint((fragment, unquote(fragment))):
        return Skip(f"the page has no anchor {unquote(fragment)!r}", kind=NO_ANCHOR, url=url)
    return None

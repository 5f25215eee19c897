"""Requests are deflated on their way into Redis, where the queue is what fills the memory.

A request alone is too short to gain by that. It does because most of it is in the dictionary, which
is part of the format: the names of the usual fields, and the request's own origin.
"""

import zlib

from msgspec.structs import replace

from silkline.store.protocol import Batch, Done, Entry, Results

_DEFLATED = b"\xc1"  # MessagePack never has this byte
_USUAL = b"\xa8callback\xa5parse\xa6parent\xc4\x0c\xa4home.html\xa4lead\x80\xa8referrer\xd9\xa4seed"
_WINDOW, _MEMORY = -10, 1  # larger ones take longer to set up than to use


def with_deflated_entries(batch: Batch) -> Batch:
    """A copy. Only what queues requests in bulk is looked at."""
    settlements = [
        replace(each, outcome=replace(done, results=_with_deflated(done.results)))
        if isinstance(done := each.outcome, Done) and done.results.entries
        else each
        for each in batch.settlements
    ]
    return replace(batch, settlements=settlements, seeds=_with_deflated(batch.seeds))


def _with_deflated(results: Results) -> Results:
    return replace(results, entries=[*map(deflated, results.entries)])


def deflated(entry: Entry) -> Entry:
    deflater = zlib.compressobj(6, zlib.DEFLATED, _WINDOW, _MEMORY, zdict=_dictionary(entry.origin))
    return replace(entry, payload=_DEFLATED + deflater.compress(entry.payload) + deflater.flush())


def inflated(payload: bytes, origin: str) -> bytes:
    """One that has been tried again, or is from format 1, was never deflated."""
    if not payload.startswith(_DEFLATED):
        return payload
    inflater = zlib.decompressobj(_WINDOW, zdict=_dictionary(origin))
    return inflater.decompress(payload[1:]) + inflater.flush()


def _dictionary(origin: str) -> bytes:
    return b"%b\xa3url\xd9%b/" % (_USUAL, origin.encode(errors="replace"))

"""Whether each of the last runs was healthy, which tells how far to trust the copies they kept."""

import msgspec

from silkline.rules.copies import MOST_RUNS
from silkline.store.protocol import Store

_MEMO = "verdicts"


async def read(store: Store) -> dict[str, bool]:
    """By the run's id, the oldest first."""
    memo = await store.memo(_MEMO)
    return msgspec.msgpack.decode(memo, type=dict[str, bool]) if memo else {}


async def memos_with(store: Store, run: str, is_healthy: bool) -> dict[str, bytes]:
    found = await read(store) | {run: is_healthy}
    return {_MEMO: msgspec.msgpack.encode(dict(list(found.items())[-MOST_RUNS:]))}

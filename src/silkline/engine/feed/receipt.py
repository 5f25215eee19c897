"""Keeps a new run from replacing a feed whose command was killed before it could say so.

A reader waits for the command to end well. So the finish marks the feed as unreported, and only
the command's last act takes that back. Until then, the next command reports the same run again.
"""

from silkline.store.protocol import Snapshot, Store

_MEMO = "unreported feed"


def memos_for(run: str) -> dict[str, bytes]:
    return {_MEMO: run.encode()}


async def is_due(store: Store, snapshot: Snapshot) -> bool:
    return snapshot.finished and await store.memo(_MEMO) == snapshot.run.encode()


async def give(store: Store, run: str) -> None:
    if await store.memo(_MEMO) == run.encode():
        await store.keep({_MEMO: b""})

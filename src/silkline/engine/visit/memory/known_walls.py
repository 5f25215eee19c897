"""The answers of an origin's past walls. A wall can let a page or two out before it is seen."""

import msgspec

from silkline.engine.batch import NextBatch
from silkline.engine.visit.attempt import Attempt
from silkline.rules.answers import ERROR, Answer
from silkline.rules.recent import Recent
from silkline.rules.walls import State
from silkline.store.protocol import Store

_MOST = 4  # for each origin
_ORIGINS = 20_000


class KnownWalls:
    """A lease tells of a wall that was found in this run, and the store of earlier ones."""

    def __init__(self, store: Store, batch: NextBatch) -> None:
        self._store = store
        self._batch = batch
        self._known = Recent[str, list[Answer]](_ORIGINS)

    async def of(self, attempt: Attempt) -> list[Answer]:
        origin, wall = attempt.lease.origin, attempt.condition.wall
        is_found = wall and wall.state in (State.STANDING, State.LIFTED)
        found = [wall.answer] if wall and is_found and wall.answer.kind != ERROR else []
        known = self._known.get(origin)
        if known is None or (found and found[0] not in known):
            memo = await self._store.memo(f"walls {origin}")
            known = msgspec.msgpack.decode(memo, type=list[Answer]) if memo else []
            if found and found[0] not in known:
                known = [*known, *found][-_MOST:]
                self._batch.keep(f"walls {origin}", msgspec.msgpack.encode(known))
            self._known.put(origin, known)
        return known

"""What `--render auto` learns: on which of a site's pages rendering adds nothing."""

from silkline.rules.recent import Recent

TRIES = 3  # renders in a row that add nothing, after which pages like them are taken as served
SPOT_CHECK = 100  # one in this many of those is rendered all the same
_GAINS = -1


class Lessons:
    """One worker's. Pages are alike if they have the same origin and the same `Look.kind`."""

    def __init__(self) -> None:
        # How many pages have gone by with no gain, unless there has ever been one.
        self._in_vain = Recent[tuple[str, bytes], int](50_000)

    def is_worth_it(self, origin: str, kind: bytes) -> bool:
        count = self._in_vain.get((origin, kind)) or 0
        if count < TRIES or count % SPOT_CHECK == 0:
            return True
        self._in_vain.put((origin, kind), count + 1)
        return False

    def is_settled(self, origin: str, kind: bytes) -> bool:
        """Once such a page has gained, nothing that another does changes that."""
        return self._in_vain.get((origin, kind)) == _GAINS

    def learn(self, origin: str, kind: bytes, has_gained: bool) -> None:
        count = self._in_vain.get((origin, kind)) or 0
        self._in_vain.put((origin, kind), _GAINS if has_gained or count < 0 else count + 1)

"""Whether a page that failed may be why an item is missing, by the lineage of its page."""

from enum import Enum, auto

import msgspec

from silkline.rules.lineage import Node, Visit
from silkline.rules.recent import Recent
from silkline.store.protocol import Shelf, Shelving, Store

_REMEMBERED = 50_000  # excuses, so that a long chain of pages is climbed once
_decode = msgspec.msgpack.Decoder(Node).decode


class Excuse(Enum):
    """Whether a failure explains why the items of one page are missing."""

    NONE = auto()
    PERHAPS = auto()
    FAILURE = auto()


class Excuses:
    """From an item's page it climbs to the nearest one that this run asked for, which decides."""

    def __init__(self, store: Store, run: str, has_lost_pages: bool) -> None:
        self._store = store
        self._run = run
        self._if_unknown = Excuse.PERHAPS if has_lost_pages else Excuse.NONE
        self._known = Recent[bytes, Excuse](_REMEMBERED)

    async def of(self, pages: set[bytes], into: Shelving) -> dict[bytes, Excuse]:
        """The lineage of those that have one is kept for the next run."""
        found, onward = await self._climb(pages)
        for start in pages:
            page, passed = start, set[bytes]()
            while page not in found and page not in passed:  # pages of two runs can make a loop
                passed.add(page)
                page = onward[page]
            found |= dict.fromkeys(passed, found.get(page, self._if_unknown))
        for page, excuse in found.items():
            if page and excuse is not Excuse.NONE and self._known.get(page) is None:
                into.reached.append(page)
            self._known.put(page, excuse)
        return found

    async def _climb(self, pages: set[bytes]) -> tuple[dict[bytes, Excuse], dict[bytes, bytes]]:
        """The pages that decide, and for each of the others the next one to look at."""
        found: dict[bytes, Excuse] = {}
        onward: dict[bytes, bytes] = {}
        while pages:
            found |= {page: excuse for page in pages if (excuse := self._known.get(page))}
            nodes = await self._recall(Shelf.PAGES, pages - found.keys())
            decoded = {page: _decode(data) for page, data in nodes.items()}
            in_doubt = await self._recall(Shelf.RUN, {node.family for node in decoded.values()})
            for page in pages - found.keys():
                node = decoded.get(page)
                step = self._step(node, node.family in in_doubt) if node else self._if_unknown
                if isinstance(step, Excuse):
                    found[page] = step
                else:
                    onward[page] = step
            pages = {onward[page] for page in pages if page in onward}
            pages = {page for page in pages if page not in found and page not in onward}
        return found, onward

    def _step(self, node: Node, is_in_doubt: bool) -> Excuse | bytes:
        visit = node.visit if node.run == self._run else None
        if visit is Visit.FAILED:
            return Excuse.FAILURE
        if visit is Visit.GONE:
            return Excuse.NONE
        if visit is None and node.parent and not is_in_doubt:
            return node.parent
        if is_in_doubt or visit is Visit.DOUBTFUL:
            return Excuse.PERHAPS
        if visit is not None and node.merged_into:
            return node.merged_into
        return self._if_unknown if visit is Visit.AT_DEPTH_LIMIT else Excuse.NONE

    async def _recall(self, shelf: Shelf, keys: set[bytes]) -> dict[bytes, bytes]:
        listed = list(keys)
        values = await self._store.recall(shelf, listed)
        return {key: value for key, value in zip(listed, values, strict=True) if value}

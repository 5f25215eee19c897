"""Whether a page that failed may be why an item is missing. `visit/tracing.py` leaves the trail."""

from silkline.engine.visit.tracing import decode_node
from silkline.rules.lineage import Node
from silkline.rules.recent import Recent
from silkline.store.protocol import Shelf, Shelving, Store

_REMEMBERED = 50_000  # verdicts, so that a long chain of pages is climbed once


class Excuses:
    """From an item's page it climbs to the nearest one that this run asked for, which decides.

    `if_unknown` is the answer where the trail is lost.
    """

    def __init__(self, store: Store, run: str, if_unknown: bool) -> None:
        self._store = store
        self._run = run
        self._if_unknown = if_unknown
        self._verdicts = Recent[bytes, bool](_REMEMBERED)

    async def of(self, pages: set[bytes], into: Shelving) -> set[bytes]:
        """Those of `pages` that are excused. Their trails are kept for the next run."""
        verdicts, parents = await self._climb(pages)
        for start in pages:
            page, trail = start, set[bytes]()
            while page not in verdicts and page not in trail:  # pages of two runs can make a loop
                trail.add(page)
                page = parents[page]
            verdicts |= dict.fromkeys(trail, verdicts.get(page, self._if_unknown))
        for page, is_excused in verdicts.items():
            if self._verdicts.get(page) is None and is_excused and page:
                into.reached.append(page)
            self._verdicts.put(page, is_excused)
        return {page for page in pages if verdicts[page]}

    async def _climb(self, pages: set[bytes]) -> tuple[dict[bytes, bool], dict[bytes, bytes]]:
        """The pages that decide, and the parent of each of the others. A level is one question."""
        verdicts: dict[bytes, bool] = {}
        parents: dict[bytes, bytes] = {}
        while pages:
            verdicts |= {p: found for p in pages if (found := self._verdicts.get(p)) is not None}
            nodes = await self._nodes([page for page in pages if page not in verdicts])
            shapes = list({node.shape for node in nodes.values()})
            marks = await self._store.recall(Shelf.RUN, shapes)
            in_doubt = {shape for shape, mark in zip(shapes, marks, strict=True) if mark}
            for page in pages - verdicts.keys():
                if (node := nodes.get(page)) is None:
                    verdicts[page] = self._if_unknown
                elif node.run == self._run:
                    verdicts[page] = bool(node.failures) or (
                        node.shape in in_doubt and not node.is_gone
                    )
                elif node.shape in in_doubt or not node.parent:
                    verdicts[page] = node.shape in in_doubt
                else:
                    parents[page] = node.parent
            pages = {parents[page] for page in pages if page in parents}
            pages = {page for page in pages if page not in verdicts and page not in parents}
        return verdicts, parents

    async def _nodes(self, pages: list[bytes]) -> dict[bytes, Node]:
        found = await self._store.recall(Shelf.PAGES, pages)
        return {page: decode_node(data) for page, data in zip(pages, found, strict=True) if data}

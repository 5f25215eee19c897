"""Reads each site's tally and its baseline from the store, for `rules/shares.py` to weigh."""

from dataclasses import dataclass
from typing import Self

import msgspec

from silkline.options.settings import Settings
from silkline.rules import shares
from silkline.rules.shares import MOST_SITES, Shares
from silkline.store.protocol import Store

_MEMO = "shares"


@dataclass(frozen=True)
class SiteShares:
    """The sites that have a baseline, and the largest of the others."""

    run: str
    baseline: dict[str, int]
    items: dict[str, int]
    failing: set[str]

    @classmethod
    async def read(cls, store: Store, run: str) -> Self:
        memo = await store.memo(_MEMO)
        baseline = msgspec.msgpack.decode(memo, type=Shares).baseline_for(run) if memo else {}
        known, others, failing = dict[str, int](), dict[str, int](), set[str]()
        cursor = None
        while cursor != 0:
            cursor, tallies = await store.sites(cursor or 0)
            for site in tallies:
                (known if site.name in baseline else others)[site.name] = site.items
            failing.update(site.name for site in tallies if site.failures and site.name in baseline)
            if len(others) > 2 * MOST_SITES:
                others = shares.largest(others)
        return cls(run, baseline, known | others, failing)

    def problem(self, settings: Settings) -> str | None:
        return shares.problem(self.baseline, self.items, self.failing, settings)

    def memos(self, settings: Settings, is_healthy: bool) -> dict[str, bytes]:
        after = shares.raised(self.baseline, self.items, settings) if is_healthy else self.baseline
        return {_MEMO: msgspec.msgpack.encode(Shares(self.run, self.baseline, after))}

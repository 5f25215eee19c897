"""Weighs what a run lacks by each site's share of the earlier healthy runs.

A site here is all that descends from the seeds on one host.
"""

from collections.abc import Mapping
from heapq import nlargest

from msgspec import Struct

from silkline.options.settings import Settings
from silkline.rules.health import accepts_any_size, most_missing

MOST_SITES = 10_000  # the largest are kept; each of the others is too small to matter
_NAMED = 5


class Shares(Struct):
    """The items of each site, before and after the last run to be judged."""

    run: str = ""
    before: dict[str, int] = {}
    after: dict[str, int] = {}

    def baseline_for(self, run: str) -> dict[str, int]:
        """A run may be judged twice, as after `--retry-failed`."""
        return self.before if run == self.run else self.after


def largest(items: Mapping[str, int]) -> dict[str, int]:
    return dict(nlargest(MOST_SITES, items.items(), key=lambda pair: pair[1]))


def raised(baseline: dict[str, int], items: dict[str, int], settings: Settings) -> dict[str, int]:
    """The baseline after a healthy run. A site's part goes down only on the user's word."""
    if accepts_any_size(settings):
        return largest(items)
    return largest(baseline | {name: max(n, baseline.get(name, 0)) for name, n in items.items()})


def problem(
    baseline: Mapping[str, int], items: Mapping[str, int], failing: set[str], settings: Settings
) -> str | None:
    """`items` has every site that this run asked, so one that is no longer a seed is not missed."""
    if accepts_any_size(settings):
        return None
    known = {name: count for name, count in baseline.items() if name in items}
    drops = {name: count - items[name] for name, count in known.items() if count > items[name]}
    failed = {name: drop for name, drop in drops.items() if name in failing}
    shrunk = {
        name: drop
        for name, drop in drops.items()
        if name not in failing and drop * 100 > known[name] * settings.max_shrink
    }
    # Sites that link to each other trade pages from run to run, which is no loss.
    gained = sum(max(0, items[name] - count) for name, count in known.items())
    missing, total = (
        sum(failed.values()) + max(0, sum(shrunk.values()) - gained),
        sum(known.values()),
    )
    limit = most_missing(settings)
    if missing * 100 <= total * limit:
        return None
    worst = sorted(failed | shrunk, key=lambda name: (-drops[name], name))
    named = ", ".join(f"{name} ({items[name]:,} of {known[name]:,})" for name in worst[:_NAMED])
    more = f" and {len(worst) - _NAMED:,} more" if len(worst) > _NAMED else ""
    return (
        f"{missing / total:.0%} of the usual items are missing, more than --max-missing {limit:g}%:"
        f" {named}{more} (if they are really gone, run the command with --max-shrink 100)"
    )

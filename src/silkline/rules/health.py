"""Whether a run is healthy."""

import operator
import re
from typing import Any

from msgspec.structs import asdict

from silkline.errors import UsageError
from silkline.options.messages import suggestion
from silkline.options.settings import HEALTH, OPTIONS, Settings
from silkline.options.values import ALARM
from silkline.report import Totals
from silkline.rules.counters import (
    BROKEN_LINKS,
    BUILT_IN,
    CALLBACK_ERRORS,
    CONTENT_MATCHED,
    CONTENT_UNMATCHED,
    ERRBACK_ITEMS,
    FILES_KEPT,
    FILES_MISSING,
    FORBIDDEN_LINKS,
    GUEST_PAGES,
    ITEMS_INCOMPLETE,
    ITEMS_WAITING,
    LEFT_OUT,
    MISSING,
    OF_THE_FEED,
    RENDERED,
    SHELLS,
    SHELLS_READ,
    STOOD_IN_ITEMS,
    WALL_PAGES,
    changes_in,
)

_COMPARE = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
_MOST_FILES_MISSING = 50.0  # percent, even if each is only a broken link or forbidden


def rules_of(settings: Settings) -> dict[str, Any]:
    """The settings that a verdict depends on."""
    given = settings.given().items()
    return {k: v for k, v in given if OPTIONS[k].group == HEALTH and k != "notify"}


def refuse_unknown_counters(settings: Settings) -> None:
    """For a crawl with no counters of its own, where a misspelt one would be 0 for ever."""
    known = [*BUILT_IN, *(MISSING + field for field in settings.required_fields)]
    for rule in filter(None, map(ALARM.fullmatch, settings.fail_if)):
        name = rule[1]
        if name in OF_THE_FEED and not settings.changes:
            raise UsageError(f"--fail-if: {name} needs --changes, which is what counts it")
        if name in known or re.fullmatch(r"(robots/)?status/\d{3}", name):
            continue
        if code := re.search(r"\d{3}$|\dxx$", name):
            hint = f"; a status is counted by its code, as 'status/{code[0].replace('x', '0')}'"
        else:
            hint = suggestion(name, known) or "; docs/reference/counters.md lists them"
        raise UsageError(f"--fail-if: there is no counter {name!r}{hint}")


def good_items(totals: Totals, counters: dict[str, int]) -> int:
    return totals.items - counters.get(ERRBACK_ITEMS, 0)


def accepts_any_size(settings: Settings) -> bool:
    return settings.max_shrink >= 100


def most_missing(settings: Settings) -> float:
    """What `max_missing` comes to, if it was not given."""
    return max(10.0, settings.max_failed) if settings.max_missing is None else settings.max_missing


def next_baseline(baseline: int, items: int, settings: Settings) -> int:
    """After a healthy run. Were it to follow each small drop, any loss could pass in a few runs."""
    return items if accepts_any_size(settings) else max(baseline, items)


def problems(
    totals: Totals, counters: dict[str, int], baseline: int, settings: Settings, whole: bool = True
) -> list[str]:
    """What is wrong with a run. `baseline` is from `next_baseline`.

    A run that is not `whole` is not blamed for what it may yet do, such as finding enough items.
    """
    found = []
    items = good_items(totals, counters)
    if whole and items < settings.min_items:
        found.append(
            f"{items:,} items, fewer than --min-items {settings.min_items}"
            if items
            else "no items" + " (--min-items 0 accepts that)" * bool(totals.done)
        )
    elif whole and items * 100 < baseline * (100 - settings.max_shrink):
        found.append(
            f"{items:,} items, down from {baseline:,} in an earlier healthy run"
            " (if the site really shrank, run the command with --max-shrink 100)"
        )
    if (raised := counters.get(CALLBACK_ERRORS, 0)) > settings.max_callback_errors:
        found.append(f"{raised:,} callbacks raised (--max-callback-errors sets how many may)")
    for field in settings.required_fields:
        if lacking := counters.get(MISSING + field):
            found.append(f"{lacking:,} items have no {field}, which --required-fields names")
    if whole and counters.get(CONTENT_UNMATCHED) and not counters.get(CONTENT_MATCHED):
        found.append("the selector of --content finds nothing on any page")
    if whole and is_mostly_shells(totals, counters):
        why = "even when rendered (--wait-for may help)"
        if not counters.get(RENDERED):
            why = "until scripts fill them (--render auto runs those; --render never accepts this)"
        found.append(f"{counters[SHELLS]:,} of {totals.pages:,} pages are empty {why}")
    if (let_out := counters.get(WALL_PAGES, 0)) and not settings.ignore_walls:
        found.append(
            f"{let_out:,} pages got a wall's answer before the wall was seen"
            " (--again starts a new run)"
        )
    if whole and (old := counters.get(STOOD_IN_ITEMS, 0)) * 100 > items * most_missing(settings):
        found.append(
            f"{old:,} of {items:,} items are from the copies of pages that failed,"
            f" more than --max-missing {most_missing(settings):g}%"
        )
    guests = min(counters.get(GUEST_PAGES, 0), totals.done)
    if whole and guests * 100 > totals.done * most_missing(settings):
        found.append(
            f"{guests:,} pages offer to log in, so the login or the cookies may not have worked"
            " (--max-missing 100 accepts that)"
        )
    found += filter(None, [_missing_files(totals, counters, settings, whole)])
    if names := left_out(counters, settings):
        found.append(
            f"the items may differ from Scrapy's, as silkline does not run {', '.join(names)}"
            f" (--run-without {','.join(names)} accepts that)"
        )
    failed = failures_that_count(totals, counters)
    tried = totals.done + totals.failed
    if failed * 100 > tried * settings.max_failed:
        found.append(
            f"{failed:,} of {tried:,} requests failed ({failed / tried:.1%}),"
            f" more than --max-failed {settings.max_failed:g}%"
        )
    return found + broken_rules(totals, counters, settings, whole)


def _missing_files(
    totals: Totals, counters: dict[str, int], settings: Settings, whole: bool
) -> str | None:
    if whole and (waiting := counters.get(ITEMS_WAITING)):
        return f"{waiting:,} items were never written, as they still wait for files"
    missing, incomplete = counters.get(FILES_MISSING, 0), counters.get(ITEMS_INCOMPLETE, 0)
    wanted = missing + counters.get(FILES_KEPT, 0)
    most = max(_MOST_FILES_MISSING, settings.max_failed) / 100
    if missing > wanted * most:
        return f"{missing:,} of {wanted:,} files did not come (--max-failed 100 accepts that)"
    if incomplete > totals.items * most:  # as by one file that they share
        return (
            f"{incomplete:,} of {totals.items:,} items lack a file (--max-failed 100 accepts that)"
        )
    return None


def left_out(counters: dict[str, int], settings: Settings) -> list[str]:
    """What a project asked for in vain, and its user has not agreed to do without."""
    names = {name.removeprefix(LEFT_OUT) for name in counters if name.startswith(LEFT_OUT)}
    return sorted(names.difference(settings.run_without))


def is_mostly_shells(totals: Totals, counters: dict[str, int]) -> bool:
    pages = min(totals.pages, totals.done)  # a sitemap is done, and is no page
    return 2 * (counters.get(SHELLS, 0) - counters.get(SHELLS_READ, 0)) > pages


def failures_that_count(totals: Totals, counters: dict[str, int]) -> int:
    """Broken links are the site's affair. So is a forbidden part, unless that is most of it."""
    forbidden = counters.get(FORBIDDEN_LINKS, 0)
    excused = counters.get(BROKEN_LINKS, 0) + (forbidden if forbidden <= totals.done else 0)
    return totals.failed - excused


def has_lost_pages(totals: Totals, counters: dict[str, int]) -> bool:
    """Whether anything has failed but links to pages that are gone."""
    return totals.failed > counters.get(BROKEN_LINKS, 0)


def broken_rules(
    totals: Totals, counters: dict[str, int], settings: Settings, whole: bool
) -> list[str]:
    """Those of `--fail-if` that hold."""
    found = []
    for rule in filter(None, map(ALARM.fullmatch, settings.fail_if)):
        name, sign, number, percent = rule.groups()
        value = (counters | asdict(totals)).get(name, 0)
        out_of = sum(changes_in(counters).values()) if name in OF_THE_FEED else totals.ended
        limit = float(number) * (out_of / 100 if percent else 1)
        if (whole or ">" in sign) and _COMPARE[sign](value, limit):
            found.append(f"{name} is {value:,} (--fail-if '{rule[0].strip()}')")
    return found


_FEW_PAGES = 10
# What can keep a crawl small, by the counter of what it left out.
_LEFT_OUT = {
    "links/nofollow": "{:,} links are on nofollow pages; --ignore-meta-robots follows them",
    "skipped/noindex": "{:,} pages say noindex; --ignore-meta-robots keeps them",
    "skipped/robots": "robots.txt forbids {:,} pages; --ignore-robots fetches them, if you may",
    "skipped/scope": "{:,} requests lead out of scope; --scope or allowed_domains widens it",
    "links/out_of_scope": "{:,} links are out of scope; --scope, --include and --exclude set it",
}


def why_so_small(totals: Totals, counters: dict[str, int]) -> str | None:
    """The main reason, if a crawl left out at least as much as it kept."""
    left_out = {name: counters.get(name, 0) for name in _LEFT_OUT}
    outside = left_out.pop("links/out_of_scope")
    name = max(left_out, key=left_out.__getitem__)
    kept = max(totals.items, totals.done, 1)
    if left_out[name] >= kept:
        return _LEFT_OUT[name].format(left_out[name])
    # Every site links to others, so that explains only a crawl of a few pages.
    if kept <= _FEW_PAGES and outside > kept:
        return _LEFT_OUT["links/out_of_scope"].format(outside)
    return None

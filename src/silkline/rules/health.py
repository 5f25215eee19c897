"""Whether a run is healthy."""

import operator
import re
from typing import Any

from msgspec.structs import asdict

from silkline.errors import UsageError
from silkline.options.settings import HEALTH, OPTIONS, Settings
from silkline.options.values import ALARM, suggestion
from silkline.report import Totals
from silkline.rules.counters import BROKEN_LINKS, BUILT_IN, CALLBACK_ERRORS, ERRBACK_ITEMS, MISSING

_COMPARE = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}


def rules_of(settings: Settings) -> dict[str, Any]:
    """The settings that a verdict depends on."""
    given = settings.given().items()
    return {k: v for k, v in given if OPTIONS[k].group == HEALTH and k != "notify"}


def refuse_unknown_counters(settings: Settings) -> None:
    """For a crawl with no counters of its own, where a misspelt one would be 0 for ever."""
    known = [*BUILT_IN, *(MISSING + field for field in settings.required_fields)]
    for rule in filter(None, map(ALARM.fullmatch, settings.fail_if)):
        name = rule[1]
        if name in known or re.fullmatch(r"(robots/)?status/\d{3}", name):
            continue
        if code := re.search(r"\d{3}$|\dxx$", name):
            hint = f"; a status is counted by its code, as 'status/{code[0].replace('x', '0')}'"
        else:
            hint = suggestion(name, known) or "; docs/reference/counters.md lists them"
        raise UsageError(f"--fail-if: there is no counter {name!r}{hint}")


def good_items(totals: Totals, counters: dict[str, int]) -> int:
    return totals.items - counters.get(ERRBACK_ITEMS, 0)


def problems(
    totals: Totals, counters: dict[str, int], baseline: int, settings: Settings, whole: bool = True
) -> list[str]:
    """What is wrong with a run. `baseline` is the last healthy run's count of items.

    A run that is not `whole` is not blamed for what it may yet do, such as finding enough items.
    """
    found = []
    requests = totals.done + totals.failed + totals.skipped
    items = good_items(totals, counters)
    if whole and items < settings.min_items:
        found.append(
            f"{items:,} items, fewer than --min-items {settings.min_items}"
            if items
            else "no items" + " (--min-items 0 accepts that)" * bool(totals.done)
        )
    elif whole and items * 100 < baseline * (100 - settings.max_shrink):
        found.append(
            f"{items:,} items, down from {baseline:,} in the last healthy run"
            " (if the site really shrank, run the command with --max-shrink 100)"
        )
    if (raised := counters.get(CALLBACK_ERRORS, 0)) > settings.max_callback_errors:
        found.append(f"{raised:,} callbacks raised (--max-callback-errors sets how many may)")
    for field in settings.required_fields:
        if lacking := counters.get(MISSING + field):
            found.append(f"{lacking:,} items have no {field}, which --required-fields names")
    failed = totals.failed - counters.get(BROKEN_LINKS, 0)
    tried = totals.done + totals.failed
    if failed * 100 > tried * settings.max_failed:
        found.append(
            f"{failed:,} of {tried:,} requests failed ({failed / tried:.1%}),"
            f" more than --max-failed {settings.max_failed:g}%"
        )
    for rule in filter(None, map(ALARM.fullmatch, settings.fail_if)):
        name, sign, number, percent = rule.groups()
        value = (counters | asdict(totals)).get(name, 0)
        limit = float(number) * (requests / 100 if percent else 1)
        if (whole or ">" in sign) and _COMPARE[sign](value, limit):
            found.append(f"{name} is {value:,} (--fail-if '{rule[0].strip()}')")
    return found

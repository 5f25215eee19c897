"""Counts and lists what a page may lack, though its callback has had it."""

from silkline.engine.records import skip_record
from silkline.engine.visit.attempt import Attempt
from silkline.errors import Skip
from silkline.rules import counters
from silkline.spider import Spider
from silkline.spider.items import is_mostly_filled
from silkline.store.protocol import Results

_MOST_LISTED = 5  # calls of one page


def note(attempt: Attempt, spider: Spider, results: Results) -> None:
    if attempt.is_shell:
        attempt.count(counters.SHELLS)
        if not spider.needs_visible_text and _has_data(results):
            attempt.count(counters.SHELLS_READ)
    if attempt.losses:
        attempt.count(counters.INCOMPLETE)
    for call in attempt.losses[:_MOST_LISTED]:
        reason = Skip(f"a page was kept though {call}", kind="call", url=call.shown_url)
        results.records.append(skip_record(reason, attempt.job.url))


def _has_data(results: Results) -> bool:
    """A spider may well read an app's data from its scripts, or go on to its API."""
    return (
        any(map(is_mostly_filled, results.items))
        if results.items
        else bool(results.entries or results.held)
    )

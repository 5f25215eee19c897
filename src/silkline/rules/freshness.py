"""When a remembered page is due to be asked for again, under `--max-age`."""

from datetime import UTC, datetime

from msgspec.structs import replace

from silkline.rules import answers
from silkline.rules.copies import Copy

_SPREAD = 0.25  # of the longest wait, so that the pages of one run do not all fall due together
_LONGEST_DAY = 36 * 3600  # from its start in UTC to its end in the last time zone
_DATE_ALONE = len("2000-01-01")


def is_due(copy: Copy, lastmod: str, max_age: float, now: float, luck: float) -> bool:
    """`lastmod` is what this run's sitemaps say, if anything. `luck` is the page's own, 0 to 1.

    A page waits half as long as it has been seen not to change. One whose `lastmod` is as it was
    waits the longest at once.
    """
    if lastmod != copy.lastmod or (lastmod and _may_be_later(lastmod, copy.confirmed_at, now)):
        return True
    wait = max_age * (1 - _SPREAD * luck)
    if not lastmod or copy.doubts_lastmod:
        wait = min(wait, (copy.confirmed_at - copy.unchanged_since) / 2)
    return not 0 <= now - copy.confirmed_at < wait


def is_a_time(lastmod: str) -> bool:
    return _moment(lastmod) is not None


def _may_be_later(lastmod: str, confirmed_at: float, now: float) -> bool:
    """A date alone can hide a change later in that day, so it counts once the day is over."""
    moment = _moment(lastmod) or 0.0
    is_day_over = len(lastmod) <= _DATE_ALONE and confirmed_at < moment + _LONGEST_DAY <= now
    return moment > confirmed_at or is_day_over


def _moment(lastmod: str) -> float | None:
    try:
        found = datetime.fromisoformat(lastmod)
        return found.replace(tzinfo=found.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None


def with_history(new: Copy, old: Copy | None) -> Copy:
    """A copy that has just been confirmed, with what the one before it shows."""
    if old is None:
        return new
    has_grown_or_shrunk = not answers.is_about(old.size, new.size)
    return replace(
        new,
        unchanged_since=old.unchanged_since if new.digest == old.digest else new.confirmed_at,
        doubts_lastmod=new.lastmod == old.lastmod and (old.doubts_lastmod or has_grown_or_shrunk),
    )

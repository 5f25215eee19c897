"""How long to wait, and how a host's pace drops and recovers. `origins.py` says when."""

from collections.abc import Mapping
from datetime import UTC
from email.utils import parsedate_to_datetime

SLOW_DOWN = (429, 503)  # the statuses with which a host asks for a pause
MAX_BACKOFF = 60.0
MAX_PROBE_GAP = 15.0
JITTER = 0.25
MARGIN = 1.02  # gaps are booked a little long, so that uneven delivery does not shorten them
_FIRST_SLOWED_GAP = 0.05
_MAX_SLOWED_GAP = 10.0
_HALF_LIFE = 5.0


def backoff(step: int, first: float, chance: float, most: float = MAX_BACKOFF) -> float:
    """The wait after failure number `step`, from 0. `chance` is random, from 0 to 1."""
    return min(first * 2.0 ** min(step, 30), max(most, first)) * (1 + JITTER * chance)


def retry_after(headers: Mapping[str, str], now: float) -> float | None:
    """The seconds that a reply's Retry-After header asks for.

    A date is compared with the reply's own Date, as the two clocks may differ.
    """
    value = headers.get("retry-after", "").strip()
    if value.replace(".", "", 1).isdecimal():
        return float(value)
    until = http_date(value)
    return None if until is None else max(0.0, until - (http_date(headers.get("date", "")) or now))


def http_date(text: str) -> float | None:
    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def slower(gap: float, usual: float) -> float:
    """The gap between requests after a 429 or a 503."""
    doubled = max(2 * gap, 2 * usual, _FIRST_SLOWED_GAP)
    return min(doubled, max(_MAX_SLOWED_GAP, 2 * usual))


def faster(gap: float, usual: float) -> float:
    """The slowed gap after one good reply, or 0 once the usual pace is back."""
    gap *= min(0.98, max(0.5, 0.5 ** (gap / _HALF_LIFE)))
    return gap if gap > max(usual, 0.005) else 0.0

"""When a host is struggling, how far to slow down for it, and how to speed up again.

The result is only ever a lower bound on the gap and an upper bound on the slots, so it cannot take
a host above what the user allowed. The store shares it between workers.
"""

from typing import NamedTuple

from silkline.rules import pace

ERRORS_IN_A_ROW = 3  # different pages
SLOW_IN_A_ROW = 3
SLOW_FACTOR, SLOW_MARGIN = 4, 0.5  # a slow reply takes this many times the usual, and seconds more
_ENOUGH_SAMPLES = 4
_WEIGHT = 0.1  # of one reply in the usual time
_LONGEST_REST = 5.0
_REMEMBERED = 64  # pages that went wrong


class Pace(NamedTuple):
    """0 leaves the gap, or the number of requests at once, as the user set it."""

    gap: float = 0.0
    slots: int = 0
    why: str | None = None  # given for a slowdown, and not for a recovery


class Allowed(NamedTuple):
    """What the user and robots.txt allow."""

    gap: float
    slots: int
    timeout: float


class Load:
    """What one worker has lately seen of one host. Each method returns a new pace, or None."""

    __slots__ = ("_errors", "_failed", "_good_since", "_samples", "_slow", "_usual")

    def __init__(self) -> None:
        self._usual = 0.0  # seconds for a reply
        self._samples = self._slow = self._errors = 0
        self._good_since = 0.0  # when the latest request to get a good reply was sent
        self._failed: set[bytes] = set()

    def replied(self, sent_at: float, seconds: float, now: Pace, allowed: Allowed) -> Pace | None:
        """After any reply but a 429 or a 5xx."""
        usual, self._errors, self._good_since = self._usual, 0, max(self._good_since, sent_at)
        self._samples += 1
        if self._samples <= _ENOUGH_SAMPLES:
            self._usual += (seconds - usual) / self._samples
        elif seconds > SLOW_FACTOR * usual and seconds > usual + SLOW_MARGIN:
            if (slow := self._slow + 1) < SLOW_IN_A_ROW:
                self._slow = slow
                return None
            if now.slots == 1:  # slow even with no load from us, so that is how these pages are
                self._usual += (seconds - usual) * _WEIGHT / 2
            gap = max(now.gap, min(pace.slower(now.gap, allowed.gap), 2 * (seconds + allowed.gap)))
            return Pace(gap, 1, f"replies take {seconds:.1f} s, up from {usual:.2f} s")
        else:
            self._usual += (seconds - usual) * _WEIGHT
        self._slow = 0
        return _recovered(now, seconds, allowed) if now.gap or now.slots else None

    def timed_out(self, key: bytes, sent_at: float, now: Pace, allowed: Allowed) -> Pace | None:
        """One page that hangs, while later requests are answered, says nothing of the host."""
        if not self._is_new_failure(key) or self._good_since > sent_at:
            return None
        # The server may still be working on what was abandoned.
        gap = max(pace.slower(now.gap, allowed.gap), min(allowed.timeout / 2, _LONGEST_REST))
        return Pace(gap, 1, f"a request timed out after {allowed.timeout:g} s")

    def erred(self, key: bytes, what: str, now: Pace, allowed: Allowed) -> Pace | None:
        """After a 5xx or a dropped connection."""
        self._errors += self._is_new_failure(key)
        if self._errors < ERRORS_IN_A_ROW:
            return None
        # It goes no lower, since a folder of broken pages looks the same. A host that fails every
        # page is put on hold instead (`walls.py`).
        gap = max(now.gap, pace.slower(0.0, allowed.gap))
        why = f"{self._errors} pages in a row failed ({what})"
        return None if (gap, 1) == (now.gap, now.slots) else Pace(gap, 1, why)

    def _is_new_failure(self, key: bytes) -> bool:
        if key in self._failed:
            return False
        if len(self._failed) >= _REMEMBERED:
            self._failed.clear()
        self._failed.add(key)
        return True


def refused(answer: str, now: Pace, allowed: Allowed) -> Pace:
    """After a 429 or a 503 that paused the host, or a wall that came and went."""
    return Pace(pace.slower(now.gap, allowed.gap), now.slots, f"it answered {answer}")


def _recovered(now: Pace, seconds: float, allowed: Allowed) -> Pace | None:
    if now.gap:
        return Pace(pace.faster(now.gap, allowed.gap), now.slots)
    # A server that does one page at a time would take twice as long with twice the requests.
    if 2 * seconds > allowed.timeout:
        return None
    return Pace(0.0, 2 * now.slots if 2 * now.slots < allowed.slots else 0)

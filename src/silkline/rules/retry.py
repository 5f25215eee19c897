"""Whether a request that went wrong is tried again, when, and whose fault it was."""

from enum import Enum, auto

from msgspec import Struct
from msgspec.structs import replace

from silkline.options.settings import Settings
from silkline.rules import origins, pace
from silkline.rules.job import Tries
from silkline.rules.origins import Change, Condition

MAX_SPARED = 10
_GATEWAY_ERRORS = frozenset({502, 504, 520, 521, 522, 523, 524})


class Trouble(Enum):
    PAGE = auto()  # a 500, a cut body: the host is there, and this page is not well
    UNCLEAR = auto()  # a timeout, a reset, a 502: either the page or the host
    UNREACHABLE = auto()  # no connection: the host
    TOO_MANY = auto()  # 429
    UNAVAILABLE = auto()  # 503


class Ruling(Struct, frozen=True):
    """`wait` is the time until the next attempt, or None if there is to be none."""

    wait: float | None
    tries: Tries
    change: Change | None


def trouble_of(status: int) -> Trouble:
    if status in _GATEWAY_ERRORS:
        return Trouble.UNCLEAR
    return {429: Trouble.TOO_MANY, 503: Trouble.UNAVAILABLE}.get(status, Trouble.PAGE)


class Attempt(Struct, frozen=True):
    """An attempt that went wrong, and all that is needed to rule on it."""

    key: bytes
    tries: Tries
    retries: int
    condition: Condition
    settings: Settings
    now: float
    chance: float
    strict: bool = False  # only waiting as told is free

    def rule(self, trouble: Trouble, told: float | None = None) -> Ruling:
        tries = replace(self.tries, sent=self.tries.sent + 1)
        if 0 <= tries.outages < self.condition.outages:
            # The host proved to be down just after the last counted attempt.
            tries = replace(tries, used=tries.used - 1, outages=-1)
        match trouble:
            case Trouble.PAGE:
                return self._count(tries, origins.answered(self.condition, self.settings))
            case Trouble.UNCLEAR:
                ruling = self._count(tries, origins.erred(self.condition))
                return replace(ruling, tries=replace(ruling.tries, outages=self.condition.outages))
            case Trouble.UNREACHABLE:
                change = origins.unreachable(self.condition)
                if tries.spared < MAX_SPARED:
                    return Ruling(0.0, replace(tries, spared=tries.spared + 1), change)
                return self._count(tries, change)
            case Trouble.TOO_MANY | Trouble.UNAVAILABLE:
                return self._refusal(tries, trouble is Trouble.UNAVAILABLE, told)

    def _refusal(self, tries: Tries, unavailable: bool, told: float | None) -> Ruling:
        condition, settings = self.condition, self.settings
        too_long = tries.waited + (told or 0) > settings.max_wait
        if unavailable and tries.refused and not condition.refusals and not tries.to_blame:
            # Other pages were served since its last 503, so that one was its own fault too.
            tries = replace(tries, to_blame=True, used=tries.used + min(tries.spared, 1))
        if unavailable and tries.to_blame:
            return Ruling(None, tries, None) if too_long else self._count(tries, None, told or 0)

        change = origins.refused(condition, self.key, told, settings, self.now, self.chance)
        tries = replace(tries, refused=True, waited=tries.waited + (told or 0))
        # It comes back a little after the pause, so that other pages show how the host is.
        wait = change.pause + 2 * change.condition.slowed
        if too_long:
            return Ruling(None, tries, change)
        if condition.refused not in (b"", self.key) and (told or not self.strict):
            return Ruling(wait, tries, change)
        if told and tries.spared < MAX_SPARED:
            return Ruling(wait, replace(tries, spared=tries.spared + 1), change)
        return self._count(tries, change, wait)

    def _count(self, tries: Tries, change: Change | None, at_least: float = 0.0) -> Ruling:
        wait = max(at_least, pace.backoff(tries.used, self.settings.backoff, self.chance))
        after = replace(tries, used=tries.used + 1, outages=-1)
        return Ruling(wait if tries.used < self.retries else None, after, change)

"""Whether a request that went wrong is tried again, when, and whose fault it was."""

from enum import Enum, auto

from msgspec import Struct
from msgspec.structs import replace

from silkline.options.settings import Settings
from silkline.rules import origins, pace
from silkline.rules.job import RetryHistory
from silkline.rules.origins import Change, Condition

MAX_SPARED = 10
_GATEWAY_ERRORS = frozenset({502, 504, 520, 521, 522, 523, 524})


class Trouble(Enum):
    """What went wrong with an attempt, by who may be to blame."""

    PAGE = auto()  # a 500, a cut body: the host is there, and this page is not well
    UNCLEAR = auto()  # a timeout, a reset, a 502: either the page or the host
    UNREACHABLE = auto()  # no connection: the host
    TOO_MANY = auto()  # 429
    UNAVAILABLE = auto()  # 503


class Decision(Struct, frozen=True):
    """What follows for the request, and for its origin and host."""

    wait: float | None  # until the next attempt, or None if there is to be none
    history: RetryHistory
    change: Change | None


def trouble_of(status: int) -> Trouble:
    if status in _GATEWAY_ERRORS:
        return Trouble.UNCLEAR
    return {429: Trouble.TOO_MANY, 503: Trouble.UNAVAILABLE}.get(status, Trouble.PAGE)


class RetryRule(Struct, frozen=True):
    """All that is needed to decide about one attempt that went wrong."""

    key: bytes
    history: RetryHistory
    retries: int
    condition: Condition
    settings: Settings
    now: float
    chance: float  # random, from 0 to 1
    strict: bool = False  # a 429 or 503 with no Retry-After always uses up an attempt
    slowed: float = 0.0  # the gap that the host has been slowed to

    def decide(self, trouble: Trouble, retry_after: float | None = None) -> Decision:
        history = replace(self.history, sent=self.history.sent + 1)
        if 0 <= history.outages < self.condition.outages:
            # The host proved to be down just after the last counted attempt.
            history = replace(history, used=history.used - 1, outages=-1)
        if retry_after and trouble in (Trouble.PAGE, Trouble.UNCLEAR):
            history = replace(history, waited=history.waited + retry_after)
            if history.waited > self.settings.max_wait:
                return Decision(None, history, None)
        # On a slowed host it comes back after a gap or two, so that other pages show how that is.
        wait = (retry_after or 0.0) + 2 * self.slowed
        match trouble:
            case Trouble.PAGE:
                return self._count(history, origins.answered(self.condition), wait)
            case Trouble.UNCLEAR:
                decision = self._count(history, origins.erred(self.condition), wait)
                return replace(
                    decision, history=replace(decision.history, outages=self.condition.outages)
                )
            case Trouble.UNREACHABLE:
                change = origins.unreachable(self.condition)
                if history.spared < MAX_SPARED:
                    return Decision(0.0, replace(history, spared=history.spared + 1), change)
                return self._count(history, change)
            case Trouble.TOO_MANY | Trouble.UNAVAILABLE:
                return self._refusal(history, trouble is Trouble.UNAVAILABLE, retry_after)

    def _refusal(
        self, history: RetryHistory, unavailable: bool, retry_after: float | None
    ) -> Decision:
        """A 429 or 503 pauses the host (`origins.refused`), unless one page alone is at fault."""
        condition, settings = self.condition, self.settings
        too_long = history.waited + (retry_after or 0) > settings.max_wait
        if unavailable and history.was_refused and not condition.refusals and not history.to_blame:
            # Other pages were served since its last 503, so that one was its own fault too.
            history = replace(history, to_blame=True, used=history.used + min(history.spared, 1))
        if unavailable and history.to_blame:
            return (
                Decision(None, history, None)
                if too_long
                else self._count(history, None, retry_after or 0)
            )

        change = origins.refused(condition, self.key, retry_after, settings, self.now, self.chance)
        history = replace(history, was_refused=True, waited=history.waited + (retry_after or 0))
        # It comes back a little after the pause, so that other pages show how the host is.
        wait = change.pause + 2 * pace.slower(
            self.slowed, max(settings.delay, condition.crawl_delay)
        )
        if too_long:
            return Decision(None, history, change)
        if condition.last_refused not in (b"", self.key) and (retry_after or not self.strict):
            return Decision(wait, history, change)
        if retry_after and history.spared < MAX_SPARED:
            return Decision(wait, replace(history, spared=history.spared + 1), change)
        return self._count(history, change, wait)

    def _count(
        self, history: RetryHistory, change: Change | None, at_least: float = 0.0
    ) -> Decision:
        wait = max(at_least, pace.backoff(history.used, self.settings.backoff, self.chance))
        after = replace(history, used=history.used + 1, outages=-1)
        return Decision(wait if history.used < self.retries else None, after, change)

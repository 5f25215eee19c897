"""What is known of an origin, and how each kind of reply changes it.

An origin is open for a while after a probe, which fetches its robots.txt. A probe is due at
first, after a day, and whenever the origin seems to be down; no page is asked for until it passes.
While a wall is suspected or stands, the probe is of a page that worked earlier; see `walls.py`.
"""

from msgspec import Struct, field
from msgspec.structs import replace

from silkline.options.settings import Settings
from silkline.rules import answers, pace, robots
from silkline.rules.walls import State, Wall

_GIVEN_UP_FOR = 300.0
_DEAD_SEED_TRIES = 3
_DEAD_SEED_SECONDS = 10.0


class Condition(Struct, frozen=True, omit_defaults=True):
    """The state of an origin. Stores keep it as opaque bytes."""

    robots_read_at: float = field(default=0.0, name="rules")  # which also names that copy of it
    crawl_delay: float = 0.0
    answered: bool = False
    refusals: int = 0  # 429s and 503s in a row
    last_refused: bytes = field(default=b"", name="refused")  # the key of that request
    errors: int = 0  # timeouts, resets and gateway errors in a row
    doubted: bool = False  # it may be down, so the next probe goes on the wire
    probes: int = 0  # failed probes in a row
    since: float = 0.0  # when the refusals or the failed probes began
    outages: int = 0
    robots_url: str | None = None  # the next hop, while robots.txt redirects
    robots_hops: int = 0
    raw: bool = False  # robots.txt has a false Content-Encoding
    given_up: tuple[str, str] | None = None  # the kind and message that its requests fail with
    wall: Wall | None = None
    walls: int = 0  # how many have been found


class Change(Struct, frozen=True):
    """A new condition, and what the store must do about it."""

    condition: Condition
    pause: float = 0.0  # for the whole host name
    hold: float = 0.0  # for this origin alone
    open_for: float | None = None  # 0 makes a probe due
    good: bool = False  # a bad reply that another request got meanwhile is still applied after this


def answered(condition: Condition) -> Change | None:
    """After a reply that shows the origin to be working, whatever its status."""
    if condition.answered and not (condition.refusals or condition.errors):
        return None
    calm = replace(condition, answered=True, refusals=0, last_refused=b"", errors=0)
    return Change(calm, good=True)


def refused(
    condition: Condition,
    key: bytes,
    retry_after: float | None,
    settings: Settings,
    now: float,
    chance: float,
) -> Change:
    """After a 429 or a 503: pause the host for `retry_after` seconds, or else back off.

    The pause becomes `host.paused` in the store, which leases nothing for the host until then
    (`store/sqlite/leasing.py`, and `_lease.lua` for Redis).
    """
    since = condition.since if condition.refusals else now
    heeded = retry_after is not None and 0 < retry_after <= settings.max_wait
    pause = (
        retry_after
        if retry_after and heeded
        else pace.backoff(condition.refusals, settings.backoff, chance)
    )
    after = replace(
        condition,
        answered=True,
        refusals=condition.refusals + 1,
        last_refused=key,
        since=since,
    )
    if condition.last_refused not in (b"", key):
        if retry_after and not heeded and condition.refusals >= 2:
            return give_up(after, "host_down", _too_long(retry_after, settings))
        if now - since > (settings.max_wait if heeded else settings.patience):
            why = f"the host has answered only 429 or 503 for {now - since:.0f} s"
            return replace(give_up(after, "host_down", why), pause=pause if heeded else 0.0)
    return Change(after, pause=pause)


def unreachable(condition: Condition) -> Change:
    """After a request could not connect."""
    return Change(replace(condition, doubted=True), open_for=0.0)


def erred(condition: Condition) -> Change:
    """After a timeout, a reset or a gateway error. One says little; a run of them gets a probe."""
    after = replace(condition, errors=condition.errors + 1)
    return unreachable(after) if after.errors % 8 == 2 else Change(after)


def timed_out(condition: Condition, settings: Settings) -> Change | None:
    """A host that gets less patience than one reply may take is given up at its second silence."""
    if not condition.errors or settings.timeout <= settings.patience:
        return None
    return give_up(condition, "host_down", f"no reply in {settings.timeout:g} s, twice in a row")


def passed(condition: Condition, read_at: float, crawl_delay: float, settings: Settings) -> Change:
    """After a probe that got a usable answer."""
    if crawl_delay > settings.max_crawl_delay:
        why = f"robots.txt asks for a Crawl-delay of {crawl_delay:g} s, past --max-crawl-delay"
        return give_up(condition, "robots", why)
    after = replace(
        _rested(condition), robots_read_at=read_at, crawl_delay=crawl_delay, answered=True
    )
    return Change(after, hold=crawl_delay, open_for=robots.REFRESH)


def unprobed(condition: Condition) -> Change:
    """In place of a probe, when robots.txt is ignored and nothing is amiss."""
    return Change(
        replace(_rested(condition), robots_read_at=0.0, crawl_delay=0.0), open_for=robots.REFRESH
    )


def redirected(condition: Condition, url: str) -> Change:
    """After robots.txt redirected. The next probe follows it."""
    return Change(replace(condition, robots_url=url, robots_hops=condition.robots_hops + 1))


def probe_failed(
    condition: Condition,
    kind: str,
    message: str,
    retry_after: float | None,
    settings: Settings,
    now: float,
    chance: float,
) -> Change:
    """After a probe that got a 429, a 5xx (`kind` is "http") or no answer."""
    since = condition.since if condition.probes else now
    after = replace(
        condition,
        answered=condition.answered or kind == "http",
        doubted=True,
        probes=condition.probes + 1,
        outages=condition.outages + (not condition.probes),
        since=since,
        robots_url=None,
        robots_hops=0,
    )
    if not after.answered:  # most likely a mistake in a URL, which waiting will not mend
        tries = 1 + settings.retries
        if kind in ("dns", "connect"):
            tries = min(tries, _DEAD_SEED_TRIES)
        is_out_of_patience = kind == "timeout" and settings.timeout > settings.patience
        if (
            kind == "tls"
            or is_out_of_patience
            or after.probes >= tries
            or now - since > _DEAD_SEED_SECONDS
        ):
            return give_up(after, kind, message)
    elif retry_after and now - since + retry_after > settings.max_wait:
        return give_up(after, "host_down", _too_long(retry_after, settings))
    elif retry_after:
        return Change(after, pause=retry_after)
    elif now - since >= settings.patience:
        return give_up(after, "host_down", f"{message}; gave up after {now - since:.0f} s")
    wait = pace.backoff(condition.probes, settings.backoff, chance, pace.MAX_PROBE_GAP)
    return Change(
        after, hold=min(wait, since + settings.patience - now) if after.answered else wait
    )


def wall_suspected(condition: Condition, wall: Wall) -> Change:
    """No more pages are asked for until a probe has settled it."""
    return Change(replace(condition, wall=wall, probes=0), open_for=0.0)


def wall_over(condition: Condition, now: float) -> Change:
    """After a probe that got through, or in place of a hold if logging in again may help."""
    wall = condition.wall
    assert wall
    state = State.HARMLESS if wall.state is State.SUSPECTED else State.LIFTED
    after = replace(_rested(condition), wall=replace(wall, state=state, good_pages=()), errors=0)
    return Change(after, open_for=max(0.0, condition.robots_read_at + robots.REFRESH - now))


def wall_found(condition: Condition, wall: Wall) -> Condition:
    """After every good page has got the wall's answer."""
    is_outage = wall.answer.kind == answers.ERROR
    return replace(
        condition,
        wall=replace(wall, state=State.STANDING),
        walls=condition.walls + 1,
        outages=condition.outages + is_outage,
    )


def wall_held(
    condition: Condition, wall: Wall, settings: Settings, now: float, chance: float
) -> Change:
    """After a probe that did not get through: wait for the next, or give up."""
    since = condition.since if condition.probes else now
    if now - since < settings.patience:
        wait = pace.backoff(condition.probes, settings.backoff, chance, pace.MAX_PROBE_GAP)
        after = replace(condition, probes=condition.probes + 1, since=since)
        return Change(after, hold=min(wait, since + settings.patience - now))
    is_wall = wall.state is State.STANDING and wall.answer.kind != answers.ERROR
    why = f"{wall.why}; gave up after {now - since:.0f} s (--ignore-walls goes on regardless)"
    return give_up(condition, "blocked" if is_wall else "host_down", why)


def give_up(condition: Condition, kind: str, message: str) -> Change:
    """Fail the origin's requests unsent, for long enough to empty its queue."""
    after = replace(_rested(condition), doubted=True, refusals=0, last_refused=b"")
    return Change(replace(after, given_up=(kind, message)), open_for=_GIVEN_UP_FOR)


def _rested(condition: Condition) -> Condition:
    return replace(
        condition, doubted=False, probes=0, robots_url=None, robots_hops=0, given_up=None
    )


def _too_long(retry_after: float, settings: Settings) -> str:
    return f"the host asks for a wait of {retry_after:g} s, past --max-wait {settings.max_wait:g}"

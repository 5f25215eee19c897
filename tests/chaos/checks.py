"""Whether anything was lost, doubled or rushed. Each check yields a line for each breach.

Pages, items and slots are checked exactly. Pace is kept where a request is booked, and a server
sees it only on arrival, so the checks on time allow this much:

- A request may arrive up to `LATE` after its booking, as a worker gives back a lease only once it
  is that old. So any n gaps in a row must span n whole gaps less `LATE`, once and not n times.
- One late request shortens one gap, but that must be rare: at most `BUNCHED` of a host's gaps may
  be under half their length, or 2 in a short run, and at most one of those before a retry.
- Requests in flight are not recalled, so a pause is checked from `LATE` after its reply.
- A worker frozen between its last look at the clock and the wire sends when it wakes. Each host is
  excused as many requests as it has slots within `LATE` of a thaw.
- A pause binds once it is committed. It is excused if its worker was signalled, or the store was
  held up, within `LATE` of the reply. A URL's second 503 is its own, and pauses nothing.
- A rollback forgets the pages, bookings and pauses of its interval. Those pages may be fetched
  again, and each host is excused as many requests as it has slots within `LATE` of its end.
"""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from chaos.evidence import FEED, LIST, Evidence, HostLog, Served, Upset

LATE = 1.0
BUNCHED = 0.1
# With `appendfsync everysec`, Redis puts off a write this long while a flush is under way.
_UNWRITTEN = 2.0
_DEATHS = ("kill", "kill remote", "terminate")
_FREEZES = ("short freeze", "long freeze")


def lost(evidence: Evidence) -> Iterator[str]:
    """Every linked page is in every output, from a whole reply, and the store agrees."""
    pages = {url for host in evidence.hosts for url in host.pages}
    whole = {(each.url, each.number) for host in evidence.hosts for each in _pages(host)}
    for name, items in evidence.outputs.items():
        for url in sorted(pages - {url for url, _ in items}):
            yield f"{name} lacks {url}"
        for url, number in sorted(set(items) - whole):
            yield f"{name} has {url} from reply {number}, which was not that page, whole"
    if {name: count for name, count in evidence.totals.items() if count} != {"done": len(pages)}:
        yield f"the store has {evidence.totals} for {len(pages)} pages"


def doubled(evidence: Evidence) -> Iterator[str]:
    """Every output has the same items once, and only a fault has a page fetched again."""
    for name, items in evidence.outputs.items():
        for url, count in Counter(url for url, _ in items).items():
            if count > 1:
                yield f"{name} has {url} {count} times"
    in_order = {name: items for name, items in evidence.outputs.items() if name not in (FEED, LIST)}
    if len(set(map(tuple, in_order.values()))) > 1:
        yield "the outputs differ"
    for host in evidence.hosts:
        latest: dict[str, Served] = {}
        for served in _pages(host):
            earlier, latest[served.url] = latest.get(served.url), served
            if earlier and not _may_repeat(evidence, host, earlier, served):
                yield f"{_name(served)} had been served whole to {earlier.worker}"


def rushed(evidence: Evidence) -> Iterator[str]:
    for host in evidence.hosts:
        if (ahead := lead(evidence, host)) > LATE:
            yield f"{host.name} got {ahead:.2f} s ahead of its pace"
        spaces = gaps(evidence, host)
        short = sum(gap < host.gap / 2 for gap in spaces)
        if short > max(2, BUNCHED * len(spaces)):
            yield f"{short} of {len(spaces)} gaps at {host.name} were under {host.gap / 2:g} s"
        resent = sum(
            after.url == before.url and after.start - before.start < host.gap / 2
            for before, after in pairwise(_timely(evidence, host))
        )
        if resent > 1:
            yield f"{resent} retries at {host.name} came within {host.gap / 2:g} s"


def crowded(evidence: Evidence) -> Iterator[str]:
    for host in evidence.hosts:
        if (most := peak(evidence, host)) > host.slots:
            yield f"{host.name} had {most} requests open at once"


def unpaused(evidence: Evidence) -> Iterator[str]:
    for host in evidence.hosts:
        timely = _timely(evidence, host)
        for refusal in pauses(evidence, host):
            for served in timely:
                if LATE < (after := served.start - refusal.end) < refusal.retry_after:
                    yield f"{_name(served)} came {after:.2f} s into a {refusal.retry_after} s pause"


def crashed(evidence: Evidence) -> Iterator[str]:
    """Every worker ended as its signal asked, or by itself with status 0."""
    for each in evidence.exits:
        if each.status not in each.expected or "Traceback" in each.said:
            yield f"{each.worker} ended with {each.status}: {each.said[-1500:]}"


CHECKS = lost, doubled, rushed, crowded, unpaused, crashed


def breaches(evidence: Evidence) -> list[str]:
    return [f"{check.__name__}: {line}" for check in CHECKS for line in check(evidence)]


def gaps(evidence: Evidence, host: HostLog) -> list[float]:
    return [after.start - before.start for before, after in pairwise(_timely(evidence, host))]


def lead(evidence: Evidence, host: HostLog) -> float:
    """The most by which any run of gaps fell short of its due length, in seconds."""
    ahead = most = 0.0
    for gap in gaps(evidence, host):
        ahead = max(0.0, ahead + host.gap - gap)
        most = max(most, ahead)
    return most


def peak(evidence: Evidence, host: HostLog) -> int:
    """The most requests open at once. A dead worker's are closed, whatever the server thinks."""
    died = {each.target: each.start for each in evidence.upsets if each.kind in _DEATHS}
    changes = []
    for served in _timely(evidence, host):
        end = min(served.end, died.get(served.worker, math.inf))
        if served.start < end:
            changes += [(served.start, 1), (end, -1)]
    now = most = 0
    for _, change in sorted(changes):
        now += change
        most = max(most, now)
    return most


def pauses(evidence: Evidence, host: HostLog) -> list[Served]:
    """The replies whose Retry-After binds the whole fleet."""
    binding, refused = [], set()
    for served in (each for each in host.served if each.retry_after):
        own_fault = served.answer == "503" and served.url in refused
        refused.add(served.url)
        held_up = any(
            _stalls(evidence, upset, served.worker)
            or (upset.kind in _DEATHS and upset.target == served.worker)
            or (upset.target == host.name and upset.kind == "host down")
            for upset in _during(evidence, served.start, served.end + LATE)
        )
        if not (own_fault or held_up or _unwritten(evidence, served)):
            binding.append(served)
    return binding


def _timely(evidence: Evidence, host: HostLog) -> list[Served]:
    """The host's requests, but for those that a freeze held back or a rollback let through."""
    excused: set[int] = set()
    for upset in (each for each in evidence.upsets if each.kind in (*_FREEZES, "rollback")):
        woken = [
            served.number
            for served in host.served
            if 0 <= served.start - upset.end < LATE and _stalls(evidence, upset, served.worker)
        ]
        excused.update(woken[: host.slots])
    return [served for served in host.served if served.number not in excused]


def _stalls(evidence: Evidence, upset: Upset, worker: str) -> bool:
    """On SQLite, a worker frozen inside a transaction holds up all, and the hosts go quiet."""
    if upset.kind not in _FREEZES:
        return upset.target == "redis"
    middle = (upset.start + upset.end) / 2
    arrivals = (served.start for host in evidence.hosts for served in host.served)
    return upset.target == worker or (
        evidence.store == "sqlite" and not any(middle < start < upset.end for start in arrivals)
    )


def _may_repeat(evidence: Evidence, host: HostLog, earlier: Served, again: Served) -> bool:
    return _unwritten(evidence, earlier) or any(
        (upset.target == earlier.worker and upset.kind in (*_DEATHS, "long freeze"))
        or (upset.target == again.worker and upset.kind == "long freeze")
        or (
            upset.target == host.name
            and upset.kind == "host down"
            and upset.start < earlier.end + LATE
        )
        for upset in _during(evidence, earlier.start - LATE, again.start)
    )


def _unwritten(evidence: Evidence, served: Served) -> bool:
    """Whether Redis may have lost the commit of a reply."""
    soon = _during(evidence, served.end, served.end + _UNWRITTEN)
    committed = served.end + LATE
    for upset in sorted(evidence.upsets, key=lambda each: each.start):
        if upset.start <= committed and _stalls(evidence, upset, served.worker):
            committed = max(committed, upset.end + LATE)
    return any(upset.kind == "redis restart" for upset in soon) or any(
        upset.kind == "rollback" for upset in _during(evidence, served.start - LATE, committed)
    )


def _during(evidence: Evidence, start: float, end: float) -> list[Upset]:
    return [upset for upset in evidence.upsets if upset.start <= end and start <= upset.end]


def _pages(host: HostLog) -> list[Served]:
    return [served for served in host.served if served.answer == "page"]


def _name(served: Served) -> str:
    return f"request {served.number} ({served.url}, from {served.worker})"

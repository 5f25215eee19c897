"""Chooses among several proxies, and tells a proxy's trouble from its host's.

One reply cannot say which of the two is at fault. So the request goes through another proxy, and if
that gets through, the first rests for that host. If a proxy that has been working fares no better,
the answer is the host's own.
"""

from collections.abc import Sequence
from typing import NamedTuple

from silkline.rules import answers
from silkline.rules.headers import Headers
from silkline.rules.recent import Recent

FIRST_REST, _LONGEST_REST = 30.0, 600.0
_MAY_BE_THE_PROXYS = frozenset({403, 407, 429, 451, 502, 503, 504})
_REMEMBERED = 10_000
_ANY_HOST = ""


class _Standing(NamedTuple):
    """Of one proxy with one host."""

    rests_until: float = 0.0
    rest: float = 0.0  # its last one, or 0 if it has worked since
    is_proven: bool = False  # the last request through it got through


def is_refusal(status: int, headers: Headers) -> bool:
    """A Retry-After is the host's own word, and holds whichever proxy heard it."""
    is_refused = status in _MAY_BE_THE_PROXYS or answers.is_challenge(headers)
    return is_refused and "retry-after" not in headers


class Proxies:
    """What one worker has learnt. Times are on any clock that does not go back."""

    def __init__(self) -> None:
        self._standings = Recent[tuple[str, str], _Standing](_REMEMBERED)
        # By request: the proxies that it has failed through, or none once it is the host's fault.
        self._tried = Recent[bytes, tuple[str, ...]](_REMEMBERED)

    def _standing(self, proxy: str, host: str) -> _Standing:
        return self._standings.get((proxy, host)) or _Standing()

    def working(self, proxies: Sequence[str], now: float, host: str = _ANY_HOST) -> list[str]:
        return [
            each
            for each in proxies
            if all(self._standing(each, name).rests_until < now for name in (_ANY_HOST, host))
        ]

    def choices(
        self, proxies: Sequence[str], host: str, request: bytes, now: float
    ) -> Sequence[str]:
        """The best that there are for a request. It is never empty."""
        working = self.working(proxies, now, host) or self.working(proxies, now) or proxies
        if not (tried := self._tried.get(request)):
            return working
        others = [each for each in working if each not in tried]
        return (
            [each for each in others if self._standing(each, host).is_proven] or others or working
        )

    def is_down(self, proxy: str, now: float) -> bool:
        """Rest one that cannot be reached, for every host. Returns whether that is news."""
        is_news = self._standing(proxy, _ANY_HOST).rests_until < now
        self._standings.put((proxy, _ANY_HOST), _Standing(now + FIRST_REST))
        return is_news

    def failed(
        self, proxy: str, proxies: Sequence[str], host: str, request: bytes, now: float
    ) -> bool:
        """Whether the request is to go through another before anything is made of this."""
        if (tried := self._tried.get(request)) == ():
            return False
        is_second_opinion = tried and self._standing(proxy, host).is_proven
        tried = (*(tried or ()), proxy)
        goes_on = not is_second_opinion and bool({*self.working(proxies, now, host)} - {*tried})
        self._tried.put(request, tried if goes_on else ())
        return goes_on

    def worked(self, proxy: str, host: str, request: bytes, now: float) -> dict[str, float]:
        """Returns the proxies that are to rest from now on, each with its seconds."""
        rests = {}
        if tried := self._tried.get(request):
            self._tried.put(request, ())
        for each in {*(tried or ())} - {proxy}:
            if (last := self._standing(each, host)).rests_until < now:
                rests[each] = min(max(FIRST_REST, 2 * last.rest), _LONGEST_REST)
                self._standings.put((each, host), _Standing(now + rests[each], rests[each]))
        if self._standing(proxy, host).rests_until < now:
            self._standings.put((proxy, host), _Standing(is_proven=True))
        return rests

"""Faults of this machine or its proxies, which are held against no page and no host."""

import asyncio
import logging
import time
from collections.abc import Sequence

from silkline.engine.visit.attempt import Attempt
from silkline.errors import NetworkError
from silkline.fetch.protocol import Call, Fault, Reply
from silkline.options.messages import proxy_name
from silkline.options.settings import Settings
from silkline.rules import urls
from silkline.rules.proxies import Proxies, is_refusal

log = logging.getLogger("silkline")
_AT_THE_START = 3.0  # seconds; a proxy that has never worked is most likely mistyped
_RETRY_GAP = 0.5


class LocalFaults:
    """Goes round a proxy that fails. If nothing gets out, it waits, and then stops the worker."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._proxies = Proxies()
        self._since: float | None = None
        self._has_worked = False

    def proxy_for(self, attempt: Attempt, url: str, proxies: Sequence[str], turn: int) -> str:
        """Each `turn` gets the next of those that are best for a request."""
        if len(proxies) > 1:
            request, now = _request_of(attempt), time.monotonic()
            proxies = self._proxies.choices(proxies, urls.host_of(url), request, now)
        return proxies[(attempt.lease.key[0] + turn) % len(proxies)]

    def is_for_another_proxy(self, attempt: Attempt, call: Call, result: Reply | Fault) -> bool:
        """Whether to send a request again, with nothing held against it or its host."""
        proxies = attempt.settings.proxy
        if (
            len(proxies) < 2
            or not call.proxy
            or call.proxy not in proxies
            or attempt.job_as_sent.proxy
        ):
            return False
        host, request, now = urls.host_of(call.url), _request_of(attempt), time.monotonic()
        if isinstance(result, Fault):
            is_in_doubt = not (
                result.local or result.final or result.blameless or result.undecodable
            )
            is_in_doubt &= result.kind != "private"
        elif result.cached:
            return False
        elif not (is_in_doubt := is_refusal(result.status, result.headers)):
            for proxy, seconds in self._proxies.worked(call.proxy, host, request, now).items():
                attempt.count("proxy/rests")
                why = "the proxy %s does not get through to %s, as another does; it rests for %g s"
                log.warning(why, proxy_name(proxy), host, seconds)
        is_safe = call.idempotent or not call.sent_at
        return (
            is_in_doubt
            and is_safe
            and self._proxies.failed(call.proxy, proxies, host, request, now)
        )

    def got_out(self) -> None:
        self._since, self._has_worked = None, True

    async def wait_out(self, call: Call, fault: Fault, proxies: Sequence[str]) -> None:
        """Returns when the request may be tried again. Raises `NetworkError`."""
        now, patience = time.monotonic(), self._settings.patience
        if call.proxy:
            is_news = self._proxies.is_down(call.proxy, now)
            if self._proxies.working(proxies, now):
                if is_news:
                    log.warning("%s; going on with the other proxies", fault.message)
                return
        patience = patience if self._has_worked else min(patience, _AT_THE_START)
        if self._since is None:
            self._since = now
            log.warning("%s; waiting up to %g s", fault.message, patience)
        if now - self._since >= patience:
            raise NetworkError(f"no request can be sent: {fault.message}")
        await asyncio.sleep(_RETRY_GAP)  # with its lease, or the whole queue would spin past


def _request_of(attempt: Attempt) -> bytes:
    """A lease may be used for a probe, which is another request than its own."""
    return attempt.lease.key + bytes([attempt.lease.needs_probe])

"""Faults of this machine or its proxies, which are held against no page and no host."""

import asyncio
import logging
import time
from collections.abc import Sequence

from silkline.errors import NetworkError
from silkline.fetch.protocol import Call, Fault
from silkline.options.settings import Settings

log = logging.getLogger("silkline")
_AT_THE_START = 3.0  # seconds; a proxy that has never worked is most likely mistyped
_RETRY_GAP = 0.5
_SHUNNED_FOR = 30.0


class LocalFaults:
    """Goes round a proxy that fails. If nothing gets out, it waits, and then stops the worker."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._shunned: dict[str, float] = {}  # proxies, and until when
        self._since: float | None = None
        self._has_worked = False

    def proxies(self) -> Sequence[str]:
        """Those that have not just failed, or else all."""
        return self._working() or self._settings.proxy

    def _working(self) -> list[str]:
        now = time.monotonic()
        return [each for each in self._settings.proxy if self._shunned.get(each, 0) < now]

    def got_out(self) -> None:
        self._since, self._has_worked = None, True

    async def wait_out(self, call: Call, fault: Fault) -> None:
        """Returns when the request may be tried again. Raises `NetworkError`."""
        now, patience = time.monotonic(), self._settings.patience
        if call.proxy:
            is_news = self._shunned.get(call.proxy, 0) < now
            self._shunned[call.proxy] = now + _SHUNNED_FOR
            if self._working():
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

"""Tells a webhook about a run that ended badly."""

import asyncio
import logging

import msgspec

from silkline import __version__
from silkline.fetch.curl import CurlFetcher
from silkline.fetch.protocol import Call, Fault, Fetcher
from silkline.fetch.trust import Trust
from silkline.options.settings import Settings
from silkline.report import Ending, Report
from silkline.rules import pace
from silkline.run.plan import Plan

log = logging.getLogger("silkline")
_ATTEMPTS = 3
_TIMEOUT = 10.0


async def notify(plan: Plan, report: Report) -> None:
    """A fleet's verdict is sent once, by the command that gave it."""
    settings, is_ours = plan.spider.settings, report.judge in (None, plan.id)
    if settings.notify and is_ours and report.ending in (Ending.UNHEALTHY, Ending.STOPPED):
        fetcher = CurlFetcher(1, Trust(settings))
        await _send(fetcher, report, settings)
        await fetcher.close()


async def _send(fetcher: Fetcher, report: Report, settings: Settings) -> None:
    """A webhook that cannot be reached is logged, and changes nothing else."""
    headers = {"Content-Type": "application/json", "User-Agent": f"silkline/{__version__}"}
    body = msgspec.json.encode(report)
    for attempt in range(_ATTEMPTS):
        if attempt:
            await asyncio.sleep(pace.backoff(attempt - 1, settings.backoff, 0))
        call = Call(
            url=settings.notify or "",
            method="POST",
            headers=headers,
            body=body,
            timeout=_TIMEOUT,
            max_size=1024,
            truncate=True,
        )
        result = await fetcher.fetch(call)
        if isinstance(result, Fault):
            why = result.message
        elif result.status < 300:
            return
        else:
            why = f"it answered {result.status}"
    log.error("--notify could not deliver the report: %s", why)  # the URL itself may be a secret

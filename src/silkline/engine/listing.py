"""How a request that failed or was skipped goes on the list."""

import logging
import traceback
from http import HTTPStatus
from pathlib import Path

from msgspec.structs import replace

from silkline.engine import jobs
from silkline.engine.wire import Ticket
from silkline.options.values import without_password
from silkline.report import ListedRequest
from silkline.rules import health
from silkline.store.protocol import Record

log = logging.getLogger("silkline")
_PACKAGE = f"{Path(__file__).parents[1]}/"
NOT_REPEATED = "it may have reached the server, so it is not repeated without idempotent=True"


def record(
    ticket: Ticket, note: ListedRequest, *, skipped: bool, exhausted: bool, merged: bool
) -> Record:
    """The line for a ticket's request, with its counters and what `--retry-failed` would queue.

    `note` is about the URL that was last asked for. `exhausted` says that retries were used up,
    and `merged` that the spider merges redirects.
    """
    job, lease = ticket.job, ticket.lease
    # A merged redirect holds the key of its last URL, so that is the one to list and retry.
    asked = job if merged else job.first or job
    spent = asked.once and (ticket.was_sent or job.hops > 0 or lease.crashes > 0)
    if spent and not skipped:
        note.message += f"; {NOT_REPEATED}"
    if asked.url != job.url:
        note.message += f" (at {job.url})"
    note.url = without_password(asked.url)
    note.referrer = job.referrer and without_password(job.referrer)
    counters = [health.CALLBACK_ERRORS] if note.traceback else []
    if skipped:
        return jobs.record(note, True, *counters)

    broken_link = note.kind == "http" and note.status in (404, 410) and job.referrer is not None
    expected = broken_link or health.PLAIN_STATUSES in ticket.counters
    if broken_link:
        counters.append(health.BROKEN_LINKS)
    if not expected:
        counters.append("log/error")
    if exhausted:
        counters.append("retry/max_reached")
    again = jobs.entry(replace(asked, tries=None, hops=0), None, lease.depth)
    if merged:
        again.key = lease.key
    line = jobs.record(note, False, *counters, retry=None if spent else again)
    level = logging.DEBUG if expected and not note.traceback else logging.ERROR
    extra = {"trace": note.traceback}
    log.log(level, "%s failed (%s): %s", note.url, note.kind, note.message, extra=extra)
    return line


def describe(status: int) -> str:
    try:
        return f"HTTP {status} {HTTPStatus(status).phrase}"
    except ValueError:
        return f"HTTP {status}"


def trace(*errors: BaseException | None) -> str | None:
    """The tracebacks of some errors, fit to be stored and shown."""
    lines = [line for error in errors if error for line in _from_the_spider(error)]
    return without_password("".join(lines)).encode(errors="replace").decode()[-20_000:] or None


def _from_the_spider(error: BaseException) -> list[str]:
    """Without the frames of silkline's own that lead up to the spider's, if there are any."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(_PACKAGE):
        frames = frames.tb_next
    return traceback.format_exception(type(error), error, frames or error.__traceback__)

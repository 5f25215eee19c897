"""The lines that `silkline failures` lists, and the tracebacks in them."""

import logging
import traceback
from pathlib import Path

import msgspec

from silkline.errors import Skip, Stop, UsageError
from silkline.options.messages import without_password
from silkline.report import ListedRequest
from silkline.rules import urls
from silkline.store.protocol import Entry, Record

log = logging.getLogger("silkline")
_PACKAGE = f"{Path(__file__).parents[1]}/"


def record(
    listed: ListedRequest,
    *counters: str,
    skipped: bool = False,
    retry: Entry | None = None,
    key: bytes | None = None,
) -> Record:
    listed.message = _storable(listed.message)[:2000]
    kind = f"{'skipped' if skipped else 'failed'}/{listed.kind}"
    return Record(msgspec.json.encode(listed), [kind, *counters], skipped, retry, key)


def skip_record(reason: Skip, referrer: str | None) -> Record:
    """The line for a URL that is not queued. It is listed once, however often it is found."""
    url = _storable((reason.url or "")[:2000])
    listed = ListedRequest(url=url, kind=reason.kind, message=str(reason), referrer=referrer)
    # Not the URL's own key, as another page may yet lead to it on better terms.
    return record(listed, skipped=True, key=urls.fingerprint(url, "SKIP"))


def why_stopped(method: str, error: BaseException) -> str:
    """The reason to stop for, when a method of the spider that has no page raises."""
    if isinstance(error, Stop):
        return str(error)
    log.error("%s() raised an error", method, extra={"trace": trace(error)})
    return f"{method}() raised {described(error)}"


def described(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def trace(*errors: BaseException | None) -> str | None:
    """The tracebacks of some errors, fit to be stored and shown."""
    lines = [line for error in errors if error for line in _from_the_spider(error)]
    return _storable("".join(lines))[-20_000:] or None


def _from_the_spider(error: BaseException) -> list[str]:
    """Without the frames of silkline's own that lead up to the spider's, if there are any."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(_PACKAGE):
        frames = frames.tb_next
    if not (frames or isinstance(error, UsageError)):  # whose message says all there is to say
        frames = error.__traceback__
    return traceback.format_exception(type(error), error, frames)


def _storable(text: str) -> str:
    return without_password(text).encode(errors="replace").decode()

"""Puts a response's body under `--files`, and says what an item is to hold of it."""

from pathlib import Path
from typing import Any

from silkline.errors import Stop
from silkline.fetch.file_body import FileBody
from silkline.outputs.threads import in_thread
from silkline.rules import counters, media
from silkline.rules.headers import media_type
from silkline.spider import tally
from silkline.spider.response import Response

FIELDS = ("path", "sha256", "size", "content_type")


async def keep(response: Response, folder: Path) -> dict[str, Any]:
    """The `FIELDS` of the file. A folder that cannot be written raises `Stop`."""
    stated = media_type(response.headers)
    try:
        if (body := response._file) is None:
            body = FileBody(folder)
            body.write(response.body)
        kept = body.kept or await in_thread(body.keep, media.ending_for(stated, response.url))
    except OSError as error:
        raise Stop(f"cannot write a file in {folder}: {error.strerror}") from None
    tally.count(counters.FILES_KEPT)
    return {**kept._asdict(), "content_type": stated or None}

"""Puts a response's body under `--files`, and says what an item is to hold of it."""

from typing import Any

from silkline.errors import Stop
from silkline.fetch.file_body import FileBody, unwritable
from silkline.fetch.file_folder import FileFolder
from silkline.outputs.threads import in_thread
from silkline.rules import files, media
from silkline.rules.headers import media_type
from silkline.spider.response import Response


def why_not(response: Response, asked_for: str, takes_pages: bool) -> str | None:
    """Why a response is not to be kept as the file at a URL. `rules/files.py` decides."""
    start = response._file.start() if response._file else response.body
    return files.why_not(asked_for, response.status, response.headers, start, takes_pages)


async def keep(response: Response, folder: FileFolder) -> dict[str, Any]:
    """Its `path`, `sha256`, `size` and `content_type`. A failed write raises `Stop`."""
    stated = media_type(response.headers)
    try:
        if (body := response._file) is None:
            body = FileBody(folder)
            body.write(response.body)
        kept = body.kept or await in_thread(body.keep, media.ending_for(stated, response.url))
    except OSError as error:
        raise Stop(unwritable(folder, error)) from None
    return {**kept._asdict(), "content_type": stated or None}

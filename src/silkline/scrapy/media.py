"""What `FilesPipeline` and `ImagesPipeline` need to be safe. They run as they are otherwise."""

import os
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from scrapy.pipelines.files import FSFilesStore
from scrapy.pipelines.images import ImageException, ImagesPipeline
from twisted.python.failure import Failure

from silkline.rules import counters
from silkline.spider import tally

is_downloading = ContextVar("silkline_media", default=False)
"""Whether it is such a pipeline that calls `download_async`."""


def fit(pipeline: Any) -> None:
    if type(getattr(pipeline, "store", None)) is FSFilesStore:
        pipeline.store = _WholeFiles(pipeline.store.basedir)
        if isinstance(pipeline, ImagesPipeline) and pipeline.thumbs:
            _write_thumbnails_first(pipeline)
    _count_files(pipeline)


def _write_thumbnails_first(pipeline: Any) -> None:
    """An image that is there counts as up to date, even if a kill came before its thumbnails."""
    get_images = pipeline.get_images

    def thumbnails_first(*arguments: Any, **named: Any) -> list[Any]:
        images = list(get_images(*arguments, **named))
        for path, _, content in images[1:]:
            pipeline.store.persist_file(path, content, None)
        return images  # in their order, since the checksum is that of the first

    pipeline.get_images = thumbnails_first


def _count_files(pipeline: Any) -> None:
    settle = pipeline._cache_result_and_execute_waiters  # once a file, however many items want it

    def count_and_settle(result: Any, *more: Any) -> None:
        if not isinstance(result, Failure):
            tally.count(counters.FILES_KEPT)
        elif not _is_too_small(result.value):
            tally.count(counters.FILES_MISSING)
        settle(result, *more)

    pipeline._cache_result_and_execute_waiters = count_and_settle


def _is_too_small(error: Any) -> bool:
    """Such an image is left out by choice. The pipeline has raised a plainer error since."""
    return isinstance(error.__context__, ImageException)


class _WholeFiles(FSFilesStore):
    """A file that a kill had cut short would be taken for up to date from then on."""

    def persist_file(
        self, path: Any, buf: Any, info: Any, meta: Any = None, headers: Any = None
    ) -> None:
        place = Path(self.basedir, *str(path).split("/"))
        draft = place.with_name(f".{os.urandom(8).hex()}.arriving")
        place.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(buf.getvalue())
            draft.replace(place)
        finally:
            draft.unlink(missing_ok=True)

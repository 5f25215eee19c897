"""What `FilesPipeline` and `ImagesPipeline` need to be safe. They run as they are otherwise."""

import os
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from scrapy.pipelines.files import FSFilesStore
from scrapy.pipelines.images import ImageException

from silkline.rules import counters
from silkline.spider import tally

is_downloading = ContextVar("silkline_media", default=False)
"""Whether it is such a pipeline that calls `download_async`."""


def fit(pipeline: Any) -> None:
    if type(getattr(pipeline, "store", None)) is FSFilesStore:
        pipeline.store = _WholeFiles(pipeline.store.basedir)
    item_completed = pipeline.item_completed

    def count_and_complete(results: list[tuple[bool, Any]], item: Any, info: Any) -> Any:
        for has_come, result in results:
            if has_come or not isinstance(result.value, ImageException):  # too small, by choice
                tally.count(counters.FILES_KEPT if has_come else counters.FILES_MISSING)
        return item_completed(results, item, info)

    pipeline.item_completed = count_and_complete


class _WholeFiles(FSFilesStore):
    """A file that a kill had cut short would be taken for up to date from then on."""

    def persist_file(
        self, path: Any, buf: Any, info: Any, meta: Any = None, headers: Any = None
    ) -> None:
        whole = Path(self.basedir, *str(path).split("/"))
        draft = whole.with_name(f".{os.getpid()}.arriving")
        whole.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(buf.getvalue())
            draft.replace(whole)
        finally:
            draft.unlink(missing_ok=True)

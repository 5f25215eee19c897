"""`crawler.engine.download_async`, as one of silkline's errands."""

from collections.abc import Awaitable, Callable

from scrapy.http import Response as Page
from scrapy.http.request import NO_CALLBACK

import scrapy
from silkline.scrapy import replies
from silkline.scrapy.admission import Admission
from silkline.scrapy.downloader import Downloader, carried_by
from silkline.scrapy.requests import Translator, awaited_requests
from silkline.spider.request import Request
from silkline.spider.response import Failure, Response

Fetch = Callable[[Request], Awaitable[Response | Failure]]


class Errands:
    """As in Scrapy, a reply of any status is an answer, and anything else is raised."""

    def __init__(
        self, translator: Translator, admission: Admission, downloader: Downloader
    ) -> None:
        self._translator = translator
        self._admission = admission
        self._downloader = downloader

    async def download(self, request: scrapy.Request, fetch: Fetch) -> Page:
        self._admission.leaves_for(request)  # if it may not, the door refuses it and lists it
        outer = awaited_requests.set([])
        try:
            ours = self._translator.outward(request.replace(callback=NO_CALLBACK))
            page = self._page_of(await fetch(ours))
        finally:
            awaited_requests.reset(outer)
        await self._downloader.announce(page)
        return page

    def _page_of(self, result: Response | Failure) -> Page:
        if isinstance(result, Response):
            return self._downloader.page_of(result)
        if result.kind == "http" and result.response:
            return self._downloader.page_of(result.response)
        carried = carried_by(result.sent)
        raise (carried and carried.error) or result.error or replies.error_for(result)

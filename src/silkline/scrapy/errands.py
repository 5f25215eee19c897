"""`crawler.engine.download_async`, as one of silkline's errands."""

from collections.abc import Awaitable, Callable

from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response as Page
from scrapy.http.request import NO_CALLBACK
from scrapy.responsetypes import responsetypes
from w3lib.url import parse_data_uri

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
        if request.url.startswith("data:"):
            return self._inline(request)
        # This opens its host if it may go offsite. If not, the door refuses it and lists it.
        self._admission.refused_url(request)
        outer = awaited_requests.set([])
        try:
            ours = self._translator.outward(request.replace(callback=NO_CALLBACK))
            page = self._page_of(await fetch(ours))
        finally:
            awaited_requests.reset(outer)
        await self._downloader.announce(page)
        return page

    def _inline(self, request: scrapy.Request) -> Page:
        """Pages have many such images. Having no host, they are outside any `allowed_domains`."""
        if not self._admission.allows_hostless(request):
            raise IgnoreRequest("a data: URL is not in allowed_domains")
        inline = parse_data_uri(request.url)
        kind = responsetypes.from_mimetype(inline.media_type)
        return kind(request.url, body=inline.data, request=request)

    def _page_of(self, result: Response | Failure) -> Page:
        if isinstance(result, Response):
            return self._downloader.page_of(result)
        if result.kind == "http" and result.response:
            return self._downloader.page_of(result.response)
        carried = carried_by(result.sent)
        raise (carried and carried.error) or result.error or replies.error_for(result)

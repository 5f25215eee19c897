"""Sends `headers_received` and `bytes_received`, whose handlers may raise `StopDownload`."""

from typing import Any

from scrapy.exceptions import StopDownload
from twisted.python.failure import Failure
from twisted.web.iweb import UNKNOWN_LENGTH

import scrapy
from scrapy import signals
from silkline.rules.headers import Headers
from silkline.scrapy import replies
from silkline.scrapy.crawler import Crawler

SIGNALS = (signals.headers_received, signals.bytes_received)


class Arrivals:
    """The listener of one request. The bytes that it hears are already decompressed."""

    def __init__(self, crawler: Crawler, request: scrapy.Request) -> None:
        self.stop: StopDownload | None = None
        self._crawler = crawler
        self._request = request

    def on_headers(self, status: int, headers: Headers) -> bool:
        length = headers.get("content-length", "")
        return self._send(
            signals.headers_received,
            headers=replies.headers_for(headers),
            body_length=int(length) if length.isdecimal() else UNKNOWN_LENGTH,
        )

    def on_bytes(self, chunk: bytes) -> bool:
        return self._send(signals.bytes_received, data=chunk)

    def _send(self, signal: object, **named: Any) -> bool:
        for answer in self._crawler.send_now(signal, request=self._request, **named):
            if isinstance(answer, Failure) and isinstance(answer.value, StopDownload):
                self.stop = answer.value
        return self.stop is not None

"""What a Scrapy spider, pipeline or extension sees as its crawler."""

import logging
from collections.abc import Callable
from typing import Any

from scrapy.exceptions import IgnoreRequest, NotConfigured
from scrapy.extensions.closespider import CloseSpider
from scrapy.settings import BaseSettings
from scrapy.signalmanager import SignalManager
from scrapy.utils.conf import build_component_list
from scrapy.utils.misc import build_from_crawler, load_object
from scrapy.utils.request import RequestFingerprinter
from twisted.python.failure import Failure

import scrapy
from scrapy import signals
from silkline.scrapy.stats import LogCounter, Stats

log = logging.getLogger("silkline.scrapy")
_NEVER_SENT = (
    "bytes_received headers_received request_dropped request_reached_downloader"
    " request_left_downloader robots_parsed scheduler_empty memusage_warning_reached"
    " feed_slot_closed feed_exporter_closed"
)


class _Signals(SignalManager):
    """Notes which signals have a handler, so that the others cost nothing to send."""

    def __init__(self, crawler: "Crawler") -> None:
        super().__init__(crawler)
        self.heard: set[object] = set()

    def connect(self, receiver: Any, signal: Any, **kwargs: Any) -> None:
        self.heard.add(signal)
        for name in _NEVER_SENT.split():
            if signal is getattr(signals, name, None):
                self.sender.not_honoured(f"the signal {name}")
        super().connect(receiver, signal, **kwargs)


class _Engine:
    """`crawler.engine`, which can only schedule a request or close the spider."""

    def __init__(
        self, crawl: Callable[[scrapy.Request], None], close: Callable[[str], None]
    ) -> None:
        self.crawl = crawl
        self._close = close

    def close_spider(self, spider: object = None, reason: str = "cancelled") -> None:
        self._close(reason)

    def close_spider_async(self, *, reason: str = "cancelled") -> Any:
        self._close(reason)  # now, and not only once something awaits it
        return _nothing()

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"crawler.engine.{name} is not available under silkline")


async def _nothing() -> None:
    pass


class Crawler:
    """Settings, signals and statistics, and a list of what the project asks for in vain."""

    spider: scrapy.Spider

    def __init__(
        self,
        kind: type[scrapy.Spider],
        settings: BaseSettings,
        crawl: Callable[[scrapy.Request], None],
        close: Callable[[str], None],
    ) -> None:
        self.spidercls = kind
        self.settings = settings
        self.signals = _Signals(self)
        self.stats = Stats(self)
        self.engine = _Engine(crawl, close)
        self.request_fingerprinter = RequestFingerprinter()
        self.crawling = False
        self._named: dict[str, bool] = {}  # whether each has been said yet
        self._extensions: list[Any] = []  # signals hold only weak references
        self._log_counter: LogCounter | None = None

    def not_honoured(self, what: str) -> None:
        """Say so once, as soon as there is a log to say it in."""
        if not self._named.get(what):
            self._named[what] = self.crawling
            if self.crawling:
                log.warning("Not honoured under silkline: %s", what)

    def open(self, logger: logging.Logger) -> None:
        self.crawling = True
        self._log_counter = LogCounter(self.stats, self.settings, logger)
        for what in list(self._named):
            self.not_honoured(what)
        own = build_component_list(self.settings.getdict("EXTENSIONS"))
        for extension in (CloseSpider, *map(load_object, own)):
            if extension is not CloseSpider and extension.__module__.startswith("scrapy."):
                self.not_honoured(f"the extension {extension.__name__}")
            elif built := self.build(extension):
                self._extensions.append(built)

    def close(self) -> None:
        self.crawling = False
        if self._log_counter:
            self._log_counter.close()

    def build(self, component: Any) -> Any:
        try:
            return build_from_crawler(component, self)  # type: ignore[call-overload]
        except NotConfigured as reason:
            if reason.args:
                log.warning("%s is switched off: %s", component.__name__, reason)
            return None

    async def send(self, signal: object, **named: Any) -> list[tuple[Any, Any]]:
        if signal not in self.signals.heard:
            return []
        return await self.signals.send_catch_log_async(signal, spider=self.spider, **named)

    def schedules(self, request: scrapy.Request) -> bool:
        """Whether no handler of `request_scheduled` refuses a request."""
        if signals.request_scheduled not in self.signals.heard:
            return True
        answers = self.signals.send_catch_log(
            signals.request_scheduled, request=request, spider=self.spider, dont_log=IgnoreRequest
        )
        errors = (answer.value for _, answer in answers if isinstance(answer, Failure))
        return not any(isinstance(error, IgnoreRequest) for error in errors)

"""What a Scrapy spider, middleware, pipeline or extension sees as its crawler."""

import logging
from typing import Any

from scrapy.addons import AddonManager
from scrapy.exceptions import IgnoreRequest, NotConfigured, StopDownload
from scrapy.extensions.closespider import CloseSpider
from scrapy.logformatter import LogFormatter
from scrapy.settings import BaseSettings
from scrapy.signalmanager import SignalManager
from scrapy.utils.misc import build_from_crawler, load_object
from scrapy.utils.request import RequestFingerprinter
from twisted.python.failure import Failure

import scrapy
from scrapy import signals
from silkline.scrapy.components import Components, listed, loaded, path_of
from silkline.scrapy.engine import Engine
from silkline.scrapy.left_out import LeftOut
from silkline.scrapy.reactor import Reactor
from silkline.scrapy.stats import LogCounter, Stats

log = logging.getLogger("silkline.scrapy")
_FINGERPRINTER = "REQUEST_FINGERPRINTER_CLASS"
# Whether a handler of each could change the items.
_NEVER_SENT = {
    "request_dropped": False,
    "robots_parsed": False,
    "scheduler_empty": True,
    "memusage_warning_reached": False,
    "feed_slot_closed": False,
    "feed_exporter_closed": False,
}


class _Signals(SignalManager):
    """Notes which signals have a handler, so that the others cost nothing to send."""

    def __init__(self, crawler: "Crawler") -> None:
        super().__init__(crawler)
        self.heard: set[object] = set()

    def connect(self, receiver: Any, signal: Any, **kwargs: Any) -> None:
        self.heard.add(signal)
        for name, matters in _NEVER_SENT.items():
            if signal is getattr(signals, name, None) and matters:
                self.sender.left_out.matters(name, f"the signal {name}")
            elif signal is getattr(signals, name, None):
                self.sender.left_out.harmless(f"the signal {name}")
        super().connect(receiver, signal, **kwargs)


class Crawler:
    """Settings, signals, statistics and components. `take` completes it.

    What nothing here reads, such as `spidercls` and `get_addon`, is there for projects to use.
    """

    spider: scrapy.Spider
    components: Components

    def __init__(self, kind: type[scrapy.Spider], settings: BaseSettings, engine: Engine) -> None:
        self.spidercls = kind
        self.settings = settings
        self.left_out = LeftOut()
        self.signals = _Signals(self)
        self.stats = Stats(self)
        self.engine = engine
        self.logformatter = LogFormatter()
        self.request_fingerprinter: Any = RequestFingerprinter()
        self.addons = AddonManager(self)  # type: ignore[arg-type]
        self.crawling = False
        self._built: list[Any] = []  # signals hold only weak references
        self._closers: list[LogCounter | Reactor] = []

    def take(self, spider: scrapy.Spider) -> None:
        """As in Scrapy, the spider and then the add-ons may change the settings until now."""
        self.spider = spider
        listed(self.settings, "ADDONS")
        self.addons.load_settings(self.settings)  # type: ignore[arg-type]
        self.components = Components(self.settings)
        if self.has_own_fingerprinter:
            kind = loaded(self.settings[_FINGERPRINTER], _FINGERPRINTER)
            self.request_fingerprinter = self.build(kind)

    @property
    def has_own_fingerprinter(self) -> bool:
        return path_of(self.settings[_FINGERPRINTER]) != path_of(RequestFingerprinter)

    def open(self, logger: logging.Logger) -> None:
        self.crawling = True
        self._closers = [LogCounter(self.stats, self.settings, logger), Reactor()]
        self.left_out.open()
        for extension in (CloseSpider, *self.components.extensions):
            if extension is not CloseSpider and path_of(extension).startswith("scrapy."):
                self.left_out.harmless(f"the extension {path_of(extension).rpartition('.')[2]}")
            else:
                self.build(extension)

    def close(self) -> None:
        self.crawling = False
        for each in self._closers:
            each.close()

    def build(self, component: Any) -> Any:
        """None if it is switched off."""
        kind = load_object(component)
        try:
            self._built.append(build_from_crawler(kind, self))  # type: ignore[call-overload]
        except NotConfigured as reason:
            if reason.args:
                log.warning("%s is switched off: %s", kind.__name__, reason)
            return None
        return self._built[-1]

    def get_component(self, kind: type) -> Any:
        return next(
            (each for each in (*self._built, *self.addons.addons) if isinstance(each, kind)), None
        )

    get_addon = get_extension = get_item_pipeline = get_component
    get_downloader_middleware = get_spider_middleware = get_component

    async def send(self, signal: object, **named: Any) -> list[tuple[Any, Any]]:
        if signal not in self.signals.heard:
            return []
        return await self.signals.send_catch_log_async(signal, spider=self.spider, **named)

    def send_now(self, signal: object, **named: Any) -> list[Any]:
        """For a signal whose handlers may not wait. Returns their answers."""
        if signal not in self.signals.heard:
            return []
        expected = IgnoreRequest, StopDownload
        sent = self.signals.send_catch_log(signal, spider=self.spider, dont_log=expected, **named)
        return [answer for _, answer in sent]

    def schedules(self, request: scrapy.Request) -> bool:
        """Whether no handler of `request_scheduled` refuses a request."""
        answers = self.send_now(signals.request_scheduled, request=request)
        return not any(
            isinstance(a, Failure) and isinstance(a.value, IgnoreRequest) for a in answers
        )

"""Statistics under Scrapy's names. What is counted in them is one of the crawl's counters too."""

import logging
from datetime import UTC, datetime
from typing import Any

from scrapy.settings import BaseSettings
from scrapy.statscollectors import StatsCollector
from scrapy.utils.python import global_object_name
from scrapy.utils.response import response_status_message

from silkline.report import Report
from silkline.scrapy import replies
from silkline.spider import tally
from silkline.spider.response import Failure

_STATUS = "downloader/response_status_count/"
_EXCEPTION = "downloader/exception_type_count/"
_REASON = "retry/reason_count/"
_COUNTED = "_silkline_counted"
_SAME = {
    "bytes": "downloader/response_bytes",
    "duplicates": "dupefilter/filtered",
    "links/too_deep": "depth/request_ignored_count",
}
_LIMITS = {"--max-pages": "closespider_pagecount", "--max-time": "closespider_timeout"}


class Stats(StatsCollector):
    """`crawler.stats`."""

    def __init__(self, crawler: Any) -> None:
        super().__init__(crawler)
        self._stats["start_time"] = datetime.now(UTC)

    # The base class wraps every call to warn of the `spider` argument, at some cost.
    __getattribute__ = object.__getattribute__

    def inc_value(self, key: str, count: int = 1, start: int = 0, spider: Any = None) -> None:
        super().inc_value(key, count, start)
        if isinstance(count, int):
            tally.count(key, count)

    def mirror(self, key: str, count: int) -> None:
        """For what the crawl has counted by itself."""
        super().inc_value(key, count)


class LogCounter(logging.Handler):
    """Counts what the spider and its libraries log, and passes it on to silkline's log."""

    def __init__(self, stats: Stats, settings: BaseSettings, onward: logging.Logger) -> None:
        super().__init__(settings["LOG_LEVEL"] if settings.getpriority("LOG_LEVEL") else "INFO")
        self._stats = stats
        self._onward = onward if settings.getbool("LOG_ENABLED") else None
        self._level_before = logging.root.level
        logging.root.setLevel(min(logging.INFO, self.level))
        logging.root.addHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        if not record.name.startswith("silkline"):
            self._stats.inc_value(f"log_count/{record.levelname}")
            # Where silkline's log goes on to the root, the program's handlers have it already.
            if self._onward and not logging.getLogger("silkline").propagate:
                self._onward.handle(record)

    def close(self) -> None:
        logging.root.removeHandler(self)
        logging.root.setLevel(self._level_before)
        super().close()


def add_scrapy_names(stats: Stats, counters: dict[str, int]) -> None:
    """Count one attempt's figures again, under the names that Scrapy gives them."""
    # A retry that the spider asked for has its reason already.
    retried = "retry/count" in counters and not any(map(_is_reason, counters))
    if retried:
        stats.mirror("retry/count", 1)
    for name, count in list(counters.items()):
        group, _, what = name.partition("/")
        if group == "status" and what.isdigit():
            names = [_STATUS + what, "downloader/response_count", "downloader/request_count"]
            names += [_REASON + response_status_message(what)] if retried else []
        elif group == "error" and what in replies.ERRORS:
            error = global_object_name(replies.ERRORS[what][0])
            names = [_EXCEPTION + error, "downloader/exception_count", "downloader/request_count"]
            names += [_REASON + error] if retried else []
        else:
            names = [_SAME[name]] if name in _SAME else []
        for other in names:
            tally.add(counters, other, count)
            stats.mirror(other, count)


def _is_reason(name: str) -> bool:
    return name.startswith(_REASON)


def count_giving_up(stats: Stats) -> None:
    stats.inc_value("log_count/ERROR")
    stats.mirror("retry/max_reached", 1)


def keep_counts(error: Exception) -> None:
    """What a callback has counted outlasts its error, as in Scrapy. Its items do not."""
    counted = (tally.counters.get() or {}).items()
    vars(error)[_COUNTED] = {name: n for name, n in counted if name != "item_scraped_count"}


def count_failure(stats: Stats, failure: Failure, is_the_spiders: bool) -> None:
    """`is_the_spiders` says whose any error is, as opposed to a downloader middleware's."""
    if failure.kind == "http":
        stats.inc_value("httperror/response_ignored_count")
        stats.inc_value(f"httperror/response_ignored_status_count/{failure.status}")
    elif failure.kind == "robots":
        stats.inc_value("robotstxt/forbidden")
    elif failure.error and is_the_spiders:
        for name, count in vars(failure.error).pop(_COUNTED, {}).items():
            tally.count(name, count)
        stats.inc_value("spider_exceptions/count")
        stats.inc_value(f"spider_exceptions/{type(failure.error).__name__}")
    # Scrapy logs an error for what a callback raises, and for a download that has no errback.
    ignored = failure.kind in ("http", "redirect_loop") or failure.skipped
    if failure.error or not (ignored or "errback" in failure.request.cb_kwargs):
        stats.inc_value("log_count/ERROR")


def finish_reason(report: Report) -> str:
    if report.reason is None:
        return "finished"
    return _LIMITS.get(report.reason.partition(" ")[0], "shutdown")


def finish(stats: Stats, report: Report, reason: str) -> None:
    """From here on the figures are those of the whole run, on every worker."""
    now, figures = datetime.now(UTC), stats.get_stats()
    figures.update(report.counters)
    if duplicates := report.counters.get("duplicates"):
        figures["dupefilter/filtered"] = duplicates
    elapsed = (now - figures.get("start_time", now)).total_seconds()
    figures.update(finish_time=now, finish_reason=reason, elapsed_time_seconds=elapsed)

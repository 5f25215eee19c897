"""Scrapy's settings as silkline's. What is set and has no counterpart is named."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from scrapy.settings import default_settings

from silkline.errors import UsageError
from silkline.options.settings import Settings
from silkline.scrapy.crawler import Crawler

NO_SIZE_LIMIT = 1 << 40
# Scrapy's name: silkline's name, and how to read it. Where 0 means no limit, it maps to nothing.
_DIRECT: dict[str, tuple[str, str]] = {
    "CONCURRENT_REQUESTS": ("concurrency", "getint"),
    "CONCURRENT_REQUESTS_PER_DOMAIN": ("per_host", "getint"),
    "DOWNLOAD_DELAY": ("delay", "getfloat"),
    "DEPTH_LIMIT": ("depth", "getint"),
    "CLOSESPIDER_PAGECOUNT": ("max_pages", "getint"),
    "CLOSESPIDER_TIMEOUT": ("max_time", "getfloat"),
    "USER_AGENT": ("user_agent", "get"),
}
_ATTRIBUTES = {
    "download_delay": "DOWNLOAD_DELAY",
    "download_timeout": "DOWNLOAD_TIMEOUT",
    "download_maxsize": "DOWNLOAD_MAXSIZE",
    "max_concurrent_requests": "CONCURRENT_REQUESTS_PER_DOMAIN",
    "user_agent": "USER_AGENT",
}
# Read elsewhere in this package or by Scrapy's own classes, or with no bearing on a crawl.
_HONOURED = (
    "BOT_NAME CLOSESPIDER_ COMMANDS_MODULE COOKIES_ENABLED CRAWLSPIDER_FOLLOW_LINKS"
    " ASYNCIO_EVENT_LOOP DEFAULT_ITEM_CLASS DEFAULT_REQUEST_HEADERS DEPTH_PRIORITY"
    " DOWNLOAD_MAXSIZE DOWNLOAD_TIMEOUT EDITOR EXTENSIONS FEEDS"
    " FEED_EXPORT_FIELDS FEED_FORMAT FEED_URI HTTPAUTH_ HTTPERROR_ ITEM_PIPELINES LOG_ENABLED"
    " LOG_LEVEL METAREFRESH_ NEWSPIDER_MODULE REDIRECT_ENABLED RETRY_ENABLED RETRY_HTTP_CODES"
    " RETRY_TIMES ROBOTSTXT_OBEY SPIDER_LOADER_ SPIDER_MODULES TEMPLATES_DIR"
)
# Switches that are fixed here, and not at Scrapy's default.
_FIXED = {
    "DOWNLOAD_VERIFY_CERTIFICATES": True,
    "MEMUSAGE_ENABLED": False,
    "RANDOMIZE_DOWNLOAD_DELAY": False,
    "REMOTE_CONTROL_ENABLED": False,
    "STATS_DUMP": False,
    "TELNETCONSOLE_ENABLED": False,
    "TWISTED_REACTOR_ENABLED": False,
}
_FORMATS = {
    "jsonlines": (".jsonl", ".jl", ".ndjson"),
    "jsonl": (".jsonl", ".jl", ".ndjson"),
    "jl": (".jsonl", ".jl", ".ndjson"),
    "json": (".json",),
    "csv": (".csv",),
}


class Mapped:
    """The settings, outputs and fields that a project's own settings come to."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._theirs = theirs = crawler.settings
        self.ours: dict[str, Any] = {}
        self.outputs: list[str] = []
        self.fields: dict[str, str] | None = None
        self.honoured = {*_DIRECT}
        for attribute, name in _ATTRIBUTES.items():
            if getattr(crawler.spider, attribute, None) is not None:
                theirs.set(name, getattr(crawler.spider, attribute), priority="spider")
        try:
            self._map_requests()
            self._map_feeds()
        except UsageError:
            raise
        except (ValueError, TypeError, KeyError) as error:
            raise UsageError(f"a Scrapy setting cannot be read: {error}") from None

    def settings(self) -> Settings:
        return Settings(**self.ours)

    def _map_requests(self) -> None:
        theirs = self._theirs
        for name, (ours, getter) in _DIRECT.items():
            read: Callable[[str], Any] = getattr(theirs, getter)
            if theirs.getpriority(name) and (read(name) or ours == "delay"):
                self.ours[ours] = read(name)
        # These hold at Scrapy's defaults too, or a page that a spider used to get might fail.
        self.ours["timeout"] = theirs.getfloat("DOWNLOAD_TIMEOUT")
        self.ours["max_size"] = theirs.getint("DOWNLOAD_MAXSIZE") or NO_SIZE_LIMIT
        self.ours["retries"] = theirs.getint("RETRY_TIMES")
        self.ours["retry_status"] = theirs.getlist("RETRY_HTTP_CODES")
        if theirs.getpriority("ROBOTSTXT_OBEY"):
            self.ours["ignore_robots"] = not theirs.getbool("ROBOTSTXT_OBEY")
        if str(theirs.get("FEED_EXPORT_ENCODING")).lower().replace("-", "") == "utf8":
            self.honoured.add("FEED_EXPORT_ENCODING")

    def _map_feeds(self) -> None:
        theirs = self._theirs
        feeds = theirs.getdict("FEEDS")
        if theirs.get("FEED_URI"):
            feeds[theirs["FEED_URI"]] = {"format": theirs["FEED_FORMAT"]}
        shared = theirs.getdictorlist("FEED_EXPORT_FIELDS") or None
        choices = [options.get("fields") or shared for options in feeds.values()] or [shared]
        if any(each != choices[0] for each in choices):
            self._crawler.not_honoured("different `fields` for each feed; all get every field")
        elif fields := choices[0]:
            self.fields = dict(fields) if isinstance(fields, dict) else {f: f for f in fields}
        for uri, options in feeds.items():
            self.outputs.append(self._feed(str(uri), options.get("format")))
            if options.get("overwrite"):
                self.ours["overwrite"] = True
            for option in options.keys() - {"format", "fields", "overwrite"}:
                if option != "encoding" or str(options[option]).lower() not in ("utf8", "utf-8"):
                    self._crawler.not_honoured(f"the feed option {option}")

    def _feed(self, uri: str, kind: str | None) -> str:
        time = datetime.now(UTC).strftime("%Y-%m-%dT%H-%M-%S")
        spider = self._crawler.spider
        if "%(" in uri:
            named = {name: getattr(spider, name, None) for name in dir(spider)}
            uri %= {**named, "time": time, "batch_time": time, "batch_id": 1}
        path = unquote(uri[7:]) if uri.startswith("file://") else uri
        if uri in ("stdout:", "-") and ".jsonl" in _FORMATS.get(kind or "jl", ()):
            return "-"
        if "://" in path or (kind and not path.lower().endswith(_FORMATS.get(kind, ()))):
            older = " -s FEED_URI=" if self._theirs.get("FEED_URI") else ""
            raise UsageError(
                f"the feed {path.rpartition('@')[2]} ({kind}) cannot be written: silkline writes"
                " local .jsonl, .json and .csv feeds, named for their format."
                f" Replace it with -s FEEDS={{}}{older} -o FILE"
            )
        with suppress(OSError):  # the output says what is wrong with its folder
            Path(path).parent.mkdir(parents=True, exist_ok=True)
        return path

    def name_the_rest(self) -> None:
        theirs, name_it = self._theirs, self._crawler.not_honoured
        for name in ("DOWNLOADER_MIDDLEWARES", "SPIDER_MIDDLEWARES"):
            for path, order in theirs.getdict(name).items():
                verb = "switching off the middleware" if order is None else "the middleware"
                name_it(f"{verb} {getattr(path, '__name__', path)}")
        honoured = (*_HONOURED.split(), "DOWNLOADER_MIDDLEWARES", "SPIDER_MIDDLEWARES")
        for name in sorted(map(str, theirs)):
            # A name that Scrapy does not know is the project's own, for its own code to read.
            known = hasattr(default_settings, name) or name.startswith(
                ("SCHEDULER_", "CONCURRENT_")
            )
            if not known or name in self.honoured or name.startswith(honoured):
                continue
            if theirs.getpriority(name) and self._asks_for_something(name):
                name_it(f"the setting {name}")

    def _asks_for_something(self, name: str) -> bool:
        usual = _FIXED.get(name, getattr(default_settings, name, None))
        if isinstance(usual, bool):
            with suppress(ValueError):
                return self._theirs.getbool(name) != usual
        if isinstance(usual, dict):
            return self._theirs.getdict(name) != usual
        return str(self._theirs[name]) != str(usual)

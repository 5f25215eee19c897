"""Names the settings that a project has changed and that nothing here reads."""

from collections.abc import Collection
from contextlib import suppress

from scrapy.settings import BaseSettings, default_settings

from silkline.scrapy.crawler import Crawler

# Each is a name, or the start of some. They are read in this package or by Scrapy's own classes,
# or have no bearing on a crawl.
_HONOURED = (
    "ADDONS ASYNCIO_EVENT_LOOP AUTOTHROTTLE_ AWS_ BOT_NAME CLOSESPIDER_ COMMANDS_MODULE"
    " COOKIES_ENABLED CRAWLSPIDER_FOLLOW_LINKS DEFAULT_ITEM_CLASS DEFAULT_REQUEST_HEADERS"
    " DEPTH_PRIORITY DOWNLOADER_MIDDLEWARES DOWNLOAD_MAXSIZE DOWNLOAD_TIMEOUT EDITOR EXTENSIONS"
    " FEEDS FEED_EXPORTERS FEED_EXPORT_ENCODING FEED_EXPORT_FIELDS FEED_EXPORT_INDENT FEED_FORMAT"
    " FEED_URI FILES_STORE FTP_ GCS_ HTTPAUTH_ HTTPCACHE_ HTTPERROR_ HTTPPROXY_ENABLED IMAGES_STORE"
    " ITEM_PIPELINES LOG_ENABLED LOG_LEVEL MAIL_ METAREFRESH_ NEWSPIDER_MODULE REDIRECT_ENABLED"
    " REFERER_ENABLED REFERRER_POLIC REQUEST_FINGERPRINTER_CLASS RETRY_ENABLED RETRY_HTTP_CODES"
    " RETRY_TIMES ROBOTSTXT_OBEY SPIDER_CONTRACTS SPIDER_LOADER_ SPIDER_MIDDLEWARES SPIDER_MODULES"
    " TEMPLATES_DIR URLLENGTH_LIMIT"
)
# These are about logs, order, speed or the process. Any other may change the items.
_HARMLESS = (
    "COMPRESSION_ENABLED CONCURRENT_ COOKIES_DEBUG DEFAULT_DROPITEM_LOG_LEVEL DEPTH_STATS_VERBOSE"
    " DNSCACHE_ DNS_TIMEOUT DOWNLOADER_CLIENT_TLS_VERBOSE_LOGGING DOWNLOADER_STATS"
    " DOWNLOAD_DELAY_JITTER DOWNLOAD_SLOTS DOWNLOAD_WARNSIZE DUPEFILTER_DEBUG FEED_"
    " FORCE_CRAWLER_PROCESS HTTP2_ HTTPX_ JOBDIR LOG MEMDEBUG_ MEMUSAGE_ PERIODIC_LOG_"
    " RANDOMIZE_DOWNLOAD_DELAY REACTOR_ REDIRECT_PRIORITY_ADJUST REMOTE_CONTROL_"
    " RETRY_GIVE_UP_LOG_LEVEL RETRY_PRIORITY_ADJUST SCHEDULER_ SCRAPER_SLOT_ STATS TELNETCONSOLE_"
    " TWISTED_REACTOR WARN_ON_"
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


def name_them(crawler: Crawler, mapped: Collection[str]) -> None:
    theirs = crawler.settings
    honoured, harmless = tuple(_HONOURED.split()), tuple(_HARMLESS.split())
    for name in sorted(map(str, theirs)):
        # A name that Scrapy does not know is the project's own, for its own code to read.
        is_known = hasattr(default_settings, name) or name.startswith(("SCHEDULER_", "CONCURRENT_"))
        if not is_known or name in mapped or name.startswith(honoured):
            continue
        if not (theirs.getpriority(name) and _asks_for_something(theirs, name)):
            continue
        if name.startswith(harmless):
            crawler.left_out.harmless(f"the setting {name}")
        else:
            crawler.left_out.matters(name, f"the setting {name}")


def _asks_for_something(theirs: BaseSettings, name: str) -> bool:
    usual = _FIXED.get(name, getattr(default_settings, name, None))
    if isinstance(usual, bool):
        with suppress(ValueError):
            return theirs.getbool(name) != usual
    if isinstance(usual, dict):
        return theirs.getdict(name) != usual
    return str(theirs[name]) != str(usual)

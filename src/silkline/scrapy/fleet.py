"""What scrapy-redis's settings and classes mean here. Its own queue is pickled, and never read."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlencode

from scrapy.settings import BaseSettings

import scrapy
from scrapy import signals
from silkline.errors import UsageError
from silkline.scrapy.components import path_of

if TYPE_CHECKING:
    from silkline.scrapy.crawler import Crawler
    from silkline.scrapy.settings import Mapped

_PIPELINE = "scrapy_redis.pipelines.RedisPipeline"
_URL_PARTS = ("host", "port", "db", "username", "password", "ssl", "url")


def is_scrapy_redis(component: Any) -> bool:
    return path_of(component).startswith("scrapy_redis.")


def is_redis_pipeline(component: Any) -> bool:
    return path_of(component) == _PIPELINE


def map_scrapy_redis(crawler: "Crawler", mapped: "Mapped") -> None:
    theirs, spider = crawler.settings, crawler.spider
    listens = any(map(is_scrapy_redis, type(spider).__mro__))
    replaced = [name for name in ("SCHEDULER", "DUPEFILTER_CLASS") if is_scrapy_redis(theirs[name])]
    if listens or replaced:
        persists = theirs.getbool("SCHEDULER_PERSIST")
        mapped.ours |= {
            "state": _url(crawler),
            "no_persist": not persists,
            "again": not persists,
            "fresh": theirs.getbool("SCHEDULER_FLUSH_ON_START"),
        }
        mapped.honoured.update(replaced, ("SCHEDULER_PERSIST", "SCHEDULER_FLUSH_ON_START"))
    if listens:
        own: Any = spider
        crawler.signals.disconnect(own.spider_idle, signal=signals.spider_idle)  # it pops the key
        mapped.ours |= {
            "wait": True,
            "seed_key": own.redis_key,
            "max_idle": own.max_idle_time or None,
        }
    pipelines = crawler.components.pipelines
    if any(map(is_redis_pipeline, pipelines)):
        if not is_redis_pipeline(pipelines[-1]):
            crawler.left_out.matters(
                "RedisPipeline", "the order of RedisPipeline; it gets what the last pipeline gives"
            )
        key = (theirs.get("REDIS_ITEMS_KEY") or "%(spider)s:items") % {"spider": spider.name}
        url = _url(crawler)
        mapped.outputs.append(f"{url}{'&' if '?' in url else '?'}{urlencode({'key': key})}")
        if theirs.get("REDIS_ITEMS_SERIALIZER"):
            crawler.left_out.matters("REDIS_ITEMS_SERIALIZER", "the setting REDIS_ITEMS_SERIALIZER")


def _url(crawler: "Crawler") -> str:
    theirs: BaseSettings = crawler.settings
    parts = theirs.getdict("REDIS_PARAMS")
    for name in parts.keys() - _URL_PARTS:
        crawler.left_out.harmless(f"REDIS_PARAMS[{name!r}]")
    for name in ("url", "host", "port", "db"):
        parts[name] = theirs.get(f"REDIS_{name.upper()}") or parts.get(name)
    user, password = (
        quote(str(parts.get(name) or ""), safe="") for name in ("username", "password")
    )
    login = f"{user}:{password}@" if user or password else ""
    if parts["url"]:  # as in redis-py, the other parts fill in what the URL leaves out
        scheme, _, rest = str(parts["url"]).partition("://")
        if parts["db"] and not {"/", "?"} & set(rest.rstrip("/")):
            rest = f"{rest.rstrip('/')}/{parts['db']}"
        return f"{scheme}://{'' if '@' in rest else login}{rest}"
    address = f"{parts['host'] or 'localhost'}:{parts['port'] or 6379}/{parts['db'] or 0}"
    return f"{'rediss' if parts.get('ssl') else 'redis'}://{login}{address}"


def requests_from_seed(spider: Any, seed: bytes) -> list[scrapy.Request]:
    if hasattr(spider, "make_request_from_data"):
        made = spider.make_request_from_data(seed)
    else:
        made = scrapy.Request(seed.decode().strip(), dont_filter=True)
    requests = list(filter(None, made if isinstance(made, Iterable) else [made]))
    if not requests:
        raise UsageError("the spider made no request of it")
    return requests

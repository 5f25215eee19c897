"""Which components a project has, in Scrapy's order, and which of those silkline replaces."""

from typing import Any

from scrapy.settings import BaseSettings, default_settings
from scrapy.utils.conf import build_component_list
from scrapy.utils.misc import load_object

from silkline.errors import UsageError

DOWNLOADER, SPIDER = "DOWNLOADER_MIDDLEWARES", "SPIDER_MIDDLEWARES"
_STOCK = {
    path: path.rpartition(".")[2].removesuffix("Middleware")
    for setting in (DOWNLOADER, SPIDER)
    for path in getattr(default_settings, f"{setting}_BASE")
}
_NEVER_LOADED = "scrapy_redis.", "scrapy.extensions."
_SWITCHES = {
    "Cookies": "COOKIES_ENABLED",
    "HttpCache": "HTTPCACHE_ENABLED",
    "HttpProxy": "HTTPPROXY_ENABLED",
    "MetaRefresh": "METAREFRESH_ENABLED",
    "Redirect": "REDIRECT_ENABLED",
    "Referer": "REFERER_ENABLED",
    "Retry": "RETRY_ENABLED",
    "RobotsTxt": "ROBOTSTXT_OBEY",
}


def path_of(component: Any) -> str:
    if isinstance(component, type):
        return f"{component.__module__}.{component.__name__}"
    return str(component)


def stock_name(component: Any) -> str | None:
    """Such as `Retry`, for one of Scrapy's own. A subclass of one is the project's."""
    return _STOCK.get(path_of(component))


def loaded(component: Any, setting: str) -> Any:
    try:
        return load_object(component)
    except (ImportError, NameError, TypeError, ValueError) as error:
        raise UsageError(f"{path_of(component)}, in {setting}, cannot be loaded: {error}") from None


def listed(settings: BaseSettings, setting: str) -> list[Any]:
    """In order. The project's are loaded now, so that a wrong path shows before the crawl."""
    places = settings.getdict(f"{setting}_BASE") if setting in (DOWNLOADER, SPIDER) else {}
    for component, place in settings.getdict(setting).items():
        if place is not None and not path_of(component).startswith(_NEVER_LOADED):
            loaded(component, setting)
        places[path_of(component) if stock_name(component) else component] = place
    return build_component_list(places)


class Components:
    """A project's lists of them. Its settings are left alone, as its subclasses read them too."""

    def __init__(self, settings: BaseSettings) -> None:
        self._settings = settings
        self.downloader, self.spider, self.pipelines, self.extensions = (
            listed(settings, name) for name in (DOWNLOADER, SPIDER, "ITEM_PIPELINES", "EXTENSIONS")
        )
        self._present = set(map(stock_name, [*self.downloader, *self.spider]))

    def has(self, name: str) -> bool:
        """Whether one of Scrapy's own is on, by its place in the list and by its setting."""
        is_on = name not in _SWITCHES or self._settings.getbool(_SWITCHES[name])
        return is_on and not self.is_removed(name)

    def is_removed(self, name: str) -> bool:
        return name not in self._present

    @property
    def has_own_downloader(self) -> bool:
        return not all(map(stock_name, self.downloader))

    @property
    def runs_spider_chain(self) -> bool:
        """Scrapy's own have settings that only they can honour."""
        settings = "REFERRER_POLICY", "REFERRER_POLICIES", "URLLENGTH_LIMIT"
        return not all(map(stock_name, self.spider)) or any(
            map(self._settings.getpriority, settings)
        )

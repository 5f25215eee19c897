"""Which middlewares a project has, in Scrapy's order, and which of those silkline replaces."""

from typing import Any

from scrapy.settings import BaseSettings, default_settings
from scrapy.utils.conf import build_component_list

DOWNLOADER, SPIDER = "DOWNLOADER_MIDDLEWARES", "SPIDER_MIDDLEWARES"
_STOCK = {
    path: path.rpartition(".")[2].removesuffix("Middleware")
    for setting in (DOWNLOADER, SPIDER)
    for path in getattr(default_settings, f"{setting}_BASE")
}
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


class Components:
    """The settings themselves are left alone, as a project's subclasses read them too."""

    def __init__(self, settings: BaseSettings) -> None:
        self._settings = settings
        self.downloader, self.spider = (
            build_component_list(settings.get_component_priority_dict_with_base(name))
            for name in (DOWNLOADER, SPIDER)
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

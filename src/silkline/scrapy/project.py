"""Finding a Scrapy spider: in a module, or by name in the project round this folder."""

from types import ModuleType

from scrapy.spiderloader import get_spider_loader
from scrapy.utils.project import get_project_settings
from scrapy.utils.spider import iter_spider_classes

import scrapy
from silkline.errors import UsageError
from silkline.options import messages


def enter() -> None:
    """Make the project's modules importable, as its spiders expect."""
    get_project_settings()


def spiders_in(module: ModuleType) -> list[type[scrapy.Spider]]:
    return list(iter_spider_classes(module))


def find(name: str) -> type[scrapy.Spider]:
    loader = get_spider_loader(get_project_settings())
    names = sorted(loader.list())
    if name not in names:
        hint = messages.suggestion(name, names) or f"; it has {', '.join(names) or 'none'}"
        raise UsageError(f"this Scrapy project has no spider named {name!r}{hint}")
    return loader.load(name)

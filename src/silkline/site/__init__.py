"""The built-in spiders, one for each of `crawl`, `fetch` and `check`."""

from silkline.site.check import Check
from silkline.site.crawl import Site
from silkline.site.fetch import Fetch

__all__ = ["Check", "Fetch", "Site"]

"""The request that a site crawl makes for a link."""

from silkline.rules.shapes import Budget
from silkline.spider.request import Request


class SiteLink(Request):
    """The crawl may drop it as a trap when its turn comes."""

    budget: Budget | None = None

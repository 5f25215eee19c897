"""What a user writes: a spider, its requests, and the responses that it reads."""

from silkline.spider.spider import Spider, domains

__all__ = ["Spider", "domains"]

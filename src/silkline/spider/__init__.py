"""What a user writes: a spider, its requests, and the responses that it reads."""

from silkline.errors import UsageError
from silkline.options.settings import Settings
from silkline.report import Report
from silkline.spider.request import Request
from silkline.spider.response import Failure, Response
from silkline.spider.spider import Spider, domains

__all__ = [
    "Failure",
    "Report",
    "Request",
    "Response",
    "Settings",
    "Spider",
    "UsageError",
    "domains",
]

"""Keeps `from silkline.response import …` working. The code is in `spider/response.py`."""

from silkline.errors import PageLimitError, UsageError
from silkline.rules.headers import Headers
from silkline.spider.request import Request
from silkline.spider.response import Failure, Response

__all__ = ["Failure", "Headers", "PageLimitError", "Request", "Response", "UsageError"]

"""Runs a `scrapy.Spider` on silkline's engine. It needs the `scrapy` extra.

Scrapy's own requests, responses and spiders are used, and none of its engine.
"""

from silkline.scrapy.adapter import Adapter, adapt

__all__ = ["Adapter", "adapt"]

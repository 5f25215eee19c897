"""A web page over any crawl, live or ended. It needs the `dashboard` extra."""

from silkline.dashboard.server import serving

__all__ = ["serving"]

"""A practice shop on loopback, for the demo and the tutorial."""

from silkline.demo.shop import Shop

__all__ = ["Shop"]

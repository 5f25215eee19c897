"""A crawl in Redis, for workers on any number of machines."""

from silkline.store.redis.store import RedisStore

__all__ = ["RedisStore"]

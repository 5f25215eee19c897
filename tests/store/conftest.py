"""The contract suite runs on every store in `open_store`'s parameters.

To add a store, write a fixture like `sqlite` and add its name there.
"""

from contextlib import closing
from functools import partial

import pytest
from msgspec.structs import replace

from silkline.store.redis import RedisStore
from silkline.store.sharded import ShardedStore
from silkline.store.sqlite import SqliteStore
from support.redis_server import RedisServer
from support.stores import Clock, Fleet


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def sqlite(tmp_path, clock):
    return lambda: SqliteStore(tmp_path / "crawl.db", clock=clock)


@pytest.fixture(scope="session")
def shared_redis(tmp_path_factory):
    with closing(RedisServer(tmp_path_factory.mktemp("redis"))) as server:
        yield server


@pytest.fixture
def redis(shared_redis, clock):
    shared_redis.client.flushall()
    return partial(RedisStore, shared_redis.url, "crawl", clock=clock)


class FiveShards(ShardedStore):
    """Neither a.test nor b.test is on the first shard, and they are not on the same one."""

    async def join(self, joining):
        return await super().join(replace(joining, shards=joining.shards or 5))


@pytest.fixture
def sharded(shared_redis, clock):
    shared_redis.client.flushall()
    return lambda: FiveShards(shared_redis.url, "crawl", patience=30, clock=clock, lag=0)


@pytest.fixture(params=["sqlite", "redis", "sharded"])
def open_store(request):
    """Each call gives another store object on this test's crawl, with `clock` as its time."""
    return request.getfixturevalue(request.param)


@pytest.fixture
async def fleet(open_store):
    fleet = Fleet(open_store)
    yield fleet
    await fleet.close()


@pytest.fixture
async def worker(fleet):
    """The worker that began the run."""
    return await fleet.join()


@pytest.fixture
async def other(fleet, worker):
    """A second worker of the same run."""
    return await fleet.join()

import os
import textwrap
from contextlib import closing

import pytest

from support.command import QUICK, paths_of
from support.mongo_server import MongoServer
from support.redis_server import RedisServer


class Collection:
    """A test's own collection, in a database of its own. `url` is what `-o` takes."""

    def __init__(self, server):
        self.server = server
        self._database = f"test_{os.urandom(4).hex()}"
        self.url = f"mongodb://127.0.0.1:{server.port}/{self._database}?collection=pages"

    @property
    def driver(self):
        return self.server.client[self._database]["pages"]

    def documents(self):
        return list(self.driver.find())

    def count(self):
        return self.driver.count_documents({})

    def paths(self):
        return paths_of(self.documents())


@pytest.fixture(scope="session")
def _mongod(tmp_path_factory):
    with closing(MongoServer(tmp_path_factory.mktemp("mongo"))) as server:
        yield server


@pytest.fixture
def collection(_mongod):
    _mongod.start()  # an earlier test may have left it dead
    return Collection(_mongod)


@pytest.fixture
def redis(tmp_path_factory):
    with closing(RedisServer(tmp_path_factory.mktemp("redis"))) as server:
        yield server


@pytest.fixture
def spider(tmp_path, site):
    """Write a spider named `shop` with this body, and return the command that runs it."""

    def write(body):
        head = f"from silkline import *\nSITE = {site.url('')!r}\nclass Shop(Spider):\n"
        (tmp_path / "shop.py").write_text(head + textwrap.indent(textwrap.dedent(body), "    "))
        return "run", "shop.py", *QUICK

    return write

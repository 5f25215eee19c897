from contextlib import ExitStack, closing

import pytest

from support.command import Silkline
from support.redis_server import RedisServer


@pytest.fixture
def make_redis(tmp_path_factory):
    """Start a real Redis; takes words of its command line."""
    with ExitStack() as servers:
        yield lambda *options: servers.enter_context(
            closing(RedisServer(tmp_path_factory.mktemp("redis"), *options))
        )


@pytest.fixture
def server(make_redis):
    return make_redis()


@pytest.fixture
def elsewhere(tmp_path_factory):
    """The command as on another machine: with its own folder and its own temporary files."""
    with closing(Silkline(tmp_path_factory.mktemp("elsewhere"))) as command:
        command.environment["TMPDIR"] = str(tmp_path_factory.mktemp("temporary"))
        yield command

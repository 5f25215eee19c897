import gc
import os
import sys
import textwrap
from contextlib import ExitStack, closing

import pytest

from silkline import crawl
from support.command import OUTPUT, QUICK, Silkline
from support.in_process import InProcess
from support.mongo_server import Collection, MongoServer
from support.nginx import Nginx
from support.postgres_server import PostgresServer, Schema
from support.redis_server import RedisServer
from support.s3_server import Prefix, S3Server
from support.site import Site


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Collected tests live to the end. Searching them for garbage only stalls sites and crawls.

    Their bytecode is kept even under PYTHONDONTWRITEBYTECODE, or each worker of each run would
    rewrite every assertion again.
    """
    gc.disable()
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(sys, "dont_write_bytecode", False)
            return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.fixture
def make_site():
    """Start any number of sites; takes the arguments of `Site`."""
    with ExitStack() as sites:
        yield lambda *args, **options: sites.enter_context(closing(Site(*args, **options)))


@pytest.fixture
def site(make_site):
    """A running site with no routes yet."""
    return make_site()


@pytest.fixture
def make_nginx(tmp_path_factory):
    """Start a real nginx; takes the arguments of `Nginx` after its directory."""
    with ExitStack() as servers:

        def start(pages, **options):
            server = Nginx(tmp_path_factory.mktemp("nginx"), pages, **options)
            return servers.enter_context(closing(server))

        yield start


@pytest.fixture
def silkline(tmp_path):
    """The command, run in `tmp_path`. Whatever is still running at the end is killed."""
    with closing(Silkline(tmp_path)) as command:
        yield command


@pytest.fixture
def cli(tmp_path, capfd):
    """The command as a call, where signals, limits, the environment and workers play no part."""
    return InProcess(tmp_path, capfd)


@pytest.fixture(autouse=True)
def _own_directory_and_no_proxy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def run(site):
    """Crawl in this process into pages.jsonl. `paths` of the site become the `start_urls`."""

    def run(spider, *paths, **options):
        arguments = {"start_urls": [site.url(path) for path in paths]} if paths else {}
        options = {"output": OUTPUT, "delay": 0, "backoff": 0.01, **options}
        return crawl(spider, arguments=arguments, **options)

    return run


@pytest.fixture
def spider_file(tmp_path, site):
    """Write spider.py, in which `SITE` is the site's URL, and return the command that runs it."""

    def write(source):
        head = f"from silkline import *\nSITE = {site.url('')!r}\n"
        (tmp_path / "spider.py").write_text(head + textwrap.dedent(source))
        return "run", "spider.py", "-o", OUTPUT, *QUICK

    return write


@pytest.fixture
def spider(tmp_path, site):
    """Write a spider named `shop` with this body, and return the command that runs it."""

    def write(body):
        head = f"from silkline import *\nSITE = {site.url('')!r}\nclass Shop(Spider):\n"
        (tmp_path / "shop.py").write_text(head + textwrap.indent(textwrap.dedent(body), "    "))
        return "run", "shop.py", *QUICK

    return write


@pytest.fixture(scope="module")
def _mongod(tmp_path_factory):
    """To start it again costs less than to let it idle through the other modules."""
    with closing(MongoServer(tmp_path_factory.mktemp("mongo"))) as server:
        yield server


@pytest.fixture
def collection(_mongod):
    _mongod.start()  # an earlier test may have left it dead
    return Collection(_mongod)


@pytest.fixture(scope="session")
def _postgres():
    with closing(PostgresServer()) as server:
        yield server


@pytest.fixture
def database(_postgres):
    """A schema of the test's own."""
    _postgres.start()
    return Schema(_postgres)


@pytest.fixture(scope="module")
def _s3(tmp_path_factory):
    """Not for the session, since it takes 3% of a core while idle."""
    with closing(S3Server(tmp_path_factory.mktemp("s3"))) as server:
        yield server


@pytest.fixture
def bucket(_s3, monkeypatch):
    """A prefix of the test's own. Name it before `silkline`, which copies the environment."""
    _s3.start()
    for name, value in _s3.environment.items():
        monkeypatch.setenv(name, value)
    return Prefix(_s3)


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


@pytest.fixture(params=["sqlite", "redis"])
def state(request):
    """A value for --state, on each store."""
    return request.getfixturevalue("server").url if request.param == "redis" else ".silkline/a.db"


@pytest.fixture
def elsewhere(tmp_path_factory):
    """The command as on another machine: with its own folder and its own temporary files."""
    with closing(Silkline(tmp_path_factory.mktemp("elsewhere"))) as command:
        command.environment["TMPDIR"] = str(tmp_path_factory.mktemp("temporary"))
        yield command

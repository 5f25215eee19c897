"""The state and a list meet the same servers and the same URLs."""

from contextlib import closing

import pytest
from redis import exceptions

from silkline.store.redis import troubles
from support.command import OUTPUT, QUICK
from support.fleets import wait_to_say
from support.redis_server import RedisServer
from support.site import Gate, hub, page, reserve_port
from support.waiting import wait_until


@pytest.fixture(params=["--state", "-o"])
def crawl(request, site):
    """The command, up to the URL of a server."""
    site.routes = hub(4)
    return "crawl", site.url(), *QUICK, "--name", "a", "-o", OUTPUT, request.param


@pytest.mark.parametrize("trouble", ["MASTER is down", "read only", "NOREPLICAS"])
def test_a_failover_is_waited_out(silkline, site, server, crawl, trouble):
    site.routes["/3"] = gate = Gate(page())
    running = silkline.start(*crawl, server.url)
    site.wait_for(path="/3")
    with reserve_port("127.0.0.1") as nobody:
        if trouble == "NOREPLICAS":
            server.client.config_set("min-replicas-to-write", 1)
        else:
            for setting in "replica-serve-stale-data", "replica-read-only":
                server.client.config_set(setting, "yes" if trouble == "read only" else "no")
            server.client.replicaof(*nobody.getsockname())
        gate.open()
        wait_to_say(running, "waiting up to")
        server.client.replicaof("NO", "ONE")
        server.client.config_set("min-replicas-to-write", 0)
    assert trouble in running.wait().stderr
    assert silkline.paths() == sorted(site.routes)
    assert server.client.llen("a:items") == (4 if crawl[-1] == "-o" else 0)


@pytest.mark.parametrize(
    "code", ["TRYAGAIN", "CLUSTERDOWN", "LOADING", "BUSY", "MISCONF", "WRONGTYPE", "BUSYKEY"]
)
def test_other_replies_are_told_apart(server, code):
    with pytest.raises(exceptions.RedisError) as raised:
        server.client.eval("return redis.error_reply(ARGV[1])", 0, f"{code} for some reason")
    assert troubles.may_pass(raised.value) == (code not in ("WRONGTYPE", "BUSYKEY"))


def test_a_volatile_policy_finds_nothing_to_evict(silkline, site, make_redis):
    server = make_redis("--maxmemory-policy", "volatile-lru")
    site.routes = hub(4) | {"/3": (gate := Gate(page()))}
    running = silkline.start_crawl(site.url(), "--state", server.url, "-o", f"{server.url}?key=k")
    wait_until(lambda: running.process.poll() or server.client.llen("k") == 3, "three items")
    assert server.client.info("keyspace")["db0"]["expires"] == 0
    gate.open()
    running.wait()
    assert server.client.info("keyspace")["db0"]["expires"] == 0


@pytest.mark.parametrize(
    ("scheme", "option"),
    [
        ("redis", "decode_responses=True"),
        ("redis", "encoding=utf-16"),
        ("redis", "socket_timeout=0"),
        ("rediss", "ssl_ca_certs=missing.pem"),
        ("rediss", "ssl_certfile=missing.pem"),
    ],
)
def test_an_option_that_cannot_be_honoured_is_named(cli, server, crawl, scheme, option):
    url = f"{scheme}://:s3cret@127.0.0.1:{server.port}/0?{option}"
    said = cli.run(*crawl, url, "--patience", 1, exits=2).stderr
    assert f"?{option.partition('=')[0]}=" in said
    assert "cannot read the Redis URL" in said
    assert "s3cret" not in said


def test_the_options_that_are_honoured_work(cli, site, server, crawl):
    options = "protocol=3&client_name=me&socket_timeout=30&health_check_interval=1&db=2"
    cli.run(*crawl, f"{server.url}?{options}&retry_on_timeout=true&max_connections=5")
    assert cli.paths() == sorted(site.routes)
    assert list(server.client.info("keyspace")) == ["db2"]


@pytest.mark.parametrize("program", ["redis-server", "valkey-server"])
def test_a_missing_right_is_named(cli, site, crawl, tmp_path_factory, program):
    is_list = crawl[-1] == "-o"
    rights = "~a:items ~silkline:written:* +eval +type +get +set" if is_list else "~* +@all -zadd"
    missing = "rpush" if is_list else "zadd"
    with closing(RedisServer(tmp_path_factory.mktemp("redis"), program=program)) as server:
        server.client.execute_command(f"ACL SETUSER ann on >s3cret {rights}")
        url = server.url.replace("://", "://ann:s3cret@")
        said = cli.run(*crawl, url, exits=2).stderr
        assert "does not allow this user enough" in said
        assert program == "redis-server" or f"'{missing}'" in said  # Redis 7.0 does not say
        assert not site.count()
        server.client.execute_command(f"ACL SETUSER ann +{missing}")
        cli.run(*crawl, url, "--fresh")
    assert cli.paths() == sorted(site.routes)

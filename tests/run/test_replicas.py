"""Whole crawls on Sentinel and on a Cluster. `tests/chaos` has them under random faults."""

import json
import re
from contextlib import closing
from pathlib import Path

import pytest
import trustme

from silkline import LoggedOut, Request, Spider, crawl
from support.command import OUTPUT, paths_of
from support.fleets import wait_for_status
from support.nightly import section, titled
from support.redis_groups import Cluster, Watched
from support.site import Gate, Reply, hub, page, redirect
from support.waiting import wait_until

REFERENCE = Path(__file__).parents[2] / "docs" / "reference" / "redis.md"
PROGRAMS = "redis-server", "valkey-server"


@pytest.fixture(scope="module", params=PROGRAMS)
def _three_primaries(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    with closing(Cluster(folder, replicas=False, program=request.param)) as cluster:
        for server in cluster.servers:  # a busy machine is not to be taken for a dead one
            server.client.config_set("cluster-node-timeout", 60_000)
        yield cluster


@pytest.fixture
def cluster(_three_primaries):
    for server in _three_primaries.servers:
        server.client.flushall()
    return _three_primaries


@pytest.fixture
def sites(make_site):
    return [make_site(address=f"127.0.0.{number}") for number in range(1, 5)]


def listed(group, key):
    return paths_of(map(json.loads, group.primary_of(key).client.lrange(key, 0, -1)))


def test_a_crawl_spreads_over_a_cluster_and_can_be_read_there(cli, cluster, sites):
    for site in sites:
        site.routes = hub(3) | {"/1": page(*(each.url() for each in sites)), "/2": Reply(500)}
    rules = re.search(r"^ACL SETUSER .*", REFERENCE.read_text(), re.MULTILINE)[0]
    for server in cluster.servers:
        server.client.execute_command(*rules.replace("PASSWORD", "s3cret").split(), "~{a}:*")
    url = cluster.url.replace("://", "://silkline:s3cret@")
    state, outputs = ("--state", url), ("-o", f"{url}?key={{a}}:items")
    options = "--scope", "any", "--retries", 0, "--max-failed", 100
    command = *(site.url() for site in sites), *options, *state, *outputs

    assert "unchecked" not in cli.crawl(*command).stderr
    assert cli.paths() == listed(cluster, "{a}:items") == ["/"] * 4 + ["/1"] * 4
    assert [len(each.client.keys("*}:crawl")) for each in cluster.servers] == [3, 3, 3]
    status = cli.status(*state)
    assert (status["state"], status["done"], len(status["hosts"])) == ("finished", 8, 4)
    assert sorted(each["url"] for each in cli.failures(*state)) == [s.url("/2") for s in sites]

    for site in sites:
        site.routes["/2"] = page()
    cli.crawl(*command, "--retry-failed")
    assert len(cli.paths()) == len(listed(cluster, "{a}:items")) == 12
    assert {e["object"] for s in cluster.servers for e in s.client.acl_log()} <= {"client|setinfo"}


def test_later_runs_and_their_changes_work_on_a_cluster(cli, cluster, sites):
    for site in sites:
        site.routes = section()
    command = *(s.url() for s in sites), "--state", cluster.url, "--incremental"
    cli.crawl(*command, "--changes", "changes.jsonl")
    sites[1].routes["/about"], sites[2].routes["/guide"] = titled("new"), Reply(500)
    sites[3].routes["/guide"] = titled("guide", "/guide/1")
    cli.crawl(*command, "--changes", "changes.jsonl", "--retries", 0, "--max-failed", 100)
    assert sorted((each["change"], each["key"]) for each in cli.items("changes.jsonl")) == [
        ("changed", sites[1].url("/about")),
        ("changed", sites[3].url("/guide")),
        ("removed", sites[3].url("/guide/2")),
    ]
    assert cli.status("--state", cluster.url)["counters"]["remembered/not_modified"] >= 15


def test_one_login_serves_every_shard(cluster, sites):
    sessions = []

    def members_only(hit):
        return page() if hit.headers["Cookie"] == f"id={len(sessions)}" != "id=1" else Reply(401)

    def log_in(hit):
        sessions.append(hit)
        return Reply(headers={"Set-Cookie": f"id={len(sessions)}; Domain=shop.localhost"})

    site, hosts = sites[0], [f"{name}.shop.localhost" for name in "abcdef"]
    site.routes = {"/": members_only, "/enter": redirect(site.url("/in", host=hosts[1]))}
    site.routes["/in"] = log_in

    class Shop(Spider):
        start_urls = tuple(site.url(host=host) for host in hosts)

        def login(self):
            yield Request(site.url("/enter", host=hosts[0]), self.welcome)

        def welcome(self, response):
            pass

        def parse(self, response):
            if response.status == 401:
                raise LoggedOut
            yield {"url": response.url}

    report = crawl(Shop, output=OUTPUT, state=cluster.url, delay=0, accept_status=401)
    assert (report.healthy, report.items, len(sessions)) == (True, 6, 2)


def test_a_running_crawl_is_fed_and_steered_while_its_slots_move(silkline, cli, cluster, sites):
    state = "--state", cluster.url, "--name", "fed"
    for site in sites:
        site.routes = hub(3)
    running = silkline.start_crawl("--wait", "--allow-private", *state)
    wait_for_status(cluster.url, lambda status: status.workers, "a worker")
    cli.run("pause", *state)
    seeds = "fed:start_urls"
    cluster.primary_of(seeds).client.rpush(seeds, sites[1].url(), sites[2].url(), sites[1].url())
    assert "fed: 1." in silkline.run("add", *state, sites[3].url()).stderr
    wait_for_status(cluster.url, lambda status: status.totals.pending == 3, "the seeds")
    assert not any(site.count() for site in sites)

    silkline.run("resume", *state)
    for key in seeds, *cluster.tags():
        cluster.move(key, 0.05)
    cluster.primary_of(seeds).client.rpush(seeds, sites[0].url())
    wait_until(lambda: running.process.poll() or len(silkline.items()) == 12, "every page")
    assert [site.paths() for site in sites] == [sorted(hub(3))] * 4


def test_pushed_seeds_that_the_crawl_lost_are_offered_again_and_taken_once(cli, cluster, site):
    site.routes, key = {"/1": page(), "/2": page()}, "odd}key"
    command = "--wait", "--max-idle", 0.1, "--allow-private", "--seed-key", key, "--name", "fed"
    command += "--state", cluster.url, "--shards", 1
    cli.crawl(*command, exits=1)  # with no items yet
    first = cluster.primary_of("fed").client
    before = {name: first.dump(name) for name in first.keys("silkline:{fed}:*")}
    cluster.primary_of(key).client.rpush(key, *map(site.url, site.routes))
    cli.crawl(*command)
    first.delete(*first.keys("silkline:{fed}:*"))
    for name, value in before.items():
        first.restore(name, 0, value)
    for _ in range(2):
        cli.crawl(*command)
        assert (cli.paths(), site.count("/1")) == (["/1", "/2"], 2)


def test_a_cluster_is_found_by_any_node_that_answers(cli, cluster, site):
    site.routes = hub(2)
    url = cluster.url.replace("://", "://127.0.0.1:1,")
    cli.crawl(site.url(), "--state", url, "--shards", 1)
    assert len(cluster.tags()) == 1
    refusal = cli.crawl(site.url(), "--state", cluster.url.replace("/0", "/1"), exits=2).stderr
    assert "has no such database" in refusal


@pytest.mark.parametrize(
    "url",
    [
        "redis+cluster://:s3/cret@127.0.0.1:1",
        "redis+sentinel://127.0.0.1:1/a?sentinel_password=@cret",
    ],
)
def test_a_mistyped_url_does_not_show_its_password(cli, site, url):
    assert "cret" not in cli.crawl(site.url(), "--state", url, exits=2).stderr


def test_shards_need_redis_and_a_run_keeps_its_number(cli, site, server):
    site.routes = hub(3)
    assert "--shards needs --state redis://" in cli.crawl(site.url(), "--shards", 2, exits=2).stderr
    command = site.url(), "--state", server.url
    cli.crawl(*command, "--shards", 4, "--max-pages", 1)
    assert len(cli.paths()) == 1
    assert "keeps --shards 4" in cli.crawl(*command, "--shards", 2).stderr
    assert cli.paths() == sorted(site.routes)
    two = server.url.replace("://", f"://127.0.0.1:{server.port},")
    assert "is no Cluster" in cli.crawl(site.url(), "--state", two, exits=2).stderr


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_list_gets_again_what_its_own_failover_lost(silkline, site, server, tmp_path, program):
    site.routes = hub(30) | {"/29": (gate := Gate(page()))}
    with closing(Watched(tmp_path, program=program)) as group:
        primary = group.primary_of()
        group.cut_off_replica(primary)
        running = silkline.start_crawl(
            site.url(), "--state", server.url, "-o", f"{group.url}?key=k"
        )
        wait_until(lambda: primary.client.llen("k") == 29, "all items but one")
        assert group.fail_over(primary).client.llen("k") == 0
        gate.open()
        running.wait()
        assert listed(group, "k") == silkline.paths() == site.paths() == sorted(site.routes)


def test_workers_leave_a_primary_that_was_replaced_while_it_lived(silkline, site, tmp_path):
    site.routes = hub(30) | {"/29": (gate := Gate(page()))}
    with closing(Watched(tmp_path)) as group:
        old = group.primary_of()
        running = silkline.start_crawl(site.url(), "--state", group.url, "-o", f"{group.url}?key=k")
        site.wait_for(path="/29")
        group.sentinels[0].client.execute_command("SENTINEL", "FAILOVER", "shop")
        wait_until(lambda: group.primary_of() is not old, "the failover")
        wait_until(lambda: len(group.primary_of().client.client_list("normal")) > 4, "the worker")
        gate.open()
        running.wait()
        assert listed(group, "k") == silkline.paths() == sorted(site.routes)


def test_sentinel_works_with_tls_and_two_passwords(cli, site, tmp_path):
    authority, trusted, own = trustme.CA(), tmp_path / "ca.pem", tmp_path / "server.pem"
    authority.cert_pem.write_to_path(trusted)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(own)
    group = Watched(
        tmp_path,
        *("--port", "0", "--tls-port", "{port}", "--tls-auth-clients", "no"),
        *("--tls-cert-file", str(own), "--tls-key-file", str(own)),
        *("--tls-ca-cert-file", str(trusted), "--tls-replication", "yes"),
        *("--requirepass", "tests", "--masterauth", "tests"),
        watching=["sentinel auth-pass shop tests", "user watch on >s3cret/2 +sentinel|master"],
        client=f"rediss://:tests@127.0.0.1:{{port}}?ssl_ca_certs={trusted}",
    )
    with closing(group):
        group.primary_of().client.execute_command("ACL SETUSER ann on >s3cret1 ~* +@all")
        site.routes, login = hub(3), "sentinel_username=watch&sentinel_password=s3cret%2F2"
        url = f"rediss+sentinel://ann:s3cret1@{group.nodes}/shop/0?ssl_ca_certs={trusted}&{login}"
        said = cli.crawl(site.url(), "--state", url, "-o", f"{url}&key=k").stderr
        assert listed(group, "k") == cli.paths() == sorted(site.routes)
        said += str(cli.status("--state", url))
        for right, wrong, why in [
            ("s3cret1", "s3cret", "refused the user name or password"),
            ("s3cret%2F2", "s3cret", "sentinels that refuse the user name or password"),
            ("/shop/", "/shops/", "no sentinel that watches 'shops'"),
            (f"ssl_ca_certs={trusted}&", "", "certificate that cannot be verified"),
            ("/shop/0", "", "its form is redis+sentinel://"),
        ]:
            for flag in "--state", "-o":
                refusal = cli.run("crawl", site.url(), flag, url.replace(right, wrong), exits=2)
                assert why in refusal.stderr
                said += refusal.stderr
        plain = f"rediss://:tests@{group.nodes}?ssl_ca_certs={trusted}"
        assert "is a sentinel" in cli.crawl(site.url(), "--state", plain, exits=2).stderr
    assert "s3cret" not in said

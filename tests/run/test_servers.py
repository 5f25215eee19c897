"""Redis servers that are full, unfit or locked."""

import re
from pathlib import Path

import trustme

from support.site import Gate, hub, page, tree

SECRET = "s3cr3t"
GUIDE = Path(__file__).parents[2] / "docs" / "reference" / "redis.md"


def with_login(url, login):
    return url.replace("://", f"://{login}@")


def test_full_memory_stops_the_crawl_and_more_lets_it_finish(silkline, cli, site, server):
    site.routes = tree(100) | {"/50": (gate := Gate(page()))}
    command = site.url(), "--state", server.url
    worker = silkline.start_crawl(*command)
    site.wait_for(path="/50")
    server.client.config_set("maxmemory", 100_000)
    gate.open()
    said = worker.wait(exits=3).stderr
    assert "out of memory" in said
    assert "Traceback" not in said
    assert silkline.status("--state", server.url)["state"] == "paused"
    server.client.config_set("maxmemory", 0)
    cli.crawl(*command)
    assert silkline.paths() == sorted(site.routes)


def test_an_evicting_policy_is_refused(cli, site, make_redis):
    server = make_redis("--maxmemory-policy", "allkeys-lru")
    assert "noeviction" in cli.crawl(site.url(), "--state", server.url, exits=2).stderr
    assert (site.count(), server.client.dbsize()) == (0, 0)


def test_missing_persistence_is_warned_of_once(silkline, site, make_redis):
    site.routes, server = hub(3), make_redis("--appendonly", "no")
    said = silkline.crawl(site.url(), "--state", server.url, "--workers", "2").stderr
    assert said.count("appendonly yes") == 1


def test_a_password_works_and_is_never_shown(silkline, site, make_redis):
    site.routes, server = hub(3), make_redis("--requirepass", f"{SECRET}/@")
    del site.routes["/2"]
    right, wrong = (with_login(server.url, f":{SECRET}{end}") for end in ("%2F%40", "no"))
    results = [
        silkline.crawl(site.url(), "--state", right),
        silkline.crawl(site.url(), "--state", wrong, exits=2),
        silkline.run("status", "--state", f"{server.url}?password={SECRET}", exits=2),
        silkline.run("status", "--json", "--state", right),
    ]
    server.kill()
    results.append(silkline.crawl(site.url(), "--state", right, "--patience", "0.6", exits=3))
    assert "refused the user name or password" in results[1].stderr
    assert silkline.paths() == ["/", "/1"]
    assert SECRET not in repr(results)


def test_the_acl_rules_in_the_guide_are_enough_and_fewer_are_named(cli, site, server):
    site.routes = hub(3)
    rules = re.search(r"^ACL SETUSER .*", GUIDE.read_text(), re.MULTILINE)[0]
    server.client.execute_command(*rules.replace("PASSWORD", SECRET).split())
    state = "--state", with_login(server.url, f"silkline:{SECRET}").removesuffix("/0") + "/3"
    assert "unchecked" not in cli.crawl(site.url(), *state, "--no-persist").stderr
    assert cli.status(*state)["done"] == 3
    assert {each["object"] for each in server.client.acl_log()} <= {"client|setinfo"}

    server.client.execute_command("ACL", "SETUSER", "silkline", "-@sortedset")
    refusal = cli.crawl(site.url(), *state, "--again", exits=2).stderr
    assert "does not allow this user enough" in refusal


def test_rediss_works_with_a_certificate_that_can_be_verified(cli, site, make_redis, tmp_path):
    authority, trusted, own = trustme.CA(), tmp_path / "ca.pem", tmp_path / "server.pem"
    authority.cert_pem.write_to_path(trusted)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(own)
    server = make_redis(
        *("--port", "0", "--tls-port", "{port}", "--tls-auth-clients", "no"),
        *("--tls-cert-file", str(own), "--tls-key-file", str(own)),
    )
    site.routes, url = hub(3), server.url.replace("redis:", "rediss:")
    assert "ssl_ca_certs" in cli.crawl(site.url(), "--state", url, exits=2).stderr
    cli.crawl(site.url(), "--state", f"{url}?ssl_ca_certs={trusted}")
    assert cli.paths() == sorted(site.routes)

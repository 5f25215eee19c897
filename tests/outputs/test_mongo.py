"""`-o mongodb://…`"""

import pytest

from support.command import QUICK
from support.site import Gate, hub, page, tree
from support.waiting import wait_until


@pytest.fixture
def crawl(site):
    return "crawl", site.url(), *QUICK, "--per-host", 8


def test_outages_and_a_killed_server_lose_nothing(site, silkline, cli, collection, crawl):
    pages = tree(200)
    gate = Gate(pages["/1"])
    site.routes = pages | {"/1": gate}
    patient = silkline.start(*crawl, "-o", collection.url)
    wait_until(lambda: collection.count() > 100, "some items")
    collection.server.kill()
    gate.open()
    wait_until(lambda: "waiting up to 120 s" in patient.stderr, "the outage to be noticed")

    other = ("-o", f"{collection.url}2&serverSelectionTimeoutMS=200", "--state", "other.db")
    assert "out of reach" in cli.run(*crawl, *other, "--patience", 0.3, exits=3).stderr

    collection.server.start()
    assert "is back" in patient.wait().stderr
    assert collection.paths() == sorted(pages)


def test_past_its_patience_it_exits_3_and_the_same_command_completes(
    site, silkline, cli, collection, crawl
):
    gate = Gate(page())
    site.routes = hub(10) | {"/9": gate}
    command = (*crawl, "-o", collection.url, "--patience", 0.5)
    running = silkline.start(*command)
    wait_until(lambda: collection.count() == 9, "all but the last item")
    server = collection.server
    server.fail_point("failCommand", "alwaysOn", failCommands=["update"], closeConnection=True)
    try:
        gate.open()
        assert "out of reach" in running.wait(exits=3).stderr
    finally:
        server.fail_point("failCommand", "off")

    cli.run(*command)
    assert collection.paths() == sorted(site.routes)
    assert site.paths() == sorted(site.routes)


def test_trouble_in_the_server_is_waited_out_and_blamed_on_no_item(
    site, silkline, collection, crawl
):
    gate = Gate(page())
    site.routes = hub(3) | {"/2": gate}
    running = silkline.start(*crawl, "-o", collection.url)
    wait_until(lambda: collection.count() == 2, "all but the last item")
    collection.server.fail_point("hangDuringBatchUpdate", "alwaysOn")
    admin = collection.server.client.admin
    try:
        gate.open()
        write = {"op": "update", "ns": collection.driver.full_name}
        [held] = wait_until(lambda: admin.command("currentOp", **write)["inprog"], "the write")
        admin.command("killOp", op=held["opid"])
    finally:
        collection.server.fail_point("hangDuringBatchUpdate", "off")
    running.wait()
    assert collection.paths() == sorted(site.routes)


def test_items_that_it_cannot_hold_are_failures_and_the_rest_are_written(
    site, cli, collection, spider
):
    site.routes["/"] = page()
    collection.driver.create_index("sku", unique=True, sparse=True)
    command = spider("""
        start_urls = [SITE]

        def parse(self, response):
            yield {"name": "first", "sku": 1, "most": 2**63 - 1, "a.b": {"$c": 1}}
            yield {"name": "huge number", "value": 2**63}
            yield {"name": "nul", "a\\0b": 1}
            yield {"name": "large", "value": "x" * (16 << 20)}
            yield {"name": "same sku", "sku": 1}
            yield {"name": "list as id", "_id": [1]}
            for depth in (50, 190, 250, 600):
                value = 1
                for _ in range(depth):
                    value = {"in": value}
                yield {"name": f"{depth} deep", "value": value}
            yield {"name": "last"}
    """)
    result = cli.run(*command, "-o", collection.url, "-o", "all.jsonl", exits=1)
    assert "cannot hold an item" in result.stderr
    written = {each["name"] for each in collection.documents()}
    assert written == {"first", "50 deep", "last"}

    refused = {each["name"] for each in cli.items("all.jsonl")} - written
    failures = cli.failures()
    assert [each["kind"] for each in failures] == ["output"] * 8
    for name in refused:
        assert sum(f'{{"name":"{name}"' in each["message"] for each in failures) == 1


def test_a_new_run_updates_documents_with_their_own_id_and_adds_the_others(
    site, cli, collection, spider
):
    command = spider("""
        start_urls = [SITE]

        def parse(self, response):
            price = response.css("p::text").get()
            yield {"_id": "kettle", "price": price}
            yield {"_id": {"shop": 1}, "price": price}
            yield {"price": price}
            yield {"_id": None, "price": price}
            yield {"_id": None, "price": price}
    """)
    for price in ("10", "12"):
        site.routes["/"] = page(text=price)
        cli.run(*command, "-o", collection.url, "--again")
    kettle = collection.driver.find_one("kettle")
    assert kettle["price"] == "12"
    this_run = collection.driver.find({"_run": kettle["_run"]})
    assert [each["price"] for each in this_run] == ["12"] * 5
    assert collection.count() == 8


def test_a_password_is_never_printed_or_kept(site, silkline, collection, crawl, tmp_path):
    site.routes = hub(3)
    collection.driver.database.command("createUser", "ann", pwd="s3cret/@", roles=["readWrite"])

    def run(password, exits):
        url = collection.url.replace("://", f"://ann:{password}@")
        result = silkline.run(*crawl, "-o", url, exits=exits)
        assert "s3cret" not in result.stdout + result.stderr
        assert "Traceback" not in result.stderr
        assert "Warning" not in result.stderr
        return result.stderr

    assert "Authentication failed" in run("s3cret-wrong", exits=2)
    assert not site.count(), "it is refused before any request"
    assert "percent-encoded" in run("s3cret/@", exits=2)
    assert "percent-encoded" in run("s3cret/a?b", exits=2)
    run("s3cret%2F%40", exits=0)
    assert collection.paths() == sorted(site.routes)
    assert not any(b"s3cret" in file.read_bytes() for file in tmp_path.glob(".silkline/*"))


@pytest.mark.parametrize("option", ["tlsCAFile", "tlsCertificateKeyFile"])
@pytest.mark.parametrize("exists", [False, True])
def test_a_tls_file_that_cannot_be_used_is_named(cli, collection, crawl, tmp_path, option, exists):
    if exists:
        (tmp_path / "my.pem").write_text("not a certificate")
    said = cli.run(*crawl, "-o", f"{collection.url}&{option}=my.pem", exits=2).stderr
    assert f"{option}=my.pem is not a readable PEM file" in said


def test_a_user_who_may_only_write_is_warned_and_served(site, cli, collection, crawl):
    site.routes, server = hub(3), collection.server
    server.fail_point("failCommand", "alwaysOn", failCommands=["find"], errorCode=13)
    try:
        assert "rights to find and remove" in cli.run(*crawl, "-o", collection.url).stderr
    finally:
        server.fail_point("failCommand", "off")
    assert collection.paths() == sorted(site.routes)


def test_unconfirmed_writes_are_refused(cli, collection, crawl):
    assert "w=0" in cli.run(*crawl, "-o", f"{collection.url}&w=0", exits=2).stderr

"""A POST that may have reached the server is not repeated."""

import pytest

from silkline import Request, Retry, Spider
from support.site import Gate, Reply, in_turn, page


@pytest.mark.parametrize("idempotent", [None, True])
@pytest.mark.parametrize("trouble", [Reply(500), b"", "oops"], ids=["500", "cut", "Retry"])
def test_after_an_error_only_an_idempotent_post_is_repeated(site, run, trouble, idempotent):
    class Buyer(Spider):
        def start(self):
            yield Request(site.url("/buy"), json={"n": 1}, idempotent=idempotent)

        def parse(self, response):
            if response.text == "oops":
                raise Retry

    site.routes["/buy"] = in_turn(trouble, page())
    assert run(Buyer).failed == (0 if idempotent else 1)
    run(Buyer, retry_failed=True)
    assert [hit.body for hit in site.hits("/buy")] == [b'{"n":1}'] * (2 if idempotent else 1)


@pytest.mark.parametrize("idempotent", [None, True])
def test_after_a_kill_only_an_idempotent_post_is_repeated(
    site, silkline, cli, spider_file, idempotent
):
    command = spider_file(f"""
        class Buyer(Spider):
            def start(self):
                yield Request(SITE + "/buy", form={{"n": 1}}, idempotent={idempotent})

            def parse(self, response):
                yield {{"bought": True}}
    """)
    site.routes["/buy"] = gate = Gate(page())
    crawl = silkline.start(*command)
    site.wait_for(path="/buy")
    crawl.kill()
    gate.open()
    result = cli.run(*command, exits=0 if idempotent else 1)
    assert site.count("/buy") == (2 if idempotent else 1)
    assert idempotent or "not repeated without idempotent=True" in result.stderr

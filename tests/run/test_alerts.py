"""Own counters, required fields and the webhook."""

import json

import pytest

from silkline import Spider, Stop
from support.site import Reply, in_turn


class Prices(Spider):
    def parse(self, response):
        if response.url.endswith("/stop"):
            raise Stop("blocked")
        self.count("sold_out", 3)
        yield {"name": "", "price": 0}


@pytest.fixture
def hook(site, make_site):
    site.fallback = "ok"
    return make_site({"/": in_turn(Reply(502), Reply(204))})


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"fail_if": "sold_out > 2"}, "sold_out is 3"),
        ({"required_fields": "name,price"}, "1 items have no name"),
    ],
)
def test_a_bad_run_is_posted_to_the_webhook(hook, run, options, problem):
    assert run(Prices, "/", notify=hook.url(), **options).exit_code == 1
    refused, delivered = hook.hits()
    assert refused.body == delivered.body
    assert (delivered.method, delivered.headers["Content-Type"]) == ("POST", "application/json")
    [found] = json.loads(delivered.body)["problems"]
    assert problem in found


def test_a_stopped_run_is_posted_too(hook, run):
    run(Prices, "/stop", notify=hook.url())
    assert json.loads(hook.hits()[-1].body)["reason"] == "blocked"


def test_a_healthy_run_is_not_posted(hook, run):
    assert run(Prices, "/", notify=hook.url(), fail_if="sold_out > 3").healthy
    assert hook.count() == 0


def test_a_webhook_that_is_down_is_logged_and_changes_nothing(hook, run, caplog):
    hook.down()
    assert run(Prices, "/stop", notify=hook.url()).exit_code == 3
    assert "could not deliver" in caplog.text

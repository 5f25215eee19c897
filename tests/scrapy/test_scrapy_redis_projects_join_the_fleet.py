import json
from contextlib import closing
from pathlib import Path

import pytest
from scrapy_redis.spiders import RedisSpider

import scrapy
from silkline.scrapy import adapt
from support.command import OUTPUT, paths_of
from support.fleets import wait_for_status
from support.mongo_server import MongoServer
from support.redis_server import RedisServer
from support.site import Gate, hub, page
from support.waiting import wait_until

PAGINATED = Path(__file__).with_name("styles") / "paginated.py"
PIPELINE = """
import pymongo

class Mongo:
    def open_spider(self, spider):
        self.client = pymongo.MongoClient("127.0.0.1", {port})

    def process_item(self, item, spider):
        self.client.shop.books.insert_one(dict(item))
        return item

    def close_spider(self, spider):
        self.client.close()
"""


@pytest.fixture
def redis(tmp_path_factory):
    with closing(RedisServer(tmp_path_factory.mktemp("redis"))) as server:
        yield server


@pytest.fixture
def mongo(tmp_path_factory):
    with closing(MongoServer(tmp_path_factory.mktemp("mongo"))) as server:
        yield server


@pytest.fixture
def shared(redis):
    return {
        "SCHEDULER": "scrapy_redis.scheduler.Scheduler",
        "DUPEFILTER_CLASS": "scrapy_redis.dupefilter.RFPDupeFilter",
        "REDIS_URL": redis.url,
    }


def number_of(hit):
    return int(hit.path[1:]) if hit.path[1:].isdigit() else 0


def test_two_workers_killed_twice_give_each_item_once(silkline, site, redis, mongo, shared):
    gates = {40: Gate(None), 80: Gate(None)}  # by the first page that each holds back

    def shelf(hit):
        number = number_of(hit)
        for first, gate in gates.items():
            if number >= first:
                gate(hit)  # so the crawl cannot end before the kills
        more = (n for n in range(3 * number + 1, 3 * number + 4) if n < 120)
        links = "".join(f'<a class="next" href="/{n}">more</a>' for n in more)
        return f'<a class="book">{number}a</a><a class="book">{number}b</a>{links}'

    site.routes["/robots.txt"], site.fallback = "", shelf
    (silkline.directory / "storing.py").write_text(PIPELINE.format(port=mongo.port))
    settings = shared | {
        "ITEM_PIPELINES": json.dumps({"storing.Mongo": 1}),
        "FEEDS": json.dumps({OUTPUT: {"format": "jsonlines"}}),
        "DOWNLOAD_DELAY": 0,
        "CONCURRENT_REQUESTS_PER_DOMAIN": 8,
    }
    command = ["run", PAGINATED, "-a", f"site={site.url()}"]
    command += [word for pair in settings.items() for word in ("-s", "{}={}".format(*pair))]

    workers = [silkline.start(*command) for _ in range(2)]

    def both_at_work(status):
        return {each.pid for each in status.workers} == {each.process.pid for each in workers}

    wait_for_status(redis.url, both_at_work, "two workers")
    for victim, (first, gate) in enumerate(gates.items()):
        wait_until(lambda n=first: n <= max(map(number_of, site.hits()), default=0), "a held page")
        workers[victim].kill()
        workers[victim] = silkline.start(*command)
        wait_for_status(redis.url, both_at_work, "the new worker")
        gate.open()
    for worker in workers:
        assert "honoured" not in worker.wait().stderr

    titles = sorted(f"{number}{half}" for number in range(120) for half in "ab")
    assert sorted(item["title"] for item in silkline.items()) == titles
    assert sorted(mongo.client.shop.books.distinct("title")) == titles


class Pages(scrapy.Spider):
    name = "pages"

    def parse(self, response):
        yield {"url": response.url}
        yield from response.follow_all(css="a")


@pytest.mark.parametrize(
    ("settings", "fetches"),
    [
        ({}, 2),
        ({"SCHEDULER_PERSIST": True}, 1),
        ({"SCHEDULER_PERSIST": True, "SCHEDULER_FLUSH_ON_START": True}, 2),
    ],
)
def test_the_seen_set_lasts_only_if_it_persists(run, site, redis, shared, settings, fetches):
    site.routes = hub(2)
    redis.client.zadd("pages:requests", {"a pickle": 0})
    for _ in range(2):
        assert run(Pages, "/", settings=shared | settings).healthy
    assert site.count("/1") == fetches
    assert redis.client.zrange("pages:requests", 0, -1) == [b"a pickle"]


def test_a_redis_spider_takes_seeds_and_its_pipeline_gives_items(run, site, redis, shared):
    class Fed(RedisSpider):
        name = "fed"
        redis_key = "%(name)s:todo"

        def parse(self, response):
            yield {"url": response.url, "shelf": response.meta.get("shelf")}

    site.fallback = page()
    seed = json.dumps({"url": site.url("/json"), "meta": {"shelf": 3}})
    redis.client.rpush("fed:todo", site.url("/plain"), seed, "{}")
    settings = shared | {
        "ITEM_PIPELINES": {"scrapy_redis.pipelines.RedisPipeline": 400},
        "MAX_IDLE_TIME_BEFORE_CLOSE": 1,
    }
    report = run(Fed, settings=settings, output=None, allow_private=True)
    items = [json.loads(each) for each in redis.client.lrange("fed:items", 0, -1)]
    assert paths_of(items) == ["/json", "/plain"]
    assert {"url": site.url("/json"), "shelf": 3} in items
    assert report.counters["failed/bad_seed"] == 1
    assert not redis.client.exists("fed:todo")


def test_redis_params_fill_in_what_the_url_leaves_out(redis, shared):
    address = f"127.0.0.1:{redis.port}"
    given = {"REDIS_URL": f"redis://{address}", "REDIS_PARAMS": {"password": "p@ss", "db": 2}}
    assert adapt(Pages, shared | given).settings.state == f"redis://:p%40ss@{address}/2"

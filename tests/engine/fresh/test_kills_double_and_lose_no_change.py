"""Each change is in the feed once, wherever a worker is killed."""

import json
from pathlib import Path

from support.fleets import wait_to_say
from support.nightly import FEED, section, titled
from support.site import Gate, Reply

# It kills its own process just after the step that the file `die` names, once.
SPIDER = """
    import os, pathlib
    from silkline.engine.feed.feed_writer import FeedWriter
    from silkline.engine.feed.ledger import Ledger
    from silkline.run.worker import CrawlWorker

    def dying(kind, method, step):
        real = getattr(kind, method)
        async def then_die(self, *arguments, **options):
            result = await real(self, *arguments, **options)
            if (file := pathlib.Path("die")).exists() and file.read_text() == step(self):
                file.unlink()
                os.kill(os.getpid(), 9)
            return result
        setattr(kind, method, then_die)

    dying(Ledger, "save", lambda it: it.duty.position and it.progress.stage.name)
    dying(FeedWriter, "_save", lambda writer: writer.duty.position and f"SEALED {writer.duty.done}")
    dying(CrawlWorker, "_run", lambda worker: "FINISHED")

    class Shop(Spider):
        start_urls = [SITE]
        settings = Settings(key="sku", again=True)

        def parse(self, response):
            yield from response.json()
"""
STEPS = "COMPARING", "WEIGHING", "RELEASING", "SEALED False", "SEALED True"


def test_a_kill_at_each_step_of_the_feed(spider_file, silkline, site, state, server):
    command = *spider_file(SPIDER), "--state", state, "--changes", FEED
    command += "--changes", f"{server.url}?key=changes"
    site.routes["/"] = json.dumps([{"sku": n, "price": 1} for n in range(1500)])
    silkline.run(*command)
    first = Path(FEED).read_bytes()
    site.routes["/"] = json.dumps([{"sku": n, "price": n % 2} for n in range(500, 2000)])
    for step in STEPS:
        assert Path(FEED).read_bytes() == first
        Path("die").write_text(step)
        silkline.run(*command, exits=-9)
    Path("die").write_text("FINISHED")
    silkline.run(*command, exits=-9)
    silkline.run(*command)
    expected = [("added", n) for n in range(1500, 2000)] + [("removed", n) for n in range(500)]
    expected += [("changed", n) for n in range(500, 1500, 2)]
    for lines in silkline.items(FEED), map(json.loads, server.client.lrange("changes", 1500, -1)):
        assert sorted((line["change"], line["key"]) for line in lines) == sorted(expected)
    counts = silkline.status("--state", state)["changes"]
    assert counts == dict.fromkeys(("added", "changed", "removed", "unchanged"), 500)


def test_a_post_that_a_stop_cuts_off_removes_nothing(spider, silkline, cli, site):
    command = (
        *spider("""
        start_urls = [SITE]

        def parse(self, response):
            yield {"url": "form"}
            yield Request("/search", self.found, form={})

        def found(self, response):
            yield {"url": "result"}
    """),
        "-o",
        "items.jsonl",
        "--again",
        "--changes",
        FEED,
        "--max-failed=50",
    )
    site.routes = {"/": "form", "/search": "results"}
    cli.run(*command)
    site.routes["/search"] = gate = Gate("results")
    running = silkline.start(*command)
    site.wait_for(2, "/search")
    running.signal(15)
    running.wait(143)
    gate.open()
    assert "1 missing but not removed" in cli.run(*command).stderr


def test_a_fleet_outlives_the_worker_that_kept_the_feed(silkline, site, server):
    command = site.url(), "--state", server.url, "--incremental", "--changes", FEED, "--retries=0"
    command += "--max-failed=50", "--fields=url,title"
    site.routes = section()
    silkline.crawl(*command, "--workers=2")
    gate = Gate(titled("about", "/new"))
    site.routes |= {"/about": gate, "/new": titled("new"), "/guide": Reply(500)}
    site.routes |= {"/guide/1": titled("the first"), "/guide/2": Reply(404)}
    site.forget()
    first = silkline.start_crawl(*command)
    site.wait_for(path="/guide/2")
    second = silkline.start_crawl(*command)
    wait_to_say(second, "Joining")
    first.kill()
    gate.open()
    second.wait()
    found = sorted((line["change"], line["key"]) for line in silkline.items(FEED))
    changes = {"added": "/new", "changed": "/guide/1", "removed": "/guide/2"}
    assert found == [(change, site.url(path)) for change, path in changes.items()]
    assert silkline.paths() == ["/", "/about", "/guide", "/guide/1", "/new"]

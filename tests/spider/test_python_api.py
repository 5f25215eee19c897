"""`crawl`, `acrawl` and `stream`."""

import asyncio

import pytest

from silkline import Report, Spider, UsageError, acrawl, crawl, stream
from support.site import Gate, hub, tree


class Walk(Spider):
    def parse(self, response):
        yield {"url": response.url}
        yield from response.follow_all()


def test_crawl_works_twice_in_one_process(site, run):
    site.routes = hub(5)
    reports = [run(Walk, "/", again=True), run(Walk, "/", again=True), run(Walk, "/")]
    assert all(isinstance(each, Report) and each.healthy for each in reports)
    assert [(each.items, each.fetched) for each in reports] == [(5, 5), (5, 5), (5, 0)]


async def test_crawl_works_inside_a_running_loop(site, run):
    site.routes = hub(5)
    assert [run(Walk, "/", again=True).fetched for _ in range(2)] == [5, 5]


async def test_two_crawls_share_a_loop_and_nothing_else(make_site):
    crawls = (
        acrawl(Walk(start_urls=[make_site(hub(n)).url()]), output=f"{n}.jsonl", delay=0)
        for n in (5, 9)
    )
    assert [report.items for report in await asyncio.gather(*crawls)] == [5, 9]


async def test_a_cancelled_acrawl_resumes(site, silkline):
    gate = Gate("ok")
    site.routes = hub(5) | {"/4": gate}
    spider = Walk(start_urls=[site.url()])
    task = asyncio.create_task(acrawl(spider, output="pages.jsonl", delay=0))
    await asyncio.to_thread(site.wait_for, path="/4")
    task.cancel()
    gate.open()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert (await acrawl(spider, output="pages.jsonl", delay=0)).healthy
    assert silkline.paths() == sorted(site.routes)


async def test_a_stream_gives_every_item_and_then_its_report(site):
    site.routes = hub(20)
    for _ in range(2):
        items = stream(Walk(start_urls=[site.url()]), delay=0)
        assert len([item async for item in items]) == items.report.items == 20


@pytest.mark.parametrize("pause", [True, False], ids=["later", "at once"])
async def test_a_stream_left_early_stops_and_the_same_call_gives_the_rest(site, pause):
    site.routes = tree(60, delay=0.01)
    before, seen = asyncio.all_tasks(), set()
    async for item in stream(Walk(start_urls=[site.url()]), delay=0):
        seen.add(item["url"])
        break
    async with asyncio.timeout(30):
        while pause and asyncio.all_tasks() - before:
            await asyncio.sleep(0.01)
        seen |= {item["url"] async for item in stream(Walk(start_urls=[site.url()]), delay=0)}
    assert seen == {site.url(path) for path in site.routes}
    assert site.count("/") == 1


def test_a_misspelt_setting_suggests_the_right_name():
    with pytest.raises(UsageError, match="did you mean 'per_host'"):
        crawl(Walk, perhost=1)

"""Puts one worker's engine together. Only here does the engine meet its adapters."""

import asyncio
from contextlib import AsyncExitStack
from pathlib import Path

from silkline.engine.batch import NextBatch
from silkline.engine.door import Door
from silkline.engine.feed.feed import Feed
from silkline.engine.feed.feed_writer import FeedWriter
from silkline.engine.feed.ledger import Ledger
from silkline.engine.finish.finisher import Finisher
from silkline.engine.loop import Engine
from silkline.engine.output_writer import OutputWriter
from silkline.engine.seeds.origins import SeedOrigins
from silkline.engine.seeds.redis_key import RedisSeeds
from silkline.engine.seeds.spider_control import SpiderControl
from silkline.engine.seeds.start import StartSeeds
from silkline.engine.visit.asking import Asking
from silkline.engine.visit.bookings import Bookings
from silkline.engine.visit.budgets import Budgets
from silkline.engine.visit.callbacks import Callbacks
from silkline.engine.visit.deadline import Deadline
from silkline.engine.visit.downloads import Downloads
from silkline.engine.visit.errands import Errands
from silkline.engine.visit.hooks import Hooks
from silkline.engine.visit.lineage import Lineage
from silkline.engine.visit.login import Logins
from silkline.engine.visit.memory.known_walls import KnownWalls
from silkline.engine.visit.memory.page_memory import PageMemory
from silkline.engine.visit.memory.recalling import Recalling
from silkline.engine.visit.pacing import Pacing
from silkline.engine.visit.raised import Raised
from silkline.engine.visit.render.choosing import Choosing
from silkline.engine.visit.render.other_robots import OtherRobots
from silkline.engine.visit.render.page_network import PageNetwork
from silkline.engine.visit.render.rendering import Rendering
from silkline.engine.visit.render.tabs import Tabs
from silkline.engine.visit.replies import Replies
from silkline.engine.visit.robots_cache import RobotsCache
from silkline.engine.visit.robots_probe import RobotsProbe
from silkline.engine.visit.sender import Sender
from silkline.engine.visit.spider_code import SpiderCode
from silkline.engine.visit.visitor import Visitor
from silkline.engine.visit.wall_probe import WallProbe
from silkline.engine.visit.walls import Walls
from silkline.fetch import warc_files
from silkline.fetch.browser.chromium import Chromium
from silkline.fetch.browser.protocol import Browser
from silkline.fetch.cache import CachingFetcher
from silkline.fetch.curl import CurlFetcher
from silkline.fetch.protocol import Fetcher
from silkline.fetch.trust import Trust
from silkline.fetch.warc import ArchivingFetcher
from silkline.outputs.own import OwnSink
from silkline.rules import urls
from silkline.run.plan import Plan, Start
from silkline.spider import tally
from silkline.store.protocol import Store


def open_fetcher(plan: Plan, stack: AsyncExitStack) -> Fetcher:
    """libcurl, inside whichever wrappers the settings ask for."""
    settings = plan.spider.settings
    fetcher: Fetcher = CurlFetcher(settings.concurrency, Trust(settings))
    stack.push_async_callback(fetcher.close)
    if settings.warc:
        warc_files.mend(plan.warc_folder)
        files = warc_files.WarcFiles(plan.warc_folder, plan.name, int(settings.warc_size))
        fetcher = ArchivingFetcher(files, fetcher, plan.warc_upload, plan.identity.private_names)
        stack.push_async_callback(fetcher.close)
    if settings.cache:
        member = plan.spider.member_name()
        apart = f"member-{urls.fingerprint(member).hex()}" if member else ""
        fetcher = CachingFetcher(Path(settings.cache, apart), fetcher)
    return fetcher


def open_browser(plan: Plan, stack: AsyncExitStack) -> Browser:
    browser = Chromium(plan.spider.settings.browser, plan.spider.settings.tabs)
    stack.push_async_callback(browser.close)
    return browser


def _feed(plan: Plan, start: Start, store: Store) -> Feed:
    settings = plan.spider.settings
    ledger = Ledger(store, list(settings.key), sorted(settings.ignore_changes))
    return Feed(
        ledger, [FeedWriter(sink, ledger, start.run, settings.patience) for sink in plan.feeds]
    )


def make_engine(
    plan: Plan, start: Start, store: Store, fetcher: Fetcher, browser: Browser, deadline: Deadline
) -> Engine:
    spider, settings, identity = plan.spider, plan.spider.settings, plan.identity
    batch, door = NextBatch(), Door(spider, identity, start.by_domain)
    tally.counters.set(batch.counters)
    bookings = Bookings(door, batch, settings.per_host)
    code = SpiderCode(spider, deadline, bookings, batch)
    sender = Sender(spider, fetcher, identity, bookings, batch)
    hooks = Hooks(spider, door, code, sender)
    pacing, walls = Pacing(settings, batch), Walls(spider, store, sender, batch)
    robots = RobotsProbe(RobotsCache(store, identity.user_agent), hooks, batch, settings)
    replies = Replies(spider, pacing, batch)
    logins, tabs = Logins(spider, door, batch), Tabs(settings, batch)
    others = OtherRobots(identity.user_agent)
    network = PageNetwork(settings, fetcher, sender, robots, pacing, store, batch, others)
    rendering = Rendering(
        settings, browser, tabs, network, sender.jars, walls.withheld, Choosing(settings)
    )
    memory = None
    if settings.remembers_pages:
        recalling = Recalling(spider, store, sender, KnownWalls(store, batch))
        memory = PageMemory(spider, recalling, start.run)
    raised = Raised(replies, walls, logins, batch)
    downloads = Downloads(settings, door, logins, batch)
    wall_probe = WallProbe(settings, walls, robots, hooks, rendering, pacing, batch)
    asking = Asking(
        spider,
        robots,
        sender,
        hooks,
        bookings,
        pacing,
        rendering,
        walls,
        wall_probe,
        replies,
        raised,
        memory,
    )
    budgets = Budgets(spider, store)
    errands = Errands(door, bookings, asking, code, batch)
    spider._running_crawl = control = SpiderControl(spider, door, errands, batch, store)
    writers = [OutputWriter(sink, store, start.run, settings.patience) for sink in plan.sinks]
    feed = _feed(plan, start, store) if plan.feeds else None
    for sink in (*plan.sinks, *plan.feeds):
        if isinstance(sink, OwnSink):
            sink.loop = asyncio.get_running_loop()
    start_seeds, key = StartSeeds(spider, door, batch, store, plan.seeds_duty), plan.seed_key
    return Engine(
        store=store,
        settings=settings,
        batch=batch,
        visitor=Visitor(
            spider,
            door,
            SeedOrigins(store, identity, start_seeds),
            asking,
            code,
            Callbacks(spider, door, code, hooks, raised, downloads, logins, budgets, batch),
            budgets,
            downloads,
            memory,
            Lineage(store, start.run, settings.depth) if feed else None,
            batch,
        ),
        bookings=bookings,
        tabs=tabs,
        logins=logins,
        deadline=deadline,
        start_seeds=start_seeds,
        redis_seeds=RedisSeeds(spider, door, batch, store, key) if key else None,
        control=control,
        writers=writers,
        feed=feed,
        finisher=Finisher(store, writers, feed, spider, plan.id, rejudges=start.alone),
        max_pages=settings.max_pages and start.totals.pages + settings.max_pages,
        stop_at=settings.max_time and start.time + settings.max_time,
    )

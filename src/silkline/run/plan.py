"""What a command asks for: which crawl, in which store, and into which outputs."""

import logging
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from silkline.engine import heartbeat
from silkline.engine.feed import ledger, receipt
from silkline.engine.feed.feed_writer import duty_of
from silkline.engine.output_writer import patiently
from silkline.errors import BrowserError, StoreError, UsageError
from silkline.fetch import file_body, warc_files
from silkline.fetch.browser import program
from silkline.fetch.file_folder import folder_of
from silkline.fetch.trust import Trust
from silkline.fetch.warc_upload import WarcUpload
from silkline.options import values
from silkline.options.messages import without_password
from silkline.outputs.choice import is_folder
from silkline.report import Report, Totals, Verdict
from silkline.rules import health, urls
from silkline.rules.identity import Identity
from silkline.run.definition import Definition
from silkline.run.given_cookies import GivenCookies
from silkline.run.sinks import sinks_of
from silkline.run.terms import Terms
from silkline.spider import Spider, domains
from silkline.store import locations
from silkline.store.protocol import Joined, Joining, Snapshot, Store, Worker

log = logging.getLogger("silkline")


@dataclass(frozen=True)
class Start:
    """How the crawl stood when this command joined it."""

    run: str = ""
    alone: bool = True  # no other worker was running
    cleared: bool = False  # it had finished with --no-persist, so there is nothing to do
    by_domain: bool = False
    totals: Totals = field(default_factory=Totals)
    time: float = field(default_factory=time.monotonic)


class Plan:
    """One command's crawl. Making one checks the seeds and outputs, and raises `UsageError`."""

    def __init__(self, spider: Spider, outputs: Sequence[Any]) -> None:
        self.id = os.urandom(8).hex()
        self.spider = spider
        self.command: list[str] = []  # for `Terms`, if it came from a command line
        self._settings = settings = spider.settings
        seeds = spider.seeds_known_beforehand()
        if settings.render_mode != "never" or settings.browser:
            _require_browser(settings.browser)
        Trust(settings).close()
        self.identity = Identity(settings, seeds.urls, seeds.is_complete)
        self.identity.domains = domains(values.several(spider.allowed_domains))
        self.cookies = GivenCookies(spider, seeds.urls, self.identity.domains)
        if any(map(is_folder, outputs)):
            spider.prepare_for_folder()
        self._definition = Definition(spider)
        self.name = self._definition.name
        self.seeds_duty = f"seeds {self._definition.seeds}"
        if seeds.is_from_pipe:  # no other worker can read them
            self.seeds_duty += f" {self.id}"
        self.location = locations.state_location(settings.state, self.name)
        if (settings.shards or 1) > 1 and not locations.is_redis(self.location):
            raise UsageError("--shards needs --state redis://…")
        self.seed_key = None
        if settings.wait and locations.is_redis(self.location):
            self.seed_key = settings.seed_key or f"{spider.name_in_redis()}:start_urls"
        elif settings.seed_key:
            raise UsageError("--seed-key needs --wait and --state redis://…")
        self.sinks, self.feeds = sinks_of(spider, outputs, self.location, self._definition.command)
        spider.gives_outlines = any(sink.reads_outlines for sink in self.sinks)
        self.warc_upload: WarcUpload | None = None
        self._prepare_folders()
        named = {sink.name: sink for sink in self.sinks} | {duty_of(s): s for s in self.feeds}
        self._occupied = {name: sink for name, sink in named.items() if sink.probe()}
        only_prints = all(sink.name == "-" for sink in self.sinks)
        self._again = (
            settings.again or settings.remembers_pages or only_prints
        ) and not settings.retry_failed

    def _prepare_folders(self) -> None:
        """Those of `--warc` and `--files`."""
        settings = self._settings
        if settings.warc and str(settings.warc).startswith("s3://"):
            self.warc_upload = WarcUpload(str(settings.warc), settings.patience, locations.FOLDER)
            self.warc_upload.prepare()
        if settings.warc:
            self.warc_folder = self.warc_upload.folder if self.warc_upload else Path(settings.warc)
            warc_files.prepare(self.warc_folder)
        if folder := folder_of(settings):
            file_body.prepare(folder)

    @property
    def keeps_items(self) -> bool:
        """Whether an output could be written again from the store alone."""
        return not locations.is_redis(self.location)

    def open_store(self, patient: bool = True) -> Store:
        return locations.open_store(self.location, self.name, self._settings.patience * patient)

    async def join(self, store: Store, worker: Worker, begun: Start | None = None) -> Start:
        """Join the crawl. What is done once for a command is left out if it has been `begun`."""
        settings, snapshot, started = self._settings, await store.snapshot(), time.monotonic()
        if not begun:
            self._vet(snapshot)
        again = not begun and (self._begins_to_render(snapshot) or self._again)
        if again and self.feeds and await receipt.is_due(store, snapshot):
            log.warning("The last command was killed as it finished, so its changes come first")
            again = False
        await heartbeat.bury(store, snapshot.workers)
        joined = await store.join(
            Joining(
                worker,
                os.urandom(8).hex(),
                self._definition.encoded,
                [sink.name for sink in self.sinks],
                msgspec.json.encode(Terms.of(self.spider, self.command)),
                by_depth=settings.depth is not None,
                login=self.spider.needs_login_steps(),
                by_domain=settings.pace_by == "domain",
                url_rule=urls.RULE,
                again=again,
                fresh=settings.fresh and not begun,
                baseline=0 if snapshot.run else await self._items_to_be_replaced(),
                readers=[ledger.DUTY] if self.feeds else [],
                feeds=[*map(duty_of, self.feeds)],
                shards=settings.shards,
            )
        )
        snapshot = await store.snapshot()
        if joined.how == "different":
            is_one_file = settings.state and not locations.is_redis(self.location)
            elsewhere = "--state" if is_one_file else "--state or --name"
            raise UsageError(
                f"{without_password(self.location)} holds a different crawl:"
                f" {self._definition.differences(snapshot.definition)}."
                f" Use another {elsewhere}, or --fresh to discard it"
            )
        self.spider._url_rule = snapshot.url_rule
        if self._settings.cookies and not snapshot.cleared:
            await self.cookies.give(self.open_store(), joined.run)
        if begun:
            return replace(
                begun, run=joined.run, cleared=joined.how == "cleared", by_domain=snapshot.by_domain
            )
        self._announce(joined, snapshot)
        if settings.retry_failed and not snapshot.cleared:
            log.info("Failed requests queued again: %d", await store.retry_failed())
            snapshot = await store.snapshot()
        verdict = Verdict.decode(snapshot.verdict)
        totals = verdict.totals if verdict and snapshot.cleared else snapshot.totals
        return Start(
            joined.run,
            joined.how != "joined",
            snapshot.cleared,
            snapshot.by_domain,
            totals,
            started,
        )

    async def _items_to_be_replaced(self) -> int:
        """A state that was lost has forgotten its baseline, but the outputs still show it."""
        if health.accepts_any_size(self._settings):
            return 0
        patience = self._settings.patience
        return max(
            [await patiently(sink.published_items, patience) for sink in self.sinks], default=0
        )

    async def sign_off(self, start: Start, report: Report) -> None:
        """The last act of a command. If it fails, the next one reports the same feed again."""
        if report.feeds and not report.exit_code:
            store = self.open_store()
            try:
                await receipt.give(store, start.run)
            except StoreError as error:
                log.warning("The next command will give these changes again: %s", error)
            finally:
                await store.close()

    def _vet(self, snapshot: Snapshot) -> None:
        if self._settings.retry_failed and not snapshot.run:
            raise UsageError(
                f"there is no crawl named {self.name} for --retry-failed; it goes with the same"
                " seeds, scope, depth, fields, content and arguments as the first command"
            )
        self._vet_feed(snapshot)
        for name, sink in self._occupied.items():
            if name not in snapshot.outputs and not self._settings.overwrite:
                raise UsageError(
                    f"{sink.where(b'')} exists, and this crawl did not write it (other seeds,"
                    " scope, depth or fields make another crawl);"
                    " choose another name or add --overwrite"
                )

    def _vet_feed(self, snapshot: Snapshot) -> None:
        """A run may be part of the way through its feed, which only `--changes` would complete."""
        had_one = Terms.read(snapshot).has_feed
        is_ours = snapshot.definition == self._definition.encoded
        if had_one == bool(self.feeds) or snapshot.finished or not is_ours:
            return
        is_running = not all(map(heartbeat.has_died, snapshot.workers))
        if had_one and (is_running or not self._settings.fresh):
            raise UsageError(
                f"this run of {self.name} began with --changes, so it goes on only with that;"
                " --fresh discards it"
            )
        if is_running:
            raise UsageError(f"the workers that are crawling {self.name} have no --changes")

    def _begins_to_render(self, snapshot: Snapshot) -> bool:
        """Whether a finished run is to be made anew. One run never mixes two kinds of page."""
        settings = self._settings
        was, now = Terms.read(snapshot).render, settings.render_mode
        is_ours = snapshot.definition == self._definition.encoded
        if was == now or not is_ours or (settings.fresh and not snapshot.workers):
            return False
        if not snapshot.finished or settings.retry_failed:
            raise UsageError(
                f"this run of {self.name} began with --render {was}, so it goes on only with that;"
                " --fresh discards it"
            )
        if now != "never" and not self._again:
            log.info("The last run had --render %s, so a new one begins", was)
        return now != "never"

    def _announce(self, joined: Joined, snapshot: Snapshot) -> None:
        began_with = "domain" if snapshot.by_domain else "host"
        if self._settings.pace_by not in (None, began_with) and not snapshot.finished:
            log.warning("This run keeps --pace-by %s, which it began with", began_with)
        if self._settings.shards not in (None, snapshot.shards) and not snapshot.finished:
            log.warning("This run keeps --shards %d, which it began with", snapshot.shards)
        if joined.how == "joined":
            kept = ", so --fresh discards nothing" if self._settings.fresh else ""
            log.info("Joining the workers that are already crawling %s%s", self.name, kept)
        elif joined.how == "resumed" and not snapshot.finished:
            totals = snapshot.totals
            log.info("Resuming %s: %d done, %d pending", self.name, totals.done, totals.pending)
        elif joined.how != "began" and not self._settings.retry_failed:
            new = "" if snapshot.cleared else ", so only new seeds are fetched"
            log.info("%s has already finished%s. --again starts a new run", self.name, new)


def _require_browser(given: str | os.PathLike[str] | None) -> None:
    try:
        program.find(given)
    except BrowserError as error:
        raise UsageError(str(error)) from None

"""SQLite and Redis are given the same random operations, and must give the same answers."""

import copy
import random

import pytest
from msgspec.structs import replace

from silkline.store.protocol import (
    DOWNLOAD,
    Again,
    Batch,
    Done,
    Duty,
    Errand,
    Failed,
    FileResult,
    Finishing,
    HeldItem,
    HostUpdate,
    Joining,
    Login,
    Moved,
    Record,
    Results,
    Shelf,
    Shelving,
    SiteTally,
    Steering,
    Vacating,
    Worker,
)
from support.stores import A_PLAIN, A, B, ended, entry, update

ORIGINS = [A, A_PLAIN, B, "https://c.test"]
KEYS = [b"a", b"b", b"c", b"\0"]


class Twins:
    """One worker, on both stores."""

    def __init__(self, name, stores, chance, clock):
        self.worker = Worker(name, "machine", 1)
        self.stores, self.chance, self.clock = stores, chance, clock
        self.leases = []
        self.login = None
        self.session = 0

    async def ask(self, method, *arguments):
        first, second = [await getattr(s, method)(*copy.deepcopy(arguments)) for s in self.stores]
        if method == "beat":  # in no promised order
            first, second = ({each.id for each in workers} for workers in (first, second))
        if method == "records":  # their numbers are each store's own
            first, second = ([note for _, note in records] for records in (first, second))
        if method == "sites":  # nor have these an order, or the same cursors
            first, second = (sorted(map(repr, tallies)) for _, tallies in (first, second))
        if method == "settle" and first.gone:
            first.now = second.now
        assert first == second, (method, arguments)
        return first

    def sometimes(self, share):
        return self.chance.random() < share

    def entry(self, login=0):
        number, pick = self.chance.randrange(80), self.chance.choice
        filtered = not login and self.sometimes(0.9)
        name = str(number if filtered else self.chance.random())
        fields = {
            "depth": pick(range(4)),
            "priority": pick([0, 0, 5, -5, DOWNLOAD]),
            "login": login,
        }
        fields["depth"] *= fields["priority"] != DOWNLOAD
        fields["needs_tab"], fields["goes_first"] = self.sometimes(0.3), self.sometimes(0.05)
        return entry(name, ORIGINS[number % 4], filtered=filtered, **fields)

    def record(self):
        retry = replace(self.entry(), key=self.chance.randbytes(8)) if self.sometimes(0.5) else None
        return Record(self.chance.randbytes(3), ["listed"], self.sometimes(0.3), retry)

    def results(self):
        def some(make):
            return [make() for _ in range(self.chance.choice([0, 0, 1, 2]))]

        def file():
            return b"file %d" % self.chance.randrange(30), self.chance.randbytes(1)

        return Results(
            some(lambda: self.chance.randbytes(4)),
            some(self.entry),
            some(lambda: replace(self.record(), key=self.chance.choice([None, b"x", b"y"]))),
            some(lambda: (b"target", str(self.chance.randrange(9)))),
            some(lambda: HeldItem([b"<", *file(), *file()], self.chance.choice([None, b"z"]))),
            some(lambda: FileResult(*file(), self.sometimes(0.7))),
        )

    def shelving(self):
        pick = self.chance.choice
        return Shelving([(pick(list(Shelf)), pick(KEYS), pick([b"", b"1", b"2"]))], [pick(KEYS)])

    def update(self, origin, version):
        pick = self.chance.choice
        news = pick([{"pause": 1, "why": "busy"}, {"hold": 2}, {"via": "b.test"}, {"gap": 0.3}])
        news = pick([news, {"good": True}, {"shut": True}, {"robots": self.chance.randbytes(2)}])
        return update(origin, version, pick([b"", b"ill"]), open_for=pick([None, 30, 30]), **news)

    async def turn(self):
        pick, batch = self.chance.choice, Batch(login=self.login, counters={"turns": 1})
        while self.leases and self.sometimes(0.8):
            lease = self.leases.pop(self.chance.randrange(len(self.leases)))
            outcome = pick(
                [
                    Done(self.results()),
                    Done(self.results()),
                    Failed(self.results(), self.record()),
                    Moved(self.entry(lease.login), pick([None, self.record()])),
                    Again(pick([0, 2]), pick([None, b"retry"])),
                ]
            )
            if not lease.payload:  # an errand, which gives nothing
                outcome = pick([Done(Results(), False), Failed(Results(), self.record()), Again()])
            if lease.needs_probe or self.sometimes(0.2):
                batch.updates.append(self.update(lease.origin, pick([None, lease.version])))
            cookies = pick([{}, {pick([b"a", b"b"]): pick([b"", b"1", b"2"])}])
            outcome, start = (
                Again() if lease.needs_probe else outcome,
                pick([None, self.clock.now + 0.2]),
            )
            site = SiteTally(lease.host, pick([0, 2]), pick([0, 1]))
            batch.settlements.append(ended(lease, outcome, start, cookies=cookies, site=site))
            batch.settlements[-1].shelving = pick([None, self.shelving()])
            if self.sometimes(0.2):
                pace = pick([(0.4, 1, "slow"), (0, 2), (0, 0)])
                batch.host_updates.append(HostUpdate(lease.host, lease.host_version, *pace))
        for lease in self.leases:
            batch.vacating += [Vacating(lease.key, lease.token)] * self.sometimes(0.1)
        while self.sometimes(0.2):
            at = self.entry()
            key = self.chance.randbytes(8)
            batch.errands.append(Errand(key, at.origin, at.host, self.sometimes(0.8)))
        batch.memos = pick([{}, {"memo": self.chance.randbytes(2)}])
        batch.seeds = self.results() if self.sometimes(0.3) else Results()
        batch.want, batch.idle = pick(range(6)), not self.leases
        batch.per_host, batch.delay, batch.share = pick([2, 4]), pick([0, 0.5]), pick([None, 1])
        batch.tabs = pick([0, 1, 3])
        batch.max_pages = pick([None, None, None, 20])
        batch.logged_out = self.session * self.sometimes(0.02)
        batch.halt = "stop" if self.sometimes(0.002) else None
        turn = await self.ask("settle", batch)
        self.leases += turn.leases + turn.errands
        self.session = turn.session
        self.login = Login(turn.session, [self.entry(turn.session)]) if turn.log_in else None
        if turn.gone:
            await self.join()

    async def join(self):
        await self.ask("dismiss", self.worker.id)
        terms = {name: self.sometimes(0.3) for name in ("by_depth", "login", "again", "fresh")}
        terms["by_domain"] = self.sometimes(0.5)
        run = str(self.chance.random())
        await self.ask("join", Joining(self.worker, run, b"crawl", ["-"], **terms))

    async def beat(self):
        await self.ask("beat", self.worker, self.sometimes(0.5))

    async def work_on_a_duty(self):
        name = self.chance.choice(["-", "seeds"])
        await self.ask("claim", name, name == "-")
        items = (await self.ask("snapshot")).totals.items
        duty = Duty(name, position=items, mark=b"mark", done=self.sometimes(0.8))
        await self.ask(
            "save",
            duty,
            self.chance.choice([None, self.results()]),
            self.shelving(),
            {"set": items},
        )
        await self.ask("forget", self.chance.choice([1, 2]))
        await self.ask("finish", Finishing(b"verdict", items, items, clear=self.sometimes(0.2)))

    async def steer(self):
        pick = self.chance.choice
        paused = pick([None, False, False, True])
        await self.ask("steer", Steering(paused, pick([None, "a.test"]), pick([None, 0, 1])))

    async def retry_failed(self):
        await self.ask("retry_failed")

    async def read(self):
        await self.ask("snapshot")
        await self.ask("history")
        await self.ask("memo", "memo")
        await self.ask("sites", 0)
        for shelf in Shelf:
            await self.ask("recall", shelf, KEYS)
        await self.ask("links", b"target")
        await self.ask("hosts", self.chance.choice([1, 2, 9]))
        await self.ask("paused_for", "a.test")
        await self.ask("robots", self.chance.choice(ORIGINS))
        await self.ask("items", self.chance.randrange(20), 7)
        await self.ask("records", self.sometimes(0.5), 0, 1000)


STEPS = {
    Twins.turn: 60,
    Twins.beat: 15,
    Twins.read: 8,
    Twins.work_on_a_duty: 5,
    Twins.join: 4,
    Twins.steer: 2,
    Twins.retry_failed: 1,
}


@pytest.mark.parametrize("seed", range(8))
async def test_both_stores_give_the_same_answers(sqlite, redis, clock, seed):
    chance, front = random.Random(seed), [0, 1, 2, None][seed % 4]  # so that there are backlogs
    fleet = [Twins(name, (sqlite(), redis(front=front)), chance, clock) for name in "abc"]
    try:
        for worker in fleet:
            await worker.join()
        for step in chance.choices(list(STEPS), list(STEPS.values()), k=300):
            await step(chance.choice(fleet))
            clock.advance(11 if chance.random() < 0.01 else chance.random() / 2)
        await fleet[0].read()
    finally:
        for store in (store for worker in fleet for store in worker.stores):
            await store.close()

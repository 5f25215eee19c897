"""Builders for driving any `Store` through its protocol. A request's key is its name."""

from urllib.parse import urlsplit

from silkline.store.protocol import (
    Batch,
    Done,
    Entry,
    Failed,
    Finishing,
    Joining,
    Login,
    OriginUpdate,
    Record,
    Results,
    Settlement,
    Worker,
)

A, A_PLAIN, B = "https://a.test", "http://a.test", "https://b.test"
FOREVER = 1e6


class Clock:
    def __init__(self):
        self.now = 1_800_000_000.0

    def __call__(self):
        return self.now

    def advance(self, seconds):
        """Goes a millisecond further, as a store may break ties by less than that."""
        self.now += seconds + 0.001


def entry(name, origin=A, **fields):
    return Entry(name.encode(), origin, urlsplit(origin).hostname, name.encode(), **fields)


def update(origin=A, version=None, condition=b"", **fields):
    return OriginUpdate(origin, urlsplit(origin).hostname, version, condition, **fields)


def done(*entries, items=(), records=()):
    return Done(Results(list(items), list(entries), list(records)))


def failed(note=b"failed", counters=(), items=(), **fields):
    return Failed(Results(items=list(items)), Record(note, list(counters), **fields))


def ended(lease, outcome=None, next_start=0.0, **fields):
    """By default the request was sent, and is done."""
    return Settlement(lease.key, lease.token, outcome or done(), next_start, **fields)


def names(leases):
    return [lease.payload.decode() for lease in leases]


class Member:
    """A store object, and the worker that uses it."""

    def __init__(self, store, name):
        self.store = store
        self.id = name
        self.worker = Worker(name, "machine", 1)
        self.joined = None

    async def join(self, definition=b"crawl", run=None, **terms):
        joining = Joining(self.worker, run or f"run of {self.id}", definition, **terms)
        self.joined = await self.store.join(joining)
        return self

    async def turn(self, *settlements, per_host=100, **fields):
        return await self.store.settle(Batch(list(settlements), per_host=per_host, **fields))

    async def seed(self, *entries):
        """Queue requests, given as entries or names."""
        entries = [entry(each) if isinstance(each, str) else each for each in entries]
        await self.turn(seeds=Results(entries=entries))
        return entries

    async def add(self, *entries):
        """Queue requests and open their origins, so that no check comes first."""
        origins = {each.origin for each in await self.seed(*entries)}
        await self.tell(*(update(origin, open_for=FOREVER, good=True) for origin in origins))

    async def tell(self, *updates):
        return await self.turn(updates=list(updates))

    async def lease(self, want=100, **fields):
        return (await self.turn(want=want, **fields)).leases

    async def one(self, **fields):
        """The only request that can be leased now."""
        (lease,) = await self.lease(**fields)
        return lease

    async def settle(self, lease, outcome=None, **fields):
        return await self.turn(ended(lease, outcome, **fields))

    async def visit(self, name, outcome=None, **fields):
        """Queue one request, lease it and settle it."""
        await self.add(name)
        return await self.settle(await self.one(), outcome, **fields)

    async def log_in(self, *steps):
        """Take up the login that is wanted, and queue its steps. Returns the session."""
        turn = await self.turn(want=1)
        assert turn.log_in
        entries = [entry(step, login=turn.session, filtered=False) for step in steps]
        await self.turn(login=Login(turn.session, entries))
        return turn.session

    async def finish(self, verdict=b"verdict", **fields):
        return await self.store.finish(Finishing(verdict, (await self.totals()).items, **fields))

    async def beat(self, reap=False):
        return {each.id for each in await self.store.beat(self.worker, reap)}

    async def leave(self):
        await self.store.dismiss(self.id)

    async def snapshot(self):
        return await self.store.snapshot()

    async def totals(self):
        return (await self.snapshot()).totals

    async def notes(self, skipped=False):
        return [note for _, note in await self.store.records(skipped, 0, 1000)]


class Fleet:
    """Any number of store objects on one crawl."""

    def __init__(self, open_store):
        self._open_store = open_store
        self._members = []

    def reader(self):
        self._members.append(Member(self._open_store(), f"worker{len(self._members)}"))
        return self._members[-1]

    async def join(self, **terms):
        return await self.reader().join(**terms)

    async def close(self):
        for member in self._members:
            await member.store.close()

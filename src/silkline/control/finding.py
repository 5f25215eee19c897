"""Finds the crawl that `--state` and `--name` stand for, or says which there are to choose."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

import msgspec

from silkline.control.reader import Reader
from silkline.engine.feed.ledger import is_of_the_feed
from silkline.errors import SilklineError, UsageError
from silkline.options.extras import extra
from silkline.options.messages import without_password
from silkline.store import locations

_OFFERED = 10  # crawls that are described when there is a choice


class NoCrawlError(UsageError):
    """There is no state, or no run in it."""

    def __init__(self, location: str) -> None:
        super().__init__(f"there is no crawl in {without_password(location)}")


@asynccontextmanager
async def reading(state: str | None, name: str | None) -> AsyncIterator[Reader]:
    async with _opened(*await _locate(state, name)) as reader:
        reader.wanted = state, name
        yield reader


class Followed:
    """A crawl that is opened anew for each look, since its state may be deleted or replaced."""

    def __init__(self, reader: Reader) -> None:
        self.name, self.location = reader.name, reader.location
        self._wanted = reader.wanted

    @asynccontextmanager
    async def reading(self) -> AsyncIterator[Reader]:
        """Raises `NoCrawlError` for as long as no crawl has taken the place of one that is gone."""
        async with AsyncExitStack() as stack:
            try:
                reader = await stack.enter_async_context(_opened(self.location, self.name))
            except NoCrawlError:
                await self._find_another()
                reader = await stack.enter_async_context(_opened(self.location, self.name))
            yield reader

    async def _find_another(self) -> None:
        state, name = self._wanted
        if name != self.name:  # a whole name must not come to stand for a longer one
            with suppress(UsageError):
                self.location, self.name = await _locate(state, name)


@asynccontextmanager
async def _opened(location: str, name: str) -> AsyncIterator[Reader]:
    if not locations.is_redis(location):
        _existing(location, name)  # opening a file would make it
    store = locations.open_store(location, name, patience=0)
    try:
        if not (await store.snapshot()).run:
            raise NoCrawlError(location)
        yield Reader(store, name, location)
    finally:
        await store.close()


async def _locate(state: str | None, name: str | None) -> tuple[str, str]:
    if state and locations.is_redis(state):
        store = extra("store.sharded", "redis").ShardedStore(state, name or "")
        try:
            names, exists = await store.names(), bool(name and (await store.snapshot()).run)
        finally:
            await store.close()
        return state, name if name and exists else await _choose(names, name, state)
    if state is None:
        files = sorted(locations.FOLDER.glob("*.db"), key=lambda path: -path.stat().st_mtime)
        names = [path.stem for path in files]
        if name not in names:
            name = await _choose([n for n in names if not await _is_blank(n)], name, None)
    return _existing(locations.state_location(state, name or ""), name)


def _existing(location: str, name: str | None) -> tuple[str, str]:
    if not Path(location).is_file():
        raise NoCrawlError(location)
    return location, name or Path(location).stem


async def _is_blank(name: str) -> bool:
    """A command that was refused leaves a state file with no run in it."""
    store = None
    try:
        store = locations.open_store(locations.state_location(None, name), name, patience=0)
        return not (await store.snapshot()).run
    except SilklineError:
        return False
    finally:
        if store:
            await store.close()


async def _choose(names: list[str], wanted: str | None, state: str | None) -> str:
    """The only crawl, or the only one whose name begins as `wanted` does."""
    found = [wanted] if wanted in names else [n for n in names if n.startswith(wanted or "")]
    if len(found) == 1:
        return found[0]
    if not names:
        place = without_password(state or "this folder")
        raise UsageError(f"there is no crawl in {place}; --state says where one is")
    problem = "there are several crawls" if found else f"there is no crawl named {wanted}"
    offered = found or names
    width = max(map(len, offered[:_OFFERED]))
    lines = [f"--name {n:<{width}}  {await _described(state, n)}" for n in offered[:_OFFERED]]
    if others := offered[_OFFERED:]:
        lines.append(f"and {', '.join(others)}")
    order = "" if state else " (the latest is first)"
    raise UsageError("\n  ".join([f"{problem}; choose one{order}:", *lines]))


async def _described(state: str | None, name: str) -> str:
    """What tells a crawl from the others in its place."""
    location = locations.state_location(state, name)
    try:
        async with _opened(location, name) as reader:
            snapshot, status = await reader.store.snapshot(), await reader.status(hosts=1)
    except SilklineError:
        return "cannot be read"
    terms = msgspec.json.decode(snapshot.definition)
    depth = "" if terms.get("depth") is None else f" --depth {terms['depth']}"
    named = (each for each in snapshot.outputs if each != "-" and not is_of_the_feed(each))
    outputs = "".join(f" -o {each.removeprefix('../')}" for each in named)
    verdict = status.state + ("" if status.healthy else ", unhealthy")
    return f"{terms.get('command', 'run')}{depth}{outputs}: {verdict}, items: {status.items:,}"

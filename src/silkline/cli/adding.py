"""`silkline add`."""

import asyncio
from argparse import Namespace
from collections.abc import Iterator

from silkline.cli import terminal
from silkline.control import adding
from silkline.control.finding import reading
from silkline.errors import UsageError
from silkline.site.seeds import Seeds


def add(options: Namespace) -> int:
    seeds = Seeds(options.urls, options.seeds)
    if not seeds.first:
        raise UsageError("give a URL to add, or --seeds FILE")
    asyncio.run(_add(seeds, options))
    return 0


async def _add(seeds: Seeds, options: Namespace) -> None:
    async with reading(options.state, options.name) as reader:
        added = await adding.add(reader, _good(seeds))
        idle = added and not (await reader.status()).workers
    waiting = (
        " No worker is running; its own command, without --fresh, takes them up." if idle else ""
    )
    terminal.say(f"New seeds added to {reader.name}: {added:,}.{waiting}")


def _good(seeds: Seeds) -> Iterator[str]:
    for seed in seeds.with_bad_lines():
        if isinstance(seed, str):
            yield seed
        else:
            terminal.say(terminal.one_line(f"Left out {seed.url}: {seed}"))

"""The upkeep of a Redis server: whether it is fit, its list of crawls, and discarded runs."""

import logging
from contextlib import suppress
from functools import cache
from typing import Any

from redis.exceptions import ResponseError

from silkline.errors import StoreError, UsageError
from silkline.store.redis.connection import Connection, Server

log = logging.getLogger("silkline")
CRAWLS = "silkline:crawls"


def prefix(name: str) -> str:
    return f"silkline:{{{name}}}:"


@cache
def _warn(shown: str, problem: str) -> None:
    """Once for a process, and for the workers that it then forks."""
    log.warning("Redis at %s %s", shown, problem)


async def vet(connection: Connection) -> None:
    try:
        text = (await connection.send("INFO")).decode(errors="replace")
    except ResponseError as error:
        if "DB index" in str(error) or "SELECT" in str(error):
            raise
        _warn(connection.shown, "refuses INFO, so eviction and persistence are unchecked")
        return
    info = dict(line.split(":", 1) for line in text.splitlines() if ":" in line)
    if int(info.get("redis_version", "7").partition(".")[0]) < 7:
        raise UsageError(f"silkline needs Redis 7.0 or later, not {info['redis_version']}")
    policy = info.get("maxmemory_policy", "noeviction")
    if not policy.startswith(("noeviction", "volatile-")):  # no key of a crawl has a TTL
        raise UsageError(
            f"Redis at {connection.shown} has maxmemory-policy {policy}, which would drop parts of"
            " the crawl in silence; set it to noeviction or a volatile- policy"
        )
    if info.get("aof_enabled") == "0":
        _warn(
            connection.shown,
            "has no append-only persistence, so a restart loses the crawl back to any last"
            " snapshot; set `appendonly yes`",
        )


async def crawls(server: Server) -> list[str]:
    with suppress(ResponseError):
        names = sorted(name.decode() for name in await _ask(server, "SMEMBERS", CRAWLS))
        return [name for name in names if await _ask(server, "EXISTS", prefix(name) + "crawl")]
    return []


async def enlist(server: Server, name: str) -> None:
    """Only so that readers need no --name."""
    with suppress(ResponseError, StoreError):
        await _ask(server, "SADD", CRAWLS, name)


async def _ask(server: Server, command: str, key: str, *arguments: str) -> Any:
    """On a connection of its own, as a Cluster may have the key anywhere."""
    connection = Connection(server, key)
    try:
        return await connection.send(command, key, *arguments)
    finally:
        await connection.close()


async def sweep(connection: Connection, name: str) -> None:
    """Delete the keys of discarded runs, a few at a time. What a kill leaves goes next time."""
    discarded = prefix(name) + "discarded"
    for generation in await connection.send("SMEMBERS", discarded):
        pattern, cursor = prefix(name).encode() + generation + b":*", None
        while cursor != b"0":
            cursor, keys = await connection.send(
                "SCAN", cursor or 0, "MATCH", pattern, "COUNT", 5000
            )
            if keys:
                await connection.send("UNLINK", *keys)
        await connection.send("SREM", discarded, generation)

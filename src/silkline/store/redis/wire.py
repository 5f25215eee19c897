"""One command and its reply, on a connection of redis-py's."""

from typing import Any

from redis.asyncio import Connection


async def ask(connection: Connection, *command: Any) -> Any:
    await connection.send_command(*command, check_health=False)
    return await connection.read_response()


def fields_of(reply: list[Any] | dict[bytes, Any]) -> dict[bytes, Any]:
    """A map comes as a list of names and values in turn, unless the URL has `?protocol=3`."""
    return reply if isinstance(reply, dict) else dict(zip(reply[::2], reply[1::2], strict=True))

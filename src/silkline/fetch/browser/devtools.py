"""Chromium's DevTools protocol: messages of JSON, each ended by a zero byte."""

import asyncio
import json
from collections.abc import Callable
from itertools import count
from typing import Any, TypeAlias, cast

import msgspec

Message: TypeAlias = dict[str, Any]
Listener: TypeAlias = Callable[[str, Message], None]  # given an event's name and its parameters
BROWSER = ""  # the session that is of no tab


class DevToolsError(Exception):
    """A command was refused, or the browser went before it answered."""


class DevTools(asyncio.Protocol):
    """One connection. `listeners` get the events of each session."""

    def __init__(self) -> None:
        self.listeners: dict[str, Listener] = {}
        self.gone = asyncio.get_running_loop().create_future()
        self._numbers = count(1)
        self._answers: dict[int, asyncio.Future[Message]] = {}
        self._unread: list[bytes] = []

    def tell(self, session: str, method: str, **parameters: Any) -> int:
        """Send a command whose answer is of no interest."""
        message = {"id": (number := next(self._numbers)), "method": method, "params": parameters}
        if session:
            message["sessionId"] = session
        if not self._transport.is_closing():
            try:
                data = msgspec.json.encode(message)
            except UnicodeEncodeError:  # half a surrogate pair, which JavaScript allows
                data = json.dumps(message, default=msgspec.to_builtins).encode()
            self._transport.write(data + b"\0")
        return number

    async def ask(self, session: str, method: str, **parameters: Any) -> Message:
        """It never returns if the tab hangs or crashes, so it needs a timeout round it."""
        if self.gone.done():
            raise DevToolsError("the browser has gone")
        number = self.tell(session, method, **parameters)
        self._answers[number] = answer = asyncio.get_running_loop().create_future()
        try:
            message = await answer
        finally:
            del self._answers[number]
        if "error" in message:
            raise DevToolsError(message["error"]["message"])
        return cast(Message, message["result"])

    def close(self) -> None:
        self._transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        *ends, beginning = data.split(b"\0")
        for end in ends:
            whole, self._unread = b"".join([*self._unread, end]), []
            try:
                message = msgspec.json.decode(whole)
            except msgspec.DecodeError:  # as above
                message = json.loads(whole.decode(errors="replace"))
            if "id" in message:
                self._answer(message["id"], message)
            elif listener := self.listeners.get(message.get("sessionId", BROWSER)):
                listener(message["method"], message.get("params", {}))
        self._unread.append(beginning)

    def connection_lost(self, exc: Exception | None) -> None:
        self.gone.set_result(None)
        for number in self._answers:
            self._answer(number, {"error": {"message": "the browser has gone"}})

    def _answer(self, number: int, message: Message) -> None:
        if (answer := self._answers.get(number)) and not answer.done():
            answer.set_result(message)

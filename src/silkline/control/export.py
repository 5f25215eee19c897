"""Writing a crawl's item log to outputs again, without joining the crawl."""

import logging
import re
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import msgspec

from silkline.control.reader import Reader
from silkline.errors import OutputError, UsageError
from silkline.outputs.choice import open_sinks
from silkline.outputs.protocol import Place, for_sink

log = logging.getLogger("silkline")
_BATCH = 1000


async def export(reader: Reader, outputs: Sequence[Any], overwrite: bool) -> tuple[int, int]:
    """Returns how many items the log had, and how many of them an output could not hold."""
    snapshot = await reader.store.snapshot()
    if snapshot.cleared:
        raise UsageError(f"{reader.name} ran with --no-persist, so its items were not kept")
    if snapshot.dropped:
        raise UsageError(
            f"Redis dropped the items of {reader.name} once its outputs had them"
            f" ({', '.join(snapshot.outputs)}), so there are none to export"
        )
    known_as = re.sub(r"-[0-9a-f]{8}$", "", reader.name)  # without the hash of its definition
    command = msgspec.json.decode(snapshot.definition).get("command")
    sinks = open_sinks(outputs, reader.location, known_as, overwrite, once=True, command=command)
    for sink in sinks:
        if sink.probe() and not overwrite:
            raise UsageError(f"{sink.where(b'')} exists; choose another name or add --overwrite")
        if snapshot.workers and sink.name in set(snapshot.outputs) - {"-"}:
            raise UsageError(f"{sink.where(b'')} is being written by the crawl's own workers")

    position = rejected = 0
    with ExitStack() as stack:
        for sink in sinks:
            sink.open(snapshot.run, Place(0))
            stack.callback(sink.release, True)
            stack.callback(sink.close)
        while limit := min(_BATCH, snapshot.totals.items - position):
            items = await reader.store.items(position, limit)
            if not items or (await reader.store.snapshot()).run != snapshot.run:
                raise OutputError(f"a new run of {reader.name} began during the export")
            for sink in sinks:
                for index, why in sink.write(position, for_sink(sink, items)).rejected:
                    log.error("%s cannot hold item %d: %s", sink.name, position + index + 1, why)
                    rejected += 1
            position += len(items)
        for sink in sinks:
            sink.seal(publish=True)
    return position, rejected

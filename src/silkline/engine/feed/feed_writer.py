"""Keeps one `--changes` output up with the lines that this run has released."""

from typing import NoReturn

from silkline.engine.feed.ledger import DUTY, Ledger, line_key
from silkline.engine.output_writer import OutputWriter
from silkline.errors import OutputError
from silkline.outputs.protocol import Place, Sink
from silkline.rules import changes
from silkline.rules.item_log import identified
from silkline.store.protocol import Duty, Shelf, Snapshot


def duty_of(sink: Sink) -> str:
    return f"{DUTY} {sink.name}"


class FeedWriter(OutputWriter):
    """An output's writer that follows the feed's lines, which last as long as their run does."""

    def __init__(self, sink: Sink, ledger: Ledger, run: str, patience: float) -> None:
        super().__init__(sink, ledger.store, run, patience)
        self._duty = Duty(duty_of(sink))
        self._ledger = ledger

    async def pass_over(self) -> None:
        """Let the run finish with the output as it was."""

        async def step() -> None:
            if await self._own():
                await self._save(Place(self._at, self.duty.mark), done=True)

        await self._in_turn(step)

    async def _read(self, limit: int) -> list[bytes]:
        keys = [*map(line_key, range(self._at, self._ledger.progress.lines or 0)[:limit])]
        lines = await self._store.recall(Shelf.RUN, keys)
        if not all(lines):  # the store has gone back in time, or on to another run
            return []
        shape = changes.as_page if self.sink.name.endswith("/") else bytes
        # Should the store go back in time, a line may come again under another number.
        return [identified([shape(line)], changes.subject_of(line))[0] for line in lines]

    def _rejection(self, item: bytes, why: str) -> NoReturn:
        """It would be in no later feed either, so it is not left out as an item may be."""
        raise OutputError(
            f"{self.sink.where(b'')} cannot hold a change: {why[:300]}. None is lost;"
            " run the command with another output for --changes"
        )

    def _dropped(self, snapshot: Snapshot) -> int:
        return 0

"""The commands that read a crawl."""

import asyncio
import json
import textwrap
from argparse import Namespace

import msgspec

from silkline.cli import terminal
from silkline.cli.summary import accounts, table
from silkline.reader import reading
from silkline.report import Note


def status(options: Namespace) -> int:
    asyncio.run(_status(options))
    return 0


def failures(options: Namespace) -> int:
    asyncio.run(list_notes(options.state, options.name, options.skipped, options.json))
    return 0


def _print_json(value: object) -> None:
    print(json.dumps(msgspec.to_builtins(value)))


async def _status(options: Namespace) -> None:
    async with reading(options.state, options.name) as reader:
        standing = await reader.standing()
    if options.json:
        _print_json(standing)
        return
    verdict = "healthy" if standing.healthy else "unhealthy"
    so_far = "" if standing.state == "finished" else " so far"
    rows = [*accounts(standing, standing.counters), ("items", f"{standing.items:,}")]
    rows += [("worker", f"process {each.pid} on {each.machine}") for each in standing.workers]
    rows += [("stopped", standing.reason)] if standing.reason else []
    rows += [("problem", problem) for problem in standing.problems]
    print(f"{standing.name}: {standing.state}, {verdict}{so_far}\n{table(rows)}")


async def list_notes(state: str | None, name: str | None, skipped: bool, as_json: bool) -> None:
    listed = False
    async with reading(state, name) as reader:
        async for note in reader.notes(skipped):
            listed = True
            if as_json:
                line = msgspec.structs.asdict(note)
                _print_json({k: v for k, v in line.items() if v or k != "traceback"})
            else:
                print(_describe(note))
    if not (listed or as_json):
        terminal.say("Nothing was skipped." if skipped else "Nothing has failed.")


def _describe(note: Note) -> str:
    attempts = f", after {note.attempts} attempts" if note.attempts > 1 else ""
    lines = [note.url, f"  {note.kind}: {note.message}{attempts}"]
    if note.referrer:
        lines.append(f"  linked from {note.referrer}")
    text = "\n".join(map(terminal.one_line, lines))
    if note.traceback:
        text += "\n" + textwrap.indent(terminal.safe(note.traceback.rstrip()), "    ")
    return text

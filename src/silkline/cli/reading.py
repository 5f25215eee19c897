"""The commands that read a crawl."""

import asyncio
import json
import textwrap
from argparse import Namespace

import msgspec

from silkline.cli import terminal
from silkline.cli.summary import table
from silkline.control.export import export as write_again
from silkline.control.finding import reading
from silkline.control.steering import as_given
from silkline.control.wording import changes_row, main_rows
from silkline.errors import OutputClosedError
from silkline.report import ListedRequest
from silkline.store.protocol import HostView


def status(options: Namespace) -> int:
    asyncio.run(_status(options))
    return 0


def failures(options: Namespace) -> int:
    asyncio.run(list_failures(options.state, options.name, options.skipped, options.json))
    return 0


def export(options: Namespace) -> int:
    return asyncio.run(_export(options))


async def _export(options: Namespace) -> int:
    async with reading(options.state, options.name) as reader:
        status = await reader.status()
        try:
            items, rejected = await write_again(reader, options.output, options.overwrite)
        except OutputClosedError:
            return 0
    flaws = ["has not finished"] * (status.state != "finished")
    flaws += ["is unhealthy"] * (not status.healthy)
    warning = f" The crawl {' and '.join(flaws)}." if flaws else ""
    terminal.say(f"Items exported from {reader.name}: {items:,}.{warning}")
    return 1 if rejected else 0


def _print_json(value: object) -> None:
    print(json.dumps(msgspec.to_builtins(value)))


async def _status(options: Namespace) -> None:
    async with reading(options.state, options.name) as reader:
        status = await reader.status()
    if options.json:
        _print_json(status)
        return
    verdict = "healthy" if status.healthy else "unhealthy"
    so_far = "" if status.state == "finished" else " so far"
    rows = [*main_rows(status, status.counters), ("items", f"{status.items:,}")]
    rows += changes_row(status.changes, status.counters)
    rows += [("worker", f"process {each.pid} on {each.machine}") for each in status.workers]
    rows += [("host", _host(each)) for each in status.hosts if each.queued or each.paused_for]
    rows += [("stopped", status.reason)] if status.reason else []
    rows += [("problem", problem) for problem in status.problems]
    print(f"{status.name}: {status.state}, {verdict}{so_far}\n{table(rows)}")


async def list_failures(state: str | None, name: str | None, skipped: bool, as_json: bool) -> None:
    listed = False
    async with reading(state, name) as reader:
        async for request in reader.listed(skipped):
            listed = True
            if as_json:
                line = msgspec.structs.asdict(request)
                _print_json(
                    {k: v for k, v in line.items() if v or k not in ("traceback", "redirects")}
                )
            else:
                print(_describe(request))
    if not (listed or as_json):
        terminal.say("Nothing was skipped." if skipped else "Nothing has failed.")


def _host(host: HostView) -> str:
    pace = f", one every {as_given(host.gap)} s" if host.gap else ""
    paused = f"; paused for {host.paused_for:.0f} s more: {host.why}" if host.paused_for else ""
    at_once = f" to {host.slots} at a time" if host.slots else ""
    slowed = f"; slowed{at_once}: {host.slowed}" if host.slowed else ""
    return f"{host.name}: {host.queued:,} left, {host.active} active{pace}{slowed}{paused}"


def _describe(request: ListedRequest) -> str:
    attempts = f", after {request.attempts} attempts" if request.attempts > 1 else ""
    lines = [request.url, f"  {request.kind}: {request.message}{attempts}"]
    if request.referrer:
        lines.append(f"  linked from {request.referrer}")
    text = "\n".join(map(terminal.one_line, lines))
    if request.traceback:
        text += "\n" + textwrap.indent(terminal.safe(request.traceback.rstrip()), "    ")
    return text

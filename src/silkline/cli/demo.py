"""`silkline demo`: the practice shop, crawled or left up."""

import asyncio
import json
import signal
import tempfile
from argparse import Namespace
from contextlib import ExitStack, suppress
from pathlib import Path

from silkline import api
from silkline.cli import progress
from silkline.cli.reading import list_failures
from silkline.cli.summary import table
from silkline.control.wording import main_rows
from silkline.demo import Shop
from silkline.errors import UsageError
from silkline.options.messages import duration
from silkline.run.runner import Runner
from silkline.site import Site


def demo(options: Namespace) -> int:
    port = (8000 if options.serve else 0) if options.port is None else options.port
    with ExitStack() as stack:
        try:
            shop = stack.enter_context(Shop(port=port))
        except (OSError, OverflowError) as error:
            raise UsageError(
                f"cannot listen on port {port} ({error}); try another --port"
            ) from None
        if not options.serve:
            return _crawl(shop.url, Path(stack.enter_context(tempfile.TemporaryDirectory())))
        print(f"The practice shop is at {shop.url} until you press Ctrl-C.", flush=True)
        with suppress(KeyboardInterrupt):
            signal.pause()
    return 0


def _crawl(url: str, folder: Path) -> int:
    print(f"A practice shop with some flaky pages is up at {url}\n")
    print(f"$ silkline crawl {url} -o pages.jsonl --delay 0.05", flush=True)
    pages, state = folder / "pages.jsonl", str(folder / "state.db")
    runner = Runner(api.prepare(Site(url), pages, None, None, {"delay": 0.05, "state": state}))
    with progress.showing(runner.totals, live=True, quiet=False):
        report = runner.run()
    if report.state != "finished":
        return report.exit_code
    print(
        f"Finished in {duration(report.seconds)}: {'healthy' if report.healthy else 'unhealthy'}."
    )
    print(table([*main_rows(report, report.counters), ("items", f"{report.items} in pages.jsonl")]))
    item = json.loads(pages.read_bytes().splitlines()[-1])
    print(f"\n$ tail -1 pages.jsonl\n{json.dumps(item, indent=2, ensure_ascii=False)}")
    for skipped in (False, True):
        print(f"\n$ silkline failures{' --skipped' if skipped else ''}")
        asyncio.run(list_failures(state, None, skipped, as_json=False))
    print("\nNext: `silkline demo --serve` leaves the shop up for commands of your own.")
    return report.exit_code

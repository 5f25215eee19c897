import json
import os
import sys
import textwrap
from collections import Counter
from contextlib import closing
from dataclasses import dataclass

import pytest

from silkline import crawl
from silkline.scrapy import adapt
from support.command import OUTPUT, QUICK, Running, json_lines
from support.site import ROBOTS

NO_PORTS = ("-s", "TELNETCONSOLE_ENABLED=0", "-s", "REMOTE_CONTROL_ENABLED=0")
# Searching for garbage takes a tenth of so short a run.
SCRAPY = "import gc, runpy; gc.disable(); runpy.run_module('scrapy', run_name='__main__')"
HEAD = """\
import json, pathlib, scrapy
from scrapy import Request, signals
SITE = {site!r}

class Recorded(scrapy.Spider):
    def closed(self, reason):
        stats = self.crawler.stats.get_stats()
        pathlib.Path("stats.json").write_text(json.dumps(stats, default=str))
"""


@dataclass
class Run:
    """What came of one command. `hits` counts each path in the server's log."""

    items: list
    stats: dict
    hits: Counter
    stderr: str


@pytest.fixture
def run_scrapy(silkline, tmp_path):
    """Run the real `scrapy` command to its end, where `silkline` runs."""

    # Scrapy's cookie middleware would download the public suffix list, as would a subclass.
    silkline.environment |= {
        "TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS": "",
        "TLDEXTRACT_CACHE": str(tmp_path / "suffixes"),
    }

    def run(*arguments):
        command = [sys.executable, "-c", SCRAPY, *map(str, arguments), *NO_PORTS]
        # It would load the system's certificates twice, and no site here has TLS.
        environment = silkline.environment | {"SSL_CERT_FILE": os.devnull}
        with closing(Running(command, cwd=silkline.directory, env=environment)) as running:
            return running.wait()

    return run


@pytest.fixture
def spider_file(tmp_path, site):
    """Write spider.py. `SITE` is the site's URL, and a `Recorded` spider saves its statistics."""

    def write(source):
        (tmp_path / "spider.py").write_text(
            HEAD.format(site=site.url("")) + textwrap.dedent(source)
        )
        return "spider.py"

    return write


@pytest.fixture
def both(run_scrapy, silkline, cli, site, tmp_path):
    """Run a file under Scrapy and then silkline, and check that the items are the same.

    `in_process` suits a spider that needs no reactor, no variable and none of Scrapy's middlewares.
    """

    def gather(feed, result):
        print(result.stderr)
        items = json_lines((tmp_path / feed).read_text())
        saved = tmp_path / "stats.json"
        stats = json.loads(saved.read_text()) if saved.exists() else {}
        saved.unlink(missing_ok=True)
        hits = Counter(hit.path for hit in site.hits() if hit.path != ROBOTS)
        site.forget()
        items.sort(key=lambda item: json.dumps(item, sort_keys=True))
        return Run(items, stats, hits, result.stderr)

    def run(file, *arguments, flags=(), exits=0, in_process=False):
        result = run_scrapy("runspider", file, "-o", "theirs.jsonl", *arguments)
        theirs = gather("theirs.jsonl", result)
        command = cli if in_process else silkline
        result = command.run("run", file, "-o", OUTPUT, *QUICK, *arguments, *flags, exits=exits)
        ours = gather(OUTPUT, result)
        differing = [item for item in ours.items if item not in theirs.items]
        assert differing == [item for item in theirs.items if item not in ours.items]
        assert ours.items == theirs.items
        return theirs, ours

    return run


@pytest.fixture
def run(site):
    """Crawl in this process into pages.jsonl. `paths` of the site become the `start_urls`."""

    def run(spider, *paths, settings=None, **options):
        run.adapter = adapt(spider, settings, start_urls=[site.url(path) for path in paths])
        return crawl(run.adapter, **{"output": OUTPUT, "delay": 0, "backoff": 0.01, **options})

    return run

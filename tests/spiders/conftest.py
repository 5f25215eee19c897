import os
import textwrap

import pytest

from silkline import crawl
from support.command import OUTPUT, QUICK


@pytest.fixture(autouse=True)
def _own_directory_and_no_proxy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def run(site):
    """Crawl in this process into pages.jsonl. `paths` of the site become the `start_urls`."""

    def run(spider, *paths, **options):
        arguments = {"start_urls": [site.url(path) for path in paths]} if paths else {}
        options = {"output": OUTPUT, "delay": 0, "backoff": 0.01, **options}
        return crawl(spider, arguments=arguments, **options)

    return run


@pytest.fixture
def spider_file(tmp_path, site):
    """Write spider.py, in which `SITE` is the site's URL, and return the command that runs it."""

    def write(source):
        head = f"from silkline import *\nSITE = {site.url('')!r}\n"
        (tmp_path / "spider.py").write_text(head + textwrap.dedent(source))
        return "run", "spider.py", "-o", OUTPUT, *QUICK

    return write

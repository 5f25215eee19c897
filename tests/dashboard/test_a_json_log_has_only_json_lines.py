import signal
from datetime import datetime

import pytest

from support.command import json_lines
from support.fleets import wait_to_say
from support.site import endless, hub

NOISY = """
import logging
import warnings

from silkline import Spider

class Noisy(Spider):
    name = "noisy"

    def __init__(self, url):
        self.start_urls = [url]

    def parse(self, response):
        logging.getLogger("library").warning("two\\nlines")
        warnings.warn("an old way")
        raise ValueError("no price")
"""


@pytest.mark.parametrize("workers", [1, 2])
def test_tracebacks_warnings_and_other_loggers_are_json(silkline, make_site, workers):
    (silkline.directory / "noisy.py").write_text(NOISY)
    options = "-a", f"url={make_site(hub(1)).url()}", "--workers", workers, "--log-format", "json"
    lines = json_lines(silkline.run("run", "noisy.py", *options, exits=1).stderr)
    assert all(datetime.fromisoformat(line["time"]).tzinfo for line in lines)
    logs = {line["logger"]: line for line in lines if line["event"] == "log"}
    assert logs["library"]["message"] == "two\nlines"
    assert "an old way" in logs["py.warnings"]["message"]
    assert any("ValueError: no price" in line.get("traceback", "") for line in lines)
    assert (lines[-1]["event"], lines[-1]["level"], lines[-1]["failed"]) == ("report", "error", 1)


def test_progress_and_a_stop_are_json(silkline, make_site):
    site = make_site(fallback=endless)
    crawl = silkline.start_crawl(site.url(), "--delay", 0.25, "--log-format", "json")
    wait_to_say(crawl, '"progress"')
    crawl.signal(signal.SIGTERM)
    lines = json_lines(crawl.wait(exits=143).stderr)
    assert "pending" in next(line for line in lines if line["event"] == "progress")
    assert lines[-1]["exit_code"] == 143


def test_a_refusal_is_json(silkline, site):
    (silkline.directory / "pages.jsonl").write_text("someone else's\n")
    *_, line = json_lines(silkline.crawl(site.url(), "--log-format", "json", exits=2).stderr)
    assert (line["event"], "--overwrite" in line["message"]) == ("error", True)

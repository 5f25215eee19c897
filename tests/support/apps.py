"""Small pages whose text comes from scripts, and one crawl of many of them."""

import json

from silkline import crawl
from support.command import Silkline
from support.programs import require
from support.site import Reply

BROWSER = "chromium-headless-shell"
PROSE = "<p>" + "These words were in the page as it was served. " * 6 + "</p>"
_HELPERS = """
const show = (text) => document.querySelector("#app").innerHTML = `<p>${text}</p>`;
const get = (url, options) => fetch(url, options).then((reply) => reply.json());
const sleep = (ms) => new Promise((done) => setTimeout(done, ms));
"""


def app(code, body="", head=""):
    """A shell. Its code has `show(text)`, `get(url)` and `sleep(ms)`, and may `await`."""
    script = f"<script>{_HELPERS}(async () => {{{code}\n}})()</script>"
    return f'<!doctype html><title>App</title>{head}<div id="app"></div>{body}{script}'


def data(value, **options):
    headers = {"Content-Type": "application/json", **options.pop("headers", {})}
    return Reply(headers=headers, body=json.dumps(value), **options)


def script(code, **headers):
    return Reply(headers={"Content-Type": "text/javascript", **headers}, body=code)


class Crawled:
    """A finished crawl, in a folder of its own. Its items and failures are by path."""

    def __init__(self, folder, site, spider, **options):
        require(BROWSER)
        state, command = options.get("state", folder / "state.db"), Silkline(folder)
        options = {"delay": 0, "backoff": 0.01, "per_host": 4, "state": state, **options}
        self.report = crawl(spider, output=folder / "pages.jsonl", **options)
        self.site, root = site, site.url("")

        def by_path(records):
            found = {record["url"].removeprefix(root): record for record in records}
            assert len(found) == len(records), "a page is there twice"
            return found

        self.items = by_path(command.items())
        self.failed = by_path(command.failures("--state", state))
        skipped = command.skipped("--state", state)
        self.skipped = by_path([each for each in skipped if each["kind"] != "call"])
        self.calls = by_path([each for each in skipped if each["kind"] == "call"])

    def text(self, path):
        assert path in self.items, self.failed.get(path) or self.skipped.get(path)
        return self.items[path]["text"]

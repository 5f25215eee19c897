"""Crawlee, tuned: crawlee_crawl.py URL OUTPUT CONCURRENCY

It has its plain HTTP crawler and lexbor, which is faster than the parsers that it comes with.
"""

import json
import logging
import sys
from pathlib import Path
from urllib.parse import urljoin

import uvloop
from crawlee import ConcurrencySettings
from crawlee.crawlers import HttpCrawler, HttpCrawlingContext
from crawlee.storage_clients import MemoryStorageClient
from selectolax.lexbor import LexborHTMLParser


async def main(root: str, output: str, concurrency: str) -> None:
    tasks = int(concurrency)
    crawler = HttpCrawler(
        storage_client=MemoryStorageClient(),
        # Fixed, or it would begin with fewer and scale up slowly.
        concurrency_settings=ConcurrencySettings(
            min_concurrency=tasks, desired_concurrency=tasks, max_concurrency=tasks
        ),
        # Work that this site does not need.
        use_session_pool=False,
        retry_on_blocked=False,
        configure_logging=False,
        # A broken link is no reason for a traceback.
        ignore_http_error_status_codes=[404],
    )
    # Building a Request only for the queue to drop it is most of a naive crawler's time.
    seen = {root}

    @crawler.router.default_handler
    async def titles(context: HttpCrawlingContext) -> None:
        url, response = context.request.url, context.http_response
        is_html = response.headers.get("content-type", "").startswith("text/html")
        if response.status_code != 200 or not is_html:
            return
        page = LexborHTMLParser(await response.read())
        title = page.css_first("title")
        await context.push_data({"url": url, "status": 200, "title": title and title.text()})
        hrefs = {(a.attrs["href"] or "").partition("#")[0].strip() for a in page.css("a[href]")}
        links = {urljoin(url, href) for href in hrefs} - seen
        if new := [link for link in links if link.startswith(root)]:
            seen.update(new)
            # "same-domain" would download the public suffix list.
            await context.add_requests(new, strategy="same-origin")

    await crawler.run([root])
    items = (await crawler.get_data()).items
    Path(output).write_text("".join(json.dumps(item) + "\n" for item in items))  # noqa: ASYNC240


if __name__ == "__main__":
    logging.basicConfig(level=logging.WARNING)
    uvloop.run(main(*sys.argv[1:]))

"""pycurl and lexbor and nothing else: bare_crawl.py URL OUTPUT CONCURRENCY

With no store, robots.txt, pace or retries, this shows what the libraries alone cost.
"""

import json
import sys
from collections import deque
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

import pycurl
from ada_url import join_url
from selectolax.lexbor import LexborHTMLParser


def download(waiting: deque[str], concurrency: int) -> Iterator[tuple[str, bytes]]:
    """Yield each HTML page until `waiting`, which the caller refills, runs dry."""
    multi = pycurl.CurlMulti()
    idle = [pycurl.Curl() for _ in range(concurrency)]
    active = {}
    while waiting or active:
        while waiting and idle:
            handle, url, body = idle.pop(), waiting.popleft(), BytesIO()
            handle.setopt(pycurl.URL, url)
            handle.setopt(pycurl.WRITEDATA, body)
            multi.add_handle(handle)
            active[handle] = url, body
        multi.perform()
        _, finished, failed = multi.info_read()
        for handle, _, message in failed:
            sys.exit(f"{active[handle][0]}: {message}")
        if not finished:
            multi.select(0.1)
        for handle in finished:
            url, body = active.pop(handle)
            is_html = (handle.getinfo(pycurl.CONTENT_TYPE) or "").startswith("text/html")
            if is_html and handle.getinfo(pycurl.RESPONSE_CODE) == 200:
                yield url, body.getvalue()
            multi.remove_handle(handle)
            idle.append(handle)


def links(page: LexborHTMLParser, url: str) -> Iterator[str]:
    for href in {(node.attrs["href"] or "").partition("#")[0] for node in page.css("a[href]")}:
        try:
            yield join_url(url, href)
        except ValueError:
            continue


def main(root: str, output: str, concurrency: str) -> None:
    seen, waiting = {root}, deque([root])
    with Path(output).open("w") as file:
        for url, body in download(waiting, int(concurrency)):
            page = LexborHTMLParser(body)
            title = page.css_first("title")
            item = {"url": url, "status": 200, "title": title.text() if title else None}
            file.write(json.dumps(item) + "\n")
            for link in links(page, url):
                if link not in seen and link.startswith(root):
                    seen.add(link)
                    waiting.append(link)


if __name__ == "__main__":
    main(*sys.argv[1:])

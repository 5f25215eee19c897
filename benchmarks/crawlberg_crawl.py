"""crawlberg, a crawler in Rust that writes Markdown: crawlberg_crawl.py URL OUTPUT CONCURRENCY"""

import asyncio
import json
import sys
from pathlib import Path

import crawlberg


async def main(root: str, output: str, concurrency: str) -> None:
    config = crawlberg.CrawlConfig(
        max_concurrent=int(concurrency),
        rate_limit_ms=0,
        stay_on_domain=True,
        soft_http_errors=True,
        download_documents=False,
        browser=crawlberg.BrowserConfig(mode="never"),
        ssrf=crawlberg.SsrfPolicy(deny_private=False),
    )
    result = await crawlberg.crawl(crawlberg.create_engine(config), root)
    with Path(output).open("w") as file:  # noqa: ASYNC230
        for page in result.pages:
            if page.status_code == 200 and page.content_type.startswith("text/html"):
                markdown = page.markdown.content if page.markdown else None
                item = {"url": page.url, "title": page.metadata.title, "markdown": markdown}
                file.write(json.dumps(item) + "\n")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))

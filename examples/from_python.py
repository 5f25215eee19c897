import asyncio

from products import Products

from silkline import crawl, stream

report = crawl(Products, output="catalogue.jsonl", delay=0, again=True)
print(report.items, report.healthy, report.counters["sold_out"])


async def dearest():
    items = [item async for item in stream(Products, delay=0)]
    return max(items, key=lambda item: float(item["price"]))


print(asyncio.run(dearest())["name"])

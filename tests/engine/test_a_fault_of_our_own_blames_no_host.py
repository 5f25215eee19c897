from contextlib import closing

import pytest

from silkline import Fetch, crawl
from support.command import OUTPUT, QUICK
from support.proxies import HttpProxy
from support.site import hub, reserve_port


@pytest.fixture
def dead_proxy():
    with closing(reserve_port("127.0.0.1")) as reserved:
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture
def urls(site):
    site.routes = hub(6)
    return [site.url(path) for path in site.routes]


@pytest.mark.parametrize("flags", [(), ("--ignore-robots",)], ids=str)
def test_a_dead_proxy_stops_fetch_and_spares_its_file(cli, urls, dead_proxy, state, flags):
    command = "fetch", *urls, "-o", OUTPUT, *QUICK, "--state", state, *flags
    cli.run(*command)
    good = cli.items()
    said = cli.run(*command, "--proxy", dead_proxy, "--patience", 0.5, exits=3).stderr
    assert dead_proxy in said
    assert (cli.items(), cli.failures("--state", state)) == (good, [])
    cli.run(*command)
    assert [item["status"] for item in cli.items()] == [200] * 6


def test_a_dead_proxy_among_others_costs_no_page(urls, dead_proxy):
    with HttpProxy() as proxy:
        proxies = [dead_proxy, proxy.url()]
        report = crawl(Fetch(*urls), output=OUTPUT, proxy=proxies, delay=0, retries=0)
    assert (report.done, report.failed) == (6, 0)


def test_a_lack_of_file_descriptors_stops_it_too(silkline, urls, spider, state):
    command = spider(f"""
        start_urls = {urls}

        def on_attempt(self, counters):
            import os, resource
            if os.environ.get("STARVE"):
                resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))

        def parse(self, response):
            yield {{"url": response.url}}
    """)
    command = *command, "-o", OUTPUT, "--again", "--state", state, "--ignore-robots"
    silkline.run(*command)
    silkline.environment["STARVE"] = "1"
    said = silkline.run(*command, "--patience", 0.5, exits=3).stderr
    assert ("file descriptors" in said, "Traceback" in said) == (True, False), said
    assert (len(silkline.items()), silkline.failures("--state", state)) == (6, [])

"""A worker that runs out of memory says so and stops, and the crawl can be resumed."""

import resource

import pytest

from support.site import hub

HOARDER = """
    start_urls = [SITE + "/"]
    hoard = None

    def parse(self, response):
        from os.path import exists
        is_greedy = response.url.endswith("/3") and exists("greedy")
        while is_greedy:
            self.hoard = self.hoard, float(len(response.url))
        yield {"url": response.url}
        yield from response.follow_all()
"""


def limit(megabytes):
    return lambda: resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20, megabytes << 20))


@pytest.mark.parametrize("workers", [1, 2])
def test_memory_that_is_used_up_bit_by_bit(site, silkline, cli, spider, tmp_path, workers):
    site.routes = hub(6)
    command = spider(HOARDER)
    (tmp_path / "greedy").touch()
    command = *command, "-o", "pages.jsonl", "--workers", workers
    said = silkline.run(*command, exits=3, preexec_fn=limit(600)).stderr
    assert "out of memory" in said
    assert "Traceback" not in said
    (tmp_path / "greedy").unlink()
    cli.run(*command)
    assert silkline.paths() == sorted(hub(6))


@pytest.mark.parametrize("workers", [1, 2])
def test_a_worker_that_cannot_stop_is_ended(site, silkline, spider, workers):
    site.routes = hub(2)
    command = spider("""
        start_urls = [SITE + "/"]

        def on_open(self):
            import mmap, resource, threading
            from silkline.run import memory_watch
            memory_watch._TO_STOP, hoard = 1, []
            most = resource.getrlimit(resource.RLIMIT_AS)[0]
            used = int(open("/proc/self/statm").read().split()[0]) * mmap.PAGESIZE
            hoard.append(mmap.mmap(-1, most - used - (20 << 20)))
            threading.Event().wait()
    """)
    said = silkline.run(*command, "--workers", workers, exits=3, preexec_fn=limit(600)).stderr
    assert "out of memory" in said


@pytest.mark.parametrize("workers", [1, 2])
def test_memory_that_fails_outside_a_callback(site, silkline, spider, workers):
    site.routes = hub(2)
    command = spider("""
        start_urls = [SITE + "/"]

        def on_open(self):
            from silkline.rules import robots
            robots.product_token = lambda _: bytes(1 << 40)

        def parse(self, response):
            yield {"url": response.url}
    """)
    said = silkline.run(*command, "--workers", workers, exits=3, preexec_fn=limit(2000)).stderr
    assert "out of memory" in said
    assert "Traceback" not in said

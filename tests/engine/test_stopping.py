"""Stops that the command can see coming: signals, a full disk and a closed pipe."""

import json
import resource
import signal
import subprocess

import pytest

from support.command import QUICK, json_lines, paths_of
from support.site import Gate, Reply, endless, hub, page, tree


def limit_file_size(running, size):
    """Make the disk seem full to a running command once any of its files has `size` bytes."""
    resource.prlimit(running.process.pid, resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.parametrize(("number", "exits"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_stops_cleanly_and_the_same_command_goes_on(site, silkline, cli, number, exits):
    site.routes = tree(60, delay=0.1)
    crawl = silkline.start_crawl(site.url())
    site.wait_for(6)
    crawl.signal(number)
    result = crawl.wait(exits)
    assert "Traceback" not in result.stderr
    assert "same command" in result.stderr or "silkline crawl" in result.stderr
    status = silkline.status()
    assert (status["state"], status["active"]) == ("paused", 0)
    assert 0 < len(silkline.items()) == status["items"] < 60

    site.routes = tree(60)
    cli.crawl(site.url())
    assert silkline.paths() == sorted(site.routes)


def test_ctrl_c_does_not_wait_for_a_stuck_request_or_fail_it(site, silkline):
    site.routes = {"/": page("/stuck"), "/stuck": Reply(delay=600)}
    crawl = silkline.start_crawl(site.url(), "--timeout", 600, "--retries", 0)
    site.wait_for(path="/stuck")
    crawl.signal(signal.SIGINT)
    crawl.wait(130, timeout=20)
    status = silkline.status()
    assert (status["pending"], status["failed"]) == (1, 0)


def test_ctrl_c_does_not_wait_for_a_paused_host(site, silkline):
    site.routes["/"] = Reply(429, {"Retry-After": 600})
    crawl = silkline.start_crawl(site.url())
    site.wait_for(path="/")
    crawl.signal(signal.SIGINT)
    crawl.wait(130, timeout=20)


def test_a_full_disk_exits_3_and_the_crawl_resumes_later(site, silkline, cli):
    site.routes = tree(200, text="Some words. " * 1000)
    site.routes["/"] = gate = Gate(site.routes["/"])
    crawl = silkline.start_crawl(site.url())
    site.wait_for(path="/")
    limit_file_size(crawl, 1_000_000)
    gate.open()
    assert "Traceback" not in crawl.wait(exits=3).stderr

    cli.crawl(site.url())
    assert silkline.paths() == sorted(site.routes)


def test_a_full_disk_under_the_output_alone_exits_3_and_loses_no_item(site, silkline, tmp_path):
    site.routes = hub(5)
    site.routes["/"] = gate = Gate(site.routes["/"])
    with (tmp_path / "full").open("ab") as full:
        full.truncate(50_000_000)
        crawl = silkline.start("crawl", site.url(), *QUICK, stdout=full)
    site.wait_for(path="/")
    limit_file_size(crawl, 50_000_000)
    gate.open()
    assert "Traceback" not in crawl.wait(exits=3).stderr

    result = silkline.run("crawl", site.url(), *QUICK)
    assert set(paths_of(json_lines(result.stdout))) == set(site.routes)


def test_a_closed_pipe_ends_the_crawl_quietly(site, silkline):
    site.fallback = endless
    crawl = silkline.start("crawl", site.url(), *QUICK, stdout=subprocess.PIPE)
    assert json.loads(crawl.process.stdout.readline())["url"] == site.url()
    crawl.process.stdout.close()
    result = crawl.wait(exits=None)
    assert result.exit_status in (0, 141, -signal.SIGPIPE), result.stderr
    assert "Traceback" not in result.stderr
    assert "BrokenPipe" not in result.stderr

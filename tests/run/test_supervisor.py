"""`--workers N`: several processes under one command."""

import os
import signal

import pytest

from support.command import json_lines, paths_of
from support.fleets import has_ended, status_of, wait_for_workers, wait_to_say
from support.site import Gate, endless, hub, page, tree
from support.waiting import wait_until


@pytest.fixture(params=["sqlite", "redis"])
def state(request, tmp_path):
    is_file = request.param == "sqlite"
    return tmp_path / "crawl.db" if is_file else request.getfixturevalue("server").url


def test_a_worker_that_dies_is_replaced(silkline, site, state):
    site.routes = tree(100) | {"/50": (gate := Gate(page()))}
    command = silkline.start_crawl(site.url(), "--state", state, "--workers", "2")
    site.wait_for(path="/50")
    for pid in wait_for_workers(state, 2):
        os.kill(pid, signal.SIGKILL)
    wait_to_say(command, "starting another")
    gate.open()
    assert command.wait().stderr.count("Finished in") == 1
    assert silkline.paths() == sorted(site.routes)


def test_ctrl_c_stops_every_worker_and_the_same_command_resumes(silkline, site, state):
    site.routes = tree(100, delay=0.01) | {"/50": (gate := Gate(page()))}
    arguments = site.url(), "--state", state, "--workers", "3"
    command = silkline.start_crawl(*arguments, process_group=0)
    site.wait_for(path="/50")
    workers = wait_for_workers(state, 3)
    os.killpg(command.process.pid, signal.SIGINT)
    assert "Traceback" not in command.wait(exits=130).stderr
    assert all(map(has_ended, workers))
    gate.open()
    silkline.crawl(*arguments)
    assert silkline.paths() == sorted(site.routes)


def test_workers_leave_cleanly_when_their_supervisor_is_killed(silkline, site, state):
    site.fallback = endless
    command = silkline.start_crawl(site.url(), "--state", state, "--workers=2", "--delay=0.02")
    site.wait_for(10)
    workers = wait_for_workers(state, 2)
    command.kill()
    wait_until(lambda: all(map(has_ended, workers)), "the workers to end")
    status = status_of(state)
    assert (status.workers, status.totals.active) == ([], 0)


def test_max_pages_counts_for_the_command_and_all_are_written(silkline, site, state):
    site.fallback = endless
    for total in 40, 80:
        said = silkline.crawl(site.url(), "--state", state, "--workers=3", "--max-pages=40").stderr
        assert len(silkline.items()) == len(set(silkline.paths())) == total
        assert f"items     {total} in" in said


def test_fresh_is_done_once_for_the_command(silkline, site, state):
    site.routes = hub(5)
    for _ in range(2):
        site.forget()
        silkline.crawl(site.url(), "--state", state, "--workers", "3", "--fresh")
        assert silkline.paths() == site.paths() == sorted(site.routes)


def test_items_on_standard_output_come_once_and_whole(silkline, site, state):
    site.routes = tree(60)
    result = silkline.run("crawl", site.url(), "--state", state, "--workers=3", "--delay=0")
    assert paths_of(json_lines(result.stdout)) == sorted(site.routes)

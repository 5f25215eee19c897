"""Progress and the closing summary, which go to standard error."""

import contextlib
import os
import pty
import re
import termios

from support.command import QUICK, json_lines, paths_of
from support.site import ROBOTS, Gate, Reply, hub, page, plain
from support.waiting import wait_until

ESCAPE = "\x1b["


def read_until_closed(terminal):
    shown = b""
    with contextlib.suppress(OSError):  # Linux reports the end of a terminal as an error.
        while chunk := os.read(terminal, 65536):
            shown += chunk
    os.close(terminal)
    return shown.decode()


def test_a_terminal_gets_a_display_that_is_redrawn_in_place(site, silkline):
    site.routes = hub(4) | {"/3": Reply(body=page(), delay=1)}
    silkline.environment["TERM"] = "xterm-256color"
    terminal, device = pty.openpty()
    termios.tcsetwinsize(device, (30, 100))
    crawl = silkline.start("crawl", site.url(), *QUICK, stderr=device)
    os.close(device)
    shown = read_until_closed(terminal)

    assert re.search(r"\x1b\[\d*[AFJK]|\r[^\r\n]", shown), "nothing was redrawn"
    assert shown.rfind(ESCAPE + "?25l") <= shown.rfind(ESCAPE + "?25h"), "the cursor stayed hidden"
    assert paths_of(json_lines(crawl.wait().stdout)) == sorted(site.routes)


def test_elsewhere_progress_comes_as_plain_lines_while_the_crawl_runs(site, silkline):
    gate = Gate(page())
    site.routes = hub(38) | {"/37": gate}
    crawl = silkline.start_crawl(site.url(), "--timeout", 600)
    wait_until(lambda: re.search(r"(?<![\w.])37(?![\w.]).*\n", crawl.stderr), "a progress line")
    gate.open()
    result = crawl.wait()
    assert ESCAPE not in result.stderr
    assert "\r" not in result.stderr
    assert result.stdout == ""


def test_the_summary_accounts_for_every_request_and_gives_the_next_command(site, silkline):
    site.routes = hub(47) | {f"/{number}": Reply(500) for number in range(1, 14)}
    site.routes[ROBOTS] = plain("User-agent: *\nDisallow: /3\n")
    summary = silkline.crawl(site.url(), "--retries", 0, exits=1).stderr
    for count, outcome in [(24, "done"), (12, "failed"), (11, "skipped")]:
        assert re.search(rf"\b{count}\b", summary), f"no count of {outcome} in:\n{summary}"
    assert "unhealthy" in summary.lower()
    assert "silkline failures" in summary


def test_quiet_says_less(site, silkline):
    site.routes = hub(3)
    usual = silkline.run("crawl", site.url(), *QUICK)
    quiet = silkline.run("crawl", site.url(), *QUICK, "--quiet")
    assert len(quiet.stderr) < len(usual.stderr)
    assert len(json_lines(quiet.stdout)) == 3

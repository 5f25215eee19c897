"""The commands that crawl."""

import logging
import sys
from argparse import Namespace
from collections.abc import Callable
from typing import Any

from msgspec.structs import asdict

from silkline import api
from silkline.cli import command_line, json_log, log_file, progress, terminal
from silkline.cli.loader import load_spider
from silkline.cli.parser import given_settings
from silkline.cli.summary import Command, summary
from silkline.cli.tuning import tune
from silkline.outputs.stdout import CLOSED, Unprinted
from silkline.report import Ending, Report
from silkline.run.plan import Plan
from silkline.run.runner import Runner
from silkline.site import Check, Fetch, Site
from silkline.spider import Spider


def crawl(options: Namespace) -> int:
    terms = _items(options) | _reach(options) | _login(options)
    return _run(lambda: Site(*options.urls, unique=options.unique, **terms), options)


def check(options: Namespace) -> int:
    tried = {name: getattr(options, name) for name in ("external", "assets", "fragments")}
    terms = tried | _reach(options) | _login(options)
    is_for_a_person = sys.stdout.isatty() and "-" not in options.output
    if is_for_a_person and not options.output:
        options.output = [Unprinted()]
    show = _show_links if is_for_a_person else None
    return _run(lambda: Check(*options.urls, **terms), options, show)


def _show_links(plan: Plan) -> None:
    from silkline.cli import link_report

    link_report.show(plan)


def _login(options: Namespace) -> dict[str, Any]:
    return {"login": options.login, "login_fields": options.login_field}


def _reach(options: Namespace) -> dict[str, Any]:
    names = "scope", "include", "exclude", "sitemap"
    return {"seed_files": options.seeds, **{name: getattr(options, name) for name in names}}


def _items(options: Namespace) -> dict[str, Any]:
    names = "fields", "types", "content", "drop", "plain_links", "chunk_size"
    return {name: getattr(options, name) for name in names}


def fetch(options: Namespace) -> int:
    terms = _items(options) | _login(options)
    return _run(lambda: Fetch(*options.urls, seed_files=options.seeds, **terms), options)


def run(options: Namespace) -> int:
    wanted = options.file, options.spider, options.arguments, options.scrapy_settings
    return _run(lambda: load_spider(*wanted), options)


def _run(
    make_spider: Callable[[], Spider],
    options: Namespace,
    show: Callable[[Plan], None] | None = None,
) -> int:
    """The spider is made only once --log-file is open, which then hears why it could not be."""
    as_json = options.log_format == "json"
    with log_file.logging_to(options.log_file, as_json) as file:
        given = given_settings(options)
        plan = api.prepare(make_spider(), options.output, None, None, given)
        plan.command = command_line.to_go_on(options.typed)
        report = _crawl(plan, options)
        if show and report.ending not in (Ending.STOPPED, Ending.INTERRUPTED):
            show(plan)
        text = summary(report, Command(options.typed, plan.spider.settings, given))
        level = "error" if report.exit_code else "info"
        if file:
            file.say(text, "report", level, **asdict(report))
    if as_json:
        json_log.say("report", level, **asdict(report))
    elif report.reason != CLOSED and (report.exit_code or not options.quiet):
        terminal.say(text)
    return report.exit_code


def _crawl(plan: Plan, options: Namespace) -> Report:
    runner, spider = Runner(plan), plan.spider
    tune(spider.settings.concurrency, is_built_in=options.command != "run")
    outputs = [*options.output, *spider.outputs] or ["-"]
    live = not (sys.stdout.isatty() and "-" in [*outputs, *spider.settings.changes])
    as_json = options.log_format == "json"
    with progress.showing(runner.totals, live, options.quiet, as_json, options.verbose):
        for line in options.misspelt:
            logging.getLogger("silkline").warning("%s", line)
        return runner.run()

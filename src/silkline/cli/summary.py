"""The closing summary: every request accounted for, the verdict, and what to type next."""

import shlex
from pathlib import Path
from typing import Any, NamedTuple

from silkline.cli import command_line
from silkline.cli.terminal import one_line
from silkline.control.wording import changes_row, empty_pages, main_rows, skip_warnings
from silkline.options.messages import duration
from silkline.options.settings import Settings
from silkline.report import Ending, Report
from silkline.rules import health
from silkline.rules.counters import (
    CONTENT_MATCHED,
    CONTENT_UNMATCHED,
    FILES_MISSING,
    OUTSIDE_ASSETS,
    PAGES_FOR_FILES,
    PDFS_PASSED_OVER,
    RENDERED,
    STOOD_IN,
    WALL_PAGES,
)
from silkline.run.terms import HIDDEN
from silkline.site.check import BROKEN_SKIPS

_STDOUT = "standard output"


class Command(NamedTuple):
    """What was asked for. An option may be in force without having been typed."""

    typed: list[str]
    settings: Settings
    given: dict[str, Any]  # by a flag, the environment or --config, as opposed to by the spider

    @property
    def name(self) -> str:
        return self.typed[0]


def table(rows: list[tuple[str, str]]) -> str:
    return "\n".join(f"  {label:<9} {one_line(text)}" for label, text in rows)


def summary(report: Report, command: Command) -> str:
    took = duration(report.seconds)
    if report.reason is None:
        head = f"Finished in {took}: {'healthy' if report.healthy else 'unhealthy'}."
    elif report.ending is Ending.AT_LIMIT:
        head = f"Stopped at {report.reason} after {took}."
    elif report.ending is Ending.UNHEALTHY:
        head = f"Stopped at {report.reason} after {took}: unhealthy."
    else:
        head = f"Stopped after {took} with work left: {one_line(report.reason).rstrip('.')}."
    rows = main_rows(report, report.counters)
    rows.append(("items", _items(report)))
    for output in report.outputs:
        good, partial, slash = output.rpartition(".partial")
        if partial and slash in ("", "/"):
            rows.append(("", f"{good}{slash} is untouched until a healthy finish"))
    if report.changes is not None:
        rows += changes_row(report.changes, report.counters)
        rows.append(("", _places(report.feeds) or "the feed is untouched until a healthy finish"))
    rows += [("problem", problem) for problem in _problems(report, command)]
    warnings = skip_warnings(report.counters)
    if not report.reason and (why := health.why_so_small(report, report.counters)):
        warnings.insert(0, ("note", why))
    warned = any(label == "warning" for label, _ in warnings)
    steps = filter(None, [_to_read(report, warned), _to_run(report, command)])
    rows += [
        *warnings,
        *_notes(report, command),
        *(("" if n else "next", step) for n, step in enumerate(steps)),
    ]
    return f"{head}\n{table(rows)}"


def _notes(report: Report, command: Command) -> list[tuple[str, str]]:
    counters = report.counters
    is_a_problem = report.reason is None and health.is_mostly_shells(report, counters)
    notes = [] if is_a_problem else empty_pages(counters)
    is_auto = command.given.get("render") == "auto"
    if is_auto and (plain := report.pages - counters.get(RENDERED, 0)) > 0:
        notes.append(f"pages taken as served: {plain:,}; --render always runs their scripts too")
    if pdfs := counters.get(PDFS_PASSED_OVER):
        notes.append(f"PDFs passed over: {pdfs:,}; --types html,pdf reads them")
    if counters.get(OUTSIDE_ASSETS):
        notes.append("assets on other sites were not tried; --external tries them")
    if pages := counters.get(PAGES_FOR_FILES):
        notes.append(
            f"links named like files that gave a web page, which may be a login: {pages:,}"
        )
    if (empty := counters.get(CONTENT_UNMATCHED)) and counters.get(CONTENT_MATCHED):
        notes.append(f"pages with no text, as --content finds nothing in them: {empty:,}")
    return [("note", note) for note in notes]


def _items(report: Report) -> str:
    written = f"{report.written:,} of " if report.written < report.items else ""
    refused = f", less {n:,} refused" if (n := report.counters.get("failed/output")) else ""
    return f"{written}{report.items:,} {_places(report.outputs)}".strip() + refused


def _places(outputs: list[str]) -> str:
    kept = ", ".join(each for each in outputs if each != _STDOUT)
    return " and ".join([f"in {kept}"] * bool(kept) + [f"sent to {_STDOUT}"] * (_STDOUT in outputs))


def _problems(report: Report, command: Command) -> list[str]:
    """`check` works by rules that its user did not write, so those are put in other words."""
    if command.name != "check" or command.given.get("fail_if"):
        return report.problems
    others = [problem for problem in report.problems if "--fail-if" not in problem]
    if unchecked := report.counters.get("skipped/unchecked"):
        others.insert(0, f"pages of the site that could not be checked: {unchecked:,}")
    skips = sum(report.counters.get(f"skipped/{kind}", 0) for kind in BROKEN_SKIPS)
    broken = report.items if report.reason is None else report.failed + skips
    return [f"broken links: {broken:,}"] * bool(broken and report.problems) + others


def _to_read(report: Report, warned: bool) -> str | None:
    """The command that explains the summary."""
    skips_matter = warned or (report.skipped and not report.healthy and not report.failed)
    if report.failed:
        also = " (and with --skipped, for the warnings)" if warned else ""
        return f"silkline failures{_where(report)}{also}"
    return f"silkline failures --skipped{_where(report)}" if skips_matter else None


def _to_run(report: Report, command: Command) -> str | None:
    """The command that takes the crawl further, unless that is just the same one anew."""
    if report.reason is not None:
        return f"run the same command{' without --fresh' * command.settings.fresh} to go on"
    if health.is_mostly_shells(report, report.counters) and not report.counters.get(RENDERED):
        return _with_flag(command, "--render", "auto")
    if command.name == "check":
        return None
    is_again = command.given.get("again")
    repeats = command.settings.remembers_pages or (is_again and "--again" not in command.typed)
    again = "run the same command" if repeats else _with_flag(command, "--again")
    if report.counters.get(WALL_PAGES) and not report.healthy:
        return f"once the wall has gone: {again}"
    if report.counters.get(FILES_MISSING) and not report.healthy:  # their items have been written
        return f"to ask for the missing files again: {again}"
    if health.failures_that_count(report, report.counters) and not report.healthy:
        if report.failed == report.counters.get("failed/output"):  # no request is to blame
            return f"once the output can hold those items: {again}"
        if report.counters.get(STOOD_IN):  # those are not queued again, as they have their items
            return "run the same command to ask for the failed pages again"
        return _with_flag(command, "--retry-failed")
    if any("--max-shrink" in problem for problem in report.problems):
        return "if the site really shrank: " + _with_flag(command, "--max-shrink=100")
    starts_anew = command.name == "fetch" or report.outputs in ([], [_STDOUT])
    if starts_anew or repeats or is_again or command.settings.fresh:
        return None
    return "for a new run: " + _with_flag(command, "--again")


def _where(report: Report) -> str:
    """The options that lead a reading command to this crawl."""
    path = Path(report.location)
    if path.parent == Path(".silkline") and path.stem == report.name:
        return f" --name {report.name}" if len(list(path.parent.glob("*.db"))) > 1 else ""
    name = f" --name {report.name}" if "://" in report.location else ""
    return f" --state {shlex.quote(report.location)}{name}"


def _with_flag(command: Command, *flag: str) -> str:
    """The line to type, unless it would show a secret or would still discard the state."""
    words, is_fresh = command_line.to_go_on(command.typed), command.settings.fresh
    if any(HIDDEN in word for word in words) or (is_fresh and "--fresh" not in command.typed):
        return f"the same command with {' '.join(flag)}{' and without --fresh' * is_fresh}"
    end = words.index("--") if "--" in words else len(words)
    return shlex.join(["silkline", *words[:end], *flag, *words[end:]])

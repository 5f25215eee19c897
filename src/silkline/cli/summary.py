"""The closing summary: every request accounted for, the verdict, and what to type next."""

import shlex
from pathlib import Path

from silkline.cli.terminal import one_line
from silkline.report import Report, Totals
from silkline.values import duration

_FLAGGED = {
    "trap": "links cut off as a likely trap",
    "private": "links to private addresses",
    "bad_seed": "lines of the seeds that are not URLs",
    "sitemap": "sitemaps missing or left unread",
}


def accounts(totals: Totals, counters: dict[str, int]) -> list[tuple[str, str]]:
    """Rows of a label and its text."""
    parts = [f"{totals.done:,} done", f"{totals.failed:,} failed", f"{totals.skipped:,} skipped"]
    parts += [
        f"{n:,} {s}" for n, s in ((totals.pending, "pending"), (totals.active, "active")) if n
    ]
    rows = [("requests", ", ".join(parts))]
    for label, prefix in ("failed", "failed/"), ("skipped", "skipped/"), ("replies", "status/"):
        found = sorted((k, n) for k, n in counters.items() if k.startswith(prefix))
        if found:
            rows.append((label, ", ".join(f"{k.removeprefix(prefix)} ({n:,})" for k, n in found)))
    if retries := counters.get("retry/count"):
        rows.append(("retries", f"{retries:,}"))
    return rows


def table(rows: list[tuple[str, str]]) -> str:
    return "\n".join(f"  {label:<9} {one_line(text)}" for label, text in rows)


def summary(report: Report, command: list[str]) -> str:
    took = duration(report.seconds)
    if report.reason is None:
        head = f"Finished in {took}: {'healthy' if report.healthy else 'unhealthy'}."
    elif report.exit_code == 0:
        head = f"Stopped at {report.reason} after {took}."
    else:
        head = f"Stopped after {took} with work left: {one_line(report.reason).rstrip('.')}."
    rows = accounts(report, report.counters)
    written = f"{report.written:,} of " if report.written < report.items else ""
    rows.append(("items", f"{written}{report.items:,} in {', '.join(report.outputs)}"))
    for partial in (each for each in report.outputs if each.endswith(".partial")):
        rows.append(("", f"{partial.removesuffix('.partial')} is untouched until a healthy finish"))
    rows += [("problem", problem) for problem in report.problems]
    flagged = {k: text for k, text in _FLAGGED.items() if report.counters.get(f"skipped/{k}")}
    rows += [
        ("warning", f"{text}: {report.counters[f'skipped/{k}']:,}") for k, text in flagged.items()
    ]
    if flagged and report.healthy:
        rows.append(("next", f"silkline failures --skipped{_where(report)}"))
    rows += [("next", step) for step in _next_steps(report, command)]
    return f"{head}\n{table(rows)}"


def _next_steps(report: Report, command: list[str]) -> list[str]:
    where = _where(report)
    steps = [f"silkline failures{where}"] if report.failed else []
    if report.reason is not None:
        once = " without --fresh" if "--fresh" in command else ""
        return [*steps, f"run the same command{once} to go on"]
    if report.failed and not report.healthy and command[:1] != ["check"]:
        return [*steps, _with_flag(command, "--retry-failed")]
    if any("--max-shrink" in problem for problem in report.problems):
        return [*steps, "if the site really shrank: " + _with_flag(command, "--max-shrink=100")]
    if report.skipped and not report.healthy:
        steps.append(f"silkline failures --skipped{where}")
    return steps or [_with_flag(command, "--again")]


def _where(report: Report) -> str:
    """The options that lead a reading command to this crawl."""
    path = Path(report.location)
    if path.parent == Path(".silkline") and path.stem == report.name:
        return f" --name {report.name}" if len(list(path.parent.glob("*.db"))) > 1 else ""
    name = f" --name {report.name}" if "://" in report.location else ""
    return f" --state {shlex.quote(report.location)}{name}"


def _with_flag(command: list[str], flag: str) -> str:
    secret = ("-a", "-H", "--header", "--auth", "--proxy", "--notify", "-s")
    if any(word.startswith(secret) or "@" in word for word in command):
        return f"the same command with {flag}"
    kept = (word for word in command if word not in ("--again", "--fresh", "--retry-failed"))
    return shlex.join(["silkline", *kept, flag])

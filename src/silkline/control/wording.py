"""A crawl's counters in words, for the summary, `status` and the dashboard."""

from silkline.report import Totals
from silkline.rules.counters import (
    CALLS_REFUSED,
    FILES_KEPT,
    FILES_MISSING,
    GUEST_PAGES,
    INCOMPLETE,
    ITEMS_INCOMPLETE,
    ITEMS_WAITING,
    KEPT,
    NOT_MODIFIED,
    RENDERED,
    SHELLS,
    SHELLS_READ,
    STOOD_IN,
    UNASKED,
    UNUSABLE,
    WALL_PAGES,
)

_FLAGGED = {
    "trap": "links cut off as a likely trap",
    "action": "links left alone, as they seem to act",
    "unjudged": "links that could not be judged",
    "call": "failed calls that pages were kept without",
    "private": "links to private addresses",
    "bad_seed": "lines of the seeds that are not URLs",
    "sitemap": "sitemaps missing or left unread",
}
_FILES = {
    FILES_KEPT: "kept",
    FILES_MISSING: "missing",
    ITEMS_INCOMPLETE: "items without theirs",
    ITEMS_WAITING: "items waiting for theirs",
}
_REMEMBERED = {
    NOT_MODIFIED: "not modified",
    UNASKED: "not asked for",
    STOOD_IN: "in place of a failed page",
    UNUSABLE: "downloaded in full (no ETag or Last-Modified, or no-store or Vary)",
}
_DETAILS = {
    "walls": {
        "walls/found": "found",
        WALL_PAGES: "pages let through before one was seen",
        "walls/probes": "requests to probe for one",
    },
    "hosts": {"host/pauses": "pauses", "host/slowdowns": "calls for a slower pace"},
    "scripts": {
        SHELLS: "pages empty without them",
        "render/spared": "pages spared rendering",
        INCOMPLETE: "pages kept despite a failed call",
        CALLS_REFUSED: "calls not sent",
    },
    "logins": {"login/count": "made", GUEST_PAGES: "pages seen as a guest"},
}


def main_rows(totals: Totals, counters: dict[str, int]) -> list[tuple[str, str]]:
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
    if rendered := counters.get(RENDERED):
        calls = counters.get("render/calls", 0)
        rows.append(("rendered", f"{rendered:,}; requests made by those pages: {calls:,}"))
    rows += _counted("memory", _REMEMBERED, counters) + _counted("files", _FILES, counters)
    if retries := counters.get("retry/count"):
        rows.append(("retries", f"{retries:,}"))
    return rows


def changes_row(changes: dict[str, int] | None, counters: dict[str, int]) -> list[tuple[str, str]]:
    if changes is None:
        return []
    text = ", ".join(f"{count:,} {kind}" for kind, count in changes.items())
    return [("changes", "; ".join([text, *not_removed(counters)]))]


def not_removed(counters: dict[str, int]) -> list[str]:
    kept = counters.get(KEPT)
    return [f"{kept:,} missing but not removed, as pages failed or may have"] if kept else []


def detail_rows(counters: dict[str, int]) -> list[tuple[str, str]]:
    """More rows, for where there is room."""
    return [row for label, words in _DETAILS.items() for row in _counted(label, words, counters)]


def skip_warnings(counters: dict[str, int]) -> list[tuple[str, str]]:
    return [
        ("warning", f"{text}: {count:,}")
        for kind, text in _FLAGGED.items()
        if (count := counters.get(f"skipped/{kind}"))
    ]


def empty_pages(counters: dict[str, int]) -> list[str]:
    """A note on the pages whose text comes from scripts, if any was lost."""
    shells = counters.get(SHELLS, 0)
    if shells and not counters.get(RENDERED):
        return [f"pages that are empty without scripts: {shells:,}; try --render auto"]
    unread = shells - counters.get(SHELLS_READ, 0)
    return [f"pages that came out empty: {unread:,}"] if shells and unread else []


def _counted(label: str, words: dict[str, str], counters: dict[str, int]) -> list[tuple[str, str]]:
    parts = [f"{n:,} {what}" for name, what in words.items() if (n := counters.get(name))]
    return [(label, ", ".join(parts))] if parts else []

"""Everything that silkline itself counts. `--fail-if` and the reference page are made from this."""

# Those that other rules read.
BROKEN_LINKS = "links/broken"
FORBIDDEN_LINKS = "links/forbidden"
WALL_PAGES = "walls/pages_let_out"
CALLBACK_ERRORS = "callback/errors"
MISSING = "items/missing/"
ERRBACK_ITEMS = "items/from_errbacks"
PLAIN_STATUSES = "items/plain_statuses"
GUEST_PAGES = "login/guest_pages"
OUTSIDE_ASSETS = "links/outside_assets"
PDFS_PASSED_OVER = "pages/pdfs_passed_over"
CONTENT_MATCHED = "content/matched"
CONTENT_UNMATCHED = "content/unmatched"
SHELLS = "pages/shells"
SHELLS_READ = "pages/shells_read"
RENDERED = "render/pages"
INCOMPLETE = "render/incomplete"
CALLS_REFUSED = "render/calls_refused"
UNASKED = "remembered/unasked"
NOT_MODIFIED = "remembered/not_modified"
STOOD_IN = "remembered/stood_in"
STOOD_IN_ITEMS = "remembered/stood_in_items"
UNUSABLE = "remembered/unusable"
CHANGES = "changes/"
CHANGE_KINDS = ("added", "changed", "removed", "unchanged")
REMOVED = "changes/removed"
KEPT = "changes/kept"
MISSING_KEYS = "changes/missing_keys"
DOUBLED_KEYS = "changes/doubled_keys"
FILES_KEPT = "files/kept"
FILES_MISSING = "files/missing"
PAGES_FOR_FILES = "files/pages_instead"
ITEMS_INCOMPLETE = "items/incomplete"
ITEMS_WAITING = "items/waiting"
LEFT_OUT = "left_out/"

FAULT_KINDS = ("dns", "connect", "tls", "timeout", "protocol", "too_large", "render")
FAILURE_KINDS = (
    *FAULT_KINDS,
    *("http", "redirect_loop", "host_down", "blocked", "rejected", "callback", "crashed"),
    *("output", "bad_seed", "unreadable"),
)
SKIP_KINDS = (
    *("robots", "scope", "not_html", "noindex", "trap", "private", "sitemap"),
    *("bad_seed", "bad_url", "placeholder", "merged", "call"),
    *("duplicate", "logout", "action", "no_anchor", "unjudged", "unchecked"),
)

# A word in capitals stands for many counters.
MEANINGS = {
    "pending": "Requests that are waiting",
    "active": "Requests that a worker has in hand",
    "done": "Requests whose callback returned",
    "failed": "Requests listed by `silkline failures`",
    "skipped": "Requests and links listed by `silkline failures --skipped`",
    "items": "Items that were kept",
    "pages": "Requests that reached a callback or gave an item, as `--max-pages` counts them",
    "status/CODE": "Replies with that status, as in `status/404`",
    "robots/status/CODE": "The same, for robots.txt",
    "bytes": "The size of the bodies received, decompressed",
    "failed/KIND": "Failed requests of that kind",
    "skipped/KIND": "Skipped requests of that kind",
    "error/KIND": "Attempts that got no whole reply, as in `error/timeout`",
    "retry/count": "Retries",
    "retry/max_reached": "Requests that used up their retries",
    "redirect/count": "Redirects that were followed",
    "proxy/rests": "Times that a proxy was rested, as it failed with a host where another did not",
    "host/pauses": "Times that a host was paused",
    "host/slowdowns": "Replies and timeouts that called for a slower pace",
    "walls/probes": "Requests that were made only to see whether there is a wall",
    "walls/found": "Times that there was one, or that every page failed",
    WALL_PAGES: "Pages that got a wall's answer before it was seen",
    "cache/hits": "Replies that came from `--cache`",
    NOT_MODIFIED: "Pages that came from the memory, as the site answered 304",
    UNASKED: "Pages that came from the memory with no request, under `--max-age`",
    STOOD_IN: "Pages that failed, and came from the memory in their place",
    STOOD_IN_ITEMS: "The items that those gave",
    UNUSABLE: "Pages that came in full, as they have no validator, vary or forbid a copy",
    "login/count": "Logins",
    GUEST_PAGES: "Pages that offered to log in despite `--login` or `--cookies`",
    "duplicates": "Links that were dropped as seen",
    BROKEN_LINKS: "Links on pages that gave 404 or 410",
    FORBIDDEN_LINKS: "Links on pages that gave 401 or 403, while other pages still worked",
    "links/out_of_scope": "Links that `crawl` found out of scope, each time that it found them",
    "links/nofollow": "New links in scope on pages that said `nofollow`",
    "links/too_deep": "A spider's requests that were past `--depth`",
    "links/malformed": "Links that are not URLs",
    OUTSIDE_ASSETS: "Files on other sites that `check --assets` did not try, each time it met them",
    "pages/nofollow": "Pages that said `nofollow`",
    PDFS_PASSED_OVER: "PDFs that were not read, as `--types` does not have `pdf`",
    CONTENT_MATCHED: "Pages in which the selector of `--content` found something",
    CONTENT_UNMATCHED: "Pages in which it found nothing",
    SHELLS: "Pages that were empty, as their text comes from scripts",
    SHELLS_READ: "Those of them in which a spider found data all the same",
    RENDERED: "Times that a page was rendered",
    "render/spared": "Pages that `--render auto` left alone, having gained nothing on their like",
    "render/calls": "Requests that rendered pages made themselves",
    CALLS_REFUSED: "Those that were not sent, by robots.txt or `--skip-calls`",
    INCOMPLETE: "Rendered pages that were kept though a script or a data call of theirs failed",
    "sitemap/count": "Sitemaps that were read",
    "sitemap/urls": "Their URLs that were in scope",
    "sitemap/out_of_scope": "Their other URLs",
    ERRBACK_ITEMS: "Items that errbacks gave, which the health rules leave out",
    FILES_KEPT: "Files that were downloaded, or found unchanged",
    FILES_MISSING: "Files that items wanted and did not get",
    PAGES_FOR_FILES: "Links named like files for which `crawl --files` got a web page",
    ITEMS_INCOMPLETE: "Items with an `error` in the place of a file",
    ITEMS_WAITING: "Items that are waiting for their files now",
    LEFT_OUT + "NAME": "Times that a Scrapy project asked for this, which silkline does not run",
    "items/dropped": "Items that `process_item` dropped",
    MISSING + "FIELD": "Items that lack one of `--required-fields`",
    PLAIN_STATUSES: "Answers such as 404, which `fetch` gives as results and not as errors",
    "changes/added": "Items whose key the last healthy run did not have",
    "changes/changed": "Items that differ from that run's",
    REMOVED: "Items of that run that are gone",
    "changes/unchanged": "Items that are as they were",
    KEPT: "Items that are missing and not removed, as a page has failed or may have",
    MISSING_KEYS: "Items that lack their `--key`",
    DOUBLED_KEYS: "Items with the `--key` of an earlier one",
    CALLBACK_ERRORS: "Callbacks and errbacks that raised",
    "log/error": "Errors that were logged",
    "log/warning": "Warnings that the spider logged",
}

OF_THE_FEED = tuple(name for name in MEANINGS if name.startswith(CHANGES))
BUILT_IN = (
    *(name for name in MEANINGS if name.islower()),
    *(f"failed/{kind}" for kind in FAILURE_KINDS),
    *(f"skipped/{kind}" for kind in SKIP_KINDS),
    *(f"error/{kind}" for kind in FAULT_KINDS),
)
"""Every name but those of statuses and missing fields."""


def changes_in(counters: dict[str, int]) -> dict[str, int]:
    """How many items were added, changed, removed and left unchanged."""
    return {kind: counters.get(CHANGES + kind, 0) for kind in CHANGE_KINDS}

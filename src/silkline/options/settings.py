"""Every option of a crawl, declared once. Flags and the reference page are made from these."""

import math
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import timedelta
from typing import Any, Literal, Self, TypeVar

from silkline.errors import UsageError
from silkline.options import messages, values
from silkline.options.hosts import host_names, read_hosts

T = TypeVar("T")
PACE, LIMITS, TRAPS, FAILURE, REQUESTS, BROWSER, HEALTH, RUNS, LATER = GROUPS = (
    "pace",
    "limits",
    "traps",
    "retries",
    "requests",
    "JavaScript",
    "health",
    "state and runs",
    "keeping a crawl fresh",
)


@dataclass(frozen=True)
class Option:
    """How one setting is read and shown. A setting with no `metavar` is a switch."""

    group: str
    metavar: str | None
    read: Callable[[Any], Any]
    help: str
    repeatable: bool = False
    flags: tuple[str, ...] = ()
    has_flag: bool = True  # or else only Python, a --config file or the environment can give it


def _option(
    default: T, group: str, metavar: str | None, read: Callable[[Any], Any], text: str, **more: Any
) -> T:
    option = Option(group, metavar, read, text, **more)
    return field(default_factory=lambda: default, metadata={"option": option})


def _switch(group: str, text: str) -> bool:
    return _option(False, group, None, values.switch, text)


_count = values.number(int, 0)
_positive = values.number(int, 1)
_seconds = values.number(float, 0)
_percent = values.number(float, 0, 100)
_deadline = values.number(float, 0.001, math.inf)


@dataclass(frozen=True, kw_only=True, repr=False)
class Settings:
    """The options of a crawl. Each is also a flag: `per_host` is `--per-host`.

    A wrong value or a misspelt name raises `UsageError`.
    """

    concurrency: int = _option(64, PACE, "N", _positive, "requests in flight in each worker")
    per_host: int = _option(2, PACE, "N", _positive, "requests in flight to one host name")
    delay: float = _option(
        0.25, PACE, "S", _seconds, "least seconds between request starts to one host name"
    )
    pace_by: Literal["host", "domain"] | None = _option(
        None,
        PACE,
        "host|domain",
        values.choice("host", "domain"),
        "with domain, all names under a registrable domain share one pace, slots and pauses"
        " (default: domain with --scope domain or any, else host)",
    )
    workers: int = _option(1, PACE, "N", values.number(int, 1, 256), "processes on this machine")
    ignore_robots: bool = _switch(PACE, "disregard robots.txt, noindex and nofollow")
    ignore_meta_robots: bool = _switch(PACE, "disregard a page's noindex and nofollow")
    max_crawl_delay: float = _option(
        300.0, PACE, "S", _seconds, "skip a site whose robots.txt asks for a longer Crawl-delay"
    )

    depth: int | None = _option(
        None, LIMITS, "N", _count, "follow links at most N clicks from a seed"
    )
    max_pages: int | None = _option(
        None, LIMITS, "N", _positive, "stop after N more pages; the same command goes on"
    )
    max_time: float | None = _option(
        None, LIMITS, "S", _deadline, "stop after S seconds; the same command goes on"
    )
    timeout: float = _option(30.0, LIMITS, "S", _deadline, "seconds for one whole reply")
    max_size: int | str = _option(
        32 << 20, LIMITS, "SIZE", values.size, "largest body after decompression, such as 100MB"
    )
    callback_timeout: float = _option(300.0, LIMITS, "S", _deadline, "seconds for one callback")

    max_links: int = _option(250_000, TRAPS, "N", _positive, "most links on a page or in a sitemap")
    max_url_length: int = _option(4096, TRAPS, "N", _positive, "longest URL that is followed")
    max_repeats: int = _option(3, TRAPS, "N", _positive, "most times one segment may be in a path")
    max_calendar: int = _option(
        500,
        TRAPS,
        "N",
        _count,
        "most steps in a row through a calendar; see docs/reference/limits.md",
    )
    max_combinations: int = _option(
        1000,
        TRAPS,
        "N",
        _count,
        "most URLs of one path that combine three filters or more; see docs/reference/limits.md",
    )
    max_barren: int = _option(
        10,
        TRAPS,
        "N",
        _positive,
        "how many pages of one shape may give nothing new, for each that does; see"
        " docs/reference/limits.md",
    )
    max_chain: int = _option(
        10_000,
        TRAPS,
        "N",
        _count,
        "most pages in a row that lead only to the next one; see docs/reference/limits.md",
    )

    retries: int = _option(3, FAILURE, "N", _count, "further attempts after a failed one")
    backoff: float = _option(
        1.0, FAILURE, "S", _seconds, "wait before the first retry; it doubles each time"
    )
    retry_status: Collection[int] = _option(
        frozenset({408, 429, 500, 502, 503, 504, 522, 524}),
        FAILURE,
        "CODES",
        values.statuses,
        "statuses that are retried",
    )
    accept_status: Collection[int] | Literal["all"] = _option(
        frozenset(),
        FAILURE,
        "CODES",
        values.statuses_or_all,
        "statuses besides 2xx that count as a page, or 'all'",
    )
    patience: float = _option(
        120.0,
        FAILURE,
        "S",
        _seconds,
        "how long to wait for a wall, or a host, proxy, store or output that is down",
    )
    max_wait: float = _option(
        3600.0, FAILURE, "S", _seconds, "longest total wait for a host that sends Retry-After"
    )

    user_agent: str | None = _option(
        None, REQUESTS, "TEXT", values.header_text, "replace silkline's own User-Agent"
    )
    contact: str | None = _option(
        None, REQUESTS, "URL|EMAIL", values.header_text, "where a site's owner can reach you"
    )
    headers: Mapping[str, str] = _option(
        {},
        REQUESTS,
        "'NAME: VALUE'",
        values.headers,
        "a header for the seeds' origins",
        repeatable=True,
        flags=("-H", "--header"),
    )
    auth: str | Sequence[str] = _option(
        (),
        REQUESTS,
        "USER:PASSWORD",
        values.credentials,
        "basic auth for the seeds' one origin; name one of several as https://USER:PASSWORD@HOST",
        repeatable=True,
    )
    cookies: str | os.PathLike[str] | None = _option(
        None,
        REQUESTS,
        "FILE",
        values.location,
        "start with the cookies in a Netscape cookies.txt or a browser's JSON export",
    )
    proxy: str | Sequence[str] = _option(
        (),
        REQUESTS,
        "URL",
        values.proxies,
        "an http, https, socks4, socks5 or socks5h proxy; several are used in turn",
        repeatable=True,
    )
    ca_file: str | os.PathLike[str] | None = _option(
        None,
        REQUESTS,
        "FILE",
        values.location,
        "also trust the authorities in this file, for sites and for https proxies",
    )
    insecure: str | Sequence[str] = _option(
        (),
        REQUESTS,
        "HOST",
        host_names,
        "accept any certificate from this host or proxy",
        repeatable=True,
    )
    hosts: Mapping[str, Mapping[str, Any]] = _option(
        {},
        REQUESTS,
        "TABLE",
        read_hosts,
        "the delay, per_host, headers, auth or proxy of single hosts",
        has_flag=False,
    )
    allow_private: bool = _switch(REQUESTS, "let links lead to loopback and private addresses")
    warc: str | os.PathLike[str] | None = _option(
        None, REQUESTS, "DIR|s3://…", values.folder, "archive every request and reply here as WARC"
    )
    warc_size: int | str = _option(
        1 << 30, REQUESTS, "SIZE", values.size, "begin a new WARC file after this much"
    )
    cache: str | os.PathLike[str] | None = _option(
        None,
        REQUESTS,
        "DIR",
        values.local_path,
        "keep replies here and reuse them, for development",
    )
    files: str | os.PathLike[str] | None = _option(
        None,
        REQUESTS,
        "DIR|s3://…",
        values.folder,
        "keep downloaded files here, named by their content; crawl then keeps linked files",
    )

    render: Literal["never", "auto", "always"] | None = _option(
        None,
        BROWSER,
        "never|auto|always",
        values.choice("never", "auto", "always"),
        "run pages' scripts in a browser; auto does so for the pages that need it. Without this"
        " flag, a crawl is unhealthy if most pages are empty for want of scripts (default: never)",
    )
    wait_for: str | None = _option(
        None,
        BROWSER,
        "CSS",
        values.selector,
        "a rendered page is ready when this finds an element; alone, it implies --render auto",
    )
    tabs: int = _option(
        4, BROWSER, "N", values.number(int, 1, 256), "pages rendered at once in each worker"
    )
    max_calls: int = _option(
        200, BROWSER, "N", _positive, "most requests that one rendered page may make itself"
    )
    skip_calls: str | Sequence[str] = _option(
        (),
        BROWSER,
        "RE",
        values.patterns,
        "a rendered page's own requests to URLs that match are not sent, and it does without them",
        repeatable=True,
    )
    browser: str | os.PathLike[str] | None = _option(
        None, BROWSER, "PATH", values.location, "Chromium or Chrome (default: found on the PATH)"
    )

    fail_if: str | Sequence[str] = _option(
        (),
        HEALTH,
        "RULE",
        values.alarms,
        "call the run unhealthy if, say, 'status/404 > 10' or 'retry/count > 20%'",
        repeatable=True,
    )
    required_fields: str | Sequence[str] = _option(
        (),
        HEALTH,
        "A,B",
        values.words,
        "call the run unhealthy if an item leaves one of these empty",
    )
    min_items: int = _option(1, HEALTH, "N", _count, "fewest items of a healthy run")
    max_failed: float = _option(
        5.0, HEALTH, "PERCENT", _percent, "largest share of requests that may fail"
    )
    max_shrink: float = _option(
        50.0,
        HEALTH,
        "PERCENT",
        _percent,
        "largest drop in items from earlier healthy runs; 100 makes this run the new measure",
    )
    max_missing: float | None = _option(
        None,
        HEALTH,
        "PERCENT",
        _percent,
        "largest share of the usual items that failing or vanished sites may have held"
        " (default: 10, or --max-failed if that is more)",
    )
    ignore_walls: bool = _switch(
        HEALTH, "take each reply as it is, even if every page gets the same"
    )
    max_callback_errors: int = _option(0, HEALTH, "N", _count, "most callbacks that may raise")
    run_without: str | Sequence[str] = _option(
        (),
        HEALTH,
        "NAME",
        values.words,
        "accept that this part of a Scrapy project is left out, as the summary names it",
        repeatable=True,
    )
    notify: str | None = _option(
        None, HEALTH, "URL", values.web_url, "POST the report here as JSON if the run ends badly"
    )

    state: str | os.PathLike[str] | None = _option(
        None,
        RUNS,
        "FILE|redis://…",
        values.location,
        "where the crawl is kept (default: .silkline/NAME.db)",
    )
    shards: int | None = _option(
        None,
        RUNS,
        "N",
        values.number(int, 1, 256),
        "spread a new run's hosts over N parts of Redis (default: 1, or 3 for each primary of a"
        " Cluster)",
    )
    name: str | None = _option(
        None,
        RUNS,
        "NAME",
        values.name,
        "the crawl's name (default: the host or spider, and a hash)",
    )
    wait: bool = _switch(RUNS, "stay for new seeds, from `silkline add` or a Redis list")
    seed_key: str | None = _option(
        None,
        RUNS,
        "KEY",
        str,
        "the Redis key that --wait takes seeds from (default: SPIDER:start_urls)",
    )
    max_idle: float | None = _option(
        None, RUNS, "S", _deadline, "with --wait, finish after S seconds with nothing to do"
    )
    retry_failed: bool = _switch(RUNS, "queue this run's failures again, into the same outputs")
    again: bool = _switch(RUNS, "start a new run if the last one has finished")
    fresh: bool = _switch(RUNS, "discard the state, unless other workers are using it")
    no_persist: bool = _switch(RUNS, "after a healthy finish, keep only what later runs need")
    overwrite: bool = _switch(RUNS, "replace an output file that this crawl did not write")

    incremental: bool = _switch(
        LATER,
        "remember pages from run to run, and download only those that changed; implies --again",
    )
    max_age: float | str | timedelta | None = _option(
        None,
        LATER,
        "DURATION",
        values.span,
        "ask less and less often for a page that does not change, but at least this often, such as"
        " 7d; implies --incremental",
    )
    changes: Any = _option(
        (),
        LATER,
        "OUTPUT",
        values.outputs,
        "after a healthy finish, write here what was added, changed and removed since the last one;"
        " it takes what -o does",
        repeatable=True,
    )
    key: str | Sequence[str] = _option(
        ("url",),
        LATER,
        "A,B",
        values.some_words,
        "the fields that --changes matches items by (default: url)",
    )
    ignore_changes: str | Sequence[str] = _option(
        (),
        LATER,
        "A,B",
        values.words,
        "fields that do not count as changes, besides fetched_at and depth",
    )

    def __new__(cls, **given: Any) -> Self:
        for name in given.keys() - OPTIONS.keys():
            raise UsageError(f"there is no setting {name!r}{messages.suggestion(name, OPTIONS)}")
        self = super().__new__(cls)
        vars(self)["_given"] = tuple(given)
        return self

    def __post_init__(self) -> None:
        for name, value in self.given().items():
            if value is None and (default := getattr(DEFAULTS, name)) in (None, (), {}):
                vars(self)[name] = default
                continue
            try:
                vars(self)[name] = OPTIONS[name].read(value)
            except ValueError as error:
                flag = f" ({flags(name)[-1]})" if OPTIONS[name].has_flag else ""
                raise UsageError(f"{name}{flag}: {error}") from None
        if self.retry_failed and self.fresh:
            raise UsageError("--fresh discards the failures that --retry-failed would queue")

    @property
    def render_mode(self) -> Literal["never", "auto", "always"]:
        """What `render` comes to, if it was not given."""
        return self.render or ("auto" if self.wait_for else "never")

    @property
    def remembers_pages(self) -> bool:
        """Whether `incremental` is given, or implied."""
        return self.incremental or self.max_age is not None

    def given(self) -> dict[str, Any]:
        """The settings that were passed, as opposed to left at their defaults."""
        return {name: getattr(self, name) for name in vars(self)["_given"]}

    def replace(self, **changes: Any) -> "Settings":
        """A copy with some settings changed."""
        return Settings(**{**self.given(), **changes})

    def __repr__(self) -> str:
        shown = (
            f"{name}={'…' if name in _SECRET else repr(value)}"
            for name, value in self.given().items()
        )
        return f"Settings({', '.join(shown)})"


def flags(name: str) -> tuple[str, ...]:
    """How a setting is spelt on the command line."""
    return OPTIONS[name].flags or ("--" + name.replace("_", "-"),)


_SECRET = {"auth", "proxy", "headers", "state", "notify", "changes", "hosts"}
OPTIONS: dict[str, Option] = {each.name: each.metadata["option"] for each in fields(Settings)}
DEFAULTS = Settings()

"""Sites are simulated as functions from a path to its links, under the default budgets."""

import re
from collections import defaultdict, deque
from datetime import date, timedelta
from urllib.parse import parse_qsl, urlencode

import pytest

from silkline import Settings
from silkline.rules import urls
from silkline.rules.traps import Followed, Trail, Traps
from support.site import ROBOTS, Reply, page

ORIGIN = "http://shop.localhost"
TODAY = date(2026, 5, 15)


def simulate(start, links_of, most):
    """Crawl breadth first. Returns the number of pages, and the reason for each cut link."""
    traps, pages, reasons = Traps(Settings(), TODAY.year), 0, []
    queue, seen = deque([(ORIGIN + start, Followed(Trail()))]), {urls.canonical(ORIGIN + start)}
    spent = defaultdict(set)  # as the store keeps it
    while queue:
        url, (trail, budget) = queue.popleft()
        if budget and len(members := spent[budget.name]) < budget.limit:
            members.add(budget.member)
        if budget and budget.member not in members:
            reasons.append(budget.why)
            continue
        pages += 1
        assert pages <= most, f"still going at {url}"
        found = (urls.resolve(link, url) for link in links_of(url.removeprefix(ORIGIN)))
        new = {key: link for link in found if (key := urls.canonical(link)) not in seen}
        verdicts = traps.judge(url, trail, list(new.values())) if new else []
        for (key, link), verdict in zip(new.items(), verdicts, strict=True):
            if isinstance(verdict, str):
                reasons.append(verdict)
            else:
                seen.add(key)
                queue.append((link, verdict))
    return pages, reasons


def calendar(form, steps=(-1, 1), extra=None, first=date.min, last=date.max):
    """`form` spells a date `d`, and `steps` are in days."""
    days = {form.format(d=TODAY): TODAY}

    def links_of(path):
        if path not in days:
            return []
        near = (days[path] + timedelta(step) for step in steps)
        links = {form.format(d=day): day for day in near if first <= day <= last}
        days.update(links | {path: days[path]})
        return [*links, *([extra.format(days[path].toordinal())] if extra else [])]

    return form.format(d=TODAY), links_of


def chain(form, length=10**9, first=1):
    def links_of(path):
        number = int(re.findall(r"\d+", path)[-1])
        return [form.format(n) for n in (number - 1, number + 1) if first <= n < first + length]

    return form.format(first), links_of


def facets(names, values, extra=({},)):
    def links_of(path):
        query = dict(parse_qsl(path.partition("?")[2]))
        changes = [{name: value} for name in names for value in range(values)] + list(extra)
        return ["?" + urlencode(query | change) for change in changes]

    return "/shoes", links_of


def ticked(path):
    colours = set(filter(None, path.partition("=")[2].split(",")))
    return ["?colour=" + ",".join(sorted(colours | {letter})) for letter in "abcdefghijklmnop"]


def listed(form, count, each):
    def links_of(path):
        if not path.startswith("/list"):
            return []
        at = int(path.partition("=")[2])
        items = [form.format(n) for n in range(at, min(at + each, count))]
        return items + [f"/list?start={at + each}"] * (at + each < count)

    return "/list?start=0", links_of


def folders(tree):
    return next(iter(tree)), lambda path: tree.get(path, [])


MONTHS = (-31, 31)
PRICES = [{"min": n, "max": n + 1} for n in range(2)]
TRAPS = {
    "self-deepening": (("/", lambda _: ["more/"]), 4, "--max-repeats"),
    "two segments": (("/", lambda _: ["a/b/"]), 4, "--max-repeats"),
    "numeric": (("/", lambda _: ["1/"]), 41, "segments"),
    "relative menu": (("/", lambda _: [f"{c}/" for c in "abcdef"]), 1100, "--max-combinations"),
    "deeper menu": (("/", lambda _: [f"{c}/{c}x/" for c in "abcde"]), 1100, "--max-combinations"),
    "growing query": (("/?a", lambda path: [path + "&from=home"]), 500, "--max-url-length"),
    "return address": (("/", lambda p: ["/in?" + urlencode({"to": p})]), 99, "--max-url-length"),
    "months": (calendar("/events/{d:%Y/%m}/", MONTHS), 450, "--max-calendar"),
    "bare months": (calendar("/events/{d.year}/{d.month}", MONTHS), 450, "--max-calendar"),
    "query": (calendar("/e?month={d.month}&year={d.year}", MONTHS), 450, "--max-calendar"),
    "short query": (calendar("/e?y={d.year}&m={d.month}", MONTHS), 450, "--max-calendar"),
    "compact": (calendar("/?m={d:%Y%m}", MONTHS), 450, "--max-calendar"),
    "camel case": (calendar("/e?startDate={d:%Y%m%d}"), 1001, "--max-calendar"),
    "days": (calendar("/agenda?on={d}"), 1001, "--max-calendar"),
    "grid": (calendar("/e/{d}", (-365, -31, -7, -1, 1, 7, 31, 365)), 5000, "--max-calendar"),
    "add an event": (calendar("/e/{d:%Y-%m}", MONTHS, "/add/{}"), 1000, "--max-calendar"),
    "day numbers": (chain("/calendar.php?t={}"), 501, "--max-calendar"),
    "facets": (facets("abcdef", 3), 1200, "--max-combinations"),
    "facets and prices": (facets("abcdef", 3, PRICES), 1600, "--max-combinations"),
    "ticked boxes": (("/shoes", ticked), 1200, "--max-combinations"),
    "endless pages": (chain("/list?page={}"), 10_001, "--max-chain"),
}
INDEX = {"/simple/": ["simple/", *(f"p{n}/" for n in range(3000))]}
SITES = {
    "listed catalogue": (listed("/item?id={}", 100_000, 50), 102_000),
    "chained catalogue": (chain("/item?id={}", 100_000), 100_000),
    "one long list": (listed("/p/{}", 20_000, 20_000), 20_001),
    "next pages with items": (listed("/p/{}", 12_000, 1), 24_000),
    "next pages alone": (chain("/blog/page/{}/", 9000), 9000),
    "ids like years": (chain("/vote?candidate={}", 1500, 1000), 1500),
    "numbered updates": (chain("/news?update={}", 1500, 1000), 1500),
    "many parameters": (listed("/index.php?option=a&view=b&cat=3&id={}", 3000, 100), 3030),
    "dated articles": (listed("/1975/05/03/story-{}", 3000, 100), 3030),
    "calendars for sale": (listed("/calendars/{}", 3000, 100), 3030),
    "sharded paths": (listed("/000/000/000/000/{}", 3000, 100), 3030),
    "daily archive": (
        calendar("/{d:%Y/%m/%d}/", extra="/story/{}", first=TODAY - timedelta(3999), last=TODAY),
        8000,
    ),
    "two filters": (facets("ab", 20), 441),
    "an index that lists its own name": (folders(INDEX), 3002),
    "a package named for its group": (folders({"/j/": ["j/"], "/j/j/": INDEX["/simple/"]}), 3003),
}


@pytest.mark.parametrize("name", TRAPS)
def test_a_trap_is_cut_off_within_its_budget(name):
    site, most, flag = TRAPS[name]
    assert any(flag in reason for reason in simulate(*site, most)[1])


@pytest.mark.parametrize("name", SITES)
def test_a_large_site_loses_no_page(name):
    site, pages = SITES[name]
    assert simulate(*site, pages) == (pages, [])


def test_each_budget_can_be_changed_and_what_it_cuts_is_listed_and_flagged(site, cli):
    starts = ["/deep/", "/list?page=1", "/shoes", "/calendar?t=1", "/" + "x" * 200]
    kinds = {
        "/deep": lambda _: ["more/"],
        "/list": chain("/list?page={}")[1],
        "/shoes": facets("abcd", 1)[1],
        "/calendar": chain("/calendar?t={}")[1],
    }
    site.routes = {"/": page(*starts), ROBOTS: Reply(404)}
    site.fallback = lambda hit: page(*kinds[re.match(r"/\w+", hit.path)[0]](hit.path))
    budgets = {"repeats": 2, "chain": 9, "combinations": 1, "calendar": 4, "url-length": 150}
    result = cli.crawl(site.url(), *(f"--max-{name}={n}" for name, n in budgets.items()))
    skipped = cli.skipped()
    assert {line["kind"] for line in skipped} == {"trap"}
    assert {re.search(r"--max-([\w-]+)", line["message"])[1] for line in skipped} == set(budgets)
    assert "likely trap" in result.stderr
    assert sum(path.startswith("/list") for path in cli.paths()) == 10

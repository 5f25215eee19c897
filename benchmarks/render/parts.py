"""The three measurements."""

import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from statistics import median

from benchmarks import apps, manuals
from benchmarks.apps.products import API
from benchmarks.contenders import silkline_text
from benchmarks.errors import BenchmarkError
from benchmarks.render.crawls import CONTENDERS, OURS, PEER, Crawl, browser, crawl, interleaved
from benchmarks.scale.figures import Figure
from benchmarks.servers import Site

MOST_CPU_SHARE = 0.25
MOST_REQUESTS = 2.2
MOST_OVERHEAD = 0.1


def race(options: Namespace) -> Iterator[Figure]:
    """Each contender on the same React pages."""
    runs: dict[str, list[Crawl]] = {name: [] for name in options.only}
    with apps.serve("react", products=options.pages or 100) as (site, sentences):
        for number, name in interleaved(list(runs), options.rounds):
            runs[name].append(run := _crawl_shop(name, site, sentences))
            print(f"round {number}: {name}, {run.cpu_ms_a_page:,.0f} ms a page", file=sys.stderr)
    for name, crawls in runs.items():
        row = f"{name}, {len(sentences):,} React pages"
        cpu = [each.cpu_ms_a_page for each in crawls]
        requests = median(each.requests_a_page for each in crawls)
        peak = median(each.cost.peak_mb for each in crawls)
        spread = f"{min(cpu):,.0f}-{max(cpu):,.0f}"
        yield Figure(f"{row}: CPU a page", "-", f"{median(cpu):,.0f} ms ({spread})", None)
        yield Figure(
            f"{row}: requests a page",
            f"at most {MOST_REQUESTS}" if name == OURS else "-",
            f"{requests:.2f}",
            requests <= MOST_REQUESTS if name == OURS else None,
        )
        yield Figure(f"{row}: pages/s", "-", f"{median(each.rate for each in crawls):.1f}", None)
        yield Figure(f"{row}: peak PSS", "-", f"{peak:,.0f} MB", None)
    if OURS in runs and PEER in runs:
        share = _cpu_ratio(runs[OURS], runs[PEER])
        target = f"at most {MOST_CPU_SHARE}"
        yield Figure(f"{OURS}'s CPU over {PEER}'s", target, f"{share:.3f}", share <= MOST_CPU_SHARE)


def memory(options: Namespace) -> Iterator[Figure]:
    """silkline's memory in each tenth of one long crawl."""
    pages = options.pages or 1000
    with apps.serve("react", products=pages) as (site, sentences):
        samples = _crawl_shop(OURS, site, sentences).cost.samples
    step = max(pages // 10, 1)
    for before in range(0, pages, step):
        last = min(before + step, pages)
        # A peak as well as a median, since memory falls each time that a tab is replaced.
        if sizes := [each.pss_bytes / 1e6 for each in samples if before < each.progress <= last]:
            measured = f"{median(sizes):,.0f} MB, peak {max(sizes):,.0f}"
            yield Figure(f"{OURS}, React pages {before + 1:,}-{last:,}: PSS", "-", measured, None)


def overhead(options: Namespace) -> Iterator[Figure]:
    """What `--render auto` adds to a crawl of pages that have no need of it."""
    flags = {"plain": [], "auto": ["--render", "auto", "--browser", browser()]}
    runs: dict[str, list[Crawl]] = {name: [] for name in flags}
    with manuals.serve() as site, silkline_text(site.url) as command:
        for number, name in interleaved(list(flags), options.rounds):
            runs[name].append(run := crawl(f"{OURS} ({name})", [*command, *flags[name]], site))
            if lost := sorted(runs["plain"][0].texts.keys() - run.texts.keys()):
                raise BenchmarkError(f"{name} missed {len(lost)} pages, such as {lost[:5]}")
            print(f"round {number}: {name}, {run.cost.cpu_seconds:.2f} s of CPU", file=sys.stderr)
    row = "Manuals, without and with --render auto"
    more = _cpu_ratio(runs["auto"], runs["plain"]) - 1
    cpu = (f"{median(each.cost.cpu_seconds for each in runs[name]):.2f}" for name in flags)
    yield Figure(
        f"{row}: CPU",
        f"under {MOST_OVERHEAD:.0%} more",
        f"{', then '.join(cpu)} s ({more:+.1%})",
        more < MOST_OVERHEAD,
    )
    work = (f"{len(first.texts):,} in {first.requests:,}" for first, *_ in runs.values())
    yield Figure(f"{row}: pages", "-", f"{', then '.join(work)} requests", None)


def _crawl_shop(name: str, site: Site, sentences: apps.Sentences) -> Crawl:
    """Refuse a crawl unless it wrote all the text of every page, and no other page."""
    command = CONTENDERS[name](site.url)
    run = crawl(name, command, site, progress=lambda: site.access_log.read_text().count(API))
    if lost := apps.missing(sentences, run.texts):
        path, [sentence, *_] = next(iter(lost.items()))
        raise BenchmarkError(f"{name} lost text on {len(lost)} pages, such as {path}: {sentence!r}")
    if others := sorted(run.texts.keys() - sentences.keys()):
        raise BenchmarkError(f"{name} wrote {len(others)} unknown pages, such as {others[:5]}")
    return run


def _cpu_ratio(runs: Sequence[Crawl], others: Sequence[Crawl]) -> float:
    # Taken round by round, so that a drift in the machine's speed mostly cancels.
    pairs = zip(runs, others, strict=True)
    return median(a.cost.cpu_seconds / b.cost.cpu_seconds for a, b in pairs)

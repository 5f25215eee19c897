"""The long run: `make chaos SEED=7 FAULTS=200`."""

import argparse
import shutil
import sys
import tempfile
from collections import Counter
from itertools import chain
from pathlib import Path

import msgspec

from chaos import checks
from chaos.evidence import Evidence
from chaos.runs import GROUPS, run_together


def summary(evidence: Evidence) -> str:
    """With the three hosts that got furthest ahead of their pace."""
    kinds = Counter(upset.kind for upset in evidence.upsets)
    pages = sum(len(host.pages) for host in evidence.hosts)
    whole = sum(each.answer == "page" for host in evidence.hosts for each in host.served)
    lines = [
        f"{evidence.store}: {pages} pages, {whole - pages} served again,"
        f" {len(evidence.exits)} workers, {kinds.total()} faults",
        "  " + ", ".join(f"{kind} {count}" for kind, count in sorted(kinds.items())),
    ]
    refusals = sum(bool(each.retry_after) for host in evidence.hosts for each in host.served)
    checked = sum(len(checks.pauses(evidence, host)) for host in evidence.hosts)
    lines.append(f"  {checked} of {refusals} pauses checked")
    for host in sorted(evidence.hosts, key=lambda each: -checks.lead(evidence, each))[:3]:
        gaps = checks.gaps(evidence, host)
        lines.append(
            f"  {host.name}: {len(host.served)} requests, {len(gaps)} gaps checked,"
            f" {sum(gap < 0.9 * host.gap for gap in gaps)} over 10% short,"
            f" least {min(gaps, default=0):.3f} of {host.gap:g} s,"
            f" at most {checks.lead(evidence, host):.3f} s ahead"
            f" and {checks.peak(evidence, host)} at once"
        )
    return "\n".join(lines)


def main() -> int:
    parser = argparse.ArgumentParser(prog="chaos", description="Crawl through seeded faults.")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--faults", type=int, default=200, help="for each store")
    parser.add_argument("--gap", type=float, default=1.2, help="mean seconds between faults")
    parser.add_argument("--store", choices=[*chain(*GROUPS)], help="only this one")
    parser.add_argument("--keep", action="store_true", help="keep the files of a good run too")
    options = parser.parse_args()

    folder = Path(tempfile.mkdtemp(prefix="silkline-chaos-"))
    groups = [[options.store]] if options.store else GROUPS
    minutes = len(groups) * options.faults * options.gap / 60
    print(f"seed {options.seed}: at least {minutes:.1f} minutes, in {folder}", flush=True)
    failed = False
    runs = (run_together(g, options.seed, options.faults, options.gap, folder) for g in groups)
    for evidence in chain.from_iterable(runs):
        (folder / evidence.store / "evidence.json").write_bytes(msgspec.json.encode(evidence))
        breaches = checks.breaches(evidence)
        print(
            summary(evidence),
            *breaches or ["  nothing lost, doubled or rushed"],
            sep="\n",
            flush=True,
        )
        failed |= bool(breaches)
    if failed or options.keep:
        print(f"The outputs, states and logs are in {folder}")
    else:
        shutil.rmtree(folder)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())

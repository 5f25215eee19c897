"""A crawl's figures for Prometheus. No label is a host, a URL or a name that a spider chose."""

from collections import Counter
from collections.abc import Iterator
from http import HTTPStatus

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from silkline.control.reader import Status
from silkline.rules.counters import FAILURE_KINDS

_STATUSES = {str(status.value) for status in HTTPStatus}
_KINDS = frozenset(FAILURE_KINDS)


class _Collector:
    """A crawl's status, in the form that prometheus-client asks for."""

    def __init__(self, status: Status) -> None:
        self._status = status

    def collect(self) -> Iterator[Metric]:
        crawl = self._status
        states = {name: name == crawl.state for name in ("running", "paused", "finished")}
        yield _gauge("state", "1 for the crawl's present state", "state", states)
        stages = {s: getattr(crawl, s) for s in ("pending", "active", "done", "failed", "skipped")}
        yield _gauge("requests", "Requests of this run", "stage", stages)
        yield _gauge("failures", "Failures on the list", "kind", self._by("failed/", _KINDS))
        if crawl.changes is not None:
            yield _gauge("changes", "Items against the last healthy run", "kind", crawl.changes)
        for name, text, value in (
            ("healthy", "1 unless a health rule is broken", crawl.healthy),
            ("workers", "Workers that are alive", len(crawl.workers)),
            ("paused_hosts", "Hosts that are paused", sum(h.paused_for > 0 for h in crawl.hosts)),
        ):
            yield GaugeMetricFamily(f"silkline_{name}", text, value)
        for name, text, count in (
            ("items", "Items of this run", crawl.items),
            ("retries", "Attempts after the first", crawl.counters.get("retry/count", 0)),
            ("body_bytes", "Bytes of bodies, decompressed", crawl.counters.get("bytes", 0)),
        ):
            yield CounterMetricFamily(f"silkline_{name}", text, count)
        replies = CounterMetricFamily("silkline_replies", "Replies by status", labels=["status"])
        for status, count in self._by("status/", _STATUSES).items():
            replies.add_metric([status], count)
        yield replies

    def _by(self, prefix: str, known: frozenset[str] | set[str]) -> dict[str, int]:
        found: Counter[str] = Counter()
        for name, count in self._status.counters.items():
            if name.startswith(prefix):
                found[name[len(prefix) :] if name[len(prefix) :] in known else "other"] += count
        return found


def _gauge(name: str, text: str, label: str, values: dict[str, int] | dict[str, bool]) -> Metric:
    family = GaugeMetricFamily(f"silkline_{name}", text, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


def render(status: Status) -> bytes:
    return generate_latest(_Collector(status))

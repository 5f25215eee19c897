"""The report of a command, from its plan, how it ended, and what the store then held."""

import time

from msgspec.structs import asdict

from silkline.engine.feed.feed_writer import duty_of
from silkline.engine.finish.worker_exit import WorkerExit
from silkline.options.messages import without_password
from silkline.report import Ending, Report, Verdict
from silkline.rules import health
from silkline.rules.counters import WALL_PAGES, changes_in
from silkline.run.plan import Plan, Start
from silkline.run.terms import Terms
from silkline.store.protocol import Duty, Snapshot


def report_of(plan: Plan, start: Start, left: WorkerExit, snapshot: Snapshot) -> Report:
    totals, counters, reason, judge = snapshot.totals, snapshot.counters, None, None
    verdict = Verdict.decode(snapshot.verdict)
    if left.ending is Ending.FINISHED and verdict and verdict.run == start.run:
        totals, counters, problems = verdict.totals, verdict.counters, verdict.problems
        ending, judge = Ending.UNHEALTHY if problems else Ending.FINISHED, verdict.by
    else:
        settings = plan.spider.settings
        problems = health.problems(totals, counters, snapshot.baseline, settings, whole=False)
        ending = Ending.STOPPED if left.ending is Ending.FINISHED else left.ending
        # Shares and thresholds need a whole run, but a rule that is broken will stay so.
        is_ruined = (
            counters.get(WALL_PAGES)
            or health.left_out(counters, settings)
            or health.broken_rules(totals, counters, settings, False)
        )
        if ending is Ending.AT_LIMIT and problems and is_ruined:
            ending = Ending.UNHEALTHY
        reason = without_password(left.reason or "the store no longer holds this run")
    duties = {duty.name: duty for duty in snapshot.duties}
    outputs = [(sink, duties.get(sink.name) or Duty(sink.name)) for sink in plan.sinks]
    feeds = [(sink, duties.get(duty_of(sink)) or Duty(sink.name)) for sink in plan.feeds]
    if start.cleared and not Terms.read(snapshot).has_feed:
        feeds = []
    written = min((duty.position for _, duty in outputs), default=totals.items)
    return Report(
        **asdict(totals),
        name=plan.name,
        state="paused" if reason else "finished",
        healthy=not problems and ending is not Ending.STOPPED,
        problems=problems,
        reason=reason,
        exit_code=ending.exit_code(left.signal),
        counters=dict(sorted(counters.items())),
        outputs=[sink.where(duty.mark) for sink, duty in outputs],
        written=written if reason else totals.items,
        seconds=round(time.monotonic() - start.time, 3),
        location=without_password(plan.location),
        fetched=totals.ended - start.totals.ended,
        judge=judge,
        changes=changes_in(counters) if feeds else None,
        feeds=[sink.where(duty.mark) for sink, duty in feeds if ending is Ending.FINISHED],
    )

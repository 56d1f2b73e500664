"""Follows the pages that `check` or `run` was given: one page, a tutorial, or each page of a site."""

from contextlib import closing
from itertools import count
from pathlib import Path
from typing import NamedTuple

from auditor.cli.presenting import present_run, present_suite
from auditor.cli.watching import cancelled_by_signals, run_watched, say
from auditor.config import Audit
from auditor.credentials import Credentials
from auditor.docs.changes import Changes
from auditor.models import require_access
from auditor.reports.wording import verdict
from auditor.scorecard import Scorecard
from auditor.shared_installs import SharedSandboxes
from auditor.suite import SuiteOptions, run_suite
from auditor.suite.attempts import Attempts
from auditor.suite.runner import OnResult
from auditor.suite.site_plan import Docs, SitePlan
from auditor.suite.stored_results import results_of_run
from auditor.suite.suite_plan import Slot
from auditor.summary import Gate, Summary


class Followed(NamedTuple):
    docs: Docs
    summary: Summary
    run: tuple[Scorecard, Audit] | None = None
    """For a page or a tutorial."""


def follow(
    docs: Docs,
    folder: Path,
    *,
    workers: int,
    fix: bool,
    changed_since: str | None,
    fail_under: int = 0,
    max_cost_usd: float | None = None,
) -> Followed:
    changes = Changes(changed_since) if changed_since else None
    if audit := docs.as_one_run(changes):
        card = run_watched(audit, folder, base=docs.base, fix=fix, fail_under=fail_under, max_cost_usd=max_cost_usd)
        return Followed(docs, results_of_run(card, audit, base=docs.base).summary, (card, audit))
    credentials = Credentials.from_environment(docs.audit.runtime)
    if docs.audit.runtime.has_agent:
        require_access(docs.audit.runtime, credentials)
    plan = docs.as_suite(Gate(fail_under=fail_under), changes)
    with cancelled_by_signals() as cancel, closing(SharedSandboxes(plan.shared_installs)) as sandboxes:
        options = SuiteOptions(
            workers=workers,
            max_cost_usd=max_cost_usd,
            fix=fix,
            credentials=lambda _: credentials,
            on_result=_line_for_each_page(plan),
            browsers=plan.browsers,
            sandboxes=sandboxes,
            cancel=cancel,
        )
        return Followed(docs, run_suite(plan.suite, folder, options))


def present(result: Followed, folder: Path, *, as_json: bool) -> int:
    if result.run:
        return present_run(*result.run, folder, base=result.docs.base, as_json=as_json)
    return present_suite(result.summary, folder, as_json=as_json)


def _line_for_each_page(plan: SitePlan) -> OnResult:
    titles, numbers = {cell.name: cell.audit for cell in plan.suite.outline.cells}, count(1)
    if titles:
        say(f"Pages to follow, each by itself: {len(titles):,}")

    def tell(slot: Slot, result: Attempts | str) -> None:
        news = "skipped" if isinstance(result, str) else verdict(result.last).headline
        say(f"[{next(numbers)}/{len(titles)}] {titles[slot.cell]}: {news}")

    return tell

"""Runs an audit or a suite in the foreground, showing progress and handling Ctrl-C."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import typer

from auditor.audit import RunOptions, run_audit
from auditor.cli.progress import progress
from auditor.config import Audit
from auditor.credentials import Credentials
from auditor.models import Allowance
from auditor.reports.terminal_report import console, show_scorecard
from auditor.reports.wording import verdict
from auditor.scorecard import Scorecard
from auditor.suite.attempts import Attempts
from auditor.suite.runner import OnResult
from auditor.suite.suite_plan import Slot
from auditor.text import one_line


def watch_audit(audit: Audit, folder: Path, *, base: Path = Path(), fix: bool = False) -> Scorecard:
    """Runs the audit with `run_watched`, and then shows the verdict."""
    card = run_watched(audit, folder, base=base, fix=fix)
    show_scorecard(console(), card, folder)
    return card


def run_watched(
    audit: Audit,
    folder: Path,
    *,
    base: Path = Path(),
    fix: bool = False,
    fail_under: int = 0,
    max_cost_usd: float | None = None,
) -> Scorecard:
    credentials, allowance = Credentials.from_environment(audit.runtime), Allowance(max_cost_usd)
    with cancelled_by_signals() as cancel, progress() as listener:
        options = RunOptions(
            base=base,
            credentials=credentials,
            fix=fix,
            fail_under=fail_under,
            listener=listener,
            cancel=cancel,
            allowance=allowance,
        )
        return run_audit(audit, folder, options)


def line_for_each_run() -> OnResult:
    numbers = count(1)

    def tell(slot: Slot, result: Attempts | str) -> None:
        news = "skipped" if isinstance(result, str) else verdict(result.last).headline
        say(f"[{next(numbers)}] {slot.path}: {news}")

    return tell


def say(news: str) -> None:
    with suppress(BrokenPipeError):  # A closed pipe must not end the suite.
        typer.echo(one_line(news), err=True)


@contextmanager
def cancelled_by_signals() -> Iterator[threading.Event]:
    """Yields an event that Ctrl-C and SIGTERM set, so that the run can tidy up and write what it has."""
    cancel = threading.Event()
    earlier = {number: signal.signal(number, lambda *_: cancel.set()) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield cancel
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)

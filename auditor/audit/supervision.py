"""Whatever becomes of a run, its sandboxes end and its report is written.

The run itself has a thread of its own. The caller's thread only waits, so it can answer an interruption at once even
while a command, a page or a model hangs.
"""

import secrets
import traceback
from concurrent.futures import Future, wait
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from auditor import __version__
from auditor.audit.pipeline import run_pipeline
from auditor.audit.run import Run
from auditor.audit.run_options import RunOptions
from auditor.config import Audit
from auditor.diagnosis.conclusions import conclusions_of
from auditor.errors import RunError, UsageError
from auditor.journey.log import Journey
from auditor.journey.run_events import RunEnded, RunStarted
from auditor.models import require_access
from auditor.redaction import Redactor
from auditor.reports.folder import JOURNEY, holding, write_reports
from auditor.reports.suite.suite_folder import set_aside_earlier
from auditor.scorecard import Scorecard
from auditor.stops import Stop
from auditor.threads import in_background

_POLL_SECONDS = 0.05


def run_audit(audit: Audit, folder: Path, options: RunOptions) -> Scorecard:
    """Raises `UsageError` for what the user must mend first, and `RunError` if no report could be written."""
    if audit.runtime.has_agent:
        require_access(audit.runtime, options.credentials)
    if audit.runtime.no_docs and not audit.runtime.has_agent:
        raise UsageError("runtime.no_docs: the literal reader has nothing to follow without docs")
    with holding(folder):
        set_aside_earlier(folder)
        journey = Journey(folder / JOURNEY, Redactor(options.credentials.values), options.listener)
        run = Run(journey.record(_beginning(audit, options)).run_id, audit, options, journey)
        end = RunEnded(stop=Stop.INTERRUPTED)
        try:
            end = _outcome(run, in_background(lambda: run_pipeline(run)))
        except UsageError as error:
            end = RunEnded(stop=Stop.NOTHING_TO_TEST, detail=str(error))
            raise
        finally:
            run.close()
            card = _conclude(journey, end, folder)
        return card


def _beginning(audit: Audit, options: RunOptions) -> RunStarted:
    now = datetime.now(UTC).replace(microsecond=0)
    return RunStarted(
        run_id=f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(4)}",
        started_at=now,
        tool_version=__version__,
        audit=audit,
        config_hash=audit.digest,
        fail_under=options.fail_under,
        writes_patch=options.fix,
    )


def _outcome(run: Run, work: Future[Stop]) -> RunEnded:
    while not wait([work], _POLL_SECONDS).done:
        if run.options.cancel.is_set():
            return RunEnded(stop=Stop.INTERRUPTED)
        if run.journey.elapsed > run.audit.max_total_seconds:
            return RunEnded(stop=Stop.SANDBOX_FAILED, detail=f"still busy after {run.audit.max_total_seconds:.0f} s")
    try:
        return _as_it_counts(work.result(), run)
    except UsageError:
        raise
    except Exception as error:
        # A terminal's Ctrl-C reaches our child processes too, and their end may be the first sign of it.
        if run.options.cancel.is_set():
            return RunEnded(stop=Stop.INTERRUPTED)
        if isinstance(error, RunError):
            return RunEnded(stop=error.stop, detail=str(error))
        return _crashed(error)


def _crashed(error: Exception) -> RunEnded:
    where = traceback.extract_tb(error.__traceback__)[-1]
    detail = f"{error!r} in {Path(where.filename).name}, line {where.lineno}. The traceback is in {JOURNEY}"
    return RunEnded(stop=Stop.CRASHED, detail=detail, traceback="".join(traceback.format_exception(error)))


def _as_it_counts(stop: Stop, run: Run) -> RunEnded:
    """A run that was stopped for its suite's sake says nothing about the docs, so it gets no score."""
    if stop is Stop.OUT_OF_BUDGET and run.options.allowance and run.options.allowance.exhausted:
        return RunEnded(stop=Stop.NOTHING_TO_TEST, detail="the suite's cost cap cut the run short")
    return RunEnded(stop=stop)


def _conclude(journey: Journey, end: RunEnded, folder: Path) -> Scorecard:
    try:
        conclusions_of(journey.events)
    except Exception as error:  # Found before the end is recorded, so that the journey can tell of it.
        end = _crashed(error)
    with suppress(RunError):  # The event is kept in memory, and the reports may still fit on the disk.
        journey.record(end)
    try:
        return write_reports(folder, journey.events)
    except OSError as error:
        raise RunError(f"{folder}: the report could not be written: {error.strerror}") from error

"""One run, from top to bottom. It only records facts: `verdict.judge` draws the conclusions afterwards."""

from contextlib import ExitStack, closing

from auditor.audit.run import Run
from auditor.experiments.checks import run_checks
from auditor.experiments.control import Control
from auditor.experiments.edited_files import record_edited_files
from auditor.experiments.inspection import inspect_claims, inspect_links, list_packages, search_for_names
from auditor.journey.event import READER
from auditor.journey.run_events import ReaderStarted, ReaderStopped
from auditor.repair import find_cures
from auditor.stops import Stop
from auditor.threads import in_background
from auditor.trials import Trials


def run_pipeline(run: Run) -> Stop:
    audit, runtime, journey = run.audit, run.audit.runtime, run.journey
    entry, plan = run.pages[0], run.plan
    shown = None if runtime.no_docs else entry
    has_control = runtime.has_agent and not runtime.no_docs
    links = in_background(lambda: inspect_links(shown, run.docs, journey) if shown else None)
    workspaces = run.open_workspaces()
    trials = Trials(runtime, workspaces, journey)
    reader = run.reader(trials)
    control = Control(audit, entry, plan, trials, journey, run.options.experiments)

    with ExitStack() as readers_sandbox, closing(trials):
        if shared := run.shared_sandboxes:
            workspace = trials.begin_at(readers_sandbox.enter_context(shared.open(workspaces, entry.url, plan.steps)))
        else:
            workspace = readers_sandbox.enter_context(workspaces.open(READER))
        run.try_checks_beforehand(workspaces)
        if has_control and run.backend.max_sandboxes is None:
            control.begin()
        journey.record(ReaderStarted(version=reader.version))
        stop = reader.follow(shown, workspace)
        journey.record(ReaderStopped(stop=stop))
        if workspace.checkout:
            journey.record(workspace.checkout(READER))
        run_checks(audit.target, workspace)
        list_packages(workspace)

        if not runtime.has_agent:
            inspect_claims(entry, workspace)
            trials.confirm(plan.steps, READER)
            find_cures(audit.target, run.documents(), trials, journey)
        elif has_control:
            if not trials.is_forbidden:
                record_edited_files(workspace)
            readers_sandbox.close()
            find_cures(audit.target, control.finish(run.documents()), trials, journey)
    links.result()
    if shown and audit.reference and audit.reference.needs:
        journey.record(search_for_names(audit.reference.needs, run.docs))
    return stop

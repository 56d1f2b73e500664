"""One run, from top to bottom. It only records facts: `verdict.judge` draws the conclusions afterwards."""

from auditor.audit.run import Run
from auditor.experiments.checks import run_checks
from auditor.experiments.control import Control
from auditor.experiments.inspection import inspect_claims, inspect_links, list_packages
from auditor.experiments.missing_steps import try_missing_steps
from auditor.journey.event import READER
from auditor.journey.run_events import ReaderStarted, ReaderStopped
from auditor.repair import Documents, try_fixes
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

    with workspaces.open(READER) as workspace:
        run.try_checks_beforehand(workspaces)
        if has_control and run.backend.max_sandboxes is None:
            control.begin()
        journey.record(ReaderStarted(version=reader.version))
        stop = reader.follow(shown, workspace)
        journey.record(ReaderStopped(stop=stop))
        run_checks(audit.target, workspace)
        list_packages(workspace)
        if not runtime.has_agent:
            inspect_claims(entry, workspace)

    if not runtime.no_docs:
        documents = Documents(audit, run.options.base, *run.plan_other_pages(), journey.events)
        if has_control:
            control.finish(documents.route)
            try_missing_steps(trials, journey)
        if run.options.fix:
            try_fixes(audit.target, documents, trials, journey)
    links.result()
    return stop

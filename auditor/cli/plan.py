import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from auditor.cli.options import (
    DEFAULT_OUTPUT,
    Exclude,
    InOrder,
    Model,
    ModelApiKeyEnv,
    ModelBaseUrl,
    Pages,
    SandboxOptions,
    with_sandbox_options,
)
from auditor.cli.toml_output import may_replace, save
from auditor.errors import UsageError
from auditor.exit_codes import ExitCode
from auditor.stops import Stop
from auditor.text import count, one_line

if TYPE_CHECKING:
    from auditor.config.plan_file import PlanFile
    from auditor.page import Page


@with_sandbox_options
def plan(
    pages: Pages,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The file to write.")] = Path(
        "plan.toml"
    ),
    in_order: InOrder = False,
    exclude: Exclude = None,
    agent: Annotated[
        bool, typer.Option("--agent", help="Have the agent follow the pages, and plan from that.")
    ] = False,
    run: Annotated[
        Path | None, typer.Option("--from", metavar="RUN", help="Plan from the journey in this folder.")
    ] = None,
    model: Model = None,
    model_base_url: ModelBaseUrl = None,
    model_api_key_env: ModelApiKeyEnv = None,
    *,
    options: SandboxOptions,
) -> int:
    """Write down how to follow the pages, as a file to correct and commit."""
    from auditor.cli.following import follow, present
    from auditor.config.adhoc import audit_of_page
    from auditor.config.plan_file import PlanFile
    from auditor.plan import draft_plan
    from auditor.plan.plan_text import plan_text
    from auditor.suite.site_plan import Docs

    who = {"model_id": model, "model_base_url": model_base_url, "model_api_key_env": model_api_key_env}
    if agent and run:
        raise UsageError("give either --agent or --from, not both")
    if any(who.values()) and not agent:
        raise UsageError("a model is only called with --agent")
    audit = audit_of_page(*pages, in_order=in_order, exclude=exclude or (), **options, agent=who if agent else None)
    replaces = may_replace(output, asks=sys.stdin.isatty())
    docs = Docs(pages, audit, exclude=exclude or ())
    for unread in (each for each in docs.pages if not each.page):
        raise UsageError(f"{unread.title} cannot be read; `readiness-audit check` on it says why")
    read = [each.page for each in docs.pages if each.page]
    groups = [[page] for page in read] if docs.is_a_site else [read]
    if agent:
        result, run = follow(docs, DEFAULT_OUTPUT, workers=1, fix=False, changed_since=None), DEFAULT_OUTPUT
        code = present(result, run, as_json=False)
        card = result.run[0] if result.run else None
        is_lost = card and card.status == "invalid" and card.stop not in (Stop.NOT_VERIFIED, Stop.ENVIRONMENT_BLOCKED)
        if is_lost or result.summary.interrupted or not any(cell.steps for cell in result.summary.cells):
            return code
    file = PlanFile.of_audit(audit, pages, output.parent).model_copy(update={"exclude": tuple(exclude or ())})
    if run:
        file = _with_what_was_learnt(file, run, groups, options)
    plans = [(draft_plan(group, file.blocks, keys=audit.runtime.keys), group) for group in groups]
    save(output, plan_text(file, plans), replace=replaces)
    planned = (step for drafted, _ in plans for step in drafted.steps if not step.implied)
    steps = [step for step in planned if not (step.skip and step.skip.outcome == "not_applicable")]
    untested = sum(bool(step.skip) for step in steps)
    typer.echo(
        one_line(
            f"Wrote {output}: {count(len(steps) - untested, 'step')} to run, {untested} that cannot be tested yet."
        )
    )
    typer.echo(one_line(f"Read its comments, and then: readiness-audit check --plan {output}"))
    return ExitCode.OK


def _with_what_was_learnt(
    file: "PlanFile", run: Path, groups: "list[list[Page]]", options: SandboxOptions
) -> "PlanFile":
    """Adds the options and entries of a stored run, or of a site's runs. Each group of pages is followed together."""
    from auditor.config.plan_file import FOLDER_KEYS
    from auditor.diagnosis.journey_facts import entries_of, pages_read, start_of
    from auditor.journey.log import read_journey
    from auditor.plan.entries import match_entries
    from auditor.reports.folder import JOURNEY, SUMMARY
    from auditor.reports.suite.suite_folder import read_summary

    summary = read_summary(run) if (run / SUMMARY).is_file() else None
    folders = [run / each.path for each in summary.runs] if summary and summary.site else [run]
    journeys = [read_journey(each if each.is_file() else each / JOURNEY) for each in folders]
    # In a site, a page is planned from the run that began at it.
    by_page = {page.url: events for events in journeys for page in pages_read(events)[:1]}
    is_of_one_run = len(groups) == len(journeys) == 1
    pairs = [(group, journeys[0] if is_of_one_run else by_page.get(group[0].url)) for group in groups]
    if not any(events for _, events in pairs):
        raise UsageError(f"no run in {run} began at one of these pages")
    audit = start_of(journeys[0]).audit
    for key in (key for key in FOLDER_KEYS if key not in options):
        if theirs := getattr(audit.runtime, key):
            raise UsageError(f"that run had the {key} {theirs}; say where it is with --{key}")
    entries = []
    for group, events in pairs:
        learnt = entries_of(events, group) if events else []
        if len(group) == 1:
            learnt = [each.model_copy(update={"page": group[0].url if len(groups) > 1 else None}) for each in learnt]
        entries += [entry for entry in learnt if match_entries([entry], group, strict=False)]
    return file.with_options_of(audit).model_copy(update={"blocks": tuple(entries)})

import sys
from pathlib import Path
from typing import Annotated

import typer

from auditor.cli.options import (
    DEFAULT_OUTPUT,
    Model,
    ModelApiKeyEnv,
    ModelBaseUrl,
    SandboxOptions,
    with_sandbox_options,
)
from auditor.cli.toml_output import may_replace, save
from auditor.errors import PageError, UsageError
from auditor.exit_codes import ExitCode
from auditor.stops import Stop
from auditor.text import count, one_line


@with_sandbox_options
def plan(
    pages: Annotated[list[str], typer.Argument(metavar="PAGE...", help="Files or URLs, to follow in this order.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The file to write.")] = Path(
        "plan.toml"
    ),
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
    """Write down how to follow a page, as a file to correct and commit."""
    from contextlib import closing

    from auditor.cli.watching import watch_audit
    from auditor.config.adhoc import audit_of_page
    from auditor.config.plan_file import FOLDER_KEYS, PlanFile
    from auditor.diagnosis.journey_facts import entries_of, start_of
    from auditor.docs import open_docs
    from auditor.journey.log import read_journey
    from auditor.plan import draft_plan
    from auditor.plan.entries import match_entries
    from auditor.plan.plan_text import plan_text
    from auditor.reports.folder import JOURNEY

    who = {"model_id": model, "model_base_url": model_base_url, "model_api_key_env": model_api_key_env}
    if agent and run:
        raise UsageError("give either --agent or --from, not both")
    if any(who.values()) and not agent:
        raise UsageError("a model is only called with --agent")
    audit = audit_of_page(*pages, **options, agent=who if agent else None)
    replaces = may_replace(output, asks=sys.stdin.isatty())
    with closing(open_docs(audit, Path())) as docs:
        try:
            read = docs.in_order(audit.target.then_pages)
        except PageError as error:
            raise UsageError(str(error)) from None
    if agent:
        card, run = watch_audit(audit, DEFAULT_OUTPUT), DEFAULT_OUTPUT
        if card.status == "invalid" and card.stop not in (Stop.NOT_VERIFIED, Stop.ENVIRONMENT_BLOCKED):
            return card.exit_code()
    file = PlanFile.of_audit(audit, pages, output.parent)
    if run:
        events = read_journey(run if run.is_file() else run / JOURNEY)
        for key in (key for key in FOLDER_KEYS if key not in options):
            if theirs := getattr(start_of(events).audit.runtime, key):
                raise UsageError(f"that run had the {key} {theirs}; say where it is with --{key}")
        entries = [
            entry if len(read) > 1 else entry.model_copy(update={"page": None}) for entry in entries_of(events, read)
        ]
        file = file.with_options_of(start_of(events).audit).model_copy(
            update={"blocks": tuple(entry for entry in entries if match_entries([entry], read, strict=False))}
        )
    drafted = draft_plan(read, file.blocks)
    save(output, plan_text(file, drafted, read), replace=replaces)
    steps = [
        step for step in drafted.steps if not step.implied and not (step.skip and step.skip.outcome == "not_applicable")
    ]
    untested = sum(bool(step.skip) for step in steps)
    typer.echo(
        one_line(
            f"Wrote {output}: {count(len(steps) - untested, 'step')} to run, {untested} that cannot be tested yet."
        )
    )
    typer.echo(one_line(f"Read its comments, and then: readiness-audit check --plan {output}"))
    return ExitCode.OK

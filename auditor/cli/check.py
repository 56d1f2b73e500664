from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from auditor.cli.options import (
    DEFAULT_OUTPUT,
    PAGES_HELP,
    ChangedSince,
    Exclude,
    Fix,
    InOrder,
    Json,
    Output,
    SandboxOptions,
    with_sandbox_options,
)
from auditor.errors import UsageError

if TYPE_CHECKING:
    from auditor.summary import Summary

_MAX_ROUNDS_OF_ACCEPTING = 10


@with_sandbox_options
def check(
    pages: Annotated[list[str] | None, typer.Argument(metavar="PAGE...", help=PAGES_HELP)] = None,
    output: Output = DEFAULT_OUTPUT,
    in_order: InOrder = False,
    exclude: Exclude = None,
    changed_since: ChangedSince = None,
    workers: Annotated[int, typer.Option(metavar="N", min=1, max=64, help="Pages at a time.")] = 1,
    plan: Annotated[Path | None, typer.Option(metavar="FILE", help="Replay this plan, in place of a PAGE.")] = None,
    accept: Annotated[bool, typer.Option("--accept", help="Record in the plan what fails now, as known.")] = False,
    fix: Fix = False,
    as_json: Json = False,
    *,
    options: SandboxOptions,
) -> int:
    """Run the pages' own instructions, word for word. No config, no model."""
    from auditor.cli.following import follow, present
    from auditor.config.adhoc import audit_of_page, audit_of_plan
    from auditor.config.loading import load_plan
    from auditor.suite.site_plan import Docs

    if plan and (pages or in_order or exclude or set(options) - {"sandbox"}):
        raise UsageError(f"--plan takes its pages and options from {plan}; change them there")
    if accept and not plan:
        raise UsageError("--accept needs --plan FILE. Draft one with `readiness-audit plan PAGE --output FILE`")

    def named() -> Docs:
        if plan:
            file = load_plan(plan)
            return Docs(file.pages, audit_of_plan(plan, sandbox=options.get("sandbox")), plan.parent, file.exclude)
        if not pages:
            raise UsageError("name a PAGE to check, or give --plan FILE")
        audit = audit_of_page(*pages, in_order=in_order, exclude=exclude or (), **options)
        return Docs(pages, audit, Path(), exclude or ())

    # Accepting one fault may let the steps go on to another.
    for round_ in range(_MAX_ROUNDS_OF_ACCEPTING + 1):
        result = follow(named(), output, workers=workers, fix=fix, changed_since=changed_since)
        may_accept = accept and round_ < _MAX_ROUNDS_OF_ACCEPTING and result.summary.verdict == "fails"
        if not (plan and may_accept and _accept_failures(result.summary, output, plan)):
            break
    return present(result, output, as_json=as_json)


def _accept_failures(summary: "Summary", folder: Path, plan: Path) -> bool:
    """Appends an `accepted` entry to the plan for each new failure, keeping its comments. True if there were any."""
    from auditor.cli.watching import say
    from auditor.config.loading import load_plan
    from auditor.config.syntax import parse_toml
    from auditor.diagnosis.accepting import entries_that_accept
    from auditor.journey.log import read_journey
    from auditor.plan.plan_text import entry_text
    from auditor.reports.folder import JOURNEY, write_atomically

    known = load_plan(plan).blocks
    journeys = (read_journey(folder / run.path / JOURNEY) for run in summary.runs if run.verdict == "fails")
    found = (entry for events in journeys for entry in entries_that_accept(events, names_pages=bool(summary.site)))
    entries = [entry for entry in found if entry not in known]
    if not entries:
        return False
    old, added = plan.read_bytes().decode(), "".join(f"\n{entry_text(entry)}" for entry in entries)
    new = old + ("\n" * (not old.endswith("\n")) + added).replace("\n", "\r\n" if "\r\n" in old else "\n")
    try:
        parse_toml(new)
        write_atomically(plan.resolve(), new)
    except UsageError:
        raise UsageError(f"{plan}: entries can only be added to [[blocks]] tables, not to `blocks = [...]`") from None
    except OSError as error:
        raise UsageError(f"{plan}: {error.strerror}") from None
    for entry in entries:
        say(f"Accepted in {plan}: {': '.join(filter(None, [entry.page, entry.containing, entry.accepted]))}")
    return True

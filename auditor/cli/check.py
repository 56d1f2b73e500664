from pathlib import Path
from typing import Annotated

import typer

from auditor.cli.options import DEFAULT_OUTPUT, Fix, Json, Output, SandboxOptions, with_sandbox_options
from auditor.errors import UsageError

_MAX_ROUNDS_OF_ACCEPTING = 10


@with_sandbox_options
def check(
    page: Annotated[
        str | None, typer.Argument(metavar="PAGE", help="A file, folder or URL. PAGE#section narrows it.")
    ] = None,
    output: Output = DEFAULT_OUTPUT,
    plan: Annotated[Path | None, typer.Option(metavar="FILE", help="Replay this plan, in place of a PAGE.")] = None,
    accept: Annotated[bool, typer.Option("--accept", help="Record in the plan what fails now, as known.")] = False,
    fix: Fix = False,
    as_json: Json = False,
    *,
    options: SandboxOptions,
) -> int:
    """Run a page's own instructions, word for word. No config, no model."""
    from auditor.cli.presenting import present_run
    from auditor.cli.watching import run_watched
    from auditor.config.adhoc import audit_of_page, audit_of_plan

    sandbox = options.get("sandbox")
    if plan and (page or set(options) - {"sandbox"}):
        raise UsageError(f"--plan takes its pages and options from {plan}; change them there")
    if accept and not plan:
        raise UsageError("--accept needs --plan FILE. Draft one with `readiness-audit plan PAGE --output FILE`")
    if plan:
        audit, base = audit_of_plan(plan, sandbox=sandbox), plan.parent
    elif page:
        audit, base = audit_of_page(page, **options), Path()
    else:
        raise UsageError("name a PAGE to check, or give --plan FILE")
    card = run_watched(audit, output, base=base, fix=fix)
    # Accepting one fault may let the steps go on to another.
    for _ in range(_MAX_ROUNDS_OF_ACCEPTING):
        if not (plan and accept and card.verdict == "fails" and _accept_failures(output, plan)):
            break
        audit = audit_of_plan(plan, sandbox=sandbox)
        card = run_watched(audit, output, base=base, fix=fix)
    return present_run(card, audit, output, base=base, as_json=as_json)


def _accept_failures(run: Path, plan: Path) -> bool:
    """Appends an `accepted` entry to the plan for each new failure, keeping its comments. True if there were any."""
    from auditor.cli.watching import say
    from auditor.config.loading import load_plan
    from auditor.config.syntax import parse_toml
    from auditor.diagnosis.accepting import entries_that_accept
    from auditor.journey.log import read_journey
    from auditor.plan.plan_text import entry_text
    from auditor.reports.folder import JOURNEY, write_atomically

    known = load_plan(plan).blocks
    entries = [entry for entry in entries_that_accept(read_journey(run / JOURNEY)) if entry not in known]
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
        say(f"Accepted in {plan}: {entry.containing}: {entry.accepted}")
    return True

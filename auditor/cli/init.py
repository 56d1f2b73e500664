import sys
from pathlib import Path
from typing import Annotated

import typer

from auditor.cli.options import Exclude, InOrder, Pages, SandboxOptions, require_one_tutorial, with_sandbox_options
from auditor.cli.toml_output import may_replace, save
from auditor.exit_codes import ExitCode
from auditor.text import one_line


@with_sandbox_options
def init(
    pages: Pages,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The file to write.")] = Path(
        "audit.toml"
    ),
    in_order: InOrder = False,
    exclude: Exclude = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Ask nothing, and take the defaults.")] = False,
    *,
    options: SandboxOptions,
) -> int:
    """Draft an audit from a page or a tutorial, and prove that its checks work."""
    from dataclasses import replace

    from auditor.cli.progress import progress
    from auditor.config.adhoc import audit_of_page
    from auditor.drafting import draft_audit, render_toml
    from auditor.drafting.draft_report import show_draft, show_next_step
    from auditor.reports.terminal_report import console

    require_one_tutorial(pages, in_order=in_order, exclude=exclude)
    audit = audit_of_page(*pages, in_order=in_order, exclude=exclude or (), **options)
    asks = not yes and sys.stdin.isatty()
    replaces = may_replace(output, asks=asks)
    with progress() as listener:
        draft = draft_audit(audit, listener)
    show_draft(console(), draft)
    if draft.kept:
        if asks:
            draft = replace(draft, name=_ask("The audit's name", draft.name), task=_ask("The task", draft.task))
        save(output, render_toml(draft, audit, output), replace=replaces)
    show_next_step(console(), draft, audit, output)
    return ExitCode.OK if draft.kept else ExitCode.INVALID


def _ask(question: str, default: str) -> str:
    typer.echo(f"\n{question}: {default}")
    return one_line(typer.prompt("Enter keeps it, or type another", default="", show_default=False)) or default

import sys
from pathlib import Path
from typing import Annotated

import typer

from auditor.cli.options import Env, Network, Sandbox, Setup, Template
from auditor.cli.toml_output import may_replace, save
from auditor.errors import PageError, UsageError
from auditor.exit_codes import ExitCode
from auditor.text import count, one_line


def plan(
    pages: Annotated[list[str], typer.Argument(metavar="PAGE...", help="Files or URLs, to follow in this order.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The file to write.")] = Path(
        "plan.toml"
    ),
    setup: Setup = None,
    env: Env = None,
    network: Network = None,
    sandbox: Sandbox = None,
    template: Template = None,
) -> int:
    """Write down how to follow a page, as a file to correct and commit."""
    from contextlib import closing

    from auditor.config.adhoc import audit_of_page
    from auditor.config.plan_file import PlanFile
    from auditor.docs import open_docs
    from auditor.plan import draft_plan
    from auditor.plan.plan_text import plan_text

    audit = audit_of_page(*pages, setup=setup or (), env=env or (), network=network, sandbox=sandbox, template=template)
    replaces = may_replace(output, asks=sys.stdin.isatty())
    with closing(open_docs(audit, Path())) as docs:
        try:
            read = docs.in_order(audit.target.then_pages)
        except PageError as error:
            raise UsageError(str(error)) from None
    file = PlanFile.of_audit(audit, pages, output.parent)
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

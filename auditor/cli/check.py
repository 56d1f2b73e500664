from typing import Annotated

import typer

from auditor.cli.options import DEFAULT_OUTPUT, Env, Fix, Json, Network, Output, Page, Sandbox, Setup


def check(
    page: Page,
    output: Output = DEFAULT_OUTPUT,
    setup: Setup = None,
    env: Env = None,
    network: Network = None,
    sandbox: Sandbox = None,
    template: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="Copy this folder into the sandbox, for a page that assumes a clone."),
    ] = None,
    fix: Fix = False,
    as_json: Json = False,
) -> int:
    """Run a page's own instructions, word for word. No config, no model."""
    from auditor.cli.presenting import present_run
    from auditor.cli.watching import run_watched
    from auditor.config.adhoc import audit_of_page

    audit = audit_of_page(page, setup=setup or (), env=env or (), network=network, sandbox=sandbox, template=template)
    return present_run(run_watched(audit, output, fix=fix), audit, output, as_json=as_json)

import os
from typing import Annotated

import typer

from auditor.exit_codes import ExitCode


def deploy(
    space: Annotated[
        str | None, typer.Option(metavar="OWNER/NAME", help="Default: readiness-audit, in the token's account.")
    ] = None,
    dataset: Annotated[
        str | None, typer.Option(metavar="OWNER/NAME", help="Default: the one the Space has, else SPACE-results.")
    ] = None,
    bucket: Annotated[
        str | None, typer.Option(metavar="OWNER/NAME", help="Default: the one the Space has, else SPACE-runs.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the steps and files, offline.")] = False,
) -> int:
    """Create or update the Space, with its dataset and bucket, and wait until it runs."""
    from auditor.hub.build import follow_build
    from auditor.hub.client import Hub, own_token
    from auditor.hub.deployment import PUBLISH_TOKEN_SECRET, SPACE_NAME, Deployment, plan, space_files

    publish_token = os.environ.get(PUBLISH_TOKEN_SECRET, "").strip()
    if dry_run:
        deployment = Deployment.named(space or f"YOUR-ACCOUNT/{SPACE_NAME}", dataset, bucket)
        typer.echo("\n  ".join(["The Space's files:", *sorted(space_files())]))
        for step in plan(Hub(None), deployment, publish_token):
            typer.echo(f"Would {step.purpose}")
    else:
        hub = Hub(own_token())
        deployment = Deployment.found_on(hub, space, dataset, bucket)
        for step in plan(hub, deployment, publish_token):
            step.take()
            typer.echo(f"Done: {step.purpose}")
    if not publish_token:
        typer.echo(
            f"Note: {PUBLISH_TOKEN_SECRET} is not set here, so that secret stays as it is. The Space publishes only "
            "once it has one: set it to a token that can write to just the dataset and the bucket, and deploy again.",
            err=True,
        )
    if not dry_run:
        typer.echo(f"Waiting for {hub.url('space', deployment.space)}. Ctrl-C ends the wait, but not its build.")
        for stage in follow_build(hub, deployment.space):
            typer.echo(f"The Space is now: {stage}")
    return ExitCode.OK

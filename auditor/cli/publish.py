from pathlib import Path
from typing import Annotated

import typer

from auditor.exit_codes import ExitCode
from auditor.text import count, printable


def publish(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Folders of runs or suites.")],
    dataset: Annotated[str, typer.Option(metavar="OWNER/NAME", help="Created as private, if it is missing.")],
    bucket: Annotated[str | None, typer.Option(metavar="OWNER/NAME", help="Also copy each whole run there.")] = None,
    public: Annotated[
        bool, typer.Option("--public", help="Confirm that runs over local docs, or with secrets, may be published.")
    ] = False,
) -> int:
    """Add runs to a dataset on the Hugging Face Hub."""
    from auditor import hub
    from auditor.hub.client import own_token

    publication = hub.publish(folders, dataset=dataset, token=own_token(), bucket=bucket, public=public)
    for row in publication.added:
        lines = [
            f"{publication.headlines[row.run_id]}.",
            row.verdict_reason,
            f"{row.target}: {publication.url_of(row)}",
        ]
        typer.echo("\n  ".join(filter(None, lines)))
    there = f"; {len(publication.already_there)} already there" if publication.already_there else ""
    typer.echo(f"Added {count(len(publication.added), 'run')} to {publication.url}{there}")
    for note in publication.notes:
        typer.echo(f"Note: {printable(note)}", err=True)
    return ExitCode.OK

from pathlib import Path
from typing import Annotated

import typer

from auditor.cli.streams import say_error
from auditor.errors import UsageError
from auditor.exit_codes import ExitCode
from auditor.text import printable


def _print_schema(context: typer.Context, wanted: bool) -> None:
    if wanted and not context.resilient_parsing:  # Completion parses the line too.
        from auditor.schemas import schema_text

        typer.echo(schema_text("audit.schema.json"), nl=False)
        raise typer.Exit


def validate(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="TOML files, or folders of them.")],
    schema: Annotated[
        bool,
        typer.Option("--schema", callback=_print_schema, is_eager=True, help="Print the JSON Schema, for an editor."),
    ] = False,
) -> int:
    """Check configs, offline."""
    from auditor.config.loading import audit_files, load_arms

    code = ExitCode.OK
    for file in audit_files(files):
        try:
            arms = load_arms(file)
        except UsageError as error:
            say_error(str(error))
            code = ExitCode.USAGE
        else:
            typer.echo(printable(f"{file}: valid" + (f", {len(arms)} arms" if len(arms) > 1 else "")))
    return code

from importlib.resources import files

import typer

from auditor.exit_codes import ExitCode


def skill() -> int:
    """Print a SKILL.md that teaches a coding agent to check and mend your docs."""
    typer.echo(files("auditor").joinpath("SKILL.md").read_text(encoding="utf-8"), nl=False)
    return ExitCode.OK

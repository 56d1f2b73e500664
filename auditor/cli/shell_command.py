import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from auditor.cli.options import Exclude, InOrder, SandboxOptions, require_one_tutorial, with_sandbox_options
from auditor.errors import UsageError
from auditor.exit_codes import ExitCode
from auditor.text import count, printable


@with_sandbox_options
def shell(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="An audit's TOML file, or pages.")],
    line: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="First follow the page up to and including this line.")
    ] = None,
    page: Annotated[
        str | None, typer.Option(metavar="NAME", help="First follow a tutorial through this page, or to its --line.")
    ] = None,
    in_order: InOrder = False,
    exclude: Exclude = None,
    *,
    options: SandboxOptions,
) -> int:
    """Open a terminal in an audit's sandbox."""
    from rich.console import Console
    from rich.text import Text

    from auditor.cli.progress import progress
    from auditor.config import load_audit
    from auditor.config.adhoc import audit_of_page
    from auditor.drafting import open_shell
    from auditor.drafting.draft_report import failure_line

    require_one_tutorial(files, in_order=in_order, exclude=exclude)
    if (file := files[0]).lower().endswith(".toml"):
        if in_order or set(options) - {"sandbox"}:
            raise UsageError(f"{file} has its own options, as keys of [runtime]; only --sandbox can be added")
        audit, base = load_audit(Path(file), sandbox_backend=options.get("sandbox")), Path(file).parent
    else:
        audit, base = audit_of_page(*files, in_order=in_order, exclude=exclude or (), **options), Path()
    with ExitStack() as held:
        with progress() as listener:
            workspace, attempts = held.enter_context(open_shell(audit, base, line=line, page=page, listener=listener))
        if line or page:
            place = f"up to line {line}" if line else "up to the end of that page"
            ran = sum(attempt.outcome != "skipped" for attempt in attempts)
            typer.echo(f"Ran {ran} of {count(len(attempts), 'instruction')} {place}.", err=True)
        for failure in filter(None, (attempt.failure for attempt in attempts)):
            Console(stderr=True).print(Text(failure_line(failure), "red"))
        if not sys.stdin.isatty():
            script = workspace.run(sys.stdin.buffer.read().decode(errors="replace"))
            typer.echo(printable(script.stdout), nl=False)
            typer.echo(printable(script.stderr), nl=False, err=True)
            return ExitCode.INVALID if script.exit_code is None else script.exit_code
        typer.echo("You are in the sandbox. Type exit to leave; nothing in it is kept.", err=True)
        return workspace.interact()

"""The `readiness-audit` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import atexit
import gc
import os
import sys
from typing import Annotated

import typer

from auditor import __version__
from auditor.cli.check import check
from auditor.cli.compare import compare
from auditor.cli.demo import demo
from auditor.cli.deploy import deploy
from auditor.cli.doctor import doctor
from auditor.cli.explain import explain
from auditor.cli.init import init
from auditor.cli.merge import merge
from auditor.cli.plan import plan
from auditor.cli.publish import publish
from auditor.cli.report import report
from auditor.cli.run_command import run
from auditor.cli.shell_command import shell
from auditor.cli.skill import skill
from auditor.cli.streams import guard_streams, say_error
from auditor.cli.tasks import tasks
from auditor.cli.ui import ui
from auditor.cli.validate import validate
from auditor.errors import AuditError, UsageError
from auditor.exit_codes import ExitCode

COMMANDS = (
    demo,
    check,
    plan,
    init,
    tasks,
    validate,
    run,
    report,
    explain,
    compare,
    merge,
    ui,
    publish,
    deploy,
    doctor,
    shell,
    skill,
)
_OBJECTS_BETWEEN_COLLECTIONS = 400_000


def main() -> None:
    _set_up_the_process()
    guard_streams()
    try:
        sys.exit(build_app()(prog_name="readiness-audit", standalone_mode=False))
    except typer.TyperException as error:
        # The library would exit with 2, which here means that the task was not completed.
        _fail(f"{error.format_message()} See `readiness-audit --help`.", ExitCode.USAGE)
    except typer.Abort:
        sys.exit(ExitCode.INTERRUPTED)
    except AuditError as error:
        _fail(str(error), ExitCode.USAGE if isinstance(error, UsageError) else ExitCode.INVALID)


def build_app() -> typer.Typer:
    app = typer.Typer(rich_markup_mode=None, pretty_exceptions_enable=False)
    app.callback(invoke_without_command=True)(_top_level)
    for command in COMMANDS:
        app.command()(command)
    return app


def _set_up_the_process() -> None:
    # Importing smolagents would otherwise load a project's .env file, tokens and all.
    os.environ["PYTHON_DOTENV_DISABLED"] = "1"
    # Pydantic's plugin search, and garbage collection over imported modules, take much of a short run's time.
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "1"
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def _top_level(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False
) -> None:
    """Follow a quickstart in a clean sandbox, and find which line of it is at fault."""
    if version or not context.invoked_subcommand:
        typer.echo(f"readiness-audit {__version__}" if version else context.get_help())
        raise typer.Exit


def _fail(message: str, code: ExitCode) -> None:
    say_error(message)
    sys.exit(code)

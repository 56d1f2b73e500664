import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import typer

from auditor.bundled import examples
from auditor.cli.options import DEFAULT_OUTPUT, Output, Sandbox
from auditor.exit_codes import ExitCode


def demo(output: Output = DEFAULT_OUTPUT, sandbox: Sandbox = None) -> int:
    """Audit a bundled quickstart for real, with no key and at no cost."""
    from auditor.cli.watching import watch_audit
    from auditor.config import load_audit

    acts = [
        ("faulty", output, "First, a quickstart with one planted fault."),
        ("sound", output / "sound", "\nNow the same page with that line mended."),
    ]
    for version, folder, introduction in acts:
        typer.secho(f"{introduction}\n", bold=True)
        # A copy, so that the page has the same short name wherever the package is installed.
        with tempfile.TemporaryDirectory() as scratch:
            base = Path(shutil.copytree(examples() / "demo" / version, Path(scratch, version)))
            audit = load_audit(base / "audit.toml", sandbox_backend=sandbox)
            card = watch_audit(audit, folder, base=base, fix=True)
        if card.status == "invalid":
            return card.exit_code()
    page = _as_typed(examples() / "demo/faulty/quickstart.md")
    typer.echo("\nOne page needs no config. Try this, then a file or URL of your own in its place:\n")
    typer.echo(f"  {shlex.join([*_own_command(), 'check', page, *(['--sandbox', sandbox] if sandbox else [])])}")
    return ExitCode.OK


def _own_command() -> list[str]:
    """Returns how to invoke this program from the user's shell. `make demo` installs it outside the PATH."""
    script = Path(sys.argv[0])
    if script.suffix == ".py":
        return [_as_typed(Path(sys.executable)), "-m", "auditor"]
    on_path = shutil.which(script.name)
    if on_path and Path(on_path).resolve() == script.resolve():
        return [script.name]
    return [_as_typed(script) if script.absolute().parent != Path.cwd() else f"./{script.name}"]


def _as_typed(path: Path) -> str:
    path = path.absolute()
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)

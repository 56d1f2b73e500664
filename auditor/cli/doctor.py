import os
import signal
import sys
from typing import Annotated

import typer

from auditor.errors import UsageError
from auditor.exit_codes import ExitCode
from auditor.text import one_line


def doctor(
    live: Annotated[
        bool, typer.Option("--live", help="Also try each Hugging Face service with HF_TOKEN, for a cent or two.")
    ] = False,
) -> int:
    """Say what this machine lacks, and clear up after killed runs."""
    from auditor.sandbox import clear_leftovers, diagnose

    token = os.environ.get("HF_TOKEN", "").strip()
    if live and not token:
        raise UsageError("--live needs HF_TOKEN, set to a token that may call models, start Jobs and write to the Hub")
    diagnoses = diagnose()
    for diagnosis in diagnoses:
        _say(diagnosis.usable, diagnosis.backend, diagnosis.detail, diagnosis.advice)
    if token:
        _say(True, "HF_TOKEN", "set")
    else:
        _say(False, "HF_TOKEN", "not set", "Only Inference Providers and the Hub need it; `check` does not")
    for leftover in clear_leftovers():
        typer.echo(f"Removed {one_line(leftover)}, which a killed run left behind.")
    usable = next((diagnosis.backend for diagnosis in diagnoses if diagnosis.usable), None)
    typer.echo(f"\nAudits will run in {usable}." if usable else "\nAudits cannot run until a sandbox works.")
    is_well = _try_live(token) if live else usable
    return ExitCode.OK if is_well else ExitCode.INVALID


def _try_live(token: str) -> bool:
    from auditor.cli.live import NOTICE, bug_report, try_services
    from auditor.credentials import Credentials

    typer.echo(f"\n{NOTICE}\n")
    if sys.stdin.isatty():
        typer.confirm("Go on?", default=True, abort=True)
    # Treat SIGTERM like Ctrl-C, so that the Job and the dataset are still cleaned up.
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    trials = []
    try:
        for trial in try_services(Credentials(hub_token=token)):
            trials.append(trial)
            _say(trial.worked, trial.service, "works" if trial.worked else trial.facts[-1], failure="failed")
    finally:
        signal.signal(signal.SIGTERM, earlier)
    typer.echo(f"\nTo report a bug, paste this. It holds no token.\n\n```text\n{bug_report(trials)}\n```")
    return all(trial.worked for trial in trials)


def _say(present: bool, name: str, detail: str, advice: str = "", *, failure: str = "missing") -> None:
    mark = typer.style(("ok" if present else failure).ljust(7), fg="green" if present else "yellow")
    typer.echo(f"{mark}  {name}: {one_line(detail)}")
    if advice:
        typer.echo(f"{'':9}{one_line(advice).rstrip('.')}.")

"""Runs the validation commands, which alone decide whether the task was done."""

import json
from typing import NamedTuple

from auditor.config import Target
from auditor.config.command_lint import faults_in_checks
from auditor.config.validation_commands import ShortCheck, Validation
from auditor.errors import BrokenCheckError, ChecksAlreadyPassError
from auditor.excerpts import excerpt
from auditor.journey.event import PRECHECK
from auditor.journey.run_events import CheckRan, CommandRan
from auditor.redaction import Redactor
from auditor.sandbox.terminal import guest_command
from auditor.text import one_line, printable
from auditor.workspace import Workspace, Workspaces

_KEPT_OUTPUT = 3000
_SERVER_SECONDS = 30
_SECONDS_TO_STOP = 6


class Result(NamedTuple):
    passed: bool
    output: str


def try_checks_beforehand(target: Target, workspaces: Workspaces) -> None:
    """Runs the checks in an untouched sandbox of their own. Raises an error if they are broken or all pass already."""
    if not target.validation_commands:
        return
    with workspaces.open(PRECHECK) as untouched:
        for fault in faults_in_checks(target, lambda script, stdin: untouched.look(script, stdin=stdin) or ""):
            raise BrokenCheckError(fault)
        if run_checks(target, untouched):
            raise ChecksAlreadyPassError("write a validation command that fails until the task is done")


def run_checks(target: Target, workspace: Workspace) -> bool:
    results = []
    for index, check in enumerate(target.validation_commands):
        passed, output = run_check(check, workspace)
        workspace.journey.record(CheckRan(sandbox=workspace.name, index=index, passed=passed, output=output))
        results.append(passed)
    return all(results)


def run_check(check: Validation, workspace: Workspace) -> Result:
    if isinstance(check, str):
        return _result(workspace.run_check(check))
    if not check.run:
        return _result(workspace.run_check(_server_check(check, workspace.timeout), shown_as=str(check)))
    ran = workspace.run_check(check.run)
    if check.equals:
        is_met, fault = _lines(check.equals) == _lines(ran.stdout), f'is not "{check.equals}"'
    else:
        is_met, fault = one_line(check.contains or "") in one_line(ran.output), f'does not contain "{check.contains}"'
    if not ran.ok or is_met:
        return _result(ran)
    seen = f"It printed:\n{_kept_output(ran)}" if ran.output else "It printed nothing."
    return Result(False, f"The output {fault}. {seen}")


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in printable(text).strip().split("\n")]


def _server_check(check: ShortCheck, timeout: float) -> str:
    # Stop waiting early enough to shut the server down and report what it answered.
    seconds = min(check.wait_seconds or _SERVER_SECONDS, max(timeout - _SECONDS_TO_STOP, timeout / 2))
    order = json.dumps([check.start, check.url, check.contains or "", seconds])
    return guest_command(["capture", "processes", "serving"], order)


def _kept_output(ran: CommandRan) -> str:
    """Returns a shortened output. It is scrubbed first, since part of a key would no longer be recognised."""
    return excerpt(Redactor().scrub(ran.output), _KEPT_OUTPUT)


def _result(ran: CommandRan) -> Result:
    output = _kept_output(ran) + (f"\n[stopped after {ran.seconds:.0f} s]" if ran.timed_out else "")
    return Result(ran.ok, output.strip())

"""Prepares an audit's page and sandboxes as a run does, but with no score and no results folder."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from auditor.audit import RunOptions
from auditor.audit.run import Run
from auditor.config import Audit
from auditor.credentials import Credentials
from auditor.diagnosis.failure_cases import Replay
from auditor.errors import UsageError
from auditor.journey.event import READER
from auditor.journey.log import Journey, Listener
from auditor.page import Page
from auditor.redaction import Redactor
from auditor.replay import replay
from auditor.reports.folder import JOURNEY
from auditor.steps import Attempt, Step
from auditor.workspace import Workspace, Workspaces

_SHELL_SECONDS = 8 * 3600


class Rehearsal(NamedTuple):
    page: Page
    steps: Sequence[Step]
    workspaces: Workspaces


@contextmanager
def rehearse(audit: Audit, base: Path, listener: Listener | None) -> Iterator[Rehearsal]:
    credentials = Credentials.from_environment(audit.runtime)
    with TemporaryDirectory() as folder:
        journey = Journey(Path(folder, JOURNEY), Redactor(credentials.values), listener)
        options = RunOptions(base=base, credentials=credentials)
        with closing(Run(f"rehearsal-{secrets.token_hex(4)}", audit, options, journey)) as run:
            yield Rehearsal(run.pages[0], run.plan.steps, run.open_workspaces())


@contextmanager
def open_shell(
    audit: Audit, base: Path, *, line: int | None, listener: Listener | None
) -> Iterator[tuple[Workspace, list[Attempt]]]:
    """Opens a sandbox for a person, with the page replayed up to and including `line`."""
    if audit.runtime.sandbox_backend == "hf":
        raise UsageError("the hf sandbox has no terminal; add --sandbox docker or --sandbox bubblewrap")
    # No model is asked, so none of its keys are needed.
    runtime = audit.runtime.model_copy(update={"reader": "literal", "max_run_seconds": _SHELL_SECONDS})
    with rehearse(audit.model_copy(update={"runtime": runtime}), base, listener) as (page, steps, workspaces):
        if line and not page.cells and line > (last := len(page.source.splitlines())):
            raise UsageError(f"--line: {page.url} ends at line {last}")
        with workspaces.open(READER) as workspace:
            replay(_up_to(line or 0, steps, page), workspace)
            yield workspace, Replay(workspace.journey.events, workspace.name).attempts


def _line_in(page: Page, step: Step) -> int:
    """Returns the step's line in the page. For a step from an included file, that is the line of the include."""
    return page.file_line(step.line if step.page == page.url else step.block)


def _up_to(line: int, steps: Sequence[Step], page: Page) -> Sequence[Step]:
    """Returns the steps up to this line, and any that the plan moved ahead of them, such as a late install."""
    reached = [
        count for count, step in enumerate(steps, 1) if step.shown_on == page.url and _line_in(page, step) <= line
    ]
    return steps[: max(reached, default=0)]
